package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestJSONMatrixDecodesToTheSameRows(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {3, 20_000}, {20_000, 2}} { // The larger ones take several writes.
		x := mat.NewDense(shape[0], shape[1], nil)
		x.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64(i+j)) * math.Pow10((i+j)%60-30) }, x)
		var text bytes.Buffer
		var actual [][]float64
		w := bufio.NewWriter(&text)
		if err := errors.Join(writeJSONMatrix(t.Context(), w, x), w.Flush(), json.Unmarshal(text.Bytes(), &actual)); err != nil {
			t.Fatal(err)
		}
		if len(actual) != shape[0] || !slices.Equal(slices.Concat(actual...), x.RawMatrix().Data) {
			t.Errorf("a matrix of shape %v decodes to other values, in %d rows", shape, len(actual))
		}
	}
}
