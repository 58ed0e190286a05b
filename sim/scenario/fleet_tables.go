package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim"
)

// The text shows no more than these. JSON holds them all.
const (
	shownSorties = 12
	shownFlaws   = 6
)

// Cell returns the flights of a law in a scenario, or nil.
func (c *FleetComparison) Cell(scenario, law string) *FleetCell {
	i := slices.IndexFunc(c.Cells, func(cell FleetCell) bool { return cell.Scenario == scenario && cell.Law == law })
	if i < 0 {
		return nil
	}
	return &c.Cells[i]
}

// String returns the comparison as tables of plain text.
func (c *FleetComparison) String() string {
	return plainText(c.Airframe+", "+c.Conditions(), c.Tables())
}

// Conditions names the vehicles, and whatever else sets this comparison apart.
func (c *FleetComparison) Conditions() string {
	text := fmt.Sprintf("vehicles %d to %d, on motors", c.First, c.First+uint64(c.Vehicles)-1)
	if c.BodyRates {
		text = strings.Replace(text, "on motors", "through PX4's rate loop", 1)
	}
	if c.Spread {
		text += ", one scenario each"
	}
	if c.First <= sim.TuningVehicles {
		text += fmt.Sprintf("; not for reporting, since laws are tuned on 1 to %d", sim.TuningVehicles)
	}
	return text
}

// Again returns the command that flies a sortie alone, by a rival and by the subject.
func (c *FleetComparison) Again(s Sortie, rival string) string {
	command := cmp.Or(c.Command, "flightctl sim --random-plant")
	return fmt.Sprintf("%s %s --seed %d --law %s,%s", command, s.Scenario, s.Vehicle, rival, c.Subject)
}

// Tables returns every table that has a row.
func (c *FleetComparison) Tables() []Table {
	errors := fmt.Sprintf("RMS error: geometric mean (95th percentile); a crash counts as %d° or %d m", score.CrashAngleDeg, score.CrashDistance)
	return slices.DeleteFunc([]Table{
		c.cellTable(errors, func(cell *FleetCell) string {
			if cell.ScoredOn == Attitude {
				return fmt.Sprintf("%.3g° (%.3g)", cell.Error.Mean, cell.P95)
			}
			return fmt.Sprintf("%s cm (%s)", threeDigits(100*cell.Error.Mean), threeDigits(100*cell.P95))
		}),
		c.cellTable("Crashes (and flights in which the supervisor stepped in)", func(cell *FleetCell) string {
			return fmt.Sprintf("%d of %d (%.1f%%)", cell.Crashes, cell.Flights, 100*float64(cell.Intervened)/float64(cell.Flights))
		}),
		c.activityTable(),
		fleetRatioTable(c.Subject+"'s error over the best rival's; lower is better", c.Ratios),
		fleetRatioTable(c.Subject+"'s error over its own with a part left out", c.Ablations),
		c.ruleTable(), c.flawTable(), c.sortieTable(), c.againTable(),
	}, func(t Table) bool { return len(t.Rows) == 0 })
}

func threeDigits(f Figure) string {
	if f >= 100 {
		return fmt.Sprintf("%.0f", f)
	}
	return fmt.Sprintf("%.3g", f)
}

func (c *FleetComparison) cellTable(title string, format func(*FleetCell) string) Table {
	t := Table{Title: title, Head: append([]string{""}, c.Laws...)}
	for cells := range slices.Chunk(c.Cells, len(c.Laws)) {
		row := []string{cells[0].Scenario}
		for i := range cells {
			row = append(row, format(&cells[i]))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (c *FleetComparison) activityTable() Table {
	if !slices.Contains(c.Laws, "pd") {
		return Table{}
	}
	title := fmt.Sprintf("Motor activity over pd's; the limit is %g", ActivityLimit)
	return c.cellTable(title, func(cell *FleetCell) string { return formatFigure("%.2f", cell.ActivityOverPD) })
}

func fleetRatioTable(title string, ratios []FleetRatio) Table {
	t := Table{Title: title, Head: []string{"", "over", "mean (95% interval)", "95th percentile", "worst"}}
	for _, r := range ratios {
		t.Rows = append(t.Rows, []string{r.Scope, r.Over, withInterval(r.Interval), formatFigure("%.2f", r.P95), formatFigure("%.2f", r.WorstRatio)})
	}
	return t
}

func (c *FleetComparison) ruleTable() Table {
	t := Table{Title: "What must hold of " + c.Subject}
	for _, rule := range c.Rules {
		verdict := "FAILS"
		if rule.Holds {
			verdict = "holds"
		}
		t.Rows = append(t.Rows, []string{verdict, rule.Finding, rule.Statement})
	}
	return t
}

func (c *FleetComparison) flawTable() Table {
	t := Table{
		Title: "The flaws that cost " + c.Subject + " most: the fifth of flights with most of each, over the rest",
		Head:  []string{"", "ratio to the best rival", "own error"},
	}
	for _, cost := range c.Flaws[:min(len(c.Flaws), shownFlaws)] {
		t.Rows = append(t.Rows, []string{cost.Flaw, withInterval(cost.Ratio), formatFigure("%.2f", cost.Error)})
	}
	return t
}

func (c *FleetComparison) sortieTable() Table {
	t := Table{Title: "Vehicles to look into"}
	add := func(label string, sorties []Sortie) {
		var names []string
		for _, s := range sorties[:min(len(sorties), shownSorties)] {
			names = append(names, fmt.Sprintf("%d %s", s.Vehicle, s.Scenario))
		}
		if len(sorties) > shownSorties {
			names = append(names, fmt.Sprintf("and %d more", len(sorties)-shownSorties))
		}
		if len(names) > 0 {
			t.Rows = append(t.Rows, []string{label, strings.Join(names, ", ")})
		}
	}
	var pdCrashes []Sortie
	for _, row := range c.Flights {
		if row.Law == "pd" && row.Crashed {
			pdCrashes = append(pdCrashes, row.Sortie)
		}
	}
	add("pd cannot fly", pdCrashes)
	for _, rule := range c.Rules {
		add("against "+rule.Name, rule.Offenders)
	}
	return t
}

func (c *FleetComparison) againTable() Table {
	t := Table{Title: "To fly the worst ratio again"}
	if len(c.Ratios) > 0 {
		worst := slices.MaxFunc(c.Ratios, func(a, b FleetRatio) int { return cmp.Compare(a.WorstRatio, b.WorstRatio) })
		t.Rows = [][]string{{c.Again(worst.Worst, worst.Over)}}
	}
	return t
}
