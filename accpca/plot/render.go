package plot

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accpca/toolkit/accpca/plot/internal/echarts"
	"github.com/accpca/toolkit/accpca/plot/internal/scene"
	"github.com/accpca/toolkit/accpca/plot/internal/static"
)

// The range of the sides of an image, in millimeters, and the smallest usable plotting area, in pixels.
const (
	minSideLength, maxSideLength = 30, 600
	minPlottingSize              = 30
)

// imageSize is a physical size in pixels. The zero value selects the size for screens.
type imageSize struct{ width, height float64 }

// SetSize sets the size of the figure as an SVG, PDF or PNG file, from 30 to 600 millimeters a side. The
// figure is laid out for that size with text of 8 to 10 points, and a PNG has 300 dots per inch. Pages and
// notebooks ignore the size, because they adapt to the reader's screen.
func (f Figure) SetSize(widthMillimeters, heightMillimeters float64) Figure {
	if !(min(widthMillimeters, heightMillimeters) >= minSideLength && max(widthMillimeters, heightMillimeters) <= maxSideLength) {
		return f.withError("the size is %g×%g mm; expected sides of %d to %d mm", widthMillimeters, heightMillimeters, minSideLength, maxSideLength)
	}
	f.size = imageSize{widthMillimeters * static.PixelsPerMillimeter, heightMillimeters * static.PixelsPerMillimeter}
	return f
}

// resolve returns the frames of the figure, and its start frame with the title of a still image.
func (f Figure) resolve(layout scene.Layout) (frames []scene.Scene, still scene.Scene, err error) {
	if err = f.err; err == nil {
		frames, err = scene.Resolve(f.cloneScenes(), layout)
	}
	if err != nil {
		return nil, still, fmt.Errorf("plot: %w", err)
	}
	still = frames[f.startIndex]
	still.Title = f.formatStillTitle()
	return frames, still, nil
}

// layOutImage returns the still image for a file, at the size from SetSize if there is one.
func (f Figure) layOutImage() (static.Image, error) {
	_, still, err := f.resolve(scene.Layout{Width: cmp.Or(f.size.width, scene.Width)})
	if err != nil {
		return static.Image{}, err
	}
	if f.size == (imageSize{}) {
		return static.NewImage(still), nil
	}
	// The plotting areas get the height that the title, legend, axes and caption leave.
	panelHeight, rowCount := f.size.height-static.MeasureHeight(still), 0.0
	for row := range slices.Chunk(still.Panels, still.Columns) {
		panelHeight += slices.Max(Map(row, func(p scene.Panel) float64 { return p.Height }))
		rowCount++
	}
	if panelHeight = math.Floor(panelHeight / rowCount); panelHeight < minPlottingSize {
		return static.Image{}, fmt.Errorf("plot: a height of %.4g mm leaves no room for the data; this figure needs at least %.0f mm at that width",
			f.size.height/static.PixelsPerMillimeter, math.Ceil((f.size.height+rowCount*(minPlottingSize-panelHeight))/static.PixelsPerMillimeter))
	}
	_, still, err = f.resolve(scene.Layout{Width: f.size.width, PanelHeight: panelHeight})
	return static.Image{Scene: still, Height: f.size.height, HasPhysicalSize: true}, err
}

// formatStillTitle joins the title of the figure, that of its start frame, and the labels of its sliders.
func (f Figure) formatStillTitle() string {
	details := joinNonEmpty(", ", append([]string{f.cloneScenes()[f.startIndex].Title}, f.listStartLabels()...)...)
	return joinNonEmpty(": ", f.title, details)
}

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func (f Figure) encodeImage(encode func(static.Image) ([]byte, error)) ([]byte, error) {
	image, err := f.layOutImage()
	if err != nil {
		return nil, err
	}
	data, err := encode(image)
	if err != nil {
		return nil, fmt.Errorf("plot: %w", err)
	}
	return data, nil
}

// PNG draws the figure as a bitmap, which is 1080 pixels wide unless [Figure.SetSize] was called.
func (f Figure) PNG() ([]byte, error) { return f.encodeImage(static.Image.PNG) }

// SVG draws the figure as a vector image whose labels are text elements, in any writing system.
func (f Figure) SVG() ([]byte, error) {
	return f.encodeImage(func(image static.Image) ([]byte, error) { return []byte(image.SVG()), nil })
}

// PDF draws the figure on one page, with selectable text and embedded fonts. Characters other than Latin,
// Greek and Cyrillic need an installed TrueType font. Text that needs shaping, such as Arabic, is an error.
func (f Figure) PDF() ([]byte, error) { return f.encodeImage(static.Image.PDF) }

// Rendering holds a figure in the forms that a page of your own needs.
type Rendering struct {
	HTML string // a fragment that shows the figure as SVG, and turns interactive in a page that has Library
	PNG  []byte
	Text string
}

// Library returns the HTML element that loads ECharts into a page of your own. It embeds echarts.min.js
// (about 1 MB) from the directory that ACCPCA_ASSETS names, and caches it in the browser's localStorage.
// Without that file it links to the pinned release. The element has the attribute data-accpca-library. Saved
// figures and pages include the library themselves.
func Library() string { return echarts.Library(true) }

// screenRendering holds the parts from which pages and notebook outputs are assembled.
type screenRendering struct {
	image     static.Image
	imageHTML string // the image as SVG, for wide and for narrow screens
	script    string
}

func (f Figure) renderForScreen(compress bool) (screenRendering, error) {
	frames, wide, err := f.resolve(scene.Layout{Width: scene.Width})
	if err != nil {
		return screenRendering{}, err
	}
	_, narrow, err := f.resolve(scene.Layout{Width: scene.NarrowWidth})
	if err != nil {
		return screenRendering{}, err
	}
	chart := echarts.Figure{Frames: frames, Start: f.startIndex, Sliders: f.sliders, Title: f.title, Restyle: f.chartOptions, Alt: f.String()}
	script, err := chart.Script(compress)
	if err != nil {
		return screenRendering{}, fmt.Errorf("plot: %w", err)
	}
	image := static.NewImage(wide)
	return screenRendering{image, echarts.ImageHTML(image.SVG(), static.NewImage(narrow).SVG(), chart.Alt), script}, nil
}

func (r screenRendering) buildHTML() string { return r.imageHTML + echarts.ScriptHTML(r.script) }

// Render returns the figure as HTML, PNG and text. The output is deterministic.
func (f Figure) Render() (Rendering, error) {
	rendering, err := f.renderForScreen(false)
	if err != nil {
		return Rendering{}, err
	}
	png, err := rendering.image.PNG()
	return Rendering{HTML: rendering.buildHTML(), PNG: png, Text: f.String()}, err
}

// String describes the figure in a line, which is also the alternative text of its image.
func (f Figure) String() string {
	if f.err != nil {
		return "Figure with an error: " + f.err.Error()
	}
	var axes, names []string
	for _, p := range f.cloneScenes()[f.startIndex].Panels {
		if pair := p.Y.Label + " against " + p.X.Label; p.X.Label != "" && p.Y.Label != "" && !slices.Contains(axes, pair) {
			axes = append(axes, pair)
		}
		for _, l := range p.Layers {
			if l.Name != "" && !slices.Contains(names, l.Name) {
				names = append(names, l.Name)
			}
		}
	}
	return joinNonEmpty(" | ", cmp.Or(f.formatStillTitle(), "Figure"), strings.Join(axes, "; "), strings.Join(names, "; "))
}

// Save writes the figure to path atomically, in the format that the extension names: .svg, .pdf, .png or .html.
func (f Figure) Save(path string) error {
	extension := strings.ToLower(filepath.Ext(path))
	if extension == ".html" || extension == ".htm" {
		page := NewPage("").Add(f)
		page.title = cmp.Or(f.title, "Figure")
		return page.Save(path)
	}
	encode := map[string]func() ([]byte, error){".svg": f.SVG, ".pdf": f.PDF, ".png": f.PNG}[extension]
	if encode == nil {
		return fmt.Errorf("plot: cannot save %q: the extension must be .svg, .pdf, .png or .html", path)
	}
	data, err := encode()
	return writeAtomically(path, data, err)
}
