package accpca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Symmetric returns a dense or sparse symmetric matrix as an operator. Its batches are samples of
// its stored entries. The first use checks that it is symmetric and finite; do not change it afterwards.
func Symmetric(a mat.Matrix) Operator { return newBuiltinOperator("Symmetric", a, prepareSymmetric) }

// SecondMoment returns XᵀX/n as an operator, with no centring, as in the paper. Its batches are
// rows of x. The first use validates x and computes its moments, which counts as no pass; do not change it afterwards.
func SecondMoment(x mat.Matrix) Operator { return newRowOperator("SecondMoment", x, false) }

// Covariance is [SecondMoment] for the centred rows, with the divisor n − 1. It is the matrix that
// [Method.Fit] and [Advise] analyse.
func Covariance(x mat.Matrix) Operator { return newRowOperator("Covariance", x, true) }

func newRowOperator(name string, x mat.Matrix, centered bool) Operator {
	return newBuiltinOperator(name, x, func(ctx context.Context, source *pass.Source, workers int) (preparedOperator, error) {
		return prepareRows(ctx, source, centered, workers)
	})
}

// builtinOperator is a [Sampler]. It defers validation to its first use, because the constructors take no context.
type builtinOperator struct {
	source     *pass.Source
	err        error
	definition []any
	prepare    func(context.Context, *pass.Source, int) (preparedOperator, error)
	prepared   atomic.Pointer[preparedOperator]
}

func newBuiltinOperator(name string, x mat.Matrix, prepare func(context.Context, *pass.Source, int) (preparedOperator, error), otherArguments ...any) *builtinOperator {
	b := &builtinOperator{prepare: prepare, definition: append([]any{name, x}, otherArguments...)}
	if b.source, b.err = pass.Open(x); b.err == nil && (b.source.Rows == 0 || b.source.Cols == 0) {
		b.err = strategy.CheckShape(b.source.Rows, b.source.Cols)
	}
	return b
}

func (b *builtinOperator) prepareOnce(ctx context.Context, workers int) (preparedOperator, error) {
	if b.err != nil {
		return nil, b.err
	}
	if operator := b.prepared.Load(); operator != nil {
		return *operator, nil
	}
	operator, err := b.prepare(ctx, b.source, workers)
	if err == nil {
		b.prepared.Store(&operator)
	}
	return operator, err
}

// Definition returns the constructor's name and arguments, from which package notebook derives a cache key.
func (b *builtinOperator) Definition() []any { return b.definition }

func (b *builtinOperator) Dim() int {
	if b.source == nil {
		return 0
	}
	return b.source.Cols
}

func (b *builtinOperator) Apply(ctx context.Context, dst, w *mat.Dense) error {
	return b.multiply(ctx, dst, w, func(problem *solver.Problem, z, w solver.Block) error { return problem.Apply(ctx, z, w) })
}

func (b *builtinOperator) Sample(ctx context.Context, dst, w *mat.Dense, batchSize int, rng *rand.Rand) error {
	switch {
	case batchSize < 1:
		return fmt.Errorf("batchSize must be at least 1 row, not %d", batchSize)
	case rng == nil:
		return errors.New("the random number generator rng is nil")
	}
	return b.multiply(ctx, dst, w, func(problem *solver.Problem, z, w solver.Block) error {
		return problem.Sampler.Sample(ctx, z, w, batchSize, rng)
	})
}

// Population returns 0 for an invalid matrix, whose products report the error.
func (b *builtinOperator) Population() int {
	problem, err := b.newProblem(context.Background())
	if err != nil {
		return 0
	}
	return problem.Sampler.Population()
}

func (b *builtinOperator) newProblem(ctx context.Context) (*solver.Problem, error) {
	workers := resolveWorkerCount(0)
	operator, err := b.prepareOnce(ctx, workers)
	if err != nil {
		return nil, err
	}
	run := solver.NewRun(solver.Settings{}, new(solver.Cost), 0, workers)
	return operator.problem(run, Auto().newConfig(run.Cost)), nil
}

// multiply sets dst to the unscaled result of a product, which multiplyRows computes with the vectors as rows.
func (b *builtinOperator) multiply(ctx context.Context, dst, w *mat.Dense, multiplyRows func(problem *solver.Problem, z, w solver.Block) error) error {
	problem, err := b.newProblem(ctx)
	if err == nil {
		err = prepareProduct(b.Dim(), dst, w)
	}
	if err != nil {
		return err
	}
	vectors := copyTransposed(viewAsBlock(w))
	product := subspace.New(vectors.Rows, vectors.Cols)
	if err := multiplyRows(problem, product, vectors); err != nil {
		return err
	}
	subspace.Scale(product, math.Ldexp(1, -problem.Exponent()))
	viewAsBlock(dst).CopyTransposed(product)
	return nil
}

type symmetricOperator struct {
	source    *pass.Source
	laplacian *strategy.Laplacian // nil unless source is its matrix
}

func prepareSymmetric(ctx context.Context, source *pass.Source, workers int) (preparedOperator, error) {
	if source.Rows != source.Cols {
		return nil, option.Errorf("a symmetric matrix must be square, not %d×%d; to read an edge list, set %v", source.Rows, source.Cols, option.Graph)
	}
	return symmetricOperator{source: source}, pass.NewSymmetric(source, workers).Validate(ctx)
}

func (s symmetricOperator) isSinglePrecision() bool { return s.source.SinglePrecision }

func (s symmetricOperator) problem(run solver.Run, _ strategy.Config) *solver.Problem {
	return strategy.SymmetricProblem(run, s.source)
}

func (s symmetricOperator) solve(ctx context.Context, run solver.Run, config strategy.Config) (*solver.Result, error) {
	return strategy.SolveSymmetric(ctx, run, s.source, config)
}

// rowOperator is the covariance or the second moment of some rows.
type rowOperator struct {
	source  *pass.Source
	moments *pass.Moments
}

func prepareRows(ctx context.Context, source *pass.Source, centered bool, workers int) (preparedOperator, error) {
	config := strategy.Config{Normalization: pass.Normalization{Population: !centered}, Centered: centered}
	p := pass.New(source, centered, config.Normalization, workers)
	if err := p.ComputeMoments(ctx); err != nil {
		return nil, err
	}
	if centered {
		return rowOperator{source, p.Moments()}, cmp.Or(strategy.CheckShape(source.Rows, source.Cols), config.CheckMoments(p.Moments()))
	}
	return rowOperator{source, p.Moments()}, nil
}

func (o rowOperator) isSinglePrecision() bool { return o.source.SinglePrecision }

func (o rowOperator) newRows(config strategy.Config) *strategy.Rows {
	config.Normalization, config.Centered = pass.Normalization{Population: !o.moments.Centered}, o.moments.Centered
	return strategy.NewRows(o.source, o.moments, config)
}

func (o rowOperator) problem(_ solver.Run, config strategy.Config) *solver.Problem {
	return o.newRows(config).Problem(pass.Float64)
}

func (o rowOperator) solve(ctx context.Context, run solver.Run, config strategy.Config) (*solver.Result, error) {
	if run.DetectTie { // the other routes do not report the following eigenvalue
		return run.SolveAndResolve(ctx, o.problem(run, config), config.Scheme)
	}
	return solveAndResolve(ctx, o.newRows(config), run)
}
