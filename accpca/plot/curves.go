package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/plot/internal/scene"
)

// Cost selects the horizontal axis of a convergence plot.
type Cost int

// The cost measures. Steps ignores the cost per step; Passes and Samples are comparable across methods;
// Seconds is wall-clock time.
const (
	Steps Cost = iota
	Passes
	Samples
	Seconds
)

var costLabels = map[Cost]string{Steps: "steps", Passes: "passes over the data", Samples: "samples read", Seconds: "seconds"}

// selectValues returns the cumulative cost at each entry of curve.
func (c Cost) selectValues(curve accpca.Curve) []float64 {
	switch c {
	case Passes:
		return curve.Passes
	case Samples:
		return curve.Samples
	case Seconds:
		return curve.Seconds
	}
	return consecutiveNumbers(0, max(len(curve.Sin2), len(curve.Passes)))
}

// minResolvableSin2 is about the smallest sin²θ that float64 vectors can resolve.
const minResolvableSin2 = 1e-33

// Convergence draws the error sin²θ of each curve on a log axis, with a band for the range of its trials. A
// method has the same color in every figure; its further curves vary in lightness and dash pattern.
func Convergence(cost Cost, curves ...accpca.Curve) Figure {
	f := Curves(cost, "error sin²θ", func(c accpca.Curve) []float64 { return c.Sin2 }, curves...)
	for i, name := range uniqueCurveNames(curves) {
		if c := curves[i]; len(c.Low) > 0 && !slices.Equal(c.Low, c.High) {
			f = f.Band(name, cost.selectValues(c), c.Low, c.High).Note("Lines are means over trials, and bands their range.")
			if len(curves) > 2 {
				f = f.editLastLayer(func(l *scene.Layer) { l.Opacity = 0.09 })
			}
		}
	}
	return f.LogY().editPanels(func(p *scene.Panel) { p.Y.LogFloor = minResolvableSin2 })
}

// Curves draws any quantity that has a value for each entry of a curve, such as its Beta, in the
// styles of [Convergence].
func Curves(cost Cost, label string, y func(accpca.Curve) []float64, curves ...accpca.Curve) Figure {
	axis, known := costLabels[cost]
	switch {
	case !known:
		return newErrorFigure("cost is %d; expected plot.Steps, plot.Passes, plot.Samples or plot.Seconds", cost)
	case len(curves) == 0:
		return newErrorFigure("there are no curves to draw")
	}
	f := New(axis, label)
	for i, name := range uniqueCurveNames(curves) {
		x := cost.selectValues(curves[i])
		if len(x) == 0 {
			return newErrorFigure("curve %q has no count of %s", name, axis)
		}
		f = f.addSeries(scene.Layer{Kind: scene.Line, Name: name, Method: curves[i].Method}, x, y(curves[i]))
	}
	return f
}

// uniqueCurveNames returns the legend names, with a numeric suffix on duplicates, which would share a style.
func uniqueCurveNames(curves []accpca.Curve) []string {
	occurrences := map[string]int{}
	return Map(curves, func(c accpca.Curve) string {
		name := cmp.Or(c.Label, c.Method, "curve")
		if occurrences[name]++; occurrences[name] > 1 {
			return fmt.Sprintf("%s (%d)", name, occurrences[name])
		}
		return name
	})
}

// NoiseBall is [Convergence] with a dotted line at each curve's predicted steady-state error
// (theory.Noise.Ball). A value of 0 or NaN is omitted. A value ≥ 1 exceeds any sin²θ and is reported in the
// note.
func NoiseBall(cost Cost, curves []accpca.Curve, predictedErrors ...float64) Figure {
	if len(predictedErrors) != len(curves) {
		return newErrorFigure("there are %d predicted errors for %d curves", len(predictedErrors), len(curves))
	}
	const legendName = "predicted noise ball"
	f, predicted := Convergence(cost, curves...), scene.Style{Dash: scene.Dotted, Size: 2}
	for i, name := range uniqueCurveNames(curves) {
		if predictedErrors[i] >= 1 {
			f = f.editScenes(func(s *scene.Scene) {
				s.AppendNote("Theory predicts too much noise for " + name + " to reach a steady state.")
			})
		} else if predictedErrors[i] > 0 {
			rule := scene.Layer{Kind: scene.HRule, Y: []float64{predictedErrors[i]}, ColorSource: name, Darken: true, Owners: []string{legendName}, Style: predicted}
			if len(curves) > 1 {
				rule.Label = name
			}
			f = f.addLayer(rule)
		}
	}
	return f.addLayer(scene.Layer{Kind: scene.Line, Name: legendName, Style: predicted}).Color(scene.ForegroundColor)
}

// EigenvaluePaths draws one panel per curve, with its Ritz values against the step and dashed lines at the
// eigenvalues in truth, which may be nil.
func EigenvaluePaths(truth []float64, curves ...accpca.Curve) Figure {
	if len(curves) == 0 {
		return newErrorFigure("there are no curves to draw")
	}
	panels := make([]Figure, len(curves))
	for i, name := range uniqueCurveNames(curves) {
		ritz, estimateCount := curves[i].Ritz, 0
		for _, values := range ritz {
			estimateCount = max(estimateCount, len(values))
		}
		if estimateCount == 0 {
			return newErrorFigure("curve %q has no estimates of eigenvalues", name)
		}
		f := New("steps", "eigenvalue").Title(name)
		for j, value := range truth {
			f = f.HLine("λ"+scene.FormatSubscript(j+1), value)
		}
		for j := range estimateCount {
			f = f.Line(fmt.Sprint("estimate ", j+1), nil, Map(ritz, func(values []float64) float64 {
				if j >= len(values) {
					return math.NaN()
				}
				return values[j]
			}))
		}
		panels[i] = f
	}
	return Row(panels...).SameAxes().Height(280).YRange(estimateLowerLimit(truth, curves), math.NaN())
}

// estimateLowerLimit returns a lower axis limit that clips early Ritz values far below the final ones, or NaN
// if none needs clipping.
func estimateLowerLimit(truth []float64, curves []accpca.Curve) float64 {
	finalValues, minEstimate := slices.Clone(truth), math.Inf(1)
	for _, c := range curves {
		finalValues = append(finalValues, c.Ritz[len(c.Ritz)-1]...)
		for _, v := range slices.Concat(c.Ritz...) {
			if v < minEstimate {
				minEstimate = v
			}
		}
	}
	if len(truth) > 1 && slices.Max(truth) > slices.Min(truth) {
		if floor := slices.Min(finalValues) - 1.5*(slices.Max(finalValues)-slices.Min(finalValues)); floor > minEstimate {
			return floor
		}
	}
	return math.NaN()
}
