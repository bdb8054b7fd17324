//go:build !purego

package text

import "golang.org/x/sys/cpu"

const vectorBytes = 32

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 // Such processors also have LZCNT.

// parseFieldsSIMD is [ParseFields] for a dst that is not empty, except that it may stop at any field.
func parseFieldsSIMD(dst []float64, text []byte, offset int, syntax FieldSyntax) (count, next int) {
	if !hasAVX2 || offset < vectorBytes {
		return 0, offset
	}
	return parseFieldsAVX2(dst, text, offset, getPowerTable(), syntax)
}

// parseFieldsAVX2 reads up to vectorBytes before offset.
//
//go:noescape
func parseFieldsAVX2(dst []float64, text []byte, offset int, powers *powerTable, syntax FieldSyntax) (count, next int)
