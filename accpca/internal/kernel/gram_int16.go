package kernel

import (
	"math"
	"unsafe"
)

// AVX2, and AVX-512 with VNNI, multiply int16 faster than float32. A quantized panel replaces each pair of rows by one row
// of int16 pairs, and ends with a row that holds each column's quantization step.

// Int16RelativeError is the RMS error in a product of two quantized entries, relative to the product of
// their columns' standard deviations, in a panel of 128 rows. It grows as √rows.
const Int16RelativeError = 1e-4

// int16StepRows is the number of rows in one step of an int16 tile.
const int16StepRows = 4

// ditherRotations holds the cosine and sine of a Givens rotation for each pair of rows. They preserve the
// Gram matrix and decorrelate the rounding errors of equal entries, such as counts or pixels.
var ditherRotations = func() (rotations [64][2]float32) {
	for i := range rotations {
		sin, cos := math.Sincos(2 * math.Pi * math.Phi * float64(i))
		rotations[i] = [2]float32{float32(cos), float32(sin)}
	}
	return rotations
}()

// Int16Speedup returns the speed of [GramInt16] over that of [Gram] in float32.
func Int16Speedup() float64 {
	if cpu.useInt16 {
		return 1.6
	}
	return 1
}

// GramInt16 is [Gram] with the entries rounded to 16 bits, where that is faster. It overwrites p.
func GramInt16[T Float](triangle []T, p *Panel[T], prefetcher *Prefetcher) {
	if !cpu.useInt16 || isFloat64[T]() || p.Rows%int16StepRows != 0 || p.Rows/2 > len(ditherRotations) {
		Gram(triangle, p, prefetcher)
		return
	}
	t := tile{a: unsafe.Pointer(&ditherRotations), bStride: p.Stride * Size[T](), depth: p.Rows / 2}
	for j := 0; j < p.Cols; j += StripCols[T]() {
		strip := p.Strip(j)
		for k := 0; k < strip.Cols; k += Lanes[T]() {
			t.b = strip.pointerAt(0, k)
			quantizeInt16(&t, variant[T, T]())
		}
	}
	gram(triangle, p, true, prefetcher)
}
