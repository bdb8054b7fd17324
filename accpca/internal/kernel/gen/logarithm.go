package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo programs read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
)

// emitLogarithm emits factor·ln(v + offset) for whole AVX2 vectors, in place.
//
// It reduces u = v + offset to 2ᵉ(1 + f), with 1 + f between √½ and √2. With s = f/(2 + f),
// ln(1 + f) = 2·atanh s = f − s·(f − 2s²/3 − 2s⁴/5 − …), and ten terms reach full precision.
func emitLogarithm() {
	const termCount, subnormalShift, exponentBias, fractionBits = 10, 54, 1023, 52
	constants, size := GLOBL("logConstants", RODATA|NOPTR), 0
	bitVector := func(bits uint64) Mem {
		for range avx2.bytes / double.size {
			DATA(size, U64(bits))
			size += double.size
		}
		return constants.Offset(size - avx2.bytes)
	}
	vector := func(value float64) Mem { return bitVector(math.Float64bits(value)) }

	args := beginFunction("logAVX", "logArgs")
	values, count := args.load("values"), args.load("vectors")
	offset, factor, one, zero := y[15], y[14], y[13], y[12]
	VBROADCASTSD(args.field("offset"), offset)
	VBROADCASTSD(args.field("factor"), factor)
	VMOVUPS(vector(1), one)
	VXORPS(zero, zero, zero)
	emitCountedLoop(count, func() {
		u, f, e, s, z, sum, isSubnormal := y[0], y[1], y[2], y[3], y[4], y[5], y[6]
		VMOVUPS(Mem{Base: values}, f)
		VADDPD(offset, f, u)
		VSUBPD(offset, u, s)
		VSUBPD(s, f, f) // the rounding error of u, which also propagates a NaN

		const lessThan = 1
		VCMPPD(Imm(lessThan), vector(0x1p-1022), u, isSubnormal)
		VMULPD(vector(1<<subnormalShift), u, s)
		VBLENDVPD(isSubnormal, s, u, u)
		VANDPD(vector(subnormalShift), isSubnormal, isSubnormal)

		VPADDQ(bitVector(math.Float64bits(1)-math.Float64bits(math.Sqrt2/2)), u, e)
		VPAND(vector(math.Inf(1)), e, e) // the bits of 2ᵉ
		VPSUBQ(e, u, u)
		VPADDQ(one, u, u)
		VSUBPD(one, u, u)
		VMOVUPS(vector(0x1p1023), s)
		VPSUBQ(e, s, s)
		VMAXPD(zero, s, s)   // 2⁻ᵉ, or 0 if that is subnormal
		VFMADD213PD(u, s, f) // f now includes the rounding error
		VPSRLQ(Imm(fractionBits), e, e)
		VPOR(vector(1<<fractionBits), e, e)
		VSUBPD(vector(1<<fractionBits+exponentBias), e, e)
		VSUBPD(isSubnormal, e, e)

		VADDPD(vector(2), f, s)
		VDIVPD(s, f, s)
		VMULPD(s, s, z)
		VMOVUPS(vector(2.0/(2*termCount+1)), sum)
		for term := termCount - 1; term > 0; term-- {
			VFMADD213PD(vector(2/float64(2*term+1)), z, sum)
		}
		VFNMADD213PD(f, z, sum)
		VFNMADD213PD(f, s, sum)
		VFMADD231PD(vector(math.Ln2), e, sum)
		VMULPD(factor, sum, sum)
		VMOVUPS(sum, Mem{Base: values})
		ADDQ(Imm(uint64(avx2.bytes)), values)
	})
	emitReturn()
}
