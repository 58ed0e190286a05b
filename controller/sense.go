package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// longestStep bounds the time that one tick integrates over, s.
const longestStep = 0.25

// sense takes a good sample into the situation, and reports whether the
// estimator reset.
func (c *Controller) sense(state *flight.State, sp *flight.Setpoint) (reset bool) {
	s := &c.situation
	before := s.State
	s.State, s.Setpoint, c.rejected = state.Cleaned(), *sp, 0
	now := &s.State
	s.Step = min(longestStep, (now.Time - before.Time).Seconds())
	if !c.started {
		before, s.Step, c.started = *now, c.cfg.Period.Seconds(), true
		c.ground.judge(0, now, sp, 0, c.cfg.Output)
		c.command = c.mirror()
		c.actuators.throttle.rest(c.command.Throttle)
		c.navigation.begin(now)
	}
	if sp.Hold != flight.Idle && sp.Hold != flight.HoldPosition {
		s.Setpoint.Attitude = sp.Attitude.Unit()
	}

	c.findJerk()

	j := findJump(s.Step, &before, now)
	s.slip = j.turn
	trusted, failed := c.samples.inspect(s.Step, &before, now, &j)
	if failed && c.flying {
		c.giveUp(flight.BadSensors)
	}
	if j.position || now.Valid&^before.Valid&flight.HasNavigation != 0 {
		c.navigation.begin(now)
		c.origin = r3.Add(c.origin, j.shift)
	}

	c.actuators.explain(s, before.Rate)
	c.ground.judge(s.Step, now, sp, s.Thrust, c.cfg.Output)
	inAir := c.ground.airborne && (now.Airborne || !now.Valid.Has(flight.HasAirborne))
	s.Learn = trusted && inAir && c.flying && now.Authority == flight.Ours
	if c.cfg.Output == flight.BodyRates {
		known := before.Authority == flight.Ours && c.flying || before.Authority == flight.Theirs && before.Valid.Has(flight.HasThrottle)
		c.actuators.throttle.advance(s.Step, c.command.Throttle, now, trusted && inAir && known, c.ground.ramp > 0)
		if !c.flying && c.command.Throttle > 0 {
			// The scale may just have been learned, so the thrust to start from is found again.
			c.openLoop(c.command)
			s.Thrust = c.target.thrust
		}
	}

	accel := c.navigation.update(s.Step, now, s.Thrust)
	s.moved, s.sped = c.navigation.moved, c.navigation.sped
	s.ForceResidual = r3.Sub(addScaled(accel, s.Thrust, now.Attitude.Down()), r3.Vec{Z: flight.Gravity})
	s.PositionError = r3.Sub(c.navigation.position, sp.Position)
	s.VelocityError = r3.Sub(c.navigation.velocity, sp.Velocity)
	// What is not measured is not fed back.
	if !now.Valid.Has(flight.HasPosition) {
		s.PositionError.X, s.PositionError.Y, s.VelocityError.X, s.VelocityError.Y = 0, 0, 0, 0
	}
	if !now.Valid.Has(flight.HasHeight) {
		s.PositionError.Z, s.VelocityError.Z = 0, 0
	}
	s.touching = c.ground.touching(s)
	s.Learn = s.Learn && !s.touching
	return j.attitude && c.cfg.Output == flight.BodyRates
}

// findJerk differentiates the setpoint's angular acceleration where its jerk is
// not given, as in the text protocol, so that every law can lead the motors.
func (c *Controller) findJerk() {
	const lag = 0.006 // s
	s := &c.situation
	if s.Setpoint.Hold != c.held {
		c.pastAccel = s.Setpoint.AngularAccel
	}
	jerk := r3.Scale(approach(s.Step, lag)/s.Step, r3.Sub(s.Setpoint.AngularAccel, c.pastAccel))
	c.pastAccel = addScaled(c.pastAccel, s.Step, jerk)
	if s.Setpoint.AngularJerk == (r3.Vec{}) {
		s.Setpoint.AngularJerk = jerk
	}
}

// hold answers a tick that has no usable sample.
func (c *Controller) hold(state *flight.State) (flight.Command, flight.Status) {
	c.rejected = max(c.rejected+c.cfg.Period, state.Overdue)
	if state.Authority != flight.Ours {
		c.supervisor.obeyed(false)
	}
	if c.rejected > c.cfg.Limits.Silence {
		why := flight.BadSensors
		if state.Check() == nil {
			why = flight.StaleData
		}
		c.giveUp(why)
	}
	c.status.Rejected, c.status.Learning = true, false
	c.status.Supervision, c.status.Reason = c.supervisor.state, c.supervisor.reason
	return c.command, c.status
}

// enforceLimits gives the vehicle up if the sample is beyond a limit.
func (c *Controller) enforceLimits() {
	state, sp, limits := &c.situation.State, &c.situation.Setpoint, &c.cfg.Limits
	if state.Authority != flight.Ours || !c.anchored {
		c.origin, c.anchored = state.Position, state.Valid.Has(flight.HasPosition|flight.HasHeight)
	}
	if !limits.HandBack {
		return
	}
	var needs flight.Signals
	switch sp.Hold {
	case flight.HoldHeight:
		needs = flight.HasHeight | flight.HasClimbRate
	case flight.HoldStation, flight.HoldPosition:
		needs = flight.HasNavigation
	}
	switch {
	case !state.Valid.Has(needs):
		c.giveUp(flight.InvalidPosition)
	case limits.Tilt > 0 && !sp.Aerobatic && state.Attitude.Tilt() > limits.Tilt:
		c.giveUp(flight.TiltLimit)
	case limits.Distance > 0 && state.Valid.Has(flight.HasPosition|flight.HasHeight) && length(r3.Sub(state.Position, c.origin)) > limits.Distance:
		c.giveUp(flight.DistanceLimit)
	case c.supervisor.shaken > giveUpTime:
		c.giveUp(flight.Unstable)
	}
}

// giveUp asks for a hand-back, if there is an autopilot to hand back to.
func (c *Controller) giveUp(why flight.Reason) {
	if c.cfg.Limits.HandBack {
		c.supervisor.fire(exceeded, why)
	}
}
