package schema

import (
	"context"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/rowio/internal/text"
	"github.com/accpca/toolkit/accpca/rows"
)

// NewMatrixSource wraps a matrix that is in memory or mapped.
func NewMatrixSource(x mat.Matrix) *Source {
	n, d := x.Dims()
	source := &Source{Layout: Layout{Width: d}, IsFloat32: IsFloat32(x), RowCount: func() int { return n }, Matrix: x}
	source.Batches = source.matrixBatches
	return source
}

// IsFloat32 reports whether x is stored as float32 or float16.
func IsFloat32(x mat.Matrix) bool {
	switch x := x.(type) {
	case *rows.Dense32:
		return true
	case *rows.Mapped:
		return FitsFloat32(x.Layout().Element)
	}
	return false
}

// FitsFloat32 reports whether an element type is float32 or float16.
func FitsFloat32(e rows.Element) bool { return e == rows.Float32 || e == rows.Float16 }

// ConvertFloats fills dst with the values of src, which has the same length.
func ConvertFloats[S, T float32 | float64](dst []T, src []S) {
	i := 0
	for ; i+4 <= len(dst); i += 4 { // The compiler does not unroll loops.
		to, from := dst[i:i+4:i+4], src[i:i+4:i+4]
		to[0], to[1], to[2], to[3] = T(from[0]), T(from[1]), T(from[2]), T(from[3])
	}
	for ; i < len(dst); i++ {
		dst[i] = T(src[i])
	}
}

// CopyRows returns n rows of x from row first on, in row-major order. It reuses the capacity of dst.
func CopyRows(dst []float64, x mat.Matrix, first, n int) ([]float64, error) {
	_, d := x.Dims()
	dst = slices.Grow(dst[:0], n*d)[:n*d]
	if x, mapped := x.(*rows.Mapped); mapped {
		layout := x.Layout()
		rowStride, columnStride := layout.Strides()
		return dst, x.WithBytes(func(source []byte) error {
			for i := range n {
				layout.Decode(dst[i*d:][:d], source, (first+i)*rowStride, columnStride)
			}
			return nil
		})
	}
	if x, isDense := x.(*mat.Dense); isDense && x.RawMatrix().Stride == d {
		copy(dst, x.RawMatrix().Data[first*d:])
		return dst, nil
	}
	for i := range n {
		mat.Row(dst[i*d:][:d], first+i, x)
	}
	return dst, nil
}

func (s *Source) matrixBatches(ctx context.Context, plan *Plan) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		const batchValueCount = 1 << 16
		var values []float64
		batch, batchRows := new(Batch), max(batchValueCount/s.Width, 1)
		for first := 0; first < s.RowCount(); first += batchRows {
			err := ctx.Err()
			if err == nil {
				values, err = CopyRows(values, s.Matrix, first, min(batchRows, s.RowCount()-first))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			batch.Reset(plan)
			for row := range slices.Chunk(values, s.Width) {
				batch.AddRow(plan, row, func(column int) string { return FormatLabel(row[column], s.IsFloat32) })
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// AddRow appends the planned columns of a row.
func (b *Batch) AddRow(plan *Plan, row []float64, formatLabel func(column int) string) {
	for _, column := range plan.Variables {
		b.Values = append(b.Values, row[column])
	}
	for i, column := range plan.Labels {
		b.Labels[i] = append(b.Labels[i], formatLabel(column))
	}
	if plan.Weight >= 0 {
		b.Weights = append(b.Weights, row[plan.Weight])
	}
	b.Rows++
}

// FormatLabel converts a number to a label. NaN becomes the empty label.
func FormatLabel(v float64, isFloat32 bool) string {
	if math.IsNaN(v) {
		return ""
	}
	return string(text.AppendNumber(nil, v, isFloat32))
}
