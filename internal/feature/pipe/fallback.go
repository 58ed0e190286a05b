package pipe

import (
	"time"

	"github.com/flightctl/flightctl/flight"
)

const (
	// fixMaxAge is how long the last position stands in for a missing one: a little
	// over the interval of a 5 Hz receiver, which the controller is built to bear.
	fixMaxAge = 250 * time.Millisecond
	// levelTime is how long a vehicle waits, level, for what it has lost.
	levelTime = 5 * time.Second

	descentSpeed = 0.7 // m/s, PX4's default for landing
	blindSink    = 0.3 // m/s², of a descent whose speed is unknown, as in PX4's Descend mode
	climbDamping = 2   // 1/s, slow beside any motor
	deepestLead  = 1   // m that the descent's reference may run below a vehicle that has landed

	groundThrust  = 0.5 // of a hover's, which lifts nothing even in ground effect
	liftOffThrust = 0.7 // of a hover's, above which a vehicle may have left the ground

)

// fallback gives a flying vehicle something safe to follow when a line lacks
// the setpoint, or the position that the setpoint needs.
type fallback struct {
	setpoint   flight.Setpoint // the last good one
	setpointAt time.Duration
	fix        flight.State // the last state with a position
	hover      float64      // N, as last measured on true readings

	airborne bool
	thrust   float64       // N, of the last command
	now      time.Duration // of the last line

	active        bool
	since         time.Duration
	heading, down float64 // rad and m, held while active
	hasDown       bool
}

const hasFix = flight.HasPosition | flight.HasHeight

// guide completes s for flying. It reports false, and leaves s as it is, if
// that would take a guess while the motors are off.
func (f *fallback) guide(s *sample, running bool) bool {
	state, located := &s.state, s.state.Valid.Has(hasFix)
	if !running && (!s.hasSetpoint || s.setpoint.Hold == flight.HoldPosition && !located) {
		return false
	}
	dt := (state.Time - f.now).Seconds()
	f.now = state.Time
	if located {
		f.fix = *state
	}
	if s.hasSetpoint {
		f.setpoint, f.setpointAt = s.setpoint, state.Time
	}
	stale := state.Time-f.setpointAt > holdLimit
	s.setpoint = f.setpoint
	if stale {
		s.setpoint = flight.Setpoint{Hold: f.setpoint.Hold, Attitude: flight.Level(), Position: f.setpoint.Position, Yaw: f.setpoint.Yaw}
	}

	switch positioned := s.setpoint.Hold == flight.HoldPosition; {
	case positioned && located, !positioned && !stale:
	case positioned && f.fix.Valid.Has(hasFix) && state.Time-f.fix.Time <= fixMaxAge:
		state.Position, state.Velocity = f.fix.Position, f.fix.Velocity
		state.Valid = state.Valid&^flight.HasNavigation | f.fix.Valid&flight.HasNavigation
	default:
		s.setpoint = f.level(dt, state)
		return true
	}
	f.active = false
	return true
}

// descending reports whether the vehicle has waited in vain.
func (f *fallback) descending() bool { return f.active && f.now-f.since >= levelTime }

// level holds the vehicle level, and its height as well as what is still measured allows.
func (f *fallback) level(dt float64, state *flight.State) flight.Setpoint {
	if !f.active {
		f.active, f.since, f.heading, f.hasDown = true, state.Time, state.Attitude.Yaw(), false
	}
	sp := flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.FromEuler(0, 0, f.heading), Thrust: f.hover}
	var speed, sink float64 // m/s and m/s², down
	if f.descending() {
		speed, sink = descentSpeed, blindSink
	}
	hadDown := f.hasDown
	f.hasDown = f.airborne && state.Valid.Has(flight.HasHeight)
	switch {
	case !f.airborne:
		sp.Thrust = min(f.thrust, groundThrust*sp.Thrust)
	case f.hasDown:
		if !hadDown {
			f.down = state.Position.Z
		}
		f.down = min(f.down+dt*speed, state.Position.Z+deepestLead)
		sp.Hold, sp.Position.Z, sp.Velocity.Z = flight.HoldHeight, f.down, speed
	case state.Valid.Has(flight.HasClimbRate):
		const most = flight.Gravity / 3 // m/s², which leaves the attitude its authority
		sp.Thrust *= 1 - max(-most, min(most, climbDamping*(speed-state.Velocity.Z)))/flight.Gravity
	default:
		sp.Thrust *= 1 - sink/flight.Gravity
	}
	return sp
}

// observe takes every tick, and the controller's estimate of a hover's thrust, N.
func (f *fallback) observe(tick *flight.Tick, hover float64) {
	f.thrust = tick.Command.Thrust
	// The controller's judgement from thrust lags the motors, and must not drop a vehicle that starts in the air.
	unflagged := !tick.State.Valid.Has(flight.HasAirborne)
	f.airborne = tick.Status.Airborne || unflagged && f.thrust > liftOffThrust*f.hover
	// On a stand-in for the position, the thrust drifts from what a hover needs.
	if blind := tick.Setpoint.Hold == flight.HoldPosition && f.fix.Time != tick.State.Time; tick.Status.Airborne && !f.active && !blind && showsHover(tick) {
		f.hover = hover
	}
}

// showsHover is false in free fall, in a knock, for an accelerometer in other units, and
// without one unless a position is held: the vehicle may then be climbing unseen.
func showsHover(tick *flight.Tick) bool {
	if !tick.State.Valid.Has(flight.HasAccel) {
		return tick.Setpoint.Hold == flight.HoldPosition
	}
	return flight.Between(-tick.State.Accel.Z, flight.Gravity/4, 4*flight.Gravity)
}
