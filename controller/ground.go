package controller

import (
	"math"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// ground judges whether the vehicle is in the air, and lifts it off.
type ground struct {
	airborne bool
	risen    bool    // it has been seen to leave the ground, which comes well after PX4 says so
	grounded float64 // s for which it has seemed to be on the ground
	push     float64 // m/s², down: the force residual, low-passed
	lasting  float64 // the same, over a longer time
	contact  float64 // s for which a landing vehicle is still taken to touch the ground
	ramp     float64 // collective, while an autopilot's vehicle is being lifted off
	rise     float64 // m/s of climb that the accelerometer has lately felt during that
}

// judge takes the modelled thrust, m/s². The landed flag flickers in real
// flights, so under an autopilot, where the judgement cuts the throttle, only an
// Idle setpoint ends a flight.
func (g *ground) judge(dt float64, s *flight.State, sp *flight.Setpoint, thrust float64, underAutopilot bool) {
	flagged := s.Valid.Has(flight.HasAirborne)
	seemsAirborne := s.Airborne
	if !flagged {
		seemsAirborne = underAutopilot || thrust > 0.7*flight.Gravity || g.airborne && thrust > 0.25*flight.Gravity
	}
	switch {
	case s.Authority == flight.Disarmed, s.Authority == flight.Ours && sp.Hold == flight.Idle:
		*g = ground{}
	case s.Authority == flight.Ours && g.ramp > 0:
		// PX4 clears its flag as soon as the throttle rises, so only motion will do.
		// A settling estimator can report a climb by itself, so it must be felt too.
		const (
			liftOff = 0.2 // m/s
			memory  = 0.5 // s for which a climb that was felt counts
		)
		g.rise -= dt * (s.Attitude.ToWorld(s.Accel).Z + flight.Gravity + g.rise/memory)
		if felt := g.rise > liftOff/2 || !s.Valid.Has(flight.HasAccel); felt && s.Velocity.Z < -liftOff && thrust > 0 {
			*g = ground{airborne: true}
		}
	case seemsAirborne:
		g.airborne, g.grounded, g.ramp = true, 0, 0
	case s.Authority != flight.Ours || !underAutopilot:
		g.grounded += dt
		g.airborne, g.ramp = g.airborne && g.grounded < 1, 0
	}
	const rising = 0.3 // m/s
	moves := !s.Valid.Has(flight.HasClimbRate) || math.Abs(s.Velocity.Z) > rising
	g.risen = g.airborne && (g.risen || moves || dt == 0 || s.Authority == flight.Ours)
}

// touching reports whether a landing has met the ground. The answer outlasts a bounce.
func (g *ground) touching() bool { return g.contact > 0 }

// feel notices a landing that has stopped sinking, is being carried, or has been knocked or tipped.
func (g *ground) feel(s *Situation) {
	const (
		slowest = 0.2 // m/s: a slower descent is no landing
		knock   = 5   // m/s²
		tipping = 0.4 // rad/s
	)
	sp := &s.Setpoint
	stopped := s.PositionError.Z < 0 && s.VelocityError.Z < -0.6*sp.Velocity.Z
	// Vibration can be as large as a knock, but does not last.
	g.push += filter.Approach(s.Step, 0.01) * (s.ForceResidual.Z - g.push)
	// An estimate can go on sinking on the ground, but the accelerometer feels the weight being taken.
	g.lasting += filter.Approach(s.Step, 0.1) * (s.ForceResidual.Z - g.lasting)
	carried := g.lasting < -0.3*flight.Gravity
	g.contact -= s.Step
	// A gust can jolt the vehicle too, so jolts alone must not keep the position loop open.
	const rest = 2 // s
	jolted := g.contact < -rest && (g.push < -knock || flight.Length(flight.Horizontal(s.RateError)) > tipping)
	if sp.Landing && sp.Velocity.Z > slowest && (stopped || carried || jolted) {
		g.contact = 0.3
	}
}

// liftOff returns the collective on the ground. It rises, from nothing, only
// while the setpoint climbs, because the throttle of a hover is not yet known.
func (g *ground) liftOff(dt float64, s *flight.State, sp *flight.Setpoint) float64 {
	const above = 0.3 // m
	climbs := sp.Hold != flight.HoldAttitude && (sp.Velocity.Z < 0 || sp.Position.Z < s.Position.Z-above)
	if climbs && s.Valid.Has(flight.HasClimbRate) {
		g.ramp = min(1, g.ramp+dt*(0.1+0.5*g.ramp))
	} else {
		g.ramp = max(0, g.ramp-dt)
	}
	return g.ramp
}
