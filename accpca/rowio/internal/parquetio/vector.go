package parquetio

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// vectorFields are the fields of a Spark ML vector. The type is 0 for a sparse vector and 1 for a dense
// one, which has only values.
var vectorFields = []string{"type", "size", "indices", "values"}

// maxDenseVectorSize is the size above which vectors are loaded as a sparse matrix.
const maxDenseVectorSize = 4096

// findVector returns the leaf of the values if node is a Spark ML vector, and otherwise nil.
func (t *table) findVector(node *parquet.Column) *leaf {
	if node.MaxRepetitionLevel() > 0 || !slices.EqualFunc(node.Columns(), vectorFields, func(c *parquet.Column, name string) bool { return c.Name() == name }) {
		return nil
	}
	var fields []*leaf
	for _, field := range node.Columns() {
		for !field.Leaf() {
			field = field.Columns()[0]
		}
		fields = append(fields, t.newLeaf(field))
	}
	values := *fields[len(fields)-1]
	values.name, values.vector = node.Path()[0], fields
	return &values
}

func (t *table) isSparse() bool {
	return t.list != nil && t.list.vector != nil && t.listLength > maxDenseVectorSize
}

// rowCursor reads a leaf one row at a time.
type rowCursor struct {
	*cursor
	row []float64
}

// advanceRow sets c.row to the values of the next row.
func (c *rowCursor) advanceRow() (err error) {
	if c.row, err = c.appendRow(c.row[:0], schema.MaxColumns); err != nil {
		return fmt.Errorf("reading a vector: %v", err) //nolint:errorlint // An io.EOF here is not the end of the rows.
	}
	if len(c.row) > schema.MaxColumns {
		return fmt.Errorf("a vector is longer than the limit of %d", schema.MaxColumns)
	}
	return nil
}

// vectorReader reads the fields of vectorFields together.
type vectorReader []*rowCursor

func (t *table) newVectorReader(list *leaf) (r vectorReader) {
	for _, field := range list.vector {
		r = append(r, &rowCursor{cursor: t.newCursor(field)})
	}
	return r
}

func (r vectorReader) close() {
	for _, c := range r {
		c.close()
	}
}

// next calls set for each stored element of the next vector, and returns its size, which is 0 for a null.
// A size other than expectedSize is an error, unless that is 0.
func (r vectorReader) next(expectedSize int, set func(index int, value float64)) (size int, err error) {
	defer recoverFromPanic(&err)
	for _, c := range r {
		if err := c.advanceRow(); err != nil {
			return 0, err
		}
	}
	kind, declaredSize, indices, values := r[0].row[0], r[1].row[0], r[2].row, r[3].row
	switch {
	case math.IsNaN(kind):
		return 0, nil
	case kind != 0:
		declaredSize, indices = float64(len(values)), nil
	case math.IsNaN(indices[0]):
		values = nil
	}
	if !(declaredSize >= 0 && declaredSize <= math.MaxInt32) || expectedSize > 0 && int(declaredSize) != expectedSize {
		return 0, fmt.Errorf("a vector has the size %v, and the first has %d", declaredSize, expectedSize)
	}
	for e, value := range values {
		switch {
		case indices == nil:
			set(e, value)
		case len(indices) == len(values) && indices[e] >= 0 && indices[e] < declaredSize:
			set(int(indices[e]), value)
		default:
			return 0, fmt.Errorf("the indices of a sparse vector do not match its size %v and its %d values", declaredSize, len(values))
		}
	}
	return int(declaredSize), nil
}

func (t *table) findVectorSize(list *leaf) (size int, err error) {
	r := t.newVectorReader(list)
	defer r.close()
	for row := int64(0); row < t.file.NumRows() && size == 0 && err == nil; row++ {
		size, err = r.next(0, func(int, float64) {})
	}
	return size, err
}

// readDense fills dst with vectors of the given size. A null vector is a row of missing values.
func (r vectorReader) readDense(dst []float64, size int) error {
	clear(dst)
	for row := range slices.Chunk(dst, size) {
		actualSize, err := r.next(size, func(index int, value float64) { row[index] = value })
		if err != nil {
			return err
		}
		if actualSize == 0 {
			fillWithNaN(row)
		}
	}
	return nil
}

// readSparse loads the vectors as a sparse matrix, and the scalars as its labels. A null vector is a
// row with a missing value.
func (d *dataset) readSparse(ctx context.Context) (*schema.Source, error) {
	var matrix schema.SparseRows
	matrix.Reset(d.Width)
	err := d.forEachTable(ctx, func(t *table) error {
		if !t.isSparse() {
			return fmt.Errorf("%w: its vectors have another size", schema.ErrLayoutMismatch)
		}
		r := t.newVectorReader(t.list)
		defer r.close()
		for range t.file.NumRows() {
			size, err := r.next(d.first.listLength, matrix.Add)
			if size == 0 {
				matrix.Add(0, math.NaN())
			}
			if err := cmp.Or(err, matrix.EndRow(), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for batch, err := range d.batches(ctx, schema.NewLabelPlan(d.Width)) {
		if err != nil {
			return nil, err
		}
		for i, labels := range batch.Labels {
			matrix.Labels[i] = append(matrix.Labels[i], labels...)
		}
	}
	return matrix.NewSource(d.first.listLength, d.Names)
}
