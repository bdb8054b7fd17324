package text

import (
	"math/big"
	"sync"
)

// maxDecimalExponent bounds the table of powers. A product of up to 19 digits and any of them is a normal float64.
const maxDecimalExponent = 64

// power is mantissa·2^exponent. The mantissa has its top bit set, and is rounded down.
type power struct {
	mantissa uint64
	exponent int64
}

// powerTable holds 10ᵉ at the index maxDecimalExponent+e.
type powerTable [2*maxDecimalExponent + 1]power

var getPowerTable = sync.OnceValue(func() *powerTable {
	const mantissaBits = 64
	const scaleBits = 4*maxDecimalExponent + mantissaBits // 2^scaleBits·10ᵉ has more than mantissaBits bits.
	table, ten := new(powerTable), big.NewInt(10)
	numerator := new(big.Int).Lsh(big.NewInt(1), scaleBits)
	denominator := new(big.Int).Exp(ten, big.NewInt(maxDecimalExponent), nil)
	for i := range table {
		scaled := new(big.Int).Quo(numerator, denominator)
		shift := scaled.BitLen() - mantissaBits
		table[i] = power{scaled.Rsh(scaled, uint(shift)).Uint64(), int64(shift - scaleBits)}
		numerator.Mul(numerator, ten)
	}
	return table
})
