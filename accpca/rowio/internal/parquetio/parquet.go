// Package parquetio reads Parquet files: their numeric columns, or one column of lists or vectors of numbers.
package parquetio

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/infer"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/parquetfile"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// dataset is one file, or the parts in a directory.
type dataset struct {
	schema.Source
	options schema.Options
	parts   []parquetfile.Part
	first   *table // the first file that has rows; it stays open only if parts is nil
}

// Open reads the schema of a file.
func Open(ctx context.Context, in *input.Input, o schema.Options) (*schema.Source, error) {
	t, err := openTable(in, nil, o)
	if err != nil {
		return nil, err
	}
	return (&dataset{options: o, first: t}).newSource(ctx)
}

// OpenParts reads the schema of files that each hold some rows of one table.
func OpenParts(ctx context.Context, parts []parquetfile.Part, o schema.Options) (*schema.Source, error) {
	return (&dataset{options: o, parts: parts}).newSource(ctx)
}

func (d *dataset) newSource(ctx context.Context) (*schema.Source, error) {
	var rowCount int
	var needsFloat64 []bool // by column
	err := d.forEachTable(ctx, func(t *table) error {
		if d.first == nil || d.first == t {
			d.first, d.Layout, needsFloat64 = t, t.Layout, make([]bool, t.Width)
			d.Kinds, d.OmittedColumns = slices.Clone(t.Kinds), t.omittedColumns
		}
		for column := range needsFloat64 {
			needsFloat64[column] = needsFloat64[column] || !t.fitsFloat32(column)
		}
		rowCount += int(t.file.NumRows())
		return nil
	})
	if err != nil || rowCount == 0 {
		return nil, cmp.Or(err, schema.ErrEmpty)
	}
	d.IsTable, d.RowCount, d.Batches = d.first.list == nil, func() int { return rowCount }, d.batches
	if d.first.isSparse() {
		return d.readSparse(ctx)
	}
	if d.IsTable && d.options.Reference == nil {
		err = infer.ScanKinds(ctx, &d.Source, nil)
	}
	kinds := cmp.Or(d.options.Reference, &d.Layout)
	d.IsFloat32 = true
	for column := range min(kinds.Width, d.Width) {
		d.IsFloat32 = d.IsFloat32 && (kinds.Kind(column) != schema.Number || !needsFloat64[column])
	}
	return &d.Source, err
}

// forEachTable calls use with each file that has rows. All have the columns of the first, in its order.
func (d *dataset) forEachTable(ctx context.Context, use func(*table) error) error {
	if d.parts == nil {
		return use(d.first)
	}
	for _, part := range d.parts {
		if err := d.usePart(ctx, part, use); err != nil && !errors.Is(err, schema.ErrEmpty) {
			return option.Errorf("%s: %w", part.Name, err)
		}
	}
	return nil
}

func (d *dataset) usePart(ctx context.Context, part parquetfile.Part, use func(*table) error) error {
	in, err := input.Open(ctx, part.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	o := d.options
	if d.first != nil {
		o.Reference = &d.Layout
	}
	t, err := openTable(in, findPartitions(part), o)
	if err == nil && d.first != nil {
		err = t.AdoptLayout(o.Reference)
	}
	if err == nil {
		err = use(t)
	}
	return cmp.Or(in.CheckUnchanged(), err)
}

var errStopped = errors.New("iteration stopped by the caller")

func (d *dataset) batches(ctx context.Context, plan *schema.Plan) iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		isStopped := false
		err := d.forEachTable(ctx, func(t *table) error {
			r := t.newReader(plan)
			defer r.close()
			for s, err := range r.batches(ctx) {
				if err != nil {
					return err
				}
				if isStopped = !yield(&s.Batch, nil); isStopped {
					return errStopped
				}
			}
			return nil
		})
		if err != nil && !isStopped {
			yield(nil, err)
		}
	}
}
