package report

import (
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	namesMargin  = 130 // holds the names of scenarios, left of a chart
	spreadPoints = 200 // as many as a curve needs, however many vehicles flew
)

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
	return d.chart(label, d.limit(1))
}

func marginChart(margins []scenario.LoopMargins) *chart {
	var d dots
	for _, m := range margins {
		d.put(m.Loop, m.Law, scenario.Interval{Mean: m.Median.Peak, Low: m.Median.Peak, High: m.Worst.Peak})
	}
	return d.chart("sensitivity peak (ratio)", d.limit(scenario.PeakLimit))
}

// limit is an upright line through all the rows.
func (d *dots) limit(x float64) curve {
	return curve{line: dashed(ink), runs: []plotter.XYs{{{X: x, Y: -0.5}, {X: x, Y: float64(len(d.rows)) - 0.5}}}}
}

// spreadChart draws each scenario's cumulative distribution of the ratio.
func spreadChart(c *scenario.Comparison) *chart {
	spread := &chart{width: fullWidth, x: axis{label: c.Subject + "'s error over the best rival's (ratio)", log: true}}
	curves := []curve{{line: dashed(ink), runs: []plotter.XYs{{{X: 1, Y: 0}, {X: 1, Y: 100}}}}}
	for i, r := range c.Ratios {
		var ratios []float64
		ours, theirs := slices.Index(c.Laws, c.Subject), slices.Index(c.Laws, r.Over)
		for rows := range slices.Chunk(c.Flights, len(c.Laws)) {
			if ratio := rows[ours].Error / rows[theirs].Error; rows[0].Scenario == r.Scope && ratio.Known() && ratio > 0 {
				ratios = append(ratios, float64(ratio))
			}
		}
		if len(ratios) == 0 {
			continue
		}
		slices.Sort(ratios)
		run := plotter.XYs{{X: ratios[0]}}
		for j, ratio := range ratios {
			if (len(ratios)-1-j)%max(1, len(ratios)/spreadPoints) == 0 {
				run = append(run, plotter.XY{X: ratio, Y: 100 * float64(j+1) / float64(len(ratios))})
			}
		}
		curves = append(curves, curve{name: r.Scope + ", over " + r.Over, line: solid(marker(i).Color), runs: []plotter.XYs{run}})
	}
	if len(curves) > 1 {
		spread.add(axis{label: "vehicles (%)", fromZero: true}, nil, curves...).height = 260
	}
	return spread
}
