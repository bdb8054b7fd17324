package text

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
)

// Cursor reads the fields of the lines in Text. A field that does not have the requested syntax sets
// Failed.
type Cursor struct {
	Text              []byte
	Offset, lineStart int
	Delimiter         byte // 0 for any run of blanks
	Failed            bool
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

// SkipBlanks advances past spaces, tabs and carriage returns.
func (c *Cursor) SkipBlanks() {
	for isBlank(c.Text[c.Offset]) {
		c.Offset++
	}
}

// NextLine moves to the next line that is neither blank nor a comment.
func (c *Cursor) NextLine() bool {
	for c.Offset < len(c.Text) {
		c.SkipBlanks()
		if first := c.Text[c.Offset]; first > '%' || first != '\n' && first != '%' && first != '#' {
			c.lineStart = c.Offset
			return true
		}
		c.Offset += bytes.IndexByte(c.Text[c.Offset:], '\n') + 1
	}
	return false
}

// endField advances past a field that ends at offset end, and past its delimiter.
func (c *Cursor) endField(end int) {
	empty := end == c.Offset
	c.Offset = end
	c.SkipBlanks()
	if c.Delimiter != 0 && c.Text[c.Offset] == c.Delimiter {
		c.Offset++
		c.SkipBlanks()
	}
	c.Failed = c.Failed || empty || c.Offset == end && c.Text[end] != '\n'
}

// ReadIntegerPair reads two integers. It has a fast path for up to 8 digits each, separated by one
// blank.
func (c *Cursor) ReadIntegerPair() (a, b int64) {
	const wordBytes = 8
	if line := c.Text[c.Offset:]; len(line) > 3*wordBytes {
		a, m := parseDigits(binary.LittleEndian.Uint64(line))
		b, n := parseDigits(binary.LittleEndian.Uint64(line[m+1:]))
		if delimiter, end := line[m], m+1+n; m > 0 && n > 0 && (delimiter == ' ' || delimiter == '\t') {
			switch {
			case line[end] == '\n':
				c.Offset += end
				return int64(a), int64(b)
			case line[end] == delimiter && line[end+1] > ' ' && c.Delimiter == 0:
				c.Offset += end + 1
				return int64(a), int64(b)
			}
		}
	}
	return c.readInteger(), c.readInteger()
}

// ParseIntegerTriple parses a line at the start of text that is three integers of up to 8 digits, separated by single
// spaces. It returns the length of the line with its line feed, or 0 for any other line and near the end of the text.
func ParseIntegerTriple(text []byte) (a, b, c int64, length int) {
	const windowBytes = 64 // lets the compiler omit the bounds checks of masked offsets
	if len(text) < windowBytes {
		return 0, 0, 0, 0
	}
	line := (*[windowBytes]byte)(text)
	first, firstCount := parseDigits(binary.LittleEndian.Uint64(line[:]))
	secondStart := (firstCount + 1) & 31
	second, secondCount := parseDigits(binary.LittleEndian.Uint64(line[secondStart:]))
	thirdStart := (secondStart + secondCount + 1) & 31
	third, thirdCount := parseDigits(binary.LittleEndian.Uint64(line[thirdStart:]))
	end := (thirdStart + thirdCount) & 31
	if firstCount*secondCount*thirdCount == 0 || line[firstCount] != ' ' || line[secondStart+secondCount] != ' ' || line[end] != '\n' {
		return 0, 0, 0, 0
	}
	return int64(first), int64(second), int64(third), end + 1
}

// readInteger reads a non-negative integer, which may be in numpy.savetxt's notation: 5.0e+00.
func (c *Cursor) readInteger() int64 {
	v, end := parseInteger(c.Text, c.Offset)
	if next := c.Text[end]; next == '.' || next|0x20 == 'e' {
		if f, after := ParseFloat(c.Text, c.Offset, '.'); f == math.Trunc(f) && f < 1<<53 {
			v, end = int64(f), after
		}
	}
	c.endField(end)
	return v
}

// ReadFloat reads a finite number, or NaN.
func (c *Cursor) ReadFloat() float64 {
	v, end := ParseFloat(c.Text, c.Offset, '.')
	if end > c.Offset && c.Text[end] == '\n' {
		c.Offset = end
		return v
	}
	if end == c.Offset && bytes.EqualFold(c.Text[end:min(end+3, len(c.Text))], []byte("nan")) {
		v, end = math.NaN(), end+3
	}
	c.endField(end)
	return v
}

// ParseID parses a cell that is a non-negative integer of up to 18 digits, in any notation of ReadIntegerPair.
func ParseID(cell []byte) (int64, bool) {
	if len(cell) == 0 || cell[0]-'0' > 9 {
		return 0, false
	}
	var short [32]byte
	c := Cursor{Text: append(append(short[:0], cell...), '\n')}
	id := c.readInteger()
	return id, c.EndLine()
}

// EndLine reports whether the whole line was read without an error, and if so advances to the next.
func (c *Cursor) EndLine() bool {
	if c.Failed || c.Text[c.Offset] != '\n' {
		return false
	}
	c.Offset++
	return true
}

// NewSyntaxError reports that the current line of chunk does not have the expected syntax.
func (c *Cursor) NewSyntaxError(chunk Chunk, expected string) error {
	line, _, _ := bytes.Cut(c.Text[c.lineStart:], []byte{'\n'})
	return fmt.Errorf("line %d: %s is not %s", chunk.LineAt(c.lineStart), Quote(line), expected)
}
