package solver

import (
	"cmp"
	"context"
	"errors"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	// estimateBatchSize is the number of samples from which eigenvalues are estimated if there is no exact product.
	estimateBatchSize = 10000
	// userRoundoffFactor scales the norm estimate of recomputed residuals, to allow for the larger
	// rounding error of a user-supplied operator.
	userRoundoffFactor = 10
)

// NotConvergedf returns an error that wraps [ErrNotConverged]. Its arguments are those of [option.Errorf].
func NotConvergedf(format string, args ...any) error {
	return option.Errorf("%w: %w", ErrNotConverged, option.Errorf(format, args...))
}

// confirmConvergence ends a solve whose residuals meet the tolerance. It recomputes residuals that
// assume an orthogonal basis or a symmetric user-supplied operator, and checks that the pairs are the top K.
func (s *session) confirmConvergence(ctx context.Context, pairs *Pairs) (*Result, error) {
	var err error
	if active := s.active; active.LosesOrthogonality || active.Krylov && s.UserSupplied {
		pairs, err = s.recomputeResiduals(ctx, pairs)
	}
	if err == nil {
		err = s.checkTopPairs(ctx, pairs)
	}
	result := s.newResult(pairs)
	result.Converged = err == nil
	return result, err
}

// recomputeResiduals replaces inferred residuals with those of one exact product.
func (s *session) recomputeResiduals(ctx context.Context, inferred *Pairs) (*Pairs, error) {
	s.Workspace.OrthonormalizeWithCompanions(inferred.Vectors)
	pairs, err := s.ExtractPairs(ctx, s.Problem, inferred.Vectors)
	if err != nil {
		return inferred, err
	}
	pairs.Following = inferred.Following
	pairs.NormEstimate = userRoundoffFactor * max(pairs.NormEstimate, inferred.NormEstimate)
	if pairs.MeetsTolerance(s.Tolerance) {
		return pairs, nil
	}
	cause := "the operator is not symmetric, or its products are less exact than the tolerance"
	if s.active.LosesOrthogonality {
		cause = "the basis lost its orthogonality; use Lanczos"
	}
	return pairs, NotConvergedf("the true residual is %.2g, because %s", pairs.MaxRelativeResidual(s.Tolerance), cause)
}

// finishAtStepLimit ends a solve that took stepCount steps without passing the convergence test.
func (s *session) finishAtStepLimit(ctx context.Context, it iteration, stepCount int) (*Result, error) {
	tracker := bestPairsTracker{it.best()}
	// The last step of a recurrence produced an iterate whose Ritz pairs are not yet known.
	if w := it.current(); w.Rows >= s.K && (tracker.best() == nil || !s.active.Krylov) {
		last, err := s.ExtractPairs(ctx, s.Problem, w)
		if errors.Is(err, ErrNoProduct) && s.scheme.HasNoiseFloor() {
			last, err = s.estimatePairs(ctx, w, max(s.scheme.BatchSize, estimateBatchSize))
		}
		if err != nil {
			return s.buildPartialResult(ctx, it), err
		}
		tracker.track(last, s.Tolerance)
	}
	pairs := tracker.best()
	if pairs == nil {
		return nil, NotConvergedf("%d steps are too few to find %d components; raise %v", stepCount, s.K, option.Steps)
	}
	result := s.newResult(pairs)
	if pairs.MeetsTolerance(s.Tolerance) && !s.scheme.HasNoiseFloor() {
		if l, ok := it.(*lanczos); ok && l.isIncomplete(pairs) {
			return result, NotConvergedf("%d steps are too few to find every copy of a repeated eigenvalue; raise %v", stepCount, option.Steps)
		}
		return s.confirmConvergence(ctx, pairs)
	}
	result.Estimate = s.scheme.HasNoiseFloor()
	if err := s.checkBeta(ctx, pairs); err != nil || result.Estimate {
		return result, err
	}
	return result, StepLimitError(result, stepCount, cmp.Or(s.requestedTolerance, s.Tolerance), s.suggestRemedy())
}

// StepLimitError describes a result that missed the tolerance after stepCount steps. A nil remedy
// advises raising the step limit or the tolerance.
func StepLimitError(result *Result, stepCount int, tolerance float64, remedy error) error {
	return NotConvergedf("the residual is %.2g after %d steps of %s, and the tolerance is %.2g; %w", result.MaxRelativeResidual(tolerance),
		stepCount, result.Method, tolerance, cmp.Or(remedy, option.Errorf("raise %v or %v", option.Steps, option.Tolerance)))
}

// estimatePairs returns Ritz pairs in the span of w from one batch, or from an exact product if
// the sampler's population is at most estimateBatchSize.
func (s *session) estimatePairs(ctx context.Context, w Block, batchSize int) (*Pairs, error) {
	if population := s.Sampler.Population(); population > 0 && population <= estimateBatchSize {
		if pairs, err := s.ExtractPairs(ctx, s.Problem, w); !errors.Is(err, ErrNoProduct) {
			return pairs, err
		}
	}
	z := subspace.New(w.Rows, w.Cols)
	if err := s.multiplyBatch(ctx, z, w, batchSize); err != nil {
		return nil, err
	}
	return s.topPairs(s.Workspace.RayleighRitz(w, z, s.K)), nil
}

// buildPartialResult returns the best result of a solve that was cancelled or failed, or nil. A
// cancelled solve that has only sampled products gets an estimate from one more small batch.
func (s *session) buildPartialResult(ctx context.Context, it iteration) *Result {
	if pairs := it.best(); pairs != nil || s.sampledTerms == 0 || ctx.Err() == nil {
		return s.newResult(pairs)
	}
	pairs, _ := s.estimatePairs(context.WithoutCancel(ctx), it.current(), estimateBatchSize) // the caller reports the cancellation
	result := s.newResult(pairs)
	if result != nil {
		result.Estimate = true
	}
	return result
}
