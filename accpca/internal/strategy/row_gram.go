package strategy

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// rowGramToleranceShare of the tolerance goes to the Gram matrix, since multiplying by Xᵀ can enlarge a residual.
const rowGramToleranceShare = 0.125

// solveByRowGram solves the n×n Gram matrix of wide data: if XXᵀu = λu, then Xᵀu is a component.
func (r *Rows) solveByRowGram(ctx context.Context, run solver.Run, precision pass.Precision) (*solver.Result, error) {
	n, d := r.source.Rows, r.source.Cols
	gramBytes := pass.EstimateScatterScratch(&pass.Source{Rows: d, Cols: n}, precision, r.Workers)
	if err := run.CheckMemory(gramBytes+pass.EstimateProductScratch(r.source, run.K, pass.Float64, r.Workers), d); err != nil {
		return nil, err
	}
	progress := solver.Progress{Method: "row-gram"}
	run.Notify(&progress)
	if err := r.computeMoments(ctx); err != nil {
		return nil, err
	}
	gram, err := r.pass.ComputeRowGram(ctx, precision)
	if err != nil {
		return nil, err
	}
	gramRun := run.Auxiliary(solver.Settings{K: run.K, Tolerance: run.Tolerance * rowGramToleranceShare})
	approximate := NewCovarianceOperator(gram, 0, r.Workers)
	result, err := approximate.computePairs(ctx, gramRun)
	if err == nil && precision != pass.Float64 {
		guard := newTopPairsGuard(run, rowGramOperator{r}, approximate, result, minGuardProbes)
		result, err = guard.certify(ctx, result, nil)
	}
	if err != nil {
		return nil, err
	}
	components := subspace.New(run.K, d)
	if err := r.pass.CombineRows(ctx, components, result.Vectors); err != nil {
		return nil, err
	}
	run.Workspace.OrthonormalizeWithCompanions(components)
	floats.Scale(1/r.Divisor(r.Moments()), result.Values)
	result.Method, result.Vectors, result.Exponent = progress.Method, components, r.Exponent(r.Moments())
	result, err = r.verifyAllVectors(ctx, run, r.Problem(pass.Float64), result)
	run.NotifyResult(&progress, result)
	return result, err
}

// rowGramOperator multiplies by XXᵀ in float64, in two passes.
type rowGramOperator struct{ rows *Rows }

func (o rowGramOperator) Dim() int      { return o.rows.source.Rows }
func (o rowGramOperator) Exponent() int { return 0 }

func (o rowGramOperator) Apply(ctx context.Context, z, w Block) error {
	combined := subspace.New(w.Rows, o.rows.source.Cols)
	if err := o.rows.pass.CombineRows(ctx, combined, w); err != nil {
		return err
	}
	return o.rows.pass.ProjectTransposed(ctx, z, combined)
}
