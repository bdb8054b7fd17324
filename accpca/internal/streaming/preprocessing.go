package streaming

import (
	"context"

	"github.com/accpca/toolkit/accpca/internal/columnstats"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/preprocessing"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/rows"
)

// inputColumns returns the columns that the pipeline has been applied to so far.
func inputColumns(pipeline *preprocessing.Pipeline) Columns {
	return Columns{pipeline.InputCount, pipeline.InputNames}
}

// recordInputColumns checks that a batch has the pipeline's input columns, and sets them if they are unknown.
func recordInputColumns(pipeline *preprocessing.Pipeline, batch *pass.Source) error {
	input := inputColumns(pipeline)
	if err := input.mergeBatch(batch); err != nil {
		return err
	}
	if pipeline.InputCount, pipeline.InputNames = input.Count, input.Names; batch.Cols != input.Count || batch.Cols == 0 {
		return strategy.CheckShape(batch.Rows, 0)
	}
	return nil
}

// PreprocessBatch applies the pipeline to a batch, and sets the pipeline's input columns if they are unknown.
func PreprocessBatch(ctx context.Context, pipeline *preprocessing.Pipeline, batch *pass.Source, workers int) (*pass.Source, error) {
	if len(pipeline.Stages) == 0 || batch.Rows == 0 {
		return batch, nil
	}
	if err := recordInputColumns(pipeline, batch); err != nil {
		return nil, err
	}
	return pipeline.Apply(ctx, batch, workers)
}

// forEachPreprocessedBatch is forEachBatch with [PreprocessBatch].
func forEachPreprocessedBatch(ctx context.Context, stream rows.Stream, pipeline *preprocessing.Pipeline, workers int, visit func(*pass.Source) error) error {
	return forEachBatch(ctx, stream, func(batch *pass.Source) error {
		batch, err := PreprocessBatch(ctx, pipeline, batch, workers)
		if err != nil {
			return err
		}
		return visit(batch)
	})
}

// ComputeStatistics makes a pass for the statistics of the pipeline's output columns, and sets its input columns.
func ComputeStatistics(ctx context.Context, stream rows.Stream, pipeline *preprocessing.Pipeline, workers int) ([]columnstats.Column, error) {
	result, err := newExecuteFunc(stream, pipeline, workers)(ctx, &Task{ColumnStatistics: true})
	if err != nil {
		return nil, err
	}
	return result.Statistics, strategy.CheckShape(result.Rows, result.Input.Count)
}

// SumConditionalCovariance makes a pass for [preprocessing.Pipeline.SumConditionalCovariance].
func SumConditionalCovariance(ctx context.Context, stream rows.Stream, pipeline preprocessing.Pipeline, basis Block, workers int) (Block, error) {
	result, err := newExecuteFunc(stream, &pipeline, workers)(ctx, &Task{ConditionalCovariance: true, W: basis})
	if err != nil {
		return Block{}, err
	}
	return result.Product, nil
}

// newExecuteFunc returns a function that runs a task on the preprocessed rows of a stream, and sets the
// pipeline's input columns.
func newExecuteFunc(stream rows.Stream, pipeline *preprocessing.Pipeline, workers int) executeFunc {
	return func(ctx context.Context, task *Task) (result *PartialResult, err error) {
		task.Pipeline = *pipeline
		if distributed, ok := stream.(DistributedStream); ok {
			result, err = distributed.Execute(ctx, task)
		} else {
			result, err = task.Execute(ctx, stream, workers)
		}
		if err == nil {
			pipeline.InputCount, pipeline.InputNames = result.Input.Count, result.Input.Names
		}
		return result, err
	}
}
