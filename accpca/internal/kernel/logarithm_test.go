package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestApplyLogMatchesTheStandardLibrary(t *testing.T) {
	t.Run("generic", func(t *testing.T) { checkLogarithm(t, applyLogGeneric) })
	t.Run("native", func(t *testing.T) { checkLogarithm(t, ApplyLog) })
}

func checkLogarithm(t *testing.T, applyLog func(values []float64, offset, factor float64)) {
	const maxRelativeError = 4 * 0x1p-52
	rng := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, 1, 0.75, 1.5, 0x1p-1000, 0x1p1000, 0x1p53, 0x1p-53, math.MaxFloat64, 0x1p-1022, -1 + 0x1p-53}
	for range 50_000 {
		small := math.Ldexp(rng.Float64(), -rng.IntN(60))
		values = append(values, math.Ldexp(1+rng.Float64(), rng.IntN(2040)-1020), small, -small, 1+small, 1-small, float64(rng.IntN(1000)))
	}
	for offset, reference := range []func(float64) float64{math.Log, math.Log1p} {
		actual := slices.Clone(values)
		applyLog(actual, float64(offset), 1)
		for i, v := range values {
			if expected := reference(v); v > -float64(offset) && !(math.Abs(actual[i]-expected) <= maxRelativeError*math.Abs(expected)) {
				t.Fatalf("ln(%v + %d) is %v, expected %v", v, offset, actual[i], expected)
			}
		}
	}
	special := []float64{math.NaN(), 0x1p-1074}
	if applyLog(special, 0, 1); !math.IsNaN(special[0]) || math.Abs(special[1]+1074*math.Ln2) > 1e-12 {
		t.Errorf("the logarithms of NaN and 2⁻¹⁰⁷⁴ are %v", special)
	}
}

func BenchmarkLog1p(b *testing.B) {
	counts, values := make([]float64, 1000), make([]float64, 1000)
	for i := range counts {
		counts[i] = float64(i*i%17) * 1.37
	}
	b.Run("kernel", func(b *testing.B) {
		for b.Loop() {
			copy(values, counts)
			ApplyLog(values, 1, 1)
		}
	})
	b.Run("math", func(b *testing.B) {
		for b.Loop() {
			for i, v := range counts {
				values[i] = math.Log1p(v)
			}
		}
	})
}
