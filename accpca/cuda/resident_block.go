package cuda

import (
	"context"

	"github.com/accpca/toolkit/accpca/internal/pass"
)

// residentBlock implements [pass.DeviceBlock]. An update writes to a second copy, which then becomes the block.
type residentBlock struct {
	loader      *panelLoader
	batch       pass.BatchTransform
	block, next matrix
	offset      matrix // one row, unless batch.Offset is nil

	blockBuffer, nextBuffer, offsetBuffer, coefficients, innerProducts buffer
}

func (r *residentBlock) Upload(ctx context.Context, src pass.Block) error {
	l := r.loader
	r.batch = l.pass.ComputeBatchTransform()
	return l.run(ctx, func() {
		r.block, r.next = l.uploadMatrix(ctx, &r.blockBuffer, src, l.pass.Workers()), l.uploadMatrix(ctx, &r.nextBuffer, src, l.pass.Workers())
		r.offset = matrix{uploadSlice(ctx, l.Device, &r.offsetBuffer, r.batch.Offset, 1), 1, src.Cols, src.Cols}
	})
}

func (r *residentBlock) Download(ctx context.Context, dst pass.Block) error {
	l := r.loader
	return l.run(ctx, func() { l.download(ctx, dst.Data[:dst.Rows*dst.Stride], r.block.pointer, l.pass.Workers()) })
}

func (r *residentBlock) Update(ctx context.Context, c pass.Block, width int, gain float64, rowIndices []int) (pass.Block, error) {
	l, rowCount := r.loader, r.block.rows
	innerProducts := pass.Block{Data: make([]float64, width*rowCount), Rows: width, Cols: rowCount, Stride: rowCount}
	err := l.run(ctx, func() {
		dst, src := r.next.slice(0, width), r.next.slice(c.Rows-width, c.Rows)
		l.multiply(r.next.slice(0, c.Rows), 0, 1, noTranspose, l.uploadMatrix(ctx, &r.coefficients, c, 1), noTranspose, r.block)
		l.forEachPanel(ctx, rowIndices, r.batch.Scale, func(panel matrix, _ int) {
			l.addProduct(dst, gain*r.batch.Weight/float64(len(rowIndices)), src, panel)
		})
		if r.batch.Offset != nil {
			l.addProduct(dst, -gain, src, r.offset)
		}
		result := matrix{l.reserve(&r.innerProducts, len(innerProducts.Data)*float64Bytes), width, rowCount, rowCount}
		l.multiply(result, 0, 1, noTranspose, dst, transpose, r.next)
		l.download(ctx, innerProducts.Data, result.pointer, 1)
	})
	if err == nil {
		r.block, r.next = r.next, r.block
	}
	return innerProducts, l.pass.ReportRead(len(rowIndices), err)
}
