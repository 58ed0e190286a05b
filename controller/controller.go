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
	// Settings, which no tick changes.
	cfg   Config
	given flight.Airframe // as the caller gave it, with its aerodynamics

	law pluggedLaw

	// The stages of a tick, in their order.
	land       landDetector
	estimator  estimator
	rotors     rotorWatch
	yield      yielding
	gains      gainSchedule
	position   cascade.Position
	transfer   cascade.Transfer
	attitude   cascade.Attitude
	harm       harmWatch
	supervisor supervisor
	output     output

	situation Situation // of the last good sample; kept here so that no tick allocates
	started   bool
	trusted   bool          // it is of sound sensors, and of a flight of ours
	rejected  time.Duration // how long the samples have been bad
	pastAccel r3.Vec        // rad/s², body: the setpoint's, low-passed
	origin    r3.Vec        // m, world: where the vehicle became ours
	hasOrigin bool

	// Of the last tick.
	command  flight.Command
	status   flight.Status
	target   cascade.Target
	foreseen r3.Vec      // m/s², world: the force that the law planned for
	asked    r3.Vec      // m/s², world: all the force that it asked for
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
	c := &Controller{cfg: cfg, given: given, estimator: newEstimator(&cfg, &told, entry.Identified)}
	c.gains = gainSchedule{knobs: knobsOf(told.Values), fallback: newFallback(&cfg.Airframe.Autopilot), gyro: newGyroFilter()}
	c.yield.enabled = entry.Yields && !cfg.Shadow
	if c.output, err = newOutput(&cfg, &c.estimator); err != nil {
		return nil, err
	}
	c.rotors = newRotorWatch(&c.output)
	if c.law, err = plug(&entry, &told); err != nil {
		return nil, err
	}
	c.estimator.inputLimit, c.situation.ForceLimit = c.output.correctionLimits()
	c.situation.AttitudeScale, c.status.Target = 1, flight.Level()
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

	c.status = flight.Status{Target: c.situation.Attitude, Airborne: c.land.airborne()}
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
	c.supervisor.resume()
	c.harm, c.rejected = harmWatch{}, 0
}

// fly closes the loop.
func (c *Controller) fly(reset bool) flight.Command {
	s, est := &c.situation, &c.estimator
	free := c.land.airborne()
	s.Share = c.share()
	if free {
		c.yield.step(s, c.foreseen, &c.gains.fallback)
	}
	s.Coupled = c.yield.cause() != flight.NotYielding
	s.Yielding = s.Coupled || c.supervisor.resonance.left > 0
	gains := c.schedule(free)
	if s.Learn && c.cfg.Airframe.Rotors.Count > flight.MinRotors {
		c.watchRotors()
	}

	var plan law.Plan
	if free {
		plan = c.law.plan(s)
	}
	est.foresee(s.Step, &plan)
	target, limited := c.aim(&gains, &plan, reset)
	if s.Setpoint.Hold != flight.HoldPosition {
		c.gains.slew.limitFeedForward(&target)
	}
	demand := c.follow(&target, &gains, &plan, free)
	if c.land.recovering() {
		demand.Accel = reversible(demand.Accel, &est.estimates.Plant)
		target.Thrust = min(target.Thrust, c.output.thrustAfter(&c.command, c.land.collectiveRise(s.Step)))
	}
	cmd := c.express(c.output.command(s, &demand, target.Thrust, c.land.airborne()), &target)

	if free && !c.cfg.Unsupervised {
		c.gains.slew.observe(s.Step, &est.estimates, est.actuators.Input, est.throttle.Collective(target.Thrust), s.Thrust/flight.Gravity, s.Setpoint.Aerobatic)
	}
	s.Saturated = c.output.limited || limited
	status := &c.status
	status.Target, status.Share, status.Gains, status.Learning, status.Saturated = target.Attitude, s.Share, gains.factors, s.Learn, c.output.limited
	if status.Yield = c.yield.cause(); status.Yield == flight.NotYielding && c.supervisor.resonance.left > 0 {
		status.Yield = flight.Resonance
	}
	c.target, c.foreseen, c.held, c.flying = target, plan.Force, s.Setpoint.Hold, true
	return cmd
}

// schedule returns this tick's gains, and tells the law how fast they make the loops.
func (c *Controller) schedule(free bool) loopGains {
	s, est := &c.situation, &c.estimator
	tuned, scale := c.gains.tuned(s, est)
	s.AttitudeScale = scale
	own := &tuned
	if c.law.scheduler != nil && free {
		if wanted, ok := c.law.schedule(s, &est.estimates, &tuned); ok {
			own = wanted
		}
	}
	integrates := integrated(&own.Axes)
	if c.cfg.Shadow {
		own = &tuned
	}
	in := gainInputs{
		share: c.supervisor.share, yield: 1 - c.yield.given, resonance: 1 - c.supervisor.withheld, oscillation: c.supervisor.bandwidth(),
		maxThrust: c.output.mostThrust(), push: c.yield.push(s),
	}
	if c.land.phase == spinningUp {
		in.maxThrust = flight.Gravity
	}
	if c.yield.load.left > 0 {
		in.swing = c.yield.band
	}
	gains := c.gains.step(s, est, &tuned, own, &in)
	gains.lawIntegrates = integrates
	s.AttitudeScale, s.PositionScale = scale*gains.attitudeBandwidth, scale*gains.positionBandwidth
	return gains
}

// follow is the attitude loop, with what the law and the probe add.
func (c *Controller) follow(target *cascade.Target, gains *loopGains, plan *law.Plan, free bool) cascade.Demand {
	s, est := &c.situation, &c.estimator
	vehicle, sample := est.vehicle(), cascade.Measurement{Attitude: s.Attitude, Rate: s.Rate, Residual: est.residual, Trusted: c.trusted}
	k := c.attitude.Track(s.Step, target, &sample, &gains.attitude, &vehicle)
	s.AttitudeError, s.RateError, s.MomentResidual = k.Error, k.RateError, k.Residual
	s.TargetRate, s.TargetAccel, s.TargetJerk = k.TargetRate, k.TargetAccel, k.TargetJerk

	var probe r3.Vec
	if free {
		moment := r3.Sub(c.law.correctAttitude(s), plan.Moment)
		trimmed := integrated(&gains.attitude.Axes)
		c.status.Correction = c.blend(moment, r3.Sub(est.momentTrim, trimmed.Times(est.momentTrim)), s.Share)
		c.supervise(moment, gains.lawIntegrates)
		probe = est.probe(s)
	}
	in := cascade.Input{Correction: c.status.Correction, Free: free, Trusted: c.trusted, Saturated: c.output.saturated}
	demand := c.attitude.Control(s.Step, &k, &in, &gains.attitude, &vehicle)
	est.measureActivity(s.Step, &demand)
	demand.Accel = r3.Add(demand.Accel, probe)
	return demand
}

// integrated returns 1 about each axis that has an integral to answer a steady moment, and otherwise 0.
func integrated(gains *[3]law.AxisGains) (axes flight.Axes) {
	for axis := range axes {
		if gains[axis].Integral > 0 {
			axes[axis] = 1
		}
	}
	return axes
}

// watchRotors has the allocator do without a rotor that is lost.
func (c *Controller) watchRotors() {
	est := &c.estimator
	// At a low thrust a rotor's moment is no more than a gust's.
	each := max(est.actuators.Thrust, flight.Gravity/est.throttle.PerShare()) * c.cfg.Airframe.Rotors.MaxThrust
	if est.estimates.Identified && c.rotors.observe(c.situation.Step, est.residual, est.estimates.Model.Gain, each, c.gains.slew.bandwidth()) {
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
// steady part of the residual, so that the fallback answers the trim and the wind.
func (c *Controller) blend(correction, steady r3.Vec, share float64) r3.Vec {
	if c.cfg.Shadow {
		return r3.Vec{}
	}
	return flight.Toward(r3.Scale(-1, steady), correction, share)
}

// supervise takes all the moment that the law asks for, planned or not, whether or not it is being applied.
func (c *Controller) supervise(moment r3.Vec, integrated flight.Axes) {
	s, est := &c.situation, &c.estimator
	harm := c.harm.observe(s, &harmInputs{
		moment: moment, integrated: integrated, force: c.asked, feedback: c.position.Feedback(), swing: c.yield.tone, saturated: c.output.limited, trusted: c.trusted,
		usual: c.harm.usual(s, est, &c.gains.last),
	})
	if c.law.failed {
		c.law.failed, harm = false, flight.NotFinite
		c.supervisor.fail(harm)
		c.giveUp(harm)
	}
	if c.harm.growing {
		c.supervisor.fail(flight.LastingOscillation)
	}
	if c.cfg.Unsupervised {
		return
	}
	c.supervisor.advance(s.Step, harm)
	c.supervisor.recall(est.estimates.Model.Gain, est.estimates.Identified)
}

// aim is the position loop, with what the law adds. Its target has no step where we
// take the vehicle over, the kind of setpoint changes or the estimator resets.
func (c *Controller) aim(gains *loopGains, plan *law.Plan, reset bool) (t cascade.Target, limited bool) {
	s := &c.situation
	c.asked = r3.Vec{}
	if c.land.airborne() && s.Setpoint.Hold == flight.HoldPosition {
		correction := c.law.correctPosition(s)
		c.asked = r3.Sub(correction, plan.Force)
		c.status.ForceCorrection = c.blend(correction, c.yield.force, s.Share*gains.factors.Yield*gains.factors.Resonance)
	}
	from := c.target
	if reset {
		from.Attitude = s.Attitude
	}
	in := cascade.PositionInput{
		Setpoint: &s.Setpoint, Attitude: s.Attitude, Error: s.PositionError, VelocityError: s.VelocityError, Correction: c.status.ForceCorrection,
		Foreseen: cascade.Motion{Accel: plan.Force, Jerk: plan.ForceRate, Snap: plan.ForceAccel}, Held: c.yield.held,
	}
	changed := s.Setpoint.Hold != c.held
	if changed {
		c.position.Begin(&from, &in, c.mirrored)
	}
	t, limited = c.position.Step(s.Step, &in, &gains.position)
	if s.Setpoint.Hold == flight.HoldAttitude {
		t.Thrust = c.output.specific(s.Setpoint.Thrust)
		from.Thrust = t.Thrust
	}
	// A simulator or rig that starts with us, or from rest, gets what it asks for at once.
	if (changed || reset) && (c.flying || c.cfg.UnderAutopilot) {
		c.transfer.Begin(&t, &from)
	}
	t = c.transfer.Step(s.Step, t)
	t.Thrust = max(min(t.Thrust, cascade.MinLift/2), t.Thrust+plan.Sink)
	return t, limited
}

func (c *Controller) report() {
	status, estimates := &c.status, &c.estimator.estimates
	status.Supervision, status.Reason = c.supervisor.state, c.supervisor.reason
	status.Failure = c.supervisor.failure
	status.Disturbance, status.Prediction = c.harm.moment.disturbance.Value(), c.harm.moment.prediction.Value()
	status.Delay = time.Duration(estimates.Plant.LinkDelay(&estimates.Model) * float64(time.Second))
	status.Response, status.Identified = estimates.Model.Gain, estimates.Identified
	if c.cfg.UnderAutopilot {
		status.HoverThrottle = c.estimator.throttle.Collective(flight.Gravity)
	}
	if c.law.reporter != nil {
		c.law.reporter.Report(status)
	}
}

// Estimates returns what has been measured of the vehicle so far.
func (c *Controller) Estimates() estimate.Estimates { return c.estimator.estimates }
