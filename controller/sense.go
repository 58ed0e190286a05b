package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// longestStep bounds the time that one tick integrates over, s.
const longestStep = 0.25

// sense takes a good sample into the situation, and reports whether the
// autopilot's attitude estimate jumped.
func (c *Controller) sense(state *flight.State, sp *flight.Setpoint) (reset bool) {
	s := &c.situation
	before := s.State
	s.State, s.Setpoint, c.rejected = state.Cleaned(), *sp, 0
	now := &s.State
	s.Step = min(longestStep, (now.Time - before.Time).Seconds())
	if !c.started {
		before = *now
		c.start()
	}
	c.completeSetpoint()

	j := estimate.FindJump(s.Step, &before, now)
	trusted, failed := c.samples.Inspect(s.Step, &before, now, &j)
	if failed && c.flying {
		c.giveUp(flight.BadSensors)
	}
	if j.Position || now.Valid&^before.Valid&flight.HasNavigation != 0 {
		c.navigation.Begin(now)
		c.origin = r3.Add(c.origin, j.Shift)
	}

	s.Slip = j.Turn
	c.actuators.explain(s, before.Rate)
	c.ground.judge(s.Step, now, sp, s.Thrust, c.cfg.UnderAutopilot)
	trusted = trusted && c.ground.airborne && (now.Airborne || !now.Valid.Has(flight.HasAirborne))
	if c.cfg.UnderAutopilot {
		c.followThrottle(&before, trusted)
	}
	c.locate()
	s.Touching = c.ground.touching(s)
	s.Learn = trusted && !s.Touching && c.flying && now.Authority == flight.Ours
	return j.Attitude && c.cfg.UnderAutopilot
}

// locate fills in the position loop's errors and residual.
func (c *Controller) locate() {
	s, now := &c.situation, &c.situation.State
	at := c.navigation.Locate(s.Step, now, s.Thrust)
	s.ForceResidual, s.Moved, s.Sped = at.Residual, at.Moved, at.Sped
	// What is not measured is not fed back.
	s.PositionError = now.Valid.Keep(r3.Sub(at.Position, s.Setpoint.Position), flight.HasPosition, flight.HasHeight)
	s.VelocityError = now.Valid.Keep(r3.Sub(at.Velocity, s.Setpoint.Velocity), flight.HasPosition, flight.HasHeight)
}

// start sets the models as if the first sample had always held.
func (c *Controller) start() {
	s := &c.situation
	s.Step, c.started = c.cfg.Period.Seconds(), true
	c.ground.judge(0, &s.State, &s.Setpoint, 0, c.cfg.UnderAutopilot)
	c.command = c.mirror()
	c.actuators.throttle.Rest(c.command.Throttle)
	c.navigation.Begin(&s.State)
}

// followThrottle learns what the autopilot's collective is worth, whoever sets it.
func (c *Controller) followThrottle(before *flight.State, inFreeFlight bool) {
	s := &c.situation
	known := c.flying || c.mirrored && before.Authority != flight.Disarmed && before.Valid.Has(flight.HasThrottle)
	c.actuators.throttle.Advance(s.Step, c.command.Throttle, &s.State, inFreeFlight && known && !s.Touching, c.ground.ramp > 0)
	if !c.flying && c.command.Throttle > 0 {
		// The scale may just have changed, and with it the thrust that a take-over starts from.
		c.openLoop(c.command)
		s.Thrust = c.target.thrust
	}
}

// completeSetpoint makes the attitude a true rotation, and finds the angular jerk
// where none is given, as in the text protocol, so that every law can lead the motors.
func (c *Controller) completeSetpoint() {
	const lag = 0.006 // s
	s := &c.situation
	if s.Setpoint.Hold != flight.Idle && s.Setpoint.Hold != flight.HoldPosition {
		s.Setpoint.Attitude = s.Setpoint.Attitude.Unit()
	}
	if s.Setpoint.Hold != c.held {
		c.pastAccel = s.Setpoint.AngularAccel
	}
	jerk := r3.Scale(filter.Approach(s.Step, lag)/s.Step, r3.Sub(s.Setpoint.AngularAccel, c.pastAccel))
	c.pastAccel = flight.AddScaled(c.pastAccel, s.Step, jerk)
	if s.Setpoint.AngularJerk == (r3.Vec{}) {
		s.Setpoint.AngularJerk = jerk
	}
}
