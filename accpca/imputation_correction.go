package accpca

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// fitExpectedCovariance fits the completed rows with the user's method, and adds the variance that they lack.
// That changes the explained fractions, so a model for Fraction may need more components, or fewer.
func (r *imputationRun) fitExpectedCovariance(ctx context.Context) (*Model, error) {
	for method := r.method; ; {
		model, err := method.fitPreprocessed(ctx, r.data, r.pipeline.AppendImputer(r.imputer))
		if model == nil || err != nil && ctx.Err() != nil || r.report.MissingCells == 0 {
			return model, err
		}
		completedVariance, completedTotal := floats.Sum(model.variances), model.total
		if err := r.addConditionalCovariance(ctx, model); err != nil {
			return nil, err
		}
		if r.method.fraction == 0 || err != nil {
			return model, err
		}
		shortfall := (r.method.fraction - selectionRoundoff) * model.total
		for i, variance := range model.variances {
			if shortfall -= variance; shortfall <= 0 {
				return model.truncate(i + 1), nil
			}
		}
		if method.fraction == 1 || model.noise == 0 {
			return model, nil
		}
		method.fraction, r.passes = min(1, (completedVariance+shortfall)/completedTotal+2*selectionRoundoff), r.passes+model.report.Passes
	}
}

// addConditionalCovariance corrects a model of the completed rows in place, in one pass. An imputed value is a
// conditional mean, which varies less than the value that it replaces. As in a step of EM, the expected
// covariance of the complete rows is that of the completed rows plus the mean conditional covariance. Like the
// imputer, that covariance comes from a fit in the selected units.
func (r *imputationRun) addConditionalCovariance(ctx context.Context, model *Model) error {
	rank := model.countPositiveVariances()
	if rank == 0 {
		return nil
	}
	noiseModel := model
	if r.standardize != r.method.standardize {
		var err error
		if noiseModel, err = r.fitCompletedRows(ctx, options{k: len(model.variances), standardize: true}); err != nil {
			return err
		}
	}
	// Multiplication by unitFactors converts a row from the units of noiseModel to those of model.
	d := len(model.mean)
	unitFactors := floats.DivTo(make([]float64, d), noiseModel.scale, model.scale)
	whitened := model.scaledComponents(invertNonzero(model.standardDeviations())).Slice(0, rank)
	basis := whitened.Clone()
	for i := range rank {
		floats.Mul(basis.Row(i), unitFactors)
	}
	signalRank := min(noiseModel.imputationRank(), noiseModel.countPositiveVariances())
	residualFactor := computeResidualFactor(d-signalRank, r.report.MissingCells/model.samples)
	noise := max(noiseModel.unexplainedVariance(signalRank)*residualFactor/float64(d-signalRank), minShrinkage*noiseModel.variances[0])
	pipeline := r.pipeline.AppendImputer(noiseModel.newImputer(len(noiseModel.variances), noise))
	sums, err := r.data.sumConditionalCovariance(ctx, pipeline, basis, resolveWorkerCount(r.method.workers))
	if err != nil {
		return err
	}
	r.passes++

	// Column i of products is the expected covariance times component i, divided by that component's deviation.
	products, addedVariances, sumFactor := mat.NewDense(d, rank, nil), r.estimateMissingNoise(noiseModel, signalRank), noise/(model.samples-1)
	for j, unitFactor := range unitFactors {
		for i, variance := range model.variances[:rank] {
			added := addedVariances[j]*basis.Row(i)[j] + sumFactor*sums.Row(j)[i]
			products.Set(j, i, variance*whitened.Row(i)[j]+unitFactor*added)
		}
		addedVariances[j] = (addedVariances[j] + sumFactor*sums.Row(j)[rank]) * unitFactor * unitFactor
	}
	factor := computeNystromFactor(products, whitened)
	model.addColumnVariances(addedVariances, factor, r.method.standardize)
	model.noise *= residualFactor // used only if the unexplained variance is too small to get by subtraction
	return model.setCovarianceFactor(factor)
}

func (m *Model) countPositiveVariances() int {
	return floats.Count(func(variance float64) bool { return variance > 0 }, m.variances)
}

// estimateMissingNoise returns the variance that each column lacks because its imputed cells have no residual.
// The observed cells of the column supply the estimate, so columns need not have equal noise.
func (r *imputationRun) estimateMissingNoise(model *Model, signalRank int) []float64 {
	residuals := slices.Clone(model.columnVariances)
	for i, variance := range model.variances[:signalRank] {
		for j, entry := range model.components.Row(i) {
			residuals[j] -= variance * entry * entry
		}
	}
	// The scores of a row take signalRank degrees of freedom from its observed cells.
	degrees := max(float64(len(residuals)-signalRank)-r.report.MissingCells/model.samples, 1)
	for j, column := range r.statistics {
		residuals[j] = max(residuals[j], 0) * column.MissingWeight / column.Weight * (1 + float64(signalRank)/degrees)
	}
	return residuals
}

// computeNystromFactor returns F = Y·(BY)^(−1/2), for the products Y = S·Bᵀ of a matrix S with the rows of
// basis. F·Fᵀ is the Nyström approximation of S. The eigenvalues of BY must be at least 1.
func computeNystromFactor(products *mat.Dense, basis solver.Block) *mat.Dense {
	var projected, factor mat.Dense
	projected.Mul(copyToDense(basis), products)
	subspace.Symmetrize(viewAsBlock(&projected))
	values, vectors := subspace.Eigen(viewAsBlock(&projected).Clone(), basis.Rows)
	for i, value := range values {
		floats.Scale(1/math.Sqrt(max(value, 1)), vectors.Row(i))
	}
	factor.Mul(products, copyToDense(vectors).T())
	return &factor
}

// addColumnVariances updates the column variances and the total. With standardize it changes the scale instead,
// and the rows of factor with it.
func (m *Model) addColumnVariances(added []float64, factor *mat.Dense, standardize bool) {
	if !standardize {
		floats.Add(m.columnVariances, added)
		m.total += floats.Sum(added)
		return
	}
	for j, variance := range added {
		m.scale[j] *= math.Sqrt(1 + variance)
		floats.Scale(1/math.Sqrt(1+variance), factor.RawRowView(j))
	}
}

// setCovarianceFactor replaces the components and variances with the eigenpairs of factor·factorᵀ. If factor has
// fewer than k columns, the last variances are 0.
func (m *Model) setCovarianceFactor(factor *mat.Dense) error {
	_, rank := factor.Dims()
	padded := mat.NewDense(len(m.mean), len(m.variances), nil)
	padded.Copy(factor)
	var svd mat.SVD
	if !svd.Factorize(padded, mat.SVDThinU) {
		return errors.New("the SVD of the expected covariance of the imputed rows did not converge")
	}
	svd.UTo(padded)
	m.components.CopyTransposed(viewAsBlock(padded))
	subspace.FixSigns(m.components, minImputationTolerance)
	for i, value := range svd.Values(nil)[:rank] {
		m.variances[i] = value * value
	}
	*m = *m.truncate(len(m.variances))
	return nil
}

// truncate returns a model with the first k components, and the noise variance of the others.
func (m *Model) truncate(k int) *Model {
	model := *m
	model.components, model.variances, model.report.Residuals = m.components.Slice(0, k), m.variances[:k], m.report.Residuals[:k]
	if model.noise > 0 || k < len(m.variances) {
		model.noise = m.unexplainedVariance(k) / max(1, min(m.samples, float64(len(m.mean)))-float64(k))
	}
	return &model
}
