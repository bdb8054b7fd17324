// Package solver computes the top eigenpairs of a symmetric operator.
//
// Each algorithm implements one step of its iteration. One loop, [Run.Solve], counts the steps,
// reports progress and tests convergence. All methods of the paper share one three-term recurrence.
package solver

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Block is a matrix with one vector in each row.
type Block = subspace.Block

var (
	// ErrNotConverged accompanies the best result of a run that did not reach its tolerance.
	ErrNotConverged = errors.New("not converged")
	// ErrNoProduct is returned by Apply for an operator that can only be sampled.
	ErrNoProduct = errors.New("an online sampler has no exact product; use Oja or Minibatch, without SVRG")
)

// Operator is a symmetric matrix A, scaled by a power of two so that squares of its entries do not overflow.
type Operator interface {
	Dim() int
	// Apply sets z = w·A·2^Exponent. Both blocks are p×Dim.
	Apply(ctx context.Context, z, w Block) error
	// Exponent is valid after the first exact or sampled product.
	Exponent() int
}

// Sampler computes unbiased estimates of an operator's products.
type Sampler interface {
	// Sample is Apply for the mean of batchSize random terms, which are rows or stored entries.
	Sample(ctx context.Context, z, w Block, batchSize int, rng *rand.Rand) error
	// Population returns the number of terms in one pass, or 0 if it is unbounded.
	Population() int
}

// derivedOperator computes each product, exact or sampled, from the same kind of product with a base operator.
type derivedOperator struct {
	base     *Problem
	multiply func(z, w Block, multiplyBase func(z, w Block) error) error
}

func (d derivedOperator) Dim() int        { return d.base.Dim() }
func (d derivedOperator) Exponent() int   { return d.base.Exponent() }
func (d derivedOperator) Population() int { return d.base.Sampler.Population() }

func (d derivedOperator) Apply(ctx context.Context, z, w Block) error {
	return d.multiply(z, w, func(z, w Block) error { return d.base.Apply(ctx, z, w) })
}

func (d derivedOperator) Sample(ctx context.Context, z, w Block, batchSize int, rng *rand.Rand) error {
	return d.multiply(z, w, func(z, w Block) error { return d.base.Sampler.Sample(ctx, z, w, batchSize, rng) })
}

// sampler returns d, or nil if the base operator cannot be sampled.
func (d derivedOperator) sampler() Sampler {
	if d.base.Sampler == nil {
		return nil
	}
	return d
}

// Problem is an operator with the properties that the algorithms can exploit.
type Problem struct {
	Operator
	Sampler Sampler        // nil if the operator cannot be sampled
	Trace   func() float64 // trace of the scaled matrix, valid after the first product; may be nil

	Semidefinite bool // no eigenvalue is negative
	UserSupplied bool // the products may be inexact or asymmetric, so they are checked
	Factored     bool // products are computed from the rows X as Xᵀ(Xw), not from a rounded XᵀX
	MaxRank      int  // an upper bound on the rank, or 0 if there is none
	// StorageError is the variance that rounding the data for storage adds to each coordinate, or nil.
	StorageError []float64

	ScratchBytes func(width int) float64 // the memory that a product allocates; may be nil
	roundoff     float64                 // a measured rounding error of residuals, or 0
	origin       float64                 // set by [Reflect]; otherwise 0

	// Filter sets z to w times the Chebyshev polynomial of the operator that is bounded by 1 on [0, high].
	// Only [FilteredLanczos] needs it.
	Filter func(ctx context.Context, z, w Block, high float64, degree int) error
	// Precondition multiplies the residual of each Ritz value θ, in place, by a positive definite
	// approximation of (θI − A)⁻¹. Only [LOBPCG] needs it.
	Precondition func(residuals Block, values []float64)

	LanczosWidth int     // the cheapest block size for Lanczos, or 0 for the default
	ProductCost  float64 // flops of one product with a block of that size, or 0 if unknown
}

// EstimateScratch returns the bytes that a product with a block of the given width allocates.
func (p *Problem) EstimateScratch(width int) float64 {
	if p.ScratchBytes == nil {
		return 0
	}
	return p.ScratchBytes(width)
}

// Cost accumulates the cost of all solves of one request.
type Cost struct {
	Device  string // the name of the accelerator that made the passes, or "" for the CPU
	Steps   int
	Passes  float64
	Samples float64 // rows or entries read, in passes and in batches

	releases []func()
}

// UseDevice records that the passes run on the named device, and how to free their memory there.
func (c *Cost) UseDevice(name string, release func()) {
	c.Device, c.releases = name, append(c.releases, release)
}

// ReleaseDevice frees the device memory of a finished request.
func (c *Cost) ReleaseDevice() {
	for _, release := range c.releases {
		release()
	}
	c.releases = nil
}

// AddPass records one pass over population terms, which is 0 if unknown.
func (c *Cost) AddPass(population int) {
	c.Passes++
	c.Samples += float64(population)
}

// AddTerms records that termCount of population terms were read. An unbounded population is 0.
func (c *Cost) AddTerms(termCount, population int) {
	c.Samples += float64(termCount)
	if population > 0 {
		c.Passes += float64(termCount) / float64(population)
	}
}
