package accpca_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/rows"
)

// closedFormCase is a small input of a kind that other PCA implementations have failed on, with its
// exact result. Expected values that are nil are not checked.
type closedFormCase struct {
	name string
	x    *mat.Dense
	preprocessing
	whiten    bool
	batchSize int // rows per batch of a stream; the default is 3

	variances, ratios, mean, noise []float64
	components, scores             []float64 // the leading rows, in row-major order
}

// The cross is the data set ±(6, 8), ±(4, −3). These are its components, scores and variances, and the
// correlation of its two columns.
var (
	crossAxes        = []float64{0.6, 0.8, 0.8, -0.6}
	crossScores      = []float64{10, 0, -10, 0, 0, -5, 0, 5}
	crossVariances   = []float64{200.0 / 3, 50.0 / 3}
	crossCorrelation = 72 / math.Sqrt(104*146)
)

// crossRows returns repeatCount copies of the cross, multiplied by scale and shifted by (dx, dy).
func crossRows(repeatCount int, scale, dx, dy float64) *mat.Dense {
	data := slices.Repeat([]float64{6, 8, -6, -8, -4, 3, 4, -3}, repeatCount)
	for i := 0; i < len(data); i += 2 {
		data[i], data[i+1] = data[i]*scale+dx, data[i+1]*scale+dy
	}
	return mat.NewDense(4*repeatCount, 2, data)
}

func centeredCross() *mat.Dense { return crossRows(1, 1, 0, 0) }

func stackRows(a, b mat.Matrix) *mat.Dense {
	var x mat.Dense
	x.Stack(a, b)
	return &x
}

func appendColumn(a mat.Matrix, column []float64) *mat.Dense {
	var x mat.Dense
	x.Augment(a, mat.NewVecDense(len(column), column))
	return &x
}

// axisRows returns the rows ±lengths[j]·eⱼ for each coordinate axis j.
func axisRows(lengths ...float64) *mat.Dense {
	x := mat.NewDense(2*len(lengths), len(lengths), nil)
	for j, length := range lengths {
		x.Set(2*j, j, length)
		x.Set(2*j+1, j, -length)
	}
	return x
}

func twoClusters() *mat.Dense { return stackRows(crossRows(1, 1, 30, 40), crossRows(1, 1, -30, -40)) }

func offsetCases() []closedFormCase {
	repeatedVariances := []float64{2000.0 / 39, 500.0 / 39}
	return []closedFormCase{
		{name: "huge mean", x: crossRows(10, 1, 1e9, 1e9), variances: repeatedVariances, components: crossAxes, scores: crossScores},
		{name: "mean at the precision limit of float32", x: crossRows(10, 1, 1e6, 1e6), variances: repeatedVariances, components: crossAxes, scores: crossScores},
		{name: "many rows", x: crossRows(50000, 1, 4096, 4096), batchSize: 70001, variances: []float64{10e6 / 199999, 2.5e6 / 199999}, components: crossAxes},
		{name: "last batch of one row", x: stackRows(centeredCross(), mat.NewDense(1, 2, []float64{15, 20})), batchSize: 4, variances: []float64{175, 12.5}, mean: []float64{3, 4}},
		{name: "batches with distant means", x: twoClusters(), batchSize: 4, variances: []float64{20400.0 / 7, 100.0 / 7}, ratios: []float64{204.0 / 205, 1.0 / 205}},
		{
			name: "many uint8 rows", x: mat.NewDense(200000, 2, slices.Repeat([]float64{0, 0, 255, 255}, 100000)), batchSize: 50000,
			variances: []float64{32512.5 * 200000 / 199999, 0}, mean: []float64{127.5, 127.5},
		},
		{name: "shifted", x: crossRows(1, 1, 100, 200), variances: crossVariances, components: crossAxes, scores: crossScores, mean: []float64{100, 200}},
		{name: "weights", x: centeredCross(), preprocessing: preprocessing{weights: []float64{2, 2, 1, 1}}, variances: []float64{80, 10}, scores: crossScores},
	}
}

func scaleCases() []closedFormCase {
	standardized, r, h := preprocessing{standardize: true}, crossCorrelation, math.Sqrt(0.5)
	shifted, correlations := crossRows(1, 1, 100, 200), []float64{1 + r, 1 - r}
	xx, yy, xy := 40104.0, 160146.0, 80072.0 // the entries of XᵀX for the shifted cross
	root, cosine := math.Hypot((xx-yy)/2, xy), xy/math.Sqrt(xx*yy)
	return []closedFormCase{
		{name: "entries of equal magnitude", x: centeredCross(), preprocessing: standardized, variances: correlations, components: []float64{h, h, h, -h}},
		{
			name: "constant column", x: appendColumn(crossRows(250, 1, 0, 0), slices.Repeat([]float64{0.1}, 1000)), preprocessing: standardized, batchSize: 300,
			variances: []float64{1 + r, 1 - r, 0}, ratios: []float64{(1 + r) / 2, (1 - r) / 2, 0},
		},
		{name: "small, standardized", x: crossRows(1, 1e-12, 0, 0), preprocessing: standardized, variances: correlations},
		{name: "tiny", x: crossRows(1, 1e-100, 0, 0), variances: []float64{200e-200 / 3, 50e-200 / 3}, components: crossAxes},
		{name: "huge", x: crossRows(1, 1e100, 0, 0), variances: []float64{200e200 / 3, 50e200 / 3}, components: crossAxes},
		{name: "centered and scaled", x: shifted, preprocessing: standardized, variances: correlations},
		{name: "scaled only", x: shifted, preprocessing: preprocessing{standardize: true, uncentered: true}, variances: []float64{1 + cosine, 1 - cosine}},
		{name: "uncentered and unscaled", x: shifted, preprocessing: preprocessing{uncentered: true}, variances: []float64{((xx+yy)/2 + root) / 3, ((xx+yy)/2 - root) / 3}, mean: []float64{0, 0}},
		{name: "standardized ratio", x: centeredCross(), preprocessing: standardized, variances: correlations[:1], ratios: []float64{(1 + r) / 2}},
	}
}

func spectrumCases() []closedFormCase {
	collinear := mat.NewDense(5, 3, []float64{-2, -4, -4, -1, -2, -2, 0, 0, 0, 1, 2, 2, 2, 4, 4})
	repeated, w := axisRows(3, 3, 3, 2, 1, 1, 1, 1), math.Sqrt(1.5)
	root := math.Sqrt(322*322 - 30000)
	return []closedFormCase{
		{name: "cross", x: centeredCross(), variances: crossVariances, ratios: []float64{0.8, 0.2}, components: crossAxes, scores: crossScores, noise: []float64{0}},
		{name: "reversed", x: mat.NewDense(4, 2, []float64{4, -3, -4, 3, -6, -8, 6, 8}), variances: crossVariances, components: crossAxes},
		{name: "negated", x: crossRows(1, -1, 0, 0), variances: crossVariances, components: crossAxes},
		{name: "k above the rank", x: collinear, variances: []float64{22.5, 0, 0}, components: []float64{1.0 / 3, 2.0 / 3, 2.0 / 3}},
		{name: "whitened null direction", x: appendColumn(centeredCross(), []float64{14, -14, -1, 1}), whiten: true, variances: []float64{(322 + root) / 3, (322 - root) / 3, 0}},
		{name: "whitened", x: centeredCross(), whiten: true, variances: crossVariances, scores: []float64{w, 0, -w, 0, 0, -w, 0, w}},
		{name: "noise", x: axisRows(4, 3, 2, 1), variances: []float64{32.0 / 7, 18.0 / 7}, ratios: []float64{8.0 / 15, 0.3}, noise: []float64{5.0 / 7}},
		{name: "repeated values", x: repeated, variances: []float64{1.2, 1.2, 1.2, 8.0 / 15}},
		{name: "no gap", x: repeated, variances: []float64{1.2, 1.2}},
		{name: "wide", x: mat.NewDense(3, 5, []float64{1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0}), variances: []float64{0.5, 0.5, 0}},
	}
}

func TestFitMatchesClosedForms(t *testing.T) {
	for _, testCase := range slices.Concat(offsetCases(), scaleCases(), spectrumCases()) {
		t.Run(testCase.name, func(t *testing.T) {
			hasManyRows := testCase.x.RawMatrix().Rows > 1000
			if hasManyRows {
				skipIfShort(t)
			}
			before := flattenMatrix(testCase.x)
			forEachStorage(t, testCase.x, func(t *testing.T, storage storageFormat) {
				if stored := storage.matrix(testCase.x); storage.fitBatches == nil {
					storage.matrix = func(*mat.Dense) mat.Matrix { return stored }
				}
				for i, method := range parameterFreeMethods {
					t.Run(method.String(), func(t *testing.T) { testCase.assertMatches(t, storage, method, i == 0 || !hasManyRows) })
				}
			})
			assertClose(t, "the input afterwards", flattenMatrix(testCase.x), before, 0, 0)
		})
	}
}

func (c closedFormCase) assertMatches(t *testing.T, storage storageFormat, method accpca.Method, transform bool) {
	if method = c.apply(method).Components(len(c.variances)); c.whiten {
		method = method.Whiten()
	}
	model, err := storage.fit(t.Context(), method, c.x, c.weights, max(c.batchSize, 3))
	if err != nil || !model.Report().Converged {
		t.Fatalf("unexpected model %v or error %v", model, err)
	}
	tolerance := storage.tolerance()
	assertClose(t, "variances", model.ExplainedVariance(), c.variances, tolerance/10, 0)
	assertOrthonormalRows(t, model.Components())
	assertClose(t, "components", flattenMatrix(model.Components())[:len(c.components)], c.components, 0, 10*tolerance)
	assertClose(t, "ratios", model.ExplainedVarianceRatio()[:len(c.ratios)], c.ratios, tolerance/10, 0)
	assertClose(t, "mean", model.Mean()[:len(c.mean)], c.mean, 1e-14, 0)
	assertClose(t, "noise", []float64{model.NoiseVariance()}[:len(c.noise)], c.noise, tolerance/10, 0)
	if !transform {
		return
	}
	scores := must(model.Transform(t.Context(), storage.matrix(c.x)))
	assertClose(t, "scores", flattenMatrix(scores)[:len(c.scores)], c.scores, 0, 100*tolerance)
	if c.weights == nil {
		c.assertScoreVariances(t, scores, tolerance)
	}
	if _, d := c.x.Dims(); len(c.variances) == d {
		reconstructed, expected := must(model.InverseTransform(t.Context(), scores)), flattenMatrix(c.x)
		assertClose(t, "inverse transform", flattenMatrix(reconstructed), expected, 0, tolerance*floats.Norm(expected, math.Inf(1)))
	}
}

// assertScoreVariances compares the sample variance of each column of scores with the expected one.
func (c closedFormCase) assertScoreVariances(t *testing.T, scores *mat.Dense, tolerance float64) {
	for j, expected := range c.variances {
		column, top := mat.Col(nil, j, scores), c.variances[0]
		if c.whiten {
			expected, top = math.Ceil(expected/top), 0
		}
		actual := floats.Dot(column, column) / float64(len(column)-1)
		assertClose(t, "variance of the scores", []float64{actual}, []float64{expected}, tolerance, tolerance*tolerance*top)
	}
}

func TestComponentSignsAreIndependentOfSeed(t *testing.T) {
	h := math.Sqrt(0.5)
	for _, method := range parameterFreeMethods {
		for seed := range uint64(20) {
			method := method.Components(2).Seed(seed)
			assertClose(t, method.String(), flattenMatrix(must(method.Fit(t.Context(), centeredCross())).Components()), crossAxes, 0, 1e-7)
			assertClose(t, method.String(), flattenMatrix(must(method.Standardize().Fit(t.Context(), centeredCross())).Components()), []float64{h, h, h, -h}, 0, 1e-7)
		}
	}
}

func TestCycleAndStarGraphEigenpairs(t *testing.T) {
	cycle, star := mat.NewDense(12, 12, nil), mat.NewDense(5, 5, nil)
	for i := range 12 {
		cycle.Set(i, i, 2)
		cycle.Set(i, (i+1)%12, 1)
		cycle.Set((i+1)%12, i, 1)
	}
	for leaf := 1; leaf < 5; leaf++ {
		star.Set(0, leaf, 1)
		star.Set(leaf, 0, 1)
	}
	second, leaf := 2+math.Sqrt(3), math.Sqrt(0.125)
	forEachStorage(t, cycle, func(t *testing.T, storage storageFormat) {
		for _, method := range parameterFreeMethods {
			result := must(method.Components(5).Solve(t.Context(), accpca.Symmetric(storage.matrix(cycle))))
			assertClose(t, method.String()+" on a cycle", result.Values, []float64{4, second, second, 3, 3}, storage.tolerance(), 0)
		}
		for _, method := range selfTuningMethods {
			result := must(method.Solve(t.Context(), accpca.Symmetric(storage.matrix(star))))
			assertClose(t, method.String()+" on a star", result.Values, []float64{2}, storage.tolerance(), 0)
			assertClose(t, method.String()+" on a star", flattenMatrix(result.Vectors), []float64{2 * leaf, leaf, leaf, leaf, leaf}, 0, 10*storage.tolerance())
		}
	})
}

func TestMinibatchesSampleSortedRowsUniformly(t *testing.T) {
	x := stackRows(crossRows(50, 1, 30, 40), crossRows(50, 1, -30, -40))
	minibatch := accpca.Power().Minibatch(8)
	for _, method := range []accpca.Method{minibatch, minibatch.SVRG(50), accpca.Oja(1e-4).Steps(2000), accpca.AutoSVRG()} {
		model := must(method.Components(2).Fit(t.Context(), &rows.Table{Matrix: x}))
		assertClose(t, method.String(), model.ExplainedVariance(), []float64{20400.0 * 50 / 399, 100.0 * 50 / 399}, 1e-9, 0)
	}
}
