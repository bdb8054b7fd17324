package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// encodingSignature starts an encoded table. Its last byte is the version of the encoding.
const encodingSignature = 0x726f7701

// The storage types of an encoded matrix.
const (
	storedDense64 = iota
	storedDense32
	storedCSR
	storedMapped
)

// WriteTo writes the table in a binary encoding that [ViewTable] reads. It is meant for caches: it has the
// machine's byte order, and may change between releases. The contents of a [Mapped] matrix are included.
func (t *Table) WriteTo(w io.Writer) (int64, error) {
	x, err := t.validate()
	if err != nil {
		return 0, err
	}
	s := &sectionWriter{w: w}
	s.writeInts(encodingSignature)
	if err := writeMatrix(s, x); err != nil {
		return s.byteCount, err
	}
	s.writeStrings(t.Columns)
	writeSection(s, t.Weights)
	s.writeInts(t.RowNumbers...)
	var labelNames []string
	for _, label := range t.Labels {
		labelNames = append(labelNames, label.Name)
	}
	s.writeStrings(labelNames)
	for _, label := range t.Labels {
		s.writeStrings(label.Values)
	}
	return s.byteCount, s.err
}

// writeMatrix writes the storage type and the shape of a result of resolveStorage, and then its arrays.
func writeMatrix(s *sectionWriter, x mat.Matrix) error {
	r, c := x.Dims()
	switch x := x.(type) {
	case *mat.Dense:
		s.writeInts(storedDense64, r, c)
		writeSection(s, contiguousValues(x))
	case *Dense32:
		s.writeInts(storedDense32, r, c)
		writeSection(s, x.data)
	case *CSR:
		s.writeInts(storedCSR, r, c)
		s.writeInts(x.starts...)
		writeSection(s, x.columns)
		writeSection(s, x.values)
	case *Mapped:
		flags := map[bool]uint8{true: 1}
		s.writeInts(storedMapped, r, c)
		writeSection(s, []uint8{uint8(x.layout.Element), flags[x.layout.BigEndian], flags[x.layout.ColumnMajor]})
		return x.WithBytes(func(data []byte) error {
			writeSection(s, data[:r*c*x.layout.Element.Size()])
			return nil
		})
	}
	return nil
}

// ViewTable decodes the bytes that [Table.WriteTo] wrote. If data is aligned to 8 bytes, as a memory-mapped
// file is, the matrix and the weights share its memory.
func ViewTable(data []byte) (*Table, error) {
	if _, aligned := viewAs[int64](data); !aligned {
		data = cloneAligned(data)
	}
	s := &sectionReader{data: data}
	if !slices.Equal(s.readInts(), []int{encodingSignature}) {
		return nil, errors.New("the data is not a table that this release encoded on this type of machine")
	}
	x, matrixErr := readMatrix(s)
	t := &Table{Matrix: x, Columns: s.readStrings(), Weights: readSection[float64](s), RowNumbers: s.readInts()}
	for _, name := range s.readStrings() {
		t.Labels = append(t.Labels, Label{name, s.readStrings()})
	}
	if s.isCorrupt || len(s.data) > 0 {
		return nil, errCorruptEncoding
	}
	if _, err := t.validate(); matrixErr != nil || err != nil {
		return nil, fmt.Errorf("%w: %w", errCorruptEncoding, cmp.Or(matrixErr, err))
	}
	return t, nil
}

func cloneAligned(data []byte) []byte {
	clone := asBytes(kernel.MakeUninitialized[float64](len(data)/sectionAlignment + 1))
	return clone[:copy(clone, data)]
}

func readMatrix(s *sectionReader) (mat.Matrix, error) {
	header := s.readInts()
	if len(header) != 3 || slices.Min(header) < 0 {
		return nil, fmt.Errorf("the matrix header has %d fields or a negative one", len(header))
	}
	storage, r, c := header[0], header[1], header[2]
	matchesShape := func(length int) bool { return float64(length) == float64(r)*float64(c) }
	switch storage {
	case storedDense64:
		if values := readSection[float64](s); r+c == 0 {
			return new(mat.Dense), nil
		} else if len(values) > 0 && matchesShape(len(values)) {
			return mat.NewDense(r, c, values), nil
		}
	case storedDense32:
		if values := readSection[float32](s); matchesShape(len(values)) {
			return NewDense32(r, c, values), nil
		}
	case storedCSR:
		return NewCSR(r, c, s.readInts(), readSection[int32](s), readSection[float64](s))
	case storedMapped:
		if flags := readSection[uint8](s); len(flags) == 3 {
			return NewMapped(readSection[uint8](s), Layout{r, c, Element(flags[0]), flags[1] == 1, flags[2] == 1}, nil)
		}
	}
	return nil, fmt.Errorf("the arrays do not match a %d×%d matrix of storage type %d", r, c, storage)
}

// MarshalBinary returns the bytes that [Table.WriteTo] writes. It lets gob, and therefore GoNB's cache,
// encode a table.
func (t Table) MarshalBinary() ([]byte, error) {
	byteCount, err := t.WriteTo(io.Discard) // does not read the matrix
	if err != nil {
		return nil, err
	}
	buffer := bytes.NewBuffer(asBytes(kernel.MakeUninitialized[float64](int(byteCount / sectionAlignment)))[:0])
	_, err = t.WriteTo(buffer)
	return buffer.Bytes(), err
}

// UnmarshalBinary replaces t with a copy of the table in data. After an error t is unchanged.
func (t *Table) UnmarshalBinary(data []byte) error {
	decoded, err := ViewTable(cloneAligned(data))
	if err == nil {
		*t = *decoded
	}
	return err
}

// unmarshalMatrix replaces *m with the matrix of an encoded table.
func unmarshalMatrix[T any](m *T, data []byte) error {
	var t Table
	if err := t.UnmarshalBinary(data); err != nil {
		return err
	}
	decoded, ok := any(t.Matrix).(*T)
	if !ok {
		return fmt.Errorf("the encoded matrix is a %T, expected a %T", t.Matrix, m)
	}
	*m = *decoded
	return nil
}

// MarshalBinary is [Table.MarshalBinary] for the matrix alone.
func (m *CSR) MarshalBinary() ([]byte, error) { return Table{Matrix: m}.MarshalBinary() }

// UnmarshalBinary replaces m with a copy of the matrix that [CSR.MarshalBinary] encoded.
func (m *CSR) UnmarshalBinary(data []byte) error { return unmarshalMatrix(m, data) }

// MarshalBinary is [Table.MarshalBinary] for the matrix alone.
func (m *Dense32) MarshalBinary() ([]byte, error) { return Table{Matrix: m}.MarshalBinary() }

// UnmarshalBinary replaces m with a copy of the matrix that [Dense32.MarshalBinary] encoded.
func (m *Dense32) UnmarshalBinary(data []byte) error { return unmarshalMatrix(m, data) }
