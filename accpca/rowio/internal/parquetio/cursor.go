package parquetio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// errRagged marks lists of different lengths. It adds nothing to a message.
var errRagged = errors.New("")

// cursor reads one leaf column, a page at a time, through all row groups.
type cursor struct {
	column *leaf
	file   *parquet.File
	group  int // the first row group not yet begun
	pages  parquet.Pages
	page   parquet.Page // the current page, whose memory numbers and levels may share

	// The unread part of the current page is in texts, or else in numbers and levels.
	texts   []string
	numbers numbers
	levels  []byte // the repetition levels; empty for a scalar
	buffer  []float64

	listCount int // the lists read so far
}

func (t *table) newCursor(column *leaf) *cursor { return &cursor{column: column, file: t.file} }

func (c *cursor) close() {
	parquet.Release(c.page)
	if c.page = nil; c.pages != nil {
		c.pages.Close()
		c.pages = nil
	}
}

// nextPage replaces c.page, or returns io.EOF.
func (c *cursor) nextPage() error {
	for {
		if c.pages == nil {
			if c.group == len(c.file.RowGroups()) {
				return io.EOF
			}
			index := c.column.Index()
			if err := checkPages(c.file, &c.file.Metadata().RowGroups[c.group].Columns[index].MetaData); err != nil {
				return err
			}
			c.pages = c.file.RowGroups()[c.group].ColumnChunks()[index].Pages()
			c.group++
		}
		page, err := c.pages.ReadPage()
		if err == nil {
			parquet.Release(c.page)
			c.page = page
			return input.CheckAllocation(page.NumValues(), int64(unsafe.Sizeof(parquet.Value{})))
		}
		if !errors.Is(err, io.EOF) {
			return fmt.Errorf("the Parquet file is corrupt: %w", err)
		}
		c.close()
	}
}

// refillNumbers reads pages until there is an unread number, or returns io.EOF.
func (c *cursor) refillNumbers() (err error) {
	for err == nil && c.numbers.count() == 0 {
		if err = c.nextPage(); err == nil {
			c.numbers, err = decodeNumbers(c.page, c.column, &c.buffer)
			c.levels = c.page.RepetitionLevels()
		}
	}
	return err
}

// appendTexts appends the next n scalars as labels.
func (c *cursor) appendTexts(dst []string, n int) ([]string, error) {
	if c.column.Column == nil {
		return append(dst, slices.Repeat([]string{c.column.constant}, n)...), nil
	}
	for len(c.texts) < n {
		if err := c.nextPage(); err != nil {
			return nil, err
		}
		formatValue := newLabelFormatter(c.column)
		if err := forEachValue(c.page, func(v parquet.Value) { c.texts = append(c.texts, formatValue(v)) }); err != nil {
			return nil, err
		}
	}
	dst, c.texts = append(dst, c.texts[:n]...), c.texts[n:]
	return dst, nil
}

// readScalars fills dst with the next numbers.
func (c *cursor) readScalars(dst []float64) error {
	if c.column.Column == nil {
		return errors.New("it is not stored in the file, so it cannot be a variable")
	}
	for len(dst) > 0 {
		if err := c.refillNumbers(); err != nil {
			return err
		}
		count := min(len(dst), c.numbers.count())
		c.numbers.moveTo(dst[:count])
		dst = dst[count:]
	}
	return nil
}

// appendRow appends the numbers of the next row to the empty slice row. A null or an empty list is one NaN. It
// may truncate a list that is longer than maxLength, but not to that length.
func (c *cursor) appendRow(row []float64, maxLength int) ([]float64, error) {
	for len(row) <= maxLength {
		if err := c.refillNumbers(); errors.Is(err, io.EOF) && len(row) > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		if c.column.MaxRepetitionLevel() == 0 {
			row = append(row, 0)
			c.numbers.moveTo(row)
			break
		}
		// A repetition level of 0 starts a list, which may continue on the next page.
		start := 1 - min(len(row), 1)
		count := len(c.levels)
		if i := bytes.IndexByte(c.levels[start:], 0); i >= 0 {
			count = start + i
		}
		row = slices.Grow(row, count)[:len(row)+count]
		c.numbers.moveTo(row[len(row)-count:])
		if c.levels = c.levels[count:]; len(c.levels) > 0 {
			break
		}
	}
	return row, nil
}

// readLists fills dst with lists of the given length. A null or empty list becomes a row of missing values.
func (c *cursor) readLists(dst []float64, length int) error {
	for row := range slices.Chunk(dst, length) {
		list, err := c.appendRow(row[:0], length)
		switch c.listCount++; {
		case err != nil:
			return err
		case len(list) == 1 && math.IsNaN(list[0]):
			fillWithNaN(row)
		case len(list) != length:
			return fmt.Errorf("the list in row %d has %d numbers, and the first has %d%w", c.listCount, len(list), length, errRagged)
		}
	}
	return nil
}

func fillWithNaN(row []float64) {
	for j := range row {
		row[j] = math.NaN()
	}
}

// findListLength returns the length of the first list that is not null or empty, or 0.
func (c *cursor) findListLength() (length int, err error) {
	for length <= schema.MaxColumns {
		if err := c.nextPage(); errors.Is(err, io.EOF) {
			return length, nil
		} else if err != nil {
			return 0, err
		}
		defined := c.page.DefinitionLevels()
		for i, level := range c.page.RepetitionLevels() {
			switch {
			case level == 0 && length > 0 && length <= schema.MaxColumns:
				return length, nil
			case level != 0:
				length = max(length, 1) + 1
			case length == 0 && int(defined[i]) == c.column.MaxDefinitionLevel():
				length = 1
			}
		}
	}
	return 0, fmt.Errorf("its lists are longer than the limit of %d", schema.MaxColumns)
}
