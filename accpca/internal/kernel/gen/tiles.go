package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo programs read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

// mulVectors and dotRows must equal the constants of package kernel.
const mulVectors, dotRows = 3, 4

// prefetchedTiles is the distance along a row of B at which a Mul tile prefetches into L1.
const prefetchedTiles = 2

// emitTileLoop emits the loop that all tiles share: zero the accumulators, run depth steps while prefetching,
// store, and advance to the next tile. It overwrites the struct's a, b, c and repeat. emitSteps emits one
// step or two; pairs of steps share the instructions that advance the pointers and prefetch.
func (e extension) emitTileLoop(t arguments, sums []reg.VecPhysical, begin func(), emitSteps func(a, b reg.Register, count int), store func()) {
	prefetchAddress, prefetchGap := t.load("prefetchAddress"), t.load("prefetchGap")
	top, done := newLabel("tile"), newLabel("done")
	pairs, odd, even := newLabel("pairs"), newLabel("odd"), newLabel("even")
	Label(top)
	emitZero(sums)
	begin()
	a, b, pairCount := t.load("a"), t.load("b"), t.load("depth")
	SHRQ(Imm(1), pairCount)
	JZ(LabelRef(odd))
	Label(pairs)
	emitSteps(a, b, 2)
	for range e.bytes / avx2.bytes {
		PREFETCHT1(Mem{Base: prefetchAddress})
		PREFETCHT1(Mem{Base: prefetchAddress, Index: prefetchGap, Scale: 1})
		ADDQ(t.field("prefetchStride"), prefetchAddress)
	}
	DECQ(pairCount)
	JNZ(LabelRef(pairs))
	Label(odd)
	TESTQ(U32(1), t.field("depth"))
	JZ(LabelRef(even))
	emitSteps(a, b, 1)
	Label(even)
	store()
	DECQ(t.field("repeat"))
	JZ(LabelRef(done))
	for _, operand := range []string{"a", "b", "c"} {
		ADDQ(t.load(operand+"Next"), t.field(operand))
	}
	JMP(LabelRef(top))
	Label(done)
	MOVQ(prefetchAddress, t.field("prefetchAddress"))
	emitReturn()
}

// forEachRowOfC visits the first m rows of the result.
func forEachRowOfC(t arguments, m int, visit func(i int, row Mem)) {
	c := t.load("c")
	for i := range m {
		if i > 0 {
			ADDQ(t.field("cStride"), c)
		}
		visit(i, Mem{Base: c})
	}
}

// emitPrefetchC prefetches m rows of n vectors of the result.
func (e extension) emitPrefetchC(t arguments, m, n int) {
	forEachRowOfC(t, m, func(_ int, row Mem) {
		for offset := 0; offset < n*e.bytes; offset += 64 {
			PREFETCHT0(row.Offset(offset))
		}
	})
}

// emitAddToC adds m rows of n vectors of sums to the result.
func (e extension) emitAddToC(t arguments, p precision, m, n int) {
	forEachRowOfC(t, m, func(i int, row Mem) {
		for j := range n {
			sum, address := e.v[i*n+j], row.Offset(j*e.bytes)
			p.add(address, sum, sum)
			VMOVUPS(sum, address)
		}
	})
}

// emitMulTiles emits C += A·B for m rows and n vectors: entries of A are broadcast against rows of B.
func (e extension) emitMulTiles(t arguments, from, p precision) {
	aRows, aDepthStride, bStride := newStrided(t.field("aStride"), e.mulRows), t.load("aDepthStride"), t.load("bStride")
	emitSwitch(t.field("m"), e.mulRows, func(m int) {
		emitSwitch(t.field("n"), mulVectors, func(n int) {
			e.emitTileLoop(t, e.v[:m*n], func() { e.emitPrefetchC(t, m, n) }, func(a, b reg.Register, count int) {
				for step := range count {
					row := strided{1: bStride}.row(b, step)
					for j := range n {
						loadAs(from, p, row.Offset(j*e.sourceBytes(from, p)), e.operand(1+j))
					}
					for offset := 0; n == mulVectors && offset < n*e.sourceBytes(from, p); offset += 64 {
						PREFETCHT0(row.Offset(prefetchedTiles*n*e.sourceBytes(from, p) + offset))
					}
					for i := range m {
						p.broadcast(aRows.row(a, i), e.operand(0))
						for j := range n {
							p.fma(e.operand(1+j), e.operand(0), e.v[i*n+j])
						}
					}
					ADDQ(aDepthStride, a)
				}
				LEAQ(Mem{Base: b, Index: bStride, Scale: uint8(count)}, b)
			}, func() { e.emitAddToC(t, p, m, n) })
		})
	})
}

// emitDotTiles emits C += A·Bᵀ for m rows of A and n rows of B, each depth vectors long.
func (e extension) emitDotTiles(t arguments, from, p precision) {
	aRows, bRows := newStrided(t.field("aStride"), dotRows), newStrided(t.field("bStride"), e.dotColumns)
	emitSwitch(t.field("m"), dotRows, func(m int) {
		emitSwitch(t.field("n"), e.dotColumns, func(n int) {
			prefetchedB := GP64()
			e.emitTileLoop(t, e.v[:m*n], func() {
				MOVQ(t.field("b"), prefetchedB)
				ADDQ(t.field("bPrefetchOffset"), prefetchedB)
			}, func(a, b reg.Register, count int) {
				stepBytes := e.sourceBytes(from, p)
				for step := range count {
					for j := range n {
						loadAs(from, p, bRows.row(b, j).Offset(step*stepBytes), e.operand(1+j))
						if step*stepBytes%64 == 0 {
							PREFETCHT0(bRows.row(prefetchedB, j).Offset(step * stepBytes))
						}
					}
					for i := range m {
						VMOVUPS(aRows.row(a, i).Offset(step*e.bytes), e.operand(0))
						for j := range n {
							p.fma(e.operand(1+j), e.operand(0), e.v[i*n+j])
						}
					}
				}
				ADDQ(U32(count*e.bytes), a)
				ADDQ(U32(count*stepBytes), b)
				ADDQ(U32(count*stepBytes), prefetchedB)
			}, func() {
				forEachRowOfC(t, m, func(i int, row Mem) {
					sums := e.reduceTo256Bits(p, e.v[i*n:][:n])
					if n == 4 {
						emitReduceFour(p, sums, row)
						return
					}
					if n >= 2 {
						emitReduceTwo(p, sums, row)
					}
					if n%2 == 1 {
						emitReduceOne(p, sums[n-1], row.Offset((n-1)*p.size))
					}
				})
			})
		})
	})
}

// reduceTo256Bits adds the halves of 512-bit vectors, because horizontal additions exist only for 256
// bits.
func (e extension) reduceTo256Bits(p precision, vectors []reg.VecPhysical) (reduced []reg.VecPhysical) {
	for _, v := range vectors {
		low := y[v.PhysicalIndex()]
		if e.isAVX512() {
			VEXTRACTF64X4(Imm(1), v, e.half(e.operand(0)))
			p.add(e.half(e.operand(0)), low, low)
		}
		reduced = append(reduced, low)
	}
	return reduced
}

// emitReduceFour adds the horizontal sums of four vectors to four consecutive elements in memory.
func emitReduceFour(p precision, v []reg.VecPhysical, to Mem) {
	if p.size == double.size {
		VHADDPD(v[1], v[0], v[0])
		VHADDPD(v[3], v[2], v[2])
		VPERM2F128(Imm(0x21), v[2], v[0], v[1])
		VBLENDPD(Imm(0b1100), v[2], v[0], v[0])
		VADDPD(v[1], v[0], v[0])
		VADDPD(to, v[0], v[0])
		VMOVUPD(v[0], to)
		return
	}
	VHADDPS(v[1], v[0], v[0])
	VHADDPS(v[3], v[2], v[2])
	VHADDPS(v[2], v[0], v[0])
	low, high := v[0].AsX(), v[1].AsX()
	VEXTRACTF128(Imm(1), v[0], high)
	VADDPS(high, low, low)
	VADDPS(to, low, low)
	VMOVUPS(low, to)
}

// emitReduceTwo adds the horizontal sums of two vectors to two consecutive elements in memory.
func emitReduceTwo(p precision, v []reg.VecPhysical, to Mem) {
	low, high := v[0].AsX(), v[1].AsX()
	if p.size == double.size {
		VHADDPD(v[1], v[0], v[0])
		VEXTRACTF128(Imm(1), v[0], high)
		VADDPD(high, low, low)
		VADDPD(to, low, low)
		VMOVUPD(low, to)
		return
	}
	VHADDPS(v[1], v[0], v[0])
	VEXTRACTF128(Imm(1), v[0], high)
	VADDPS(high, low, low)
	VHADDPS(low, low, low)
	VMOVSD(to, high)
	VADDPS(high, low, low)
	VMOVSD(low, to)
}

// emitReduceOne adds the horizontal sum of one vector to an element in memory.
func emitReduceOne(p precision, v reg.VecPhysical, to Mem) {
	low, high := v.AsX(), y[15].AsX()
	VEXTRACTF128(Imm(1), v, high)
	p.add(high, low, low)
	if p.size == double.size {
		VHADDPD(low, low, low)
		VADDSD(to, low, low)
		VMOVSD(low, to)
		return
	}
	VHADDPS(low, low, low)
	VHADDPS(low, low, low)
	VADDSS(to, low, low)
	VMOVSS(low, to)
}

// emitMomentTiles emits the three rows Σ weightᵢ·xᵢ, Σ xᵢ² and Σ |xᵢ|, where xᵢ is row i of B minus the row A.
func (e extension) emitMomentTiles(t arguments, from, p precision) {
	bStride, weights := t.load("bStride"), GP64()
	shift, entry, weight, absMask := e.v[10:13], e.v[13], e.v[14], e.v[15]
	VPCMPEQD(absMask.AsX(), absMask.AsX(), absMask.AsX())
	VPBROADCASTD(absMask.AsX(), absMask)
	if p.size == double.size {
		VPSRLQ(Imm(1), absMask, absMask)
	} else {
		VPSRLD(Imm(1), absMask, absMask)
	}
	emitSwitch(t.field("n"), mulVectors, func(n int) {
		begin := func() {
			MOVQ(t.field("weights"), weights)
			for j := range n {
				VMOVUPS(Mem{Base: t.load("a"), Disp: j * e.bytes}, shift[j])
			}
		}
		e.emitTileLoop(t, e.v[:3*n], begin, func(_, b reg.Register, count int) {
			for step := range count {
				p.broadcast(Mem{Base: weights, Disp: step * p.size}, weight)
				for j := range n {
					loadAs(from, p, strided{1: bStride}.row(b, step).Offset(j*e.sourceBytes(from, p)), entry)
					p.sub(shift[j], entry, entry)
					p.fma(entry, weight, e.v[j])
					p.fma(entry, entry, e.v[n+j])
					VANDPS(absMask, entry, entry)
					p.add(entry, e.v[2*n+j], e.v[2*n+j])
				}
			}
			ADDQ(U8(count*p.size), weights)
			LEAQ(Mem{Base: b, Index: bStride, Scale: uint8(count)}, b)
		}, func() { e.emitAddToC(t, p, 3, n) })
	})
}

// emitAccumulate emits c += b and b = 0, four numbers at a time, where c is float64.
func emitAccumulate(p precision) {
	t := beginFunction(fmt.Sprint("accumulate", p.bits()), "tile")
	from, to := Mem{Base: t.load("b")}, Mem{Base: t.load("c")}
	emitZero(y[1:2])
	emitCountedLoop(t.load("depth"), func() {
		if p.size == double.size {
			VMOVUPD(from, y[0])
			VMOVUPD(y[1], from)
		} else {
			VCVTPS2PD(from, y[0])
			VMOVUPS(y[1].AsX(), from)
		}
		VADDPD(to, y[0], y[0])
		VMOVUPD(y[0], to)
		ADDQ(Imm(uint64(4*p.size)), from.Base)
		ADDQ(Imm(uint64(avx2.bytes)), to.Base)
	})
	emitReturn()
}
