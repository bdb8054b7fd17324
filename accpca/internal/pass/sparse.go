package pass

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
)

// sparsePanelEntries is the number of stored entries that stay in cache between a panel's two products.
const sparsePanelEntries = 8192

// SparseProductCost is the cost in flops, per stored entry, of a product with a block of the given width.
func SparseProductCost(width int) float64 { return float64(60 + 10*width) }

// sparseExecutor runs operations on CSR rows. Centering would make them dense, so it is implicit:
// the mean is subtracted from the scores and from the sums. That cancels in a column whose mean is
// large relative to its deviation. Such a column has few zeros, and is centered explicitly.
type sparseExecutor struct {
	pass             *Pass
	x                kernel.Sparse
	copied           *sparseCopy // nil unless products use a copy
	largeMeanColumns []int32
	implicitMean     []float64 // the scaled mean that remains after explicit centering
	meanSquaredNorm  float64   // of implicitMean
	blockFactors     []float64 // scale·F, which converts w to the units of the stored values
	analyzedMean     []float64 // implicitMean·F, or nil if the rows are not centered

	width, blockWidth int       // of the current operation, and of block
	block             Block     // the transpose of w·blockFactors
	meanScores        []float64 // analyzedMean·wᵀ
	total             Block     // the transposed product, and a last row with the sum of the scores
	product           Block
	workers           []sparseWorker
}

// sparseWorker holds one goroutine's panel and its partial sums over the current chunk.
type sparseWorker struct {
	*sparseExecutor
	rowIndices   []int          // of the panel's rows in the source
	panel        *kernel.Sparse // x, or shifted
	panelIndices []int          // of the same rows in panel

	partial, scores            Block
	shifted, relabeled         kernel.Sparse
	indexBuffer, shiftedBuffer []int
	columnCounts               []int
}

func newSparseExecutor(p *Pass) *sparseExecutor {
	m := p.moments
	e := &sparseExecutor{pass: p, largeMeanColumns: m.findLargeMeanColumns()}
	e.x.Starts, e.x.Columns, e.x.Values = p.src.sparse.Raw()
	e.implicitMean = m.computeImplicitMean(e.largeMeanColumns)
	e.meanSquaredNorm = floats.Dot(e.implicitMean, e.implicitMean)
	e.blockFactors = floats.MulTo(make([]float64, p.src.Cols), p.factors, m.Scale)
	if p.centered {
		e.analyzedMean = floats.MulTo(make([]float64, p.src.Cols), p.factors, e.implicitMean)
	}
	return e
}

func (e *sparseExecutor) Multiply(ctx context.Context, rowIndices []int, w Block, _ bool) (Sums, error) {
	if err := e.setBlock(ctx, w); err != nil {
		return Sums{}, err
	}
	if rowIndices != nil || !e.pass.copiesSparseRows || e.width == 1 {
		return e.sumProduct(ctx, e.planRows(rowIndices, true), func(w *sparseWorker) {
			w.computeScores()
			w.addCombinedRows()
		})
	}
	if e.copied == nil {
		e.copied = newSparseCopy(e.pass.src)
	}
	return e.sumProduct(ctx, e.copied.plan, (*sparseWorker).multiplyCopiedPanel)
}

func (e *sparseExecutor) Project(ctx context.Context, dst ScoreMatrix, w Block, squaredResiduals []float64) error {
	if err := e.setBlock(ctx, w); err != nil {
		return err
	}
	e.total = e.total.Slice(0, 0)
	return e.execute(ctx, e.planRows(nil, false), func(w *sparseWorker) {
		w.computeScores()
		storeScores(dst, w.rowIndices, e.width, w.scores.Data, w.scores.Stride, 1)
		if squaredResiduals != nil {
			w.setSquaredResiduals(squaredResiduals)
		}
	}, nil)
}

func (e *sparseExecutor) Combine(ctx context.Context, u ScoreMatrix, width int) (Sums, error) {
	e.width = width
	return e.sumProduct(ctx, e.planRows(nil, true), func(w *sparseWorker) {
		loadScores(u, w.rowIndices, width, w.scores.Data, w.scores.Stride, 1)
		w.addCombinedRows()
	})
}

// setBlock transposes w, so that the entries that a stored value multiplies are contiguous.
func (e *sparseExecutor) setBlock(ctx context.Context, w Block) error {
	if e.block.Rows != w.Cols || e.blockWidth != w.Rows { // otherwise the padding is still zero
		resetSparseBlock(&e.block, w.Cols, w.Rows)
	}
	e.width, e.blockWidth = w.Rows, w.Rows
	if e.meanScores = resizeAndClear(e.meanScores, e.block.Cols); e.pass.centered {
		kernel.Dot(kernel.Vector(e.meanScores[:w.Rows]), kernel.Vector(e.analyzedMean), w, nil)
	}
	return e.forEachColumnRange(ctx, func(from, to int) {
		data, stride := e.block.Data, e.block.Stride
		for j := from; j < to; j++ {
			for k := range w.Rows {
				data[j*stride+k] = w.Data[k*w.Stride+j] * e.blockFactors[j]
			}
		}
	})
}

// sumProduct runs an operation that adds to the partial sums, then transposes, scales and centers the sums.
func (e *sparseExecutor) sumProduct(ctx context.Context, plan sparsePlan, operation func(*sparseWorker)) (Sums, error) {
	cols, scale := e.pass.src.Cols, e.pass.transform.Scale
	resetSparseBlock(&e.total, cols+1, e.width)
	merge := func(worker int) { kernel.AccumulateAndClear(e.total.Data, e.workers[worker].partial.Data) }
	if err := e.execute(ctx, plan, operation, merge); err != nil {
		return Sums{}, err
	}
	e.product.Reshape(e.width, cols)
	scoreSums := e.total.Row(cols)
	return Sums{Product: e.product}, e.forEachColumnRange(ctx, func(from, to int) {
		total, stride := e.total.Data, e.total.Stride
		for j := from; j < to; j++ {
			for k, v := range total[j*stride:][:e.width] {
				e.product.Data[k*e.product.Stride+j] = v*scale[j] - e.implicitMean[j]*scoreSums[k]
			}
		}
	})
}

// sparsePlan is a partition of the selected rows into chunks of whole panels.
type sparsePlan struct {
	rowIndices []int // nil for all rows
	chunks     chunks
	panelRows  int
}

func (e *sparseExecutor) planRows(rowIndices []int, hasSums bool) sparsePlan {
	src, sumLength := e.pass.src, 0
	if hasSums {
		sumLength = (src.Cols + 1) * padSparseWidth(e.width)
	}
	panelRows := sparsePanelRows(src)
	return sparsePlan{rowIndices, partitionSparseRows(src, src.countRows(rowIndices), panelRows, e.width, sumLength), panelRows}
}

// execute runs an operation on every panel.
func (e *sparseExecutor) execute(ctx context.Context, plan sparsePlan, operation func(*sparseWorker), merge func(worker int)) error {
	p, chunks := e.pass, plan.chunks
	for len(e.workers) < min(p.workers, chunks.count) {
		e.workers = append(e.workers, sparseWorker{sparseExecutor: e})
	}
	for i := range e.workers {
		e.workers[i].partial.Rows = 0
	}
	err := parallel.Run(ctx, p.workers, chunks.count, func(worker, chunk int) {
		w := &e.workers[worker]
		if w.partial.Rows == 0 { // each worker clears its own sums, in parallel
			resetSparseBlock(&w.partial, e.total.Rows, e.width)
		}
		from, to := chunks.bounds(chunk)
		for first := from; first < to; first += plan.panelRows {
			w.loadPanel(sliceRowIndices(plan.rowIndices, first, min(first+plan.panelRows, to), &w.indexBuffer))
			operation(w)
		}
	}, merge)
	return p.ReportRead(chunks.rows, err)
}

func (e *sparseExecutor) forEachColumnRange(ctx context.Context, visit func(from, to int)) error {
	const columnMultiple, costPerEntry = 512, 100
	ranges := partitionRows(e.pass.src.Cols, columnMultiple, float64(costPerEntry*e.width), 0, math.MaxInt)
	return parallel.Run(ctx, e.pass.workers, ranges.count, func(_, index int) { visit(ranges.bounds(index)) }, nil)
}

// loadPanel selects rows, centers their large-mean columns, and clears the scores.
func (w *sparseWorker) loadPanel(rowIndices []int) {
	resetSparseBlock(&w.scores, len(rowIndices), w.width)
	w.rowIndices, w.panel, w.panelIndices = rowIndices, &w.x, rowIndices
	if w.largeMeanColumns == nil {
		return
	}
	s := &w.shifted
	s.Starts, s.Columns, s.Values = append(s.Starts[:0], 0), s.Columns[:0], s.Values[:0]
	for _, row := range rowIndices {
		s.Columns, s.Values = w.pass.appendShiftedRow(s.Columns, s.Values, row, w.largeMeanColumns)
		s.Starts = append(s.Starts, len(s.Values))
	}
	w.panel, w.panelIndices = s, fillRange(&w.shiftedBuffer, 0, len(rowIndices))
}

func (w *sparseWorker) computeScores() {
	kernel.MulSparse(w.scores, w.panel, w.panelIndices, w.block)
	w.centerScores(w.meanScores)
}

func (w *sparseWorker) addCombinedRows() {
	kernel.MulSparseT(w.sumScores(w.partial), w.panel, w.panelIndices, w.scores)
}

// centerScores converts the scores of the stored values to those of the centered, weighted rows.
func (w *sparseWorker) centerScores(meanScores []float64) {
	if scores := w.scores.Data; w.pass.centered {
		for ; len(scores) > 0; scores = scores[len(meanScores):] {
			for k, mean := range meanScores {
				scores[k] -= mean
			}
		}
	}
	w.applySqrtWeights()
}

// sumScores weights the scores and adds them to the last row of the partial sums. It returns the other rows.
func (w *sparseWorker) sumScores(partial Block) Block {
	w.applySqrtWeights()
	cols := w.pass.src.Cols
	sums := partial.Row(cols)
	for scores := w.scores.Data; len(scores) > 0; scores = scores[len(sums):] {
		for k, score := range scores[:len(sums)] {
			sums[k] += score
		}
	}
	return partial.Slice(0, cols)
}

func (w *sparseWorker) applySqrtWeights() {
	if weights := w.pass.src.Weights; weights != nil {
		for i, row := range w.rowIndices {
			floats.Scale(math.Sqrt(weights[row]), w.scores.Row(i))
		}
	}
}

// setSquaredResiduals computes ‖x − mean‖² − ‖scores‖², because the residual itself is dense.
func (w *sparseWorker) setSquaredResiduals(dst []float64) {
	for i, row := range w.rowIndices {
		sum := w.meanSquaredNorm - floats.Dot(w.scores.Row(i), w.scores.Row(i))
		columns, values := w.panel.Row(w.panelIndices[i])
		for e, j := range columns {
			v := values[e] * w.pass.transform.Scale[j]
			sum += v * (v - 2*w.implicitMean[j])
		}
		dst[row] = max(sum, 0)
	}
}

func sparsePanelRows(src *Source) int {
	const minRows, maxRows = 8, 512
	return max(minRows, min(maxRows, sparsePanelEntries/(src.EntryCount()/max(src.Rows, 1)+1)))
}

func partitionSparseRows(src *Source, rowCount, panelRows, width, sumLength int) chunks {
	rowCost := float64(src.EntryCount()) / float64(max(src.Rows, 1)) * SparseProductCost(width)
	return partitionRows(rowCount, panelRows, rowCost, sumLength, math.MaxInt)
}

// padSparseWidth rounds a width up to whole vectors. A single column is faster without tiles.
func padSparseWidth(width int) int {
	if width <= 1 {
		return width
	}
	return ceilDiv(width, kernel.SparseLanes) * kernel.SparseLanes
}

// resetSparseBlock makes m a matrix of zeros, padded for the sparse kernels.
func resetSparseBlock(m *Block, rows, width int) {
	cols := padSparseWidth(width)
	*m = Block{Data: resizeAndClear(m.Data, rows*cols), Rows: rows, Cols: cols, Stride: cols}
}

func estimateSparseScratch(src *Source, width, workers int) float64 {
	const sharedBlocks, sharedVectors = 3, 3 // block, total and product; the means and blockFactors
	length := (src.Cols + 1) * padSparseWidth(width)
	workers = min(workers, partitionSparseRows(src, src.Rows, 1, width, length).count)
	return 8 * (float64(sharedBlocks+workers)*float64(length) + sharedVectors*float64(src.Cols))
}
