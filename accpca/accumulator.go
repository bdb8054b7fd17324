package accpca

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/preprocessing"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/streaming"
	"github.com/accpca/toolkit/accpca/preprocess"
)

// Accumulator merges the moments of batches of any size, down to one row, for an exact fit of them all. It holds
// a d×d matrix, for at most 8192 columns, and at most a few hundred rows. The zero
// value is ready to use. Give each goroutine its own, and merge them.
type Accumulator struct {
	moments  streaming.MomentAccumulator
	pipeline preprocessing.Pipeline
}

// NewAccumulator returns an accumulator that applies preprocessing steps to each batch. It sees each row only
// once, so a step that learns from the data is an error.
func NewAccumulator(steps ...preprocess.Step) (*Accumulator, error) {
	method, a := Auto().ApplyPreprocessing(steps...), new(Accumulator)
	for _, step := range method.steps {
		method = method.require(!step.LearnsFromData(), "%v needs more than one pass over the rows, which an accumulator does not keep; use Fit or FitStream", step)
		a.pipeline = a.pipeline.Append(preprocessing.Stage{Step: step})
	}
	if method.err != nil {
		return nil, method.err
	}
	return a, nil
}

const maxAccumulatorColumns = 8192

// Add includes the rows of a batch, with their weights if it is a rows.Table. After an error the
// accumulator is unchanged.
func (a *Accumulator) Add(ctx context.Context, batch mat.Matrix) error {
	source, err := pass.Open(batch)
	if err != nil {
		return err
	}
	if source.Cols > maxAccumulatorColumns {
		return fmt.Errorf("an accumulator takes at most %d columns, not %d; use FitStream", maxAccumulatorColumns, source.Cols)
	}
	source.RowOffset, a.moments.MaxScatterColumns = a.Rows(), maxAccumulatorColumns
	pipeline := a.pipeline
	if source, err = streaming.PreprocessBatch(ctx, &pipeline, source, resolveWorkerCount(0)); err != nil {
		return err
	}
	if err = a.moments.Add(ctx, source, resolveWorkerCount(0)); err == nil {
		a.pipeline = pipeline
	}
	return err
}

// Merge includes the rows of another accumulator, which is not changed.
func (a *Accumulator) Merge(ctx context.Context, other *Accumulator) error {
	if other == nil {
		return errors.New("the other accumulator is nil")
	}
	if steps := other.pipeline.Steps(); !slices.EqualFunc(a.pipeline.Steps(), steps, preprocess.Step.Equal) {
		return fmt.Errorf("the other accumulator has the preprocessing steps %v, and this one has %v", steps, a.pipeline.Steps())
	}
	a.moments.MaxScatterColumns = maxAccumulatorColumns
	if err := a.moments.Merge(ctx, &other.moments, resolveWorkerCount(0)); err != nil {
		return fmt.Errorf("the other accumulator does not match: %w", err)
	}
	// The steps of an accumulator keep every column, so their input has the columns of the moments.
	if a.pipeline.Stages != nil {
		a.pipeline.InputCount, a.pipeline.InputNames = a.moments.Count, a.moments.Names
	}
	return nil
}

// Rows returns the number of rows so far.
func (a *Accumulator) Rows() int { return a.moments.RowCount() }

// FitAccumulated is [Method.Fit] for the rows that an accumulator has seen. More may be added afterwards.
// The model has the preprocessing steps of [NewAccumulator]; those of the method, if any, must be the same.
func (m Method) FitAccumulated(ctx context.Context, a *Accumulator) (*Model, error) {
	if err := m.validateForBatches(); err != nil {
		return nil, err
	}
	if a == nil {
		return nil, errors.New("the accumulator is nil")
	}
	if m.impute || slices.ContainsFunc(m.steps, preprocess.Step.LearnsFromData) {
		return nil, errors.New("ImputeMissing and steps that learn from the data need more than one pass over the rows, which an accumulator does not keep; use Fit or FitStream")
	}
	if steps := a.pipeline.Steps(); m.steps != nil && !slices.EqualFunc(m.steps, steps, preprocess.Step.Equal) {
		return nil, fmt.Errorf("the method has the preprocessing steps %v, but the accumulator has applied %v; pass the steps to NewAccumulator", m.steps, steps)
	}
	config := m.newConfig(new(solver.Cost))
	dataset, err := streaming.FromAccumulator(ctx, a.moments.Clone(), config)
	if err != nil {
		return nil, err
	}
	model, err := m.fit(ctx, dataset, config)
	if model != nil {
		model.pipeline = a.pipeline
	}
	return model, err
}
