package accpca

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/rows"
)

// FeatureLoading is the part that one column has in one component.
type FeatureLoading struct {
	Name         string  // of the column, or its position from 1 if the data had no names
	Index        int     // of the column in [Model.Components], from 0
	Loading      float64 // as in [Model.Loadings]
	Contribution float64 // as in [Model.ColumnContributions]
}

// TopFeatures returns the count columns whose loadings on a component have the largest magnitude, largest
// first. Components are numbered from 1. It returns nil if there is no such component.
func (m *Model) TopFeatures(component, count int) []FeatureLoading {
	if m.checkFitted() != nil || component < 1 || component > m.components.Rows || count < 1 {
		return nil
	}
	axis, deviation := m.components.Row(component-1), math.Sqrt(m.variances[component-1])
	indices := findLargestMagnitudes(axis, min(count, len(axis)))
	features := make([]FeatureLoading, len(indices))
	for i, j := range indices {
		features[i] = FeatureLoading{m.columnName(j), j, axis[j] * deviation, 100 * axis[j] * axis[j]}
	}
	return features
}

// findLargestMagnitudes returns the indices of the count values of largest magnitude, largest first. It
// sorts only the candidates that exceed the count-th magnitude so far.
func findLargestMagnitudes(values []float64, count int) (indices []int) {
	threshold := -1.0
	sortAndTruncate := func() {
		slices.SortFunc(indices, func(a, b int) int { return cmp.Or(cmp.Compare(math.Abs(values[b]), math.Abs(values[a])), a-b) })
		indices, threshold = indices[:count], math.Abs(values[indices[count-1]])
	}
	for j, v := range values {
		if math.Abs(v) > threshold {
			if indices = append(indices, j); len(indices) == 2*count {
				sortAndTruncate()
			}
		}
	}
	sortAndTruncate()
	return indices
}

// columnName returns the name of an analyzed column, or its position in the input.
func (m *Model) columnName(j int) string {
	if m.names != nil {
		return m.names[j]
	}
	return strconv.Itoa(m.pipeline.InputColumn(j) + 1)
}

// componentNames returns PC1 to PCk.
func (m *Model) componentNames() []string {
	names := make([]string, m.components.Rows)
	for i := range names {
		names[i] = "PC" + strconv.Itoa(i+1)
	}
	return names
}

// newColumnTable returns a d×k table whose entry for column j and component i is value(i, j, components[i][j]).
func (m *Model) newColumnTable(value func(i, j int, entry float64) float64) *rows.Table {
	if m.checkFitted() != nil {
		return &rows.Table{Matrix: new(mat.Dense)}
	}
	x, names := newDense(m.components.Cols, m.components.Rows), make([]string, m.components.Cols)
	viewAsBlock(x).CopyTransposed(m.components)
	for j := range names {
		names[j] = m.columnName(j)
		row := x.RawRowView(j)
		for i, entry := range row {
			row[i] = value(i, j, entry)
		}
	}
	return &rows.Table{Matrix: x, Columns: m.componentNames(), Labels: []rows.Label{{Name: "column", Values: names}}}
}

// LoadingsTable returns [Model.Loadings] as a table with the columns PC1 to PCk and one row for each
// analyzed column, whose name is in the label "column".
func (m *Model) LoadingsTable() *rows.Table {
	deviations := m.standardDeviations()
	return m.newColumnTable(func(i, _ int, entry float64) float64 { return entry * deviations[i] })
}

// ColumnContributions returns the percentage of each component that each column accounts for, in the layout
// of [Model.LoadingsTable]. The contributions to a component sum to 100.
func (m *Model) ColumnContributions() *rows.Table {
	return m.newColumnTable(func(_, _ int, entry float64) float64 { return 100 * entry * entry })
}

// ColumnSquaredCosines returns cos², the fraction of each column's variance that each component explains, in
// the layout of [Model.LoadingsTable]. It is 0 for a constant column.
func (m *Model) ColumnSquaredCosines() (*rows.Table, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	if m.columnVariances == nil {
		return nil, errors.New("cos² needs the variance of each column, which a model file of format 1 does not have; repeat the fit")
	}
	inverseVariances := invertNonzero(slices.Clone(m.columnVariances))
	return m.newColumnTable(func(i, j int, entry float64) float64 {
		return min(entry*entry*m.variances[i]*inverseVariances[j], 1)
	}), nil
}

// TransformTable is [Model.Transform] with a result that has the columns PC1 to PCk, and shares the labels,
// weights and row numbers of t.
func (m *Model) TransformTable(ctx context.Context, t *rows.Table) (*rows.Table, error) {
	scores, err := m.Transform(ctx, t)
	if err != nil {
		return nil, err
	}
	return newRowTable(t, scores, m.componentNames()), nil
}

// newRowTable returns x, which has a row for each row of t, with the given column names and the metadata of t.
func newRowTable(t *rows.Table, x mat.Matrix, names []string) *rows.Table {
	if rowCount, columnCount := x.Dims(); rowCount+columnCount == 0 { // an empty mat.Dense has no columns
		x = rows.NewDense32(0, len(names), nil)
	}
	return &rows.Table{Matrix: x, Columns: names, Labels: slices.Clone(t.Labels), Weights: t.Weights, RowNumbers: t.RowNumbers}
}

// ComputeRowContributions returns the percentage of each component's variance that each row of t accounts
// for, with its weight, in the layout of [Model.TransformTable]. Over the fitted rows they sum to 100.
func (m *Model) ComputeRowContributions(ctx context.Context, t *rows.Table) (*rows.Table, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	scores, _, err := m.project(ctx, t, m.whitenedComponents(), false)
	if err != nil {
		return nil, err
	}
	for i := range scores.RawMatrix().Rows {
		row, factor := scores.RawRowView(i), 100/(m.samples-1)
		if t.Weights != nil {
			factor *= t.Weights[i]
		}
		for j, score := range row {
			row[j] = factor * score * score
		}
	}
	return newRowTable(t, scores, m.componentNames()), nil
}

// ComputeRowSquaredCosines returns cos², the fraction of each row's squared distance from the mean that lies
// along each component, in the layout of [Model.TransformTable]. It is 0 for a row that equals the mean.
func (m *Model) ComputeRowSquaredCosines(ctx context.Context, t *rows.Table) (*rows.Table, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	scores, squaredResiduals, err := m.project(ctx, t, m.components, true)
	if err != nil {
		return nil, err
	}
	for i, squaredResidual := range squaredResiduals {
		row := scores.RawRowView(i)
		floats.Mul(row, row)
		if squaredDistance := floats.Sum(row) + squaredResidual; squaredDistance > 0 {
			floats.Scale(1/squaredDistance, row)
		}
	}
	return newRowTable(t, scores, m.componentNames()), nil
}
