package accpca

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
)

// Operator is a symmetric matrix known by its product with a block.
type Operator interface {
	// Dim returns d, the order of the matrix.
	Dim() int
	// Apply sets dst to the matrix times w. Both are d×p, and dst arrives as zeros.
	Apply(ctx context.Context, dst, w *mat.Dense) error
}

// Sampler is an [Operator] that can also estimate its products, which Minibatch, SVRG and Oja need.
// Every operator of this package is one.
type Sampler interface {
	Operator
	// Sample is Apply for the mean of batchSize independent, unbiased estimates of the matrix. It takes
	// all its randomness from rng.
	Sample(ctx context.Context, dst, w *mat.Dense, batchSize int, rng *rand.Rand) error
	// Population returns how many estimates cost as much as one exact product, or 0 if unknown.
	Population() int
}

// preparedOperator is a validated operator in the form that the solvers use.
type preparedOperator interface {
	isSinglePrecision() bool
	problem(run solver.Run, config strategy.Config) *solver.Problem
	solve(ctx context.Context, run solver.Run, config strategy.Config) (*solver.Result, error)
}

func prepareOperator(ctx context.Context, a Operator, workers int) (preparedOperator, error) {
	if value := reflect.ValueOf(a); a == nil || (value.Kind() == reflect.Pointer || value.Kind() == reflect.Func) && value.IsNil() {
		return nil, errors.New("the operator is nil")
	}
	if builtin, ok := a.(*builtinOperator); ok {
		return builtin.prepareOnce(ctx, workers)
	}
	if a.Dim() < 1 {
		return nil, fmt.Errorf("the operator's dimension must be at least 1, not %d", a.Dim())
	}
	return userOperator{a}, nil
}

// userOperator adapts a user's operator, whose vectors are columns, to the solvers, whose vectors are rows.
type userOperator struct{ Operator }

func (userOperator) isSinglePrecision() bool { return false }

func (u userOperator) solve(ctx context.Context, run solver.Run, config strategy.Config) (*solver.Result, error) {
	return run.SolveAndResolve(ctx, u.problem(run, config), config.Scheme)
}

func (u userOperator) problem(run solver.Run, _ strategy.Config) *solver.Problem {
	buffers := make(columnBuffers, 2)
	scaled := &strategy.ScaledOperator{Order: u.Dim(), Cost: run.Cost, Multiply: func(ctx context.Context, z, w solver.Block) error {
		return buffers.call("the operator left dst", func(m []mat.Dense) error { return u.Apply(ctx, &m[0], &m[1]) }, z, w)
	}}
	problem := &solver.Problem{Operator: scaled, UserSupplied: true}
	problem.ScratchBytes = func(width int) float64 { return solver.VectorBytes(len(buffers)*width, u.Dim()) }
	if sampler, ok := u.Operator.(Sampler); ok {
		problem.Sampler, scaled.TermCount = scaled, max(sampler.Population(), 0)
		scaled.MultiplyBatch = func(ctx context.Context, z, w solver.Block, batchSize int, rng *rand.Rand) error {
			return buffers.call("the operator left dst", func(m []mat.Dense) error { return sampler.Sample(ctx, &m[0], &m[1], batchSize, rng) }, z, w)
		}
	}
	return problem
}

// prepareProduct validates the shapes of a product's arguments, and allocates dst if it is empty.
func prepareProduct(dim int, dst, w *mat.Dense) error {
	if dst == nil || w == nil || w.IsEmpty() {
		return errors.New("a product needs both dst and w")
	}
	rowCount, columnCount := w.Dims()
	if dst.IsEmpty() {
		dst.ReuseAs(rowCount, columnCount)
	}
	if dstRows, dstColumns := dst.Dims(); rowCount != dim || dstRows != rowCount || dstColumns != columnCount {
		return fmt.Errorf("w is %d×%d and dst is %d×%d; both must have %d rows and the same columns", rowCount, columnCount, dstRows, dstColumns, dim)
	}
	return nil
}
