package solver

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	conjugateGradientName = "conjugate-gradient"
	maxConjugateHistory   = 32 // past directions to which a new one is made conjugate

	// An epoch of SVRG aims to reduce the error by cosh(linearLogReduction), with batches that total
	// linearPassFraction of a pass. They can do so only for eigenvalues above sampledRangeFactor·trace/n.
	linearLogReduction, linearPassFraction, sampledRangeFactor = 4, 0.5, 8
	// sampledNormMargin keeps the top eigenvalue from the end of the interval, where noise is amplified most.
	sampledNormMargin = 1.5
	// SVRG switches to plain conjugate gradients after this many epochs that do not halve the gradient.
	maxStalledEpochs = 5
)

// conjugateGradient is the self-tuned method for the normal equations: the heavy-ball method with the optimal
// step size and β at each step. With Scheme.SVRG, each search direction is the result of an epoch on batches.
// The iterate minimises the error along it, so a bad epoch cannot undo progress (flexible conjugate gradients).
type conjugateGradient struct {
	recurrence         // its iterate is the search direction
	equations          *NormalEquations
	solution, gradient Block
	history            []anchor // directions p with their products, scaled to pᵀHp = 1

	isSampling                          bool
	inner                               semiIteration
	remainingSteps                      int // of the epoch
	epochCount, stalledEpochs           int
	norm, minCurvature, minGradientNorm float64
}

func newConjugateGradient(ctx context.Context, s *linearSession) (linearIteration, error) {
	if err := s.CheckMemory(VectorBytes(2*maxConjugateHistory, s.Dim()), s.Dim()); err != nil {
		return nil, err
	}
	zero := subspace.New(1, s.Dim())
	c := &conjugateGradient{recurrence: newRecurrence(s.session, zero), equations: s.equations, solution: zero.Clone(), gradient: zero.Clone(), minGradientNorm: math.Inf(1)}
	floats.Sub(c.gradient.Row(0), s.equations.RightHandSide.Row(0))
	if c.isSampling = s.scheme.SVRG; !c.isSampling {
		s.method = conjugateGradientName
		return c, nil
	}
	var err error
	c.norm, err = s.estimateNormBySampling(ctx)
	c.minCurvature = c.norm
	return c, err
}

func (c *conjugateGradient) current() Block { return c.solution }

func (c *conjugateGradient) step(ctx context.Context) (Block, error) {
	switch {
	case c.equations.isRoundingError(c.solution, c.gradient):
		return c.gradient, nil
	case !c.isSampling:
		c.w.Copy(c.gradient)
		return c.gradient, c.minimizeAlongDirection(ctx)
	case c.remainingSteps == 0:
		c.beginEpoch()
	default:
		batchSize := cmp.Or(c.scheme.BatchSize, int(linearPassFraction*float64(c.Sampler.Population()))/c.inner.stepCount+1)
		if err := c.multiplyBatch(ctx, c.z, c.w, batchSize); err != nil {
			return Block{}, err
		}
		floats.Add(c.z.Row(0), c.gradient.Row(0))
	}
	c.remainingSteps--
	coefficients := c.inner.next()
	c.beta = coefficients.beta
	if c.descend(coefficients) != nil { // the batches are too small
		c.isSampling, c.method, c.beta = false, conjugateGradientName, 0
		return Block{}, nil //nolint:nilerr // Exact products continue from the last solution.
	}
	if c.remainingSteps > 0 {
		return Block{}, nil
	}
	err := c.minimizeAlongDirection(ctx)
	c.endEpoch()
	return c.gradient, err
}

// beginEpoch starts to solve H·direction = −gradient from zero, where the exact gradient is known.
func (c *conjugateGradient) beginEpoch() {
	const curvatureMargin = 4 // a Rayleigh quotient overestimates the smallest eigenvalue
	high := sampledNormMargin * c.norm
	low := min(high, max(c.minCurvature/curvatureMargin, sampledRangeFactor*c.Trace()/float64(c.Sampler.Population())))
	c.inner = newSemiIteration(low, high, linearLogReduction, maxEpochLength)
	c.remainingSteps = cmp.Or(c.scheme.EpochLength, c.inner.stepCount)
	c.w.Clear()
	c.previous.Clear()
	c.z.Copy(c.gradient)
}

func (c *conjugateGradient) endEpoch() {
	c.epochCount, c.stalledEpochs = c.epochCount+1, c.stalledEpochs+1
	c.exhausted = c.epochCount == c.scheme.MaxEpochs
	if norm := subspace.Norm(c.gradient.Row(0)); norm < c.minGradientNorm/2 {
		c.minGradientNorm, c.stalledEpochs = norm, 0
	}
	if c.stalledEpochs == maxStalledEpochs || c.inner.stepCount < minUsefulEpoch {
		c.isSampling, c.method, c.beta = false, conjugateGradientName, 0
		c.history = nil // the short recurrence of conjugate gradients needs a Krylov sequence
	}
}

// minimizeAlongDirection makes w conjugate to the past directions, and moves the solution to the minimum along it.
func (c *conjugateGradient) minimizeAlongDirection(ctx context.Context) error {
	direction, product := c.w.Clone(), c.w.Clone()
	p, hp := direction.Row(0), product.Row(0)
	floats.Scale(1/max(subspace.Norm(p), minDivisor), p)
	for _, past := range c.history {
		floats.AddScaled(p, -floats.Dot(p, past.av.Row(0)), past.v.Row(0))
	}
	if err := c.multiply(ctx, product, direction); err != nil {
		return err
	}
	curvature, squaredNorm := floats.Dot(p, hp), floats.Dot(p, p)
	if !(curvature > residualRoundoff*c.Trace()*squaredNorm && squaredNorm > RelativeRoundoff) { // the direction is rounding error
		c.history = nil
		return nil
	}
	c.minCurvature = min(c.minCurvature, curvature/squaredNorm)
	floats.Scale(1/math.Sqrt(curvature), p)
	floats.Scale(1/math.Sqrt(curvature), hp)
	distance := -floats.Dot(p, c.gradient.Row(0))
	floats.AddScaled(c.solution.Row(0), distance, p)
	floats.AddScaled(c.gradient.Row(0), distance, hp)
	c.history = append(c.history[max(0, len(c.history)+1-maxConjugateHistory):], anchor{direction, product})
	return nil
}
