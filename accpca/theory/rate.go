package theory

import "math"

// Rate returns ρ of Theorems 8 and 11, the factor by which the angle shrinks each step; the error
// shrinks by ρ². For one vector, top is λ₁ and next the largest magnitude among the other
// eigenvalues. For a block of k they are λ_k and λ_{k+1}. The rate is 1 if there is no gap or β
// is too large, and NaN unless top is positive and at least |next|.
func Rate(beta, top, next float64) float64 {
	if !allFinite(beta, top, next) || top <= 0 || math.Abs(next) > top {
		return nan
	}
	return Growth(beta, next) / Growth(beta, top)
}

// ElbowBound returns Theorem 1's bound on the error after t steps, 4ρ²ᵗ/cos²θ₀, where start is the
// error sin²θ₀ at step 0. It holds when every other eigenvalue is in the bounded region.
//
// Like [ErrorBound] and [SubspaceBound] it needs the halved first step of [FirstKind]. From
// w₋₁ = 0 the error can be up to (t+1)² times as large.
func ElbowBound(t int, beta, top, start float64) float64 { return elbowDecay(beta, top, start).at(t) }

// ErrorBound returns Theorem 8's bound on the error after t steps, 4ρ²ᵗ·tan²θ₀, which holds for any
// β. The arguments are those of [Rate], and start is the error at step 0.
func ErrorBound(t int, beta, top, next, start float64) float64 {
	return errorDecay(beta, top, next, start).at(t)
}

// SubspaceBound returns Theorem 11's bound for a block after t steps, 2ρᵗ·tanθ₀. Both start and the
// result are distances from the top eigenspace: the sine of the largest angle, not its square.
func SubspaceBound(t int, beta, top, next, start float64) float64 {
	return subspaceDecay(beta, top, next, start).at(t)
}

// ElbowSteps returns the number of iterations after which [ElbowBound] is at most target, or +Inf.
func ElbowSteps(beta, top, start, target float64) float64 {
	return elbowDecay(beta, top, start).stepsTo(target)
}

// Steps returns the number of iterations after which [ErrorBound] is at most target, or +Inf. It grows as
// 1/gap for β = 0, and as 1/√gap for the best β.
func Steps(beta, top, next, start, target float64) float64 {
	return errorDecay(beta, top, next, start).stepsTo(target)
}

// SubspaceSteps returns the number of iterations after which [SubspaceBound] is at most target, or +Inf.
func SubspaceSteps(beta, top, next, start, target float64) float64 {
	return subspaceDecay(beta, top, next, start).stepsTo(target)
}

// geometricDecay is the sequence initial·rateᵗ.
type geometricDecay struct{ initial, rate float64 }

func elbowDecay(beta, top, start float64) geometricDecay {
	rate := Rate(beta, top, 0)
	return geometricDecay{4 * (1 + toTanSquared(start)), rate * rate}
}

func errorDecay(beta, top, next, start float64) geometricDecay {
	rate := Rate(beta, top, next)
	return geometricDecay{4 * toTanSquared(start), rate * rate}
}

func subspaceDecay(beta, top, next, start float64) geometricDecay {
	return geometricDecay{2 * math.Sqrt(toTanSquared(start*math.Abs(start))), Rate(beta, top, next)}
}

func toTanSquared(sin2 float64) float64 {
	if sin2 < 0 || sin2 > 1 {
		return nan
	}
	return sin2 / (1 - sin2)
}

func (d geometricDecay) at(t int) float64 {
	switch {
	case t < 0 || math.IsNaN(d.rate):
		return nan
	case !allFinite(d.initial):
		return d.initial
	}
	return d.initial * math.Pow(d.rate, float64(t))
}

func (d geometricDecay) stepsTo(target float64) float64 {
	switch {
	case !(target >= 0) || math.IsNaN(d.initial+d.rate):
		return nan
	case d.initial <= target:
		return 0
	case d.rate >= 1 || !allFinite(d.initial):
		return inf
	case d.rate == 0:
		return 1
	}
	return max(1, math.Ceil((math.Log(target)-math.Log(d.initial))/math.Log(d.rate)))
}
