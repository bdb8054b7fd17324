package streaming

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/columnstats"
	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/preprocessing"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/rows"
)

// Task is one pass over partitioned data. It and its [PartialResult] can be encoded with gob, so the
// partitions may be on other machines.
type Task struct {
	// Pipeline is applied to the rows first.
	Pipeline preprocessing.Pipeline
	// If ColumnStatistics is set, the task computes only those.
	ColumnStatistics bool
	// If ConditionalCovariance is set, the task computes only the sums of that name for the basis W, as Product.
	ConditionalCovariance bool
	// If W is empty, the task computes the moments, with the scatter matrix for at most this many columns.
	MaxScatterColumns int
	// Otherwise it multiplies W by the covariance that Moments and Normalization define.
	W             Block
	Moments       *pass.Moments
	Normalization pass.Normalization
}

// DistributedStream is a stream that executes tasks where its partitions are stored.
type DistributedStream interface {
	rows.Stream
	Execute(ctx context.Context, task *Task) (*PartialResult, error)
}

// IsMultiPass reports whether a stream allows more than one pass.
func IsMultiPass(stream rows.Stream) bool {
	_, isDistributed := stream.(DistributedStream)
	return isDistributed || stream.Rereadable()
}

// PartialResult is the result of a [Task] for some of the partitions.
type PartialResult struct {
	Columns
	Input      Columns // before the pipeline; unknown if that has no stages, unless Statistics is set
	Rows       int
	Statistics []columnstats.Column // of a task with ColumnStatistics
	Moments    *pass.Moments        // of a task without W
	Product    Block                // of a task with W

	sampleRows Block // not encoded, so that no rows reach a checkpoint
}

// Merge adds the result of other partitions, which is not changed.
func (r *PartialResult) Merge(other *PartialResult) error {
	columns, input := r.Columns, r.Input
	if err := cmp.Or(input.merge(other.Input), columns.merge(other.Columns)); err != nil {
		return err
	}
	moments, err := r.Moments.Merge(other.Moments)
	if err != nil {
		return err
	}
	r.Columns, r.Moments, r.Rows = columns, moments, r.Rows+other.Rows
	r.Input, r.Statistics = input, columnstats.Merge(r.Statistics, other.Statistics)
	if r.Product.Rows == 0 {
		r.Product = subspace.New(other.Product.Rows, other.Product.Cols)
	}
	for i := range other.Product.Rows {
		floats.Add(r.Product.Row(i), other.Product.Row(i))
	}
	return nil
}

// Execute runs the task on the rows of a stream.
func (t *Task) Execute(ctx context.Context, stream rows.Stream, workers int) (result *PartialResult, err error) {
	task := *t // a copy, because the batches set the pipeline's input columns
	switch {
	case t.ColumnStatistics || t.ConditionalCovariance:
		result, err = task.sumRawBatches(ctx, stream, workers)
	case t.W.Rows > 0:
		result, err = task.multiply(ctx, stream, workers)
	default:
		result, err = task.computeMoments(ctx, stream, workers)
	}
	result.Input = inputColumns(&task.Pipeline)
	return result, err
}

// sumRawBatches runs the tasks for which the pipeline reads each batch before preprocessing.
func (t *Task) sumRawBatches(ctx context.Context, stream rows.Stream, workers int) (*PartialResult, error) {
	result := new(PartialResult)
	return result, forEachBatch(ctx, stream, func(batch *pass.Source) (err error) {
		if err := recordInputColumns(&t.Pipeline, batch); err != nil {
			return err
		}
		sums := &PartialResult{Rows: batch.Rows}
		if t.ColumnStatistics {
			sums.Statistics, err = t.Pipeline.ComputeStatistics(ctx, batch, workers)
		} else {
			sums.Product, err = t.Pipeline.SumConditionalCovariance(ctx, batch, t.W, workers)
		}
		if err != nil {
			return err
		}
		return result.Merge(sums)
	})
}

func (t *Task) computeMoments(ctx context.Context, stream rows.Stream, workers int) (*PartialResult, error) {
	accumulator := MomentAccumulator{MaxScatterColumns: t.MaxScatterColumns}
	err := forEachPreprocessedBatch(ctx, stream, &t.Pipeline, workers, func(batch *pass.Source) error { return accumulator.Add(ctx, batch, workers) })
	if err == nil {
		err = accumulator.Flush(ctx, workers)
	}
	return &PartialResult{Columns: accumulator.Columns, Rows: accumulator.RowCount(), Moments: accumulator.Moments, sampleRows: accumulator.SampleRows}, err
}

func (t *Task) multiply(ctx context.Context, stream rows.Stream, workers int) (*PartialResult, error) {
	result, product := &PartialResult{Columns: Columns{Count: t.W.Cols}}, subspace.New(t.W.Rows, t.W.Cols)
	return result, forEachPreprocessedBatch(ctx, stream, &t.Pipeline, workers, func(batch *pass.Source) error {
		if err := result.mergeBatch(batch); err != nil {
			return err
		}
		if err := memory.Check(pass.EstimateProductScratch(batch, t.W.Rows, pass.Float64, workers)); err != nil {
			return fmt.Errorf("a product of %d vectors with %d columns: %w", t.W.Rows, t.W.Cols, err)
		}
		if err := pass.NewWithMoments(batch, t.Moments, t.Normalization, workers).MultiplyCovariance(ctx, product, t.W, pass.Float64); err != nil {
			return err
		}
		return result.Merge(&PartialResult{Rows: batch.Rows, Product: product})
	})
}

// forEachBatch calls visit for each batch that has rows.
func forEachBatch(ctx context.Context, stream rows.Stream, visit func(*pass.Source) error) error {
	rowOffset := 0
	for matrix, err := range stream.Batches(ctx) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		batch, err := pass.Open(matrix)
		if err != nil {
			return fmt.Errorf("the batch at row %d: %w", rowOffset+1, err)
		}
		if batch.RowOffset = rowOffset; batch.Rows == 0 {
			continue
		}
		if err := visit(batch); err != nil {
			return err
		}
		rowOffset += batch.Rows
	}
	return ctx.Err()
}
