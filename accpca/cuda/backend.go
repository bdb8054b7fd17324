package cuda

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const momentRowCount = 3

// backend implements the operations of one pass on the device.
type backend struct {
	pass.Backend // the CPU, for the operations that are not implemented here
	loader       panelLoader
	resident     residentBlock

	block, sum, moments buffer
}

// NewBackend implements accpca's Device. Applications need not call it.
func (d *Device) NewBackend(p *pass.Pass, cpu pass.Backend) (pass.DeviceBackend, func()) {
	if p.Source().Cols*float64Bytes > d.stagingBytes { // a row must fit in a staging buffer
		return nil, nil
	}
	b := &backend{Backend: cpu, loader: newPanelLoader(d, p)}
	l, r := &b.loader, &b.resident
	r.loader = l
	return b, func() {
		_ = d.run(context.Background(), func() { // the result has been delivered, and a closed device has no memory left
			d.free(&b.block, &b.sum, &b.moments, &l.rows, &l.panel, &l.scores, &l.rowIndices, &l.ones, &l.sqrtWeights, &l.transform,
				&r.blockBuffer, &r.nextBuffer, &r.offsetBuffer, &r.coefficients, &r.innerProducts)
		})
	}
}

func (b *backend) Block() pass.DeviceBlock { return &b.resident }

// sumPanels calls add for each panel, and returns the moment sums if fuseMoments is set.
func (b *backend) sumPanels(ctx context.Context, rowIndices []int, fuseMoments bool, add func(panel matrix, first int)) (moments pass.Block, rowCount int) {
	l := &b.loader
	if fuseMoments {
		moments = subspace.New(momentRowCount, l.pass.Source().Cols)
	}
	deviceMoments := l.allocateZeros(&b.moments, moments)
	rowCount = l.forEachPanel(ctx, rowIndices, nil, func(panel matrix, first int) {
		if add(panel, first); fuseMoments {
			l.addMoments(deviceMoments, panel)
		}
	})
	l.download(ctx, moments.Data, deviceMoments.pointer, 1)
	return moments, rowCount
}

// runOperation runs an operation that returns the number of rows it read, and reports those to the pass.
func (b *backend) runOperation(ctx context.Context, operation func() (rowCount int)) error {
	var rowCount int
	err := b.loader.run(ctx, func() { rowCount = operation() })
	return b.loader.pass.ReportRead(rowCount, err)
}

func (b *backend) SumMoments(ctx context.Context) (sums pass.Sums, err error) {
	err = b.runOperation(ctx, func() (rowCount int) {
		sums.Moments, rowCount = b.sumPanels(ctx, nil, true, func(matrix, int) {})
		return rowCount
	})
	return sums, err
}

func (b *backend) SumGram(ctx context.Context, rowIndices []int, _ pass.Precision, fuseMoments bool) (sums pass.Sums, err error) {
	l := &b.loader
	sums.Gram = subspace.New(l.pass.Source().Cols, l.pass.Source().Cols)
	err = b.runOperation(ctx, func() (rowCount int) {
		var triangleBuffer, fullBuffer buffer
		defer l.free(&triangleBuffer, &fullBuffer)
		triangle, full := l.allocateZeros(&triangleBuffer, sums.Gram), l.allocateZeros(&fullBuffer, sums.Gram)
		sums.Moments, rowCount = b.sumPanels(ctx, rowIndices, fuseMoments, func(panel matrix, _ int) { l.addGram(triangle, panel) })
		l.addTranspose(full, triangle)
		l.download(ctx, sums.Gram.Data, full.pointer, l.pass.Workers())
		return rowCount
	})
	for j := range sums.Gram.Rows {
		sums.Gram.Row(j)[j] /= 2 // adding the transpose doubled the diagonal
	}
	return sums, err
}

func (b *backend) Multiply(ctx context.Context, rowIndices []int, w pass.Block, fuseMoments bool) (sums pass.Sums, err error) {
	l := &b.loader
	sums.Product = subspace.New(w.Rows, w.Cols)
	err = b.runOperation(ctx, func() (rowCount int) {
		block, product := b.uploadBlock(ctx, w), l.allocateZeros(&b.sum, sums.Product)
		sums.Moments, rowCount = b.sumPanels(ctx, rowIndices, fuseMoments, func(panel matrix, _ int) {
			l.addProduct(product, 1, block, panel)
		})
		l.download(ctx, sums.Product.Data, product.pointer, l.pass.Workers())
		return rowCount
	})
	return sums, err
}

func (b *backend) Project(ctx context.Context, dst pass.ScoreMatrix, w pass.Block, squaredResiduals []float64) error {
	if squaredResiduals != nil || dst.ColStride != 1 || dst.RowStride != w.Rows {
		return b.Backend.Project(ctx, dst, w, squaredResiduals)
	}
	l := &b.loader
	return b.runOperation(ctx, func() int {
		block := b.uploadBlock(ctx, w)
		return l.forEachPanel(ctx, nil, nil, func(panel matrix, first int) {
			l.download(ctx, dst.Data[first*w.Rows:(first+panel.rows)*w.Rows], l.computeScores(panel, block).pointer, l.pass.Workers())
		})
	})
}

// uploadBlock returns w times the column factors.
func (b *backend) uploadBlock(ctx context.Context, w pass.Block) matrix {
	l, scaled := &b.loader, subspace.New(w.Rows, w.Cols)
	_, _, factors := l.pass.ColumnTransform()
	for i := range w.Rows {
		floats.MulTo(scaled.Row(i), w.Row(i), factors)
	}
	return l.uploadMatrix(ctx, &b.block, scaled, l.pass.Workers())
}
