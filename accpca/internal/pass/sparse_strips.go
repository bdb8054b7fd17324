package pass

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// The Gram matrix of moderately sparse rows is fastest as a sparse-by-dense product: a panel of rows is
// transposed, and multiplied by each strip of its own columns, expanded to a dense block that stays in cache.
const (
	gramStripCols     = 16 // one sparse tile
	gramStripRows     = 512
	gramStripTileCost = 60 // in flops, for one stored entry and one strip
	gramStripSumCost  = 12 // in flops, for one element of the sums and one panel
)

// StripGramCost returns the cost in flops of the Gram matrix of sparse rows by strips.
func (s *Source) StripGramCost() float64 {
	meanStripCount, panelCount := float64(ceilDiv(s.Cols, gramStripCols)+1)/2, float64(ceilDiv(s.Rows, gramStripRows))
	entryCost := meanStripCount*gramStripTileCost + 4*scanCostPerEntry // copying, counting, transposing and expanding
	return float64(s.EntryCount())*entryCost + panelCount*float64(stripSumOffset(ceilDiv(s.Cols, gramStripCols)))*gramStripSumCost
}

// stripSumOffset returns where the sums of a strip start. Strip s has gramStripCols sums for each column up to
// its last, so the strips cover the upper triangle.
func stripSumOffset(strip int) int { return strip * (strip + 1) / 2 * gramStripCols * gramStripCols }

// stripWorker holds one goroutine's panel and its partial sums.
type stripWorker struct {
	panel        kernel.Sparse
	transposed   kernel.SparsePanel // its columns are numbered by their rank in order
	order        []int32
	columnCounts []int
	block        Block
	sums         []float64
}

// sortColumnsByDensity returns the columns in ascending order of their stored entries in a sample of the rows. A
// column is multiplied by its own strip and all later ones, so this order gives the densest columns the fewest products.
func (s *Source) sortColumnsByDensity() []int32 {
	const maxSampleSize = 1024
	entryCounts := make([]int, s.Cols)
	for i := 0; i < s.Rows; i += s.Rows/maxSampleSize | 1 {
		columns, _ := s.sparse.Row(i)
		for _, j := range columns {
			entryCounts[j]++
		}
	}
	return sortByCount(entryCounts, 0, slices.Max(entryCounts))
}

// sumGramByStrips returns half of the Gram matrix of the scaled sparse rows, with largeMeanColumns shifted, in a
// row-major square. Of the entries (i, j) and (j, i) off the diagonal, one holds the sum and the other is 0.
func (p *Pass) sumGramByStrips(ctx context.Context, largeMeanColumns []int32) ([]float64, error) {
	src, stripCount := p.src, ceilDiv(p.src.Cols, gramStripCols)
	total := kernel.Make[float64](stripSumOffset(stripCount))
	order, ranks := src.sortColumnsByDensity(), make([]int32, src.Cols)
	for rank := range ranks {
		ranks[rank] = int32(rank)
	}
	newWorker := func() *stripWorker {
		return &stripWorker{
			transposed: kernel.SparsePanel{Columns: ranks}, order: order, sums: kernel.Make[float64](len(total)),
			block: viewStrip(make([]float64, gramStripRows*gramStripCols)),
		}
	}
	chunks := partitionRows(src.Rows, gramStripRows, src.StripGramCost()/float64(src.Rows), len(total), math.MaxInt)
	err := forEachChunk(ctx, p, chunks, newWorker, func(w *stripWorker, from, to int) {
		for ; from < to && ctx.Err() == nil; from += gramStripRows {
			w.loadPanel(p, from, min(from+gramStripRows, to), largeMeanColumns)
			for strip := range stripCount {
				w.addStrip(strip)
			}
		}
	}, func(w *stripWorker) { kernel.AccumulateAndClear(total, w.sums) })
	if err = cmp.Or(err, ctx.Err()); err == nil && !isFinite(floats.Sum(total)) {
		err = src.ExplainNonFinite()
	}
	half := kernel.Make[float64](src.Cols * src.Cols)
	for rank, i := range order {
		sums, row := total[stripSumOffset(rank/gramStripCols)+rank%gramStripCols:], half[int(i)*src.Cols:]
		for lowerRank, j := range order[:rank+1] {
			row[j] = sums[lowerRank*gramStripCols]
		}
	}
	return half, err
}

func viewStrip(data []float64) Block {
	return Block{Data: data, Rows: len(data) / gramStripCols, Cols: gramStripCols, Stride: gramStripCols}
}

// loadPanel transposes the rows [from, to). It scales the columns, and multiplies each row by the square root
// of its weight.
func (w *stripWorker) loadPanel(p *Pass, from, to int, largeMeanColumns []int32) {
	x, t, scale := &w.panel, &w.transposed, p.moments.Scale
	x.Starts, x.Columns, x.Values = append(x.Starts[:0], 0), x.Columns[:0], x.Values[:0]
	for row := from; row < to; row++ {
		x.Columns, x.Values = p.appendShiftedRow(x.Columns, x.Values, row, largeMeanColumns)
		x.Starts = append(x.Starts, len(x.Values))
		columns, values := x.Row(row - from)
		sqrtWeight := math.Sqrt(p.src.Weight(row))
		for e, j := range columns {
			values[e] = values[e] * scale[j] * sqrtWeight
		}
	}
	t.Rows, t.Values = resizeAndClear(t.Rows, len(x.Values)), resizeAndClear(t.Values, len(x.Values))
	w.columnCounts = resizeAndClear(w.columnCounts, p.src.Cols)
	countColumns(w.columnCounts, x)
	transposeRows(t, x, w.order, w.columnCounts)
}

func (w *stripWorker) addStrip(strip int) {
	first, leading := strip*gramStripCols, w.transposed
	leading.Columns = leading.Columns[:min(first+gramStripCols, len(w.order))]
	clear(w.block.Data)
	for rank := first; rank < len(leading.Columns); rank++ {
		rowIndices, values := leading.Column(rank)
		for e, i := range rowIndices {
			w.block.Data[i.Index()*gramStripCols+rank-first] = values[e]
		}
	}
	kernel.MulSparsePanelT(viewStrip(w.sums[stripSumOffset(strip):stripSumOffset(strip+1)]), &leading, w.block)
}
