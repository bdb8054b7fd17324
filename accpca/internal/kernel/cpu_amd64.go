//go:build !purego

package kernel

import features "golang.org/x/sys/cpu"

var (
	avx2   = cpuModel{vectorBytes: 32, mulRows: 4, dotColumns: 3, dotDepth: 64, flopsPerByte: 2, hasTiles: true, hasRowKernels: true, useInt16: true}
	avx512 = cpuModel{vectorBytes: 64, mulRows: 8, dotColumns: 4, dotDepth: 128, flopsPerByte: 4, hasTiles: true, hasRowKernels: true, useInt16: features.X86.HasAVX512VNNI}
)

// supportedCPUModels returns the models that this processor supports, fastest first.
func supportedCPUModels() []cpuModel {
	switch x86 := &features.X86; {
	case !x86.HasAVX2 || !x86.HasFMA:
		return []cpuModel{genericCPU}
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512VL:
		return []cpuModel{avx512, avx2, genericCPU}
	}
	return []cpuModel{avx2, genericCPU}
}

func mulTile[S, T Float](args *tile)          { mulAVX(args, variant[S, T]()) }
func dotTile[S, T Float](args *tile)          { dotAVX(args, variant[S, T]()) }
func momentTile[S, T Float](args *tile)       { momentsAVX(args, variant[S, T]()) }
func centerTile[S, T Float](args *centerArgs) { centerAVX(args, variant[S, T]()) }

func accumulateTile[T Float](t *tile) {
	if isFloat64[T]() {
		accumulate64(t)
	} else {
		accumulate32(t)
	}
}

//go:noescape
func mulAVX(args *tile, variant int)

//go:noescape
func dotAVX(args *tile, variant int)

//go:noescape
func momentsAVX(args *tile, variant int)

//go:noescape
func centerAVX(args *centerArgs, variant int)

//go:noescape
func accumulate64(args *tile)

//go:noescape
func accumulate32(args *tile)

//go:noescape
func quantizeInt16(args *tile, variant int)

//go:noescape
func mulInt16(args *tile, variant int)

//go:noescape
func mulSparse(args *sparseTile)

//go:noescape
func mulSparseT(args *sparseTile)

//go:noescape
func mulSparsePanel(args *sparseTile)

//go:noescape
func mulSparsePanelT(args *sparseTile)

//go:noescape
func mulPositions(args *positionTile)

//go:noescape
func logAVX(args *logArgs)

func prefetch(address uintptr)
