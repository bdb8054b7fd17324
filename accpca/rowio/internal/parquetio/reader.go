package parquetio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/rowio/internal/pipeline"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// reader assembles rows from the columns that a plan selects.
type reader struct {
	*table
	plan       *schema.Plan
	sources    []columnSource // one for each leaf that is needed
	offsets    []int          // by scalar column: its index among the numeric scalars of a block
	isListOnly bool           // the variables are the elements of the list, in order

	numericCount int // the scalar columns that are read as numbers
}

// columnSource reads the next rows of one leaf into a block.
type columnSource struct {
	name  string
	read  func(*rowBlock) error
	close func()
}

// rowBlock holds consecutive rows, first as the file stores them and then as a batch.
type rowBlock struct {
	schema.Batch
	scalars []float64 // column-major
	lists   []float64 // row-major
}

func (block *rowBlock) scalarColumn(offset int) []float64 {
	return block.scalars[offset*block.Rows:][:block.Rows]
}

func (t *table) newReader(plan *schema.Plan) *reader {
	r := &reader{table: t, plan: plan, offsets: make([]int, len(t.scalars))}
	r.isListOnly = t.list != nil && len(plan.Variables) == t.listLength && slices.IsSorted(plan.Variables) && plan.Variables[0] == len(t.scalars)
	hasList := false
	for i, column := range slices.Concat(plan.Labels, plan.Variables, []int{plan.Weight}) {
		switch {
		case column < 0:
		case column < len(t.scalars) && i < len(plan.Labels) && t.isReadAsText(column):
			r.addCursor(t.scalars[column], func(c *cursor, block *rowBlock) (err error) {
				block.Labels[i], err = c.appendTexts(block.Labels[i], block.Rows)
				return err
			})
		case column < len(t.scalars):
			r.offsets[column] = r.numericCount
			r.numericCount++
			r.addCursor(t.scalars[column], func(c *cursor, block *rowBlock) error { return c.readScalars(block.scalarColumn(r.offsets[column])) })
		case !hasList:
			hasList = true
			r.addList()
		}
	}
	return r
}

// isReadAsText reports whether the cursor formats the labels of a column, a whole page at a time. Floats and
// list elements are read as numbers, and formatted only for the rows of a batch.
func (t *table) isReadAsText(column int) bool {
	if column >= len(t.scalars) {
		return false
	}
	l := t.scalars[column]
	return l.Column == nil || l.Type().Kind() != parquet.Double && l.Type().Kind() != parquet.Float
}

func (r *reader) addCursor(column *leaf, read func(*cursor, *rowBlock) error) {
	c := r.newCursor(column)
	r.sources = append(r.sources, columnSource{column.name, func(block *rowBlock) error { return read(c, block) }, c.close})
}

func (r *reader) addList() {
	resizeLists := func(block *rowBlock) []float64 {
		block.lists = resize(block.lists, block.Rows*r.listLength)
		return block.lists
	}
	if r.list.vector == nil {
		r.addCursor(r.list, func(c *cursor, block *rowBlock) error { return c.readLists(resizeLists(block), r.listLength) })
		return
	}
	vectors := r.newVectorReader(r.list)
	r.sources = append(r.sources, columnSource{r.list.name, func(block *rowBlock) error { return vectors.readDense(resizeLists(block), r.listLength) }, vectors.close})
}

func resize(values []float64, length int) []float64 { return slices.Grow(values[:0], length)[:length] }

// batches decodes the columns in parallel, while earlier rows are transposed and used.
func (r *reader) batches(ctx context.Context) iter.Seq2[*rowBlock, error] {
	const batchValueCount, minBatchRows, blockCount = 1 << 17, 16, 3
	batchRows, remainingRows := max(batchValueCount/max(r.Width, 1), minBatchRows), int(r.file.NumRows())
	return pipeline.Stages[rowBlock]{
		Read: func(block *rowBlock) error {
			if remainingRows == 0 {
				return io.EOF
			}
			block.Reset(r.plan)
			block.Rows = min(batchRows, remainingRows)
			remainingRows -= block.Rows
			return r.readColumns(ctx, block)
		},
		Decode: r.assembleRows, Workers: min(r.options.Workers, blockCount), ItemCount: blockCount,
	}.Run(ctx)
}

func (r *reader) close() {
	for _, source := range r.sources {
		source.close()
	}
}

func (r *reader) readColumns(ctx context.Context, block *rowBlock) error {
	block.scalars = resize(block.scalars, r.numericCount*block.Rows)
	errs := make([]error, len(r.sources))
	err := parallel.Run(ctx, r.options.Workers, len(r.sources), func(_, i int) { errs[i] = r.readColumn(r.sources[i], block) }, nil)
	return cmp.Or(err, cmp.Or(errs...))
}

func (r *reader) readColumn(source columnSource, block *rowBlock) error {
	err := func() (err error) {
		defer recoverFromPanic(&err)
		return source.read(block)
	}()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errRagged):
		return option.Errorf("column %q: %w; to read the other columns, use %v", source.name, err, schema.Extend(option.Drop, r.options.Drop, source.name))
	case errors.Is(err, io.EOF):
		err = errors.New("the Parquet file is corrupt: the column has fewer rows than the footer declares")
	}
	return fmt.Errorf("column %q: %w", source.name, err)
}

// assembleRows completes the batch of a block.
func (r *reader) assembleRows(block *rowBlock) error {
	for i, column := range r.plan.Labels {
		if !r.isReadAsText(column) {
			for _, v := range r.gather(nil, block, []int{column}) {
				block.Labels[i] = append(block.Labels[i], schema.FormatLabel(v, r.fitsFloat32(column)))
			}
		}
	}
	if r.plan.Weight >= 0 {
		block.Weights = r.gather(block.Weights, block, []int{r.plan.Weight})
	}
	switch variables := r.plan.Variables; {
	case r.isListOnly:
		block.Values = block.lists
	case r.list == nil && len(variables) > 0: // The variables are adjacent in block.scalars.
		width := len(variables)
		block.Values = resize(block.Values, block.Rows*width)
		kernel.Transpose(kernel.Mat[float64]{Data: block.Values, Rows: block.Rows, Cols: width, Stride: width},
			kernel.Mat[float64]{Data: block.scalars[r.offsets[variables[0]]*block.Rows:], Rows: width, Cols: block.Rows, Stride: block.Rows})
	default:
		block.Values = r.gather(block.Values, block, variables)
	}
	return nil
}

// gather returns any columns of a block in row-major order.
func (r *reader) gather(dst []float64, block *rowBlock, columns []int) []float64 {
	dst = slices.Grow(dst[:0], block.Rows*len(columns))
	for i := range block.Rows {
		for _, column := range columns {
			if element := column - len(r.scalars); element >= 0 {
				dst = append(dst, block.lists[i*r.listLength+element])
			} else {
				dst = append(dst, block.scalarColumn(r.offsets[column])[i])
			}
		}
	}
	return dst
}
