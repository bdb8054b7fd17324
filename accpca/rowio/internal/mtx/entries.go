package mtx

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
	"github.com/accpca/toolkit/accpca/rows"
)

// entryList holds entries in file order, with row indices i and column indices j.
type entryList struct {
	i, j   []int32
	values []float64
}

func (h *header) readEntries(ctx context.Context, source *input.Text) (*entryList, error) {
	scanner, err := source.Scan(ctx, h.lineCount)
	if err != nil {
		return nil, err
	}
	capacity := min(h.entryCount, max(4*int64(source.EstimateLineCount()), 0)) // The header may overstate the count.
	if h.symmetrySign != 0 && !h.isDense {
		capacity *= 2
	}
	entries := &entryList{values: kernel.Make[float64](int(capacity))[:0]}
	if !h.isDense {
		entries.i, entries.j = kernel.Make[int32](int(capacity))[:0], kernel.Make[int32](int(capacity))[:0]
	}
	for part, err := range text.Parse(ctx, scanner, source.Workers, h.parse) {
		if err != nil {
			return nil, err
		}
		entries.i, entries.j, entries.values = append(entries.i, part.i...), append(entries.j, part.j...), append(entries.values, part.values...)
		if int64(len(entries.values)) > h.entryCount {
			return nil, fmt.Errorf("the header declares %d entries, and the file has more", h.entryCount)
		}
	}
	if int64(len(entries.values)) < h.entryCount {
		return nil, fmt.Errorf("the header declares %d entries, but the file ends after %d", h.entryCount, len(entries.values))
	}
	return entries, nil
}

func (h *header) parse(chunk text.Chunk, part *entryList) error {
	*part = entryList{part.i[:0], part.j[:0], part.values[:0]}
	for c := (text.Cursor{Text: chunk.Text}); ; {
		if h.isInteger && !h.isDense {
			c.Offset += h.parseIntegerEntries(c.Text[c.Offset:], part)
		}
		if !c.NextLine() {
			return nil
		}
		v := 1.0
		if !h.isDense {
			i, j := c.ReadIntegerPair()
			if !c.Failed && (i < 1 || i > h.rows || j < 1 || j > h.cols) {
				return fmt.Errorf("line %d: entry (%d, %d) is outside the %d×%d matrix, whose indices start at 1", chunk.LineAt(c.Offset), i, j, h.rows, h.cols)
			}
			part.i, part.j = append(part.i, int32(i-1)), append(part.j, int32(j-1))
		}
		if !h.isPattern {
			v = c.ReadFloat()
		}
		if part.values = append(part.values, v); !c.EndLine() {
			return c.NewSyntaxError(chunk, h.expectedSyntax())
		}
	}
}

// parseIntegerEntries is the fast path for counts. It returns the length of the leading lines that it has parsed.
func (h *header) parseIntegerEntries(lines []byte, part *entryList) (offset int) {
	entries := *part
	for {
		i, j, count, length := text.ParseIntegerTriple(lines[offset:])
		if length == 0 || i < 1 || i > h.rows || j < 1 || j > h.cols {
			*part = entries
			return offset
		}
		entries.i, entries.j, entries.values = append(entries.i, int32(i-1)), append(entries.j, int32(j-1)), append(entries.values, float64(count))
		offset += length
	}
}

func (h *header) expectedSyntax() string {
	switch {
	case h.isDense:
		return "one finite number"
	case h.isPattern:
		return "a row and a column"
	}
	return "a row, a column and a finite number"
}

// newDense arranges values in column-major order; of a symmetric matrix they are the lower triangle.
func (h *header) newDense(values []float64) mat.Matrix {
	r, c := int(h.rows), int(h.cols)
	if r == 0 {
		return rows.NewDense32(0, c, nil)
	}
	if h.symmetrySign == 0 {
		return mat.DenseCopyOf(mat.NewDense(c, r, values).T())
	}
	x := mat.NewDense(r, c, nil)
	for j := range c {
		for i := j + (1-int(h.symmetrySign))/2; i < r; i++ {
			x.Set(j, i, h.symmetrySign*values[0])
			x.Set(i, j, values[0])
			values = values[1:]
		}
	}
	return x
}

// newCSRFromSorted builds a CSR matrix on j and values without copying. The row indices i must be sorted.
func newCSRFromSorted(r, c int64, i, j []int32, values []float64) (*rows.CSR, error) {
	rowOffsets, next := make([]int, r+1), 0
	for row := range int32(r) {
		for next < len(i) && i[next] == row {
			next++
		}
		rowOffsets[row+1] = next
	}
	return rows.NewCSR(int(r), int(c), rowOffsets, j, values)
}

func (h *header) newSparse(entries *entryList) (mat.Matrix, error) {
	switch {
	case h.symmetrySign != 0:
		return h.newSymmetricCSR(entries)
	case slices.IsSorted(entries.i):
		return newCSRFromSorted(h.rows, h.cols, entries.i, entries.j, entries.values)
	case slices.IsSorted(entries.j):
		x, err := newCSRFromSorted(h.cols, h.rows, entries.j, entries.i, entries.values)
		return x.T(), err
	}
	return rows.FromEntries(int(h.rows), int(h.cols), entries.i, entries.j, entries.values)
}

// newSymmetricCSR builds the whole matrix from one stored triangle.
func (h *header) newSymmetricCSR(entries *entryList) (*rows.CSR, error) {
	hasUpper, hasLower := false, false
	for e, v := range entries.values {
		i, j := entries.i[e], entries.j[e]
		hasUpper, hasLower = hasUpper || i < j, hasLower || i > j
		if i != j {
			entries.i, entries.j, entries.values = append(entries.i, j), append(entries.j, i), append(entries.values, h.symmetrySign*v)
		}
	}
	x, err := rows.FromEntries(int(h.rows), int(h.cols), entries.i, entries.j, entries.values)
	if err == nil && hasUpper && hasLower && x.NNZ() < len(entries.values) {
		return nil, errors.New(`the banner says that one triangle is stored, but both have entries; if the file is the whole matrix, the banner should say "general"`)
	}
	return x, err
}
