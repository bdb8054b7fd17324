package plot

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"github.com/accpca/toolkit/accpca/rows"
)

const (
	reservoirCapacity = 100_000
	tailRowCount      = 200 // rows retained at each end of each component
	gridSize          = 96  // cells along each axis of an occupancyGrid
	rowNumberAxis     = 0   // index of the row number in rowCoordinates
)

// rowCoordinates holds a row's number, followed by its scores on components 1, 2 and 3.
type rowCoordinates [1 + maxReportComponents]float64

type sampledRow struct {
	coordinates rowCoordinates
	labels      []string
}

func compareRowNumbers(a, b *sampledRow) int {
	return cmp.Compare(a.coordinates[rowNumberAxis], b.coordinates[rowNumberAxis])
}

// scoreSampler selects the rows to draw from a stream of scores, in bounded memory. A reservoir
// sample preserves the density; the tails and the grids preserve the outliers. The selection does
// not depend on the division of the stream into batches.
type scoreSampler struct {
	componentCount      int
	rowCount            int
	rng                 *rand.Rand
	reservoir           []*sampledRow
	tails               []*tailTracker
	grids               []*occupancyGrid // one per panel
	t2Ranking, qRanking rowRanking
}

func newScoreSampler(componentCount int) *scoreSampler {
	s := &scoreSampler{componentCount: componentCount, rng: rand.New(rand.NewPCG(0, 0))}
	for y := 1; y <= componentCount; y++ {
		s.tails = append(s.tails, &tailTracker{axis: y, sign: 1}, &tailTracker{axis: y, sign: -1})
		for x := 1; x < y; x++ {
			s.grids = append(s.grids, newOccupancyGrid(x, y))
		}
	}
	if componentCount == 1 {
		s.grids = append(s.grids, newOccupancyGrid(rowNumberAxis, 1))
	}
	return s
}

// addRow considers row i of scores, which has the distances t2 and q. It allocates only if it retains the row.
func (s *scoreSampler) addRow(scores *rows.Table, i, rowNumber int, t2, q float64) {
	s.rowCount++
	coordinates := rowCoordinates{rowNumberAxis: float64(rowNumber)}
	for j := range s.componentCount {
		score := scores.At(i, j)
		if math.IsNaN(score) || math.IsInf(score, 0) {
			return // cannot be drawn
		}
		coordinates[j+1] = score
	}
	var row *sampledRow
	retain := func() *sampledRow {
		if row == nil { // Clone, because a label may be a substring of the text of its whole batch.
			row = &sampledRow{coordinates, Map(scores.Labels, func(label rows.Label) string { return strings.Clone(label.Values[i]) })}
		}
		return row
	}
	if t2 > 0 {
		s.t2Ranking.offer(t2, listedOutlierCount, retain)
	}
	if q > 0 {
		s.qRanking.offer(q, listedOutlierCount, retain)
	}
	if len(s.reservoir) < reservoirCapacity {
		s.reservoir = append(s.reservoir, retain())
	} else if index := s.rng.IntN(s.rowCount); index < reservoirCapacity {
		s.reservoir[index] = retain()
	}
	for _, tail := range s.tails {
		tail.offer(tail.sign*coordinates[tail.axis], tailRowCount, retain)
	}
	for _, grid := range s.grids {
		grid.extendBounds(&coordinates)
		if index := grid.cellIndex(&coordinates); grid.cells[index] == nil {
			grid.cells[index] = retain()
		}
	}
}

// selectRows returns, by row number, the reservoir, the outliers in the tails and rankings, and one row from each
// occupied grid cell in which these have none.
func (s *scoreSampler) selectRows() []*sampledRow {
	outliers := slices.Concat(s.t2Ranking, s.qRanking)
	for _, tail := range s.tails {
		outliers = append(outliers, tail.selectOutliers(s.reservoir)...)
	}
	selected := slices.Concat(s.reservoir, Map(outliers, func(entry rankedRow) *sampledRow { return entry.row }))
	for _, grid := range s.grids {
		uncovered := slices.Clone(grid.cells)
		for _, row := range selected {
			uncovered[grid.cellIndex(&row.coordinates)] = nil
		}
		selected = append(selected, slices.DeleteFunc(uncovered, func(row *sampledRow) bool { return row == nil })...)
	}
	slices.SortFunc(selected, compareRowNumbers)
	return slices.Compact(selected)
}

// rankedRow is a row with the key by which it is ranked.
type rankedRow struct {
	row *sampledRow
	key float64
}

// rowRanking holds the rows with the largest keys, in descending order.
type rowRanking []rankedRow

// offer calls retain only if key is among the maxCount largest so far.
func (r *rowRanking) offer(key float64, maxCount int, retain func() *sampledRow) {
	if len(*r) == maxCount && key <= (*r)[maxCount-1].key {
		return
	}
	index := sort.Search(len(*r), func(i int) bool { return (*r)[i].key < key })
	*r = slices.Insert((*r)[:min(len(*r), maxCount-1)], index, rankedRow{retain(), key})
}

// tailTracker ranks the rows by sign·coordinates[axis].
type tailTracker struct {
	axis int
	sign float64
	rowRanking
}

// selectOutliers returns the retained rows beyond Tukey's outer fence, Q3 + 3·IQR of the uniform
// sample. The rest of the tail is denser than the sample, so it would look like a separate cluster.
func (t *tailTracker) selectOutliers(sample []*sampledRow) rowRanking {
	if len(sample) == 0 {
		return nil
	}
	keys := slices.Sorted(slices.Values(Map(sample, func(row *sampledRow) float64 { return t.sign * row.coordinates[t.axis] })))
	q1, q3 := keys[len(keys)/4], keys[3*len(keys)/4]
	return slices.DeleteFunc(slices.Clone(t.rowRanking), func(entry rankedRow) bool { return entry.key <= q3+3*(q3-q1) })
}

// occupancyGrid retains one row from each occupied cell of a grid over two coordinates. Cell widths
// are powers of two that grow with the range of the data, so cells merge and never split. Every row
// therefore shares a cell, of at most 2/(gridSize-2) of each range, with a retained row.
type occupancyGrid struct {
	axes      [2]int // indices into rowCoordinates
	low, high [2]float64
	scale     [2]float64    // reciprocal cell widths
	cells     []*sampledRow // indexed by cell coordinates modulo gridSize
}

func newOccupancyGrid(xAxis, yAxis int) *occupancyGrid {
	inf := math.Inf(1)
	return &occupancyGrid{
		axes: [2]int{xAxis, yAxis}, low: [2]float64{inf, inf}, high: [2]float64{-inf, -inf},
		cells: make([]*sampledRow, gridSize*gridSize),
	}
}

// extendBounds widens the cells, if necessary, so that the grid also covers coordinates.
func (g *occupancyGrid) extendBounds(coordinates *rowCoordinates) {
	// These lower bounds on the cell width keep value·scale in the range of an int64.
	const minRelativeWidth, minWidth = 0x1p-52, 0x1p-1000
	previousScale := g.scale
	for j, axis := range g.axes {
		if v := coordinates[axis]; v < g.low[j] || v > g.high[j] {
			low, high := min(g.low[j], v), max(g.high[j], v)
			_, exponent := math.Frexp(max((high-low)/(gridSize-2), minRelativeWidth*max(high, -low), minWidth))
			g.low[j], g.high[j], g.scale[j] = low, high, math.Ldexp(1, -exponent)
		}
	}
	if g.scale == previousScale {
		return
	}
	merged := make([]*sampledRow, len(g.cells))
	for _, row := range g.cells {
		if row != nil {
			merged[g.cellIndex(&row.coordinates)] = row
		}
	}
	g.cells = merged
}

func (g *occupancyGrid) cellIndex(coordinates *rowCoordinates) int {
	index := 0
	for j, axis := range g.axes {
		cell := int64(math.Floor(coordinates[axis] * g.scale[j]))
		index = index*gridSize + int((cell%gridSize+gridSize)%gridSize)
	}
	return index
}
