package report

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The colours are Okabe and Ito's, which stay apart in the common kinds of colour blindness.
var (
	blue       = rgb(0x0072b2)
	vermillion = rgb(0xd55e00)
	green      = rgb(0x009e73)
	purple     = rgb(0xcc79a7)
	orange     = rgb(0xe69f00)
	sky        = rgb(0x56b4e9)

	ink       = rgb(0x1c2430)
	grey      = rgb(0x737b86)
	silver    = rgb(0xb4bac2)
	gridGrey  = rgb(0xe3e6ea)
	shadeGrey = rgb(0xf0f1f3)
	shadeWarm = rgb(0xf9dfb8)

	palette = []color.Color{blue, vermillion, green, purple, orange, grey, sky, ink, silver}
)

// lawOrder gives each law its place in the palette, so that it looks the same on every page.
var lawOrder = []string{"adaptive", "pid", "indi", "l1", "mrac", "pd", "px4", "indi-id", "px4-raised"}

// shapes tell points apart without their colours.
var shapes = []draw.GlyphDrawer{
	draw.CircleGlyph{}, polygon{4, 45}, polygon{3, 90}, polygon{4, 0}, polygon{3, -90}, polygon{3, 0}, polygon{3, 180},
}

// polygon is a filled, regular marker.
type polygon struct {
	corners  int
	firstDeg float64 // where its first corner points
}

// DrawGlyph implements [draw.GlyphDrawer].
func (p polygon) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	var corners []vg.Point
	for i := range p.corners {
		sin, cos := math.Sincos((p.firstDeg + 360*float64(i)/float64(p.corners)) * math.Pi / 180)
		corners = append(corners, at.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(1.25*style.Radius)))
	}
	c.FillPolygon(style.Color, corners)
}

func rgb(hex uint32) color.Color {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: math.MaxUint8}
}

func solid(c color.Color) draw.LineStyle { return draw.LineStyle{Color: c, Width: 0.9} }

// backdrop is a broad, pale line, which still shows under another.
func backdrop() draw.LineStyle { return draw.LineStyle{Color: silver, Width: 2} }

func dashed(c color.Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 0.8, Dashes: []vg.Length{3, 2}}
}

func marker(place int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: palette[place%len(palette)], Shape: shapes[place%len(shapes)], Radius: 2.8}
}

func lettering(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Padding, a.Color, a.Label.Padding = 0, grey, 3
		a.Tick.Length, a.Tick.Color = 3.5, grey
		a.Label.TextStyle.Font, a.Label.TextStyle.Color = lettering(9.5).Font, ink
		a.Tick.Label.Font, a.Tick.Label.Color = lettering(9).Font, ink
	}
	return p
}
