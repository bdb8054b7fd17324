package kernel

import "unsafe"

// PositionLimit bounds the row and the column of a [Position].
const PositionLimit = 1 << 16

// positionPrefetchDistance is the number of positions that the assembly reads after the last.
const positionPrefetchDistance = 32

// Position is the row and the column of a stored entry within a square tile.
type Position struct{ Row, Column uint16 }

// PairSums holds two interleaved vectors, each with one element for each column of a tile.
type PairSums [PositionLimit][2]float64

// positionTile is the argument of mulPositions. arrayCount is 2 if there are values, and otherwise 1.
type positionTile struct {
	positions, values, first, second, sums unsafe.Pointer
	count, arrayCount                      int
}

// MulPositions adds to sums the products of the row vectors first and second with a tile. Its entries are 1 if
// values is nil. Their rows must be within the vectors, and should ascend.
func MulPositions(sums *PairSums, first, second []float64, positions []Position, values []float64) {
	tiledCount := 0
	if count := min(len(positions), cap(positions)-positionPrefetchDistance); cpu.hasRowKernels && count > 0 {
		t := positionTile{
			positions: unsafe.Pointer(&positions[0]), first: unsafe.Pointer(&first[0]), second: unsafe.Pointer(&second[0]),
			sums: unsafe.Pointer(sums), count: count, arrayCount: 1,
		}
		if values != nil {
			t.values, t.arrayCount = unsafe.Pointer(&values[:count][0]), 2
		}
		mulPositions(&t)
		tiledCount = count
	}
	for e := tiledCount; e < len(positions); e++ {
		position, value := positions[e], 1.0
		if values != nil {
			value = values[e]
		}
		sum := &sums[position.Column]
		sum[0] += value * first[position.Row]
		sum[1] += value * second[position.Row]
	}
}
