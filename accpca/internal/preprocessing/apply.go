package preprocessing

import (
	"context"
	"fmt"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/columnstats"
	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/rows"
)

// entriesPerTask amortizes the scheduling of a parallel task.
const entriesPerTask = 1 << 14

// ComputeStatistics returns the statistics of each output column over the rows of source, which has the
// pipeline's input columns.
func (p Pipeline) ComputeStatistics(ctx context.Context, source *pass.Source, workers int) (statistics []columnstats.Column, err error) {
	compiled, err := p.compile(source.IsSparse())
	if err != nil {
		return nil, err
	}
	data := columnstats.Rows{
		RowCount: source.Rows, ColumnCount: len(compiled.outputColumns), EntryCount: source.EntryCount(), Weights: source.Weights,
		NewReader: func() columnstats.RowReader { return compiled.newRowProcessor(source).readRow },
	}
	err = source.WithMapping(func() error {
		statistics, err = columnstats.Compute(ctx, data, workers)
		return err
	})
	return statistics, err
}

// Apply returns the preprocessed rows of source, which has the pipeline's input columns and is not changed.
// Sparse rows stay sparse. Dense rows are stored in float64, unless they are memory-mapped or would take
// more than half of the available memory; then they are preprocessed again whenever they are read.
func (p Pipeline) Apply(ctx context.Context, source *pass.Source, workers int) (*pass.Source, error) {
	if len(p.Stages) == 0 {
		return source, nil
	}
	compiled, err := p.compile(source.IsSparse())
	if err != nil {
		return nil, err
	}
	var output *pass.Source
	switch denseBytes := 8 * float64(source.Rows) * float64(len(compiled.outputColumns)); {
	case source.IsSparse():
		output, err = compiled.storeSparse(ctx, source, workers)
	case source.IsMapped() || memory.Check(2*denseBytes) != nil:
		output, err = compiled.mapOnRead(ctx, source, workers)
	default:
		output, err = compiled.storeDense(ctx, source, workers)
	}
	if err != nil {
		return nil, err
	}
	output.CopyMetadata(source, convertIndices[int](compiled.outputColumns))
	return output, nil
}

// forEachRow calls process for each row in parallel, and returns the error of the first row that has one.
func (p *program) forEachRow(ctx context.Context, source *pass.Source, workers int, process func(r *rowProcessor, row int) error) error {
	processors := make([]*rowProcessor, workers)
	return source.WithMapping(func() error {
		return parallel.SplitRows(source.Rows, source.EntryCount(), entriesPerTask).Run(ctx, workers, func(worker, from, to int) error {
			if processors[worker] == nil {
				processors[worker] = p.newRowProcessor(source)
			}
			for row := from; row < to; row++ {
				if err := process(processors[worker], row); err != nil {
					return err
				}
			}
			return nil
		}, nil)
	})
}

func (p *program) storeDense(ctx context.Context, source *pass.Source, workers int) (*pass.Source, error) {
	d := len(p.outputColumns)
	output := pass.Block{Data: kernel.MakeUninitialized[float64](source.Rows * d), Rows: source.Rows, Cols: d, Stride: d}
	return pass.OpenBlock(output), p.forEachRow(ctx, source, workers, func(r *rowProcessor, row int) error { return r.writeRow(output.Row(row), row) })
}

func (p *program) storeSparse(ctx context.Context, source *pass.Source, workers int) (*pass.Source, error) {
	const bytesPerEntry = 8 + 4
	if err := memory.Check(bytesPerEntry * float64(source.EntryCount())); err != nil {
		return nil, fmt.Errorf("preprocessing %d stored entries: %w", source.EntryCount(), err)
	}
	var output *rows.CSR // its values are new, and are overwritten below
	if len(p.outputColumns) < source.Cols {
		output = source.Sparse().SelectColumns(convertIndices[int](p.outputColumns))
	} else {
		output = source.Sparse().ClonePattern()
	}
	err := p.forEachRow(ctx, source, workers, func(r *rowProcessor, row int) error {
		_, values := output.Row(row)
		return r.writeRow(values, row)
	})
	if err != nil {
		return nil, err
	}
	return pass.Open(output)
}

// mapOnRead checks all rows and keeps their states.
func (p *program) mapOnRead(ctx context.Context, source *pass.Source, workers int) (*pass.Source, error) {
	if err := memory.Check(8 * float64(source.Rows) * float64(p.stateLength)); err != nil {
		return nil, fmt.Errorf("preprocessing %d rows: %w", source.Rows, err)
	}
	states := make([]float64, source.Rows*p.stateLength)
	err := p.forEachRow(ctx, source, workers, func(r *rowProcessor, row int) error {
		_, _, err := r.readRow(row)
		copy(states[row*p.stateLength:], r.state)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(p.outputColumns) < source.Cols {
		source = source.SelectColumns(convertIndices[int](p.outputColumns))
	}
	return source.MapEntries(func(values []float64, row, firstColumn int) {
		for i := range p.instructions {
			if next := &p.instructions[i]; next.operation != nil {
				next.operation.mapEntries(next.state(states[row*p.stateLength:]), next.outputColumns[firstColumn:][:len(values)], values)
			}
		}
	}), nil
}

// NewInverse returns a function that undoes the stages in a row of the output, from the last stage back to
// the first one that scales the rows. That one cannot be undone, since the factor of each row is not kept.
func (p Pipeline) NewInverse() (func(row []float64), error) {
	compiled, err := p.compile(false)
	if err != nil {
		return nil, err
	}
	return func(row []float64) {
		for _, next := range slices.Backward(compiled.instructions) {
			switch operation := next.operation.(type) {
			case *rowScaling:
				return
			case *logarithm:
				operation.invertEntries(next.outputColumns, row)
			}
		}
	}, nil
}
