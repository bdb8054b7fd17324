package accpca

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/preprocessing"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/preprocess"
)

// Model is a fitted PCA with k components of d columns. It is immutable and safe for concurrent
// use, and its methods return copies. Variances have the divisor n − 1.
type Model struct {
	components   solver.Block // k×d, with orthonormal rows
	variances    []float64    // of length k
	mean, scale  []float64    // of length d
	total, noise float64      // the total variance and the noise variance
	samples      float64      // the sum of the row weights
	names        []string     // of the columns, or nil
	whiten       bool
	device       Device // from Method.UseDevice; nil selects the CPU
	workers      int    // from Method.Workers; 0 selects the default
	report       Report

	columnVariances []float64 // of the scaled columns; nil in a model from a file of format 1
	pipeline        preprocessing.Pipeline
	imputation      ImputationReport
}

// checkFitted returns an error for a nil or zero Model.
func (m *Model) checkFitted() error {
	if m == nil || m.components.Rows == 0 {
		return errors.New("the model is empty; get one from Fit or Load")
	}
	return nil
}

// Components returns the k×d principal axes as orthonormal rows. The sign of each row makes its entry
// of largest magnitude positive.
func (m *Model) Components() *mat.Dense { return copyToDense(m.components) }

// ExplainedVariance returns the variance along each component, in decreasing order.
func (m *Model) ExplainedVariance() []float64 { return slices.Clone(m.variances) }

// ExplainedVarianceRatio returns each component's fraction of the total variance.
func (m *Model) ExplainedVarianceRatio() []float64 {
	ratios := m.ExplainedVariance()
	for i, variance := range ratios {
		ratios[i] = min(variance/m.total, 1)
	}
	return ratios
}

// SingularValues returns the top k singular values of the centered and scaled data.
func (m *Model) SingularValues() []float64 {
	values := m.standardDeviations()
	floats.Scale(math.Sqrt(m.samples-1), values)
	return values
}

// standardDeviations returns the standard deviation along each component.
func (m *Model) standardDeviations() []float64 {
	deviations := m.ExplainedVariance()
	for i, variance := range deviations {
		deviations[i] = math.Sqrt(variance)
	}
	return deviations
}

// Loadings returns the k×d components, each multiplied by its standard deviation. For standardized
// data these are the correlations between the scores and the columns.
func (m *Model) Loadings() *mat.Dense { return copyToDense(m.scaledComponents(m.standardDeviations())) }

// scaledComponents returns a copy of the components with row i multiplied by factors[i].
func (m *Model) scaledComponents(factors []float64) solver.Block {
	scaled := m.components.Clone()
	for i, factor := range factors {
		subspace.Scale(scaled.Slice(i, i+1), factor)
	}
	return scaled
}

// Mean returns the value subtracted from each column: its mean, or 0 for an uncentered fit.
func (m *Model) Mean() []float64 { return slices.Clone(m.mean) }

// Scale returns the divisor of each column. With Standardize it is the standard deviation, or the root
// mean square for an uncentered fit. It is 1 for a constant column, and without Standardize.
func (m *Model) Scale() []float64 { return slices.Clone(m.scale) }

// TotalVariance returns the sum of the variances of the scaled columns.
func (m *Model) TotalVariance() float64 { return m.total }

// NoiseVariance returns the mean of the min(n, d) − k discarded variances, or 0 if there are none.
func (m *Model) NoiseVariance() float64 { return m.noise }

// unexplainedVariance returns the sum of the variances after the first rank components. If the subtraction
// from the total would cancel, it uses the noise variance, which a fit computes by deflation.
func (m *Model) unexplainedVariance(rank int) float64 {
	const minAccurateFraction = 1e-6
	if difference := m.total - floats.Sum(m.variances[:rank]); difference > minAccurateFraction*m.total {
		return difference
	}
	return floats.Sum(m.variances[rank:]) + m.noise*max(1, min(float64(len(m.mean)), m.samples)-float64(len(m.variances)))
}

// FeatureNames returns the names of the d analyzed columns, or nil if the fitted data had no names.
func (m *Model) FeatureNames() []string { return slices.Clone(m.names) }

// InputColumnCount returns the number of columns in the fitted data. It exceeds d if a preprocessing step
// selected columns.
func (m *Model) InputColumnCount() int { return cmp.Or(m.pipeline.InputCount, len(m.mean)) }

// InputNames returns the names of all columns in the fitted data, or nil.
func (m *Model) InputNames() []string { return slices.Clone(m.inputNames()) }

func (m *Model) inputNames() []string {
	if m.pipeline.Stages == nil {
		return m.names
	}
	return m.pipeline.InputNames
}

// SelectedColumns returns the index in the fitted data of each of the d analyzed columns, from 0.
func (m *Model) SelectedColumns() []int {
	indices := make([]int, len(m.mean))
	for j := range indices {
		indices[j] = m.pipeline.InputColumn(j)
	}
	return indices
}

// Preprocessing returns the steps of [Method.ApplyPreprocessing], or nil.
func (m *Model) Preprocessing() []preprocess.Step { return m.pipeline.Steps() }

// Samples returns n: the number of rows, or the sum of their weights.
func (m *Model) Samples() float64 { return m.samples }

// Whitened reports whether Transform scales the scores to unit variance.
func (m *Model) Whitened() bool { return m.whiten }

// Report returns the algorithm, cost, residuals and convergence status of the fit.
func (m *Model) Report() Report {
	report := m.report
	report.Residuals = slices.Clone(report.Residuals)
	return report
}

// String returns a readable summary, with a line for each component.
func (m *Model) String() string {
	if m.checkFitted() != nil {
		return "an empty PCA model"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "PCA of %.10g rows × %d columns; %v\n", m.samples, len(m.mean), m.report)
	if steps := m.Preprocessing(); steps != nil {
		fmt.Fprintf(&text, "preprocessing: %v\n", steps)
	}
	if m.imputation.MissingCells > 0 {
		fmt.Fprintln(&text, m.imputation)
	}
	fmt.Fprintf(&text, "%-6s %16s %8s %11s", "", "variance", "share", "cumulative")
	var cumulative float64
	for i, ratio := range m.ExplainedVarianceRatio() {
		cumulative += ratio
		fmt.Fprintf(&text, "\nPC%-4d %16.10g %7.2f%% %10.2f%%", i+1, m.variances[i], 100*ratio, 100*cumulative)
	}
	return text.String()
}
