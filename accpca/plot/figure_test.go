package plot

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/plot/internal/scene"
)

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		log       bool
		expected  string
	}{
		{1e-16, 1, true, "10⁻¹⁶ 10⁻¹⁴ 10⁻¹² 10⁻¹⁰ 10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 1"},
		{1, 100, true, "1 2 5 10 20 50 100"},
		{-0.3, 0.3, false, "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"},
		{0, 3, false, "0 1 2 3"},
		{0, 4e6, false, "0 5×10⁵ 10⁶ 1.5×10⁶ 2×10⁶ 2.5×10⁶ 3×10⁶ 3.5×10⁶ 4×10⁶"},
	} {
		f := New("", "").Line("", nil, []float64{c.low, c.high})
		if c.log {
			f = f.LogY()
		}
		if actual := joinTickLabels(resolvePanel(t, f).Y); actual != c.expected {
			t.Errorf("ticks from %g to %g are %q, expected %q", c.low, c.high, actual, c.expected)
		}
	}
}

func TestColorBarLabelsDoNotOverlap(t *testing.T) {
	bar := func(low, high float64) Figure {
		return HeatMap("z", nil, nil, mat.NewDense(1, 2, []float64{low, high}))
	}
	for expected, f := range map[string]Figure{
		"0.01 0.1 0.5":    bar(0.004, 0.9).LogColor(),
		"1 2 5 10 20":     bar(1, 20).LogColor(),
		"0 1 2 3 4":       bar(0, 4),
		"0 400000 800000": bar(0, 8e5),
	} {
		if actual := joinTickLabels(resolvePanel(t, f).ColorBar.Axis); actual != expected {
			t.Errorf("the ticks are %q, expected %q", actual, expected)
		}
	}
}

func TestSmallPanelsKeepThreeTicks(t *testing.T) {
	f := New("", "").Points("", []float64{-4.3, 4.3}, []float64{-4.3, 4.3})
	if p := resolvePanel(t, Row(f, f, f)); len(p.X.Ticks) < 3 || len(p.Y.Ticks) < 3 {
		t.Errorf("the ticks are %q and %q", joinTickLabels(p.X), joinTickLabels(p.Y))
	}
}

func TestNonPositiveAndNonFiniteValuesOnLogAxis(t *testing.T) {
	p := resolvePanel(t, New("", "").Line("", nil, []float64{1, 1e-3, 0, -1e-17, math.NaN(), math.Inf(1), 0.1, 0.1}).LogY())
	y := filterLayers(p, scene.Line)[0].Y
	if y[0] != 0 || y[2] != p.Y.Min || y[3] != p.Y.Min || p.Y.Min > -4 || !math.IsNaN(y[4]) || !math.IsNaN(y[5]) {
		t.Errorf("the exponents are %v on an axis from %v", y, p.Y.Min)
	}
}

func TestDownsamplingPreservesExtremes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	y := Map(make([]float64, 200_000), func(float64) float64 { return rng.Float64() })
	y[123_457], y[165_431] = 50, -50
	for kind, f := range map[scene.Kind]Figure{
		scene.Line:   New("", "").Line("", nil, y),
		scene.Points: New("", "").Points("", nil, y),
	} {
		kept := filterLayers(resolvePanel(t, f), kind)[0].Y
		if len(kept) > scene.MaxPoints || slices.Max(kept) != 50 || slices.Min(kept) != -50 {
			t.Errorf("%s: %d values from %v to %v are kept", kind, len(kept), slices.Min(kept), slices.Max(kept))
		}
	}
}

func TestMissingLabelsAreGray(t *testing.T) {
	legend := resolveFrames(t, New("", "").Points("", nil, []float64{1, 2, 3}).By([]string{"NA", "male", ""}))[0].Legend
	actual := Map(legend, func(key scene.LegendEntry) string { return key.Name + key.Color })
	if expected := []string{"(blank)#999999", "NA#999999", "male#0072b2"}; !slices.Equal(actual, expected) {
		t.Errorf("the legend is %q, expected %q", actual, expected)
	}
}

func TestGroupStylesAreDistinct(t *testing.T) {
	x := consecutiveNumbers(0, 30)
	legend := resolveFrames(t, New("", "").Points("", x, x).By(Map(x, func(v float64) string { return strconv.Itoa(int(v)) })))[0].Legend
	styles := map[string]bool{}
	for _, key := range legend {
		styles[key.Color+string(key.Shape)] = true
	}
	if len(legend) != 20 || len(styles) != 20 || legend[0].Name != "11 other labels" || legend[11].Name != "10" {
		t.Errorf("the legend is %v", legend)
	}
}

func TestExtremeValuesRender(t *testing.T) {
	extremeValues := []float64{0, 1, 1 + 1e-15, -1, 5e-324, 1e-200, 1e200, math.MaxFloat64, -math.MaxFloat64, math.NaN(), math.Inf(1), math.Inf(-1)}
	rng := rand.New(rand.NewPCG(2, 2))
	for trial := range 40 {
		n := rng.IntN(4)
		values := func(n int) []float64 {
			return Map(make([]float64, n), func(float64) float64 { return extremeValues[rng.IntN(len(extremeValues))] })
		}
		x, y, at := values(n), values(n), values(2)
		f := []Figure{
			New("x", "y").Line("a", x, y).Band("a", x, y, values(n)),
			New("x", "y").Points("a", x, y).EqualAxes(),
			New("x", "y").Bars("a", x, y),
			New("x", "y").HLine("h", at[0]).VLine("v", at[1]).Shade("s", at[0], at[1]).Mark("m", at[0], at[1]),
			HeatMap("z", nil, nil, mat.NewDense(2, 2, values(4))),
		}[trial%5].Height(50)
		if trial%2 == 1 {
			f = f.LogColor()
			if trial%5 != 4 {
				f = f.LogX().LogY()
			}
		}
		if trial%5 == 1 && n > 0 {
			f = f.ColorByValue("z", values(n)).AddEllipses(0.9).NameOutliers(2)
		}
		if _, err := f.Render(); err != nil {
			t.Errorf("trial %d, %v and %v: %v", trial, x, y, err)
		}
	}
}

func TestEqualAxesOfVeryDifferentLengths(t *testing.T) {
	p := resolvePanel(t, New("", "").Points("", []float64{0, 1e-200}, []float64{0, 1e200}).EqualAxes())
	assertNear(t, "the ratio of the sides", p.Height/p.Width, 1, 1e-9)
}

func TestFiguresAreImmutable(t *testing.T) {
	y := []float64{1, 2}
	base := New("x", "y").Line("a", nil, y)
	before := mustRender(t, base)
	y[0] = 7
	mustRender(t, base.Dashed().Color("#123456").LogY().Line("b", nil, y).Note("note").SameAxes())
	if mustRender(t, base).HTML != before.HTML {
		t.Error("the figure changed")
	}
}

func TestSameAxesAndSlidersShareRanges(t *testing.T) {
	small, large := New("", "").Line("", nil, []float64{0, 1}), New("", "").Line("", nil, []float64{0, 100})
	if unsharedMax := resolvePanel(t, Row(small, large)).Y.Max; unsharedMax > 2 {
		t.Errorf("a panel of its own reaches %v", unsharedMax)
	}
	for _, f := range []Figure{Row(small, large).SameAxes(), Slider(0, small, large)} {
		if top := resolvePanel(t, f).Y.Max; top < 100 {
			t.Errorf("a shared axis reaches %v", top)
		}
	}
}

func TestCells(t *testing.T) {
	p := resolvePanel(t, HeatMap("z", []float64{0, 2}, []float64{10, 20}, mat.NewDense(2, 2, []float64{-1, 0, math.NaN(), 2})))
	// The scale runs from −2 to 2, so that zero is white.
	if cells := p.Layers[0]; !slices.Equal(cells.Levels, []byte{12, 24, scene.BlankLevel, 48}) || !slices.Equal(cells.X, []float64{-1, 1, 3}) {
		t.Errorf("the levels are %v between %v", cells.Levels, cells.X)
	}
	images := resolvePanel(t, Images(mat.NewDense(2, 4, []float64{4, 0, 0, 0, 0, 0, 0, 2}), 2)).Layers
	if first := images[0]; first.Levels[0] != 48 || first.Y[0] < first.Y[1] || images[1].Levels[3] != 24 {
		t.Errorf("images must start at the top and share a scale: %+v", images)
	}
}

func TestInvalidFigureArguments(t *testing.T) {
	line := New("", "").Line("a", nil, []float64{1, 2})
	assertRenderErrors(t, map[string]Figure{
		"1 x values and 2 y values": line.Line("b", []float64{1}, []float64{1, 2}),
		"labels is nil":             line.Points("", nil, []float64{1, 2}).By(nil),
		"3 labels for 2 points":     line.Points("", nil, []float64{1, 2}).By([]string{"a", "b", "c"}),
		"range 2 to 1 is empty":     line.YRange(2, 1),
		`color "red"`:               line.Color("red"),
		"not of the form #rrggbb":   line.Color("#12"),
		"height of 0":               line.Height(0),
		"start is 0":                Slider(0),
		"slider cannot be a panel":  Row(Slider(0, line, line)),
		"slider frame 1":            Slider(0, line, Row(line, line)),
		"1 to 36 panels":            Row(),
		"z is 0×0":                  HeatMap("", nil, nil, (*mat.Dense)(nil)),
		"strictly monotonic":        HeatMap("", []float64{1, 1}, nil, mat.NewDense(1, 2, nil)),
		"multiple of width = 3":     Images(mat.NewDense(1, 4, nil), 3),
		"x has 1000 rows":           Images(mat.NewDense(1000, 4, nil), 2),
	})
}

func BenchmarkRender(b *testing.B) {
	x := Linspace(0, 100, 1e6)
	for name, f := range map[string]Figure{
		"short":  New("x", "y").Func("sin", x[:100], math.Sin),
		"line":   New("x", "y").Func("sin", x, math.Sin),
		"points": New("x", "y").Points("sin", x, Map(x, math.Sin)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := f.Render(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestInfiniteCellsHaveNoColor(t *testing.T) {
	s := resolveFrames(t, HeatMap("z", nil, nil, mat.NewDense(1, 4, []float64{1, 2, math.Inf(1), math.Inf(-1)})))[0]
	if levels := s.Panels[0].Layers[0].Levels; !slices.Equal(levels, []byte{0, 48, scene.InfiniteLevel, scene.InfiniteLevel}) || s.Note == "" {
		t.Errorf("the levels are %v, and the note is %q", levels, s.Note)
	}
}

func TestUnnamedLayersBelongToTheEntryOfTheirColor(t *testing.T) {
	y := []float64{1, 2}
	p := resolvePanel(t, New("", "").Line("exact", nil, y).Color("momentum").Points("", nil, y).Color("momentum").
		Line("other", nil, y).Mark("end", 1, 3).Color("other").HLine("limit", 2))
	if actual := Map(p.Layers, func(l scene.Layer) string { return strings.Join(l.Owners, "+") }); !slices.Equal(actual, []string{"exact", "exact", "other", "other", ""}) {
		t.Errorf("the layers belong to %q", actual)
	}
}
