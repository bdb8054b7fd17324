package strategy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/rows"
)

// powerLawRows returns Gaussian rows whose column j has the variance 1/(j+1).
func powerLawRows(n, d int) *mat.Dense {
	rng, x := rand.New(rand.NewPCG(1, 2)), mat.NewDense(n, d, nil)
	x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / math.Sqrt(float64(j+1)) }, x)
	return x
}

// measureSeconds returns the shortest of three runs.
func measureSeconds(b *testing.B, run func() error) float64 {
	shortest := math.Inf(1)
	for range 3 {
		start := time.Now()
		if err := run(); err != nil {
			b.Fatal(err)
		}
		shortest = min(shortest, time.Since(start).Seconds())
	}
	return shortest
}

func newBenchmarkRows(b *testing.B, x mat.Matrix, k int) (*Rows, solver.Run) {
	r, run := newTestRows(b, x, k)
	r.Workers, run.Workspace.Workers = 1, 1
	return NewRows(r.source, nil, r.Config), run
}

func measureScatterSeconds(b *testing.B, x mat.Matrix) float64 {
	return measureSeconds(b, func() error {
		r, _ := newBenchmarkRows(b, x, 1)
		moments, err := r.pass.ComputeScatter(b.Context(), pass.Float64)
		r.Covariance(moments)
		return err
	})
}

// measureFlopRate returns the unit of the cost model: one worker's flops per second in a covariance pass.
func measureFlopRate(b *testing.B) float64 {
	const n, d = 20000, 500
	return n * d * d / measureScatterSeconds(b, powerLawRows(n, d))
}

// BenchmarkCostConstants prints the measured value of each hardware constant of the cost model, beside
// the value in use. Run it with -benchtime 1x on an idle machine.
func BenchmarkCostConstants(b *testing.B) {
	const n, d, width, order = 20000, 500, 16, 2000
	flopRate, x := measureFlopRate(b), powerLawRows(n, d)
	productFlops := func(x mat.Matrix, width int, precision pass.Precision) float64 {
		r, _ := newBenchmarkRows(b, x, 1)
		w := subspace.New(width, r.source.Cols)
		return flopRate * measureSeconds(b, func() error { return r.Problem(precision).Apply(b.Context(), w.Clone(), w) })
	}
	extraPerEntry := func(other mat.Matrix) float64 {
		return (productFlops(other, width, pass.Float64) - productFlops(x, width, pass.Float64)) / (n * d)
	}
	single, identity := rows.NewDense32(n, d, make([]float32, n*d)), make([]int32, n)
	for i := range identity {
		identity[i] = int32(i)
	}
	for i, value := range x.RawMatrix().Data {
		single.Raw()[i] = float32(value)
	}
	sparse, err := rows.FromEntries(n, n, identity, identity, x.RawMatrix().Data[:n])
	if err != nil {
		b.Fatal(err)
	}
	dense := NewCovarianceOperator(subspace.New(order, order), 0, 1)
	small, smallRun := newBenchmarkRows(b, powerLawRows(200, 200), 4)
	smallRun.RunAllSteps, smallRun.MaxSteps = true, 10

	for _, constant := range []struct {
		name            string
		inUse, measured float64
	}{
		{"productCostPerEntry", productCostPerEntry, (productFlops(x, 2*width, pass.Float64) - productFlops(x, width, pass.Float64)) / (n * d * width)},
		{"float32CostPerEntry", float32CostPerEntry, (productFlops(x, width, pass.Float32) - productFlops(single, width, pass.Float32)) / (n * d)},
		{"transposeCostPerEntry", transposeCostPerEntry, extraPerEntry(mat.DenseCopyOf(x.T()).T())},
		{"decodeCostPerEntry", decodeCostPerEntry, extraPerEntry(struct{ mat.Matrix }{x})},
		{"sparseBlockCost", sparseBlockCost, productFlops(sparse, width, pass.Float64) / (2 * n * width)},
		{"covarianceCostPerCell", covarianceCostPerCell, flopRate * measureScatterSeconds(b, powerLawRows(2, order)) / (order * order)},
		{"secantCostPerCell", secantCostPerCell, flopRate / (order * order) * measureSeconds(b, func() error {
			dense.applySecantUpdate(subspace.New(width, order), subspace.New(width, order))
			return nil
		})},
		{"lanczosStepCost", lanczosStepCost, flopRate / float64(smallRun.MaxSteps) * measureSeconds(b, func() error {
			_, err := smallRun.Solve(b.Context(), small.Problem(pass.Float64), lanczosScheme)
			return err
		})},
	} {
		b.Logf("%-22s in use %-6.3g measured %.3g", constant.name, constant.inUse, constant.measured)
	}
}

// BenchmarkRouteCosts prints, for a grid of problems, the measured and the predicted milliseconds of each
// route that is predicted to be competitive, in the order of the prediction. It reports the geometric mean and
// the maximum of the selected route's time over the fastest one's. Run it with -benchtime 1x on an idle machine.
func BenchmarkRouteCosts(b *testing.B) {
	const maxCostRatio, workers = 2.5, 2
	flopRate, ratios := workers*measureFlopRate(b), []float64{}
	for _, shape := range [][2]int{{100000, 100}, {100000, 400}, {40000, 1000}, {10000, 2000}, {6000, 5000}, {1000, 20000}, {300, 50000}} {
		x := powerLawRows(shape[0], shape[1])
		for _, k := range []int{1, 10, 50} {
			for _, tolerance := range []float64{1e-8, 1e-3} {
				r, _ := newTestRows(b, x, k)
				candidates, line, seconds := r.rankCandidates(r.costModel(k), tolerance), "", []float64{}
				for index, route := range candidates {
					if route.cost > maxCostRatio*candidates[0].cost {
						break
					}
					method := "rejected"
					seconds = append(seconds, measureSeconds(b, func() error {
						r, run := newTestRows(b, x, k)
						run.Tolerance = tolerance
						result, err := r.rankCandidates(r.costModel(k), tolerance)[index].solve(b.Context(), run, route.precision)
						if isNotConverged(err) { // Auto would continue with the next route
							next := (index + 1) % len(candidates)
							_, err = r.rankCandidates(r.costModel(k), tolerance)[next].solve(b.Context(), run, candidates[next].precision)
						} else if err == nil {
							method = result.Method
						}
						if isNotConverged(err) {
							return nil
						}
						return err
					}))
					line += fmt.Sprintf(" | %s %s %.0f (%.0f)", method, []string{"float64", "float32", "int16"}[route.precision], 1e3*seconds[index], 1e3*route.cost/flopRate)
				}
				ratios = append(ratios, seconds[0]/slices.Min(seconds))
				fmt.Printf("%d×%d, k = %d, tolerance %g: %.2f%s\n", shape[0], shape[1], k, tolerance, ratios[len(ratios)-1], line)
			}
		}
	}
	b.ReportMetric(stat.GeometricMean(ratios, nil), "selected/fastest")
	b.ReportMetric(slices.Max(ratios), "max-selected/fastest")
}
