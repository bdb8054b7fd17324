package strategy

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	// minInt16Cost is the cost in flops from which the saving pays for estimating the trace ratio first.
	minInt16Cost = 1e9
	// probeToleranceShare of the tolerance is the largest sum of errors that random probes are likely to accept.
	probeToleranceShare = 0.7
	// correctedToleranceShare of the tolerance goes to the solve of a corrected matrix, and the rest to its error.
	correctedToleranceShare = 0.5
)

// predictInt16Residual returns the relative residual that quantising the rows to 16 bits leaves in
// pair k, given the ratio of the total variance to eigenvalue k. The errors average out over the rows.
func (m costModel) predictInt16Residual(traceRatio float64) float64 {
	return kernel.Int16RelativeError * max(traceRatio/math.Sqrt(float64(m.source.Cols)), math.Sqrt(traceRatio)) / math.Sqrt(float64(m.source.Rows))
}

// needsRefinement reports whether an int16 covariance is too inexact for random probes, which sum the errors of all k vectors.
func (m costModel) needsRefinement(traceRatio, tolerance float64) bool {
	return m.predictInt16Residual(traceRatio)*math.Sqrt(float64(m.k)) > probeToleranceShare*tolerance
}

// chooseRefinement returns the cheaper precision for the pass of [Rows.refine], and what it adds to the
// cost of a verification by probes.
func (m costModel) chooseRefinement(tolerance float64) (pass.Precision, float64) {
	d := float64(m.source.Cols)
	cost := m.productCost(m.k+minGuardProbes, pass.Float64) - m.productCost(probeCount, pass.Float64)
	precision := pass.Float64
	if float32Cost := m.productCost(m.k, pass.Float32); tolerance >= minFloat32Tolerance && float32Cost < cost {
		precision, cost = pass.Float32, float32Cost
	}
	if m.predictInt16Residual(m.traceRatio()) > tolerance {
		cost += secantCostPerCell*d*d + denseSolveCost(m.source.Cols, m.k)
	}
	return precision, cost
}

// listInt16Candidates returns the int16 covariance, unless the fit is too small or an exact matrix will be reused.
func (r *Rows) listInt16Candidates(model costModel, tolerance float64) []candidate {
	cost := model.covarianceCost(pass.Int16)
	if cost < minInt16Cost || r.SolvesRepeatedly || r.source.Cols > MaxDenseOrder(r.MemoryLimit) {
		return nil
	}
	if model.needsRefinement(model.traceRatio(), tolerance) {
		_, refinementCost := model.chooseRefinement(tolerance)
		cost += refinementCost
	}
	return []candidate{{cost: cost, precision: pass.Int16, solve: r.solveByInt16Covariance}}
}

func (r *Rows) solveByInt16Covariance(ctx context.Context, run solver.Run, precision pass.Precision) (*solver.Result, error) {
	model := r.costModel(run.K)
	traceRatio, err := r.estimateTraceRatio(ctx, run)
	if err != nil {
		return nil, err
	}
	// A correction squares the residual.
	if residual := model.predictInt16Residual(traceRatio); !(traceRatio > 0 && residual*residual < run.Tolerance) {
		return nil, solver.NotConvergedf("int16 covariance rejected: a correction cannot reduce the predicted residual %.2g to %.2g", residual, run.Tolerance)
	}
	covariance, result, err := r.formAndSolveCovariance(ctx, run, precision)
	if err != nil {
		return result, err
	}
	if !model.needsRefinement(covariance.trace()/result.Values[run.K-1], run.Tolerance) {
		return r.verifyApproximation(ctx, run, covariance, result)
	}
	precision, _ = model.chooseRefinement(run.Tolerance)
	return r.refine(ctx, run, covariance, result, precision)
}

// refine multiplies the top vectors V of an approximate covariance by the true one, in the given precision. If
// they miss the tolerance, a secant update makes the matrix exact along V, and it is solved again. The new
// vectors are so close to V that the remaining error of the matrix hardly affects them.
func (r *Rows) refine(ctx context.Context, run solver.Run, covariance *DenseOperator, result *solver.Result, precision pass.Precision) (*solver.Result, error) {
	guard := newTopPairsGuard(run, r.Problem(pass.Float64), covariance, result, minGuardProbes)
	operator, tolerance := solver.Operator(guard), run.Tolerance
	if precision != pass.Float64 {
		operator, tolerance = r.Problem(precision), float32ToleranceShare*tolerance
	}
	v, av := result.Vectors, subspace.New(run.K, r.source.Cols)
	result.Converged = false
	if err := operator.Apply(ctx, av, v); err != nil {
		return result, err
	}
	if operator.Exponent() != covariance.exponent {
		return result, solver.NotConvergedf("int16 covariance rejected: the rows need the scale 2^%d, not 2^%d", operator.Exponent(), covariance.exponent)
	}
	if result.Pairs = computeRitzPairs(run, v, av); !result.MeetsTolerance(tolerance) {
		covariance.applySecantUpdate(v, av)
		corrected, err := covariance.computePairs(ctx, run.Auxiliary(solver.Settings{K: run.K, Tolerance: correctedToleranceShare * tolerance, Start: result.Vectors}))
		if err != nil {
			return result, err
		}
		result.Pairs = corrected.Pairs
		if precision == pass.Float64 {
			floats.Add(result.Residuals, guard.boundProductErrors(result.Vectors))
		}
	}
	if precision != pass.Float64 {
		return r.verifyApproximation(ctx, run, covariance, result)
	}
	var err error
	if guard.setThreshold(result, run); !result.MeetsTolerance(tolerance) {
		result, err = r.verifyAllVectors(ctx, run, guard, result)
	}
	return guard.certify(ctx, result, err)
}

// computeRitzPairs returns the top pairs in the span of an orthonormal v, given its product av.
func computeRitzPairs(run solver.Run, v, av Block) *solver.Pairs {
	ritz := run.Workspace.RayleighRitz(v, av, run.K)
	pairs := solver.NewPairs(ritz, run.K)
	pairs.ApplyApproximate = func(coefficients Block) Block { return run.Workspace.Multiply(coefficients, ritz.Products) }
	return pairs
}

// estimateTraceRatio estimates the ratio of the total variance to eigenvalue k from 2k + 16 rows.
func (r *Rows) estimateTraceRatio(ctx context.Context, run solver.Run) (float64, error) {
	sample, err := r.source.SampleRows(min(2*run.K+16, r.source.Rows), run.Workspace.Rand)
	if err != nil {
		return 0, err
	}
	source, _ := pass.Open(sample) // SampleRows has opened it without error
	samplePass := pass.New(source, r.Centered, pass.Normalization{Standardize: r.Standardize, Population: true}, 1)
	if err := samplePass.ComputeMoments(ctx); err != nil {
		return 0, err
	}
	gram, err := samplePass.ComputeRowGram(ctx, pass.Float64)
	if err != nil {
		return 0, err
	}
	values, _ := subspace.Eigen(gram, 1)
	return floats.Sum(values) / values[run.K-1], nil
}
