package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/plot/internal/scene"
)

const (
	maxCorrelationArrows = 20
	maxContributionBars  = 15
)

// CorrelationCircle draws each feature as an arrow to its correlations with two components, by default 1
// and 2. An arrow that reaches the unit circle is a feature that these components represent completely. It
// shows the 20 longest arrows.
func CorrelationCircle(model *accpca.Model, components ...int) Figure {
	if model == nil {
		return newNilModelFigure()
	}
	components, err := selectComponents(len(model.ExplainedVariance()), components)
	if err != nil {
		return Figure{err: err}
	}
	if len(components) != 2 {
		return newErrorFigure("a correlation circle needs 2 components, not %d", len(components))
	}
	squaredCosines, err := model.ColumnSquaredCosines()
	if err != nil {
		return Figure{err: err}
	}
	featureCount, _ := squaredCosines.Dims()
	axes := model.Components()
	correlate := func(feature, component int) float64 {
		return math.Copysign(math.Sqrt(squaredCosines.At(feature, component-1)), axes.At(component-1, feature))
	}
	lengths := make([]float64, featureCount)
	for j := range lengths {
		lengths[j] = math.Hypot(correlate(j, components[0]), correlate(j, components[1]))
	}
	angles := Linspace(0, 2*math.Pi, 121)
	circle := scene.Layer{Kind: scene.Line, Decorative: true, Style: scene.Style{Color: scene.AxisColor, Size: 1}}
	f := New(formatAxisLabel(model, components[0]), formatAxisLabel(model, components[1])).
		addSeries(circle, Map(angles, math.Cos), Map(angles, math.Sin)).XRange(-1.4, 1.4).YRange(-1.1, 1.1).EqualAxes().Height(460)
	shown := slices.DeleteFunc(topIndices(lengths, maxCorrelationArrows), func(j int) bool { return lengths[j] == 0 })
	featureName := newFeatureNameLookup(model)
	for _, j := range shown {
		x, y := correlate(j, components[0]), correlate(j, components[1])
		tooltip := fmt.Sprintf("%s: correlations %.3f and %.3f", featureName(j), x, y)
		f = f.addLayer(newArrowLayer(featureName(j), tooltip, x, y)).Color(scene.Blue)
	}
	if len(shown) < featureCount {
		f = f.Note(fmt.Sprintf("Showing the %d of %d features with the largest correlations.", len(shown), featureCount))
	}
	return f
}

// Contributions draws the percentage of a component, numbered from 1, that each of its top 15 features
// accounts for. A dashed line marks the contribution that all features would have if they were equal.
func Contributions(model *accpca.Model, component int) Figure {
	if model == nil {
		return newNilModelFigure()
	}
	if _, err := selectComponents(len(model.ExplainedVariance()), []int{component}); err != nil {
		return Figure{err: err}
	}
	features, featureCount := model.TopFeatures(component, maxContributionBars), len(model.Mean())
	slices.Reverse(features) // the largest goes on top
	f := New(fmt.Sprintf("contribution to PC%d (%%)", component), "").Height(max(22*len(features), 80)).XRange(0, math.NaN())
	names, featureName := make([]string, len(features)), newFeatureNameLookup(model)
	for i, feature := range features {
		stem := scene.Layer{Kind: scene.Line, Decorative: true, Style: scene.Style{Color: scene.Blue}}
		f, names[i] = f.addSeries(stem, []float64{0, feature.Contribution}, []float64{float64(i), float64(i)}), featureName(feature.Index)
	}
	contributions := Map(features, func(feature accpca.FeatureLoading) float64 { return feature.Contribution })
	return f.Points("", contributions, consecutiveNumbers(0, len(features))).Color(scene.Blue).
		VLine("equal shares", 100/float64(featureCount)).
		editPanels(func(p *scene.Panel) { p.Y.Categories = names }).noteOmittedFeatures(len(features), featureCount)
}

// Outliers draws the Q of each row against its T², with their control limits as dashed lines. Of the rows
// beyond a limit, it labels the five that exceed it by the largest factor; [Figure.NameOutliers] changes that
// count. [Figure.By], [Figure.ColorByValue] and [Figure.Names] apply as to [Scores].
func Outliers(statistics *accpca.OutlierStatistics) Figure {
	if statistics == nil || len(statistics.T2) == 0 || len(statistics.T2) != len(statistics.Q) {
		return newErrorFigure("statistics is nil, has no rows, or differs in the lengths of T2 and Q")
	}
	excess, outlierCount := make([]float64, len(statistics.T2)), 0
	tooltips := make([]string, len(excess))
	for i := range excess {
		tooltips[i] = formatRowNumber(getItemOrDefault(statistics.RowNumbers, i, i+1))
		excess[i] = max(statistics.T2[i]/statistics.T2Limit, statistics.Q[i]/cmp.Or(statistics.QLimit, math.Inf(1)))
		if excess[i] > 1 {
			outlierCount++
		}
	}
	label := fmt.Sprintf("%.6g%% limit", 100*statistics.Confidence)
	return New("Hotelling's T² (distance within the model)", "Q (squared distance from the model)").Height(380).
		VLine(label, statistics.T2Limit).HLine(label, statistics.QLimit).
		addSeries(scene.Layer{Kind: scene.Points, OutlierRanking: excess, Tooltips: tooltips}, statistics.T2, statistics.Q).Color(scene.Blue).
		NameOutliers(min(outlierCount, defaultNamedOutliers)).
		Note(fmt.Sprintf("%d of %d rows exceed a limit.", outlierCount, len(excess)))
}
