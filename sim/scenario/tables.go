package scenario

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// String returns the comparison as tables of plain text.
func (c *Comparison) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s, seeds %d to %d", c.Airframe, c.FirstSeed, c.FirstSeed+uint64(c.Seeds)-1)
	if c.BodyRates {
		fmt.Fprint(w, ", body-rate output")
	}
	if c.RandomPlants {
		fmt.Fprint(w, ", a random plant for each")
	}
	fmt.Fprintln(w)

	c.writeCells(w, fmt.Sprintf("RMS attitude error, degrees: mean ± 95%% interval; a crash counts as %d", crashAngle),
		[]Quantity{Attitude}, func(cell *Cell) string { return plusOrMinus(cell.Error, 1) })
	c.writeCells(w, fmt.Sprintf("RMS position error, cm: mean ± 95%% interval; a crash counts as %d", 100*crashDistance),
		[]Quantity{Position}, func(cell *Cell) string { return plusOrMinus(cell.Error, 100) })
	c.writeCells(w, "Flips completed",
		[]Quantity{Flip}, func(cell *Cell) string { return fmt.Sprintf("%d of %d", cell.Completed, c.Seeds) })
	c.writeCells(w, "Motor activity, rad/s per tick (and over pd's)", []Quantity{Attitude, Position}, c.activity)
	c.writeSafety(w)
	writeRatios(w, c.Subject+"'s error over the best rival's (95% interval)", c.Ratios)
	writeRatios(w, c.Subject+"'s error over its own with a part left out (95% interval)", c.Ablations)
	c.writeOnlyCrashes(w)
	_ = w.Flush() // a strings.Builder cannot fail
	return text.String()
}

func (c *Comparison) writeCells(w io.Writer, title string, scoredOn []Quantity, format func(*Cell) string) {
	heading := fmt.Sprintf("\n%s\n\t%s\n", title, strings.Join(c.Laws, "\t"))
	for cells := range slices.Chunk(c.Cells, len(c.Laws)) {
		if !slices.Contains(scoredOn, cells[0].ScoredOn) {
			continue
		}
		fmt.Fprint(w, heading, cells[0].Scenario)
		heading = ""
		for i := range cells {
			fmt.Fprint(w, "\t", format(&cells[i]))
		}
		fmt.Fprintln(w)
	}
}

func (c *Comparison) activity(cell *Cell) string {
	text := formatFigure("%.2f", cell.Activity)
	if pd := c.Cell(cell.Scenario, "pd"); pd != nil && pd != cell && cell.Activity.Known() {
		text += formatFigure(" (%.2f)", cell.Activity/pd.Activity)
	}
	return text
}

func (c *Comparison) writeSafety(w io.Writer) {
	fmt.Fprintf(w, "\nRobustness\n\t%s\n", strings.Join(c.Laws, "\t"))
	row := func(label string, cell func(law int) string) {
		fmt.Fprint(w, label)
		for law := range c.Laws {
			fmt.Fprint(w, "\t", cell(law))
		}
		fmt.Fprintln(w)
	}
	total := func(count func(*Cell) int) func(int) string {
		return func(law int) string {
			sum := 0
			for i := law; i < len(c.Cells); i += len(c.Laws) {
				sum += count(&c.Cells[i])
			}
			return fmt.Sprint(sum)
		}
	}
	row(fmt.Sprintf("crashes in %d flights", len(c.Cells)/len(c.Laws)*c.Seeds), total(func(cell *Cell) int { return cell.Crashes }))
	if slices.Contains(c.Laws, "pid") {
		row("  of which pid survived", total(func(cell *Cell) int { return len(cell.OnlyCrashes) }))
	}
	row("supervisor's interventions", total(func(cell *Cell) int { return cell.Interventions }))
	if c.Margins != nil {
		row("extra delay survived", func(law int) string { return formatFigure("%g ms", c.Margins[law].Survives) })
		row("  and better than pd", func(law int) string { return formatFigure("%g ms", c.Margins[law].BeatsPD) })
	}
}

func writeRatios(w io.Writer, title string, ratios []Ratio) {
	if len(ratios) > 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	for _, r := range ratios {
		fmt.Fprintf(w, "%s\t%s", r.Scope, formatFigure("%.3f", r.Mean))
		if r.Low.Known() {
			fmt.Fprintf(w, " (%.3f to %.3f)", r.Low, r.High)
		}
		fmt.Fprintf(w, "\t%s\n", r.Over)
	}
}

func (c *Comparison) writeOnlyCrashes(w io.Writer) {
	heading := "\nSeeds that crashed where pid survived\n"
	for _, cell := range c.Cells {
		if len(cell.OnlyCrashes) > 0 {
			fmt.Fprintf(w, "%s%s\t%s\t%s\n", heading, cell.Scenario, cell.Law, strings.Trim(fmt.Sprint(cell.OnlyCrashes), "[]"))
			heading = ""
		}
	}
}

// plusOrMinus gives the mean to three significant digits, and the interval to as many places.
func plusOrMinus(i Interval, scale float64) string {
	mean, half := scale*float64(i.Mean), scale*float64(i.High-i.Mean)
	places := 3
	if mean >= 1 {
		places = max(0, 2-int(math.Log10(mean)))
	}
	if !i.High.Known() {
		return fmt.Sprintf("%.*f", places, mean)
	}
	return fmt.Sprintf("%.*f ± %.*f", places, mean, places, half)
}

func formatFigure(format string, f Figure) string {
	if !f.Known() {
		return "-"
	}
	return fmt.Sprintf(format, f)
}
