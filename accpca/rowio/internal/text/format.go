package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

const (
	// maxDigits is the number of significant digits that identify any float64.
	maxDigits = 17
	// Magnitudes in [1e-5, 1e16) are written without an exponent.
	minPlainExponent, maxPlainExponent = -5, 15
)

// AppendNumbers appends each value and the separator, in the shortest text that parses to the same float64 or
// float32. The text is that of strconv.AppendFloat; BenchmarkAppendNumbers compares their speed.
func AppendNumbers(dst []byte, values []float64, isFloat32 bool, separator byte) []byte {
	powers := getPowerTable()
	for _, v := range values {
		digits, exponent, ok := uint64(0), 0, false
		if !isFloat32 {
			digits, exponent, ok = findShortestDigits(v, powers)
		}
		if ok {
			dst = appendDecimal(dst, math.Signbit(v), digits, exponent)
		} else {
			dst = AppendNumber(dst, v, isFloat32)
		}
		dst = append(dst, separator)
	}
	return dst
}

// AppendNumber appends one value as [AppendNumbers] does, without a separator.
func AppendNumber(dst []byte, v float64, isFloat32 bool) []byte {
	format, bitSize := byte('f'), 64
	if size := math.Abs(v); size != 0 && size < math.Pow10(minPlainExponent) || size >= math.Pow10(maxPlainExponent+1) {
		format = 'e'
	}
	if isFloat32 {
		bitSize = 32
	}
	return strconv.AppendFloat(dst, v, format, -1, bitSize)
}

// findShortestDigits returns the shortest decimal that rounds to |v|, padded with zeros to maxDigits, and the
// exponent of its first digit. It fails if v is outside the table or a power of two, whose rounding interval is
// asymmetric, or if the 64 bits of the table cannot decide a comparison.
//
// It scales v by the power of ten that makes the interval 1 to 10 wide. That then holds at most one multiple of 10,
// which is the answer; otherwise the nearest integer is.
func findShortestDigits(v float64, powers *powerTable) (digits uint64, exponent int, ok bool) {
	const fractionBits, exponentBias, log10Of2 = 52, 1023, 315653 // log10Of2 is scaled by 2²⁰
	fraction := math.Float64bits(v) & (1<<fractionBits - 1)
	binaryExponent := int(math.Float64bits(v)<<1>>(fractionBits+1)) - exponentBias - fractionBits
	exponent = binaryExponent * log10Of2 >> 20
	index := uint(maxDecimalExponent - exponent)
	if fraction == 0 || index >= uint(len(powers)) {
		return 0, 0, false
	}
	scale := powers[index]
	shift := uint(64+binaryExponent+int(scale.exponent)) & 7 // 1 to 4
	mantissa := (1<<fractionBits | fraction) << shift
	integer, remainder := bits.Mul64(mantissa, scale.mantissa)

	// These are fixed-point numbers with 60 fraction bits.
	const half, ten = 1 << 59, 10 << 60
	tens := integer / 10 * 10
	aboveTens, radius, maxError := (integer-tens)<<60|remainder>>4, scale.mantissa>>((5-shift)&7), mantissa>>4+4
	if min(aboveTens-radius+maxError, aboveTens+radius-ten+maxError, remainder>>4-half+maxError) <= 2*maxError {
		return 0, 0, false
	}
	// The conditions are unpredictable, so they select by masks.
	isDown, isUp := -boolToUint(aboveTens < radius), -boolToUint(aboveTens+radius > ten)
	digits = (integer+remainder>>63)&^(isDown|isUp) | (tens+10&isUp)&(isDown|isUp)
	isShort := boolToUint(digits < 1e16)
	return digits * (1 + 9*isShort), exponent + maxDigits - 1 - int(isShort), true
}

// splitDigits is the inverse of parseDigits: it returns the eight digits of n, from 0 to 9, as little-endian bytes.
func splitDigits(n uint64) uint64 {
	word := n/10000 | n%10000<<32
	hundreds := word * 10486 >> 20 & 0x0000007f0000007f
	word = hundreds | (word-100*hundreds)<<16
	tens := word * 103 >> 10 & 0x000f000f000f000f
	return tens | (word-10*tens)<<8
}

// appendDecimal appends the result of findShortestDigits without its trailing zeros.
func appendDecimal(dst []byte, isNegative bool, digits uint64, exponent int) []byte {
	const zeros, maxBytes = '0' * 0x0101010101010101, 48 // Whole words are written beyond the end of the text.
	dst = slices.Grow(dst, maxBytes)
	dst = append(dst, '-')[:len(dst)+int(boolToUint(isNegative))]
	text := dst[len(dst):][:maxBytes-1]

	first, high, low := '0'+byte(digits/1e16), splitDigits(digits/1e8%1e8), splitDigits(digits%1e8)
	count := maxDigits - bits.LeadingZeros64(low)/8
	if low == 0 {
		count -= bits.LeadingZeros64(high) / 8
	}
	isPlain := minPlainExponent <= exponent && exponent <= maxPlainExponent
	start := 1
	if isPlain && exponent < 0 {
		start = 1 - exponent
	}
	binary.LittleEndian.PutUint64(text, zeros)
	text[start] = first
	binary.LittleEndian.PutUint64(text[start+1:], high+zeros)
	binary.LittleEndian.PutUint64(text[start+9:], low+zeros)
	if start > 1 {
		text[1] = '.'
		return dst[:len(dst)+start+count]
	}

	integerLength := 1
	if isPlain {
		integerLength += exponent
	}
	text[0] = first
	for i := 1; i < integerLength; i++ {
		text[i] = text[i+1]
	}
	text[integerLength] = '.'
	length := integerLength
	if count > integerLength {
		length = count + 1
	}
	if dst = dst[:len(dst)+length]; isPlain {
		return dst
	}
	sign, size := byte('+'), byte(exponent) // The table limits the exponent to two digits.
	if exponent < 0 {
		sign, size = '-', byte(-exponent)
	}
	return append(dst, 'e', sign, '0'+size/10, '0'+size%10)
}
