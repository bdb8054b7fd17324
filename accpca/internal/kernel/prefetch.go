package kernel

import "unsafe"

// Prefetcher is a range of memory that the tiles prefetch, a cache line or two per step, so that loading
// the next panel overlaps the arithmetic on the current one. A nil *Prefetcher prefetches nothing.
type Prefetcher struct {
	address uintptr
	step    int
	gap     int // from one stream to the other
}

// NewPrefetcher spreads the prefetches of data over about the given number of tile steps. They alternate
// between the two halves of data, because two streams reach a higher bandwidth than one.
func NewPrefetcher[T Float](data []T, steps int) Prefetcher {
	requests := max(steps, 1) * cpu.vectorBytes / genericCPU.vectorBytes // AVX-512 prefetches twice per step
	half := len(data) * Size[T]() / 2
	return Prefetcher{address: address(data), step: min(cacheLineBytes, 2*half/requests+1), gap: half}
}

// ProductSteps is the number of tile steps in a [Dot] and a [Mul] of a panel against a block.
func ProductSteps[T Float](rows, cols, dotWidth, mulWidth int) int {
	vectors := rows * Padded[T](cols) / Lanes[T]()
	return vectors*ceilDiv(dotWidth, dotRows)/cpu.dotColumns + vectors*ceilDiv(mulWidth, cpu.mulRows)/mulVectors
}

// Prefetch prefetches the first cache lines of data.
func Prefetch[T Float](data []T) {
	const maxSize = 4 * cacheLineBytes // the hardware prefetcher continues from there
	prefetchAll(data[:min(len(data), maxSize/Size[T]())])
}

func prefetchAll[T Float](data []T) {
	first, bytes := address(data), len(data)*Size[T]()
	for line := first &^ (cacheLineBytes - 1); line < first+uintptr(bytes); line += cacheLineBytes {
		prefetch(line)
	}
}

func address[T any](data []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

// loadPrefetcher copies the prefetch state into t. Without one, t prefetches its own address.
func (t *tile) loadPrefetcher(prefetcher *Prefetcher) {
	if prefetcher == nil || prefetcher.step == 0 {
		t.prefetchAddress = uintptr(unsafe.Pointer(t))
		return
	}
	t.prefetchAddress, t.prefetchStride, t.prefetchGap = prefetcher.address, prefetcher.step, prefetcher.gap
}

func (t *tile) storePrefetcher(prefetcher *Prefetcher) {
	if prefetcher != nil {
		prefetcher.address = t.prefetchAddress
	}
}
