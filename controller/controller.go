package controller

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/allocation"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// Controller flies one vehicle. It is not safe for concurrent use.
type Controller struct {
	cfg        Config
	law        Law
	reporter   law.Reporter // the law, if it is one
	policy     law.Policy   // likewise
	navigation estimate.Navigation
	position   positionLoop
	handover   handover
	actuators  actuators
	ground     ground
	samples    estimate.SampleWatch
	harm       harmWatch
	supervisor supervisor

	situation Situation // of the last good sample; kept here so that no tick allocates
	shown     Situation // the copy that the law gets
	started   bool
	rejected  time.Duration // how long the samples have been bad
	pastAccel r3.Vec        // rad/s², body: the setpoint's, low-passed
	origin    r3.Vec        // m, world: where the vehicle became ours
	hasOrigin bool

	// Of the last tick.
	command   flight.Command
	status    flight.Status
	target    target
	held      flight.Hold // Idle if the loop was open
	flying    bool        // the loop was closed
	mirrored  bool        // someone else flew
	saturated bool
}

// New checks cfg and allocates all that the controller will need.
func New(cfg Config) (*Controller, error) {
	entry, told, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	c := &Controller{cfg: cfg, position: newPositionLoop(&told), harm: harmWatch{planned: told.Responses()}}
	if c.actuators, err = newActuators(&told); err != nil {
		return nil, err
	}
	if told.Weights, err = cfg.learned(); err != nil {
		return nil, err
	}
	if c.law, err = entry.New(told); err != nil {
		return nil, err
	}
	c.reporter, _ = c.law.(law.Reporter)
	c.policy, _ = c.law.(law.Policy)
	c.situation.MomentLimit, c.situation.ForceLimit = correctionLimits(&cfg.Airframe, &c.actuators.allocator)
	c.status.Target = flight.Level()
	return c, nil
}

// correctionLimits leave the baseline part of the vehicle's authority, whatever a law asks for.
func correctionLimits(a *flight.Airframe, rotors *allocation.Allocator) (moment, force flight.Axes) {
	const share = 0.6
	moment = flight.AxesOf(r3.Scale(share, a.Inertia.Divide(rotors.Authority(a.Weight()).Vec())))
	return moment, flight.Axes{flight.Gravity, flight.Gravity, share * flight.Gravity}
}

// Step is one tick. Its command is always finite and in range. A sample or
// setpoint that is bad, or does not advance the time, teaches nothing and gets
// the last command again, which before the first good one is motors off.
func (c *Controller) Step(state flight.State, sp flight.Setpoint) (flight.Command, flight.Status) {
	if state.Check() != nil || sp.Check() != nil || c.started && state.Time <= c.situation.State.Time {
		return c.hold(&state)
	}
	s := &c.situation
	reset := c.sense(&state, &sp)
	c.supervisor.obeyed(state.Authority == flight.Ours)
	c.enforceLimits()

	c.status = flight.Status{Target: s.State.Attitude, Airborne: c.ground.airborne}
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
func (c *Controller) Applied(cmd flight.Command) {
	c.command = cmd
	if c.flying {
		c.actuators.take(cmd)
	}
}

// fly closes the loop: position, then attitude, each with the law's correction.
func (c *Controller) fly(reset bool) flight.Command {
	s, status := &c.situation, &c.status
	if s.Share = c.supervisor.share; c.cfg.Shadow {
		s.Share = 0
	}
	if c.ground.airborne && s.Setpoint.Hold == flight.HoldPosition {
		status.ForceCorrection = r3.Scale(s.Share, bounded(c.law.CorrectPosition(c.show()), s.ForceLimit))
	}
	t := c.aim(status.ForceCorrection, reset)
	track(s, &t)

	if c.ground.airborne && !s.Touching {
		correction := bounded(c.law.CorrectAttitude(c.show()), s.MomentLimit)
		c.supervisor.advance(s.Step, c.harm.observe(s, correction, c.saturated))
		status.Correction = r3.Scale(s.Share, correction)
	}
	var cmd flight.Command
	cmd, c.saturated = c.actuators.command(s, status.Correction, t.thrust, c.ground.airborne)
	cmd = c.express(cmd, &t)
	s.Saturated = c.saturated || c.position.limited
	status.Target, status.Share, status.Learning, status.Saturated = t.attitude, s.Share, s.Learn, c.saturated
	c.target, c.held, c.flying = t, s.Setpoint.Hold, true
	return cmd
}

// show returns a copy of the situation, so that a law cannot change what the baseline sees.
func (c *Controller) show() *Situation {
	c.shown = c.situation
	return &c.shown
}

// aim returns the attitude law's target, without a step where we take the
// vehicle over, the kind of setpoint changes or the estimator resets.
func (c *Controller) aim(correction r3.Vec, reset bool) target {
	s := &c.situation
	from := c.target
	if reset {
		from.attitude = s.State.Attitude
	}
	changed := s.Setpoint.Hold != c.held || s.Touching
	if changed {
		c.position.begin(from.attitude, c.mirrored)
	}
	t := c.position.aim(s, correction)
	if s.Setpoint.Hold == flight.HoldAttitude {
		t.thrust = s.Setpoint.Thrust / c.cfg.Airframe.Mass
		from.thrust = t.thrust
	}
	// A simulator or rig that starts with us, or from rest, gets what it asks for at once.
	if (changed || reset) && (c.flying || c.cfg.UnderAutopilot) {
		c.handover.begin(&t, &from)
	}
	if !s.Touching {
		c.handover.apply(s.Step, &t)
	}
	return t
}

// grounded reports whether the loop must stay open: the setpoint asks for no
// thrust, or an autopilot's vehicle has yet to lift off.
func (c *Controller) grounded() bool {
	sp := &c.situation.Setpoint
	noThrust := sp.Hold == flight.Idle || sp.Hold == flight.HoldAttitude && sp.Thrust == 0
	return !c.ground.airborne && (noThrust || c.cfg.UnderAutopilot)
}

// idle asks for no rotation on the ground, however the vehicle stands.
func (c *Controller) idle() flight.Command {
	s := &c.situation
	var cmd flight.Command
	if c.cfg.UnderAutopilot && s.Setpoint.Hold != flight.Idle {
		cmd.Throttle = c.ground.liftOff(s.Step, &s.State, &s.Setpoint)
	}
	return c.openLoop(cmd)
}

// mirror returns a command that would change nothing, since PX4 wants setpoints
// before it hands the vehicle over, and obeys the last of them when it does.
func (c *Controller) mirror() flight.Command {
	s := &c.situation.State
	var cmd flight.Command
	if c.ground.airborne {
		cmd.Throttle = min(1, c.actuators.throttle.Collective(flight.Gravity))
		if s.Valid.Has(flight.HasThrottle) {
			cmd.Throttle = s.Throttle
		}
	}
	cmd = c.openLoop(cmd)
	if !c.cfg.UnderAutopilot {
		return flight.Command{}
	}
	return cmd
}

func (c *Controller) openLoop(cmd flight.Command) flight.Command {
	s := &c.situation
	thrust := c.actuators.throttle.Thrust(cmd.Throttle)
	cmd.Thrust = thrust * c.cfg.Airframe.Mass
	c.actuators.rest(s.State.Rate, thrust)
	c.target = target{attitude: s.State.Attitude, rate: s.State.Rate, thrust: thrust}
	c.held, c.flying, c.saturated, s.Saturated = flight.Idle, false, false, false
	if c.cfg.Output == flight.Torque && cmd.Throttle > 0 {
		even, _ := c.actuators.allocator.Allocate(cmd.Thrust, r3.Vec{}, false)
		cmd.Motors = even.Motors
	}
	return cmd
}

func bounded(correction r3.Vec, limit flight.Axes) r3.Vec {
	if !flight.Finite(correction) {
		return r3.Vec{}
	}
	return limit.Clamp(correction)
}

func (c *Controller) report() {
	status := &c.status
	status.Supervision, status.Reason = c.supervisor.state, c.supervisor.reason
	status.Disturbance, status.Prediction = c.harm.disturbance.Value(), c.harm.prediction.Value()
	if c.cfg.UnderAutopilot {
		status.HoverThrottle = c.actuators.throttle.Collective(flight.Gravity)
	}
	if c.reporter != nil {
		c.reporter.Report(status)
	}
}
