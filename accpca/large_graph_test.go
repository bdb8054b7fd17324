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

// newMatching returns a graph whose edge i joins the nodes i and i + edgeCount. Its eigenvalues are ±weight(i).
func newMatching(edgeCount int, weight func(i int) float64) *rows.CSR {
	sources, targets, weights := make([]int32, 2*edgeCount), make([]int32, 2*edgeCount), make([]float64, 2*edgeCount)
	for node := range weights {
		sources[node], targets[node], weights[node] = int32(node), int32((node+edgeCount)%len(weights)), weight(node%edgeCount)
	}
	return must(rows.FromEntries(len(weights), len(weights), sources, targets, weights))
}

// The graph is large enough for tiled products and for periodic reorthogonalisation.
func TestLargeGraphMatchesClosedForm(t *testing.T) {
	const edgeCount, k = 66_000, 4
	powerLaw := func(i int) float64 { return math.Pow(float64(i+1), -0.3) }
	for name, c := range map[string]struct {
		weight    func(i int) float64 // descending
		tolerance float64
	}{
		"power law":       {powerLaw, 1e-8},
		"tight tolerance": {powerLaw, 1e-12},
		"triple value":    {func(i int) float64 { return powerLaw(max(i, 2)) }, 1e-8},
		// Few distinct values exhaust the Krylov space, so a product falls within the span of the basis.
		"invariant subspace": {func(i int) float64 { return 1 / (1 + 0.05*float64(min(i, 9))) }, 1e-8},
	} {
		t.Run(name, func(t *testing.T) {
			a, method := newMatching(edgeCount, c.weight), accpca.Auto().Components(k).Tolerance(c.tolerance)
			result := must(method.Workers(1).Solve(t.Context(), accpca.Symmetric(a)))
			assertOrthonormalRows(t, result.Vectors)
			for i, value := range result.Values {
				assertClose(t, "the eigenvalue", []float64{value}, []float64{c.weight(i)}, 1e-11, 0)
				vector := result.Vectors.RawRowView(i)
				residual := slices.Concat(vector[edgeCount:], vector[:edgeCount])
				for node := range residual {
					residual[node] = c.weight(node%edgeCount)*residual[node] - value*vector[node]
				}
				interval{0, min(c.tolerance, 1.01*result.Residuals[i]+1e-14)}.assertContains(t, "the true residual", floats.Norm(residual, 2)/value)
			}
			if name == "power law" && !mat.Equal(result.Vectors, must(method.Workers(3).Solve(t.Context(), accpca.Symmetric(a))).Vectors) {
				t.Error("the vectors differ between 1 and 3 workers")
			}
		})
	}
}
