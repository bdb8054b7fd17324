package kernel

import (
	"slices"
	"unsafe"
)

// SparseLanes is the number of float64 in one vector of a sparse tile, which has up to sparseVectors of
// them.
const SparseLanes, sparseVectors = 4, 4

// Sparse is the three arrays of a CSR matrix whose indices have been checked.
type Sparse struct {
	Starts  []int
	Columns []int32
	Values  []float64
}

// Row returns the stored columns and values of row i.
func (s *Sparse) Row(i int) ([]int32, []float64) {
	from, to := s.Starts[i], s.Starts[i+1]
	return s.Columns[from:to], s.Values[from:to]
}

// sparseTile is the argument of the sparse assembly, whose lines are the rows of a [Sparse] or the columns of a
// [SparsePanel]. Strides are in bytes.
type sparseTile struct {
	starts, indices, values, lineIndices, block, scores unsafe.Pointer
	prefetchColumns                                     unsafe.Pointer // later column indices, whose rows of block are prefetched
	blockStride, scoreStride, lineCount                 int
	n                                                   int // the number of vectors; of a panel, the number of bits in it
	arrayCount                                          int // of a panel: 1 if only its indices are an array, and 2 if its values are too
}

// MulSparse adds x·block to scores, where x is the rows rowIndices of s.
func MulSparse(scores Mat[float64], s *Sparse, rowIndices []int, block Mat[float64]) {
	for j := s.mulTiled(false, scores, rowIndices, block); j < scores.Cols; j++ {
		for i, rowIndex := range rowIndices {
			columns, values := s.Row(rowIndex)
			scores.Data[i*scores.Stride+j] += gatherColumn(block.Data[j:], block.Stride, columns, 0, values)
		}
	}
}

// MulSparseT adds xᵀ·scores to block, where x is the rows rowIndices of s.
func MulSparseT(block Mat[float64], s *Sparse, rowIndices []int, scores Mat[float64]) {
	for j := s.mulTiled(true, scores, rowIndices, block); j < scores.Cols; j++ {
		for i, rowIndex := range rowIndices {
			columns, values := s.Row(rowIndex)
			scatterColumn(block.Data[j:], block.Stride, columns, 0, values, scores.Data[i*scores.Stride+j])
		}
	}
}

// gatherColumn returns the inner product of a strided vector and a sparse one, whose indices are shifted left by
// shift and which may have a single value.
func gatherColumn[Index int32 | PanelRow](dense []float64, stride int, indices []Index, shift int, values []float64) (sum float64) {
	for e, index := range indices {
		sum += values[min(e, len(values)-1)] * dense[int(index>>shift)*stride]
	}
	return sum
}

// scatterColumn adds a multiple of such a sparse vector to a strided one.
func scatterColumn[Index int32 | PanelRow](dense []float64, stride int, indices []Index, shift int, values []float64, factor float64) {
	for e, index := range indices {
		dense[int(index>>shift)*stride] += values[min(e, len(values)-1)] * factor
	}
}

// mulTiled runs the assembly on the whole vectors of a product, and returns how many columns that covers.
func (s *Sparse) mulTiled(transpose bool, scores Mat[float64], rowIndices []int, block Mat[float64]) (tiledCols int) {
	scores.assertShape(len(rowIndices), block.Cols)
	block.assertShape(block.Rows, scores.Cols)
	if !cpu.hasRowKernels || len(rowIndices) == 0 || len(s.Values) == 0 {
		return 0
	}
	const lanes, size, prefetchDistance = SparseLanes, 8, 32
	t := sparseTile{
		starts: unsafe.Pointer(&s.Starts[0]), indices: unsafe.Pointer(&s.Columns[0]), values: unsafe.Pointer(&s.Values[0]),
		lineIndices: unsafe.Pointer(&rowIndices[0]), blockStride: block.Stride * size, scoreStride: scores.Stride * size,
	}
	t.prefetchColumns = t.indices
	if s.Starts[slices.Max(rowIndices)+1]+prefetchDistance < len(s.Columns) {
		t.prefetchColumns = unsafe.Pointer(&s.Columns[prefetchDistance])
	}
	for ; tiledCols+lanes <= scores.Cols; tiledCols += t.n * lanes {
		t.block, t.scores = block.pointerAt(0, tiledCols), scores.pointerAt(0, tiledCols)
		t.lineCount, t.n = len(rowIndices), nextBlockSize((scores.Cols-tiledCols)/lanes, sparseVectors)
		if transpose {
			mulSparseT(&t)
		} else {
			mulSparse(&t)
		}
	}
	return tiledCols
}
