package accpca

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/rows"
)

// Laplacian returns D − A, or if normalized I − D^(−1/2) A D^(−1/2), for the symmetric adjacency matrix a of a
// graph with the degrees D. Weights must not be negative. As in SciPy, self-loops are ignored and the row of
// an isolated node is zero, so the eigenvalue 0 occurs once for each connected component. Use it with
// [Method.SelectSmallest]. The first use builds a sparse copy, whose stored entries the batches sample.
func Laplacian(a mat.Matrix, normalized bool) Operator {
	return newBuiltinOperator("Laplacian", a, func(ctx context.Context, source *pass.Source, workers int) (preparedOperator, error) {
		adjacency, err := readAdjacency(ctx, source, workers)
		if err != nil {
			return nil, err
		}
		laplacian, err := strategy.NewLaplacian(adjacency, normalized)
		if err != nil {
			return nil, err
		}
		source, err = pass.Open(laplacian.Matrix)
		return symmetricOperator{source, laplacian}, err
	}, normalized)
}

// ExtractLargestComponent returns the adjacency matrix of the connected component of a that has the most
// nodes, and their indices in a, in ascending order. Among components of equal size it takes the one with the lowest index.
func ExtractLargestComponent(a mat.Matrix) (component *rows.CSR, nodeIndices []int, err error) {
	operator := newBuiltinOperator("", a, nil)
	if operator.err != nil {
		return nil, nil, operator.err
	}
	adjacency, err := readAdjacency(context.Background(), operator.source, resolveWorkerCount(0))
	if err != nil {
		return nil, nil, err
	}
	components := strategy.FindComponents(adjacency)
	if len(components) == 1 {
		return adjacency, components[0], nil
	}
	return adjacency.SelectRows(components[0]).SelectColumns(components[0]), components[0], nil
}

// readAdjacency validates a symmetric matrix, and returns it in sparse form.
func readAdjacency(ctx context.Context, source *pass.Source, workers int) (*rows.CSR, error) {
	if _, err := prepareSymmetric(ctx, source, workers); err != nil {
		return nil, err
	}
	return strategy.ReadAdjacency(ctx, source)
}
