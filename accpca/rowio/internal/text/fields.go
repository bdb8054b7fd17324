package text

// FieldSyntax describes a run of numeric fields.
type FieldSyntax struct {
	Separator, DecimalMark byte
	// LastTerminators are the bytes that may follow the last field in place of Separator.
	LastTerminators [2]byte
}

// ParseFields fills dst from the fields at text[offset:], as [ParseFloat] parses them after any spaces. It
// stops at the first field that is not a number directly followed by its terminator, and returns the count of
// parsed fields and the offset after their last terminator. The text must end in a line feed.
func ParseFields(dst []float64, text []byte, offset int, syntax FieldSyntax) (count, next int) {
	for {
		parsedCount, start := parseFieldsSIMD(dst[count:], text, offset, syntax)
		if count, offset = count+parsedCount, start; count == len(dst) {
			return count, offset
		}
		for text[start] == ' ' {
			start++
		}
		v, end := ParseFloat(text, start, syntax.DecimalMark)
		isTerminated := text[end] == syntax.Separator
		if count == len(dst)-1 {
			isTerminated = text[end] == syntax.LastTerminators[0] || text[end] == syntax.LastTerminators[1]
		}
		if end == start || !isTerminated {
			return count, offset
		}
		dst[count] = v
		if count, offset = count+1, end+1; count == len(dst) {
			return count, offset
		}
	}
}
