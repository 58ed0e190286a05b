package report

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/flightctl/flightctl/internal/plain"
)

// Sizes on the page, in points.
const (
	fullWidth   = 800
	columnGap   = 16
	leftMargin  = 50 // the same in every chart, so that their times line up
	rightMargin = 12
	panelHeight = 92
	panelGap    = 13
	axisHeight  = 29
	titleHeight = 19
	legendRow   = 15
)

// columnWidth returns the width of each of count charts in a row.
func columnWidth(count int) vg.Length { return (fullWidth+columnGap)/vg.Length(count) - columnGap }

// chart is a stack of panels over one horizontal axis, under a title and a legend.
type chart struct {
	title  string
	width  vg.Length
	left   vg.Length // leftMargin if zero
	x      axis
	square bool // its one panel has the same scale on both axes
	panels []*panel
}

type panel struct {
	y      axis
	height vg.Length // panelHeight if zero
	bands  []band
	curves []curve
	peak   float64 // is named if it lies outside the range
}

// curve is a line, a set of points, or both. It is in the legend if it has a name.
type curve struct {
	name   string
	line   draw.LineStyle
	runs   []plotter.XYs
	marker draw.GlyphStyle
	points plotter.XYs
}

// band shades stretches of the horizontal axis.
type band struct {
	name  string
	color color.Color
	spans []span
}

// add appends a panel of those curves that hold anything, unless none does.
func (c *chart) add(y axis, bands []band, curves ...curve) *panel {
	p := &panel{y: y, bands: slices.DeleteFunc(slices.Clone(bands), func(b band) bool { return len(b.spans) == 0 })}
	for _, cv := range curves {
		points := slices.Concat(append(slices.Clip(cv.runs), cv.points)...)
		for _, point := range points {
			c.x.include(point.X)
			p.y.include(point.Y)
		}
		if len(points) > 0 {
			p.curves = append(p.curves, cv)
		}
	}
	if len(p.curves) > 0 {
		c.panels = append(c.panels, p)
	}
	return p
}

// over returns a series as a curve, no finer than the chart can show.
func (c *chart) over(name string, line draw.LineStyle, s *series) curve {
	return curve{name: name, line: line, runs: s.runs(int(maxBuckets * c.width / fullWidth))}
}

// focus narrows the range to about that of what matters, if the rest would
// dwarf it, and names the peak that is then cut off.
func (p *panel) focus(matters axis) {
	const room = 1.3
	low, high := max(p.y.low, room*min(0, matters.low)), min(p.y.high, room*max(0, matters.high))
	if !matters.used || high <= low || p.y.high-p.y.low < 1.5*(high-low) {
		return
	}
	peak := p.y.high
	if low-p.y.low > p.y.high-high {
		peak = p.y.low
	}
	p.y.low, p.y.high, p.peak = low, high, peak
}

// shareScales gives panels of the same quantity the same range.
func shareScales(charts []*chart) {
	var panels []*panel
	for _, c := range charts {
		panels = append(panels, c.panels...)
	}
	for _, p := range panels {
		for _, other := range panels {
			if other.y.label == p.y.label && other.y.used {
				p.y.include(other.y.low, other.y.high)
			}
		}
	}
}

// key is one entry of a legend.
type key struct {
	curve
	shade color.Color
	at    vg.Point // from the legend's top left
}

const swatch = 16

func (c *chart) legend() (keys []key, height vg.Length) {
	var next vg.Point
	place := func(k key) {
		k.name = plain.Line(k.name)
		if k.name == "" || slices.ContainsFunc(keys, func(other key) bool { return other.name == k.name }) {
			return
		}
		width := swatch + 4 + 1.12*lettering(9.5).Width(k.name) // a reader's font may be wider
		if next.X > 0 && next.X+width > c.width-cmp.Or(c.left, leftMargin) {
			next = vg.Point{Y: next.Y + legendRow}
		}
		k.at, height = next, next.Y+legendRow
		keys = append(keys, k)
		next.X += width + 8
	}
	for _, p := range c.panels {
		for _, cv := range p.curves {
			place(key{curve: cv})
		}
	}
	for _, p := range c.panels {
		for _, b := range p.bands {
			place(key{curve: curve{name: b.name}, shade: b.color})
		}
	}
	return keys, height
}

func (c *chart) height() vg.Length {
	_, height := c.legend()
	if c.title != "" {
		height += titleHeight
	}
	for _, p := range c.panels {
		height += cmp.Or(p.height, panelHeight) + panelGap
	}
	return height + axisHeight
}

func (c *chart) draw(canvas draw.Canvas) {
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	left, top := cmp.Or(c.left, leftMargin), canvas.Max.Y-3
	if c.title != "" {
		top -= titleHeight
		canvas.FillText(lettering(11.5), vg.Point{X: left, Y: top + 7}, plain.Line(c.title))
	}
	keys, height := c.legend()
	for _, k := range keys {
		k.draw(canvas, vg.Point{X: left + k.at.X, Y: top - k.at.Y - legendRow/2})
	}
	top -= height + 8
	for i, p := range c.panels {
		bottom := top - cmp.Or(p.height, panelHeight)
		c.drawPanel(canvas, p, vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: c.width - rightMargin, Y: top}}, i == len(c.panels)-1)
		top = bottom - panelGap
	}
}

func (k *key) draw(canvas draw.Canvas, at vg.Point) {
	switch {
	case k.shade != nil:
		canvas.SetColor(k.shade)
		canvas.Fill(vg.Rectangle{Min: at.Add(vg.Point{Y: -4.5}), Max: at.Add(vg.Point{X: swatch, Y: 4.5})}.Path())
	case k.marker.Shape != nil:
		canvas.DrawGlyphNoClip(k.marker, at.Add(vg.Point{X: swatch - 5}))
	default:
		k.line.Width = 1.8
		canvas.StrokeLine2(k.line, at.X, at.Y, at.X+swatch, at.Y)
	}
	canvas.FillText(lettering(9.5), at.Add(vg.Point{X: swatch + 4, Y: -3.5}), k.name)
}

// drawPanel puts the panel's data exactly in area, and its axes around that.
func (c *chart) drawPanel(canvas draw.Canvas, p *panel, area vg.Rectangle, lowest bool) {
	x, y, size, margin := c.x, p.y, area.Size(), 0.0
	if c.square {
		perPoint := max((x.high-x.low)/size.X.Points(), (y.high-y.low)/size.Y.Points(), 1e-4) / 2
		x.include((x.low+x.high)/2-perPoint*size.X.Points(), (x.low+x.high)/2+perPoint*size.X.Points())
		y.include((y.low+y.high)/2-perPoint*size.Y.Points(), (y.low+y.high)/2+perPoint*size.Y.Points())
	}
	if c.square || y.names != nil {
		margin = 0.06
	}
	figure := newPlot()
	x.apply(&figure.X, margin, int(size.X/(20+size.X/25)))
	y.apply(&figure.Y, 0.06, int(size.Y/14))
	if lowest {
		figure.X.Label.Text = x.label
	} else {
		figure.X.Tick.Marker = unlabelled(figure.X.Tick.Marker.Ticks(figure.X.Min, figure.X.Max))
	}
	// Drawn here, the labels of a stack line up whatever the width of its numbers.
	label := lettering(9.5)
	label.Rotation, label.XAlign = math.Pi/2, draw.XCenter
	canvas.FillText(label, vg.Point{X: 10, Y: (area.Min.Y + area.Max.Y) / 2}, y.label)

	canvas.Rectangle = area
	// The room that axes take depends a little on the room that they are given.
	for range 3 {
		data := figure.DataCanvas(canvas)
		canvas.Min, canvas.Max = canvas.Min.Add(area.Min.Sub(data.Min)), canvas.Max.Add(area.Max.Sub(data.Max))
	}
	figure.Add(p)
	figure.Draw(canvas)
}

// Plot implements [plot.Plotter].
func (p *panel) Plot(canvas draw.Canvas, figure *plot.Plot) {
	x, y := figure.Transforms(&canvas)
	for _, b := range p.bands {
		var path vg.Path
		for _, s := range b.spans {
			// A single tick must still show.
			from, to := vg.Point{X: x(s.from), Y: canvas.Min.Y}, vg.Point{X: max(x(s.to), x(s.from)+0.8), Y: canvas.Max.Y}
			path = append(path, vg.Rectangle{Min: from, Max: to}.Path()...)
		}
		canvas.SetColor(b.color)
		canvas.Fill(path)
	}
	grid := &plotter.Grid{Vertical: draw.LineStyle{Color: gridGrey, Width: 0.5}, Horizontal: draw.LineStyle{Color: gridGrey, Width: 0.5}}
	if p.y.names != nil {
		grid.Horizontal.Color = nil
		for row := 1; row < len(p.y.names); row++ {
			canvas.StrokeLine2(solid(gridGrey), canvas.Min.X, y(float64(row)-0.5), canvas.Max.X, y(float64(row)-0.5))
		}
	}
	grid.Plot(canvas, figure)

	place := func(point plotter.XY) vg.Point { return vg.Point{X: x(point.X), Y: y(point.Y)} }
	for _, cv := range p.curves {
		for _, run := range cv.runs {
			var line []vg.Point
			for _, point := range run {
				line = append(line, place(point))
			}
			if len(line) == 1 {
				line = append(line, line[0].Add(vg.Point{X: 1}))
			}
			canvas.StrokeLines(cv.line, canvas.ClipLinesY(line)...)
		}
		for _, point := range cv.points {
			canvas.DrawGlyphNoClip(cv.marker, place(point))
		}
	}
	if p.peak != 0 && (p.peak < figure.Y.Min || p.peak > figure.Y.Max) {
		note := lettering(8)
		note.Color, note.XAlign = grey, draw.XRight
		canvas.FillText(note, canvas.Max.Add(vg.Point{X: -4, Y: 1}), fmt.Sprintf("off scale, to %.3g", p.peak))
	}
}

// svg returns the chart as one element, which is also a whole file.
func (c *chart) svg() []byte {
	canvas := vgsvg.New(c.width, c.height())
	c.draw(draw.New(canvas))
	var file bytes.Buffer
	_, _ = canvas.WriteTo(&file) // a bytes.Buffer cannot fail
	_, element, _ := bytes.Cut(file.Bytes(), []byte("<svg"))
	// The font is named once, with those of the same widths that readers have. Mitred corners would overstate peaks.
	element = bytes.ReplaceAll(element, []byte(`style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`), []byte(`style="`))
	return append([]byte(`<svg font-family="Liberation Sans,Arial,Helvetica,sans-serif" stroke-linejoin="round"`), element...)
}
