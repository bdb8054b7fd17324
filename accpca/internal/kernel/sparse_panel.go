package kernel

import (
	"math/bits"
	"unsafe"
)

const (
	// MaxPanelRows is the most rows that a [SparsePanel] may have.
	MaxPanelRows = 1 << (16 - panelRowShift)
	// PanelPrefetchDistance is the number of columns by which the prefetches of a [SparsePanel] lead.
	PanelPrefetchDistance = 12
	// panelRowShift lets an address scale a [PanelRow] to 1, 2 or 4 vectors, which saves a multiplication.
	panelRowShift = 4
)

// PanelRow is the encoded index of a row of a [SparsePanel].
type PanelRow uint16

// NewPanelRow encodes an index below [MaxPanelRows].
func NewPanelRow(index int) PanelRow { return PanelRow(index << panelRowShift) }

// Index returns the index that r encodes.
func (r PanelRow) Index() int { return int(r >> panelRowShift) }

// SparsePanel is a few sparse rows, stored by columns in any order. Column Columns[c] has the entries from
// Starts[c] up to Starts[c+1]. Its products have assembly for scores of 4, 8 or 16 columns without padding.
type SparsePanel struct {
	Columns []int32 // its capacity should exceed its length by PanelPrefetchDistance
	Starts  []int
	Rows    []PanelRow
	Values  []float64 // one for each entry, or a single value that all entries have
}

// Column returns the stored rows of column Columns[c], and their values or the single one that they share.
func (p *SparsePanel) Column(c int) ([]PanelRow, []float64) {
	from, to := p.Starts[c], p.Starts[c+1]
	if len(p.Values) == 1 {
		return p.Rows[from:to], p.Values
	}
	return p.Rows[from:to], p.Values[from:to]
}

// MulSparsePanel adds p·block to scores.
func MulSparsePanel(scores Mat[float64], p *SparsePanel, block Mat[float64]) {
	if t, ok := p.newTile(scores, block); ok {
		mulSparsePanel(&t)
		return
	}
	for c, column := range p.Columns {
		rows, values := p.Column(c)
		for j, factor := range block.Row(int(column)) {
			scatterColumn(scores.Data[j:], scores.Stride, rows, panelRowShift, values, factor)
		}
	}
}

// MulSparsePanelT adds pᵀ·scores to block.
func MulSparsePanelT(block Mat[float64], p *SparsePanel, scores Mat[float64]) {
	if t, ok := p.newTile(scores, block); ok {
		mulSparsePanelT(&t)
		return
	}
	for c, column := range p.Columns {
		rows, values := p.Column(c)
		for j, sums := 0, block.Row(int(column)); j < len(sums); j++ {
			sums[j] += gatherColumn(scores.Data[j:], scores.Stride, rows, panelRowShift, values)
		}
	}
}

// newTile returns the argument of the assembly, or false if that does not apply.
func (p *SparsePanel) newTile(scores, block Mat[float64]) (t sparseTile, ok bool) {
	scores.assertShape(scores.Rows, block.Cols)
	block.assertShape(block.Rows, scores.Cols)
	columnCount, width := len(p.Columns), scores.Cols
	hasTileWidth := scores.Stride == width && width >= SparseLanes && width <= SparseLanes*sparseVectors && bits.OnesCount(uint(width)) == 1
	if !cpu.hasRowKernels || !hasTileWidth || p.Starts[columnCount] == p.Starts[0] {
		return t, false
	}
	return sparseTile{
		starts: unsafe.Pointer(&p.Starts[0]), indices: unsafe.Pointer(&p.Rows[0]), values: unsafe.Pointer(&p.Values[0]), arrayCount: min(len(p.Values), 2),
		lineIndices: unsafe.Pointer(&p.Columns[0]), lineCount: columnCount,
		prefetchColumns: unsafe.Pointer(&p.Columns[:cap(p.Columns)][min(PanelPrefetchDistance, cap(p.Columns)-columnCount)]),
		block:           block.pointerAt(0, 0), blockStride: block.Stride * Size[float64](), scores: scores.pointerAt(0, 0), n: bits.Len(uint(width / SparseLanes)),
	}, true
}
