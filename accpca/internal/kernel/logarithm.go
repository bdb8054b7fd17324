package kernel

import "math"

// logArgs is the argument of the assembly.
type logArgs struct {
	values         *float64
	vectors        int
	offset, factor float64
}

// ApplyLog replaces each v with factor·ln(v + offset), for an offset of 0 or 1, to a few units in the last
// place. v + offset must be positive and finite, or NaN. The result does not depend on the index of v.
func ApplyLog(values []float64, offset, factor float64) {
	const lanes = 4
	if !cpu.hasRowKernels {
		applyLogGeneric(values, offset, factor)
		return
	}
	if len(values) >= lanes {
		logAVX(&logArgs{&values[0], len(values) / lanes, offset, factor})
	}
	if rest := values[len(values)&^(lanes-1):]; len(rest) > 0 {
		padded := [lanes]float64{1, 1, 1, 1}
		copy(padded[:], rest)
		logAVX(&logArgs{&padded[0], 1, offset, factor})
		copy(rest, padded[:])
	}
}

// A positive u is reduced to 2ᵉ·c·(1 + r), where c in [0.75, 1.5) has logTableBits fraction bits and
// |r| ≤ 2⁻⁹. Then ln u = e·ln 2 + ln c + ln(1 + r), with ln c from a table and a short series for ln(1 + r).
// The table includes c = 1, which keeps the relative error small near u = 1.
const (
	fractionBits   = 52
	logTableBits   = 8
	discardedBits  = fractionBits - logTableBits
	lowestNodeBits = 0x3fe8 << 48 // 0.75
	// Between these bit patterns, 2⁻¹⁰⁰⁰ and 2¹⁰⁰⁰, the reduction neither overflows nor underflows.
	minReducibleBits, maxReducibleBits = 23 << fractionBits, 2023 << fractionBits
)

type logNode struct {
	reciprocalBits uint64
	log            float64
}

var logTable = func() (table [1 << logTableBits]logNode) {
	for i := range table {
		c := math.Float64frombits(lowestNodeBits + uint64(i)<<discardedBits)
		table[i] = logNode{math.Float64bits(1 / c), math.Log1p(c - 1)}
	}
	return table
}()

// applyLogGeneric, unlike math.Log1p, has no division and no branch that depends on an ordinary value.
func applyLogGeneric(values []float64, offset, factor float64) {
	for i, v := range values {
		u := v + offset
		bits := math.Float64bits(u)
		if bits-minReducibleBits > maxReducibleBits-minReducibleBits {
			fraction, exponent := math.Frexp(u)
			values[i] = factor * (math.Log(fraction) + float64(exponent)*math.Ln2)
			continue
		}
		rounded := (bits + 1<<(discardedBits-1)) &^ (1<<discardedBits - 1)
		reduced := rounded - lowestNodeBits
		exponent, node := int64(reduced)>>fractionBits, &logTable[uint8(reduced>>discardedBits)]
		remainder := u - math.Float64frombits(rounded) + (v - (u - offset)) // with the rounding error of u
		r := remainder * math.Float64frombits(node.reciprocalBits-uint64(exponent)<<fractionBits)
		r2 := r * r
		series := r + r2*(-1.0/2+r*(1.0/3)+r2*(-1.0/4+r*(1.0/5)-r2*(1.0/6)))
		values[i] = factor * (float64(exponent)*math.Ln2 + node.log + series)
	}
}
