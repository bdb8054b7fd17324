package cuda

import (
	"context"
	"fmt"
	"math"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const float64Bytes = 8

// matrix is a row-major float64 matrix on the device. To cuBLAS it is the transpose, in column-major order.
type matrix struct {
	pointer            devicePtr
	rows, cols, stride int
}

// allocateZeros returns a matrix of zeros in b, with the layout of a host block.
func (d *Device) allocateZeros(b *buffer, layout pass.Block) matrix {
	byteCount := layout.Rows * layout.Stride * float64Bytes
	m := matrix{d.reserve(b, byteCount), layout.Rows, layout.Cols, layout.Stride}
	if d.err == nil && byteCount > 0 {
		d.check("cuMemsetD8Async", d.cuMemsetD8Async(m.pointer, 0, uint64(byteCount), d.computeStream))
	}
	return m
}

// uploadMatrix returns a copy of src in b.
func (d *Device) uploadMatrix(ctx context.Context, b *buffer, src pass.Block, workers int) matrix {
	return matrix{uploadSlice(ctx, d, b, src.Data[:src.Rows*src.Stride], workers), src.Rows, src.Cols, src.Stride}
}

// slice returns the rows [from, to).
func (m matrix) slice(from, to int) matrix {
	return matrix{m.pointer + devicePtr(from*m.stride*float64Bytes), to - from, m.cols, m.stride}
}

// row returns row i as a matrix.
func (m matrix) row(i int) matrix { return m.slice(i, i+1) }

// multiply sets c = beta·c + alpha·op(a)·op(b).
func (d *Device) multiply(c matrix, beta, alpha float64, opA int32, a matrix, opB int32, b matrix) {
	depth := a.cols
	if opA == transpose {
		depth = a.rows
	}
	if d.err == nil { // cᵀ = op(b)ᵀ·op(a)ᵀ in column-major order
		d.check("cublasDgemm", d.cublasDgemm(d.blas, opB, opA, int32(c.cols), int32(c.rows), int32(depth),
			&alpha, b.pointer, int32(b.stride), a.pointer, int32(a.stride), &beta, c.pointer, int32(c.stride)))
	}
}

// addGram adds xᵀx to one triangle of gram.
func (d *Device) addGram(gram, x matrix) {
	if one := 1.0; d.err == nil {
		d.check("cublasDsyrk", d.cublasDsyrk(d.blas, fillUpper, noTranspose, int32(x.cols), int32(x.rows), &one, x.pointer, int32(x.stride), &one, gram.pointer, int32(gram.stride)))
	}
}

// addTranspose sets dst = a + aᵀ.
func (d *Device) addTranspose(dst, a matrix) {
	if one, order := 1.0, int32(a.rows); d.err == nil {
		d.check("cublasDgeam", d.cublasDgeam(d.blas, noTranspose, transpose, order, order, &one, a.pointer, int32(a.stride), &one, a.pointer, int32(a.stride), dst.pointer, int32(dst.stride)))
	}
}

// ComputeEigenvectors implements accpca's Device. Applications need not call it.
func (d *Device) ComputeEigenvectors(ctx context.Context, a pass.Block, k, workers int) (pass.Block, error) {
	ascending := pass.Block{Data: make([]float64, k*a.Stride), Rows: k, Cols: a.Cols, Stride: a.Stride}
	err := d.run(ctx, func() {
		var vectors, values, work, info buffer
		defer d.free(&vectors, &values, &work, &info)
		m := d.uploadMatrix(ctx, &vectors, a, workers)
		d.reserve(&values, a.Rows*float64Bytes)
		d.allocateZeros(&info, pass.Block{Rows: 1, Stride: 1})
		var workLength int32
		if d.err == nil {
			d.check("cusolverDnDsyevd_bufferSize", d.cusolverDnDsyevdBufferSize(d.solver, computeVectors, fillUpper, int32(m.rows), m.pointer, int32(m.stride), values.pointer, &workLength))
		}
		if d.reserve(&work, int(workLength)*float64Bytes); d.err == nil {
			d.check("cusolverDnDsyevd", d.cusolverDnDsyevd(d.solver, computeVectors, fillUpper, int32(m.rows), m.pointer, int32(m.stride), values.pointer, work.pointer, workLength, info.pointer))
		}
		d.download(ctx, ascending.Data, m.row(a.Rows-k).pointer, workers)
		infoBits := make([]float64, 1) // an int32, followed by zeros
		if d.download(ctx, infoBits, info.pointer, 1); math.Float64bits(infoBits[0]) != 0 {
			d.fail(fmt.Errorf("cusolverDnDsyevd did not converge: info is %d", int32(math.Float64bits(infoBits[0]))))
		}
	})
	descending := subspace.New(k, a.Cols)
	for i := range k {
		copy(descending.Row(i), ascending.Row(k-1-i))
	}
	return descending, err
}
