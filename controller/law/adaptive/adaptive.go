// Package adaptive is flightctl's own law. It designs the baseline's gains in flight,
// from the actuators and the disturbance that have been measured, and feeds
// forward what it has learned of the air, the place and the manoeuvre. docs/control.md has the equations.
package adaptive

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// Name is the law's name.
const Name = "adaptive"

// The ablations that the benchmark publishes.
const (
	NoNetwork     law.Ablation = "no-network"
	NoHiddenLayer law.Ablation = "no-hidden-layer"
	FrozenHidden  law.Ablation = "frozen-hidden-layer"
	NoLearners    law.Ablation = "no-learners"
	FixedGains    law.Ablation = "fixed-gains"
)

// Entry registers the law. Its baseline's knobs are the gains that it starts on, and falls back to.
var Entry = law.Entry{
	Name: Name, Summary: "gains designed in flight, and networks that learn the air (default)",
	New:       func(cfg law.Config) (law.Law, error) { return newAdaptive(&cfg) },
	Ablations: []law.Ablation{NoNetwork, NoLearners, NoHiddenLayer, FrozenHidden, FixedGains}, Identified: true, Yields: true,
	Defaults: defaults,
	Knobs: []law.Knob{
		{Name: "first_integral", Min: 0.01, Max: 1, Motors: 0.2, BodyRates: 0.05},
		{Name: "peak_sensitivity", Min: 1.2, Max: 2, Motors: 2, BodyRates: 1.68},
		{Name: "activity_price", Min: 0.02, Max: 5, Motors: 0.7, BodyRates: 0.7},
		{Name: "free_activity_per_s", Min: 0.02, Max: 10, Motors: 0.5, BodyRates: 0.5},
		{Name: "lean_share", Min: 0.1, Max: 3, Position: true, Motors: 1.1, BodyRates: 0.8},
		{Name: "lean_activity_per_s", Min: 0.02, Max: 10, Position: true, Motors: 0.8, BodyRates: 0.8},
		{Name: "position_peak_sensitivity", Min: 1.2, Max: 2, Position: true, Motors: 1.58, BodyRates: 1.66},
		{Name: "height_peak_sensitivity", Min: 1.2, Max: 2, Position: true, Motors: 1.7, BodyRates: 1.65},
	},
}

type adaptive struct {
	*network
	axes     [3]attitudeDesign
	position positionDesign

	firstIntegral float64
	fixed         bool
	due           float64 // s of design work that is owed
	turn          int     // the axis that is designed next
	lastTime      float64 // s

	plan law.Plan
}

func newAdaptive(cfg *law.Config) (*adaptive, error) {
	v := cfg.Values
	a := &adaptive{
		firstIntegral: v["first_integral"], fixed: cfg.Ablation == FixedGains,
		position: positionDesign{
			tilt:  tiltBandwidth{share: v["lean_share"], activity: v["lean_activity_per_s"]},
			level: newTranslation(v["position_peak_sensitivity"]), height: newTranslation(v["height_peak_sensitivity"]),
		},
	}
	goal := goal{peak: v["peak_sensitivity"], price: v["activity_price"], free: v["free_activity_per_s"]}
	for axis := range a.axes {
		a.axes[axis] = newAttitudeDesign(axis, goal, cfg.Plant.Period)
	}
	var err error
	a.network, err = newNetwork(cfg)
	return a, err
}

// Schedule implements [law.Scheduler].
func (a *adaptive) Schedule(s *law.Situation, estimates *estimate.Estimates, gains *law.Gains) {
	now := s.State.Time.Seconds()
	if now-a.lastTime > 2*estimate.LongGap {
		a.restart()
		a.position.slow = flight.AxesOf(s.ForceEstimate)
	}
	a.lastTime = now
	for axis := range gains.Axes {
		g := &gains.Axes[axis]
		g.Integral = g.SafeIntegral(estimates, axis, a.firstIntegral)
	}
	if !a.fixed {
		a.design(s.Step, estimates, gains)
		for axis := range a.axes {
			gains.Axes[axis] = a.axes[axis].follow(s.Step, estimates, &gains.Axes[axis])
		}
		a.position.schedule(s, estimates, min(a.axes[0].bandwidth, a.axes[1].bandwidth), gains)
	}
	a.flies(s.Step, estimates, gains)
}

// design gives the axes their turns. The work is in proportion to the time that has passed, and bounded in a tick.
func (a *adaptive) design(dt float64, estimates *estimate.Estimates, first *law.Gains) {
	const (
		hurried = 0.004 // s between turns, while a design is far from its best
		settled = 0.04  // s between them afterwards
		most    = 4     // turns in a tick
	)
	interval := settled
	if a.axes[0].unsettled() || a.axes[1].unsettled() || a.axes[2].unsettled() {
		interval = hurried
	}
	for a.due = min(a.due+dt, most*interval); a.due >= interval*0.99; a.due -= interval {
		a.axes[a.turn].work(estimates, &first.Axes[a.turn])
		a.turn = (a.turn + 1) % len(a.axes)
	}
}

// Plan implements [law.Planner].
func (a *adaptive) Plan(s *law.Situation) law.Plan {
	a.plan = a.network.Plan(s)
	return a.plan
}

// CorrectPosition cancels the force that the plan has not foreseen.
func (a *adaptive) CorrectPosition(s *law.Situation) r3.Vec {
	return a.position.cancel(s.Step, r3.Sub(s.ForceEstimate, a.plan.Force))
}
