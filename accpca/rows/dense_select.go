package rows

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/memory"
)

// selection lists the rows and the columns to copy, in their new order.
type selection struct {
	rows       []int // nil selects all rows
	columnRuns []indexRun
	r, c       int // the shape of the result
}

// indexRun is a range of consecutive indices, which one call of copy can move.
type indexRun struct{ first, length int }

// newSelection returns a selection from x. A nil slice selects all rows or all columns.
func newSelection(x mat.Matrix, rowIndices, columnIndices []int) selection {
	s := selection{rows: rowIndices}
	s.r, s.c = x.Dims()
	if rowIndices != nil {
		s.r = len(rowIndices)
	}
	if columnIndices == nil {
		s.columnRuns = []indexRun{{0, s.c}}
		return s
	}
	s.c = len(columnIndices)
	for j, column := range columnIndices {
		if j == 0 || column != columnIndices[j-1]+1 {
			s.columnRuns = append(s.columnRuns, indexRun{first: column})
		}
		s.columnRuns[len(s.columnRuns)-1].length++
	}
	return s
}

func (s *selection) sourceRow(i int) int {
	if s.rows == nil {
		return i
	}
	return s.rows[i]
}

// copyDense copies a selection from a dense result of resolveStorage. Float32 and float16 values give a
// [Dense32], and so does an empty selection, which mat.Dense cannot represent.
func (s *selection) copyDense(x mat.Matrix) (mat.Matrix, error) {
	_, isSingle := x.(*Dense32)
	if mapped, ok := x.(*Mapped); ok {
		isSingle = mapped.layout.Element == Float32 || mapped.layout.Element == Float16
	}
	if isSingle || s.r == 0 || s.c == 0 {
		values, err := copyValues[float32](s, x)
		if err != nil {
			return nil, err
		}
		return NewDense32(s.r, s.c, values), nil
	}
	values, err := copyValues[float64](s, x)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(s.r, s.c, values), nil
}

// copyValues returns the selected entries of x in row-major order.
func copyValues[T kernel.Float](s *selection, x mat.Matrix) ([]T, error) {
	if err := memory.Check(float64(kernel.Size[T]()) * float64(s.r) * float64(s.c)); err != nil {
		return nil, fmt.Errorf("copying %d×%d entries: %w", s.r, s.c, err)
	}
	dst := kernel.Mat[T]{Data: kernel.MakeUninitialized[T](s.r * s.c), Rows: s.r, Cols: s.c, Stride: s.c}
	switch x := x.(type) {
	case *mat.Dense:
		gatherRows(dst, s, x.RawMatrix().Data, x.RawMatrix().Stride)
	case *Dense32:
		gatherRows(dst, s, x.data, x.cols)
	case *Mapped:
		return dst.Data, x.WithBytes(func(data []byte) error {
			decodeRows(dst, s, x.layout, data)
			return nil
		})
	}
	return dst.Data, nil
}

// minCopyLength is the length from which a call of copy is faster than a loop.
const minCopyLength = 8

// gatherRows copies a selection from row-major values.
func gatherRows[S, T kernel.Float](dst kernel.Mat[T], s *selection, values []S, stride int) {
	const entriesPerCacheLine = 8
	sameType, canCopy := any(values).([]T)
	forEachRowRange(s.r, s.r*max(s.c, entriesPerCacheLine), func(from, to int) {
		if s.rows == nil && s.c < minCopyLength {
			gatherColumns(dst.Data[from*s.c:to*s.c], s, values[min(from*stride, len(values)):], stride)
			return
		}
		out := dst.Data[from*s.c:]
		for i := from; i < to; i++ {
			rowStart := s.sourceRow(i) * stride
			for _, run := range s.columnRuns {
				if start := rowStart + run.first; canCopy && run.length >= minCopyLength {
					copy(out[:run.length], sameType[start:])
				} else {
					for j, v := range values[start : start+run.length] {
						out[j] = T(v)
					}
				}
				out = out[run.length:]
			}
		}
	})
}

// gatherColumns copies the few columns of s from consecutive rows, one column of a panel at a time.
func gatherColumns[S, T kernel.Float](dst []T, s *selection, values []S, stride int) {
	const panelRows = 128
	for from := 0; from*s.c < len(dst); from += panelRows {
		panel := dst[from*s.c : min((from+panelRows)*s.c, len(dst))]
		for _, run := range s.columnRuns {
			for j := range run.length {
				copyStrided(panel, s.c, values[from*stride+run.first+j:], stride)
				panel = panel[1:]
			}
		}
	}
}

// copyStrided has a short loop, so that the cache misses of many rows overlap. Inlining would spill its registers.
//
//go:noinline
func copyStrided[S, T kernel.Float](dst []T, dstStride int, src []S, srcStride int) {
	for to, from := 0, 0; to < len(dst); to, from = to+dstStride, from+srcStride {
		dst[to] = T(src[from])
	}
}

// decodeRows copies a selection from the bytes of a [Mapped] matrix.
func decodeRows[T kernel.Float](dst kernel.Mat[T], s *selection, layout Layout, data []byte) {
	rowStride, colStride := layout.Strides()
	switch float64s, float32s := layout.Floats(data); {
	case float64s != nil && colStride == 1:
		gatherRows(dst, s, float64s, rowStride)
	case float32s != nil && colStride == 1:
		gatherRows(dst, s, float32s, rowStride)
	default:
		forEachRowRange(s.r, s.r*s.c, func(from, to int) {
			buffer := make([]float64, s.c)
			for i := from; i < to; i++ {
				rest, out := buffer, dst.Row(i)
				for _, run := range s.columnRuns {
					layout.Decode(rest[:run.length], data, s.sourceRow(i)*rowStride+run.first*colStride, colStride)
					rest = rest[run.length:]
				}
				for j, v := range buffer {
					out[j] = T(v)
				}
			}
		})
	}
}
