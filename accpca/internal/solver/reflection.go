package solver

import (
	"context"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// minOriginFraction of a reflected problem's origin is the smallest divisor of its residuals, so that an
// eigenvalue of zero has a residual relative to the norm of the matrix.
const minOriginFraction = 1e-4

// EstimateNorm returns the largest magnitude among the scaled eigenvalues, from a few Lanczos steps. A margin
// makes it an upper bound with high probability.
func (r Run) EstimateNorm(ctx context.Context, problem *Problem) (float64, error) {
	const margin = 1.05
	pairs, err := r.probeSpectrum(ctx, problem)
	if err != nil {
		return 0, err
	}
	return margin * pairs.NormEstimate, nil
}

// probeSpectrum returns all Ritz pairs, without vectors, of a few Lanczos steps from one random vector.
func (r Run) probeSpectrum(ctx context.Context, problem *Problem) (*Pairs, error) {
	const stepCount = 20
	s := &session{Run: r.Auxiliary(Settings{K: 1, Width: 1, RunAllSteps: true}), Problem: problem}
	if err := s.reserveMemory(footprint{width: 1, vectorCount: stepCount + 3}); err != nil {
		return nil, err
	}
	l := &lanczos{session: s, nextWidth: 1, width: 1}
	l.allocateBasis(s.initialBlock(Block{}, 1, 0), stepCount+1)
	for l.basisSize < stepCount && l.nextWidth > 0 {
		if err := l.extendBasis(ctx); err != nil {
			return nil, err
		}
	}
	pairs, _ := l.solveProjected(l.basisSize)
	return pairs, nil
}

// Reflect returns the problem of origin·I − A, whose top pairs are the bottom pairs of A. The origin is positive, and
// bounds the scaled norm of A. If project is not nil, it is applied to each product, to remove known eigenvectors.
func Reflect(problem *Problem, origin float64, project func(Block)) *Problem {
	operator := derivedOperator{problem, func(z, w Block, multiplyBase func(z, w Block) error) error {
		if err := multiplyBase(z, w); err != nil {
			return err
		}
		for i := range z.Rows {
			product := z.Row(i)
			for j, value := range w.Row(i) {
				product[j] = origin*value - product[j]
			}
		}
		if project != nil {
			project(z)
		}
		return nil
	}}
	return &Problem{
		Operator: operator, Sampler: operator.sampler(), origin: origin, UserSupplied: problem.UserSupplied,
		ScratchBytes: problem.ScratchBytes, LanczosWidth: problem.LanczosWidth, ProductCost: problem.ProductCost,
	}
}

// PrependNullVectors returns the pairs of a reflected problem, preceded by those of the original problem's null vectors.
func (p *Pairs) PrependNullVectors(nullVectors Block) *Pairs {
	pairs := *p
	pairs.Values = slices.Concat(slices.Repeat([]float64{p.origin}, nullVectors.Rows), p.Values)
	pairs.Residuals = slices.Concat(make([]float64, nullVectors.Rows), p.Residuals)
	if pairs.ApplyApproximate = nil; p.Vectors.Data != nil {
		pairs.Vectors = stackBlocks(nullVectors, p.Vectors)
	}
	return &pairs
}

// PrependNullVectors applies [Pairs.PrependNullVectors] to the pairs and the iterate of a copy of p.
func (p *Progress) PrependNullVectors(nullVectors Block) *Progress {
	progress := *p
	if p.Latest != nil {
		progress.Latest = p.Latest.PrependNullVectors(nullVectors)
	}
	if p.Current != nil {
		progress.Current = func() Block { return stackBlocks(nullVectors, p.Current()) }
	}
	return &progress
}

func stackBlocks(upper, lower Block) Block {
	stacked := subspace.New(upper.Rows+lower.Rows, upper.Cols)
	stacked.Copy(upper)
	stacked.Slice(upper.Rows, stacked.Rows).Copy(lower)
	return stacked
}
