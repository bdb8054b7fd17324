//go:build purego || !amd64

package kernel

// Only amd64 has row kernels, so these are never called.

func momentTile[S, T Float](*tile)       {}
func accumulateTile[T Float](*tile)      {}
func centerTile[S, T Float](*centerArgs) {}
func quantizeInt16(*tile, int)           {}
func mulInt16(*tile, int)                {}
func logAVX(*logArgs)                    {}
func mulSparse(*sparseTile)              {}
func mulSparsePanel(*sparseTile)         {}
func mulSparsePanelT(*sparseTile)        {}
func mulPositions(*positionTile)         {}
func mulSparseT(*sparseTile)             {}

func prefetch(uintptr) {}
