package accpca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Result is the top eigenpairs of an operator.
type Result struct {
	Values  []float64  // the largest algebraic eigenvalues, in descending order; with SelectSmallest, the smallest in ascending order
	Vectors *mat.Dense // k×d; the entry of largest magnitude in each row is positive
	Samples float64    // the rows or entries read, in passes and in batches
	// Tied means that eigenvalue k + 1 equals the last of Values, to within the tolerance, so that the last vector
	// is an arbitrary one of their eigenspace. It is set only with [Method.DetectTie].
	Tied bool
	Report
}

// String returns a readable summary.
func (r *Result) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%v\n%4s  %16s  %8s\n", r.Report, "", "eigenvalue", "residual")
	for i := range min(len(r.Values), len(r.Residuals)) {
		fmt.Fprintf(&text, "%4d  %16.10g  %8.1e\n", i+1, r.Values[i], r.Residuals[i])
	}
	if r.Tied {
		fmt.Fprintf(&text, "Eigenvalue %d is tied with the next, so its vector is an arbitrary one of their eigenspace.", len(r.Values))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Solve finds the top k eigenpairs of a. If the run misses its tolerance or the context is cancelled,
// it returns the best result so far, if there is one, together with the error.
func (m Method) Solve(ctx context.Context, a Operator) (*Result, error) {
	operator, run, err := m.prepareRun(ctx, a)
	if err != nil {
		return nil, err
	}
	defer run.ReleaseDevice()
	result, err := m.solveOperator(ctx, operator, run)
	if result == nil {
		return nil, err
	}
	values, rangeErr := finalizeEigenpairs(result, run.Tolerance)
	if rangeErr != nil {
		return nil, rangeErr
	}
	isTied := m.detectTie && result.Converged && result.IsTied(run.Tolerance)
	return &Result{values, copyToDense(result.Vectors), run.Samples, isTied, newReport(result, run)}, err
}

func (m Method) solveOperator(ctx context.Context, operator preparedOperator, run solver.Run) (*solver.Result, error) {
	config := m.newConfig(run.Cost)
	if m.smallest {
		return newSmallest(operator, run, config).Solve(ctx, run, config)
	}
	return operator.solve(ctx, run, config)
}

// newProblem returns the problem whose top pairs the method seeks.
func (m Method) newProblem(ctx context.Context, operator preparedOperator, run solver.Run) (*solver.Problem, error) {
	config := m.newConfig(run.Cost)
	if m.smallest {
		return newSmallest(operator, run, config).Reflect(ctx, run)
	}
	return operator.problem(run, config), nil
}

func newSmallest(operator preparedOperator, run solver.Run, config strategy.Config) *strategy.Smallest {
	smallest := &strategy.Smallest{Problem: operator.problem(run, config)}
	if symmetric, ok := operator.(symmetricOperator); ok {
		smallest.Sparse, smallest.Laplacian = symmetric.source.Sparse(), symmetric.laplacian
	}
	return smallest
}

// prepareRun validates the method against an operator, and returns a run for it.
func (m Method) prepareRun(ctx context.Context, a Operator) (operator preparedOperator, run solver.Run, err error) {
	if err := m.validate(); err != nil {
		return nil, run, err
	}
	if m.standardize || m.whiten || m.uncentered || m.weights != nil || m.selectsK() || m.steps != nil || m.impute {
		return nil, run, errors.New("an operator has no rows: Standardize, Whiten, Uncentered, Weights, Fraction, MLE, ApplyPreprocessing and ImputeMissing apply only to Fit")
	}
	if operator, err = prepareOperator(ctx, a, resolveWorkerCount(m.workers)); err != nil {
		return nil, run, err
	}
	if m.k > a.Dim() {
		return nil, run, option.Errorf("%v is %d, but the matrix has only %d eigenvalues", option.Components, m.k, a.Dim())
	}
	run, err = m.newOperatorRun(a.Dim(), operator.isSinglePrecision(), new(solver.Cost))
	return operator, run, err
}

// newRun returns the run of a fit to rows.
func (m Method) newRun(dim int, singlePrecision bool, cost *solver.Cost) (solver.Run, error) {
	if m.smallest || m.detectTie {
		return solver.Run{}, errors.New("SelectSmallest and DetectTie apply only to an operator; use Solve with Covariance(x)")
	}
	return m.newOperatorRun(dim, singlePrecision, cost)
}

func (m Method) newOperatorRun(dim int, singlePrecision bool, cost *solver.Cost) (solver.Run, error) {
	settings := solver.Settings{K: max(m.k, 1), Tolerance: cmp.Or(m.tolerance, defaultTolerance), MaxSteps: m.maxSteps, Width: m.width, MemoryLimit: m.memoryLimit}
	settings.DetectTie = m.detectTie
	if singlePrecision {
		settings.Tolerance = cmp.Or(m.tolerance, defaultFloat32Tolerance)
	}
	var err error
	if m.start.Rows > 0 {
		settings.Start, err = toUnitVectors(m.start, dim, "the start")
	} else if m.warmStart != nil {
		if settings.Start = m.warmStart.components; settings.Start.Cols != dim {
			err = fmt.Errorf("the warm start has %d columns, and the data has %d", settings.Start.Cols, dim)
		}
	}
	if m.observe != nil {
		settings.Observe = func(progress *solver.Progress) { m.observe(newProgress(progress)) }
	}
	return solver.NewRun(settings, cost, m.seed, resolveWorkerCount(m.workers)), err
}

// minTopEigenvalue is near the smallest normal float64, below which digits are lost.
const minTopEigenvalue = 1e-305

// finalizeEigenpairs fixes the signs of the result's vectors, and returns its eigenvalues unscaled.
func finalizeEigenpairs(result *solver.Result, tolerance float64) ([]float64, error) {
	if norm := math.Ldexp(result.NormEstimate, -result.Exponent); result.NormEstimate != 0 && (norm < minTopEigenvalue || !isFinite(norm)) {
		return nil, fmt.Errorf("the top eigenvalue is about 1e%+.0f, which a float64 cannot hold; rescale the data",
			math.Log10(result.NormEstimate)-float64(result.Exponent)*math.Log10(2))
	}
	// An entry's error is about the residual divided by the eigengap, so entries this close count as tied.
	subspace.FixSigns(result.Vectors, min(1e-3, max(1e-6, 100*tolerance)))
	return result.UnscaleValues(result.Exponent), nil
}
