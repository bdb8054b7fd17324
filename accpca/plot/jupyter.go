package plot

import "github.com/accpca/toolkit/accpca/plot/internal/echarts"

// Output is one output of a notebook cell: its content by MIME type. Package notebook sends it to Jupyter.
type Output map[string]any

// compressedHTMLMIMEType marks HTML that shows a figure as SVG, gzipped and base64-encoded. It is used
// when a notebook is rendered as a page.
const compressedHTMLMIMEType = "application/vnd.accpca.image+gzip"

// RenderOutputs returns the two outputs that show the figure in a notebook: its image, and a script that
// replaces the image with the interactive chart. They are separate, and neither is HTML, because JupyterLab's
// default export prefers HTML and scripts to images and then strips them.
func (f Figure) RenderOutputs() (image, script Output, err error) {
	rendering, err := f.renderForScreen(true)
	if err != nil {
		return nil, nil, err
	}
	png, err := rendering.image.PNG()
	image = Output{"image/png": png, "text/plain": f.String(), compressedHTMLMIMEType: echarts.CompressToBase64([]byte(rendering.imageHTML))}
	if rendering.image.NeedsOtherFonts() {
		image["image/svg+xml"] = rendering.image.SVG()
	}
	return image, newScriptOutput(rendering.script), err
}

// LibraryOutput returns the output that loads ECharts into a notebook, as [Library] does into a page. It is
// nil if there is no local copy of ECharts; each chart then loads the pinned release itself.
func LibraryOutput() Output {
	if script := echarts.LibraryScript(true); script != "" {
		return newScriptOutput(script)
	}
	return nil
}

// newScriptOutput returns a JavaScript output, with an empty text fallback for viewers that do not run scripts.
func newScriptOutput(script string) Output {
	return Output{"application/javascript": script, "text/plain": ""}
}
