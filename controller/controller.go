package controller

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// Controller flies one vehicle. It is not safe for concurrent use.
type Controller struct {
	cfg   Config
	given flight.Airframe // as the caller gave it, with its aerodynamics
	law   pluggedLaw

	estimator  estimator
	gains      gainSchedule
	position   cascade.Position
	transfer   cascade.Transfer
	attitude   cascade.Attitude
	output     output
	ground     ground
	harm       harmWatch
	rotors     rotorWatch
	supervisor supervisor

	situation Situation // of the last good sample; kept here so that no tick allocates
	started   bool
	rejected  time.Duration // how long the samples have been bad
	pastAccel r3.Vec        // rad/s², body: the setpoint's, low-passed
	origin    r3.Vec        // m, world: where the vehicle became ours
	hasOrigin bool
	rang      bool

	// Of the last tick.
	command  flight.Command
	status   flight.Status
	target   cascade.Target
	held     flight.Hold // Idle if the loop was open
	flying   bool        // the loop was closed
	mirrored bool        // someone else flew
}

// New checks cfg and allocates all that the controller will need.
func New(cfg Config) (*Controller, error) {
	given := cfg.Airframe
	entry, told, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	if told.Weights, err = cfg.learned(); err != nil {
		return nil, err
	}
	c := &Controller{cfg: cfg, given: given, estimator: newEstimator(&cfg, &told, entry.Identified), gains: gainSchedule{knobs: knobsOf(told.Values), gyro: newGyroFilter()}}
	if c.output, err = newOutput(&cfg, &c.estimator); err != nil {
		return nil, err
	}
	c.rotors = newRotorWatch(&c.output)
	if c.law, err = plug(&entry, &told); err != nil {
		return nil, err
	}
	c.estimator.inputLimit, c.situation.ForceLimit = c.output.correctionLimits()
	c.situation.Pace, c.status.Target = 1, flight.Level()
	return c, nil
}

// Step is one tick. Its command is always finite and in range. A sample or
// setpoint that is bad, or does not advance the time, teaches nothing and gets
// the last command again, which before the first good one is motors off.
func (c *Controller) Step(state flight.State, sp flight.Setpoint) (flight.Command, flight.Status) {
	if sp.Delegated && state.Authority == flight.Ours {
		state.Authority = flight.Theirs
	}
	if state.Check() != nil || sp.Check() != nil || c.started && state.Time <= c.situation.State.Time {
		return c.hold(&state)
	}
	reset := c.sense(&state, &sp)
	c.supervisor.obeyed(state.Authority == flight.Ours)
	c.enforceLimits()

	c.status = flight.Status{Target: c.situation.Attitude, Airborne: c.ground.airborne}
	switch {
	case state.Authority != flight.Ours:
		c.command = c.mirror()
	case c.delegates():
		c.command = c.delegate()
	case c.grounded():
		c.command = c.idle()
	default:
		c.command = c.fly(reset)
	}
	c.mirrored = state.Authority != flight.Ours || c.delegates()
	c.report()
	return c.command, c.status
}

// Applied says that the vehicle got cmd, and not what the last Step returned.
// A replay calls it with the recorded command, so that rounding cannot build up.
func (c *Controller) Applied(cmd flight.Command) { c.command = cmd }

// Resume readies a controller that has given the vehicle up to take it again, with all that it has learned.
func (c *Controller) Resume() {
	c.supervisor, c.harm, c.rang, c.rejected = supervisor{}, harmWatch{}, false, 0
}

// fly closes the loop: position, then attitude, each with what the law adds.
func (c *Controller) fly(reset bool) flight.Command {
	s, status, est := &c.situation, &c.status, &c.estimator
	free := c.ground.airborne && !c.ground.touching()
	s.Share = c.share()
	gains := c.gains.gains(s, est, c.supervisor.pace(), &c.law, free)
	s.TravelPace = s.Pace * (1 - c.gains.slowed)

	if s.Learn && c.cfg.Airframe.Rotors.Count > flight.MinRotors {
		c.watchRotors()
	}

	var plan law.Plan
	if free {
		plan = c.law.plan(s)
		est.navigation.Foresee(r3.Scale(s.Step, plan.ForceRate))
	}
	if c.ground.airborne && s.Setpoint.Hold == flight.HoldPosition {
		status.ForceCorrection = c.blend(c.law.correctPosition(s), est.forceTrim, plan.Force)
	}
	positionGains := c.gains.position(s, &gains, est, c.output.mostThrust())
	t, limited := c.aim(&positionGains, status.ForceCorrection, &plan, reset)
	t.Thrust, est.planned = max(min(t.Thrust, cascade.MinLift/2), t.Thrust+plan.Sink), plan.Sink
	vehicle := est.vehicle()
	k := c.attitude.Track(s.Step, &t, &cascade.Measurement{Attitude: s.Attitude, Rate: s.Rate, Residual: est.residual, Trusted: s.Learn}, &cascade.AttitudeGains{Axes: gains.Axes}, &vehicle)
	s.AttitudeError, s.RateError, s.MomentResidual = k.Error, k.RateError, k.Residual
	s.TargetRate, s.TargetAccel, s.TargetJerk = k.TargetRate, k.TargetAccel, k.TargetJerk

	var probe r3.Vec
	if free {
		correction := c.law.correctAttitude(s)
		status.Correction = c.blend(r3.Sub(correction, plan.Moment), untrimmed(&gains, est.momentTrim), r3.Vec{})
		c.supervise(correction)
		probe = est.probe(s)
	}
	attitudeGains := c.gains.attitude(s, &gains, est)
	demand := c.attitude.Control(s.Step, &k, &cascade.Input{Correction: status.Correction, Free: free, Trusted: s.Learn, Saturated: c.output.saturated}, &attitudeGains, &vehicle)
	est.measureActivity(s.Step, &demand)
	demand.Accel = r3.Add(demand.Accel, probe)
	cmd := c.output.command(s, &demand, t.Thrust, c.ground.airborne)
	cmd = c.express(cmd, &t)

	if free && !c.cfg.Unsupervised {
		c.gains.slew.observe(s.Step, &est.survey, est.actuators.Drive, est.throttle.Collective(t.Thrust), s.Thrust/flight.Gravity, s.Setpoint.Aerobatic)
		est.strained = est.strained || c.gains.slew.strained()
	}
	s.Saturated = c.output.limited || limited
	status.Target, status.Share, status.Learning, status.Saturated = t.Attitude, s.Share, s.Learn, c.output.limited
	c.target, c.held, c.flying = t, s.Setpoint.Hold, true
	return cmd
}

// untrimmed returns the part of a steady moment about the axes that have no integral to answer it.
func untrimmed(gains *law.Gains, steady r3.Vec) r3.Vec {
	left := flight.AxesOf(steady)
	for axis := range left {
		if gains.Axes[axis].Integral > 0 {
			left[axis] = 0
		}
	}
	return left.Vec()
}

// watchRotors has the allocator do without a rotor that is lost.
func (c *Controller) watchRotors() {
	est := &c.estimator
	// At a low thrust a rotor's moment is no more than a gust's.
	each := max(est.actuators.Thrust, flight.Gravity/est.throttle.PerShare()) * c.cfg.Airframe.Rotors.MaxThrust
	if est.survey.Identified && c.rotors.observe(c.situation.Step, est.residual, est.survey.Model.Gain, each, c.gains.slew.pace()) {
		c.output.allocator.Lose(c.rotors.lost)
	}
}

// share returns how much of the law is flown.
func (c *Controller) share() float64 {
	if c.cfg.Shadow {
		return 0
	}
	return c.supervisor.share
}

// blend returns the law's share of a correction. For the rest, it cancels the
// steady part of the residual, so that a fade leaves the trim and the wind answered.
func (c *Controller) blend(correction, steady, planned r3.Vec) r3.Vec {
	if c.cfg.Shadow {
		return r3.Vec{}
	}
	return flight.Toward(r3.Sub(planned, steady), correction, c.situation.Share)
}

// supervise takes what the law holds against the disturbance, whether or not it is being applied.
func (c *Controller) supervise(correction r3.Vec) {
	usual := c.harm.usual(&c.situation, &c.estimator, &c.gains.tuned.Axes[0])
	harm := c.harm.observe(&c.situation, c.position.Feedback(), usual, correction, c.output.limited)
	if c.cfg.Unsupervised {
		return
	}
	c.supervisor.advance(c.situation.Step, harm)

	// If the attitude loop rang, the vehicle may have changed. It is identified afresh once it is calm.
	c.rang = c.rang || c.harm.ringing && !c.estimator.identifier.Busy()
	if c.rang && c.supervisor.state == flight.Returning {
		c.rang = false
		c.estimator.doubt()
	}
}

// aim returns the attitude law's target, without a step where we take the
// vehicle over, the kind of setpoint changes or the estimator resets.
func (c *Controller) aim(gains *cascade.PositionGains, correction r3.Vec, plan *law.Plan, reset bool) (t cascade.Target, limited bool) {
	s, touching := &c.situation, c.ground.touching()
	from := c.target
	if reset {
		from.Attitude = s.Attitude
	}
	changed := s.Setpoint.Hold != c.held || touching
	if changed {
		c.position.Begin(from.Attitude, c.mirrored)
	}
	t, limited = c.position.Step(s.Step, &cascade.PositionInput{
		Setpoint: &s.Setpoint, Attitude: s.Attitude, Error: s.PositionError, VelocityError: s.VelocityError, Correction: correction,
		Foreseen: cascade.Motion{Accel: plan.Force, Jerk: plan.ForceRate, Snap: plan.ForceAccel}, Landed: touching,
	}, gains)
	if s.Setpoint.Hold == flight.HoldAttitude {
		t.Thrust = c.output.specific(s.Setpoint.Thrust)
		from.Thrust = t.Thrust
	}
	// A simulator or rig that starts with us, or from rest, gets what it asks for at once.
	if (changed || reset) && (c.flying || c.cfg.UnderAutopilot) {
		c.transfer.Begin(&t, &from)
	}
	if !touching {
		t = c.transfer.Step(s.Step, t)
	}
	return t, limited
}

func (c *Controller) report() {
	status, survey := &c.status, &c.estimator.survey
	status.Supervision, status.Reason = c.supervisor.state, c.supervisor.reason
	status.Disturbance, status.Prediction = c.harm.disturbance.Value(), c.harm.prediction.Value()
	status.Delay = time.Duration(survey.Plant.LinkDelay(&survey.Model) * float64(time.Second))
	status.Response, status.Identified = survey.Model.Gain, survey.Identified
	if c.cfg.UnderAutopilot {
		status.HoverThrottle = c.estimator.throttle.Collective(flight.Gravity)
	}
	if c.law.reporter != nil {
		c.law.reporter.Report(status)
	}
}

// Survey returns what has been measured of the vehicle so far.
func (c *Controller) Survey() estimate.Survey { return c.estimator.survey }
