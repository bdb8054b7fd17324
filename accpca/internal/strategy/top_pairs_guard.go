package strategy

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	// missProbability bounds the probability that a guard passes although a top eigenvalue was missed.
	missProbability = 1e-6
	minGuardProbes  = 2
	// maxExtraGuardPasses limits the passes that multiply nothing but the probes.
	maxExtraGuardPasses = 3
	// The conjugate gradient solves stop at this relative residual, and fail after this many steps.
	conjugateGradientTolerance, maxConjugateGradientSteps = 1e-3, 300
)

var errGuardFailed = solver.NotConvergedf("random probes cannot rule out a larger eigenvalue that the approximate matrix lacks")

// topPairsGuard certifies that an approximation Â of the matrix A, from a sample or from reduced precision,
// lacks no top eigenvalue. Small residuals alone cannot show this.
//
// Let U be the top k eigenvectors of Â, and τ a threshold between its eigenvalues k and k+1. If A has more
// than k eigenvalues above τ, then T = (τ − Â)⁻¹(A − Â), restricted to the complement of U, has an
// eigenvalue of at least 1. Repeated multiplication by T then never shrinks the component of m Gaussian
// probes along the corresponding left eigenvector, which has a χ distribution with m degrees of freedom.
// So if the probes shrink below its missProbability quantile, there is no such eigenvalue, for any A.
//
// The guard is an operator for A that appends its probes to each block, so they need no pass of their own.
type topPairsGuard struct {
	solver.Operator
	approximate *DenseOperator
	top         Block // U
	threshold   float64
	probes      Block // empty once the guard has passed or failed
	difference  Block // (A − Â) times the probes, on the complement of U; empty once it has been used
	probeNorm   float64
	hasPassed   bool
}

// newTopPairsGuard takes U and τ from the top pairs of the approximation.
func newTopPairsGuard(run solver.Run, exact solver.Operator, approximate *DenseOperator, top *solver.Result, probeCount int) *topPairsGuard {
	g := &topPairsGuard{Operator: exact, approximate: approximate, top: top.Vectors.Slice(0, run.K), probeNorm: math.Inf(1)}
	g.setThreshold(top, run)
	if g.hasPassed = run.K == g.top.Cols; !g.hasPassed {
		g.probes = subspace.New(probeCount, g.top.Cols)
		run.Workspace.Randomize(g.probes)
		run.Workspace.OrthogonalizeAgainst(g.probes, g.top)
	}
	return g
}

// setThreshold sets τ just above the last eigenvalue of a result. It must precede the second product.
func (g *topPairsGuard) setThreshold(result *solver.Result, run solver.Run) {
	g.threshold = result.Values[run.K-1] * (1 + run.Tolerance/2)
}

// chiQuantile returns a lower bound on the missProbability quantile of the χ distribution with m degrees of
// freedom, from P(χ ≤ x) ≤ (x²/2)^(m/2) / Γ(m/2 + 1).
func chiQuantile(m int) float64 {
	return math.Sqrt2 * math.Pow(missProbability*math.Gamma(float64(m)/2+1), 1/float64(m))
}

// Apply implements [solver.Operator], and multiplies the probes by A − Â.
func (g *topPairsGuard) Apply(ctx context.Context, z, w Block) error {
	if g.advanceProbes(); g.probes.Rows == 0 {
		return g.Operator.Apply(ctx, z, w)
	}
	rowCount := w.Rows + g.probes.Rows
	stacked, product := subspace.New(rowCount, g.Dim()), subspace.New(rowCount, g.Dim())
	stacked.Copy(w)
	stacked.Slice(w.Rows, rowCount).Copy(g.probes)
	if err := g.Operator.Apply(ctx, product, stacked); err != nil {
		return err
	}
	z.Copy(product.Slice(0, w.Rows))
	g.difference = product.Slice(w.Rows, rowCount)
	g.approximate.workspace.AddProduct(g.difference, -1, g.probes, g.approximate.matrix)
	g.approximate.workspace.OrthogonalizeAgainst(g.difference, g.top)
	return nil
}

// boundProductErrors bounds ‖Eu‖ for each vector u, where E is A − Â on the complement of U. It must follow
// the first product, and the vectors must not depend on the probes G. Then (EG)ᵀu = Gᵀ(Eu) is ‖Eu‖ times a
// Gaussian vector, so each bound fails with a probability below missProbability.
func (g *topPairsGuard) boundProductErrors(vectors Block) []float64 {
	bounds := make([]float64, vectors.Rows)
	if g.difference.Rows > 0 { // otherwise the complement is empty
		sketch := g.approximate.workspace.InnerProducts(vectors, g.difference)
		for i := range bounds {
			bounds[i] = subspace.Norm(sketch.Row(i)) / chiQuantile(sketch.Cols)
		}
	}
	return bounds
}

// advanceProbes completes the multiplication by T that the last product began, and tests the probes.
func (g *topPairsGuard) advanceProbes() {
	if g.difference.Rows == 0 {
		return
	}
	isSolved := g.solveShifted(g.probes, g.difference)
	norm := subspace.Norm(g.probes.Data)
	g.hasPassed = isSolved && norm < chiQuantile(g.probes.Rows)
	if g.hasPassed || !isSolved || !(norm < g.probeNorm) {
		g.probes = Block{}
	}
	g.difference, g.probeNorm = Block{}, norm
}

// solveShifted solves (τ − Â)x = b on the complement of U by conjugate gradients, for each row. It
// overwrites b, and reports whether the matrix proved positive definite and the solves converged.
func (g *topPairsGuard) solveShifted(x, b Block) bool {
	workspace, residual := g.approximate.workspace, b
	direction, product := b.Clone(), subspace.New(b.Rows, b.Cols)
	initialNorm := subspace.Norm(b.Data)
	x.Clear()
	for range maxConjugateGradientSteps {
		if subspace.Norm(residual.Data) <= conjugateGradientTolerance*initialNorm {
			return true
		}
		workspace.MultiplyTransposed(product, direction, g.approximate.matrix)
		workspace.OrthogonalizeAgainst(product, g.top)
		for i := range b.Rows {
			r, p, q := residual.Row(i), direction.Row(i), product.Row(i)
			floats.AddScaled(q, -g.threshold, p) // q = −(τ − Â)p
			squaredNorm, curvature := floats.Dot(r, r), -floats.Dot(p, q)
			if !(curvature > 0) {
				return false
			}
			floats.AddScaled(x.Row(i), squaredNorm/curvature, p)
			floats.AddScaled(r, squaredNorm/curvature, q)
			floats.AddScaledTo(p, r, floats.Dot(r, r)/squaredNorm, p)
		}
	}
	return false
}

// certify takes the outcome of a verification. If that succeeded, it makes further passes until the guard
// has passed, and otherwise marks the result as not converged.
func (g *topPairsGuard) certify(ctx context.Context, result *solver.Result, err error) (*solver.Result, error) {
	for passCount := 0; err == nil; passCount++ {
		if g.advanceProbes(); g.probes.Rows == 0 || passCount == maxExtraGuardPasses {
			break
		}
		err = g.Apply(ctx, Block{}, Block{})
	}
	if err == nil && !g.hasPassed {
		err = errGuardFailed
	}
	result.Converged = err == nil
	return result, err
}
