package report

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/flightctl/flightctl/sim/scenario"
)

// spreadPoints is as many as a curve needs, however many vehicles flew.
const spreadPoints = 200

// Fleet returns the page of a comparison of laws on vehicles with real flaws.
func Fleet(c *scenario.FleetComparison) *Page {
	p := &Page{}
	p.Title, p.Subtitle = "Benchmark with real flaws: "+c.Airframe, "Simulated · "+c.Conditions()
	judgeFleet(p, c)

	var errs [2]dots // of attitude and of position
	for _, cell := range c.Cells {
		if cell.ScoredOn == scenario.Attitude {
			errs[0].put(cell.Scenario, cell.Law, cell.Error)
		} else {
			errs[1].put(cell.Scenario, cell.Law, scaled(cell.Error, 100))
		}
	}
	charts := []*chart{errs[0].chart("RMS attitude error (°)"), errs[1].chart("RMS position error (cm)")}
	spread := spreadChart(c)
	all := append([]*chart{spread}, charts...)
	p.headline = all[max(0, slices.IndexFunc(all, func(c *chart) bool { return len(c.panels) > 0 }))]

	p.addSection(section{
		Title: "How the ratio is spread", Charts: []*chart{spread},
		Caption: "The share of vehicles with at most each ratio. Left of the dashed line, " + c.Subject + " has the smaller error.",
	})
	var flaws []scenario.Ratio
	for _, cost := range c.Flaws {
		flaws = append(flaws, scenario.Ratio{Scope: cost.Flaw, Interval: cost.Ratio})
	}
	p.addSection(section{
		Title: "What each flaw costs", Charts: []*chart{ratioChart(flaws, "growth of the ratio to the best rival (factor)", false)},
		Caption: "The fifth of the flights that have most of a flaw, over the rest, with the 95% interval. " +
			"Right of the dashed line, the flaw takes from " + c.Subject + "'s lead.",
	})
	p.addSection(section{
		Title: "Error by law", Charts: charts,
		Caption: "The geometric mean over the vehicles with its 95% interval. Further left is better.",
	})
	p.addSection(allFigures(c.Tables()))
	return p
}

func judgeFleet(p *Page, c *scenario.FleetComparison) {
	for _, r := range c.Ratios {
		p.Tiles = append(p.Tiles, tile{fmt.Sprintf("%.2f", r.Mean), fmt.Sprintf("of %s's error: %s (95th percentile %.2f)", r.Over, r.Scope, r.P95)})
	}
	var flights, crashes int
	for _, cell := range c.Cells {
		if cell.Law == c.Subject {
			flights, crashes = flights+cell.Flights, crashes+cell.Crashes
		}
	}
	p.Tiles = append(p.Tiles, tile{fmt.Sprintf("%d of %d", crashes, flights), "of " + c.Subject + "'s flights crashed"})

	var failed []string
	for _, rule := range c.Rules {
		if !rule.Holds {
			failed = append(failed, rule.Name)
		}
	}
	switch {
	case len(c.Rules) == 0:
		p.Tone, p.Verdict = neutral, fmt.Sprintf("%s crashed in %d of %d flights. No error was compared with a rival's.", c.Subject, crashes, flights)
	case len(failed) > 0:
		p.Tone, p.Verdict = bad, fmt.Sprintf("%s fails %d of %d rules on these vehicles: %s.", c.Subject, len(failed), len(c.Rules), strings.Join(failed, ", "))
	case c.Vehicles < enoughSeeds:
		p.Tone, p.Verdict = neutral, fmt.Sprintf("%s keeps all %d rules. Fly at least %d vehicles before trusting that.", c.Subject, len(c.Rules), enoughSeeds)
	default:
		p.Tone, p.Verdict = good, fmt.Sprintf("%s keeps all %d rules on these %d vehicles.", c.Subject, len(c.Rules), c.Vehicles)
	}
}

// spreadChart draws each scenario's cumulative distribution of the ratio.
func spreadChart(c *scenario.FleetComparison) *chart {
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
