// Package npy reads and writes the header of NumPy's npy format, and the npz archives of model files.
//
// The header is parsed here because memory mapping needs the offset of the data, and because a library
// reader allocates the size that a header declares before that size can be checked.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// Magic is the signature at the start of an npy file.
const Magic = "\x93NUMPY"

// A header is a prefix (Magic, two version bytes and a length field) followed by a Python dict literal.
const (
	lengthFieldOffset = len(Magic) + 2
	shortPrefixBytes  = lengthFieldOffset + 2 // in version 1
	longPrefixBytes   = lengthFieldOffset + 4 // in versions 2 and 3
	maxDictBytes      = 1 << 16
)

// Header describes an array.
type Header struct {
	Dtype   string // NumPy's type string, such as "<f8"; empty for a structured type
	Fortran bool   // column-major order
	Shape   []int
	Length  int64 // header size in bytes, which is the offset of the data
}

var (
	dtypePattern = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	orderPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapePattern = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
)

// classifyHeaderError returns err if it is an I/O error other than EOF, and otherwise reports a corrupt header.
func classifyHeaderError(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the npy header is corrupt or truncated")
	}
	return err
}

// ReadHeader reads a header and leaves r at the first byte of the data.
func ReadHeader(r io.Reader) (Header, error) {
	var prefix [longPrefixBytes]byte
	if _, err := io.ReadFull(r, prefix[:shortPrefixBytes]); err != nil || string(prefix[:len(Magic)]) != Magic {
		return Header{}, classifyHeaderError(err)
	}
	prefixBytes := shortPrefixBytes
	switch version := prefix[len(Magic)]; version {
	case 1:
	case 2, 3:
		prefixBytes = longPrefixBytes
	default:
		return Header{}, fmt.Errorf("npy version %d is not supported; expected 1, 2 or 3", version)
	}
	_, err := io.ReadFull(r, prefix[shortPrefixBytes:prefixBytes])
	dictBytes := binary.LittleEndian.Uint32(prefix[lengthFieldOffset:])
	if err != nil || dictBytes > maxDictBytes {
		return Header{}, classifyHeaderError(err)
	}
	dict := make([]byte, dictBytes)
	_, err = io.ReadFull(r, dict)
	dtype, order, shape := dtypePattern.FindSubmatch(dict), orderPattern.FindSubmatch(dict), shapePattern.FindSubmatch(dict)
	if err != nil || dtype == nil || order == nil || shape == nil {
		return Header{}, classifyHeaderError(err)
	}
	h := Header{Dtype: string(dtype[1]), Fortran: string(order[1]) == "True", Length: int64(prefixBytes) + int64(dictBytes)}
	for digits := range bytes.FieldsFuncSeq(shape[1], func(r rune) bool { return r < '0' || r > '9' }) {
		length, err := strconv.Atoi(string(digits))
		if err != nil {
			return Header{}, fmt.Errorf("the npy header declares a dimension of %.30s, which overflows an integer", digits)
		}
		h.Shape = append(h.Shape, length)
	}
	return h, nil
}

// NewHeader returns the version 1 header of a C-order array with at most two dimensions. Its length
// does not depend on the shape, so it can be overwritten once the number of rows is known.
func NewHeader(dtype string, shape ...int) []byte {
	const dictBytes = 128 - shortPrefixBytes
	var dimensions []byte
	for _, length := range shape {
		dimensions = fmt.Appendf(dimensions, "%d, ", length)
	}
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", dtype, dimensions)
	return fmt.Appendf(nil, "%s\x01\x00%c\x00%-*s\n", Magic, dictBytes, dictBytes-1, dict)
}
