package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo programs read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

// A column's quantization step is the smallest for which each entry fits int16 and the squared norm, which
// bounds every inner product, fits int32.
const maxColumnNorm, maxEntry, minSquaredStep = 46000, 32767, 1e-30

// emitQuantizeInt16 emits the in-place quantization of one vector of columns over depth pairs of rows.
// Each pair is first rotated by the next cosine and sine in A.
func (e extension) emitQuantizeInt16(t arguments, _, _ precision) {
	bStride := t.load("bStride")
	squares, largest, quantizationStep, inverseStep, constant, cos, sin := e.v[0], e.v[1], e.v[2], e.v[3], e.v[4], e.v[5], e.v[6]
	pair, rotated := e.v[7:9], e.v[9:11]
	forEachRowPair := func(visit func()) {
		from := t.load("b")
		emitCountedLoop(t.load("depth"), func() {
			for _, v := range pair {
				VMOVUPS(Mem{Base: from}, v)
				ADDQ(bStride, from)
			}
			visit()
		})
	}
	withConstant := func(name string, value F32) reg.VecPhysical {
		VBROADCASTSS(ConstData(name+e.name, value), constant)
		return constant
	}

	emitZero(e.v[:2])
	forEachRowPair(func() {
		VMULPS(pair[0], pair[0], pair[0])
		VFMADD231PS(pair[1], pair[1], pair[0])
		VADDPS(pair[0], squares, squares)
		VMAXPS(pair[0], largest, largest)
	})
	VMULPS(withConstant("inverseSquaredNorm", 1.0/(maxColumnNorm*maxColumnNorm)), squares, quantizationStep)
	VMULPS(withConstant("inverseSquaredEntry", 1.0/(maxEntry*maxEntry)), largest, inverseStep)
	VMAXPS(inverseStep, quantizationStep, quantizationStep)
	VMAXPS(withConstant("minSquaredStep", minSquaredStep), quantizationStep, quantizationStep)
	VSQRTPS(quantizationStep, quantizationStep)
	VDIVPS(quantizationStep, withConstant("one", 1), inverseStep)

	to, ditherRotations := t.load("b"), t.load("a")
	forEachRowPair(func() {
		for _, v := range []reg.VecPhysical{cos, sin} {
			VBROADCASTSS(Mem{Base: ditherRotations}, v)
			ADDQ(Imm(uint64(single.size)), ditherRotations)
		}
		for i, v := range pair {
			VMULPS(inverseStep, v, v)
			VMULPS(cos, v, rotated[i])
		}
		VFMADD231PS(sin, pair[1], rotated[0])
		VFNMADD231PS(sin, pair[0], rotated[1])
		for _, v := range rotated {
			VCVTPS2DQ(v, v)
			VPSLLD(Imm(16), v, v)
		}
		VPSRLD(Imm(16), rotated[0], rotated[0])
		VORPS(rotated[1], rotated[0], rotated[0])
		VMOVUPS(rotated[0], Mem{Base: to})
		ADDQ(bStride, to)
	})
	VMOVUPS(quantizationStep, Mem{Base: to})
	emitReturn()
}

// pairsPerStep is half the constant int16StepRows of package kernel. A shorter step would be limited by instruction decoding.
const pairsPerStep = 2

// emitMulInt16Tiles emits the Mul tile for quantized strips of a packed panel, whose quantization steps follow
// their last rows. With AVX2 no register is free for the third vector of B, so it is a memory operand.
func (e extension) emitMulInt16Tiles(t arguments, _, _ precision) {
	left, product, rowBytes := e.operand(0), e.operand(mulVectors), mulVectors*e.bytes
	emitSwitch(t.field("n"), mulVectors, func(n int) {
		var a, b reg.Register
		forEachTerm := func(row int, visit func(right Op, sum reg.VecPhysical)) {
			right := make([]Op, n)
			for j := range n {
				if right[j] = (Mem{Base: b, Disp: row*rowBytes + j*e.bytes}); e.isAVX512() || e.operand(1+j) != product {
					VMOVUPS(right[j], e.operand(1+j))
					right[j] = e.operand(1 + j)
				}
			}
			for i := range e.mulRows {
				VBROADCASTSS(Mem{Base: a, Disp: row*rowBytes + i*single.size}, left)
				for j := range n {
					visit(right[j], e.v[i*n+j])
				}
			}
		}
		e.emitTileLoop(t, e.v[:e.mulRows*n], func() { e.emitPrefetchC(t, e.mulRows, n) }, func(nextA, nextB reg.Register, count int) {
			a, b = nextA, nextB
			for row := range count * pairsPerStep {
				forEachTerm(row, func(right Op, sum reg.VecPhysical) {
					if e.isAVX512() {
						VPDPWSSD(right, left, sum)
						return
					}
					VPMADDWD(right, left, product)
					VPADDD(product, sum, sum)
				})
			}
			ADDQ(U32(count*pairsPerStep*rowBytes), a)
			ADDQ(U32(count*pairsPerStep*rowBytes), b)
		}, func() {
			forEachTerm(0, func(right Op, sum reg.VecPhysical) {
				VCVTDQ2PS(sum, sum)
				VMULPS(left, sum, sum)
				VMULPS(right, sum, sum)
			})
			e.emitAddToC(t, single, e.mulRows, n)
		})
	})
}
