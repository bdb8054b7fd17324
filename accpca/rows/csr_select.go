package rows

import (
	"slices"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// SelectRows returns a new matrix whose row i is row indices[i] of m. Indices may repeat and come
// in any order. It panics if one is out of range.
func (m *CSR) SelectRows(indices []int) *CSR {
	starts := make([]int, len(indices)+1)
	for i, row := range indices {
		starts[i+1] = m.starts[row+1] - m.starts[row]
	}
	selected := allocateFromLengths(m.cols, starts)
	forEachRowRange(selected.rows, selected.NNZ(), func(from, to int) {
		for i := from; i < to; i++ {
			columns, values := m.Row(indices[i])
			copy(selected.columns[starts[i]:], columns)
			copy(selected.values[starts[i]:], values)
		}
	})
	return selected
}

// allocateFromLengths returns a matrix whose row i has lengths[i+1] entries, which the caller must set.
// It converts lengths to the row starts, in place.
func allocateFromLengths(columnCount int, lengths []int) *CSR {
	rowCount := len(lengths) - 1
	for i := range rowCount {
		lengths[i+1] += lengths[i]
	}
	return &CSR{rowCount, columnCount, lengths, kernel.MakeUninitialized[int32](lengths[rowCount]), kernel.MakeUninitialized[float64](lengths[rowCount])}
}

// SelectColumns returns a new matrix whose column j is column indices[j] of m. Indices may repeat
// and come in any order. It panics if one is out of range.
func (m *CSR) SelectColumns(indices []int) *CSR {
	distinct := slices.Compact(slices.Sorted(slices.Values(indices)))
	newIndex := slices.Repeat([]int32{-1}, m.cols)
	for j, column := range distinct {
		newIndex[column] = int32(j)
	}
	var selected *CSR
	if len(distinct)*m.rows*searchCostInEntries < m.NNZ() {
		selected = m.searchColumns(distinct)
	} else {
		selected = m.renumberColumns(newIndex, len(distinct))
	}
	if slices.Equal(distinct, indices) {
		return selected
	}
	order := make([]int, len(indices))
	for j, column := range indices {
		order[j] = int(newIndex[column])
	}
	return selected.Transposed().SelectRows(order).Transposed()
}

// searchCostInEntries is the number of entries that can be scanned in the time of a binary search in a row.
const searchCostInEntries = 32

// searchColumns returns a few columns, whose indices ascend, without reading the others.
func (m *CSR) searchColumns(indices []int) *CSR {
	const notStored = -1
	width, starts := len(indices), make([]int, m.rows+1)
	offsets := make([]int32, m.rows*width) // of each selected entry within its row
	forEachRowRange(m.rows, len(offsets)*searchCostInEntries, func(from, to int) {
		for i := from; i < to; i++ {
			columns, _ := m.Row(i)
			for j, column := range indices {
				offset, isStored := slices.BinarySearch(columns, int32(column))
				if offsets[i*width+j] = notStored; isStored {
					offsets[i*width+j] = int32(offset)
					starts[i+1]++
				}
			}
		}
	})
	selected, e := allocateFromLengths(width, starts), 0
	for i := range m.rows {
		for j, offset := range offsets[i*width:][:width] {
			if offset != notStored {
				selected.columns[e], selected.values[e] = int32(j), m.values[m.starts[i]+int(offset)]
				e++
			}
		}
	}
	return selected
}

// renumberColumns moves column j to newIndex[j], or removes it if that is −1. The new indices must keep the
// order of the columns. The loops add the inverted sign bit of an index, since a branch would be mispredicted.
func (m *CSR) renumberColumns(newIndex []int32, columnCount int) *CSR {
	starts := make([]int, m.rows+1)
	forEachRowRange(m.rows, m.NNZ(), func(from, to int) {
		for i := from; i < to; i++ {
			length := 0
			for _, column := range m.columns[m.starts[i]:m.starts[i+1]] {
				length += int(uint32(^newIndex[column]) >> 31)
			}
			starts[i+1] = length
		}
	})
	selected := allocateFromLengths(columnCount, starts)
	forEachRowRange(m.rows, m.NNZ(), func(from, to int) {
		columns, values := selected.columns[starts[from]:starts[to]], selected.values[starts[from]:starts[to]]
		compactEntries(columns, values, m.columns[m.starts[from]:], m.values[m.starts[from]:], newIndex)
	})
	return selected
}

// compactEntries fills columns and values with the first source entries whose column has a new index.
func compactEntries(columns []int32, values []float64, sourceColumns []int32, sourceValues []float64, newIndex []int32) {
	columns, sourceValues = columns[:len(values)], sourceValues[:len(sourceColumns)]
	length := uint(0)
	for e, column := range sourceColumns {
		if length >= uint(len(values)) {
			return
		}
		j := newIndex[column]
		columns[length], values[length] = j, sourceValues[e]
		length += uint(uint32(^j) >> 31)
	}
}
