package gains

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/params"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Table is a part of a [Proposal] for people. Its first row is its heading.
type Table struct {
	Title string
	Rows  [][]string
}

// Tables returns those that have anything to show.
func (p *Proposal) Tables() (tables []Table) {
	const ranges = " tune (and their range over the vehicles that it may be)"
	for _, t := range []Table{
		{"Margins of the present" + ranges, p.marginRows(func(l *Loop) *Margins { return &l.Present })},
		{"Margins of the proposed" + ranges, p.marginRows(func(l *Loop) *Margins { return l.Proposed })},
		{"Simulated flights on variants of the vehicle", p.trialRows()},
		{"Changes", p.changeRows()},
	} {
		if len(t.Rows) > 1 {
			tables = append(tables, t)
		}
	}
	return tables
}

func (p *Proposal) marginRows(of func(*Loop) *Margins) [][]string {
	rows := [][]string{{"loop", "sensitivity peak", "gain, dB", "phase, °", "delay, ms", "bandwidth, rad/s"}}
	for i := range p.Loops {
		l := &p.Loops[i]
		if m := of(l); m != nil {
			peak := strings.ReplaceAll(m.Peak.format(2), fmt.Sprintf("%.2f", float64(scenario.UnstablePeak)), "unstable")
			rows = append(rows, []string{l.Axis + " " + l.Name, peak, m.GainDB.format(1), m.PhaseDeg.format(0), m.DelayMs.format(0), m.Bandwidth.format(1)})
		}
	}
	return rows
}

func (r Range) format(places int) string {
	one := func(x score.Figure) string {
		if !x.Known() {
			return "any"
		}
		return strconv.FormatFloat(float64(x), 'f', places, 64)
	}
	if low, high := one(r.Low), one(r.High); low != high {
		return fmt.Sprintf("%s (%s to %s)", one(r.Value), low, high)
	}
	return one(r.Value)
}

func (p *Proposal) trialRows() [][]string {
	rows := [][]string{{"flight", "variant", "present", "proposed"}}
	for _, t := range p.Trials {
		rows = append(rows, []string{t.Name, t.Variant, t.describe(&t.Present), t.describe(&t.Proposed)})
	}
	return rows
}

func (t *Trial) describe(r *score.Result) string {
	switch {
	case !r.Outcome.Completed():
		return "crashed"
	case t.kind == withLoad:
		return fmt.Sprintf("swings %.1f°", r.SwingDeg)
	case t.kind >= atWall:
		return fmt.Sprintf("tilts %.0f°", r.MaxTiltDeg)
	}
	return fmt.Sprintf("%.1f cm, heat %.2f", 100*r.Position, r.Heat)
}

func (p *Proposal) changeRows() [][]string {
	rows := [][]string{{"parameter", "present", "proposed"}}
	for _, c := range p.Changes {
		rows = append(rows, []string{c.Name, strconv.FormatFloat(c.Present, 'g', 4, 64), params.Format(c.Proposed)})
	}
	return rows
}

// Verdict says in a sentence what is proposed.
func (p *Proposal) Verdict() string {
	switch was, is := &p.Present, p.Proposed; {
	case len(p.Changes) == 0:
		return "No change is proposed."
	case is == nil:
		return "Only the hover throttle is proposed."
	case !was.Error.Known() || !was.Heat.Known():
		return fmt.Sprintf("The proposal has a sensitivity peak of at most %.2f. The present tune crashed in the simulator.", is.Peak)
	default:
		return fmt.Sprintf("In a simulated hover in wind the proposal has %.2f of the present error, for %.2f of the motor heat. The highest sensitivity peak goes from %.2f to %.2f.",
			is.Error/was.Error, is.Heat/was.Heat, was.Peak, is.Peak)
	}
}

// Notes say what was left alone or held back, and what would change that.
func (p *Proposal) Notes() (notes []string) {
	for i := 0; i < len(p.LeftAlone); {
		var names []string
		reason := p.LeftAlone[i].Reason
		for ; i < len(p.LeftAlone) && p.LeftAlone[i].Reason == reason; i++ {
			names = append(names, p.LeftAlone[i].Gains)
		}
		notes = append(notes, fmt.Sprintf("Left alone: %s, since %s.", strings.Join(names, ", "), reason))
	}
	if p.Advice != "" {
		notes = append(notes, p.Advice+".")
	}
	if p.WallLimited {
		notes = append(notes, fmt.Sprintf("The horizontal gains are held back so that the vehicle stays upright against a wall %g m inside its setpoint. A smaller --wall allows stiffer ones.", p.Wall))
	}
	return notes
}
