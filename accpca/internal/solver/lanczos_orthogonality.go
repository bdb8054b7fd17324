package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// In exact arithmetic, each block of Lanczos is orthogonal to all but the last two. Rounding error adds
// components along the others, which grow by a bounded factor in each step. Where reading the basis costs as much
// as a product, they are removed only every few steps (periodic reorthogonalisation; Grcar, 1981).
const (
	// maxOrthogonalityLoss bounds the inner products of basis vectors, and so of the returned vectors.
	maxOrthogonalityLoss = 2e-12
	// The shares of the tolerance for the error of one delayed reorthogonalisation, and of all of them.
	singleErrorShare, totalErrorShare = 1e-3, 0.05
	// Delays pay only from this many steps, this size of the basis, and this cost of reading it relative to a product.
	minDelaySteps, minDelayBasisBytes, minDelayCostRatio = 3, 4 << 20, 0.1
	// maxNormPreservingLoss is the component whose removal changes the norm of a unit vector by rounding error.
	maxNormPreservingLoss = 1e-8
)

// orthogonalityMonitor predicts the loss of orthogonality, and accounts for the error of removing it late.
type orthogonalityMonitor struct {
	noise  float64 // the largest measured loss of one step, relative to the norm, or 0 before the first
	growth float64 // the bound on the factor by which the last step amplified the loss
	gain   float64 // the predicted loss of the last block over noise, or 0 after a reorthogonalisation
	// residualLimit is the residual that the tolerance allows for pair K. Ritz values rise, so it is a lower bound.
	residualLimit float64
	// relationError bounds the norm of the error in A·V = T·V + coupling·V⁺. Residuals include it.
	relationError float64
}

func (l *lanczos) computeLossLimit() float64 {
	return min(maxOrthogonalityLoss, singleErrorShare*l.monitor.residualLimit/l.normEstimate)
}

// canDelay reports whether the next product may be orthogonalised against the recent rows only.
func (l *lanczos) canDelay() bool {
	m, d := &l.monitor, l.Dim()
	return !l.RunAllSteps && l.origin == 0 && !l.UserSupplied && m.noise > 0 && 2*l.t.Rows < d &&
		VectorBytes(l.recentIndex, d) >= minDelayBasisBytes &&
		float64(l.recentIndex)*ReorthogonalizationCost(l.width, d) >= minDelayCostRatio*l.ProductCost &&
		m.noise*math.Pow(m.growth, minDelaySteps-1) <= l.computeLossLimit() && m.relationError <= totalErrorShare*m.residualLimit
}

// recordGrowth updates the predicted loss after a step that produced the block factors.L·V⁺.
func (l *lanczos) recordGrowth(factors subspace.Factors) {
	minPivot := math.Inf(1)
	for i := range factors.Rows {
		minPivot = min(minPivot, factors.L.Row(i)[i])
	}
	l.monitor.growth = 2 * l.normEstimate / minPivot
}

// limitLoss ends a step that ignored the basis rows before firstRow. Once the predicted loss exceeds its limit, it
// orthogonalises the last block and the next one against the others, since the recurrence continues from both.
func (l *lanczos) limitLoss(factors subspace.Factors, firstRow, recentIndex int) {
	m := &l.monitor
	if l.recordGrowth(factors); firstRow == 0 && m.gain == 0 {
		for i := 0; i < factors.C.Rows && recentIndex > 0; i++ {
			m.noise = max(m.noise, subspace.Norm(factors.C.Row(i)[:recentIndex])/l.normEstimate)
		}
		return
	}
	if m.gain = (m.gain + 1) * m.growth; m.gain*m.noise <= l.computeLossLimit() {
		m.relationError = max(m.relationError, m.gain*m.noise*l.normEstimate) // this loss stays in the basis, and perturbs T
		return
	}
	lastWidth, end := l.basisSize-l.recentIndex, l.basisSize+l.nextWidth
	removed := l.Workspace.OrthogonalizeAgainst(l.v.Slice(l.recentIndex, end), l.v.Slice(0, l.recentIndex))
	lastLoss, nextRemoved := computeFrobeniusNorm(removed.Slice(0, lastWidth)), removed.Slice(lastWidth, removed.Rows)
	nextLoss := computeFrobeniusNorm(nextRemoved)
	m.relationError = floats.Norm([]float64{m.relationError, 2 * l.normEstimate * lastLoss, computeFrobeniusNorm(l.Workspace.Multiply(l.coupling, nextRemoved))}, 2)
	m.noise, m.gain = max(m.noise, nextLoss/m.gain), 0
	if nextLoss > maxNormPreservingLoss { // the product was nearly in the span of the basis
		l.coupling = l.Workspace.Multiply(l.coupling, l.Workspace.Orthonormalize(l.v.Slice(l.basisSize, end), l.v.Slice(0, l.basisSize), 0).L)
	}
}

func computeFrobeniusNorm(b Block) (norm float64) {
	for i := range b.Rows {
		norm = math.Hypot(norm, subspace.Norm(b.Row(i)))
	}
	return norm
}
