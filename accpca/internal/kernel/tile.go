package kernel

import "unsafe"

// On every CPU, a full Mul tile is mulVectors vectors wide and a full Dot tile has dotRows rows.
const mulVectors, dotRows = 3, 4

// tile is the argument of the dense assembly, which adds repeat register tiles of shape m×n to c, each a
// sum of depth terms. Strides are in bytes. The assembly overwrites a, b, c and repeat, and leaves the
// pointers at the last tile, never past the ends of their slices.
type tile struct {
	a, b, c               unsafe.Pointer
	aStride, aDepthStride int // to the next row of a, and to the next term of the sum
	bStride, cStride      int
	aNext, bNext, cNext   int // strides from one tile to the next
	bPrefetchOffset       int // from b to the rows that a Dot tile prefetches into L1
	m, n, depth, repeat   int
	weights               unsafe.Pointer
	prefetchAddress       uintptr
	prefetchStride        int
	prefetchGap           int
}

func ceilDiv(n, size int) int { return (n + size - 1) / size }

// nextBlockSize returns the size of the next block, at most maxSize. It balances the last two blocks,
// because a tile of one row underuses the FMA units.
func nextBlockSize(remaining, maxSize int) int {
	if remaining > maxSize && remaining < 2*maxSize {
		return (remaining + 1) / 2
	}
	return min(remaining, maxSize)
}
