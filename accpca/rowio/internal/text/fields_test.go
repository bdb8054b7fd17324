package text

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// checkFields compares ParseFields with strconv on the comma-separated fields of a line.
func checkFields(t *testing.T, line string) {
	t.Helper()
	line, _, _ = strings.Cut(line, "\n")
	fields := strings.Split(line, ",")
	var expected []float64
	expectedLength := 0
	for _, field := range fields {
		number := strings.TrimLeft(field, " ")
		v, err := strconv.ParseFloat(number, 64)
		if err != nil || decimalPattern.FindString(number) != number {
			break
		}
		expected, expectedLength = append(expected, v), expectedLength+len(field)+1
	}
	// The assembly runs only at a distance from both ends of the text, and must ignore the bytes there.
	for _, padding := range []string{"", strings.Repeat("7", 40) + "\n"} {
		actual := make([]float64, len(fields))
		count, next := ParseFields(actual, []byte(padding+line+"\n"+padding), len(padding), FieldSyntax{',', '.', [2]byte{'\n', '\n'}})
		if count != len(expected) || next != len(padding)+expectedLength {
			t.Fatalf("%q gives %d fields of %d bytes, expected %d of %d", line, count, next-len(padding), len(expected), expectedLength)
		}
		for i, v := range expected {
			if math.Float64bits(actual[i]) != math.Float64bits(v) {
				t.Fatalf("%q gives %v, expected %v", fields[i], actual[i], v)
			}
		}
	}
}

func TestFieldsRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		v := random.NormFloat64() * math.Pow10(random.IntN(150)-75)
		small := random.NormFloat64() * math.Pow10(random.IntN(30)-15)
		// Rounded to 19 digits, the midpoint of two adjacent floats is the hardest input.
		midpoint := new(big.Float).SetPrec(64).Add(big.NewFloat(v/2), big.NewFloat(math.Nextafter(v, 0)/2))
		checkFields(t, fmt.Sprintf("%v,%.*E, %.*f,%s,%d,%d.5,%v", v, random.IntN(21), v, random.IntN(32), small,
			midpoint.Text('e', 18), random.Int64()>>random.IntN(64), 1<<52+random.Uint64N(1<<52), float64(random.IntN(64))/16))
	}
}

func FuzzFields(f *testing.F) {
	for _, field := range []string{
		"", "-", ".", "-.", "-0", "0e0", "+1", "1.", "-.5", "1..2", "1.2.3", "--1", "1-", "1 ", "1e", "1e+", "1e)1", "1e/1", "1e5x", "1e0005", "1e64", "1e65", "1e-64", "1e-65",
		"1e400", "9999999999999999999", "18446744073709551616", "0.000000000000000000000000000001", "0.0000000000000000000000000000001", "1\xb5", "1\r", "\"1\"",
	} {
		f.Add("1," + field + ",2")
		f.Add("1," + field)
	}
	f.Fuzz(checkFields)
}
