package pass

import (
	"context"
	"math"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
)

const (
	maxFloat32Panels = 32 // panels in one float32 partial sum, which bounds its rounding error
	momentRowCount   = 3  // Σ x, Σ x² and Σ |x|
)

// densePlan sizes the panels and the sums of a dense operation.
type densePlan struct {
	panelRows, stripCols int
	packed               bool    // panels have the layout for kernel.Gram
	rowCost              float64 // in flops
	tileSteps            int     // per panel; the prefetches of the next panel are spread over them

	// The sums are rows of the product, rows of moments, and extra elements, in this order.
	productRows, momentRows, extraLength int
}

// denseExecutor runs operations on dense rows in the precision T.
type denseExecutor[T kernel.Float] struct {
	pass *Pass

	operation  func(*denseWorker[T])
	plan       densePlan
	rowIndices []int
	chunks     chunks

	block   kernel.Mat[T] // w·F
	total   []float64
	workers []denseWorker[T]

	shift, shiftScores []T // see multiplyZeroCopy
}

// denseWorker holds one goroutine's panel and its partial sums over the current chunk.
type denseWorker[T kernel.Float] struct {
	panelLoader[T]
	executor *denseExecutor[T]

	partial          []T // the memory of product, moments and extra
	product, moments kernel.Mat[T]
	extra            []T

	scores      kernel.Mat[T] // one column for each row of the panel
	indexBuffer []int
	prefetcher  kernel.Prefetcher
}

// execute calls operation on every panel of the selected rows, and returns the sums in float64.
func (e *denseExecutor[T]) execute(ctx context.Context, plan densePlan, rowIndices []int, operation func(*denseWorker[T])) (sums Sums, err error) {
	src := e.pass.src
	e.operation, e.plan, e.rowIndices = operation, plan, rowIndices
	e.total = resizeAndClear(e.total, sumLength[T](&plan, src.Cols))
	e.chunks = partitionPanels[T](&plan, src.countRows(rowIndices), src.Cols)
	for len(e.workers) < min(e.pass.workers, e.chunks.count) {
		e.workers = append(e.workers, denseWorker[T]{executor: e})
	}
	for i := range e.workers {
		w := &e.workers[i]
		w.pass, w.stripCols, w.packed, w.partial = e.pass, plan.stripCols, plan.packed, w.partial[:0]
	}
	var merge func(worker int)
	if len(e.total) > 0 {
		merge = func(worker int) { kernel.AccumulateAndClear(e.total, e.workers[worker].partial) }
	}
	err = src.WithMapping(func() error { return parallel.Run(ctx, e.pass.workers, e.chunks.count, e.processChunk, merge) })
	sums.Product, sums.Moments, sums.extra = splitSums[T](e.total, &plan, src.Cols)
	return sums, e.pass.ReportRead(e.chunks.rows, err)
}

func (e *denseExecutor[T]) processChunk(worker, chunk int) {
	w := &e.workers[worker]
	if len(w.partial) == 0 { // each worker clears its own sums, in parallel
		w.partial = resizeAndClear(w.partial, len(e.total))
		w.product, w.moments, w.extra = splitSums[T](w.partial, &e.plan, e.pass.src.Cols)
	}
	from, to := e.chunks.bounds(chunk)
	for first := from; first < to; first += e.plan.panelRows {
		end := min(first+e.plan.panelRows, to)
		w.prefetcher = e.prefetchRows(end, min(end+e.plan.panelRows, to))
		w.selectRows(sliceRowIndices(e.rowIndices, first, end, &w.indexBuffer))
		e.operation(w)
	}
}

// prefetchRows starts to prefetch the selected rows [from, to).
func (e *denseExecutor[T]) prefetchRows(from, to int) kernel.Prefetcher {
	switch src := e.pass.src; {
	case e.rowIndices != nil:
		for _, row := range e.rowIndices[from:to] {
			e.pass.Prefetch(row)
		}
	case from == to:
	case src.rows64.Data != nil:
		return kernel.NewPrefetcher(src.rows64.Data[from*src.rows64.Stride:(to-1)*src.rows64.Stride+src.Cols], e.plan.tileSteps)
	case src.rows32.Data != nil:
		return kernel.NewPrefetcher(src.rows32.Data[from*src.Cols:to*src.Cols], e.plan.tileSteps)
	}
	return kernel.Prefetcher{}
}

// setBlock converts w·F to the precision T.
func (e *denseExecutor[T]) setBlock(w Block) {
	e.block.Reset(w.Rows, w.Cols)
	for i := range w.Rows {
		to := e.block.Row(i)
		for j, v := range w.Row(i) {
			to[j] = T(v * e.pass.factors[j])
		}
	}
}

func partitionPanels[T kernel.Float](plan *densePlan, rowCount, cols int) chunks {
	return partitionRows(rowCount, plan.panelRows, plan.rowCost, sumLength[T](plan, cols), maxSumTerms[T](plan.panelRows))
}

// maxSumTerms returns how many terms a partial sum in T may have, given the terms in one panel.
func maxSumTerms[T kernel.Float](panelTerms int) int {
	if kernel.Size[T]() < kernel.Size[float64]() {
		return maxFloat32Panels * panelTerms
	}
	return math.MaxInt
}

// sumStride is an odd number of cache lines, so that the rows of the sums use all cache sets.
func sumStride[T kernel.Float](cols int) int {
	const cacheLineBytes = 64
	lineLength := cacheLineBytes / kernel.Size[T]()
	return (ceilDiv(cols, lineLength) | 1) * lineLength
}

func sumLength[T kernel.Float](plan *densePlan, cols int) int {
	return (plan.productRows+plan.momentRows)*sumStride[T](cols) + plan.extraLength
}

// splitSums returns views of the parts of sums that are laid out for the precision T.
func splitSums[T, U kernel.Float](sums []U, plan *densePlan, cols int) (product, moments kernel.Mat[U], extra []U) {
	all := kernel.Mat[U]{Data: sums, Cols: kernel.Padded[T](cols), Stride: sumStride[T](cols)}
	end := plan.productRows + plan.momentRows
	return all.Slice(0, plan.productRows), all.Slice(plan.productRows, end), sums[end*all.Stride:]
}

// resizeAndClear writes the zeros of new memory too: a sum would read each page first, and so fault on it twice.
func resizeAndClear[T any](s []T, length int) []T {
	if cap(s) < length {
		s = kernel.Make[T](length)
	}
	clear(s[:length])
	return s[:length]
}
