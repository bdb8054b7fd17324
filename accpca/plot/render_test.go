package plot

import (
	"bytes"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
)

func TestPNGCurvePosition(t *testing.T) {
	rendering := mustRender(t, New("", "").Line("", nil, []float64{0, 1}).Color("#ff0000"))
	img, err := png.Decode(bytes.NewReader(rendering.PNG))
	if err != nil {
		t.Fatal(err)
	}
	size := img.Bounds().Size()
	heightAt := func(x int) float64 {
		for y := range size.Y {
			if color.RGBAModel.Convert(img.At(x, y)) == (color.RGBA{R: 255, A: 255}) {
				return 1 - float64(y)/float64(size.Y)
			}
		}
		return -1
	}
	assertNear(t, "the curve's height a quarter of the way along", heightAt(size.X/4), 0.25, 0.05)
	assertNear(t, "the curve's height three quarters of the way along", heightAt(3*size.X/4), 0.75, 0.05)
	if size.X != 1080 || !strings.Contains(rendering.HTML, "stroke:#FF0000") {
		t.Errorf("expected a PNG 1080 pixels wide, not %v, and HTML with the curve as SVG", size)
	}
}

func TestMarkupIsEscaped(t *testing.T) {
	const label = `</script><b>"a"<!--`
	f := New(label, label).Points(label, nil, []float64{1}).Names([]string{label}).By([]string{label}).
		HLine(label, 1).Categories(label).Title(label).Note(label)
	var out strings.Builder
	page := NewPage(label).Heading(label).Text(label).Table(NewTable(label).Title(label).Note(label).Row(label)).Add(f, Slider(0, f, f))
	if _, err := page.WriteTo(&out); err != nil {
		t.Fatal(err)
	}
	html := out.String()
	if strings.Contains(html, "<b>") || strings.Contains(html, "<!--") || strings.Count(html, "<script") != strings.Count(html, "</script") {
		t.Error("a label became markup")
	}
}

func TestRestyleSetsChartOptions(t *testing.T) {
	f := New("", "").Line("", nil, []float64{1, 2}).Restyle(charts.WithDataZoomOpts(opts.DataZoom{Type: "inside"}))
	if html := mustRender(t, Row(f)).HTML; !strings.Contains(html, `"dataZoom":[{"type":"inside"`) {
		t.Error("the option is missing")
	}
}

func TestLibraryIsInlinedOrPinned(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("ACCPCA_ASSETS", directory)
	if link := Library(); !strings.Contains(link, `echarts@5.4.3`) || !strings.Contains(link, `integrity="sha384-`) || !strings.Contains(link, "data-accpca-library") {
		t.Errorf("with no local copy: %s", link)
	}
	if err := os.WriteFile(filepath.Join(directory, "echarts.min.js"), []byte("localCopy()"), 0o600); err != nil {
		t.Fatal(err)
	}
	if inline := Library(); !strings.Contains(inline, "localCopy()") || strings.Contains(inline, "src=") || !strings.Contains(inline, "data-accpca-library") {
		t.Errorf("with a local copy: %s", inline)
	}
	// Outputs with this attribute are dropped from a shared notebook.
	if strings.Contains(mustRender(t, New("", "")).HTML, "data-accpca-library") {
		t.Error("a figure has the attribute data-accpca-library")
	}
}

func TestSave(t *testing.T) {
	f, directory := New("x", "y").Line("a", nil, []float64{1, 2}), t.TempDir()
	for name, start := range map[string]string{"a.PNG": "\x89PNG", "a.html": "<!DOCTYPE html>", "a.svg": "<svg ", "a.pdf": "%PDF-"} {
		path := filepath.Join(directory, name)
		if err := f.Save(path); err != nil {
			t.Fatal(err)
		}
		if f.Height(0).Save(path) == nil {
			t.Errorf("an invalid figure was saved as %s", name)
		}
		if saved, err := os.ReadFile(path); err != nil || !bytes.HasPrefix(saved, []byte(start)) {
			t.Errorf("%s does not start with %q: %v", name, start, err)
		}
	}
	if err := f.Save(filepath.Join(directory, "a.gif")); err == nil || !strings.Contains(err.Error(), ".png or .html") {
		t.Errorf("error for the extension .gif: %v", err)
	}
}

func TestFormatCell(t *testing.T) {
	for expected, cell := range map[string]any{
		"3.1416": 3.14159265, "337853": 337853.3745, "1e-09": 1e-9, "0.1": float32(0.1), "7": 7, "": nil, "1.23s": 1234567 * time.Microsecond,
	} {
		if actual := formatCell(cell); actual != expected {
			t.Errorf("%v is shown as %q, expected %q", cell, actual, expected)
		}
	}
}
