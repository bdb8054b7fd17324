package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/plot/internal/scene"
	"github.com/accpca/toolkit/accpca/rows"
)

const (
	maxArrows              = 15
	minRelativeArrowLength = 0.1 // relative to the longest arrow
	arrowLengthInRMS       = 1.7 // of the longest arrow, in units of the scores' root mean square
	maxLoadingRows         = 25
	maxPairPlotComponents  = 4
)

func newNilModelFigure() Figure { return newErrorFigure("model is nil") }

// Scree draws the share of the variance that each component explains, and the running total.
func Scree(model *accpca.Model) Figure {
	if model == nil {
		return newNilModelFigure()
	}
	percentages := Map(model.ExplainedVarianceRatio(), func(ratio float64) float64 { return 100 * ratio })
	k := len(percentages)
	x := consecutiveNumbers(1, k)
	f := New("component", "variance explained (%)").Bars("each component", x, percentages).XRange(0.4, float64(k)+0.6)
	if k > 1 {
		f = f.Line("running total", x, floats.CumSum(make([]float64, k), percentages)).Markers()
	}
	return f
}

// Scores draws scores, the result of model.Transform, on the given components, numbered from 1. The default is
// 1 and 2. Three or four components give a panel for each pair, and a single one is drawn against the row
// number. [Figure.By] colors the points and [Figure.Names] sets their tooltips.
func Scores(model *accpca.Model, scores mat.Matrix, components ...int) Figure {
	components, err := resolveComponents(model, scores, components)
	switch {
	case err != nil:
		return Figure{err: err}
	case len(components) > maxPairPlotComponents:
		return newErrorFigure("scores are drawn for at most %d components at once, not %d", maxPairPlotComponents, len(components))
	}
	rowNumbers := getRowNumbers(scores)
	if rowCount, _ := scores.Dims(); rowNumbers != nil && len(rowNumbers) != rowCount {
		return newErrorFigure("RowNumbers has %d values for %d rows", len(rowNumbers), rowCount)
	}
	layer := scene.Layer{Kind: scene.Points}
	if rowNumbers != nil {
		layer.Tooltips = Map(rowNumbers, formatRowNumber)
	}
	if len(components) == 1 {
		y := mat.Col(nil, components[0]-1, scores)
		x := consecutiveNumbers(1, len(y))
		for i, number := range rowNumbers {
			x[i] = float64(number)
		}
		return New("row", formatAxisLabel(model, components[0])).addSeries(layer, x, y)
	}
	var panels []Figure
	for i, xComponent := range components {
		for _, yComponent := range components[i+1:] {
			panels = append(panels, New(formatAxisLabel(model, xComponent), formatAxisLabel(model, yComponent)).
				addSeries(layer, mat.Col(nil, xComponent-1, scores), mat.Col(nil, yComponent-1, scores)).Color(scene.Blue))
		}
	}
	if len(panels) == 1 {
		return panels[0].Height(380)
	}
	return Row(panels...)
}

// getRowNumbers returns the RowNumbers of a table, or nil for any other matrix.
func getRowNumbers(x mat.Matrix) []int {
	if table, ok := x.(*rows.Table); ok && table != nil {
		return table.RowNumbers
	}
	return nil
}

func formatRowNumber(number int) string { return "row " + strconv.Itoa(number) }

func resolveComponents(model *accpca.Model, scores mat.Matrix, requested []int) ([]int, error) {
	if model == nil {
		return nil, newNilModelFigure().err
	}
	k := len(model.ExplainedVariance())
	if rowCount, columnCount := matrixDims(scores); rowCount == 0 || columnCount != k {
		return nil, fmt.Errorf("scores is %d×%d, but the model has %d components; pass the result of its Transform", rowCount, columnCount, k)
	}
	return selectComponents(k, requested)
}

// selectComponents validates the requested components of a model that has k, and applies the default.
func selectComponents(k int, requested []int) ([]int, error) {
	if len(requested) == 0 {
		return []int{1, 2}[:min(k, 2)], nil
	}
	for _, c := range requested {
		if c < 1 || c > k {
			return nil, fmt.Errorf("component %d is not between 1 and %d", c, k)
		}
	}
	return requested, nil
}

func formatAxisLabel(model *accpca.Model, c int) string {
	return fmt.Sprintf("PC%d (%s)", c, formatPercent(model.ExplainedVarianceRatio()[c-1]))
}

// formatPercent keeps two significant digits of a small ratio, and never rounds a ratio below 1 to 100%.
func formatPercent(ratio float64) string {
	switch {
	case ratio < 0.01:
		return fmt.Sprintf("%.2g%%", 100*ratio)
	case ratio > 0.999 && ratio < 1-1e-9:
		return fmt.Sprintf("%.2f%%", min(100*ratio, 99.99))
	}
	return fmt.Sprintf("%.1f%%", 100*ratio)
}

// Biplot is [Scores] on two components, with a loading vector for each of the 15 features with the largest
// loadings. One factor scales all arrows to the spread of the scores. Arrows shorter than a tenth of the
// longest are omitted.
func Biplot(model *accpca.Model, scores mat.Matrix, components ...int) Figure {
	components, err := resolveComponents(model, scores, components)
	if err != nil {
		return Figure{err: err}
	}
	if len(components) != 2 {
		return newErrorFigure("a biplot needs 2 components, not %d", len(components))
	}
	loadings := model.Loadings()
	x, y := mat.Row(nil, components[0]-1, loadings), mat.Row(nil, components[1]-1, loadings)
	lengths := make([]float64, len(x))
	for j := range lengths {
		lengths[j] = math.Hypot(x[j], y[j])
	}
	radius := 0.0
	for _, c := range components {
		column := mat.Col(nil, c-1, scores)
		radius = max(radius, arrowLengthInRMS*floats.Norm(column, 2)/math.Sqrt(float64(len(column))))
	}
	arrowScale := radius / slices.Max(lengths)
	f, featureName := Scores(model, scores, components...).EqualAxes().Height(460), newFeatureNameLookup(model)
	shown := slices.DeleteFunc(topIndices(lengths, maxArrows), func(j int) bool { return arrowScale*lengths[j] < minRelativeArrowLength*radius })
	for _, j := range shown {
		tipX, tipY := arrowScale*x[j], arrowScale*y[j]
		arrow := newArrowLayer(featureName(j), fmt.Sprintf("%s: loadings %.4g and %.4g", featureName(j), x[j], y[j]), tipX, tipY)
		// An empty text layer extends the axes to include the label. The longest arrow is about 180 pixels.
		labelWidth := min(scene.TextWidth(featureName(j), scene.SmallFontSize), 180) * radius / 180
		f = f.addLayer(arrow).Color(scene.ForegroundColor).addLayer(newTextLayer("", scene.ForegroundColor, tipX+math.Copysign(labelWidth, tipX), 1.1*tipY))
	}
	return f.noteOmittedFeatures(len(shown), len(x))
}

func newArrowLayer(label, tooltip string, tipX, tipY float64) scene.Layer {
	return scene.Layer{Kind: scene.Arrow, Label: label, Tooltips: []string{tooltip}, X: []float64{0, tipX}, Y: []float64{0, tipY}}
}

// Loadings draws the loadings as a heat map, with a column for each of the first 96 components, and a row
// for each feature or for the 25 with the largest loadings.
func Loadings(model *accpca.Model) Figure {
	if model == nil {
		return newNilModelFigure()
	}
	return drawLoadings(model, newFeatureNameLookup(model))
}

func drawLoadings(model *accpca.Model, featureName func(int) string) Figure {
	loadings := model.Loadings()
	k, featureCount := loadings.Dims()
	shownCount, features := min(k, scene.MaxCellsPerAxis), selectTopFeatures(loadings, maxLoadingRows)
	slices.Reverse(features) // the first feature goes on top
	cells := mat.NewDense(len(features), shownCount, nil)
	cells.Apply(func(row, i int, _ float64) float64 { return loadings.At(i, features[row]) }, cells)
	names := Map(consecutiveNumbers(1, shownCount), func(c float64) string { return fmt.Sprint(c) })
	f := HeatMap("loading", nil, nil, cells).Axes("component", "").Categories(names...).Height(max(20*len(features), 80)).
		editColorBars(func(c *scene.ColorBar) { c.Ramp = scene.Diverging }).
		editPanels(func(p *scene.Panel) { p.Y.Categories = Map(features, featureName) }).
		noteOmittedFeatures(len(features), featureCount)
	if shownCount < k {
		f = f.editScenes(func(s *scene.Scene) {
			s.AppendNote(fmt.Sprintf("Showing the first %d of %d components.", shownCount, k))
		})
	}
	return f
}

// selectTopFeatures returns the indices of the count columns of loadings with the largest norms, in ascending order.
func selectTopFeatures(loadings *mat.Dense, count int) []int {
	k, featureCount := loadings.Dims()
	norms := make([]float64, featureCount)
	for i := range k {
		for j := range norms {
			norms[j] = math.Hypot(norms[j], loadings.At(i, j))
		}
	}
	return slices.Sorted(slices.Values(topIndices(norms, count)))
}

func (f Figure) noteOmittedFeatures(shownCount, totalCount int) Figure {
	return f.Note(describeOmittedFeatures(shownCount, totalCount))
}

func describeOmittedFeatures(shownCount, totalCount int) string {
	if shownCount >= totalCount {
		return ""
	}
	return fmt.Sprintf("Showing the %d of %d features with the largest loadings.", shownCount, totalCount)
}

// topIndices returns the indices of the count largest values, in descending order of value.
func topIndices(values []float64, count int) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order[:min(count, len(order))]
}

func newFeatureNameLookup(model *accpca.Model) func(int) string {
	return newNameLookup(model.FeatureNames())
}

// newNameLookup returns a function that gives the name of a column, or its position from 1 if it has none.
func newNameLookup(names []string) func(int) string {
	return func(j int) string { return cmp.Or(getItemOrDefault(names, j, ""), fmt.Sprint("column ", j+1)) }
}
