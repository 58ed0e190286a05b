package controller

import (
	"math"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// flightPhase is where a vehicle stands between the ground and free flight.
type flightPhase uint8

const (
	onGround   flightPhase = iota
	liftingOff             // under an autopilot, we ramp the throttle up
	// spinningUp is a fall on rotors that were stopped. The thrust that is missing then says nothing of the mass,
	// and more throttle brings it no sooner: motors that all move as fast as they may give no torque.
	spinningUp
	inFlight
)

// landDetector is the controller's one judge of whether the vehicle flies. [flight.Status.Airborne] tells everyone else.
type landDetector struct {
	phase  flightPhase
	since  float64 // s in that phase
	landed float64 // s for which a vehicle in flight has seemed to be on the ground
	risen  bool    // it has been seen to leave the ground, which comes well after PX4 says so
	spinUp float64 // s that the rotors took to spin up, if the flight began on stopped ones

	ramp  float64 // the collective of a lift-off
	climb float64 // m/s that the accelerometer has lately felt during it

	lift, earlierLift float64 // m/s²: the specific force along the rotors' axis in a spin-up, through one lag and through two
}

func (d *landDetector) airborne() bool { return d.phase >= spinningUp }

// recovering reports whether the vehicle is still being caught from a fall on stopped rotors.
func (d *landDetector) recovering() bool {
	const settling = 1 // s after the spin-up, in which the tilt and the sink that it left are taken out
	return d.phase == spinningUp || d.spinUp > 0 && d.since < settling
}

// collectiveRise returns how far the collective may rise in a step of a recovery. A slow spin-up may be a slew
// limit's, and motors that all rise at their limit hold the torque that they had, however wrong it becomes.
func (d *landDetector) collectiveRise(dt float64) float64 {
	const share = 0.2 // of the range in the time of the spin-up, which crossed about half of it
	if d.phase == spinningUp {
		return 1
	}
	return share * dt / d.spinUp
}

func (d *landDetector) enter(phase flightPhase) {
	if phase != d.phase {
		*d = landDetector{phase: phase}
	}
}

// begin takes the first sample. Without an autopilot, a vehicle may have been dropped.
func (d *landDetector) begin(s *flight.State, sp *flight.Setpoint, underAutopilot bool) (dropped bool) {
	d.judge(0, s, sp, 0, underAutopilot)
	d.risen = d.airborne()
	dropped = !underAutopilot && s.Valid.Has(flight.HasAccel) && flight.Length(s.Accel) < flight.Gravity/2
	if dropped {
		d.enter(spinningUp)
	}
	return dropped
}

// judge takes the modelled thrust, m/s². The landed flag flickers in real
// flights, so under an autopilot, where the judgement cuts the throttle, only an
// Idle setpoint ends a flight of ours.
func (d *landDetector) judge(dt float64, s *flight.State, sp *flight.Setpoint, thrust float64, underAutopilot bool) {
	const (
		carrying = 0.7 * flight.Gravity  // m/s² of thrust, from which a vehicle with no flag is taken to fly
		falling  = 0.25 * flight.Gravity // and below which it has landed
		flicker  = 1                     // s
		rising   = 0.3                   // m/s
	)
	d.since += dt
	ours, seemsAirborne := s.Authority == flight.Ours, s.Airborne
	if !s.Valid.Has(flight.HasAirborne) {
		seemsAirborne = underAutopilot || thrust > carrying || d.airborne() && thrust > falling
	}
	switch {
	case s.Authority == flight.Disarmed, ours && sp.Hold == flight.Idle:
		d.enter(onGround)
	case ours && d.phase == liftingOff:
		if d.liftedOff(dt, s) && thrust > 0 {
			d.enter(inFlight)
		}
	case d.phase == spinningUp:
		if d.spunUp(dt, s) {
			*d = landDetector{phase: inFlight, spinUp: d.since}
		}
	case seemsAirborne:
		d.enter(inFlight)
		d.landed = 0
	case !ours || !underAutopilot:
		if d.landed += dt; d.landed >= flicker || !d.airborne() {
			d.enter(onGround)
		}
	}
	d.risen = d.airborne() && (d.risen || ours || !s.Valid.Has(flight.HasClimbRate) || math.Abs(s.Velocity.Z) > rising)
}

// liftedOff goes by motion, since PX4 clears its flag as soon as the throttle rises.
// A settling estimator can report a climb by itself, so it must be felt too.
func (d *landDetector) liftedOff(dt float64, s *flight.State) bool {
	const (
		climbing = 0.2 // m/s
		memory   = 0.5 // s for which a climb that was felt counts
	)
	d.climb -= dt * (s.Attitude.ToWorld(s.Accel).Z + flight.Gravity + d.climb/memory)
	return (d.climb > climbing/2 || !s.Valid.Has(flight.HasAccel)) && s.Velocity.Z < -climbing
}

// spunUp reports whether the thrust that is felt has come, or has stopped rising.
func (d *landDetector) spunUp(dt float64, s *flight.State) bool {
	const (
		lag       = 0.04                 // s
		longerLag = 0.1                  // s
		rising    = 1.1                  // lift over earlierLift
		soonest   = 0.2                  // s: behind a delay and a slew limit, nothing is felt before
		latest    = 0.6                  // s
		enough    = 0.7 * flight.Gravity // m/s²
	)
	d.lift += filter.Approach(dt, lag) * (-s.Accel.Z - d.lift)
	d.earlierLift += filter.Approach(dt, longerLag) * (d.lift - d.earlierLift)
	return d.lift > enough || d.since > latest || d.since > soonest && d.lift < rising*d.earlierLift
}

// liftOff returns the collective on the ground. It rises, from nothing, only
// while the setpoint climbs, because the throttle of a hover is not yet known.
func (d *landDetector) liftOff(dt float64, s *flight.State, sp *flight.Setpoint) float64 {
	const (
		above  = 0.3 // m, of the setpoint
		first  = 0.1 // of the range a second
		growth = 0.5 // 1/s, so that a light vehicle and a heavy one pass their hover alike
	)
	climbs := sp.Hold != flight.HoldAttitude && (sp.Velocity.Z < 0 || sp.Position.Z < s.Position.Z-above)
	if climbs && s.Valid.Has(flight.HasClimbRate) {
		d.enter(liftingOff)
		d.ramp = min(1, d.ramp+dt*(first+growth*d.ramp))
	} else if d.ramp -= dt; d.ramp <= 0 {
		*d = landDetector{}
	}
	return d.ramp
}
