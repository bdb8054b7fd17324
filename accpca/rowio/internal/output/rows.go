// Package output encodes rows as delimited text or npy.
package output

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/atomicfile"
	"github.com/accpca/toolkit/accpca/internal/npy"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
	"github.com/accpca/toolkit/accpca/rows"
)

// rowEncoder appends row i of a table to dst. row holds its values.
type rowEncoder func(dst []byte, table *rows.Table, i int, row []float64) []byte

// encode writes the header of the first batch, and then all rows. It returns their shape.
func encode(ctx context.Context, w io.Writer, s rows.Stream, header func(*rows.Table) []byte, encodeRow rowEncoder) (n, d int, err error) {
	labelCount, buffers := -1, make([]chunkBuffer, runtime.GOMAXPROCS(0))
	for batch, err := range s.Batches(ctx) {
		if err != nil {
			return 0, 0, err
		}
		table, err := asTable(batch)
		if err != nil {
			return 0, 0, err
		}
		r, c := table.Dims()
		if labelCount < 0 {
			d, labelCount = c, len(table.Labels)
			if _, err := w.Write(header(table)); err != nil {
				return 0, 0, err
			}
		}
		if r > 0 && (c != d || len(table.Labels) != labelCount) {
			return 0, 0, fmt.Errorf("a batch has %d columns and %d labels, and the first had %d and %d", c, len(table.Labels), d, labelCount)
		}
		if err := writeRows(ctx, w, table, encodeRow, buffers); err != nil {
			return 0, 0, err
		}
		n += r
	}
	return n, d, ctx.Err()
}

func asTable(x mat.Matrix) (*rows.Table, error) {
	table, isTable := x.(*rows.Table)
	if value, isValue := x.(rows.Table); isValue {
		table = &value
	} else if !isTable {
		table = &rows.Table{Matrix: x}
	}
	n, d := table.Dims()
	if table.Columns != nil && len(table.Columns) != d {
		return nil, fmt.Errorf("the table has %d column names for %d columns", len(table.Columns), d)
	}
	for _, label := range table.Labels {
		if len(label.Values) != n {
			return nil, fmt.Errorf("label %q has %d values for %d rows", label.Name, len(label.Values), n)
		}
	}
	return table, nil
}

// chunkBuffer is the memory of one worker of writeRows.
type chunkBuffer struct {
	values []float64
	text   []byte
	err    error
}

// writeRows formats chunks of rows in parallel, and writes them in order.
func writeRows(ctx context.Context, w io.Writer, table *rows.Table, encodeRow rowEncoder, buffers []chunkBuffer) error {
	const chunkValueCount = 1 << 14
	n, d := table.Dims()
	chunkRows := max(chunkValueCount/max(d, 1), 1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := parallel.Run(ctx, len(buffers), (n+chunkRows-1)/chunkRows, func(worker, task int) {
		buffer, first := &buffers[worker], task*chunkRows
		count := min(chunkRows, n-first)
		buffer.values, buffer.err = schema.CopyRows(buffer.values, table.Matrix, first, count)
		encoded := buffer.text[:0] // a local copy, because adjacent buffers share a cache line
		for i := range count {
			encoded = encodeRow(encoded, table, first+i, buffer.values[i*d:][:d])
		}
		buffer.text = encoded
	}, func(worker int) {
		buffer := &buffers[worker]
		if buffer.err == nil && ctx.Err() == nil {
			_, buffer.err = w.Write(buffer.text)
		}
		if buffer.err != nil {
			cancel(buffer.err)
		}
	})
	return cmp.Or(context.Cause(ctx), err)
}

// WriteDelimited writes delimited text.
func WriteDelimited(ctx context.Context, w io.Writer, separator byte, s rows.Stream) error {
	header := func(table *rows.Table) (line []byte) {
		if table.Columns == nil && table.Labels == nil {
			return nil
		}
		var names []string
		for _, label := range table.Labels {
			names = append(names, label.Name)
		}
		_, d := table.Dims()
		for j := range d {
			names = append(names, (&schema.Layout{Names: table.Columns}).Name(j))
		}
		// Quotes tell the reader that names such as 400, 410 are a header and not a row of data.
		quoteAll := slices.ContainsFunc(names, func(name string) bool { return text.IsNumeric([]byte(name)) })
		for _, name := range names {
			line = append(appendText(line, name, quoteAll), separator)
		}
		return endLine(line, separator)
	}
	_, _, err := encode(ctx, w, s, header, func(line []byte, table *rows.Table, i int, row []float64) []byte {
		for _, label := range table.Labels {
			line = append(appendText(line, label.Values[i], false), separator)
		}
		return endLine(text.AppendNumbers(line, row, schema.IsFloat32(table.Matrix), separator), separator)
	})
	return err
}

func endLine(line []byte, separator byte) []byte {
	return append(bytes.TrimSuffix(line, []byte{separator}), '\n')
}

// appendText appends a cell, escaped so that a spreadsheet does not evaluate it. It quotes a cell that
// contains any common separator, because a spreadsheet may assume another one.
func appendText(line []byte, cell string, alwaysQuote bool) []byte {
	cell = text.EscapeFormula(cell)
	if !alwaysQuote && !strings.ContainsAny(cell, ",;\t\"\r\n") && !strings.HasPrefix(cell, "#") {
		return append(line, cell...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}

// WriteNpy writes float64 npy. The header holds the row count, which is known only at the end, so the
// rows pass through a temporary file unless w is seekable.
func WriteNpy(ctx context.Context, w io.Writer, s rows.Stream) (err error) {
	if file, ok := w.(*atomicfile.File); ok {
		return writeNpySeekable(ctx, file, s)
	}
	file, release, err := input.CreateTemporaryFile()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, release()) }()
	if err := writeNpySeekable(ctx, file, s); err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(file, 0, math.MaxInt64))
	return err
}

func writeNpySeekable(ctx context.Context, file interface {
	io.WriteSeeker
	io.WriterAt
}, s rows.Stream) error {
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if _, err := file.Write(npy.NewHeader("<f8", 0, 0)); err != nil {
		return err
	}
	n, d, err := encode(ctx, file, s, func(*rows.Table) []byte { return nil }, func(dst []byte, _ *rows.Table, _ int, row []float64) []byte {
		dst = slices.Grow(dst, 8*len(row))
		for _, v := range row {
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
		}
		return dst
	})
	if err == nil {
		_, err = file.WriteAt(npy.NewHeader("<f8", n, d), start)
	}
	return err
}
