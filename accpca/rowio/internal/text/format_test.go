package text

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// checkFormat compares AppendNumbers with AppendNumber, which calls strconv.
func checkFormat(t *testing.T, v float64) {
	t.Helper()
	expected := "x" + string(AppendNumber(nil, v, false)) + ";"
	if actual := string(AppendNumbers([]byte("x"), []float64{v}, false, ';')); actual != expected {
		t.Fatalf("%x gives %q, expected %q", v, actual, expected)
	}
}

func TestNumbersAreFormattedAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	for range 30_000 {
		v := random.NormFloat64() * math.Pow10(random.IntN(170)-70)
		short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', random.IntN(16), 64), 64)
		integer := float64(random.Int64() >> random.IntN(64))
		for _, v := range []float64{v, short, math.Nextafter(short, 0), integer, integer / 1024, math.Float64frombits(random.Uint64())} {
			checkFormat(t, v)
		}
	}
	for exponent := -100; exponent <= 100; exponent++ {
		for _, v := range []float64{math.Pow10(exponent), math.Ldexp(1, exponent)} {
			checkFormat(t, v)
			checkFormat(t, math.Nextafter(v, 0))
			checkFormat(t, math.Nextafter(v, math.Inf(1)))
		}
	}
}

func FuzzFormat(f *testing.F) {
	for _, seed := range []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 5e-324, math.MaxFloat64, 1e23, 0.3} {
		f.Add(seed)
	}
	f.Fuzz(checkFormat)
}

func BenchmarkAppendNumbers(b *testing.B) {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float64, 10_000)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	var line []byte
	b.Run("text", func(b *testing.B) {
		for b.Loop() {
			line = AppendNumbers(line[:0], values, false, ',')
		}
	})
	b.Run("strconv", func(b *testing.B) {
		for b.Loop() {
			line = line[:0]
			for _, v := range values {
				line = append(strconv.AppendFloat(line, v, 'f', -1, 64), ',')
			}
		}
	})
}
