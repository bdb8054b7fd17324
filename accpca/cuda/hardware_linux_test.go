package cuda

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/rows"
)

// TestLargeRowsOnHardware uses the default buffers and 2 GiB of rows, so that copies and kernels overlap in time.
func TestLargeRowsOnHardware(t *testing.T) {
	const rowCount, columnCount, dataBytes = 1 << 20, 512, 2 << 30
	device := openHardware(t, defaultBufferSizes)
	entries, rng := make([]float32, rowCount*columnCount), rand.NewPCG(1, 1)
	for i := range entries {
		entries[i] = 1000 + float32(rng.Uint64()>>48)/float32(1000*(1+i%columnCount))
	}
	x := rows.NewDense32(rowCount, columnCount, entries)
	readFreeBytes := func() (freeBytes int) {
		must(0, device.run(t.Context(), func() { freeBytes = device.readFreeBytes() }))
		return freeBytes
	}
	fitWithin := func(method accpca.Method, freeBytes int) (*accpca.Model, error) {
		var occupied buffer
		must(0, device.run(t.Context(), func() { device.reserve(&occupied, device.readFreeBytes()-freeBytes) }))
		defer func() { must(0, device.run(t.Context(), func() { device.free(&occupied) })) }()
		return method.Fit(t.Context(), x)
	}
	for _, method := range []accpca.Method{accpca.Auto(), accpca.Lanczos(), accpca.Power().Minibatch(50_000).SVRG(4)} {
		method = method.Components(k).Tolerance(1e-8)
		expected := must(method.Fit(t.Context(), x))
		method = method.UseDevice(device)
		resident := must(method.Fit(t.Context(), x))
		assertClose(t, method.String(), resident.ExplainedVariance(), expected.ExplainedVariance(), 1e-11)

		freeBytes := readFreeBytes() // the libraries have now loaded their kernels
		if streamed := must(fitWithin(method, dataBytes*15/16)); !mat.Equal(streamed.Components(), resident.Components()) {
			t.Errorf("%v: streamed and resident rows give different bits", method)
		}
		if _, err := fitWithin(method, dataBytes/64); !errors.Is(err, accpca.ErrInsufficientMemory) {
			t.Errorf("%v: error = %v, expected ErrInsufficientMemory", method, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond) // during the upload
		if _, err := method.Fit(ctx, x); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%v: error = %v, expected context.DeadlineExceeded", method, err)
		}
		cancel()
		if again := must(method.Fit(t.Context(), x)); !mat.Equal(again.Components(), resident.Components()) {
			t.Errorf("%v: a second run gives different bits", method)
		}
		if leaked := freeBytes - readFreeBytes(); leaked > 0 {
			t.Errorf("%v: %d bytes of device memory leaked", method, leaked)
		}
	}
}
