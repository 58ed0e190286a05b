package report

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/gains"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Gains returns the page of a proposal for the vehicle in a log or an airframe of that name.
func Gains(source string, proposal *gains.Proposal) *Page {
	p := &Page{headline: &chart{}, content: content{
		Title: "PX4's gains for " + source, Subtitle: "From a model of the vehicle, and flights in the simulator",
		Tone: neutral, Verdict: proposal.Verdict(), Warnings: append(proposal.Notes(), proposal.Warnings...),
	}}
	if was, is := &proposal.Present, proposal.Proposed; is != nil {
		p.Tone, p.Tiles = good, []tile{
			{fmt.Sprintf("%.2f → %.2f", was.Peak, is.Peak), "highest sensitivity peak"},
			{fmt.Sprintf("%.1f → %.1f cm", 100*was.Error, 100*is.Error), "RMS error of a simulated hover in wind"},
			{fmt.Sprintf("%.2f → %.2f", was.Heat, is.Heat), "motor heat, over a still hover's"},
		}
	}
	for _, t := range proposal.Tables() {
		p.Tables = append(p.Tables, newTable(t.Title, t.Rows[0], t.Rows[1:]))
	}
	for _, name := range []string{"rate", "attitude", "velocity", "position"} {
		var responses, steps []*chart
		for i := range proposal.Loops {
			if l := &proposal.Loops[i]; l.Name == name {
				responses, steps = append(responses, frequencyChart(l)), append(steps, stepChart(l))
			}
		}
		p.addSection(section{Title: "Frequency response: " + name, Charts: responses,
			Caption: "The loop's gain, its phase and its sensitivity on the likeliest vehicle, with the loops inside it closed and those outside it open."})
		p.addSection(section{Title: "Step response: " + name, Charts: steps,
			Caption: "Its answer to a small step of its setpoint. An unstable loop is not drawn."})
	}
	if len(proposal.Loops) > 0 {
		p.headline = frequencyChart(new(slices.MaxFunc(proposal.Loops, func(a, b gains.Loop) int { return cmp.Compare(a.Present.Peak.Value, b.Present.Peak.Value) })))
		p.headline.width = fullWidth
	}
	return p
}

// bothTunes returns a curve for each tune that a loop has.
func bothTunes(l *gains.Loop, points func(*gains.Margins) plotter.XYs) []curve {
	one := func(name string, line draw.LineStyle, m *gains.Margins) curve {
		line.Width = 1.4
		return curve{name: name, line: line, runs: []plotter.XYs{points(m)}}
	}
	curves := []curve{one("present", solid(vermillion), &l.Present)}
	if l.Proposed != nil {
		curves = append(curves, one("proposed", solid(blue), l.Proposed))
	}
	return curves
}

func frequencyChart(l *gains.Loop) *chart {
	const (
		below = 30 // the factor under its bandwidth from which a loop is drawn
		above = 8  // and that over it, to which
	)
	c := &chart{title: l.Axis + " " + l.Name, width: columnWidth(3), x: axis{label: "frequency, rad/s", log: true}}
	centre := bandwidth(l)
	from, to := max(l.Present.Frequencies[0], centre/below), centre*above
	add := func(label string, level float64, of func(open, before complex128, last float64) float64) {
		curves := bothTunes(l, func(m *gains.Margins) (points plotter.XYs) {
			before, last := complex(0, -1), -90.0 // a loop starts as an integrator, or two
			for k, w := range m.Frequencies {
				if w >= from && w <= to {
					before, last = m.Open[k], of(m.Open[k], before, last)
					points = append(points, plotter.XY{X: w, Y: last})
				}
			}
			return points
		})
		c.add(axis{label: label}, nil, append(curves, curve{line: dashed(grey), runs: []plotter.XYs{{{X: from, Y: level}, {X: to, Y: level}}}})...)
	}
	add("gain, dB", 0, func(open, _ complex128, _ float64) float64 { return 20 * math.Log10(cmplx.Abs(open)) })
	add("phase, °", -180, func(open, before complex128, last float64) float64 {
		return last + cmplx.Phase(open/before)/flight.Degree
	})
	add("sensitivity", scenario.PeakLimit, func(open, _ complex128, _ float64) float64 { return 1 / cmplx.Abs(1+open) })
	return c
}

// bandwidth returns a loop's lower bandwidth, rad/s, or a usual one if it has none.
func bandwidth(l *gains.Loop) float64 {
	slowest := math.Inf(1)
	for _, m := range []*gains.Margins{&l.Present, l.Proposed} {
		if m != nil && m.Bandwidth.Value > 0 {
			slowest = min(slowest, float64(m.Bandwidth.Value))
		}
	}
	if math.IsInf(slowest, 1) {
		return 10
	}
	return slowest
}

func stepChart(l *gains.Loop) *chart {
	const (
		samples = 120
		radians = 14 // of the slower bandwidth, that are drawn
	)
	c := &chart{title: l.Axis + " " + l.Name, width: columnWidth(3), x: axis{label: "time, s"}}
	times := floats.Span(make([]float64, samples), 0, radians/bandwidth(l))
	curves := bothTunes(l, func(m *gains.Margins) (points plotter.XYs) {
		if m.Bandwidth.Value == 0 {
			return nil
		}
		for i, y := range m.Step(times) {
			points = append(points, plotter.XY{X: times[i], Y: y})
		}
		return points
	})
	goal := curve{line: dashed(grey), runs: []plotter.XYs{{{Y: 1}, {X: times[samples-1], Y: 1}}}}
	c.add(axis{label: "share of the step", fromZero: true}, nil, append(curves, goal)...).height = 1.4 * panelHeight
	return c
}
