package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/flightctl/flightctl/flight/score"
)

// Table is part of a [Comparison], as people read it.
type Table struct {
	Title string
	Head  []string // nil if the columns need no names
	Rows  [][]string
}

// String returns the comparison as tables of plain text.
func (c *Comparison) String() string { return plainText(c.Airframe+", "+c.Conditions(), c.Tables()) }

func plainText(heading string, tables []Table) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, heading)
	for _, t := range tables {
		fmt.Fprintf(w, "\n%s\n", t.Title)
		if t.Head != nil {
			fmt.Fprintln(w, strings.Join(t.Head, "\t"))
		}
		for _, row := range t.Rows {
			fmt.Fprintln(w, strings.Join(row, "\t"))
		}
	}
	_ = w.Flush() // a strings.Builder cannot fail
	return text.String()
}

// Conditions names the seeds, and whatever else sets this comparison apart.
func (c *Comparison) Conditions() string {
	text := fmt.Sprintf("seeds %d to %d", c.FirstSeed, c.FirstSeed+uint64(c.Seeds)-1)
	if c.BodyRates {
		text += ", body-rate output"
	}
	return text
}

// Tables returns every table that has a row.
func (c *Comparison) Tables() []Table {
	return slices.DeleteFunc([]Table{
		c.cellTable(fmt.Sprintf("RMS attitude error, degrees: mean ± 95%% interval; a crash counts as %d", score.CrashAngleDeg),
			[]Quantity{Attitude}, func(cell *Cell) string { return plusOrMinus(cell.Error, 1) }),
		c.cellTable(fmt.Sprintf("RMS position error, cm: mean ± 95%% interval; a crash counts as %d", 100*score.CrashDistance),
			[]Quantity{Position}, func(cell *Cell) string { return plusOrMinus(cell.Error, 100) }),
		c.cellTable("Flips completed",
			[]Quantity{Flip}, func(cell *Cell) string { return fmt.Sprintf("%d of %d", cell.Completed, c.Seeds) }),
		c.cellTable("Motor activity, rad/s per tick (and over pd's)", []Quantity{Attitude, Position}, c.activity),
		c.safetyTable(),
		ratioTable(c.Subject+"'s error over the best rival's (95% interval)", c.Ratios),
		ratioTable(c.Subject+"'s error over its own with a part left out (95% interval)", c.Ablations),
		c.onlyCrashesTable(),
	}, func(t Table) bool { return len(t.Rows) == 0 })
}

func (c *Comparison) cellTable(title string, scoredOn []Quantity, format func(*Cell) string) Table {
	t := Table{Title: title, Head: append([]string{""}, c.Laws...)}
	for cells := range slices.Chunk(c.Cells, len(c.Laws)) {
		if !slices.Contains(scoredOn, cells[0].ScoredOn) {
			continue
		}
		row := []string{cells[0].Scenario}
		for i := range cells {
			row = append(row, format(&cells[i]))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (c *Comparison) activity(cell *Cell) string {
	text := formatFigure("%.2f", cell.Activity)
	if pd := c.Cell(cell.Scenario, "pd"); pd != nil && pd != cell && cell.Activity.Known() {
		text += formatFigure(" (%.2f)", cell.Activity/pd.Activity)
	}
	return text
}

func (c *Comparison) safetyTable() Table {
	t := Table{Title: "Robustness", Head: append([]string{""}, c.Laws...)}
	row := func(label string, cell func(law int) string) {
		cells := []string{label}
		for law := range c.Laws {
			cells = append(cells, cell(law))
		}
		t.Rows = append(t.Rows, cells)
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
	return t
}

func ratioTable(title string, ratios []Ratio) Table {
	t := Table{Title: title}
	for _, r := range ratios {
		t.Rows = append(t.Rows, []string{r.Scope, withInterval(r.Interval), r.Over})
	}
	return t
}

func withInterval(ratio Interval) string {
	text := formatFigure("%.3f", ratio.Mean)
	if ratio.Low.Known() {
		text += fmt.Sprintf(" (%.3f to %.3f)", ratio.Low, ratio.High)
	}
	return text
}

func (c *Comparison) onlyCrashesTable() Table {
	t := Table{Title: "Seeds that crashed where pid survived"}
	for _, cell := range c.Cells {
		if len(cell.OnlyCrashes) > 0 {
			t.Rows = append(t.Rows, []string{cell.Scenario, cell.Law, strings.Trim(fmt.Sprint(cell.OnlyCrashes), "[]")})
		}
	}
	return t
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
