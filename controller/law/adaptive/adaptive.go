package adaptive

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// adaptive is our law. In each loop a network predicts the disturbance, and a
// residual filter answers what it missed. Both work through a model of the
// actuators that is estimated in flight.
type adaptive struct {
	attitudeIn    law.AttitudeInputs
	positionIn    law.PositionInputs
	moment, force canceller

	identifiers [3]estimate.Identifier
	planned     [3]estimate.Response // what the feed-forward alone would have given

	attitudePace float64
	boldness     float64 // share of the tuned bandwidths that is in use
	ceiling      float64 // and that may be
	share        float64 // of the correction, at the last tick
}

// canceller is one loop's network with its three residual filters.
type canceller struct {
	*learner
	filters   [3]residualFilter
	actuators [3]estimate.Actuator
	lastTime  time.Duration
	pace      flight.Axes // share of the tuned recovery that each actuator can bear
}

func newAdaptive(cfg *law.Config) (*adaptive, error) {
	a := &adaptive{attitudePace: cfg.Values["attitude_pace"], boldness: timid, ceiling: 1}
	frame, gains := &cfg.Airframe, &cfg.Airframe.Gains
	// The lean follows its demand through a second-order filter and the attitude
	// loop. In time it amounts to this delay and lag.
	half := law.ShapingDamping / cfg.ShapingBandwidth()
	turn := estimate.Actuator{Gain: 1, Delay: cfg.Delay + half, Lag: 1.5 * half}
	a.force.actuators = [3]estimate.Actuator{turn, turn, {Gain: 1, Delay: cfg.Delay, Lag: frame.Rotors.Lag()}}
	for i, nominal := range cfg.Responses() {
		a.identifiers[i] = estimate.NewIdentifier(nominal.Lag, nominal.Delay)
		a.moment.filters[i].baseline = reaction{stiffness: gains.Attitude[i], damping: gains.Rate[i]}
		if rateGain := cfg.RateGain()[i]; rateGain > 0 {
			a.moment.filters[i].baseline = reaction{stiffness: rateGain * gains.Attitude[i] / gains.Rate[i], innerDamping: rateGain}
		}
		a.force.filters[i].baseline = reaction{stiffness: gains.Position[i], damping: gains.Velocity[i]}
	}

	var err error
	network := ann.OnlineConfig{Inputs: law.AttitudeInputCount, Seed: cfg.Seed, Spread: 3}
	if a.moment.learner, err = newLearner(cfg, tuningOf(cfg.Values, "attitude"), network, 2.5*math.Sqrt(gains.Attitude[0])); err != nil {
		return nil, err
	}
	network = ann.OnlineConfig{Inputs: law.PositionInputCount, Seed: cfg.Seed + 1, Spread: 1}
	if a.force.learner, err = newLearner(cfg, tuningOf(cfg.Values, "position"), network, 4*math.Sqrt(gains.Position[0])); err != nil {
		return nil, err
	}
	return a, a.load(cfg.Weights)
}

func (a *adaptive) CorrectAttitude(s *law.Situation) r3.Vec {
	delay := a.delay()
	wanted := flight.AxesOf(s.Wanted)
	var residual flight.Axes
	for i, measured := range flight.AxesOf(s.AngularAccel) {
		id, plan := &a.identifiers[i], &a.planned[i]
		residual[i] = id.Explain(s.Step, measured, s.Drive[i], s.Feedback[i], s.Learn)
		// Feed-forward that comes late or weak is a disturbance too, and one that the inputs foretell.
		plan.Delay, plan.Lag = id.Delay, id.Lag
		residual[i] += id.Gain*plan.Advance(s.Step, s.PlannedDrive[i], s.PlannedFeedback[i]) - wanted[i]

		// A weaker or slower actuator needs more motor for the same pace.
		strength := min(1, id.Gain*id.Nominal.Lag/id.Lag)
		a.moment.pace[i] = math.Sqrt(math.Sqrt(strength)) * (3 + strength) / 4 * paceAt(id.Delay) * s.AttitudePace(a.attitudePace)
		a.moment.actuators[i] = id.Actuator
	}
	// Yaw is moved too little to tell its delay quickly, and it cannot have less than the link's.
	a.identifiers[2].Delay = max(a.identifiers[2].Delay, a.delay())
	a.dare(s, a.delay()-delay)
	return a.moment.cancel(s, a.attitudeIn.Read(s), residual, s.Slip, s.MomentLimit, a.boldness)
}

func (a *adaptive) CorrectPosition(s *law.Situation) r3.Vec {
	late := paceAt(a.delay())
	a.force.pace = flight.Axes{late, late, late}
	a.force.actuators[2].Delay = a.delay()
	residual := flight.AxesOf(flight.AddScaled(s.ForceResidual, 1/s.Step, s.Sped))
	return a.force.cancel(s, a.positionIn.Read(s), residual, s.Moved, s.ForceLimit, a.boldness)
}

// paceAt slows the recovery as the delay, s, grows, since more then rests on the model.
func paceAt(delay float64) float64 { return 1 / (1 + 20*max(0, delay-0.004)) }

// Boldness is timid at take-off and after a fade. Below whole it scales the correction too.
const timid, whole = 0.05, 0.4

// dare raises the bandwidths while the actuators are being identified. It backs
// off as the delay turns out longer, by lengthened seconds, and settles for less
// each time that the supervisor has had to step in.
func (a *adaptive) dare(s *law.Situation, lengthened float64) {
	const (
		warmUp   = 1.2   // s
		forgive  = 120   // s
		alarming = 0.014 // s
	)
	if s.Share < a.share && s.Share == 0 {
		a.boldness, a.ceiling = timid, max(whole, 0.7*a.ceiling)
	}
	a.boldness = flight.Clamp(a.boldness*(1-lengthened/alarming), timid, 1)
	if a.share = s.Share; s.Learn {
		a.ceiling += filter.Approach(s.Step, forgive) * (1 - a.ceiling)
		a.boldness += filter.Approach(s.Step, warmUp) * (a.ceiling - a.boldness)
	}
}

// cancel returns the correction for a residual acceleration.
func (c *canceller) cancel(s *law.Situation, input []float64, residual flight.Axes, slip r3.Vec, limit flight.Axes, boldness float64) r3.Vec {
	if gap := (s.State.Time - c.lastTime).Seconds(); gap > estimate.LongGap {
		c.restart()
	}
	c.lastTime = s.State.Time
	left := c.update(s.Step, input, residual, &c.actuators, s.Learn)
	t := &c.tuning
	bandwidth, recovery := flight.Axes{t.Bandwidth, t.Bandwidth, t.ZBandwidth}, flight.Axes{t.Recovery, t.Recovery, t.ZRecovery}
	var correction flight.Axes
	for i, slipped := range flight.AxesOf(slip) {
		f, a := &c.filters[i], c.actuators[i]
		f.limit = 2 * limit[i]
		f.advance(s.Step, a)
		if s.Learn && c.ablation != NoResidualFilter {
			f.observe(s.Step, left[i], slipped, bandwidth[i]*boldness)
		}
		// Any slower, and it would hold the baseline back.
		slowest := 1.5 * math.Sqrt(f.baseline.stiffness)
		answer := f.steer(s.Step, max(slowest, recovery[i]*boldness*c.pace[i]), a.Gain, c.ablation != NoLookAhead)
		correction[i] = (answer - c.prediction[i]) / a.Gain * min(1, boldness/whole)
	}
	return correction.Vec()
}

// restart keeps the weights and the disturbance, and forgets the rest, after a
// time in which the loop was not flown.
func (c *canceller) restart() {
	for i := range c.filters {
		c.filters[i].restart(c.filters[i].disturbance + c.prediction[i])
	}
	c.learner.restart()
}

// delay returns the estimated delay of roll and pitch, s.
func (a *adaptive) delay() float64 { return (a.identifiers[0].Delay + a.identifiers[1].Delay) / 2 }

func (a *adaptive) Report(status *flight.Status) {
	status.HiddenNorm, status.OutputNorm = a.moment.net.Norms()
	status.Delay = time.Duration(a.delay() * float64(time.Second))
	for i := range a.identifiers {
		status.Response[i] = a.identifiers[i].Gain
	}
}
