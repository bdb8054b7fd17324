package accpca_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/rows"
	"github.com/accpca/toolkit/datasets"
)

// makeIncompleteWine returns the wine table with the missing values of testdata/factominer.R.
func makeIncompleteWine() *rows.Table {
	wine := datasets.Wine()
	x := mat.DenseCopyOf(wine)
	x.Apply(func(i, j int, v float64) float64 {
		if (i*i+5*j+3*i*j)%17 < 3 {
			return math.NaN()
		}
		return v
	}, x)
	wine.Matrix = x
	return wine
}

// makeRank3Rows returns rows of rank 3 plus noise and a mean of 10, and a copy that lacks 30% of the values.
func makeRank3Rows(seed uint64, n, d int, noise float64) (complete, incomplete *mat.Dense) {
	rng := rand.New(rand.NewPCG(seed, 3))
	complete = new(mat.Dense)
	complete.Product(gaussianRows(rng, n, 3), mat.NewDiagDense(3, []float64{3, 2, 1}), gaussianRows(rng, 3, d))
	complete.Apply(func(_, _ int, v float64) float64 { return 10 + v + noise*rng.NormFloat64() }, complete)
	return complete, removeRandomCells(rng, complete)
}

// removeRandomCells returns a copy of complete in which each value is NaN with probability 0.3.
func removeRandomCells(rng *rand.Rand, complete mat.Matrix) *mat.Dense {
	incomplete := new(mat.Dense)
	incomplete.Apply(func(_, _ int, v float64) float64 {
		if rng.Float64() < 0.3 {
			return math.NaN()
		}
		return v
	}, complete)
	return incomplete
}

func TestImputationMatchesMissMDA(t *testing.T) {
	for _, expected := range readFixture[factoMineRFixture]("factominer.json").Imputations {
		table, method := must(makeIncompleteWine().SelectColumns(expected.Columns...)), accpca.Auto().Components(expected.K).ImputeMissing()
		if expected.Standardize {
			method = method.Standardize()
		}
		for _, name := range []string{"dense", "csr", "mapped-f8-fortran-big", "replay"} {
			storage := findStorage(name)
			model := must(storage.fit(t.Context(), method, table.Matrix.(*mat.Dense), nil, 50))
			completed := must(reloadModel(model).PreprocessTable(t.Context(), &rows.Table{Matrix: storage.matrix(table.Matrix.(*mat.Dense))}))
			assertClose(t, name, flattenMatrix(completed)[:len(expected.Completed)], expected.Completed, 1e-5, 0)
			assertClose(t, name, must(method.Fit(t.Context(), completed)).ExplainedVariance(), expected.Variances, 1e-5, 0)
		}
	}
}

func TestImputationRecoversTheVariancesOfRank3Data(t *testing.T) {
	for _, testCase := range []struct {
		n, d   int
		noise  float64
		method accpca.Method
	}{
		{500, 20, 0.05, accpca.Auto().Components(3)},
		{500, 6, 0.05, accpca.Auto().Components(3)},
		{500, 6, 0.05, accpca.Auto().Components(3).Standardize()},
		{5000, 6, 0, accpca.Auto().Components(3)},
		{500, 10, 0.05, accpca.Auto().Components(3).Standardize()},
		{500, 20, 0, accpca.Lanczos().Components(3)},
		{500, 20, 0, accpca.Auto().Components(5)},
		{500, 20, 0.05, accpca.Auto().Components(5)},
		{500, 20, 0.05, accpca.Auto().Fraction(0.99)},
		{60, 300, 0.05, accpca.Auto().Components(3)},
		{300, 300, 0.05, accpca.Auto().Components(3)},
	} {
		complete, incomplete := makeRank3Rows(1, testCase.n, testCase.d, testCase.noise)
		expected := must(testCase.method.Fit(t.Context(), complete))
		model, err := testCase.method.ImputeMissing().Fit(t.Context(), incomplete)
		if report := model.Imputation(); err != nil || !report.Converged || report.Iterations < 2 || math.Abs(report.MissingCells/float64(testCase.n*testCase.d)-0.3) > 0.02 {
			t.Errorf("the report is %+v, with the error %v", report, err)
			continue
		}
		assertClose(t, "variances", model.ExplainedVariance()[:3], expected.ExplainedVariance()[:3], 0.03, 0)
	}
}

// The standard deviations of wine's columns range from 0.12 to 315. The test averages the sampling error over masks.
func TestImputationRecoversTheVariancesOfColumnsWithMixedUnits(t *testing.T) {
	const maskCount = 20
	wine, method, meanVariances := datasets.Wine(), accpca.Auto().Components(2), make([]float64, 2)
	rng := rand.New(rand.NewPCG(1, 3))
	for range maskCount {
		model := must(method.Tolerance(1e-3).ImputeMissing().Fit(t.Context(), removeRandomCells(rng, wine)))
		floats.AddScaled(meanVariances, 1.0/maskCount, model.ExplainedVariance())
	}
	assertClose(t, "mean variances", meanVariances, must(method.Fit(t.Context(), wine)).ExplainedVariance(), 0.08, 0)
}

func TestImputationOfMixedUnitsPredictsFromStandardizedColumns(t *testing.T) {
	x := makeIncompleteWine().Matrix.(*mat.Dense)
	x.SetCol(0, slices.Repeat([]float64{0.1}, 178)) // a constant column has no deviation to divide by
	x.Set(0, 0, math.NaN())
	method, table := accpca.Auto().Components(2).ImputeMissing(), &rows.Table{Matrix: x}
	expected := must(must(method.Standardize().Fit(t.Context(), x)).PreprocessTable(t.Context(), table))
	denseModel := must(method.Fit(t.Context(), x))
	for _, name := range []string{"dense", "csr", "mapped-f8-fortran-big", "replay"} {
		model := must(findStorage(name).fit(t.Context(), method, x, nil, 50))
		assertClose(t, name, flattenMatrix(must(reloadModel(model).PreprocessTable(t.Context(), table))), flattenMatrix(expected), 1e-4, 0)
		assertClose(t, name, model.ExplainedVariance(), denseModel.ExplainedVariance(), 1e-5, 0)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	partial, err := method.Observe(func(progress accpca.Progress) {
		if progress.Method == "imputation" && progress.Step == denseModel.Imputation().Iterations-1 {
			cancel()
		}
	}).Fit(ctx, x)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the error is %v, expected context.Canceled", err)
	}
	assertClose(t, "the scale of a cancelled fit", partial.Scale(), denseModel.Scale(), 0, 0)
	assertClose(t, "the total variance of a cancelled fit", []float64{partial.TotalVariance()},
		[]float64{must(accpca.Auto().Components(2).Fit(t.Context(), expected)).TotalVariance()}, 1e-4, 0)
}

// Standardization would give the 30 columns of pure noise the same weight as the 8 that have the signal.
func TestImputationKeepsTheUnitsOfColumnsWithEqualNoise(t *testing.T) {
	signal, _ := makeRank3Rows(1, 500, 8, 0.3)
	rng := rand.New(rand.NewPCG(2, 3))
	var noise, complete mat.Dense
	noise.Scale(0.3, gaussianRows(rng, 500, 30))
	complete.Augment(signal, &noise)
	method := accpca.Auto().Components(3)
	assertClose(t, "variances", must(method.ImputeMissing().Fit(t.Context(), removeRandomCells(rng, &complete))).ExplainedVariance(),
		must(method.Fit(t.Context(), &complete)).ExplainedVariance(), 0.03, 0)
}

func TestImputationLeavesNoVarianceInSurplusComponents(t *testing.T) {
	for seed := range uint64(3) {
		complete, incomplete := makeRank3Rows(seed, 200, 20, 0)
		method := accpca.Auto().Components(8)
		assertClose(t, "variances", must(method.ImputeMissing().Fit(t.Context(), incomplete)).ExplainedVariance(),
			must(method.Fit(t.Context(), complete)).ExplainedVariance(), 1e-4, 1e-6)
	}
}

func TestImputationAppliesToNewRows(t *testing.T) {
	const noise = 0.01
	complete, incomplete := makeRank3Rows(2, 400, 30, noise)
	method, newRows := accpca.Auto().Components(3), incomplete.Slice(300, 400, 0, 30)
	plain := must(method.Fit(t.Context(), complete.Slice(0, 300, 0, 30)))
	for _, model := range []*accpca.Model{
		must(method.ImputeMissing().Fit(t.Context(), incomplete.Slice(0, 300, 0, 30))),
		must(method.ImputeMissing().Fit(t.Context(), complete.Slice(0, 300, 0, 30))),
		plain.ImputeMissing(),
	} {
		expected := must(model.Transform(t.Context(), complete.Slice(300, 400, 0, 30)))
		assertClose(t, "scores", flattenMatrix(must(reloadModel(model).Transform(t.Context(), newRows))), flattenMatrix(expected), 0, 10*noise)
		empty := mat.NewDense(1, 30, slices.Repeat([]float64{math.NaN()}, 30))
		assertClose(t, "the scores of a row without values", flattenMatrix(must(model.Transform(t.Context(), empty))), make([]float64, 3), 0, 1e-4)
	}
	_, err := plain.Transform(t.Context(), newRows)
	assertErrorContains(t, err, "NaN at row 1")
}

func TestMissingValuesAreFilledAfterEarlierSteps(t *testing.T) {
	x := &rows.Table{Matrix: mat.NewDense(4, 2, []float64{1, 10, 100, 1000, math.NaN(), 100, 10, math.NaN()})}
	for _, method := range []accpca.Method{withSteps("log10,fill-mean"), withSteps("log10").ImputeMissing()} {
		completed := must(must(method.Fit(t.Context(), x)).PreprocessTable(t.Context(), x))
		assertClose(t, "completed rows", flattenMatrix(completed), []float64{0, 1, 2, 3, 1, 2, 1, 2}, 0, 1e-12)
	}
}

func TestImputationCountsEachRowByItsWeight(t *testing.T) {
	_, x := makeRank3Rows(3, 60, 8, 0.3)
	method := accpca.Auto().Components(2).ImputeMissing()
	weighted := must(method.Weights(slices.Concat(slices.Repeat([]float64{2}, 30), slices.Repeat([]float64{1}, 30))).Fit(t.Context(), x))
	assertClose(t, "variances", weighted.ExplainedVariance(), must(method.Fit(t.Context(), stackRows(x, x.Slice(0, 30, 0, 8)))).ExplainedVariance(), 1e-8, 0)
}

func TestImputationReportsFailures(t *testing.T) {
	_, x := makeRank3Rows(4, 100, 8, 0.1)
	method := accpca.Auto().Components(3).ImputeMissing()
	model, err := method.Steps(2).Fit(t.Context(), x)
	if !errors.Is(err, accpca.ErrNotConverged) || model.Report().Converged || model.Imputation().Converged || model.Imputation().Iterations != 2 {
		t.Errorf("the model is %v, with the error %v", model, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model, err = method.Observe(func(accpca.Progress) { cancel() }).Fit(ctx, x)
	if !errors.Is(err, context.Canceled) || reloadModel(model).Report().Converged || len(model.ExplainedVariance()) != 3 {
		t.Errorf("the model is %v, with the error %v", model, err)
	}
	_, err = findStorage("once").fit(t.Context(), method, x, nil, 10)
	assertErrorContains(t, err, "ImputeMissing needs more than one pass")
	_, err = method.Components(9).Fit(t.Context(), x)
	assertErrorContains(t, err, "at most 8 components")
	_, err = method.MLE().Fit(t.Context(), x)
	assertErrorContains(t, err, "MLE would count the imputed values")
	x.SetCol(1, slices.Repeat([]float64{math.NaN()}, 100))
	_, err = method.Fit(t.Context(), x)
	assertErrorContains(t, err, "every value of column 2 is missing")
}

func TestQLimitAppliesToCompleteAndIncompleteRows(t *testing.T) {
	complete, incomplete := makeRank3Rows(1, 1000, 30, 0.1)
	for fittedName, fitted := range map[string]*mat.Dense{"complete": complete, "incomplete": incomplete} {
		model := must(accpca.Auto().Components(3).ImputeMissing().Fit(t.Context(), fitted))
		for name, x := range map[string]mat.Matrix{"complete": complete, "incomplete": incomplete, "sparse": findStorage("csr").matrix(incomplete)} {
			statistics := must(model.ComputeOutlierStatistics(t.Context(), x))
			if count := floats.Count(func(q float64) bool { return q > statistics.QLimit }, statistics.Q); count < 25 || count > 80 {
				t.Errorf("fitted to %s rows: %d of 1000 %s rows exceed QLimit, expected about 50", fittedName, count, name)
			}
		}
	}
}

// The fewer rows a model has, the more the Q of a new row exceeds that of a fitted row.
func TestQLimitAppliesToFittedAndNewRowsOfWideData(t *testing.T) {
	const seedCount, newRowCount = 5, 100
	for _, shape := range [][2]int{{30, 200}, {20, 1000}} {
		n, d := shape[0], shape[1]
		rates := map[string]float64{}
		for seed := range uint64(seedCount) {
			complete, incomplete := makeRank3Rows(seed, n+newRowCount, d, 0.1)
			for fittedName, fitted := range map[string]*mat.Dense{"complete": complete, "incomplete": incomplete} {
				model := must(accpca.Auto().Components(3).Tolerance(1e-3).ImputeMissing().Fit(t.Context(), fitted.Slice(0, n, 0, d)))
				for name, x := range map[string]mat.Matrix{
					"the complete rows": complete.Slice(0, n, 0, d), "the incomplete rows": incomplete.Slice(0, n, 0, d),
					"new complete rows": complete.Slice(n, n+newRowCount, 0, d), "new incomplete rows": incomplete.Slice(n, n+newRowCount, 0, d),
				} {
					statistics := must(model.ComputeOutlierStatistics(t.Context(), x))
					rates[name+", fitted to "+fittedName+" rows"] += computeFractionAbove(statistics.Q, statistics.QLimit) / seedCount
				}
			}
		}
		for name, rate := range rates { // the standard error is about 0.02
			interval{0, 0.12}.assertContains(t, fmt.Sprintf("%d×%d: the rate above QLimit of %s", n, d, name), rate)
		}
	}
}

func TestQLimitDoesNotAdaptToABatchOfOutliers(t *testing.T) {
	x, _ := makeRank3Rows(1, 60, 200, 0.1)
	noisier, _ := makeRank3Rows(1, 60, 200, 0.15)
	model := must(accpca.Auto().Components(3).Fit(t.Context(), x.Slice(0, 30, 0, 200)))
	statistics := must(model.ComputeOutlierStatistics(t.Context(), noisier.Slice(30, 60, 0, 200)))
	interval{1, 1}.assertContains(t, "the rate above QLimit", computeFractionAbove(statistics.Q, statistics.QLimit))
}

func TestImputationEstimatesTheSpectrumOfNoisyData(t *testing.T) {
	method, incomplete := accpca.Auto().Components(3).Standardize(), makeIncompleteWine()
	expected, model := must(method.Fit(t.Context(), datasets.Wine())), must(method.ImputeMissing().Fit(t.Context(), incomplete))
	assertClose(t, "the first fraction", model.ExplainedVarianceRatio()[:1], expected.ExplainedVarianceRatio()[:1], 0.03, 0)
	assertClose(t, "the noise variance", []float64{model.NoiseVariance()}, []float64{expected.NoiseVariance()}, 0.05, 0)
	for _, name := range []string{"csr", "mapped-f8-fortran-big", "replay"} {
		other := must(findStorage(name).fit(t.Context(), method.ImputeMissing(), incomplete.Matrix.(*mat.Dense), nil, 50))
		assertClose(t, name, flattenMatrix(other.Loadings()), flattenMatrix(model.Loadings()), 0, 1e-6)
	}
	for _, fraction := range []float64{0.3, 0.6, 0.8} {
		ratios := must(method.Fraction(fraction).ImputeMissing().Fit(t.Context(), incomplete)).ExplainedVarianceRatio()
		interval{floats.Sum(ratios[:len(ratios)-1]), floats.Sum(ratios)}.assertContains(t, "the target fraction", fraction)
	}
}
