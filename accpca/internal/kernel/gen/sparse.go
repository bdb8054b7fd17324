package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo programs read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

const (
	// sparseVectors is the most vectors of a block that one loop over the entries processes.
	sparseVectors = 4
	// The distances, in bytes, at which arrays that are read in order are prefetched.
	streamPrefetchBytes = 2048
	// These must match the constants of the same names in package kernel.
	positionPrefetchDistance, panelRowShift = 32, 4
)

// sparseLine holds the operands of the product of one row of a Sparse, or one column of a SparsePanel, with n
// vectors. The line belongs to one row of a dense matrix, and each of its entries selects a row of another.
type sparseLine struct {
	n               int
	own             Mem          // the n vectors of the line's own row
	entry, count    reg.Register // the index of the next entry, and the number that remain
	indices, values reg.Register
	hasValues       bool
	indexSize       int
	selectRow       func(offset int) Mem // returns the row that the entry at entry + offset selects
}

func newSparseLines(t arguments, indexSize int) sparseLine {
	return sparseLine{indices: t.load("indices"), values: t.load("values"), indexSize: indexSize, hasValues: true}
}

// setRange selects the entries between two adjacent starts.
func (l *sparseLine) setRange(start Mem) {
	l.entry, l.count = copyToRegister(start), copyToRegister(start.Offset(8))
	SUBQ(l.entry, l.count)
}

// loadRow returns the row of matrix whose int32 index is at the given address.
func loadRow(matrix reg.Register, stride Op, index Mem) Mem {
	offset := GP64()
	MOVLQSX(index, offset)
	IMULQ(stride, offset)
	return Mem{Base: matrix, Index: offset, Scale: 1}
}

func (l *sparseLine) elementAt(array reg.Register, size, offset int) Mem {
	return Mem{Base: array, Index: l.entry, Scale: uint8(size), Disp: size * offset}
}

func emitPrefetchRow(row Mem, n int) {
	for offset := 0; offset < n*avx2.bytes; offset += 64 {
		PREFETCHT0(row.Offset(offset))
	}
}

// emitEntryLoop calls body for each entry, with the row that it selects and, if it has one, its value in y[15].
func (l *sparseLine) emitEntryLoop(body func(offset int, selected Mem)) {
	prefetchStreams := func() {
		if l.hasValues {
			PREFETCHT0(l.elementAt(l.values, 8, 0).Offset(streamPrefetchBytes))
		}
		PREFETCHT0(l.elementAt(l.indices, l.indexSize, 0).Offset(streamPrefetchBytes))
	}
	prefetchStreams()
	for _, group := range []int{4, 1} {
		emitGroupLoop(l.count, group, func() {
			if group > 1 && l.hasValues {
				prefetchStreams()
			}
			for offset := range group {
				if l.hasValues {
					VBROADCASTSD(l.elementAt(l.values, 8, offset), y[15])
				}
				body(offset, l.selectRow(offset))
			}
			ADDQ(Imm(uint64(group)), l.entry)
		})
	}
}

// emitRowTiles emits a loop over selected rows of a Sparse. The rows of block are far apart, so they are prefetched.
func emitRowTiles(name string, emitLine func(*sparseLine)) {
	t := beginFunction(name, "sparseTile")
	l, block, blockStride := newSparseLines(t, 4), t.load("block"), t.load("blockStride")
	scores, rowIndices, prefetchColumns := t.load("scores"), t.load("lineIndices"), t.load("prefetchColumns")
	l.selectRow = func(offset int) Mem {
		emitPrefetchRow(loadRow(block, blockStride, l.elementAt(prefetchColumns, 4, offset)), l.n)
		return loadRow(block, blockStride, l.elementAt(l.indices, 4, offset))
	}
	emitSwitch(t.field("n"), sparseVectors, func(n int) {
		emitCountedLoop(t.field("lineCount"), func() {
			l.n, l.own = n, Mem{Base: scores}
			l.setRange(Mem{Base: t.load("starts"), Index: copyToRegister(Mem{Base: rowIndices}), Scale: 8})
			emitLine(&l)
			ADDQ(t.field("scoreStride"), scores)
			ADDQ(Imm(8), rowIndices)
		})
		emitReturn()
	})
}

// emitPanelTiles emits a loop over the columns of a SparsePanel. The scores are in cache, so only the rows of
// block are prefetched.
func emitPanelTiles(name string, emitLine func(*sparseLine)) {
	t := beginFunction(name, "sparseTile")
	l, scores, blockStride := newSparseLines(t, 2), t.load("scores"), t.load("blockStride")
	block, starts, columns, prefetchColumns := t.load("block"), t.load("starts"), t.load("lineIndices"), t.load("prefetchColumns")
	l.selectRow = func(offset int) Mem {
		rowOffset := GP64()
		MOVWQZX(l.elementAt(l.indices, 2, offset), rowOffset)
		return Mem{Base: scores, Index: rowOffset, Scale: uint8(l.n * avx2.bytes >> panelRowShift)}
	}
	VBROADCASTSD(Mem{Base: l.values}, y[15]) // the value of all entries, unless they have their own
	emitSwitch(t.field("arrayCount"), 2, func(arrayCount int) {
		emitSwitch(t.field("n"), bits.Len(sparseVectors), func(widthBits int) {
			l.n, l.hasValues = 1<<(widthBits-1), arrayCount == 2
			emitCountedLoop(t.field("lineCount"), func() {
				emitPrefetchRow(loadRow(block, blockStride, Mem{Base: prefetchColumns}), l.n)
				l.own = loadRow(block, blockStride, Mem{Base: columns})
				l.setRange(Mem{Base: starts})
				emitLine(&l)
				ADDQ(Imm(8), starts)
				ADDQ(Imm(4), columns)
				ADDQ(Imm(4), prefetchColumns)
			})
			emitReturn()
		})
	})
}

// emitGather adds Σ value·selected to the line's own row. Several accumulators hide the FMA latency.
func emitGather(l *sparseLine) {
	setCount := 2
	if l.n == 1 {
		setCount = 4
	}
	emitZero(y[l.n : setCount*l.n])
	l.loadOwnRow()
	l.emitEntryLoop(func(offset int, selected Mem) {
		for j := range l.n {
			VFMADD231PD(selected.Offset(j*avx2.bytes), y[15], y[offset%setCount*l.n+j])
		}
	})
	for half := setCount * l.n / 2; half >= l.n; half /= 2 {
		for j := range half {
			VADDPD(y[half+j], y[j], y[j])
		}
	}
	for j := range l.n {
		VMOVUPD(y[j], l.own.Offset(j*avx2.bytes))
	}
}

// emitScatter adds value times the line's own row to each selected row.
func emitScatter(l *sparseLine) {
	l.loadOwnRow()
	for j := 0; j < l.n && !l.hasValues; j++ {
		VMULPD(y[15], y[j], y[j])
	}
	l.emitEntryLoop(func(_ int, selected Mem) {
		for j := range l.n {
			address := selected.Offset(j * avx2.bytes)
			if l.hasValues {
				VMOVUPD(address, y[14])
				VFMADD231PD(y[j], y[15], y[14])
			} else {
				VADDPD(address, y[j], y[14])
			}
			VMOVUPD(y[14], address)
		}
	})
}

func (l *sparseLine) loadOwnRow() {
	for j := range l.n {
		VMOVUPD(l.own.Offset(j*avx2.bytes), y[j])
	}
}

// emitPositionTiles emits the product of two vectors with a list of positions, with and without values.
func emitPositionTiles() {
	t := beginFunction("mulPositions", "positionTile")
	positions, values, sums := t.load("positions"), t.load("values"), t.load("sums")
	first, second, count := t.load("first"), t.load("second"), t.load("count")
	const positionBytes, columnOffset = 4, 2
	loadSum := func(distance int) Mem {
		column := GP64()
		MOVWQZX(Mem{Base: positions, Disp: distance*positionBytes + columnOffset}, column)
		ADDQ(column, column)
		return Mem{Base: sums, Index: column, Scale: 8}
	}
	emitSwitch(t.field("arrayCount"), 2, func(arrayCount int) {
		emitCountedLoop(count, func() {
			row, pair := GP64(), reg.X0
			MOVWQZX(Mem{Base: positions}, row)
			PREFETCHT0(loadSum(positionPrefetchDistance))
			for _, vector := range []reg.Register{first, second} {
				PREFETCHT0(Mem{Base: vector, Index: row, Scale: 8, Disp: streamPrefetchBytes})
			}
			VMOVSD(Mem{Base: first, Index: row, Scale: 8}, pair)
			VMOVHPD(Mem{Base: second, Index: row, Scale: 8}, pair, pair)
			sum := loadSum(0)
			if arrayCount == 1 {
				VADDPD(sum, pair, pair)
			} else {
				VMOVDDUP(Mem{Base: values}, reg.X1)
				VFMADD213PD(sum, reg.X1, pair)
				ADDQ(Imm(8), values)
			}
			VMOVUPD(pair, sum)
			ADDQ(Imm(positionBytes), positions)
		})
		emitReturn()
	})
}
