package strategy

import (
	"context"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// SymmetricProblem returns a matrix that has passed [pass.Symmetric.Validate] as an operator. Its
// batches are samples of the stored entries.
func SymmetricProblem(run solver.Run, source *pass.Source) *solver.Problem {
	p := pass.NewSymmetric(source, run.Workspace.Workers)
	operator := &ScaledOperator{Order: source.Rows, TermCount: source.EntryCount(), Cost: run.Cost, Multiply: p.Multiply, MultiplyBatch: p.Sample}
	width := denseLanczosWidth(source.Rows, run.K)
	switch {
	case source.IsSparse() && run.K == 1 && !run.DetectTie:
		width = 1 // the multiplicity of a single requested eigenvalue does not matter
	case source.IsSparse():
		width = kernel.SparseLanes
	}
	cost := costModel{source: source}.productCost(width, pass.Float64) / 2 // a covariance product multiplies twice
	return &solver.Problem{
		Operator: operator, Sampler: operator, LanczosWidth: width, ProductCost: cost,
		ScratchBytes: func(width int) float64 { return solver.VectorBytes(2*width, source.Cols) }, // the pass transposes both blocks
	}
}

// tiledLanczosWidth is the narrowest block that detects a repeated eigenvalue. Tiles multiply one vector at
// a time, so a wider block would only add products.
const tiledLanczosWidth = 2

// newIterativeProblem is [SymmetricProblem] on a tiled copy, if that is faster and leaves memory for the solver.
func newIterativeProblem(ctx context.Context, run solver.Run, source *pass.Source) (*solver.Problem, error) {
	problem := SymmetricProblem(run, source)
	basisBytes := solver.VectorBytes(solver.PreferredBasisSize(run.K), source.Rows)
	usesTiles := source.BenefitsFromTiles() && run.CheckMemory(pass.EstimateTileBytes(source.Sparse())+basisBytes, source.Rows) == nil
	if !usesTiles {
		return problem, nil
	}
	tiles, err := pass.NewSparseTiles(ctx, source.Sparse(), run.Workspace.Workers)
	problem.Operator.(*ScaledOperator).Multiply, problem.ScratchBytes = tiles.Multiply, nil
	problem.LanczosWidth = min(problem.LanczosWidth, tiledLanczosWidth)
	problem.ProductCost = pass.TileProductCost * float64(problem.LanczosWidth) * float64(source.EntryCount())
	return problem, err
}

// SolveSymmetric solves a matrix that has passed [pass.Symmetric.Validate]: by a dense
// eigendecomposition if no scheme is requested and that is cheaper than Lanczos.
func SolveSymmetric(ctx context.Context, run solver.Run, source *pass.Source, config Config) (*solver.Result, error) {
	d := source.Rows
	if config.Scheme != nil || d > MaxDenseOrder(config.MemoryLimit) || subspace.EigenCost(d, run.K) > denseLanczosCost(d, run.K) ||
		run.CheckMemory(solver.VectorBytes(2*d, d), d) != nil {
		problem, err := newIterativeProblem(ctx, run, source)
		if err != nil {
			return nil, err
		}
		return run.SolveAndResolve(ctx, problem, config.Scheme)
	}
	// The product with the identity matrix is a copy, which the scaled operator counts and scales.
	reader := ScaledOperator{TermCount: source.EntryCount(), Cost: run.Cost, Multiply: func(_ context.Context, z, _ Block) error { return source.ReadRows(z, 0) }}
	matrix := subspace.New(d, d)
	if err := reader.Apply(ctx, matrix, Block{}); err != nil {
		return nil, err
	}
	subspace.Symmetrize(matrix)
	operator := &DenseOperator{matrix: matrix, exponent: reader.exponent, workspace: run.Workspace}
	result, err := operator.Solve(ctx, run, nil, "direct")
	if err != nil {
		return result, err
	}
	return run.Resolve(ctx, result, operator.problem(run.K), nil)
}
