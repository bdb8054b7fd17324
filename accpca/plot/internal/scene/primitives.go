package scene

import (
	"math"
	"slices"
)

// toPrimitives converts a layer to the geometry that is drawn, with any markers as a second layer.
func (p *Panel) toPrimitives(l Layer) []Layer {
	switch l.Kind {
	case Line:
		return withMarkers(downsampleMinMax(l, p.X))
	case Band, Bars:
		return []Layer{downsampleEnvelope(l, p.X)}
	case HRule:
		if !p.Y.Contains(l.Y[0]) {
			return nil
		}
		l.X, l.Y = []float64{p.X.Min, p.X.Max}, []float64{l.Y[0], l.Y[0]}
	case VRule:
		if !p.X.Contains(l.X[0]) {
			return nil
		}
		l.X, l.Y = []float64{l.X[0], l.X[0]}, []float64{p.Y.Min, p.Y.Max}
	case Span:
		l.X = []float64{max(l.X[0], p.X.Min), min(l.X[1], p.X.Max)}
		if !(l.X[0] < l.X[1]) { // also when either is NaN
			return nil
		}
		l.Low, l.Y = []float64{p.Y.Min, p.Y.Min}, []float64{p.Y.Max, p.Y.Max}
	case Arrow:
		l = p.withArrowhead(l)
	}
	return []Layer{l}
}

// withMarkers adds a Points layer for a line with Markers, and for isolated points between NaN values.
func withMarkers(l Layer) []Layer {
	var markerIndices []int
	for i := range l.X {
		isolated := (i == 0 || !l.isDrawable(i-1)) && (i == len(l.X)-1 || !l.isDrawable(i+1))
		if l.isDrawable(i) && (l.Markers || isolated) {
			markerIndices = append(markerIndices, i)
		}
	}
	if markerIndices == nil {
		return []Layer{l}
	}
	points := l.subset(markerIndices)
	points.Kind, points.Size, points.Decorative = Points, 6, true // the line has the tooltips
	if len(markerIndices) > 40 {
		points.Size = 4
	}
	return []Layer{l, points}
}

// withHalos inserts a white stroke under each line, for contrast with the cells of a heat map.
func withHalos(layers []Layer) []Layer {
	var out []Layer
	for _, l := range layers {
		if l.IsStroked() {
			halo := l
			halo.Decorative = true
			halo.Style = Style{Color: BackgroundColor, Size: l.Size + 2.5, Opacity: 1}
			out = append(out, halo)
		}
		out = append(out, l)
	}
	return out
}

// withArrowhead extends an arrow's shaft by the two strokes of its head.
func (p *Panel) withArrowhead(l Layer) Layer {
	const length, halfAngle = 7.0, 0.4
	unitX, unitY := (p.X.Max-p.X.Min)/p.Width, (p.Y.Max-p.Y.Min)/p.Height
	x, y := l.X[1], l.Y[1]
	angle := math.Atan2((y-l.Y[0])/unitY, (x-l.X[0])/unitX)
	for _, side := range []float64{-halfAngle, halfAngle} {
		l.X = append(l.X, x-length*unitX*math.Cos(angle+side), x)
		l.Y = append(l.Y, y-length*unitY*math.Sin(angle+side), y)
	}
	return l
}

// IsStroked reports whether the layer is drawn as a line.
func (l Layer) IsStroked() bool {
	return l.Kind == Line || l.Kind == HRule || l.Kind == VRule || l.Kind == Arrow
}

// Outlines returns the polygons of a band, a span or bars, each as its x and y coordinates.
func (l Layer) Outlines() [][2][]float64 {
	var outlines [][2][]float64
	if l.Kind == Bars {
		for i, left := range l.X {
			outlines = append(outlines, [2][]float64{
				{left, l.Right[i], l.Right[i], left}, {l.Low[i], l.Low[i], l.Y[i], l.Y[i]},
			})
		}
		return outlines
	}
	x, y := slices.Concat(l.X, l.X), slices.Concat(l.Y, l.Low)
	slices.Reverse(x[len(l.X):])
	slices.Reverse(y[len(l.Y):])
	return [][2][]float64{{x, y}}
}
