package strategy

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/rows"
	"github.com/accpca/toolkit/datasets"
)

const tolerance = 1e-6

func newTestRows(t testing.TB, x mat.Matrix, k int) (*Rows, solver.Run) {
	t.Helper()
	src, err := pass.Open(x)
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Normalization: pass.Normalization{Population: true}, Centered: true, Workers: 2, MemoryLimit: 1 << 30, Cost: new(solver.Cost)}
	return NewRows(src, nil, config), solver.NewRun(solver.Settings{K: k, Tolerance: tolerance}, config.Cost, 1, 2)
}

func generateRows(t *testing.T, spectrum datasets.Spectrum, n int) datasets.Data {
	t.Helper()
	data, err := spectrum.Rows(n, 1)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// assertMatchesReference compares the values with the known ones, and the residuals with gonum's products.
func assertMatchesReference(t *testing.T, result *solver.Result, data datasets.Data, tolerance float64) {
	t.Helper()
	n, d := data.X.Dims()
	for i, scaled := range result.Values {
		value, v := math.Ldexp(scaled, -result.Exponent), mat.NewVecDense(d, result.Vectors.Row(i))
		var scores, difference mat.VecDense
		scores.MulVec(data.X, v)
		difference.MulVec(data.X.T(), &scores)
		difference.AddScaledVec(&difference, -value*float64(n), v)
		residual, reported := difference.Norm(2)/float64(n)/value, result.Residuals[i]/scaled
		if !result.Converged || math.Abs(value/data.Values[i]-1) > tolerance || reported > tolerance || residual > reported+1e-13 {
			t.Errorf("pair %d has value %v and residual %g, reported as %g; expected %v", i, value, residual, reported, data.Values[i])
		}
	}
}

func TestEachRouteGivesTrueResiduals(t *testing.T) {
	const k = 5
	data := generateRows(t, datasets.PowerLaw(120, 1.5), 12000)
	for _, precision := range []pass.Precision{pass.Float64, pass.Float32} {
		for name, solve := range map[string]func(*Rows, solver.Run) (*solver.Result, error){
			"covariance": func(r *Rows, run solver.Run) (*solver.Result, error) {
				return r.solveByCovariance(t.Context(), run, precision)
			},
			"sampled-covariance": func(r *Rows, run solver.Run) (*solver.Result, error) {
				return r.solveBySample(t.Context(), run, precision, 4000, math.Inf(1))
			},
			"lanczos": func(r *Rows, run solver.Run) (*solver.Result, error) {
				return r.lanczosCandidate(r.costModel(k), precision, tolerance, math.Inf(1)).solve(t.Context(), run, precision)
			},
		} {
			result, err := solve(newTestRows(t, data.X, k))
			if err != nil || result.Method != name {
				t.Fatalf("%s in precision %d: %v, %v", name, precision, result, err)
			}
			assertMatchesReference(t, result, data, tolerance)
		}
	}
}

func TestSampleIsRejectedBeforeAnyPassForFlatSpectrum(t *testing.T) {
	r, run := newTestRows(t, generateRows(t, datasets.Even(120, 1, 0.9), 6000).X, 5)
	if _, err := r.solveBySample(t.Context(), run, pass.Float64, 1000, math.Inf(1)); !errors.Is(err, solver.ErrNotConverged) || run.Passes >= 1 {
		t.Errorf("after %g passes: %v", run.Passes, err)
	}
}

// Two rows that the sample misses make the top component, along a column that no other row has.
func TestSampleDoesNotHideAComponentOfRareRows(t *testing.T) {
	const n, d = 12000, 120
	x := mat.NewDense(n+2, d+1, nil)
	x.Copy(generateRows(t, datasets.PowerLaw(d, 1.5), n).X)
	x.Set(n, d, 90)
	x.Set(n+1, d, -90)
	r, run := newTestRows(t, x, 1)
	result, err := r.solveBySample(t.Context(), run, pass.Float64, 1000, math.Inf(1))
	if expected := 2 * 90 * 90.0 / (n + 2); !errors.Is(err, solver.ErrNotConverged) && (err != nil || math.Abs(math.Ldexp(result.Values[0], -result.Exponent)-expected) > 1e-6) {
		t.Errorf("actual %v, %v; expected the value %v or a rejection", result, err, expected)
	}
}

// The sample overweights 100 rare rows that it draws, which makes up for the variance of the one that it
// misses. That one is the top component.
func TestGuardFindsAComponentThatTheSampleMisses(t *testing.T) {
	const n, d, rareCount = 12000, 60, 100
	x := mat.NewDense(n+2*rareCount, d+rareCount, nil)
	common := generateRows(t, datasets.PowerLaw(d, 1.5), n).X
	for i := range n + 2*rareCount {
		if rare := i / 60; i%60 == 0 && rare < 2*rareCount { // each rare column has a row and its negative
			x.Set(i, d+rare%rareCount, math.Sqrt(0.01*n)*float64(1-2*(rare/rareCount)))
		} else {
			x.Slice(i, i+1, 0, d).(*mat.Dense).Copy(common.Slice(i-min(rare+1, 2*rareCount), n, 0, d))
		}
	}
	x.Set(0, d, math.Sqrt(0.55*n))
	x.Set(60*rareCount, d, -math.Sqrt(0.55*n))
	for seed := range uint64(12) {
		r, run := newTestRows(t, x, 1)
		run.Workspace.Rand = rand.New(rand.NewPCG(seed, 0))
		result, err := r.solveBySample(t.Context(), run, pass.Float64, 3000, math.Inf(1))
		if expected := 1.1 * n / (n + 2*rareCount); !isNotConverged(err) && (err != nil || math.Abs(math.Ldexp(result.Values[0], -result.Exponent)/expected-1) > 1e-3) {
			t.Errorf("seed %d: value %v and error %v, expected %v or a rejection", seed, result.Values, err, expected)
		}
	}
}

func TestGuardDetectsAnEigenvalueThatTheApproximationLacks(t *testing.T) {
	const d = 50
	for _, hiddenValue := range []float64{0.3, 1.001, 5} {
		exact, approximate := subspace.New(d, d), subspace.New(d, d)
		for j := range d - 1 {
			exact.Row(j)[j], approximate.Row(j)[j] = 1/float64(j+1), 1/float64(j+1)
		}
		exact.Row(d - 1)[d-1], approximate.Row(d - 1)[d-1] = hiddenValue, 0.29
		for seed := range uint64(50) {
			run := solver.NewRun(solver.Settings{K: 1}, nil, seed, 1)
			top := &solver.Result{Pairs: &solver.Pairs{Values: []float64{1}, Vectors: exact.Slice(0, 1)}}
			guard := newTopPairsGuard(run, NewCovarianceOperator(exact, 0, 1), NewCovarianceOperator(approximate, 0, 1), top, minGuardProbes)
			if _, err := guard.certify(t.Context(), new(solver.Result), nil); (err == nil) != (hiddenValue < 1) {
				t.Errorf("hidden eigenvalue %v, seed %d: error = %v", hiddenValue, seed, err)
			}
		}
	}
}

func TestFloat32RowGramPassesItsGuard(t *testing.T) {
	x := mat.DenseCopyOf(generateRows(t, datasets.PowerLaw(40, 1), 900).X.T())
	for _, weights := range [][]float64{nil, floats.Span(make([]float64, 40), 0, 5)} {
		r, run := newTestRows(t, &rows.Table{Matrix: x, Weights: weights}, 3)
		run.Tolerance = 1e-5
		if result, err := r.solveByRowGram(t.Context(), run, pass.Float32); err != nil || !result.Converged {
			t.Errorf("weights %v: error = %v", weights, err)
		}
	}
}

func TestSampledRouteHonorsStepLimitAndObserver(t *testing.T) {
	r, run := newTestRows(t, generateRows(t, datasets.PowerLaw(120, 1.5), 12000).X, 5)
	var steps []int
	run.MaxSteps, run.Observe = 2, func(progress *solver.Progress) { steps = append(steps, progress.Step) }
	result, err := r.solveBySample(t.Context(), run, pass.Float64, 4000, math.Inf(1))
	if !isNotConverged(err) || result.Converged || run.Steps != 2 || !slices.Equal(steps, []int{0, 1, 2}) {
		t.Errorf("error %v after %d steps, observed %v; expected ErrNotConverged after 2, observed [0 1 2]", err, run.Steps, steps)
	}
}

func TestInt16CovarianceGivesTrueResiduals(t *testing.T) {
	for _, c := range []struct {
		name      string
		spectrum  datasets.Spectrum
		k         int
		tolerance float64
		maxPasses float64
	}{
		{"probes", datasets.PowerLaw(120, 1), 6, 1e-4, 2},
		{"float32 pass", datasets.PowerLaw(120, 1), 40, 3e-5, 3},
		{"float32 pass and correction", datasets.PowerLaw(120, 1), 40, 5e-6, 4},
		{"correction with a bound", datasets.PowerLaw(120, 1), 3, 1e-7, 2},
		{"correction with a second pass", datasets.PowerLaw(120, 1), 6, 1e-9, 3},
		{"all components", datasets.PowerLaw(30, 1), 30, 1e-8, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			data := generateRows(t, c.spectrum, 12000)
			r, run := newTestRows(t, data.X, c.k)
			run.Tolerance = c.tolerance
			result, err := r.solveByInt16Covariance(t.Context(), run, pass.Int16)
			if err != nil || run.Passes > c.maxPasses {
				t.Fatalf("error %v after %g passes, expected none after at most %g", err, run.Passes, c.maxPasses)
			}
			assertMatchesReference(t, result, data, c.tolerance)
		})
	}
}

func TestInt16CovarianceIsRejectedBeforeAnyPassForSteepSpectrum(t *testing.T) {
	r, run := newTestRows(t, generateRows(t, datasets.Geometric(120, 0.1), 12000).X, 6)
	if _, err := r.solveByInt16Covariance(t.Context(), run, pass.Int16); !isNotConverged(err) || run.Passes > 0 {
		t.Errorf("error %v after %g passes, expected ErrNotConverged after none", err, run.Passes)
	}
}

// A − Â has one nonzero eigenvalue, the case in which few probes are most likely to underestimate a product.
func TestGuardBoundsTheErrorOfAProduct(t *testing.T) {
	const d, difference = 50, 1e-3
	exact := subspace.New(d, d)
	for j := range d {
		exact.Row(j)[j] = 1 / float64(j+1)
	}
	approximate := exact.Clone()
	approximate.Row(1)[1] += difference
	for seed := range uint64(200) {
		run := solver.NewRun(solver.Settings{K: 1}, nil, seed, 1)
		top := &solver.Result{Pairs: &solver.Pairs{Values: []float64{1}, Vectors: exact.Slice(0, 1)}}
		guard := newTopPairsGuard(run, NewCovarianceOperator(exact, 0, 1), NewCovarianceOperator(approximate, 0, 1), top, minGuardProbes)
		if err := guard.Apply(t.Context(), Block{}, Block{}); err != nil {
			t.Fatal(err)
		}
		// These vectors are e₁/2 and e₂/3, and the error lies along e₁.
		if bounds := guard.boundProductErrors(exact.Slice(1, 3)); bounds[0] < difference/2 || bounds[1] > 1e-12 {
			t.Errorf("seed %d: the bounds are %v, expected at least %v and about 0", seed, bounds, difference/2)
		}
	}
}

func TestRandomProbesDetectAnyCorruptedVector(t *testing.T) {
	const k = 12
	data := generateRows(t, datasets.PowerLaw(40, 1), 500)
	for _, groupCount := range []int{1, 2, 5} {
		for corruptedIndex := -1; corruptedIndex < k; corruptedIndex++ {
			r, run := newTestRows(t, data.X, k)
			result, err := r.solveByCovariance(t.Context(), run, pass.Float64)
			if err != nil {
				t.Fatal(err)
			}
			if corruptedIndex >= 0 {
				result.Vectors.Row(corruptedIndex)[0] += 100 * tolerance
			}
			products := result.Vectors.Clone()
			for i, value := range result.Values {
				floats.Scale(value, products.Row(i))
			}
			result.ApplyApproximate = func(c Block) Block { return run.Workspace.Multiply(c, products) }
			if _, err = r.verifyWithRandomProbes(t.Context(), run, r.Problem(pass.Float64), result, groupCount); errors.Is(err, errVerificationFailed) != (corruptedIndex >= 0) {
				t.Errorf("%d groups, vector %d corrupted: %v", groupCount, corruptedIndex, err)
			}
		}
	}
}

func TestFailedFloat32VerificationFallsBackToFloat64(t *testing.T) {
	const k = 6
	data := generateRows(t, datasets.Geometric(120, 0.1), 12000)
	r, run := newTestRows(t, data.X, k)
	if _, err := r.solveByCovariance(t.Context(), run, pass.Float32); !errors.Is(err, errVerificationFailed) {
		t.Fatalf("float32 cannot resolve this spectrum, yet the error is %v", err)
	}
	r, run = newTestRows(t, data.X, k)
	result, err := r.Solve(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	if actual := math.Ldexp(result.Values[k-1], -result.Exponent); math.Abs(actual/data.Values[k-1]-1) > 1e-9 {
		t.Errorf("the last value is %v, expected %v", actual, data.Values[k-1])
	}
}
