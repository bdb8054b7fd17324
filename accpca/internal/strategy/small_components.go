package strategy

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// The error of a stored value, relative to its column's standard deviation and to its mean. Variance below
// it counts as zero. The first allows for text with 15 significant digits.
const (
	float64DeviationError, float64MeanError = 3e-14, 0x1p-52
	float32DeviationError, float32MeanError = 2e-7, 2e-7
)

// SampleRowCount is the number of rows against which zero eigenvalues are checked.
const SampleRowCount = 32

// ResolveCovariance applies [solver.Run.Resolve] to a covariance. It is known as an explicit matrix, by
// products with the rows, or both; the other argument is nil. Zero eigenvalues that no float64 rows have confirmed
// are checked against sample rows. If that check fails, they are computed from the rows, or else are an error.
func (c *Config) ResolveCovariance(ctx context.Context, run solver.Run, result *solver.Result, moments *pass.Moments, matrix *DenseOperator, rowProblem *solver.Problem, readSampleRows func() (Block, error)) (*solver.Result, error) {
	resolved, err := c.deflate(ctx, run, result, moments, matrix, rowProblem)
	if err != nil || rowProblem != nil && !moments.SinglePrecision || !slices.Contains(resolved.Values, 0) {
		return resolved, err
	}
	sampleRows, err := readSampleRows()
	if err != nil {
		return resolved, err
	}
	if err := c.checkZeros(run, resolved, moments, sampleRows); rowProblem == nil || err == nil && sampleRows.Rows > 0 {
		return resolved, err
	}
	asFloat64 := *moments // no variance is attributed to float32 storage
	asFloat64.SinglePrecision = false
	return c.deflate(ctx, run, result, &asFloat64, matrix, rowProblem)
}

// deflate tries the matrix first, since it costs no pass. Products with the rows are as accurate as their SVD,
// so they compute the pairs that the matrix leaves unresolved or zero.
func (c *Config) deflate(ctx context.Context, run solver.Run, result *solver.Result, moments *pass.Moments, matrix *DenseOperator, rowProblem *solver.Problem) (*solver.Result, error) {
	if run.IsResolved(result) {
		return result, nil
	}
	k, maxRank, storageError := len(result.Values), c.computeMaxRank(moments), c.computeStorageError(moments)
	if matrix != nil {
		problem := matrix.problem(k)
		problem.MaxRank, problem.StorageError = maxRank, storageError
		resolved, err := run.Resolve(ctx, result, problem, c.Scheme)
		if rowProblem == nil || !isNotConverged(err) && (err != nil || c.isAboveFormationError(resolved.Top(min(k, maxRank)), moments, run.Tolerance)) {
			return resolved, err
		}
	}
	rowProblem.Factored, rowProblem.MaxRank, rowProblem.StorageError = true, maxRank, storageError
	return run.Resolve(ctx, result, rowProblem, c.Scheme)
}

// isAboveFormationError reports whether the rounding error of an explicit covariance, which is proportional
// to the variances of the columns that a vector combines, is within the tolerance for every pair.
func (c *Config) isAboveFormationError(pairs *solver.Pairs, moments *pass.Moments, tolerance float64) bool {
	variances := c.ColumnVariances(moments)
	for i, value := range pairs.Values {
		var scale float64
		for j, entry := range pairs.Vectors.Row(i) {
			scale += entry * entry * variances[j]
		}
		if value <= min(solver.RelativeRoundoff/tolerance, maxFormationFraction)*scale {
			return false
		}
	}
	return true
}

// maxFormationFraction keeps a tolerance near the rounding error from rejecting every pair.
const maxFormationFraction = 1e-2

// checkZeros tests the zero eigenvalues that Resolve found against a few of the rows.
// If the data is rank-deficient, the difference of any two rows lies in the span of the other components.
// If one does not, rounding error hides variance, and the error wraps [solver.ErrNotConverged].
func (c *Config) checkZeros(run solver.Run, result *solver.Result, moments *pass.Moments, sampleRows Block) error {
	const spanError, maxCondition, storageMargin = 1e-13, 1e4, 4
	rank := slices.Index(result.Values, 0)
	if rank < 1 || rank >= c.computeMaxRank(moments) {
		return nil
	}
	relativeLimit := spanError * min(math.Sqrt(result.Values[0]/result.Values[rank-1]), maxCondition)
	storageLimit := storageMargin * math.Sqrt(floats.Sum(c.computeStorageError(moments)))
	factors, difference := c.ColumnFactors(moments), subspace.New(1, sampleRows.Cols)
	floats.Mul(factors, moments.Scale)
	for i := 1; i < sampleRows.Rows; i++ {
		limit := storageLimit
		if moments.SinglePrecision { // one outlying row inflates the error of its columns, but not that of other rows
			var rowNorms float64
			for _, row := range [][]float64{sampleRows.Row(i - 1), sampleRows.Row(i)} {
				rowNorms += subspace.Norm(floats.MulTo(difference.Row(0), row, factors))
			}
			limit = min(limit, storageMargin*float32DeviationError*rowNorms)
		}
		floats.Mul(floats.SubTo(difference.Row(0), sampleRows.Row(i), sampleRows.Row(i-1)), factors)
		limit += relativeLimit * subspace.Norm(difference.Row(0))
		if run.Workspace.OrthogonalizeAgainst(difference, result.Vectors.Slice(0, rank)); subspace.Norm(difference.Row(0)) > limit {
			result.Converged = false
			return solver.NotConvergedf("component %d is not zero, but is below the rounding error of the covariance; "+
				"fit a matrix, a file or a stream that can be read again, or lower %v", rank+1, option.Components)
		}
	}
	return nil
}

// computeMaxRank bounds the rank by the number of columns that vary, and of rows less one for the mean.
func (c *Config) computeMaxRank(moments *pass.Moments) int {
	rowRank := moments.Rows
	if c.Centered {
		rowRank--
	}
	return min(rowRank, floats.Count(func(variance float64) bool { return variance > 0 }, c.ColumnVariances(moments)))
}

// computeStorageError returns the variance that rounding each column for storage may have added to it.
func (c *Config) computeStorageError(moments *pass.Moments) []float64 {
	deviationError, meanError := float64DeviationError, float64MeanError
	if moments.SinglePrecision {
		deviationError, meanError = float32DeviationError, float32MeanError
	}
	variances, factors, means := c.ColumnVariances(moments), c.ColumnFactors(moments), moments.Mean()
	for j, variance := range variances {
		if variance > 0 {
			offsetError := meanError * means[j] * moments.Scale[j] * factors[j]
			variances[j] = deviationError*deviationError*variance + offsetError*offsetError
		}
	}
	return variances
}
