package pass

import (
	"math"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// A product with CSR rows reads and writes a row of the block for each stored entry, and a block with many
// columns is not in the nearest caches. A panel that is stored by columns accesses the block once for each of
// its columns, and otherwise only its own scores.
const (
	minCopyColumns, minCopyEntries = 1024, 1 << 18
	// A panel has the rows for about copyEntriesPerColumn entries in each column, within these limits. With fewer
	// than minCopyEntriesPerColumn, the copy is no faster.
	minCopyPanelRows, maxCopyPanelRows            = 512, kernel.MaxPanelRows
	minCopyEntriesPerColumn, copyEntriesPerColumn = 4, 16
	// copyWidth is the number of vectors that a panel multiplies at a time, so that its scores stay in L1.
	copyWidth = 8
)

// sparseCopy holds all rows as panels that are stored by columns. The first product fills them.
type sparseCopy struct {
	plan sparsePlan
	// Each panel has two parts. The second has the entries that equal commonValue, as most entries of counts and
	// of indicators do, and stores no values.
	panels      [][2]kernel.SparsePanel
	commonValue float64
}

// EstimateCopyBytes bounds the size of the copy that [Pass.EnableSparseCopy] makes. It returns 0 if a copy would not
// make products faster. It omits the few zeros of columns that are centered explicitly.
func (s *Source) EstimateCopyBytes() float64 {
	const bytesPerEntry, bytesPerColumn = 10, 24
	if !s.IsSparse() || s.Cols < minCopyColumns || s.Cols > math.MaxInt32/2 || s.EntryCount() < minCopyEntries ||
		s.computeDensity()*float64(min(s.Rows/2, maxCopyPanelRows)) < minCopyEntriesPerColumn {
		return 0
	}
	return bytesPerEntry*float64(s.EntryCount()) + bytesPerColumn*float64(s.Cols)*float64(ceilDiv(s.Rows, s.planCopy().panelRows))
}

// EnableSparseCopy makes the products with all rows use a copy, whose size [Source.EstimateCopyBytes] returns.
func (p *Pass) EnableSparseCopy() { p.copiesSparseRows = true }

func (s *Source) computeDensity() float64 {
	return float64(s.EntryCount()) / float64(s.Rows) / float64(s.Cols)
}

// planCopy divides the rows into chunks of equal size, and those into panels.
func (s *Source) planCopy() sparsePlan {
	c := partitionSparseRows(s, s.Rows, 1, copyWidth, s.Cols*copyWidth)
	targetRows := max(minCopyPanelRows, min(copyEntriesPerColumn/s.computeDensity(), maxCopyPanelRows))
	panelsPerChunk := int(math.Ceil(float64(c.size) / targetRows))
	panelRows := ceilDiv(c.size, panelsPerChunk)
	c.size = panelsPerChunk * panelRows
	c.count = ceilDiv(s.Rows, c.size)
	return sparsePlan{nil, c, panelRows}
}

func newSparseCopy(src *Source) *sparseCopy {
	const sampleSize = 1024
	c, valueCounts := &sparseCopy{plan: src.planCopy()}, map[float64]int{}
	c.panels = make([][2]kernel.SparsePanel, ceilDiv(src.Rows, c.plan.panelRows))
	_, _, values := src.sparse.Raw()
	for e := 0; e < len(values); e += len(values)/sampleSize | 1 {
		if valueCounts[values[e]]++; valueCounts[values[e]] > valueCounts[c.commonValue] {
			c.commonValue = values[e]
		}
	}
	return c
}

// multiplyCopiedPanel adds the product of the worker's panel to the partial sums.
func (w *sparseWorker) multiplyCopiedPanel() {
	parts := w.loadCopiedPanel()
	for first := 0; first < w.block.Cols; first += copyWidth {
		end := min(first+copyWidth, w.block.Cols)
		resetSparseBlock(&w.scores, len(w.rowIndices), end-first)
		for i := range parts {
			kernel.MulSparsePanel(w.scores, &parts[i], w.block.Columns(first, end))
		}
		w.centerScores(w.meanScores[first:end])
		sums := w.sumScores(w.partial.Columns(first, end))
		for i := range parts {
			kernel.MulSparsePanelT(sums, &parts[i], w.scores)
		}
	}
}

// loadCopiedPanel returns the copy of the worker's panel, and makes it on first use.
func (w *sparseWorker) loadCopiedPanel() *[2]kernel.SparsePanel {
	parts := &w.copied.panels[w.rowIndices[0]/w.copied.plan.panelRows]
	if parts[0].Starts != nil {
		return parts
	}
	// The entries of the second part are treated as further columns.
	x, cols := w.relabelCommonEntries(), w.pass.src.Cols
	w.columnCounts = resizeAndClear(w.columnCounts, 2*cols)
	countColumns(w.columnCounts, x)
	var order []int32
	for i := range parts {
		parts[i].Columns = sortByCount(w.columnCounts[i*cols:][:cols], 1, len(w.rowIndices))
		for _, j := range parts[i].Columns {
			order = append(order, j+int32(i*cols))
		}
	}
	valueCount := 0
	for _, count := range w.columnCounts[:cols] {
		valueCount += count
	}
	whole := kernel.SparsePanel{Rows: kernel.Make[kernel.PanelRow](len(x.Columns)), Values: kernel.Make[float64](valueCount + 1)}
	transposeRows(&whole, x, order, w.columnCounts)
	parts[0].Starts, parts[0].Rows, parts[0].Values = whole.Starts, whole.Rows, whole.Values
	parts[1].Starts, parts[1].Rows, parts[1].Values = whole.Starts[len(parts[0].Columns):], whole.Rows, []float64{w.copied.commonValue}
	return parts
}

// relabelCommonEntries returns the consecutive rows of the panel, with the number of columns added to the column
// of each entry that has the common value.
func (w *sparseWorker) relabelCommonEntries() *kernel.Sparse {
	starts, x := w.panel.Starts[w.panelIndices[0]:][:len(w.panelIndices)+1], &w.relabeled
	first, end := starts[0], starts[len(starts)-1]
	x.Starts, x.Columns, x.Values = x.Starts[:0], append(x.Columns[:0], w.panel.Columns[first:end]...), w.panel.Values[first:end]
	for _, start := range starts {
		x.Starts = append(x.Starts, start-first)
	}
	columns, cols, commonBits := x.Columns, int32(w.pass.src.Cols), math.Float64bits(w.copied.commonValue)
	for e, v := range x.Values {
		var offset int32 // compiles to a conditional move
		if math.Float64bits(v) == commonBits {
			offset = cols
		}
		columns[e] += offset
	}
	return x
}

// countColumns adds the number of stored entries in each column of x to counts.
func countColumns(counts []int, x *kernel.Sparse) {
	for _, j := range x.Columns {
		counts[j]++
	}
}

// sortByCount returns the columns whose counts are from minCount to maxCount, in ascending order of them. The
// processor predicts the end of a loop over a column's entries if the previous column had as many.
func sortByCount(counts []int, minCount, maxCount int) []int32 {
	next := make([]int, maxCount+2)
	for _, count := range counts {
		next[count+1]++
	}
	clear(next[:minCount+1])
	for count := range maxCount + 1 {
		next[count+1] += next[count]
	}
	order := make([]int32, next[maxCount+1], next[maxCount+1]+kernel.PanelPrefetchDistance)
	for j, count := range counts {
		if count >= minCount {
			order[next[count]] = int32(j)
			next[count]++
		}
	}
	return order
}

// transposeRows sets the starts and the entries of panel to those of x, with the columns in the given order. It
// overwrites counts, the result of countColumns. If panel.Values is too short, its last element receives the rest.
func transposeRows(panel *kernel.SparsePanel, x *kernel.Sparse, order []int32, counts []int) {
	panel.Starts = resizeAndClear(panel.Starts, len(order)+1)
	next := counts
	for rank, j := range order {
		panel.Starts[rank+1], next[j] = panel.Starts[rank]+counts[j], panel.Starts[rank]
	}
	rowIndices, transposedValues := panel.Rows, panel.Values
	for i := range len(x.Starts) - 1 {
		columns, values := x.Row(i)
		for e, j := range columns {
			offset := next[j]
			rowIndices[offset], transposedValues[min(offset, len(transposedValues)-1)], next[j] = kernel.NewPanelRow(i), values[e], offset+1
		}
	}
}
