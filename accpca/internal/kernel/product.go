package kernel

import "unsafe"

// Mul adds a·b to c.
func Mul[S, T Float](c, a Mat[T], b Mat[S], prefetcher *Prefetcher) {
	a.assertShape(c.Rows, b.Rows)
	mul(&c, a.Data, a.Stride, 1, &b, prefetcher)
}

// MulT adds aᵀ·b to c.
func MulT[S, T Float](c, a Mat[T], b Mat[S]) {
	a.assertShape(b.Rows, c.Rows)
	mul(&c, a.Data, 1, a.Stride, &b, nil)
}

// mul adds to c the product of b and the matrix whose entry (i, k) is a[i·aStride + k·aDepthStride].
func mul[S, T Float](c *Mat[T], a []T, aStride, aDepthStride int, b *Mat[S], prefetcher *Prefetcher) {
	b.assertShape(b.Rows, c.Cols)
	c.assertShape(c.Rows, b.Cols)
	tiledCols := 0
	if HasTiles[S, T]() {
		tiledCols = c.Cols &^ (Lanes[T]() - 1)
		mulTiled(c, a, aStride, aDepthStride, b, tiledCols, prefetcher)
	}
	if tiledCols < c.Cols {
		mulGeneric(c.Columns(tiledCols, c.Cols), a, aStride, aDepthStride, b.Columns(tiledCols, c.Cols))
	}
}

func mulTiled[S, T Float](c *Mat[T], a []T, aStride, aDepthStride int, b *Mat[S], cols int, prefetcher *Prefetcher) {
	size, lanes := Size[T](), Lanes[T]()
	// A width×depth block of b stays in cache for all rows of c. With a long stride each row of b is a
	// separate memory stream, and the hardware prefetcher tracks only a few dozen.
	width, depth := 32*mulVectors*lanes, 48
	if b.Stride*Size[S]() > 16<<10 {
		depth = 16
	}
	t := tile{
		aStride: aStride * size, aDepthStride: aDepthStride * size, bStride: b.Stride * Size[S](), cStride: c.Stride * size,
		bNext: mulVectors * lanes * Size[S](), cNext: mulVectors * cpu.vectorBytes,
	}
	t.loadPrefetcher(prefetcher)
	flatA := Vector(a)
	for firstColumn := 0; firstColumn < cols; firstColumn += width {
		end := min(firstColumn+width, cols)
		for k := 0; k < b.Rows; k += t.depth {
			t.depth = nextBlockSize(b.Rows-k, depth)
			for i := 0; i < c.Rows; i += t.m {
				t.m = nextBlockSize(c.Rows-i, cpu.mulRows)
				for j := firstColumn; j < end; {
					vectors := (end - j) / lanes
					t.n, t.repeat = min(vectors, mulVectors), max(vectors/mulVectors, 1)
					t.a, t.b, t.c = flatA.pointerAt(0, i*aStride+k*aDepthStride), b.pointerAt(k, j), c.pointerAt(i, j)
					j += t.n * t.repeat * lanes
					mulTile[S, T](&t)
				}
			}
		}
	}
	t.storePrefetcher(prefetcher)
}

// genericBlockSize is the block length of the generic kernels. Blocked summation limits rounding error.
const genericBlockSize = 64

func mulGeneric[S, T Float](c Mat[T], a []T, aStride, aDepthStride int, b Mat[S]) {
	var buffer [genericBlockSize]T
	for first := 0; first < c.Cols; first += genericBlockSize {
		sums := buffer[:min(genericBlockSize, c.Cols-first)]
		for i := range c.Rows {
			for k := range b.Rows {
				factor := a[i*aStride+k*aDepthStride]
				for j, v := range b.Row(k)[first:][:len(sums)] {
					sums[j] += factor * T(v)
				}
			}
			to := c.Row(i)[first:][:len(sums)]
			for j, sum := range sums {
				to[j], sums[j] = to[j]+sum, 0
			}
		}
	}
}

// Dot adds a·bᵀ to c: entry (i, j) gains the inner product of row i of a and row j of b.
// It is fastest when a is the one with fewer rows.
func Dot[S, T Float](c, a Mat[T], b Mat[S], prefetcher *Prefetcher) {
	a.assertShape(c.Rows, b.Cols)
	b.assertShape(c.Cols, a.Cols)
	c.assertShape(a.Rows, b.Rows)
	tiledCols := 0
	if HasTiles[S, T]() {
		tiledCols = a.Cols &^ (Lanes[T]() - 1)
		dotTiled(&c, &a, &b, tiledCols, prefetcher)
	}
	if tiledCols < a.Cols {
		dotGeneric(c, a.Columns(tiledCols, a.Cols), b.Columns(tiledCols, a.Cols))
	}
}

// longRowBytes is the stride above which rows do not stay in L2, so that long sequential reads are faster
// than blocking for reuse.
const longRowBytes = 32 << 10

func dotTiled[S, T Float](c, a *Mat[T], b *Mat[S], cols int, prefetcher *Prefetcher) {
	size, lanes := Size[T](), Lanes[T]()
	depth := cpu.dotDepth
	if b.Stride*Size[S]() > longRowBytes {
		depth = longRowBytes / 2 / cpu.vectorBytes
	}
	t := tile{aStride: a.Stride * size, bStride: b.Stride * Size[S](), cStride: c.Stride * size}
	t.loadPrefetcher(prefetcher)
	for k := 0; k < cols; k += t.depth * lanes {
		t.depth = nextBlockSize((cols-k)/lanes, depth)
		// Short rows of b stay in cache, so one call covers many of them.
		maxRepeat := depth / t.depth
		t.bNext, t.cNext = cpu.dotColumns*t.bStride, cpu.dotColumns*size
		for j := 0; j < b.Rows; {
			n, repeat := min(b.Rows-j, cpu.dotColumns), max(min((b.Rows-j)/cpu.dotColumns, maxRepeat), 1)
			t.bPrefetchOffset = t.bNext
			if j+n >= b.Rows { // the next tile is the first of the next columns
				t.bPrefetchOffset = t.depth*lanes*Size[S]() - j*t.bStride
			}
			for i := 0; i < a.Rows; i += t.m {
				t.m, t.n, t.repeat = nextBlockSize(a.Rows-i, dotRows), n, repeat
				t.a, t.b, t.c = a.pointerAt(i, k), b.pointerAt(j, k), c.pointerAt(i, j)
				dotTile[S, T](&t)
			}
			j += n * repeat
		}
	}
	t.storePrefetcher(prefetcher)
}

func dotGeneric[S, T Float](c, a Mat[T], b Mat[S]) {
	for i := range a.Rows {
		for first := 0; first < a.Cols; first += genericBlockSize {
			rowOfA, to := a.Row(i)[first:min(first+genericBlockSize, a.Cols)], c.Row(i)
			for j := range to {
				var sum T
				for k, v := range b.Row(j)[first:][:len(rowOfA)] {
					sum += rowOfA[k] * T(v)
				}
				to[j] += sum
			}
		}
	}
}

// AccumulateAndClear adds src to dst and clears src. It moves float32 partial sums into a float64 total.
func AccumulateAndClear[T Float](dst []float64, src []T) {
	dst = dst[:len(src)]
	tiledLength := 0
	if cpu.hasRowKernels && len(src) >= 4 {
		tiledLength = len(src) &^ 3
		accumulateTile[T](&tile{b: unsafe.Pointer(&src[0]), c: unsafe.Pointer(&dst[0]), depth: tiledLength / 4})
	}
	for i := tiledLength; i < len(src); i++ {
		dst[i] += float64(src[i])
		src[i] = 0
	}
}
