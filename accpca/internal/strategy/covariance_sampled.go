package strategy

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	sampledRoute = "sampled-covariance"
	// maxSampledSteps is far more than a sample that is worth its cost needs.
	maxSampledSteps = 12
	// maxSampledRate is the largest acceptable ratio of consecutive residuals.
	maxSampledRate = 0.5
	// initialSampleTolerance is that of the first solve, whose error the sampling error dominates.
	initialSampleTolerance = 1e-3
	// finalStepShare of the tolerance is the predicted residual below which a step only verifies.
	finalStepShare = 0.7
	// maxSampleNorm rejects a sample whose scale the pass has underestimated so far that squares could overflow.
	maxSampleNorm = 1e100
)

// sampledCovariance is variance reduction with one large batch, whose covariance is formed once. Each step
// multiplies that matrix's top eigenvectors by the true covariance in one pass, and applies a secant update
// that makes the matrix exact along them. The result and its residuals come from the passes alone.
type sampledCovariance struct {
	*Rows
	run       solver.Run
	precision pass.Precision
	width     int
	sample    *DenseOperator
	v, av     Block          // an orthonormal basis of the vectors multiplied so far, and its exact product
	guard     *topPairsGuard // nil until the sample separates eigenvalues k and k+1
}

// solveBySample gives up as soon as the predicted cost of its passes exceeds costLimit.
func (r *Rows) solveBySample(ctx context.Context, run solver.Run, precision pass.Precision, sampleSize int, costLimit float64) (*solver.Result, error) {
	s := &sampledCovariance{Rows: r, run: run, precision: precision, width: sampledWidth(run.K)}
	progress := solver.Progress{Method: sampledRoute, StepLimit: limitSteps(run, maxSampledSteps).MaxSteps}
	run.Notify(&progress)
	top, err := s.solveSample(ctx, sampleSize)
	if err != nil {
		return nil, err
	}
	var result *solver.Result
	stepCost := r.costModel(run.K).productCost(s.width, precision)
	for predicted, rate := s.predictConvergence(top.Values, sampleSize); ; {
		remainingSteps := math.Log(run.Tolerance/predicted)/math.Log(rate) + 1
		if !(rate < maxSampledRate) || remainingSteps*stepCost > costLimit || progress.Step == progress.StepLimit || s.v.Rows+s.width > s.v.Cols {
			return result, solver.NotConvergedf("sampled covariance rejected: %d rows give a convergence rate of %.2g after %d steps", sampleSize, rate, progress.Step)
		}
		previous := result
		if result, err = s.step(ctx, top.Vectors, previous != nil && predicted < finalStepShare*run.Tolerance); err != nil {
			return previous, err
		}
		progress.Step, run.Steps = progress.Step+1, run.Steps+1
		run.NotifyResult(&progress, result)
		if result.MeetsTolerance(run.Tolerance) {
			return s.finish(ctx, result, top)
		}
		residual := result.MaxRelativeResidual(run.Tolerance)
		if previous != nil && predicted >= finalStepShare*run.Tolerance {
			rate = residual / previous.MaxRelativeResidual(run.Tolerance)
		}
		predicted = residual * rate
		if top, err = s.solveCorrected(ctx, max(predicted, run.Tolerance)/10, top.Vectors); err != nil {
			return result, err
		}
		if s.guard == nil && 2*result.Values[run.K-1] > top.Values[run.K-1]+top.Values[run.K] {
			s.startGuard(result, top)
		}
	}
}

// solveSample forms the covariance of a stratified sample of the rows, and returns its top pairs.
func (s *sampledCovariance) solveSample(ctx context.Context, sampleSize int) (*solver.Result, error) {
	d, capacity := s.source.Cols, maxSampledSteps*s.width
	byteCount := pass.EstimateScatterScratch(s.source, pass.Float32, s.Workers) + solver.VectorBytes(d+2*capacity, d) // d for the guard's copy
	if err := s.run.CheckMemory(byteCount, d); err != nil {
		return nil, err
	}
	if s.Standardize {
		if err := s.computeMoments(ctx); err != nil {
			return nil, err
		}
	}
	matrix, err := s.pass.EstimateCovariance(ctx, s.source.SampleRowIndices(sampleSize, s.run.Workspace.Rand))
	if err != nil {
		return nil, err
	}
	if norm := subspace.Norm(matrix.Data); !(norm > 0 && norm < maxSampleNorm) {
		return nil, solver.NotConvergedf("sampled covariance rejected: its norm is %g", norm)
	}
	s.sample = NewCovarianceOperator(matrix, s.Exponent(s.Moments()), s.Workers)
	s.v, s.av = subspace.New(capacity, d).Slice(0, 0), subspace.New(capacity, d).Slice(0, 0)
	return s.solveCorrected(ctx, initialSampleTolerance, Block{})
}

// solveCorrected returns the top width pairs of the sample's covariance, with the updates so far.
func (s *sampledCovariance) solveCorrected(ctx context.Context, tolerance float64, start Block) (*solver.Result, error) {
	return s.sample.computePairs(ctx, s.run.Auxiliary(solver.Settings{K: s.width, Tolerance: tolerance, Start: start}))
}

// predictConvergence returns the residual of the sample's eigenvectors, and the factor by which a step
// reduces it. The sampling error between directions of variance a and b is about √(ab/sampleSize). The
// residual is that between eigenvector k and the tail of the spectrum, and the rate that within the tail.
func (s *sampledCovariance) predictConvergence(topValues []float64, sampleSize int) (residual, rate float64) {
	norm := subspace.Norm(s.sample.matrix.Data)
	tailSum, tailSquares := max(s.sample.trace()-floats.Sum(topValues), 0), max(norm*norm-floats.Dot(topValues, topValues), 0)
	target, typicalTailValue := topValues[s.run.K-1], 0.0
	if tailSum > 0 {
		typicalTailValue = min(tailSquares/tailSum, topValues[len(topValues)-1])
	}
	return math.Sqrt(tailSum / target / float64(sampleSize)), math.Sqrt(tailSquares/float64(sampleSize)) / (target - typicalTailValue)
}

// step makes one pass with the top vectors of the sample's covariance, and returns the best pairs so far.
// Once the guard runs, its probes take the place of the vectors after the first k. If the vectors are
// expected to meet the tolerance as they are, the pass is in float64, and so verifies them too.
func (s *sampledCovariance) step(ctx context.Context, vectors Block, isFinal bool) (*solver.Result, error) {
	precision, workspace, k := s.precision, s.run.Workspace, s.run.K
	if isFinal {
		precision = pass.Float64
	}
	if isFinal || s.guard != nil {
		vectors = vectors.Slice(0, k)
	}
	start, end := s.v.Rows, s.v.Rows+vectors.Rows
	if isFinal && s.precision != pass.Float64 { // float32 products must not enter the verification
		start, end, s.v.Rows, s.precision = 0, k, 0, pass.Float64
	}
	v, av := s.v.Slice(start, end), s.av.Slice(start, end)
	v.Copy(vectors)
	workspace.Orthonormalize(v, s.v, 0)
	operator := s.guardedOperator(precision)
	if err := operator.Apply(ctx, av, v); err != nil {
		return nil, err
	}
	if operator.Exponent() != s.sample.exponent {
		return nil, solver.NotConvergedf("sampled covariance rejected: all rows need the scale 2^%d, not the sample's 2^%d", operator.Exponent(), s.sample.exponent)
	}
	s.v.Rows, s.av.Rows = end, end
	pairs := computeRitzPairs(s.run, s.v, s.av)
	if !pairs.MeetsTolerance(s.run.Tolerance) {
		s.sample.applySecantUpdate(v, av)
	}
	return &solver.Result{Pairs: pairs, Method: sampledRoute, Exponent: s.sample.exponent}, nil
}

// guardedOperator returns the true covariance, with the guard's probes once there is a guard.
func (s *sampledCovariance) guardedOperator(precision pass.Precision) solver.Operator {
	if s.guard == nil {
		return s.Problem(precision)
	}
	s.guard.Operator = s.Problem(precision)
	return s.guard
}

// startGuard freezes the sample's covariance, whose top pairs are given, as the guard's approximation.
func (s *sampledCovariance) startGuard(result, top *solver.Result) {
	frozen := NewCovarianceOperator(s.sample.matrix.Clone(), s.sample.exponent, s.Workers)
	s.guard = newTopPairsGuard(s.run, nil, frozen, top, s.width-s.run.K)
	s.guard.setThreshold(result, s.run)
}

// finish verifies a result that meets the tolerance in float64, and certifies that it has the top pairs.
func (s *sampledCovariance) finish(ctx context.Context, result, top *solver.Result) (*solver.Result, error) {
	if s.guard == nil {
		s.startGuard(result, top)
	}
	var err error
	if exact := s.guardedOperator(pass.Float64); s.precision != pass.Float64 {
		result, err = s.verify(ctx, s.run, exact, result)
	}
	return s.guard.certify(ctx, result, err)
}
