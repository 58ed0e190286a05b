// Package report draws flights, logs and benchmarks as one self-contained HTML
// page: a verdict, the key figures, then plots.
//
// A [Flight] comes from a [Collector], a recording or a log. [Flights],
// [Replay], [Forecast] and [Benchmark] each make a [Page].
package report

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"

	"github.com/flightctl/flightctl/internal/plain"
)

// Page is a finished report.
type Page struct {
	content
	headline *chart // the one plot that says most
}

// content is what the template shows.
type content struct {
	Title, Subtitle string
	Tone            tone
	Verdict         string
	Warnings        []string
	Tiles           []tile
	Tables          []table
	Sections        []section
	Version         string
}

// tone colours a verdict, whose words say the same.
type tone string

const (
	neutral tone = "neutral"
	good    tone = "good"
	bad     tone = "bad"
)

// tile is a key figure, in large type.
type tile struct{ Value, Label string }

type table struct {
	Title string
	Head  []string
	Rows  []row
	Prose bool // its last column is text of any length
}

type row struct {
	Cells []string
	Grave bool
}

func newTable(title string, head []string, rows [][]string) table {
	t := table{Title: title, Head: head}
	for _, cells := range rows {
		t.Rows = append(t.Rows, row{Cells: cells})
	}
	return t
}

type section struct {
	Title, Caption string
	Charts         []*chart
	Tables         []table
}

// addSection leaves out empty charts, and a section that has nothing to show.
func (p *Page) addSection(s section) {
	s.Charts = slices.DeleteFunc(s.Charts, func(c *chart) bool { return len(c.panels) == 0 })
	if len(s.Charts)+len(s.Tables) > 0 {
		p.Sections = append(p.Sections, s)
	}
}

//go:embed page.html
var pageHTML string

// figureFormats draw a chart alone, by the extension of its file.
var figureFormats = map[string]func(*chart, io.Writer) error{
	".svg": func(c *chart, w io.Writer) error {
		_, err := w.Write(c.svg())
		return err
	},
	".png": func(c *chart, w io.Writer) error {
		return c.drawTo(w, vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(c.width, c.height()), vgimg.UseDPI(144))})
	},
	".pdf": func(c *chart, w io.Writer) error { return c.drawTo(w, pdfCanvas{vgpdf.New(c.width, c.height())}) },
}

// pdfCanvas writes its text in the encoding of vgpdf's fonts, in which UTF-8 would be garbled.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	text, _ = encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(text) // which replaces what it cannot encode
	c.Canvas.FillString(face, at, text)
}

func (c *chart) drawTo(w io.Writer, canvas vg.CanvasWriterTo) error {
	c.draw(draw.New(canvas))
	_, err := canvas.WriteTo(w)
	return err
}

func extensionOf(name string) string { return strings.ToLower(filepath.Ext(name)) }

// CheckName refuses a file name that promises a format which [Page.Write] does not have.
func CheckName(name string) error {
	extension := extensionOf(name)
	if figureFormats[extension] != nil || slices.Contains([]string{"", ".html", ".htm"}, extension) {
		return nil
	}
	return fmt.Errorf("a report cannot be %.20q: end its name in .html for the page, or in .svg, .png or .pdf for the main plot", extension)
}

// Write writes what the extension of name asks for: the main plot alone as .svg,
// .png or .pdf, and otherwise the page, which is signed with the program's version.
func (p *Page) Write(w io.Writer, name, version string) error {
	figure := figureFormats[extensionOf(name)]
	switch {
	case figure == nil:
		return p.writeHTML(w, version)
	case len(p.headline.panels) == 0:
		return errors.New("there is nothing to plot")
	}
	return figure(p.headline, w)
}

func (p *Page) writeHTML(w io.Writer, version string) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"plain":   plain.Line,
		"svg":     func(c *chart) template.HTML { return template.HTML(c.svg()) }, // vgsvg escapes all text
		"columns": func(c *chart) int { return int(fullWidth / c.width) },
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	shown := p.content
	shown.Version = version
	return page.Execute(w, shown)
}
