package controller

import (
	"math"

	"github.com/flightctl/flightctl/flight"
)

// ground judges whether the vehicle is in the air, and lifts it off.
type ground struct {
	airborne bool
	risen    bool    // it has been seen to leave the ground, which comes well after PX4 says so
	grounded float64 // s for which it has seemed to be on the ground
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
