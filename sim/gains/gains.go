// Package gains analyses the loops of PX4's multicopter controller on a vehicle, and proposes gains for them.
//
// A [Vehicle] comes from a log or an airframe, with the uncertainty that either leaves. [Propose]
// designs each loop in the frequency domain, from the inside out, for the least error in
// gusts at a sensitivity peak of at most 2 on every plant within that uncertainty. It then
// flies both tunes in the simulator, and lowers its own until it does worse in no flight.
package gains

import (
	"cmp"
	"context"
	"fmt"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/mavlink/params"
)

// DefaultWall is the deepest of the fleet's walls, m.
const DefaultWall = 1.0

// Options are an owner's choices.
type Options struct {
	// Wall is how far, m, an obstacle may hold the vehicle off its setpoint for 8 s; [DefaultWall] if zero.
	// Stiff position gains push on it until they overturn the vehicle, so this is what limits them.
	Wall float64
}

// Proposal is the account of a design. Without Changes it is of the present tune alone.
type Proposal struct {
	Changes   []Change    `json:"changes"`
	LeftAlone []LeftAlone `json:"left_alone"`
	Advice    string      `json:"advice,omitempty"` // which flight would show more

	Present  Summary  `json:"present"`
	Proposed *Summary `json:"proposed,omitempty"`
	Loops    []Loop   `json:"loops"` // those that the log shows
	Trials   []*Trial `json:"flights"`

	Wall float64 `json:"wall_m"`
	// WallLimited says that the horizontal gains would be higher but for the wall.
	WallLimited bool     `json:"limited_by_wall"`
	Warnings    []string `json:"warnings"`

	// Parameters are the whole of each stage that was designed, with those that stay as they are.
	Parameters map[string]float64 `json:"parameters"`
}

// Change is one parameter's.
type Change struct {
	Name     string  `json:"name"`
	Present  float64 `json:"present"`
	Proposed float64 `json:"proposed"`
}

// LeftAlone names gains that stay as they are.
type LeftAlone struct {
	Gains  string `json:"gains"` // roll, pitch, yaw, horizontal, vertical or hover throttle
	Reason string `json:"reason"`
}

// Summary is a tune in three figures.
type Summary struct {
	Peak  score.Figure `json:"sensitivity_peak"` // the highest of any loop on any plant
	Error score.Figure `json:"hover_rms_m"`      // of the likeliest vehicle, simulated in wind
	Heat  score.Figure `json:"motor_heat"`       // in that flight
}

// Propose is deterministic. A vehicle that cannot be improved, or is not known well enough, is no error.
func Propose(ctx context.Context, v *Vehicle, o Options) (*Proposal, error) {
	p := &Proposal{
		Wall: cmp.Or(o.Wall, DefaultWall), Warnings: append([]string{}, v.Warnings...),
		Changes: []Change{}, LeftAlone: []LeftAlone{}, Loops: []Loop{}, Trials: []*Trial{}, Parameters: map[string]float64{},
	}
	n := newPlan(v, p.Wall)
	if err := n.settle(ctx); err != nil {
		return nil, err
	}
	if len(n.parameters) > 0 {
		p.Parameters, p.Trials, p.WallLimited = n.parameters, n.trials, n.wallLimited()
	}
	for s, reason := range n.leftAlone {
		if reason != "" {
			p.LeftAlone = append(p.LeftAlone, LeftAlone{stageNames[s], reason})
		}
		if reason != "" && v.basis(stage(s)) != identify.Identified {
			p.Advice = FlightAdvice
		}
	}
	p.addLoops(v)
	p.addHover(v)
	for _, name := range sortedNames(p.Parameters) {
		if was, is := v.Parameters[name], p.Parameters[name]; !params.Same(was, is) {
			p.Changes = append(p.Changes, Change{name, was, is})
		}
	}
	return p, nil
}

func (p *Proposal) addHover(v *Vehicle) {
	if v.hover.Basis == identify.Assumed {
		p.LeftAlone = append(p.LeftAlone, LeftAlone{"hover throttle", "the log does not show it"})
		return
	}
	// PX4 itself would move a hover throttle to within its least and its greatest.
	px4 := &v.Airframe.Autopilot
	found := significant(v.hover.Value)
	hover := flight.Clamp(found, max(hoverParameter.low, px4.MinThrottle), min(hoverParameter.high, px4.MaxThrottle))
	if p.Parameters[hoverParameter.name] = hover; hover != found {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the vehicle hovers at a throttle of %g, and PX4's range, MPC_THR_MIN and MPC_THR_MAX allow no nearer than %.3g", found, hover))
	}
}

func (p *Proposal) addLoops(v *Vehicle) {
	d, unknown := newDesigner(v, analysisPoints), score.Unknown()
	proposed := tuneOf(overlaid(v.Parameters, p.Parameters))
	p.Present = Summary{unknown, unknown, unknown}
	if len(p.Trials) > 0 {
		hover := p.Trials[len(p.Trials)-1]
		p.Present = Summary{unknown, hover.Present.Position, hover.Present.Heat}
		p.Proposed = &Summary{unknown, hover.Proposed.Position, hover.Proposed.Heat}
	}
	note := func(s *Summary, m *Margins) {
		if !(s.Peak > m.Peak.High) {
			s.Peak = m.Peak.High
		}
	}
	for _, a := range axes {
		if v.basis(a.stage()) == identify.Assumed {
			continue
		}
		if v.basis(a.whole[len(a.whole)-1]) == identify.Assumed {
			a.whole = a.chain
		}
		was, is := d.margins(&a, &d.present), d.margins(&a, &proposed)
		for j, name := range a.loopNames() {
			loop := Loop{Axis: a.name, Name: name, Present: was[j]}
			note(&p.Present, &was[j])
			if p.Proposed != nil {
				loop.Proposed = &is[j]
				note(p.Proposed, &is[j])
			}
			p.Loops = append(p.Loops, loop)
		}
	}
}
