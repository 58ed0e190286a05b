package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim"
)

// The text shows no more than these. JSON holds them all.
const (
	shownTrials = 12
	shownFlaws  = 6
)

// Table is part of a [Comparison], as people read it.
type Table struct {
	Title string
	Head  []string // nil if the columns need no names
	Rows  [][]string
}

// String returns the comparison as tables of plain text.
func (c *Comparison) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, c.Airframe+", "+c.Conditions())
	for _, t := range c.Tables() {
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

// Conditions names the vehicles, and whatever else sets this comparison apart.
func (c *Comparison) Conditions() string {
	kind, output := "vehicles", "on motors"
	if !c.RandomPlants {
		kind = "seeds"
	}
	if c.BodyRates {
		output = "through PX4's rate loop"
	}
	last := c.First + uint64(c.Vehicles) - 1
	if len(c.Flights) > 0 {
		last = c.Flights[len(c.Flights)-1].Vehicle
	}
	text := fmt.Sprintf("%s %d to %d, %s", kind, c.First, last, output)
	if c.Spread {
		text += ", one scenario each"
	}
	if c.First <= sim.TuningVehicles {
		text += fmt.Sprintf("; not for reporting, since laws are tuned on 1 to %d", sim.TuningVehicles)
	}
	return text
}

// Again returns the command that flies a trial alone, by another law and by the subject.
func (c *Comparison) Again(s Trial, other string) string {
	laws := other + "," + c.Subject
	if OnBoard(other) && !c.BodyRates {
		laws = c.Subject
	}
	return fmt.Sprintf("%s %s --seed %d --law %s", cmp.Or(c.Command, "flightctl sim --random-plant"), s.Scenario, s.Vehicle, laws)
}

// Tables returns every table that has a row.
func (c *Comparison) Tables() []Table {
	return filter(slices.Concat(c.cellTables(), c.marginTables(), []Table{
		ratioTable(c.Subject+"'s error over stock PX4's; lower is better", c.OverStock),
		ratioTable(c.Subject+"'s error over the best rival's", c.Ratios),
		ratioTable(c.Subject+"'s error over its own with a part left out", c.Ablations),
		ruleTable("What must hold of "+c.Subject, c.Rules, "holds", "FAILS"),
		ruleTable("What it aims for", c.Aims, "met", "missed"),
		c.flawTable(), c.trialTable(), c.againTable(),
	}), func(t Table) bool { return len(t.Rows) > 0 })
}

func (c *Comparison) cellTables() []Table {
	errors := fmt.Sprintf("RMS error: geometric mean (95th percentile); a crash counts as %d° or %d m", score.CrashAngleDeg, score.CrashDistance)
	return []Table{
		c.cellTable(errors, func(cell *Cell) string {
			switch cell.ScoredOn {
			case Attitude:
				return fmt.Sprintf("%.3g° (%.3g)", cell.Error.Mean, cell.P95)
			case Flip:
				return fmt.Sprintf("%d of %d done", cell.Completed, cell.Flights)
			}
			return fmt.Sprintf("%s cm (%s)", threeDigits(100*cell.Error.Mean), threeDigits(100*cell.P95))
		}),
		c.cellTable("Crashes (and flights in which the supervisor stepped in)", func(cell *Cell) string {
			return fmt.Sprintf("%d of %d (%.1f%%)", cell.Crashes, cell.Flights, 100*float64(cell.Intervened)/float64(cell.Flights))
		}),
		c.cellTable(fmt.Sprintf("Median motor heat over px4's, of which %g is allowed (and body rate)", HeatLimit), func(cell *Cell) string {
			return formatFigure("%.2f", cell.HeatOverStock) + formatFigure(" (%.0f°/s)", cell.BodyRateDeg)
		}),
		c.cellTable(fmt.Sprintf("Median swing 5 to 10 s after a kick; at the end (and failures: a crash, or a final swing over %d°)", score.FailedSwingDeg),
			func(cell *Cell) string {
				if !cell.SwingDeg.Known() {
					return "-"
				}
				return fmt.Sprintf("%s; %.1f° (%d)", formatFigure("%.1f°", cell.KickSwingDeg), cell.SwingDeg, cell.Failures)
			}),
	}
}

func threeDigits(f Figure) string {
	if f >= 100 {
		return fmt.Sprintf("%.0f", f)
	}
	return fmt.Sprintf("%.3g", f)
}

// cellTable leaves out a scenario in which no law has the figure.
func (c *Comparison) cellTable(title string, format func(*Cell) string) Table {
	t := Table{Title: title, Head: append([]string{""}, c.Laws...)}
	for cells := range slices.Chunk(c.Cells, len(c.Laws)) {
		var row []string
		for i := range cells {
			row = append(row, format(&cells[i]))
		}
		if slices.ContainsFunc(row, func(text string) bool { return text != "-" }) {
			t.Rows = append(t.Rows, append([]string{cells[0].Scenario}, row...))
		}
	}
	return t
}

func (c *Comparison) marginTables() []Table {
	kept := fmt.Sprintf("%g%% of vehicles", 100*leastRobust)
	return []Table{
		c.marginTable(fmt.Sprintf("Sensitivity peak: median; what %s keep (and the share within %d)", kept, PeakLimit), func(m *LoopMargins) string {
			return fmt.Sprintf("%.2f; %.2f (%.0f%%)", m.Median.Peak, m.Worst.Peak, 100*float64(m.Sound)/float64(m.Vehicles))
		}),
		c.marginTable("Margins of gain, phase and delay: median", func(m *LoopMargins) string { return m.Median.text() }),
		c.marginTable("Those that "+kept+" keep", func(m *LoopMargins) string { return m.Worst.text() }),
	}
}

// text has a dash for a margin that has no end within the tones.
func (m *Margins) text() string {
	return formatFigure("%.1f dB ", m.GainDB) + formatFigure("%.0f° ", m.PhaseDeg) + formatFigure("%.0f ms", m.DelayMs)
}

func (c *Comparison) marginTable(title string, format func(*LoopMargins) string) Table {
	t := Table{Title: title, Head: []string{""}}
	for i := range c.Margins {
		m := &c.Margins[i]
		if i == 0 || m.Loop != c.Margins[i-1].Loop {
			t.Rows = append(t.Rows, []string{m.Loop})
		}
		if len(t.Rows) == 1 {
			t.Head = append(t.Head, m.Law)
		}
		row := &t.Rows[len(t.Rows)-1]
		*row = append(*row, format(m))
	}
	return t
}

func ratioTable(title string, ratios []Ratio) Table {
	t := Table{Title: title, Head: []string{"", "over", "mean (95% interval)", "95th percentile", "worst"}}
	for _, r := range ratios {
		t.Rows = append(t.Rows, []string{r.Scope, r.Over, withInterval(r.Interval), formatFigure("%.2f", r.P95), formatFigure("%.2f", r.WorstRatio)})
	}
	return t
}

func ruleTable(title string, rules []Rule, kept, broken string) Table {
	t := Table{Title: title}
	for _, rule := range rules {
		verdict := broken
		if rule.Holds {
			verdict = kept
		}
		t.Rows = append(t.Rows, []string{verdict, rule.Finding, rule.Statement})
	}
	return t
}

func (c *Comparison) flawTable() Table {
	t := Table{
		Title: "The flaws that cost " + c.Subject + " most: the fifth of flights with most of each, over the rest",
		Head:  []string{"", "ratio to the best rival", "own error"},
	}
	for _, cost := range c.Flaws[:min(len(c.Flaws), shownFlaws)] {
		t.Rows = append(t.Rows, []string{cost.Flaw, withInterval(cost.Ratio), formatFigure("%.2f", cost.Error)})
	}
	return t
}

func (c *Comparison) trialTable() Table {
	t := Table{Title: "Flights to look into"}
	add := func(label string, trials []Trial) {
		var names []string
		for _, s := range trials[:min(len(trials), shownTrials)] {
			names = append(names, fmt.Sprintf("%d %s", s.Vehicle, s.Scenario))
		}
		if len(trials) > shownTrials {
			names = append(names, fmt.Sprintf("and %d more", len(trials)-shownTrials))
		}
		if len(names) > 0 {
			t.Rows = append(t.Rows, []string{label, strings.Join(names, ", ")})
		}
	}
	var unflyable []Trial
	for _, row := range c.Flights {
		if row.Law == StockLaw && row.Crashed {
			unflyable = append(unflyable, row.Trial)
		}
	}
	add("px4 crashes", unflyable)
	for _, rule := range slices.Concat(c.Rules, c.Aims) {
		add("against "+rule.Name, rule.Offenders)
	}
	return t
}

func (c *Comparison) againTable() Table {
	t := Table{Title: "To fly the worst ratio again"}
	// The names of an ideal vehicle's own cases are no scenarios of sim.
	ratios := filter(slices.Concat(c.Ratios, c.OverStock), func(r Ratio) bool { return slices.Contains(Names(), r.Worst.Scenario) })
	if len(ratios) > 0 {
		worst := slices.MaxFunc(ratios, func(a, b Ratio) int { return cmp.Compare(a.WorstRatio, b.WorstRatio) })
		t.Rows = [][]string{{c.Again(worst.Worst, worst.Over)}}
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

// formatFigure gives a dash for what was not measured, and keeps a space that ends the format.
func formatFigure(format string, f Figure) string {
	if !f.Known() {
		return "-" + format[len(strings.TrimRight(format, " ")):]
	}
	return fmt.Sprintf(format, f)
}
