package solver

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/accpca/toolkit/accpca/internal/option"
)

const (
	// betaCheckStep is the step at which Solve verifies that Scheme.Beta < λₖ²/4.
	betaCheckStep = 100
	// Tolerances of the reference solves that check the top pairs and β.
	topPairsTolerance, betaCheckTolerance = 1e-4, 1e-6
	// Mini-batch power iteration for onlineCheckSteps steps, with onlineOversampling more vectors than
	// K, underestimates an eigenvalue by a factor below onlineCheckMargin.
	onlineCheckSteps, onlineOversampling, onlineCheckMargin = 20, 4, 1.25
	// comparisonRoundoff is the relative difference below which two eigenvalues count as equal.
	comparisonRoundoff = 100 * RelativeRoundoff
)

// checkTopPairs returns an error if converged pairs are not the top K. It runs Lanczos as a reference
// only if the algorithm's explainRisk returns a reason.
func (s *session) checkTopPairs(ctx context.Context, pairs *Pairs) error {
	var risk string
	if explainRisk := s.scheme.Algorithm().explainRisk; explainRisk != nil {
		risk = explainRisk(s, pairs)
	}
	if risk == "" {
		return nil
	}
	reference, err := s.solveFromRandomStart(ctx, Settings{Tolerance: max(s.Tolerance, topPairsTolerance)}, Scheme{Kind: Lanczos})
	if err != nil {
		return err
	}
	for i, value := range pairs.Values {
		if reference.Values[i] > value+2*pairs.Residuals[i]+comparisonRoundoff*reference.NormEstimate {
			return cmp.Or(s.checkBeta(ctx, reference), NotConvergedf("%s converged to the eigenvalue %.6g and missed %.6g: %s; use %v",
				s.method, s.unscale(value), s.unscale(reference.Values[i]), risk, option.Auto))
		}
	}
	return nil
}

// explainPolynomialRisk covers the algorithms that apply a fixed polynomial to the start.
func explainPolynomialRisk(s *session, pairs *Pairs) string {
	switch last := pairs.Values[s.K-1]; {
	case !s.Semidefinite && last <= RelativeRoundoff*pairs.NormEstimate:
		return "it converges to the eigenvalues of largest magnitude"
	case s.Start.Rows > 0:
		return startRisk
	case !s.betaAllows(last):
		return "β is so large that a step can cancel an eigenvector"
	}
	return ""
}

const startRisk = "its start has no component along that eigenvector"

// solveFromRandomStart returns the top K pairs that another scheme finds, independently of this solve.
func (s *session) solveFromRandomStart(ctx context.Context, settings Settings, scheme Scheme) (*Pairs, error) {
	settings.K = s.K
	result, err := s.Auxiliary(settings).Solve(ctx, s.Problem, scheme)
	if err != nil {
		return nil, err
	}
	return result.Pairs, nil
}

// maxSqrtBeta returns the bound on √β for a scaled eigenvalue to converge. The bound on β itself could overflow.
func (s *session) maxSqrtBeta(value float64) float64 {
	if value = s.unscale(value); s.scheme.Eta > 0 {
		value = 1 + s.scheme.Eta*value
	}
	return max(value, 0) / 2
}

// betaAllows reports whether Scheme.Beta is below its bound for a scaled eigenvalue by more than rounding error.
func (s *session) betaAllows(value float64) bool {
	return s.scheme.Beta == 0 || math.Sqrt(s.scheme.Beta) < s.maxSqrtBeta(value*(1-comparisonRoundoff))
}

// checkBeta returns an error if Scheme.Beta is too large for eigenvalue K. Ritz values are lower
// bounds, so a reference solve is needed only if the latest ones do not allow β.
func (s *session) checkBeta(ctx context.Context, latest *Pairs) error {
	if latest == nil || s.betaAllows(latest.Values[s.K-1]) {
		return nil
	}
	if s.scheme.HasNoiseFloor() && s.hasFinitePopulation() {
		if bound, err := s.sampleUpperBound(ctx, latest.Vectors); err != nil || s.betaAllows(bound) {
			return err
		}
	}
	margin := 1.0
	reference, err := s.solveFromRandomStart(ctx, Settings{Tolerance: min(s.Tolerance, betaCheckTolerance)}, Scheme{Kind: Lanczos})
	if errors.Is(err, ErrNoProduct) {
		settings := Settings{Tolerance: s.Tolerance, MaxSteps: onlineCheckSteps, Width: s.K + onlineOversampling}
		reference, err = s.solveFromRandomStart(ctx, settings, Scheme{Kind: Momentum, BatchSize: estimateBatchSize})
		margin = onlineCheckMargin
	}
	if err != nil || s.betaAllows(margin*reference.Values[s.K-1]) {
		return err
	}
	value := reference.Values[s.K-1]
	return NotConvergedf("β = %g is too large: eigenvalue %d is %.6g, so β must be below %.6g; AutoMomentum chooses β itself",
		s.scheme.Beta, s.K, s.unscale(value), math.Pow(s.maxSqrtBeta(value), 2))
}

// sampleUpperBound estimates eigenvalue K from above, by its Ritz value plus its residual on a batch. It reads
// a fraction of the terms that the run has sampled, so that a mini-batch run keeps to its budget.
func (s *session) sampleUpperBound(ctx context.Context, start Block) (float64, error) {
	const budgetFraction, powerSteps, oversampling = 0.25, 10, 7
	halfBudget := budgetFraction * s.sampledTerms / 2
	r := newRecurrence(s, s.initialBlock(start, min(s.K+oversampling, s.Dim()), 0))
	for range powerSteps {
		if err := s.multiplyBatch(ctx, r.z, r.w, int(halfBudget/powerSteps)+1); err != nil {
			return 0, err
		}
		if err := r.advance(coefficients{gain: 1}); err != nil {
			return 0, err
		}
	}
	if err := s.multiplyBatch(ctx, r.z, r.w, int(halfBudget)+1); err != nil {
		return 0, err
	}
	ritz := s.Workspace.RayleighRitz(r.w, r.z, s.K)
	return ritz.Values[s.K-1] + ritz.Residuals[s.K-1], nil
}

// suggestRemedy returns the advice for a solve that reached its step limit, or nil for the default advice.
func (s *session) suggestRemedy() error {
	switch selfTuning := s.scheme.Algorithm().SelfTuning; {
	case s.scheme.SVRG && !selfTuning:
		return errors.New("allow more epochs or a larger batch")
	case s.scheme.MaxEpochs > 0:
		return errors.New("allow more epochs or steps")
	case s.UserSupplied:
		return option.Errorf("raise %v or use %v, and check that the operator's products are as exact as the tolerance", option.Steps, option.Auto)
	case selfTuning:
		return nil
	case s.Semidefinite:
		return option.Errorf("raise %v or use %v", option.Steps, option.Auto)
	}
	return option.Errorf("raise %v, or use %v, which also handles a negative eigenvalue as large as the top one", option.Steps, option.Auto)
}
