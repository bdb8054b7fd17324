package theory

import (
	"math"
	"slices"
)

// Kind is a kind of scaled Chebyshev polynomial, a solution of p_{t+1}(λ) = λ·p_t(λ) − β·p_{t−1}(λ) with
// p₀ = 1. After t steps of momentum the iterate is p_t(A)·w₀. The methods take the same time for any t,
// and give NaN for a negative t or β, or a value that is not finite.
type Kind int

const (
	// FirstKind has p₁ = λ/2, the halved first step of Theorem 1: p_t = β^(t/2)·T_t(λ/(2√β)).
	// With β = 0 it is λᵗ/2 from t = 1 on.
	FirstKind Kind = iota + 1
	// SecondKind has p₁ = λ, the start w₋₁ = 0 of the paper's algorithms:
	// p_t = β^(t/2)·U_t(λ/(2√β)). With β = 0 it is λᵗ.
	SecondKind
)

// At returns p_t(λ). Where that leaves the range of a float64, use [Kind.Log] or [Kind.Ratio].
func (k Kind) At(t int, beta, lambda float64) float64 {
	log, sign := k.Log(t, beta, lambda)
	return sign * math.Exp(log)
}

// Ratio returns p_t(λ)/p_t(top): the weight of λ's eigenvector after t steps, relative to that of top.
func (k Kind) Ratio(t int, beta, lambda, top float64) float64 {
	log, sign := k.Log(t, beta, lambda)
	topLog, topSign := k.Log(t, beta, top)
	return sign * topSign * math.Exp(log-topLog)
}

// Log returns the natural logarithm of |p_t(λ)| and the sign of p_t(λ), as ±1. It cannot overflow.
func (k Kind) Log(t int, beta, lambda float64) (log, sign float64) {
	if k != FirstKind && k != SecondKind || t < 0 || beta < 0 || !allFinite(beta, lambda) {
		return nan, nan
	}
	if t == 0 {
		return 0, 1
	}
	factor := k.computeFactor(float64(t), beta, math.Abs(lambda))
	if lambda < 0 && t%2 == 1 {
		factor = -factor
	}
	return float64(t)*math.Log(Growth(beta, lambda)) + math.Log(math.Abs(factor)), math.Copysign(1, factor)
}

// computeFactor returns p_t(x)/Growth(x)ᵗ for x ≥ 0 and t ≥ 1. Its magnitude is at most t+1.
func (k Kind) computeFactor(t, beta, x float64) float64 {
	elbow := Elbow(beta)
	if x > elbow {
		// The roots of μ² − xμ + β have the ratio 1 − relativeSeparation.
		relativeSeparation := min(1, rootSeparation(beta, x)/Growth(beta, x))
		if k == FirstKind {
			return (1 + math.Exp(t*math.Log1p(-relativeSeparation))) / 2
		}
		return -math.Expm1((t+1)*math.Log1p(-relativeSeparation)) / relativeSeparation
	}
	angle := math.Atan2(math.Sqrt(elbow-x)*math.Sqrt(elbow+x), x)
	switch {
	case k == FirstKind:
		return math.Cos(t * angle)
	case angle == 0:
		return t + 1
	}
	return math.Sin((t+1)*angle) / math.Sin(angle)
}

// Sin2 returns the exact error after t full-pass steps, on a matrix with the given spectrum, whose
// first value is λ₁. The start has the given coordinates along the eigenvectors; nil weights them
// equally. The result is NaN if the lengths differ or the iterate is zero.
func (k Kind) Sin2(t int, beta float64, spectrum, start []float64) float64 {
	if len(spectrum) == 0 || start != nil && len(start) != len(spectrum) {
		return nan
	}
	logs, largest := make([]float64, len(spectrum)), -inf
	for j, lambda := range spectrum {
		logs[j], _ = k.Log(t, beta, lambda)
		if start != nil {
			logs[j] += math.Log(math.Abs(start[j]))
		}
		largest = max(largest, logs[j])
	}
	tail := 0.0
	for _, log := range logs[1:] {
		tail += math.Exp(2 * (log - largest))
	}
	return tail / (tail + math.Exp(2*(logs[0]-largest)))
}

// Elbow returns 2√β, the end of the damping interval. It separates the bounded region |λ| ≤ 2√β from
// the exponential region.
func Elbow(beta float64) float64 { return 2 * math.Sqrt(beta) }

// Bounded reports whether λ lies in the damping interval |λ| ≤ 2√β, where p_t(λ) oscillates within an
// envelope that does not depend on λ. Momentum converges only if λ₁ lies outside it.
func Bounded(beta, lambda float64) bool { return math.Abs(lambda) <= Elbow(beta) }

// Growth returns the asymptotic growth factor of p_t(λ) per step: √β in the bounded
// region, and (|λ| + √(λ² − 4β))/2 in the exponential one.
func Growth(beta, lambda float64) float64 {
	if Bounded(beta, lambda) {
		return math.Sqrt(beta)
	}
	return math.Abs(lambda)/2 + rootSeparation(beta, lambda)/2
}

// BestBeta returns λ²/4, which puts the elbow at λ. Pass the largest magnitude among the
// eigenvalues to damp: λ₂ for one vector of a covariance, λ_{k+1} for a block of k.
func BestBeta(lambda float64) float64 { return lambda / 2 * (lambda / 2) }

// BestOjaBeta returns (1 + ηλ₂)²/4, the best β for Oja's iteration on I + ηA.
func BestOjaBeta(eta, lambda2 float64) float64 { return BestBeta(1 + eta*lambda2) }

// rootSeparation is √(λ² − 4β), the distance between the two roots, in a form that cannot overflow.
func rootSeparation(beta, lambda float64) float64 {
	x, elbow := math.Abs(lambda), Elbow(beta)
	return math.Sqrt(x-elbow) * math.Sqrt(x+elbow)
}

var nan, inf = math.NaN(), math.Inf(1)

func allFinite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}
