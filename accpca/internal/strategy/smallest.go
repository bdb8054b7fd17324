package strategy

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/rows"
)

const (
	// The orders up to which a dense eigendecomposition finds the smallest eigenvalues. They are usually
	// clustered relative to the norm, so Lanczos takes many more steps than for the largest.
	maxDirectSparseOrder, maxDirectDenseOrder = 512, 4096
	// normalizedLaplacianNorm bounds the eigenvalues of a normalized Laplacian.
	normalizedLaplacianNorm = 2
)

// Smallest is an operator whose smallest eigenvalues are sought.
type Smallest struct {
	Problem   *solver.Problem
	Sparse    *rows.CSR  // the operator's matrix, or nil if it is not sparse
	Laplacian *Laplacian // nil for any other operator

	origin   float64
	nullPart []float64 // scratch space of precondition
}

// Reflect returns the problem of origin·I − A, where the origin bounds the norm of A.
func (s *Smallest) Reflect(ctx context.Context, run solver.Run) (*solver.Problem, error) {
	return s.reflect(ctx, run, nil)
}

func (s *Smallest) reflect(ctx context.Context, run solver.Run, project func(Block)) (*solver.Problem, error) {
	if s.origin = normalizedLaplacianNorm; s.Laplacian == nil || !s.Laplacian.isNormalized {
		norm, err := run.EstimateNorm(ctx, s.Problem)
		if err != nil {
			return nil, err
		}
		s.origin = cmp.Or(norm, 1)
	}
	return solver.Reflect(s.Problem, s.origin, project), nil
}

// Solve returns the top pairs of the reflected problem. The null vectors of a Laplacian are known, so only the
// pairs after them are computed.
func (s *Smallest) Solve(ctx context.Context, run solver.Run, config Config) (*solver.Result, error) {
	if s.Laplacian == nil {
		return s.solveReflected(ctx, run, config, nil)
	}
	k, nodeCount, nullity := run.K, s.Problem.Dim(), len(s.Laplacian.components)
	if k > nullity && k > nodeCount-nullity { // the removed null vectors could tie with pair k
		return s.solveReflected(ctx, run, config, nil)
	}
	if err := run.CheckMemory(0, nodeCount); err != nil {
		return nil, err
	}
	nullVectors := subspace.New(min(k, nullity), nodeCount)
	s.Laplacian.writeNullVectors(nullVectors)
	if k <= nullity {
		pairs := &solver.Pairs{Values: make([]float64, k), Vectors: nullVectors, Residuals: make([]float64, k), Following: make([]float64, min(1, nullity-k))}
		result := &solver.Result{Pairs: pairs, Method: "components", Converged: true}
		run.NotifyResult(&solver.Progress{Method: result.Method}, result)
		return result, ctx.Err()
	}
	run.K -= nullity
	if observe := run.Observe; observe != nil {
		run.Observe = func(progress *solver.Progress) { observe(progress.PrependNullVectors(nullVectors)) }
	}
	result, err := s.solveReflected(ctx, run, config, s.Laplacian.removeNullSpace)
	if result != nil {
		s.Laplacian.removeNullSpace(result.Vectors)
		run.Workspace.OrthonormalizeWithCompanions(result.Vectors)
		result.Pairs = result.PrependNullVectors(nullVectors)
	}
	return result, err
}

func (s *Smallest) solveReflected(ctx context.Context, run solver.Run, config Config, project func(Block)) (*solver.Result, error) {
	d, maxOrder := s.Problem.Dim(), maxDirectDenseOrder
	if s.Sparse != nil {
		maxOrder = maxDirectSparseOrder
	}
	if config.Scheme == nil && !s.Problem.UserSupplied && d <= min(maxOrder, MaxDenseOrder(config.MemoryLimit)) &&
		run.CheckMemory(solver.VectorBytes(3*d, d)+s.Problem.EstimateScratch(d), d) == nil {
		return s.solveDirect(ctx, run, project)
	}
	problem, err := s.reflect(ctx, run, project)
	if err != nil {
		return nil, err
	}
	scheme := solver.SchemeOrLanczos(config.Scheme)
	switch {
	case config.Scheme != nil:
	case project != nil && s.Laplacian.needsPreconditioner(run.K):
		scheme.Kind, problem.Precondition = solver.LOBPCG, s.precondition
	case s.Sparse != nil:
		filter := &sparseFilter{Smallest: s, run: run, project: project}
		scheme.Kind, problem.Filter = solver.FilteredLanczos, filter.apply
		problem.ScratchBytes = func(width int) float64 { return solver.VectorBytes(4*width, d) } // the filter's blocks and the product's
	}
	return run.Solve(ctx, problem, scheme)
}

// precondition implements [solver.Problem.Precondition] with the diagonal of L − θI, for a Laplacian L. The
// projected operator moves the null space of L to the origin, so that part of a residual is divided by the origin.
func (s *Smallest) precondition(residuals Block, values []float64) {
	const minDiagonalFraction = 0.25 // of the diagonal of L, which keeps the preconditioner positive definite
	l, exponent := s.Laplacian, s.Problem.Exponent()
	for i := range residuals.Rows {
		residual, value := residuals.Slice(i, i+1), math.Ldexp(s.origin-values[i], -exponent)
		row := residual.Row(0)
		s.nullPart = append(s.nullPart[:0], row...)
		l.removeNullSpace(residual)
		floats.Sub(s.nullPart, row)
		for j, diagonal := range l.diagonal {
			if diagonal > 0 {
				row[j] *= l.typicalDiagonal / max(diagonal-value, minDiagonalFraction*diagonal)
			}
		}
		l.removeNullSpace(residual)
		floats.AddScaled(row, math.Ldexp(l.typicalDiagonal, exponent)/s.origin, s.nullPart)
	}
}

// solveDirect forms the matrix in one pass, and solves it by a dense eigendecomposition.
func (s *Smallest) solveDirect(ctx context.Context, run solver.Run, project func(Block)) (*solver.Result, error) {
	progress := solver.Progress{Method: "direct"}
	run.Notify(&progress)
	matrix, err := run.FormMatrix(ctx, s.Problem)
	if err != nil {
		return nil, err
	}
	operator := &DenseOperator{matrix: matrix, exponent: s.Problem.Exponent(), workspace: run.Workspace}
	s.Problem = operator.problem(run.K)
	problem, err := s.reflect(ctx, run, project)
	if err != nil {
		return nil, err
	}
	pairs, err := run.SolveByIdentityProduct(ctx, problem)
	if err != nil {
		return nil, err
	}
	result := &solver.Result{Pairs: pairs, Method: progress.Method, Exponent: operator.exponent, Converged: true}
	run.NotifyResult(&progress, result)
	return result, nil
}

// sparseFilter implements [solver.Problem.Filter] for a reflected sparse matrix. Its blocks stay transposed
// between products, so that the entries that a stored value multiplies are contiguous.
type sparseFilter struct {
	*Smallest
	run               solver.Run
	project           func(Block) // may be nil
	current, previous Block
	rowIndices        []int
	panels            []Block // one for each worker
}

// filterPanelRows keeps the product of a panel in cache until it is combined with the two iterates.
const filterPanelRows = 1024

func (f *sparseFilter) apply(ctx context.Context, z, w Block, high float64, degree int) error {
	f.allocate(w.Rows, w.Cols)
	if z.Copy(w); f.project != nil {
		f.project(z)
	}
	f.current.CopyTransposed(z)
	// The argument of the polynomial is 2(origin − A)/high − 1.
	gain, shift := -2*math.Ldexp(1, f.Problem.Exponent())/high, 2*f.origin/high-1
	err := f.advance(ctx, gain, shift, 0)
	for t := 1; t < degree && err == nil; t++ {
		err = f.advance(ctx, 2*gain, 2*shift, 1)
	}
	if z.CopyTransposed(f.current); f.project != nil {
		f.project(z)
	}
	return err
}

func (f *sparseFilter) allocate(width, order int) {
	if f.current.Cols == width {
		return
	}
	newPacked := func(rowCount int) Block {
		return Block{Data: kernel.Make[float64](rowCount * width), Rows: rowCount, Cols: width, Stride: width}
	}
	f.current, f.previous, f.panels = newPacked(order), newPacked(order), nil
	for range min(f.run.Workspace.Workers, order/filterPanelRows+1) {
		f.panels = append(f.panels, newPacked(filterPanelRows))
	}
	for i := len(f.rowIndices); i < order; i++ {
		f.rowIndices = append(f.rowIndices, i)
	}
}

// advance takes the step W⁺ = gain·AW + shift·W − beta·W⁻ in one pass.
func (f *sparseFilter) advance(ctx context.Context, gain, shift, beta float64) error {
	var matrix kernel.Sparse
	matrix.Starts, matrix.Columns, matrix.Values = f.Sparse.Raw()
	order, width := f.current.Rows, f.current.Cols
	err := parallel.Run(ctx, len(f.panels), (order+filterPanelRows-1)/filterPanelRows, func(worker, panel int) {
		from, to := panel*filterPanelRows, min((panel+1)*filterPanelRows, order)
		product := f.panels[worker].Slice(0, to-from)
		clear(product.Data[:(to-from)*width])
		kernel.MulSparse(product, &matrix, f.rowIndices[from:to], f.current)
		next := f.previous.Data[from*width : to*width]
		current, products := f.current.Data[from*width:][:len(next)], product.Data[:len(next)]
		for i, previous := range next {
			next[i] = gain*products[i] + shift*current[i] - beta*previous
		}
	}, nil)
	f.current, f.previous = f.previous, f.current
	f.run.AddPass(f.Sparse.NNZ())
	return err
}
