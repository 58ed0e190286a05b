package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// The time that one tick integrates over is held between these, s.
const (
	shortestStep = 1e-5 // s
	longestStep  = 0.25 // s
)

// sense takes a good sample into the situation, and reports whether the
// autopilot's attitude estimate jumped.
func (c *Controller) sense(state *flight.State, sp *flight.Setpoint) (reset bool) {
	s, est := &c.situation, &c.estimator
	before := s.State
	s.State, s.Setpoint, c.rejected = state.Cleaned(), *sp, 0
	now := &s.State
	s.Step = flight.Clamp((now.Time - before.Time).Seconds(), shortestStep, longestStep)
	if !c.started {
		before = *now
		c.start()
	}
	c.completeSetpoint()

	j := estimate.FindJump(s.Step, &before, now)
	trusted, failed := est.samples.Inspect(s.Step, &before, now, &j)
	if failed && c.flying {
		c.giveUp(flight.BadSensors)
	}
	if j.Position || now.Valid&^before.Valid&flight.HasNavigation != 0 {
		est.navigation.Begin(now)
		c.origin = r3.Add(c.origin, j.Shift)
	}

	if j.Attitude {
		// The wind is where it was about the vehicle, and the tilt against it must stay so too.
		turn := flight.Exp(r3.Vec{Z: now.Attitude.Mul(before.Attitude.Inverse()).Twist()})
		est.navigation.Turn(turn)
		est.forceTrim, c.yield.force = turn.ToWorld(est.forceTrim), turn.ToWorld(c.yield.force)
		c.position.Turn(turn)
	}

	if j.Attitude || j.Position || s.Step > estimate.LongGap {
		c.yield.swing.Restart()
	}

	inForce := est.watch(s, c.command, c.mirrored && c.land.airborne())
	measured := est.explain(s.Step, &inForce, before.Rate, now.Rate)
	c.land.judge(s.Step, now, sp, est.actuators.Thrust*est.throttle.PerShare(), c.cfg.UnderAutopilot)
	trusted = trusted && c.land.airborne() && (now.Airborne || !now.Valid.Has(flight.HasAirborne))
	c.followThrottle(&before, trusted)
	est.condition(s, before.Rate, &j, trusted)
	c.trusted = trusted && c.flying && now.Authority == flight.Ours
	s.Learn = c.trusted && !c.yield.held
	est.learn(s, measured, trusted, c.land.phase == spinningUp)
	return j.Attitude && c.cfg.UnderAutopilot
}

// start sets the models as if the first sample had always held.
func (c *Controller) start() {
	s := &c.situation
	s.Step, s.Attitude, c.started = c.cfg.Period.Seconds(), s.State.Attitude, true
	dropped := c.land.begin(&s.State, &s.Setpoint, c.cfg.UnderAutopilot)
	c.estimator.begin(&s.State)
	c.command = c.mirror()
	if dropped {
		c.estimator.rest(s.State.Rate, 0)
	}
	if !c.cfg.UnderAutopilot {
		c.command.Thrust = c.estimator.actuators.Thrust * c.estimator.fullThrust
	}
}

// followThrottle learns what a throttle is worth, whoever sets it.
func (c *Controller) followThrottle(before *flight.State, inFreeFlight bool) {
	s, est := &c.situation, &c.estimator
	known := c.flying || c.mirrored && c.land.risen && before.Valid.Has(flight.HasThrottle)
	est.throttle.Learn(s.Step, est.actuators.Thrust, &s.State, inFreeFlight && known && !c.yield.held && c.land.phase != spinningUp, c.land.phase == liftingOff)
	if !c.flying && c.command.Throttle > 0 {
		// The scale may just have changed, and with it the thrust that a take-over starts from.
		c.target.Thrust = est.throttle.Thrust(c.command.Throttle)
	}
}

// completeSetpoint makes the attitude a true rotation, and finds the angular jerk
// where none is given, as in the text protocol, so that every law can lead the motors.
func (c *Controller) completeSetpoint() {
	const lag = 0.006 // s: hides the rounding of a setpoint that came as text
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
