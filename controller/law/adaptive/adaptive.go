// Package adaptive is flightctl's own law. It designs the baseline's gains in flight,
// from the actuators and the disturbance that have been measured, and feeds
// forward what a network has learned of the air. docs/control.md has the equations.
package adaptive

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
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
	FixedGains    law.Ablation = "fixed-gains"
)

// Entry registers the law. Its baseline's knobs are the gains that it starts on, and falls back to.
var Entry = law.Entry{
	Name: Name, Summary: "gains designed in flight, and a network that learns the air (default)",
	New:       func(cfg law.Config) (law.Law, error) { return newAdaptive(&cfg) },
	Ablations: []law.Ablation{NoNetwork, NoHiddenLayer, FrozenHidden, FixedGains}, Identified: true,
	Defaults: defaults,
	Knobs: []law.Knob{
		{Name: "first_integral", Min: 0.01, Max: 1, Motors: 0.2, BodyRates: 0.05},
		{Name: "peak_sensitivity", Min: 1.2, Max: 6, Motors: 2.4, BodyRates: 2},
		{Name: "activity_price", Min: 0.02, Max: 5, Motors: 0.7, BodyRates: 0.7},
		{Name: "free_activity_per_s", Min: 0.02, Max: 10, Motors: 0.5, BodyRates: 0.5},
		{Name: "lean_share", Min: 0.1, Max: 3, Position: true, Motors: 1.1, BodyRates: 0.8},
		{Name: "lean_activity_per_s", Min: 0.02, Max: 10, Position: true, Motors: 0.8, BodyRates: 0.8},
		{Name: "velocity_share", Min: 0.1, Max: 0.75, Position: true, Motors: 0.65, BodyRates: 0.65},
		{Name: "position_share", Min: 0.1, Max: 0.8, Position: true, Motors: 0.4, BodyRates: 0.4},
		{Name: "lift_bandwidth_rad_s", Min: 0.5, Max: 200, Position: true, Motors: 1, BodyRates: 1, Scale: law.HeightPace},
	},
}

type adaptive struct {
	*network
	axes     [3]attitudeDesign
	position positionDesign

	firstIntegral float64
	fixed         bool
	liftLag       float64 // s
	due           float64 // s of design work that is owed
	turn          int     // the axis that is designed next
	caution       float64 // added to the model's relative error
	share         float64
	lastTime      float64 // s

	plan     law.Plan
	steady   r3.Vec  // rad/s², body: the moment that the plan leaves to the integral
	force    r3.Vec  // m/s², world: the correction, through forceLag
	forceLag float64 // s
	lift     float64 // m/s², down: the vertical correction
}

func newAdaptive(cfg *law.Config) (*adaptive, error) {
	v := cfg.Values
	a := &adaptive{
		firstIntegral: v["first_integral"], fixed: cfg.Ablation == FixedGains, liftLag: 1 / v["lift_bandwidth_rad_s"],
		position: positionDesign{
			leanShare: v["lean_share"], activity: v["lean_activity_per_s"], velocityShare: v["velocity_share"], positionShare: v["position_share"],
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
func (a *adaptive) Schedule(s *law.Situation, survey *estimate.Survey, gains *law.Gains) {
	now := s.State.Time.Seconds()
	if now-a.lastTime > 2*estimate.LongGap {
		a.restart()
	}
	a.lastTime = now
	a.heed(s, survey)
	// A force that is inferred from old fixes comes late, and cancelling it at once would feed a swing.
	const trustedAge, smoothing = 0.07, 10 // s; and times what is beyond it
	a.forceLag = smoothing * max(0, survey.PositionAge+survey.AgeDoubt-trustedAge)
	for axis := range gains.Axes {
		g := &gains.Axes[axis]
		g.Integral = g.SafeIntegral(survey, axis, a.firstIntegral)
	}
	if a.fixed {
		return
	}
	a.design(s.Step, survey, gains)
	for axis := range a.axes {
		gains.Axes[axis] = a.axes[axis].follow(s.Step, survey, &gains.Axes[axis])
	}
	a.position.schedule(s, survey, min(a.axes[0].bandwidth, a.axes[1].bandwidth), a.caution, gains)
}

// heed leaves more margin after each fade, since something was not as it had been measured.
func (a *adaptive) heed(s *law.Situation, survey *estimate.Survey) {
	const perFade, most, forgiving = 0.15, 0.6, 120 // and s
	if s.Share == 0 && a.share > 0 && !survey.Probing {
		a.caution = math.Min(most, a.caution+perFade)
	}
	a.share, a.caution = s.Share, a.caution*(1-filter.Approach(s.Step, forgiving))
}

// design gives the axes their turns. The work is in proportion to the time that has passed, and bounded in a tick.
func (a *adaptive) design(dt float64, survey *estimate.Survey, first *law.Gains) {
	const hurried, settled, most = 0.004, 0.04, 4 // s between turns; and turns in a tick
	interval := settled
	if a.axes[0].unsettled() || a.axes[1].unsettled() || a.axes[2].unsettled() {
		interval = hurried
	}
	for a.due = min(a.due+dt, most*interval); a.due >= interval*0.99; a.due -= interval {
		a.axes[a.turn].work(survey, &first.Axes[a.turn], a.caution)
		a.turn = (a.turn + 1) % len(a.axes)
	}
}

// Plan implements [law.Planner].
func (a *adaptive) Plan(s *law.Situation) law.Plan {
	const steadyLag = 0.5 // s
	a.plan = a.network.Plan(s)
	if s.Learn {
		a.steady = flight.Toward(a.steady, r3.Sub(s.MomentResidual, a.plan.Moment), filter.Approach(s.Step, steadyLag))
	}
	return a.plan
}

// Report implements [law.Reporter].
func (a *adaptive) Report(status *flight.Status) {
	a.network.Report(status)
	status.Prediction = r3.Add(status.Prediction, a.steady)
}

// CorrectPosition cancels the force that the plan has not foreseen. Sideways the lean's own filter smooths it.
func (a *adaptive) CorrectPosition(s *law.Situation) r3.Vec {
	a.force = flight.Toward(a.force, r3.Sub(a.plan.Force, s.ForceEstimate), filter.Approach(s.Step, a.forceLag))
	correction := a.force
	a.lift += filter.Approach(s.Step, a.liftLag) * (correction.Z - a.lift)
	return r3.Add(flight.Horizontal(correction), r3.Vec{Z: a.lift})
}

// CorrectAttitude adds nothing to the planned moment and the designed feedback.
func (a *adaptive) CorrectAttitude(*law.Situation) r3.Vec { return r3.Vec{} }
