package accpca

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	// referenceTolerance is the residual of a computed reference, which limits sin² to about (1e-12/gap)².
	referenceTolerance = 1e-12
	// referenceTieTolerance is the relative difference below which two reference eigenvalues are equal.
	referenceTieTolerance = 1e-10
	// maxTiedCopies bounds the multiplicity of eigenvalue k in a computed reference.
	maxTiedCopies = 256
	// A truth belongs to the other centring if its residual is above minMismatchResidual, and
	// mismatchRatio times smaller with that centring.
	minMismatchResidual, mismatchRatio = 1e-3, 10
)

// prepareReference returns an orthonormal basis of the k eigenvectors that the method seeks, with those
// whose eigenvalues tie with the k-th. Its products count toward no run.
func (m Method) prepareReference(ctx context.Context, a Operator, truth mat.Matrix) (solver.Block, error) {
	exact, k := Auto().Workers(m.workers).Tolerance(referenceTolerance), max(m.k, 1)
	if exact.smallest = m.smallest; truth == nil {
		return exact.computeReference(ctx, a, k)
	}
	operator, run, err := exact.prepareRun(ctx, a)
	if err != nil {
		return solver.Block{}, err
	}
	vectors, err := readTruth(truth, a.Dim(), run.Workspace)
	if err != nil {
		return vectors, err
	}
	run.K = vectors.Rows
	if rowOperator, ok := operator.(rowOperator); ok {
		if err := rowOperator.checkCentering(ctx, run, vectors); err != nil {
			return vectors, err
		}
	}
	switch {
	case vectors.Rows == k:
		return vectors, nil
	case vectors.Rows < k:
		reference, err := exact.computeReference(ctx, a, k)
		if err == nil { // the truth replaces the first vectors
			reference.Copy(vectors)
			run.Workspace.OrthonormalizeWithCompanions(reference)
		}
		return reference, err
	}
	problem, err := exact.newProblem(ctx, operator, run)
	if err != nil {
		return vectors, err
	}
	pairs, err := run.ExtractPairs(ctx, problem, vectors)
	if errors.Is(err, solver.ErrNoProduct) {
		return vectors.Slice(0, k), nil
	} else if err != nil {
		return vectors, err
	}
	return pairs.Vectors.Slice(0, countThroughTies(pairs.Values, k)), nil
}

// computeReference solves for more pairs than k, until the last is not tied with the k-th.
func (m Method) computeReference(ctx context.Context, a Operator, k int) (solver.Block, error) {
	for extraCount := 1; extraCount <= maxTiedCopies; extraCount *= 4 {
		result, err := m.Components(min(k+extraCount, a.Dim())).Solve(ctx, a)
		if err != nil {
			return solver.Block{}, fmt.Errorf("the truth has fewer than %d vectors, and computing them failed: %w", k, err)
		}
		if count := countThroughTies(result.Values, k); count < len(result.Values) || count == a.Dim() {
			return viewAsBlock(result.Vectors).Slice(0, count).Clone(), nil
		}
	}
	return solver.Block{}, fmt.Errorf("eigenvalue %d has more than %d copies; pass a basis of its eigenspace as the truth", k, maxTiedCopies)
}

// countThroughTies returns k plus the number of later values that tie with value k. The values are sorted.
func countThroughTies(values []float64, k int) int {
	tolerance := referenceTieTolerance*math.Abs(values[k-1]) + solver.RelativeRoundoff*max(math.Abs(values[0]), math.Abs(values[len(values)-1]))
	count := k
	for count < len(values) && math.Abs(values[count]-values[k-1]) <= tolerance {
		count++
	}
	return count
}

func readTruth(truth mat.Matrix, d int, workspace *subspace.Workspace) (solver.Block, error) {
	given, err := readBlock(truth)
	if err != nil {
		return given, fmt.Errorf("the truth: %w", err)
	}
	vectors, err := toUnitVectors(given, d, "the truth")
	if err == nil && !workspace.OrthonormalizeWithCompanions(vectors) {
		err = fmt.Errorf("the %d vectors of the truth are not independent", vectors.Rows)
	}
	return vectors, err
}

// checkCentering returns an error if the vectors are eigenvectors of the same rows with the other centring.
// No curve would approach them.
func (o rowOperator) checkCentering(ctx context.Context, run solver.Run, vectors solver.Block) error {
	measureResidual := func(operator preparedOperator) (float64, error) {
		pairs, err := run.ExtractPairs(ctx, operator.problem(run, Auto().Workers(run.Workspace.Workers).newConfig(run.Cost)), vectors)
		if err != nil {
			return 0, err
		}
		return pairs.MaxRelativeResidual(defaultTolerance), nil
	}
	residual, err := measureResidual(o)
	if err != nil || residual <= minMismatchResidual {
		return err
	}
	other, err := prepareRows(ctx, o.source, !o.moments.Centered, run.Workspace.Workers)
	if err != nil {
		return ctx.Err() // rows without the other operator cannot be confused with it
	}
	if otherResidual, err := measureResidual(other); err != nil || mismatchRatio*otherResidual > residual {
		return ctx.Err()
	}
	names := map[bool]string{true: "Covariance, which centres the rows", false: "SecondMoment, which does not centre the rows"}
	return fmt.Errorf("the truth belongs to %s, but the operator is %s (residual %.2g); use that other operator, or a nil truth",
		names[!o.moments.Centered], names[o.moments.Centered], residual)
}
