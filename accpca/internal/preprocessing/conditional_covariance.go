package preprocessing

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/internal/pass"
)

// SumConditionalCovariance measures the uncertainty of the values that the last stage imputes in source.
//
// In the terms of [Imputer], the missing part of a row has the conditional covariance σ²(I + C), where
// C = Uₘᵀ(I − UₘUₘᵀ)⁻¹Uₘ comes from the uncertainty of z. With K the weighted sum of C over the rows, row j of the
// d×(basis.Rows + 1) result is row j of K·basisᵀ, followed by Kⱼⱼ. The rank of the imputer must be positive.
func (p Pipeline) SumConditionalCovariance(ctx context.Context, source *pass.Source, basis pass.Block, workers int) (pass.Block, error) {
	last := len(p.Stages) - 1
	operation := newImputation(p.Stages[last].Imputer, source.IsSparse())
	p.Stages = p.Stages[:last]
	compiled, err := p.compile(source.IsSparse())
	if err != nil {
		return pass.Block{}, err
	}
	const minEntriesPerColumn = 32 // amortizes the merge of a task
	d, width := operation.factors.Cols, basis.Rows+1
	basisByColumn := kernel.New[float64](d, basis.Rows)
	basisByColumn.CopyTransposed(basis)
	total, summers := kernel.New[float64](d, width), make([]covarianceSummer, workers)
	ranges := parallel.SplitRows(source.Rows, source.EntryCount(), max(entriesPerTask, minEntriesPerColumn*d))
	return total, source.WithMapping(func() error {
		return ranges.Run(ctx, workers, func(worker, from, to int) error {
			summer := &summers[worker]
			if summer.reader == nil {
				summer.imputation, summer.reader, summer.basisByColumn = operation, compiled.newRowProcessor(source), basisByColumn
			}
			summer.sums.Reset(d, width)
			for row := from; row < to; row++ {
				if err := summer.addRow(row); err != nil {
					return err
				}
			}
			return nil
		}, func(worker int) {
			for j := range summers[worker].sums.Rows {
				floats.Add(total.Row(j), summers[worker].sums.Row(j))
			}
		})
	})
}

// covarianceSummer is the state of one worker of [Pipeline.SumConditionalCovariance].
type covarianceSummer struct {
	*imputation
	reader              *rowProcessor
	basisByColumn, sums kernel.Mat[float64]
	// The scratch matrices of addRow.
	inverse, solvedFactors, missingBasis, projectedBasis, products kernel.Mat[float64]
}

func (s *covarianceSummer) addRow(rowIndex int) error {
	columns, values, err := s.reader.readRow(rowIndex)
	if err != nil {
		return err
	}
	scratch, rank, weight := &s.reader.row.scratch, s.factors.Rows, 1.0
	missing := scratch.findMissing(values)
	if len(missing) == 0 {
		return nil
	}
	if weights := s.reader.source.Weights; weights != nil {
		weight = weights[rowIndex]
	}
	s.factorizeMissing(scratch, columns, missing)
	s.inverse.Reset(rank, rank)
	for i := range rank {
		s.inverse.Row(i)[i] = 1
		solveCholesky(&scratch.gram, s.inverse.Row(i))
	}
	// With P = Uₘᵀ(I − UₘUₘᵀ)⁻¹ and B the basis, C = P·Uₘ and C·Bₘᵀ = P·(Uₘ·Bₘᵀ).
	missingFactors, vectorCount := scratch.missingFactors.Columns(0, rank), s.basisByColumn.Cols
	s.missingBasis.Reset(len(missing), vectorCount)
	for i, e := range missing {
		copy(s.missingBasis.Row(i), s.basisByColumn.Row(int(columns[e])))
	}
	s.solvedFactors.Reset(len(missing), rank)
	kernel.Mul(s.solvedFactors, missingFactors, s.inverse, nil)
	s.projectedBasis.Reset(rank, vectorCount)
	kernel.MulT(s.projectedBasis, missingFactors, s.missingBasis)
	s.products.Reset(len(missing), vectorCount)
	kernel.Mul(s.products, s.solvedFactors, s.projectedBasis, nil)
	for i, e := range missing {
		sum := s.sums.Row(int(columns[e]))
		floats.AddScaled(sum[:vectorCount], weight, s.products.Row(i))
		sum[vectorCount] += weight * floats.Dot(s.solvedFactors.Row(i), missingFactors.Row(i))
	}
	return nil
}
