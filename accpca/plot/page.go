package plot

import (
	"context"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/accpca/toolkit/accpca/internal/atomicfile"
	"github.com/accpca/toolkit/accpca/plot/internal/echarts"
)

// Page is a single HTML file of text, tables and figures. It embeds ECharts if ACCPCA_ASSETS names a directory
// with echarts.min.js, and otherwise links to it. If ECharts cannot load, it shows SVG images. It follows the reader's dark mode.
type Page struct {
	title       string
	body        strings.Builder
	figureCount int
	err         error
}

const pageStyle = `body{max-width:720px;margin:2rem auto;padding:0 12px;font:16px/1.5 Arial,Helvetica,sans-serif;` +
	`color:#222;background:#fff;overflow-wrap:break-word}h1{font-size:1.6rem}h2{font-size:1.2rem;margin-top:2rem}` +
	`.accpca-section,.accpca-table{margin:1.5rem 0}.accpca-table{max-height:36rem}` +
	`@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark}body{color:#ddd;background:#171717}}` +
	`@media print{.accpca-table{max-height:none}}`

// NewPage starts a page under a title.
func NewPage(title string) *Page {
	return (&Page{title: title}).appendElement("h1", title)
}

func (p *Page) appendElement(tag, text string) *Page {
	if text != "" {
		fmt.Fprintf(&p.body, "<%s>%s</%[1]s>\n", tag, html.EscapeString(text))
	}
	return p
}

// Heading adds the heading of a section.
func (p *Page) Heading(text string) *Page { return p.appendElement("h2", text) }

// Text adds a paragraph of plain text.
func (p *Page) Text(text string) *Page { return p.appendElement("p", text) }

// Table adds a table.
func (p *Page) Table(t *Table) *Page {
	p.body.WriteString(t.HTML() + "\n")
	return p
}

// Add adds figures. The first that cannot be drawn is reported by WriteTo or Save.
func (p *Page) Add(figures ...Figure) *Page {
	for _, f := range figures {
		rendering, err := f.renderForScreen(false)
		if p.err == nil {
			p.err = err
		}
		p.body.WriteString(`<div class="accpca-section">` + rendering.buildHTML() + "</div>\n")
		p.figureCount++
	}
	return p
}

func (p *Page) buildDocument() string {
	library := ""
	if p.figureCount > 0 {
		library = echarts.Library(false)
	}
	return `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">` +
		`<meta name="viewport" content="width=device-width,initial-scale=1"><link rel="icon" href="data:,">` +
		"<title>" + html.EscapeString(p.title) + "</title><style>" + pageStyle + "</style>\n" +
		library + "\n</head><body>\n" + p.body.String() + "</body></html>\n"
}

// WriteTo writes the page. It writes nothing if a figure could not be drawn.
func (p *Page) WriteTo(w io.Writer) (int64, error) {
	if p.err != nil {
		return 0, p.err
	}
	n, err := io.WriteString(w, p.buildDocument())
	return int64(n), err
}

// Save writes the page to path atomically. It writes nothing if a figure could not be drawn.
func (p *Page) Save(path string) error {
	return writeAtomically(path, []byte(p.buildDocument()), p.err)
}

// writeAtomically writes data to path, unless renderErr is set.
func writeAtomically(path string, data []byte, renderErr error) error {
	if renderErr != nil {
		return renderErr
	}
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
