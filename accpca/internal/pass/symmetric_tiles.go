package pass

import (
	"context"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/rows"
)

// tileOrder is the number of rows and columns of a tile.
const tileOrder = kernel.PositionLimit

// TileProductCost is the cost in flops of a product with [SparseTiles], for each stored entry and vector.
const TileProductCost = 50

// SparseTiles is a copy of a large square sparse matrix in square tiles. Where the entries are far from the
// diagonal, as in a social network, a product by rows has a cache miss for each entry. A product with one tile
// reads a range of the input in order, and updates a range of the output that stays in cache.
type SparseTiles struct {
	starts    [][]int // tile (i, j) has the entries from starts[i][j] up to starts[i][j+1]
	positions []kernel.Position
	values    []float64         // nil if every stored value is 1
	sums      []kernel.PairSums // one for each worker
}

// BenefitsFromTiles reports whether products with a square source are faster as [SparseTiles], judged by a
// sample of its rows.
func (s *Source) BenefitsFromTiles() bool {
	const minTileCount, minEntriesPerTile, sampleSize, minDistantFraction = 3, 1024, 1024, 0.25
	tileCount := ceilDiv(s.Rows, tileOrder)
	if !s.IsSparse() || tileCount < minTileCount || s.EntryCount()/tileCount/tileCount < minEntriesPerTile {
		return false
	}
	var distantCount, entryCount float64
	for i := 0; i < s.Rows; i += s.Rows/sampleSize | 1 {
		columns, _ := s.sparse.Row(i)
		for _, j := range columns {
			if entryCount++; max(i-int(j), int(j)-i) > tileOrder/2 {
				distantCount++
			}
		}
	}
	return distantCount > minDistantFraction*entryCount
}

// EstimateTileBytes returns an upper bound on the bytes that [NewSparseTiles] allocates.
func EstimateTileBytes(x *rows.CSR) float64 {
	const bytesPerEntry = 13 // a position, a value, and a share of the starts
	const bytesPerRow = 32   // the sums, if each range of rows has a worker
	order, _ := x.Dims()
	return bytesPerEntry*float64(x.NNZ()) + bytesPerRow*float64(order)
}

// NewSparseTiles copies a square matrix. It sorts the entries of each range of rows by tile.
func NewSparseTiles(ctx context.Context, x *rows.CSR, workers int) (*SparseTiles, error) {
	rowStarts, columns, values := x.Raw()
	order, _ := x.Dims()
	tileCount := ceilDiv(order, tileOrder)
	t := &SparseTiles{starts: make([][]int, tileCount), positions: kernel.Make[kernel.Position](len(values))}
	t.sums = kernel.Make[kernel.PairSums](min(workers, tileCount))
	if slices.ContainsFunc(values, func(v float64) bool { return v != 1 }) {
		t.values = kernel.Make[float64](len(values))
	}
	return t, parallel.Run(ctx, workers, tileCount, func(_, tileRow int) {
		from, to := tileRow*tileOrder, min((tileRow+1)*tileOrder, order)
		starts := make([]int, tileCount+1)
		starts[0] = rowStarts[from]
		for _, j := range columns[rowStarts[from]:rowStarts[to]] {
			starts[uint32(j)/tileOrder+1]++
		}
		for j := range tileCount {
			starts[j+1] += starts[j]
		}
		next := slices.Clone(starts)
		for i := from; i < to; i++ {
			for e := rowStarts[i]; e < rowStarts[i+1]; e++ {
				offset := &next[uint32(columns[e])/tileOrder]
				if t.positions[*offset] = (kernel.Position{Row: uint16(i), Column: uint16(columns[e])}); t.values != nil {
					t.values[*offset] = values[e]
				}
				*offset++
			}
		}
		t.starts[tileRow] = starts
	}, nil)
}

// Multiply sets z to w times the matrix. Each task computes one range of two vectors.
func (t *SparseTiles) Multiply(ctx context.Context, z, w Block) error {
	tileCount := len(t.starts)
	return parallel.Run(ctx, len(t.sums), ceilDiv(w.Rows, 2)*tileCount, func(worker, task int) {
		first, tileColumn, sums := 2*(task/tileCount), task%tileCount, &t.sums[worker]
		second := min(first+1, w.Rows-1)
		for tileRow, starts := range t.starts {
			from, to := starts[tileColumn], starts[tileColumn+1]
			var values []float64
			if t.values != nil {
				values = t.values[from:to]
			}
			kernel.MulPositions(sums, w.Row(first)[tileRow*tileOrder:], w.Row(second)[tileRow*tileOrder:], t.positions[from:to], values)
		}
		firstOutput, secondOutput := z.Row(first)[tileColumn*tileOrder:], z.Row(second)[tileColumn*tileOrder:]
		for j := range min(tileOrder, len(firstOutput)) {
			firstOutput[j], secondOutput[j], sums[j] = sums[j][0], sums[j][1], [2]float64{}
		}
	}, nil)
}
