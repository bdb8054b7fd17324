package cuda_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/cuda"
	"github.com/accpca/toolkit/accpca/rows"
)

// testdata/compare_pytorch.py sets these flags.
var (
	rowsPath       = flag.String("rows", "", "the file of row-major float32 entries for BenchmarkFit")
	columnCount    = flag.Int("columns", 0, "the number of columns in that file")
	componentCount = flag.Int("k", 1, "the number of components")
	pairsPath      = flag.String("pairs", "", "the JSON file that receives the variances and components from the GPU")
)

// forEachProcessor runs a benchmark on the CPU, whose device is nil, and then on the first GPU.
func forEachProcessor(b *testing.B, prepare func() func(b *testing.B, device accpca.Device)) {
	start := time.Now()
	gpu, err := cuda.OpenDevice(0)
	if err != nil {
		b.Skip(err)
	}
	defer gpu.Close()
	fmt.Printf("%s: opened %s in %.2f s\n", b.Name(), gpu.Name(), time.Since(start).Seconds())
	benchmark := prepare()
	b.Run("cpu", func(b *testing.B) { benchmark(b, nil) })
	b.Run("gpu", func(b *testing.B) { benchmark(b, gpu) })
}

func requireNoError(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func computeMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// BenchmarkFit prints the seconds from rows in host memory to a model: of the first fit, and the median of the next five.
func BenchmarkFit(b *testing.B) {
	if *rowsPath == "" {
		b.Skip("-rows is not set")
	}
	content, err := os.ReadFile(*rowsPath)
	requireNoError(b, err)
	entries := unsafe.Slice((*float32)(unsafe.Pointer(&content[0])), len(content)/4)
	x := rows.NewDense32(len(entries) / *columnCount, *columnCount, entries)
	var model *accpca.Model
	forEachProcessor(b, func() func(*testing.B, accpca.Device) {
		return func(b *testing.B, device accpca.Device) {
			seconds := make([]float64, 6)
			for i := range seconds {
				start := time.Now()
				model, err = accpca.Auto().Components(*componentCount).Tolerance(1e-4).UseDevice(device).Fit(b.Context(), x)
				requireNoError(b, err)
				seconds[i] = time.Since(start).Seconds()
			}
			fmt.Printf("%s: median %.4f s of %.4f, first %.4f s; %v\n", b.Name(), computeMedian(seconds[1:]), seconds[1:], seconds[0], model.Report())
		}
	})
	pairs, err := json.Marshal([][]float64{model.ExplainedVariance(), model.Components().RawMatrix().Data})
	requireNoError(b, err)
	requireNoError(b, os.WriteFile(*pairsPath, pairs, 0o600))
}
