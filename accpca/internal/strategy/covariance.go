package strategy

import (
	"context"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
)

// CovarianceRoute is the name of the route that forms the d×d covariance.
const CovarianceRoute = "covariance"

// solveByCovariance forms the covariance in one pass and solves it.
func (r *Rows) solveByCovariance(ctx context.Context, run solver.Run, precision pass.Precision) (*solver.Result, error) {
	covariance, result, err := r.formAndSolveCovariance(ctx, run, precision)
	switch {
	case err != nil:
		return result, err
	case precision != pass.Float64:
		return r.verifyApproximation(ctx, run, covariance, result)
	}
	r.covariance = covariance
	return result, nil
}

func (r *Rows) formAndSolveCovariance(ctx context.Context, run solver.Run, precision pass.Precision) (*DenseOperator, *solver.Result, error) {
	if err := run.CheckMemory(pass.EstimateScatterScratch(r.source, precision, r.Workers), r.source.Cols); err != nil {
		return nil, nil, err
	}
	if precision != pass.Float64 && r.Standardize { // the verification must use the same standard deviations
		if err := r.computeMoments(ctx); err != nil {
			return nil, nil, err
		}
	}
	moments, err := r.pass.ComputeScatter(ctx, precision)
	if err = r.validateMomentsOnce(err); err != nil {
		return nil, nil, err
	}
	covariance := NewCovarianceOperator(r.Covariance(moments), r.Exponent(moments), r.Workers)
	covariance.device = r.Device
	result, err := covariance.Solve(ctx, run, nil, CovarianceRoute)
	return covariance, result, err
}

// verifyApproximation checks that the top pairs of an approximate covariance are those of the rows.
func (r *Rows) verifyApproximation(ctx context.Context, run solver.Run, covariance *DenseOperator, result *solver.Result) (*solver.Result, error) {
	if vectors := result.Vectors; result.ApplyApproximate == nil {
		result.ApplyApproximate = func(coefficients Block) Block {
			return run.Workspace.Multiply(run.Workspace.Multiply(coefficients, vectors), covariance.matrix)
		}
	}
	guard := newTopPairsGuard(run, r.Problem(pass.Float64), covariance, result, minGuardProbes)
	result, err := r.verify(ctx, run, guard, result)
	return guard.certify(ctx, result, err)
}
