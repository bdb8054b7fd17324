package pass

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/rows"
)

func TestSparseCopyMatchesGonum(t *testing.T) {
	const n, d, largeMeanColumn = 3*minCopyPanelRows + 5, 120, 17
	for _, commonFraction := range []float64{0, 0.8, 1} {
		rng, dense, weights := rand.New(rand.NewPCG(1, 2)), mat.NewDense(n, d, nil), make([]float64, n)
		starts, columns, values := []int{0}, []int32{}, []float64{}
		for i := range n {
			for j := range d {
				v := 0.5
				if rng.Float64() >= commonFraction {
					v = rng.NormFloat64()
				}
				if j == largeMeanColumn && commonFraction < 1 {
					v += 1e3
				} else if i < n/2 || rng.Float64() > 0.3 { // the first panels are nearly empty
					continue
				}
				dense.Set(i, j, v)
				columns, values = append(columns, int32(j)), append(values, v)
			}
			starts, weights[i] = append(starts, len(values)), float64(i%3)
		}
		var covariance mat.SymDense
		stat.CovarianceMatrix(&covariance, dense, weights)
		src := must(Open(&rows.Table{Matrix: must(rows.NewCSR(n, d, starts, columns, values)), Weights: weights}))
		p := New(src, true, Normalization{}, 3)
		p.EnableSparseCopy()
		if err := p.ComputeMoments(t.Context()); err != nil {
			t.Fatal(err)
		}
		for _, width := range []int{3, 8, 19} {
			w, z := randomBlock(rng, width, d), kernel.New[float64](width, d)
			if err := p.MultiplyCovariance(t.Context(), z, w, Float64); err != nil {
				t.Fatal(err)
			}
			var expected mat.Dense
			expected.Mul(toDense(w), &covariance)
			expected.Scale(math.Ldexp(1, Normalization{}.Exponent(p.Moments())), &expected)
			assertClose(t, "the product", z, &expected, 1e-12)
		}
	}
}

func TestSparseTilesMatchEntrywiseProduct(t *testing.T) {
	const order, entryCount, width = 2*tileOrder + 7, 20_000, 3
	for _, maxValue := range []int{1, 9} {
		rng := rand.New(rand.NewPCG(1, 2))
		w, z, expected := kernel.New[float64](width, order), kernel.New[float64](width, order), kernel.New[float64](width, order)
		for i := range w.Data {
			w.Data[i], z.Data[i] = float64(rng.IntN(9)), 1
		}
		is, js, values := make([]int32, entryCount), make([]int32, entryCount), make([]float64, entryCount)
		for e := range values {
			is[e], js[e], values[e] = int32(order-1-6*e), int32(order-1-e*e%order), float64(1+rng.IntN(maxValue))
			for k := range width {
				expected.Row(k)[js[e]] += values[e] * w.Row(k)[is[e]]
			}
		}
		tiles := must(NewSparseTiles(t.Context(), must(rows.FromEntries(order, order, is, js, values)), 2))
		if err := tiles.Multiply(t.Context(), z, w); err != nil {
			t.Fatal(err)
		}
		for k := range width {
			if !slices.Equal(z.Row(k), expected.Row(k)) {
				t.Errorf("with values up to %d, the product of vector %d is wrong", maxValue, k)
			}
		}
	}
}
