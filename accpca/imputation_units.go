package accpca

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxIterationsBeforeUnitSelection lets the error of the initial column means decay. That error is proportional
// to each column's deviation, so it would favor standardized units.
const maxIterationsBeforeUnitSelection = 30

// selectUnits restarts the iteration with standardized columns if that model of the completed rows has the higher
// likelihood. An imputer has one noise variance for all columns, so the choice is between noise that is equal in
// the units of the data and noise that is proportional to each column's deviation.
func (r *imputationRun) selectUnits(ctx context.Context) error {
	r.hasSelectedUnits = true
	unscaled, err := r.fitCompletedRows(ctx, options{k: max(r.rank, 1), warmStart: r.latest})
	if err != nil {
		return err
	}
	standardized, err := r.fitCompletedRows(ctx, options{k: max(r.rank, 1), standardize: true})
	if err != nil {
		return err
	}
	// Constant columns are left out. Each of the others has a standardized variance of 1.
	columnCount := int(math.Round(standardized.total))
	rank := min(r.rank, columnCount-1)
	if rank < 1 || standardized.computeLogDeterminant(rank, columnCount) >= unscaled.computeLogDeterminant(rank, columnCount) {
		return nil
	}
	r.standardize, r.noise, r.report.Converged = true, 0, false
	r.imputer, err = r.pipeline.NewMeanImputer(r.statistics)
	return err
}

// computeLogDeterminant returns the log determinant, in the units of the data, of the probabilistic PCA covariance
// of columnCount columns with the first rank components. Up to a constant it is −2/n times the log likelihood.
func (m *Model) computeLogDeterminant(rank, columnCount int) float64 {
	noiseCount := float64(columnCount - rank)
	noise := max(m.unexplainedVariance(rank)/noiseCount, minShrinkage*m.variances[0])
	sum := noiseCount * math.Log(noise)
	for _, variance := range m.variances[:rank] {
		sum += math.Log(max(variance, noise))
	}
	for _, scale := range m.scale {
		sum += 2 * math.Log(scale)
	}
	return sum
}

// removeScale converts the model's rank-k covariance to the units of the data, in place.
func (m *Model) removeScale() error {
	factor := mat.DenseCopyOf(copyToDense(m.scaledComponents(m.standardDeviations())).T())
	for j, scale := range m.scale {
		floats.Scale(scale, factor.RawRowView(j))
		m.columnVariances[j] *= scale * scale
	}
	m.scale, m.total = slices.Repeat([]float64{1}, len(m.scale)), floats.Sum(m.columnVariances)
	return m.setCovarianceFactor(factor)
}
