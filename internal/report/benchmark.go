package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	namesMargin = 130 // holds the names of scenarios, left of a chart
	enoughSeeds = 10  // with fewer, an interval from resampling them is too narrow
)

// Benchmark returns the page of a comparison of laws.
func Benchmark(c *scenario.Comparison) *Page {
	p := &Page{}
	p.Title, p.Subtitle = "Benchmark on "+c.Airframe, "Simulated · "+c.Conditions()
	judgeBenchmark(p, c)

	errorOf := func(scale scenario.Figure) func(*scenario.Cell) scenario.Interval {
		return func(cell *scenario.Cell) scenario.Interval {
			return scaled(cell.Error, scale)
		}
	}
	attitude := cellChart(c, "RMS attitude error (°)", errorOf(1), scenario.Attitude)
	position := cellChart(c, "RMS position error (cm)", errorOf(100), scenario.Position)
	p.headline = attitude
	if len(attitude.panels) == 0 {
		p.headline = position
	}
	p.addSection(section{
		Title: "Error by law", Charts: []*chart{attitude, position},
		Caption: "The mean over the seeds with its 95% interval, on a logarithmic axis. Further left is better. A crash counts as a large error, which the tables below give.",
	})
	p.addSection(section{
		Title: "Against the best rival", Charts: []*chart{ratioChart(c.Ratios, c.Subject+"'s error over the best rival's (ratio)", false)},
		Caption: "With its 95% interval. Left of the dashed line, " + c.Subject + " has the smaller error.",
	})
	p.addSection(section{
		Title: "Ablations", Charts: []*chart{ratioChart(c.Ablations, c.Subject+"'s error over its own with a part left out (ratio)", true)},
		Caption: "Left of the dashed line, the part helps.",
	})
	p.addSection(section{
		Title: "Motor activity", Caption: "What the accuracy costs: the RMS change of commanded rotor speed from one tick to the next.",
		Charts: []*chart{cellChart(c, "motor activity (rad/s per tick)", func(cell *scenario.Cell) scenario.Interval {
			return scenario.Interval{Mean: cell.Activity, Low: cell.Activity, High: cell.Activity}
		}, scenario.Attitude, scenario.Position)},
	})
	p.addSection(section{
		Title: "Delay margin", Charts: []*chart{marginChart(slices.DeleteFunc(slices.Clone(c.Margins), func(m scenario.Margin) bool { return ablated(c, m.Law) }))},
		Caption: "The attitude scenario with extra delay of which the law is not told. A line ends before the law's first crash.",
	})
	p.addSection(allFigures(c.Tables()))
	return p
}

func allFigures(tables []scenario.Table) section {
	figures := section{Title: "All figures", Caption: "As the command prints them."}
	for _, t := range tables {
		figures.Tables = append(figures.Tables, newTable(t.Title, t.Head, t.Rows))
	}
	return figures
}

func scaled(i scenario.Interval, by scenario.Figure) scenario.Interval {
	return scenario.Interval{Mean: by * i.Mean, Low: by * i.Low, High: by * i.High}
}

// judgeBenchmark counts a scenario as won or lost only where its interval says so, if it can be trusted.
func judgeBenchmark(p *Page, c *scenario.Comparison) {
	var cases, won, lost, flights, crashes int
	var single []tile
	for _, r := range c.Ratios {
		figure := tile{fmt.Sprintf("%.2f", r.Mean), fmt.Sprintf("of the best rival's error: %s", r.Scope)}
		if r.Low.Known() {
			figure.Label += fmt.Sprintf(" (%.2f to %.2f)", r.Low, r.High)
		}
		if c.Cell(r.Scope, c.Subject) == nil {
			p.Tiles = append(p.Tiles, figure) // a group of scenarios
			continue
		}
		single, cases = append(single, figure), cases+1
		if c.Seeds < enoughSeeds {
			r.Low, r.High = r.Mean, r.Mean
		}
		if r.High < 1 {
			won++
		} else if r.Low > 1 {
			lost++
		}
	}
	if p.Tiles == nil && len(single) <= 4 {
		p.Tiles = single
	}
	for _, cell := range c.Cells {
		if cell.Law == c.Subject {
			flights, crashes = flights+c.Seeds, crashes+cell.Crashes
		}
	}
	p.Tiles = append(p.Tiles, tile{fmt.Sprintf("%d of %d", crashes, flights), "of " + c.Subject + "'s flights crashed"})

	p.Tone = neutral
	switch {
	case cases == 0:
		p.Verdict = fmt.Sprintf("%s crashed in %d of %d flights. No error was compared with a rival's.", c.Subject, crashes, flights)
	case c.Seeds < enoughSeeds:
		p.Verdict = fmt.Sprintf("%s has less mean error than the best rival in %d of %d scenarios. Fly at least %d seeds before trusting that.",
			c.Subject, won, cases, enoughSeeds)
	default:
		p.Verdict = fmt.Sprintf("With 95%% confidence, %s has less error than the best rival in %d of %d scenarios, and more in %d.", c.Subject, won, cases, lost)
		if won == cases && crashes == 0 {
			p.Tone = good
		} else if lost > won {
			p.Tone = bad
		}
	}
}

// dots is a chart of estimates with a row for each scope, and a kind of point for each entrant.
type dots struct {
	rows, entrants []string
	values         map[[2]string]scenario.Interval
}

func (d *dots) put(row, entrant string, value scenario.Interval) {
	if !value.Mean.Known() || value.Mean <= 0 {
		return
	}
	if d.values == nil {
		d.values = map[[2]string]scenario.Interval{}
	}
	d.values[[2]string{row, entrant}] = value
	if !slices.Contains(d.rows, row) {
		d.rows = append(d.rows, row)
	}
	if !slices.Contains(d.entrants, entrant) {
		d.entrants = append(d.entrants, entrant)
	}
}

func (d *dots) chart(label string, under ...curve) *chart {
	c := &chart{width: fullWidth, left: namesMargin, x: axis{label: label, log: true}}
	if len(d.rows) == 0 {
		return c
	}
	curves := under
	for j, entrant := range d.entrants {
		cv := curve{name: entrant, marker: marker(placeOf(entrant, j))}
		cv.line = solid(cv.marker.Color)
		for i, row := range d.rows {
			value, ok := d.values[[2]string{row, entrant}]
			if !ok {
				continue
			}
			y := float64(i) + 0.8*((float64(j)+0.5)/float64(len(d.entrants))-0.5)
			cv.points = append(cv.points, plotter.XY{X: float64(value.Mean), Y: y})
			if value.High.Known() {
				// An interval that reaches zero has no end on this axis.
				cv.runs = append(cv.runs, plotter.XYs{{X: float64(max(value.Low, value.Mean/10)), Y: y}, {X: float64(value.High), Y: y}})
			}
		}
		curves = append(curves, cv)
	}
	c.add(axis{names: d.rows}, nil, curves...).height = vg.Length(len(d.rows) * (14 + 4*len(d.entrants)))
	return c
}

// placeOf returns a law's own place in the palette, or else the one given.
func placeOf(law string, otherwise int) int {
	if i := slices.Index(lawOrder, law); i >= 0 {
		return i
	}
	return otherwise
}

func ablated(c *scenario.Comparison, law string) bool {
	return slices.ContainsFunc(c.Ablations, func(r scenario.Ratio) bool { return r.Over == law })
}

// cellChart shows one figure of every whole law, in the scenarios that are scored on those quantities.
func cellChart(c *scenario.Comparison, label string, of func(*scenario.Cell) scenario.Interval, scoredOn ...scenario.Quantity) *chart {
	var d dots
	for i := range c.Cells {
		cell := &c.Cells[i]
		if slices.Contains(scoredOn, cell.ScoredOn) && !ablated(c, cell.Law) {
			d.put(cell.Scenario, cell.Law, of(cell))
		}
	}
	return d.chart(label)
}

func ratioChart(ratios []scenario.Ratio, label string, byRival bool) *chart {
	var d dots
	for _, r := range ratios {
		entrant := ""
		if byRival {
			entrant = r.Over
		}
		d.put(r.Scope, entrant, r.Interval)
	}
	return d.chart(label, curve{line: dashed(ink), runs: []plotter.XYs{{{X: 1, Y: -0.5}, {X: 1, Y: float64(len(d.rows)) - 0.5}}}})
}

func marginChart(margins []scenario.Margin) *chart {
	c := &chart{width: fullWidth, x: axis{label: "extra delay (ms)", fromZero: true}}
	var curves []curve
	for j, m := range margins {
		cv := curve{name: m.Law, marker: marker(placeOf(m.Law, j))}
		for step, rms := range m.Errors {
			if rms.Known() && rms > 0 {
				cv.points = append(cv.points, plotter.XY{X: float64(m.Survives) * float64(step) / float64(max(1, len(m.Errors)-1)), Y: float64(rms)})
			}
		}
		if len(cv.points) > 0 {
			cv.line, cv.runs, cv.marker.Radius = solid(cv.marker.Color), []plotter.XYs{cv.points}, 2.2
			curves = append(curves, cv)
		}
	}
	c.add(axis{label: "RMS attitude error (°)", log: true}, nil, curves...).height = 220
	return c
}
