// Package echarts writes resolved scenes as scripts that replace a static image with an ECharts chart.
package echarts

import (
	"bytes"
	"cmp"
	"compress/gzip"
	_ "embed" // for the scripts
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/go-echarts/go-echarts/v2/charts"

	"github.com/accpca/toolkit/accpca/plot/internal/scene"
)

// The release of ECharts that go-echarts v2.6.0 is written for.
const (
	libraryURL  = "https://cdn.jsdelivr.net/npm/echarts@5.4.3/dist/echarts.min.js"
	libraryHash = "sha384-BQKzmHvQLMCAnL3UtDBA1Al5tFjsCz1wrMlIUA1wkzo14DYkRWjywW+p9pCj0cwd"
	storageKey  = "accpca-echarts-5.4.3"
)

var (
	//go:embed chart.js
	chartScript string
	//go:embed tooltip.js
	tooltipScript string
	//go:embed zoom.js
	zoomScript string
	//go:embed figure.js
	figureScript string
)

// loadScript joins the scripts. Every figure embeds them, so their comments and indentation are stripped.
var loadScript = sync.OnceValue(func() string {
	commentsAndIndentation := regexp.MustCompile(`(?m)^(\s*(//.*|/\*\*.*\*/)\n)*\s*`)
	return commentsAndIndentation.ReplaceAllString(chartScript+tooltipScript+zoomScript+figureScript, "")
})

// Slider selects among the frames of a figure. With several sliders, the last one varies fastest.
type Slider struct {
	Name   string
	Labels []string // one per position
}

// Figure is the description of an interactive chart.
type Figure struct {
	Frames  []scene.Scene // one for each combination of slider positions
	Start   int           // the frame shown first
	Sliders []Slider
	Title   string
	Restyle []charts.GlobalOpts
	Alt     string
}

// Script returns JavaScript that appends the chart to the DOM node in the variable element, and hides the
// image that precedes that node. It waits until the page has ECharts. With compress, the data is gzipped.
func (f Figure) Script(compress bool) (string, error) {
	spec := &figureSpec{
		Start: f.Start, Sliders: f.Sliders, Columns: f.Frames[0].Columns, Title: f.Title, Alt: f.Alt,
		sharedIndices: map[string]sharedIndex{},
	}
	for _, s := range f.Frames {
		frame := frameSpec{Title: s.Title, Note: s.Note, Legend: s.Legend}
		for _, p := range s.Panels {
			frame.Panels = append(frame.Panels, spec.encodePanel(p, f.Restyle))
		}
		spec.Frames = append(spec.Frames, frame)
	}
	data, err := json.Marshal(spec)
	if err = cmp.Or(spec.err, err); err != nil {
		return "", err
	}
	if compress {
		data = fmt.Appendf(nil, "%q", CompressToBase64(data))
	}
	return fmt.Sprintf("((element, data, url, integrity, storageKey) => {\n%s})(element, %s, %q, %q, %q)",
		loadScript(), data, libraryURL, libraryHash, storageKey), nil
}

// CompressToBase64 returns the base64 encoding of the gzipped data.
func CompressToBase64(data []byte) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(data) // a Buffer does not fail
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(compressed.Bytes())
}

// imageStyle shows the narrow SVG in a narrow container. The filter is darkFilter of figure.js.
const imageStyle = `.accpca-image{container-type:inline-size}.accpca-image svg{display:block;max-width:100%;height:auto}` +
	`.accpca-image svg+svg{display:none}@container (max-width:540px){.accpca-image svg{display:none}.accpca-image svg+svg{display:block;width:400px}}` +
	`@media screen and (prefers-color-scheme:dark){.accpca-image svg{filter:invert(.91) hue-rotate(180deg)}}`

// ImageHTML returns a fragment that shows whichever of two svg elements suits the available width.
func ImageHTML(wideSVG, narrowSVG, alt string) string {
	// The second class keeps JupyterLab from reading two dollar signs as a formula.
	return fmt.Sprintf(`<div class="accpca-image mathjax_ignore" role="img" aria-label="%s"><style>%s</style>%s%s</div>`,
		html.EscapeString(alt), imageStyle, wideSVG, narrowSVG)
}

// ScriptHTML returns a fragment that runs the result of [Figure.Script]. It must follow the image.
func ScriptHTML(script string) string {
	return "<div><script>(element => " + script + ")(document.currentScript.parentElement)</script></div>"
}

// LibraryScript returns JavaScript that defines ECharts from the copy in the directory that ACCPCA_ASSETS
// names, or "" if there is none. With cacheInBrowser, the script stores the copy in localStorage, for figures
// in a notebook from which the script was removed.
func LibraryScript(cacheInBrowser bool) string {
	directory := os.Getenv("ACCPCA_ASSETS")
	source, err := os.ReadFile(filepath.Join(directory, "echarts.min.js"))
	if directory == "" || err != nil {
		return ""
	}
	quoted, _ := json.Marshal(string(source)) // a string always encodes
	cacheStatement := ""
	if cacheInBrowser {
		cacheStatement = fmt.Sprintf(`try { localStorage.setItem(%q, source) } catch {}`, storageKey)
	}
	// Shadowing define makes ECharts register on window even if the page uses require.js.
	return fmt.Sprintf(`/* data-accpca-library */ (source => {`+
		`if (!window.echarts) new Function("define", "exports", "module", source).call(window);%s})(%s)`, cacheStatement, quoted)
}

// Library returns a script element with [LibraryScript], or else a link to the pinned release.
func Library(cacheInBrowser bool) string {
	if script := LibraryScript(cacheInBrowser); script != "" {
		return "<script data-accpca-library>" + script + "</script>"
	}
	return fmt.Sprintf(`<script data-accpca-library async src=%q integrity=%q crossorigin="anonymous"></script>`, libraryURL, libraryHash)
}
