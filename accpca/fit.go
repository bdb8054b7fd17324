package accpca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/internal/streaming"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/preprocess"
	"github.com/accpca/toolkit/accpca/rows"
)

// Fit finds the principal components of the rows of x, which it does not change, and copies only to
// preprocess or impute. If the run misses its tolerance or the context is cancelled, it returns the best
// model so far, if there is one, together with the error.
func (m Method) Fit(ctx context.Context, x mat.Matrix) (*Model, error) {
	source, err := m.openRawRows(x)
	if err != nil {
		return nil, err
	}
	return m.fitRawRows(ctx, matrixRows{source})
}

// openRows is openRawRows for a caller that reads the rows as they are stored.
func (m Method) openRows(x mat.Matrix) (*pass.Source, error) {
	return m.require(m.steps == nil && !m.impute,
		"ApplyPreprocessing and ImputeMissing apply only to Fit and FitStream; pass the result of Model.PreprocessTable instead").openRawRows(x)
}

func (m Method) openRawRows(x mat.Matrix) (*pass.Source, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	source, err := pass.Open(x)
	if err != nil {
		return nil, err
	}
	return source, cmp.Or(strategy.CheckShape(source.Rows, source.Cols), source.SetWeights(m.weights))
}

// FitStream is [Method.Fit] for rows that arrive in batches, in memory that does not grow with the
// row count. The answer is exact if the stream can be read again, or if the covariance fits within
// [Method.Memory]. Otherwise it is an estimate from a sketch of 4k + 65 rows, and the report says so.
func (m Method) FitStream(ctx context.Context, s rows.Stream) (*Model, error) {
	if err := m.validateForBatches(); err != nil {
		return nil, err
	}
	if s == nil {
		return nil, errors.New("the stream is nil")
	}
	if i := slices.IndexFunc(m.steps, preprocess.Step.LearnsFromData); (i >= 0 || m.impute) && !streaming.IsMultiPass(s) {
		var cause any = option.ImputeMissing
		if i >= 0 {
			cause = m.steps[i]
		}
		return nil, option.Errorf("%v needs more than one pass over the rows, and this stream can be read only once", cause)
	}
	return m.fitRawRows(ctx, streamRows{s})
}

// validateForBatches is validate for data without random access to its rows.
func (m Method) validateForBatches() error {
	switch err := m.validate(); {
	case err != nil:
		return err
	case m.weights != nil:
		return errors.New("the weights of a stream belong in its batches: make each a rows.Table with Weights")
	case m.scheme.BatchSize > 0:
		return fmt.Errorf("%v draws rows at random, which a stream does not allow; use Auto, or Fit a matrix or a mapped file", m)
	}
	return nil
}

func (m Method) fit(ctx context.Context, dataset strategy.Dataset, config strategy.Config) (*Model, error) {
	n, d, singlePrecision := dataset.Shape()
	if m.k > min(n, d) {
		return nil, option.Errorf("%v is %d, but data with %d rows and %d columns has at most %d components", option.Components, m.k, n, d, min(n, d))
	}
	run, err := m.newRun(d, singlePrecision, config.Cost)
	if err != nil {
		return nil, err
	}
	var result *solver.Result
	switch {
	case m.mle:
		result, err = solveForMLE(ctx, dataset, run)
	case m.fraction > 0:
		result, err = solveForFraction(ctx, dataset, run, config.Normalization, m.fraction)
	default:
		result, err = solveAndResolve(ctx, dataset, run)
	}
	if result == nil {
		return nil, err
	}
	model, modelErr := m.newModel(ctx, dataset, result, run, config)
	if modelErr != nil {
		return nil, modelErr
	}
	return model, err
}

func solveAndResolve(ctx context.Context, dataset strategy.Dataset, run solver.Run) (*solver.Result, error) {
	result, err := dataset.Solve(ctx, run)
	if err != nil {
		return result, err
	}
	return dataset.Resolve(ctx, run, result)
}

func (m Method) newModel(ctx context.Context, dataset strategy.Dataset, result *solver.Result, run solver.Run, config strategy.Config) (*Model, error) {
	moments := dataset.Moments()
	for i, value := range result.Values {
		result.Values[i] = max(value, 0)
	}
	unexplained, err := config.ComputeUnexplainedVariance(ctx, dataset, result)
	if err != nil {
		return nil, err
	}
	if m.standardize && result.Converged {
		clearConstantColumns(result, moments, run.Workspace)
	}
	variances, err := finalizeEigenpairs(result, run.Tolerance)
	if err != nil {
		return nil, err
	}
	model := &Model{
		components: result.Vectors.Clone(), variances: variances, mean: moments.Mean(), scale: config.Deviations(moments),
		total: math.Ldexp(config.TotalVariance(moments), -result.Exponent), samples: moments.Weight, names: slices.Clone(dataset.ColumnNames()),
		whiten: m.whiten, workers: m.workers, device: m.device, report: newReport(result, run), columnVariances: config.ColumnVariances(moments),
	}
	for j, variance := range model.columnVariances {
		model.columnVariances[j] = math.Ldexp(variance, -result.Exponent)
	}
	if !isFinite(model.total) {
		return nil, errors.New("the total variance is more than a float64 can hold; rescale the data")
	}
	// The noise variance is the mean of the remaining eigenvalues, with each row repeated by its weight.
	remainingCount := min(float64(len(model.mean)), moments.ExpandedRows) - float64(len(variances))
	model.noise = math.Ldexp(unexplained, -result.Exponent) / max(1, remainingCount)
	return model, nil
}

// clearConstantColumns removes a solver's error from the entries of constant columns. Their scale in the
// model is 1, so the rounding error of a large constant would otherwise reach the scores.
func clearConstantColumns(result *solver.Result, moments *pass.Moments, workspace *subspace.Workspace) {
	isChanged := false
	for i, value := range result.Values {
		for j, entry := range result.Vectors.Row(i) {
			if value > 0 && entry != 0 && moments.IsConstant(j) {
				result.Vectors.Row(i)[j], isChanged = 0, true
			}
		}
	}
	if isChanged {
		workspace.OrthonormalizeWithCompanions(result.Vectors)
	}
}
