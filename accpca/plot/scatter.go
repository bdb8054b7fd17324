package plot

import (
	"cmp"
	"slices"

	"github.com/accpca/toolkit/accpca/plot/internal/scene"
)

// By groups the points of the last scatter by their labels, one per point, and gives each group a color and a
// shape. Points with an empty or "NA" label are gray.
func (f Figure) By(labels []string) Figure {
	labels = slices.Clone(labels)
	return validatePointCount(f, labels, "labels").editLastScatter("By", func(p *scene.Panel, l *scene.Layer) {
		if l.Groups = labels; l.Values != nil {
			l.Values, p.ColorBar = nil, nil
		}
	})
}

// Names sets the tooltips of the last scatter, one per point.
func (f Figure) Names(names []string) Figure {
	names = slices.Clone(names)
	return validatePointCount(f, names, "names").editLastScatter("Names", func(_ *scene.Panel, l *scene.Layer) { l.Tooltips = names })
}

// ColorByValue colors the points of the last scatter by one value each, with label on the color bar. It
// replaces the groups of [Figure.By]. A point whose value is not finite is gray. [Figure.LogColor] and
// [Figure.ColorRange] adjust the scale.
func (f Figure) ColorByValue(label string, values []float64) Figure {
	values = slices.Clone(values)
	return validatePointCount(f, values, "values").editLastScatter("ColorByValue", func(p *scene.Panel, l *scene.Layer) {
		l.Values, l.Groups, l.Color = values, nil, scene.MutedColor
		previous := cmp.Or(p.ColorBar, &scene.ColorBar{Ramp: scene.Viridis})
		p.ColorBar = &scene.ColorBar{Axis: scene.Axis{Label: label}, Ramp: previous.Ramp}
	})
}

// AddEllipses draws an ellipse around each group of the last scatter, or around all of it without
// [Figure.By]. An ellipse holds the fraction level, such as 0.95, of a normal distribution fitted to the
// group. A group of fewer than four points has none.
func (f Figure) AddEllipses(level float64) Figure {
	if !(level > 0 && level < 1) {
		return f.withError("the level of the ellipses is %g; expected a fraction between 0 and 1, such as 0.95", level)
	}
	return f.editLastScatter("AddEllipses", func(_ *scene.Panel, l *scene.Layer) { l.EllipseLevel = level })
}

// The default and the largest number of outliers that a panel labels.
const defaultNamedOutliers, maxNamedOutliers = 5, 50

// NameOutliers labels the count points of the last scatter that have the largest Mahalanobis distance from
// its mean. A label is the name from [Figure.Names], or else the row number. A label that could only be drawn
// over a point or another label is omitted.
func (f Figure) NameOutliers(count int) Figure {
	if count < 0 || count > maxNamedOutliers {
		return f.withError("the count of outliers to name is %d; expected 0 to %d", count, maxNamedOutliers)
	}
	return f.editLastScatter("NameOutliers", func(_ *scene.Panel, l *scene.Layer) {
		l.LabeledIndices = topIndices(l.OutlierScores(), count)
	})
}

// findLastScatter returns the index of the panel's last scatter, or −1.
func findLastScatter(p scene.Panel) int {
	for i, l := range slices.Backward(p.Layers) {
		if l.Kind == scene.Points && l.Label == "" {
			return i
		}
	}
	return -1
}

// editLastScatter applies change to the last scatter of each panel that has one.
func (f Figure) editLastScatter(methodName string, change func(*scene.Panel, *scene.Layer)) Figure {
	found := false
	edited := f.editPanels(func(p *scene.Panel) {
		if index := findLastScatter(*p); index >= 0 {
			change(p, &p.Layers[index])
			found = true
		}
	})
	if !found {
		return f.withError("%s needs a scatter plot, but the figure has no points", methodName)
	}
	return edited
}

// validatePointCount checks that the last scatter of each panel has one point for each of items.
func validatePointCount[T any](f Figure, items []T, parameterName string) Figure {
	if items == nil { // rows.Table.Label returns nil for an unknown name
		return f.withError("%s is nil; check the name of the column", parameterName)
	}
	for _, s := range f.frames {
		for _, p := range s.Panels {
			if index := findLastScatter(p); index >= 0 && len(p.Layers[index].X) != len(items) {
				return f.withError("there are %d %s for %d points", len(items), parameterName, len(p.Layers[index].X))
			}
		}
	}
	return f
}
