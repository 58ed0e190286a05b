package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/sim/scenario"
)

// enoughSeeds is the fewest on which a verdict is given.
const enoughSeeds = 10

// Benchmark returns the page of a comparison of laws.
func Benchmark(c *scenario.Comparison) *Page {
	p := &Page{}
	p.Title, p.Subtitle = "Benchmark on "+c.Airframe, "Simulated · "+c.Conditions()
	if c.RandomPlants {
		p.Title = "Benchmark with real flaws: " + c.Airframe
	}
	judgeBenchmark(p, c)

	errorOf := func(scale scenario.Figure) func(*scenario.Cell) scenario.Interval {
		return func(cell *scenario.Cell) scenario.Interval { return scaled(cell.Error, scale) }
	}
	errs := []*chart{
		cellChart(c, "RMS attitude error (°)", errorOf(1), scenario.Attitude), cellChart(c, "RMS position error (cm)", errorOf(100), scenario.Position),
	}
	spread := spreadChart(c)
	p.headline = errs[max(0, slices.IndexFunc(errs, func(c *chart) bool { return len(c.panels) > 0 }))]
	if c.RandomPlants && len(spread.panels) > 0 {
		p.headline = spread
	}
	var flaws []scenario.Ratio
	for _, cost := range c.Flaws {
		flaws = append(flaws, scenario.Ratio{Scope: cost.Flaw, Interval: cost.Ratio})
	}
	heat := cellChart(c, "motor heat over stock PX4's (ratio)", func(cell *scenario.Cell) scenario.Interval {
		return scenario.Interval{Mean: cell.HeatOverStock, Low: cell.HeatOverStock, High: cell.HeatOverStock}
	}, scenario.Attitude, scenario.Position)
	smaller := "Left of the dashed line, " + c.Subject + " has the smaller error."
	for _, s := range []section{
		{Title: "Error by law", Charts: errs, Caption: "The geometric mean with its 95% interval. Further left is better. A crash counts as a large error."},
		{Title: "Against the best rival", Charts: []*chart{ratioChart(c.Ratios, c.Subject+"'s error over the best rival's (ratio)", false)}, Caption: smaller},
		{Title: "How the ratio is spread", Charts: []*chart{spread}, Caption: "The share of vehicles with at most each ratio. " + smaller},
		{
			Title: "What each flaw costs", Charts: []*chart{ratioChart(flaws, "growth of the ratio to the best rival (factor)", false)},
			Caption: "The fifth of the flights that have most of a flaw, over the rest, with the 95% interval. " +
				"Right of the dashed line, the flaw takes from " + c.Subject + "'s lead.",
		},
		{
			Title: "Ablations", Charts: []*chart{ratioChart(c.Ablations, c.Subject+"'s error over its own with a part left out (ratio)", true)},
			Caption: "Left of the dashed line, the part helps.",
		},
		{Title: "Motor heat", Charts: []*chart{heat}, Caption: "What the accuracy costs: the mean square of the motors' torque, in the median."},
		{
			Title: "Margins", Charts: []*chart{marginChart(c.Margins)},
			Caption: "Each loop's measured sensitivity peak, from the median to what 95% of vehicles keep. A robust loop stays left of the dashed line.",
		},
		allFigures(c.Tables()),
	} {
		p.addSection(s)
	}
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

func judgeBenchmark(p *Page, c *scenario.Comparison) {
	for _, r := range slices.Concat(headlines(c, c.OverStock), headlines(c, c.Ratios)) {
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
		p.Tone, p.Verdict = neutral, fmt.Sprintf("%s crashed in %d of %d flights. No rule was checked.", c.Subject, crashes, flights)
	case len(failed) > 0:
		p.Tone, p.Verdict = bad, fmt.Sprintf("%s fails %d of %d rules in these flights: %s.", c.Subject, len(failed), len(c.Rules), strings.Join(failed, ", "))
	default:
		p.Tone, p.Verdict = good, fmt.Sprintf("%s keeps all %d rules on these %d seeds.", c.Subject, len(c.Rules), c.Vehicles)
	}
	if c.Vehicles < enoughSeeds {
		p.Verdict += fmt.Sprintf(" Fly at least %d seeds before trusting that.", enoughSeeds)
		if p.Tone == good {
			p.Tone = neutral
		}
	}
}

// headlines returns a few ratios as they are, and of many only those that pool several scenarios.
func headlines(c *scenario.Comparison, ratios []scenario.Ratio) []scenario.Ratio {
	const few = 4
	return slices.DeleteFunc(slices.Clone(ratios), func(r scenario.Ratio) bool { return len(ratios) > few && c.Cell(r.Scope, c.Subject) != nil })
}
