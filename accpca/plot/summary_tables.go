package plot

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/rows"
)

// A larger table omits its middle rows or columns.
const (
	maxTableRows    = 20
	maxTableColumns = 10
)

// ellipsisIndex marks the omitted range in the result of headAndTailIndices.
const ellipsisIndex = -1

// headAndTailIndices returns 0 to n−1. If n > maxCount, ellipsisIndex replaces the middle indices.
func headAndTailIndices(n, maxCount int) []int {
	var indices []int
	for i := 0; i < n; i++ {
		if n > maxCount && i == maxCount/2 {
			indices, i = append(indices, ellipsisIndex), n-maxCount/4
		}
		indices = append(indices, i)
	}
	return indices
}

// appendTruncatedRows appends row(i) for i < n, or for the first and last rows if n > maxRowCount.
func (t *Table) appendTruncatedRows(n, maxRowCount int, row func(i int) []any) *Table {
	for _, i := range headAndTailIndices(n, maxRowCount) {
		if i == ellipsisIndex {
			t.Row(slices.Repeat([]any{"⋮"}, len(t.header))...)
		} else {
			t.Row(row(i)...)
		}
	}
	return t
}

// ModelTable lists the components of a model, which must not be nil, and says how they were found.
func ModelTable(model *accpca.Model) *Table { return buildModelTable(model, maxTableRows) }

func buildModelTable(model *accpca.Model, maxRowCount int) *Table {
	variances, ratios, report := model.ExplainedVariance(), model.ExplainedVarianceRatio(), model.Report()
	totals := floats.CumSum(make([]float64, len(ratios)), ratios)
	_, d := model.Components().Dims()
	note := report.String()
	if steps := model.Preprocessing(); steps != nil {
		note += fmt.Sprintf(". Preprocessing: %v", steps)
	}
	if imputation := model.Imputation(); imputation.MissingCells > 0 {
		note += fmt.Sprintf(". The fit %v", imputation)
	}
	return NewTable("PC", "variance", "share", "total", "residual").
		Title(fmt.Sprintf("PCA of %.12g rows and %d columns", model.Samples(), d)).Note(note).
		appendTruncatedRows(len(variances), maxRowCount, func(i int) []any {
			return []any{i + 1, variances[i], formatPercent(ratios[i]), formatPercent(totals[i]), formatResidual(report, i)}
		})
}

// ResultTable lists the eigenvalues of a result, which must not be nil, and says how they were found.
func ResultTable(result *accpca.Result) *Table {
	return NewTable("pair", "eigenvalue", "residual").Note(result.Report.String()).
		appendTruncatedRows(len(result.Values), maxTableRows, func(i int) []any {
			return []any{i + 1, fmt.Sprintf("%.9g", result.Values[i]), formatResidual(result.Report, i)}
		})
}

func formatResidual(report accpca.Report, i int) string {
	if i >= len(report.Residuals) {
		return "–"
	}
	return fmt.Sprintf("%.1e", report.Residuals[i])
}

// CurveTable lists the steps, passes and final error of each curve.
func CurveTable(curves ...accpca.Curve) *Table {
	t := NewTable("method", "steps", "passes", "final error")
	formatLast := func(values []float64, format string) string {
		if len(values) == 0 {
			return "–"
		}
		return fmt.Sprintf(format, values[len(values)-1])
	}
	for i, name := range uniqueCurveNames(curves) {
		t.Row(name, max(len(curves[i].Sin2)-1, 0), formatLast(curves[i].Passes, "%.5g"), formatLast(curves[i].Sin2, "%.1e"))
	}
	return t
}

// MatrixTable lists a dense or sparse matrix, or the corners of a large one. For a rows.Table it includes the
// column names, labels, weights and row numbers. Rows and columns without those are numbered from 1.
func MatrixTable(x mat.Matrix) *Table {
	rowCount, columnCount := matrixDims(x)
	named, _ := x.(rows.Table)
	if table, ok := x.(*rows.Table); ok && table != nil {
		named = *table
	}
	labelIndices, columnIndices := headAndTailIndices(len(named.Labels), maxTableColumns), headAndTailIndices(columnCount, maxTableColumns)
	buildRow := func(number, weight any, getLabel, getValue func(int) any) []any {
		cells := appendTruncatedCells([]any{number}, labelIndices, getLabel)
		if len(named.Weights) == rowCount && rowCount > 0 {
			cells = append(cells, weight)
		}
		return appendTruncatedCells(cells, columnIndices, getValue)
	}
	header := buildRow("", "weight", func(j int) any { return named.Labels[j].Name }, func(j int) any { return getItemOrDefault(named.Columns, j, fmt.Sprint(j+1)) })
	table := NewTable(Map(header, formatCell)...).Note(fmt.Sprintf("%d × %d", rowCount, columnCount))
	return table.appendTruncatedRows(rowCount, maxTableRows, func(i int) []any {
		return buildRow(getItemOrDefault(named.RowNumbers, i, i+1), getItemOrDefault(named.Weights, i, 1),
			func(j int) any { return getItemOrDefault(named.Labels[j].Values, i, "") }, func(j int) any { return x.At(i, j) })
	})
}

func appendTruncatedCells(cells []any, indices []int, getCell func(int) any) []any {
	for _, index := range indices {
		if index == ellipsisIndex {
			cells = append(cells, "…")
		} else {
			cells = append(cells, getCell(index))
		}
	}
	return cells
}

// getItemOrDefault returns items[i], or fallback if items is too short.
func getItemOrDefault[T any](items []T, i int, fallback T) T {
	if i < len(items) {
		return items[i]
	}
	return fallback
}
