package reader

import (
	"math"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// Stale is the age at which [Latest] forgets a measurement or a command.
const Stale = 2 * time.Second

// Latest holds the newest sample of each signal: what was known at one moment
// of a log. The zero value is ready to use.
type Latest struct {
	samples [flight.SignalCount]Sample
	seen    [flight.SignalCount]bool
	now     time.Duration
	segment int
}

// Update takes in the next sample of a log. A new segment forgets the last.
func (l *Latest) Update(s Sample) {
	if s.Segment != l.segment {
		*l = Latest{segment: s.Segment}
	}
	if !s.Held || !l.seen[s.Signal] {
		l.samples[s.Signal], l.seen[s.Signal] = s, true
	}
	l.now = s.Time
}

// Get returns the newest sample of a signal, unless there is none or it is
// [Stale]. Armed, Airborne and Resets never go stale.
func (l *Latest) Get(signal flight.Signal) (Sample, bool) {
	if s := l.samples[signal]; l.seen[signal] && (lasting(signal) || l.now-s.Time < Stale) {
		return s, true
	}
	return Sample{}, false
}

// BodyRate returns the newest [Rate], or the newest [Gyro] in a log without one.
func (l *Latest) BodyRate() (Sample, bool) {
	if s, ok := l.Get(flight.SignalRate); ok {
		return s, true
	}
	return l.Get(flight.SignalGyro)
}

// State returns what a controller would have seen at the last sample, and false
// while attitude or body rate is missing. Its Authority is Theirs, or Disarmed.
func (l *Latest) State() (flight.State, bool) {
	attitude, hasAttitude := l.Get(flight.SignalAttitude)
	rate, hasRate := l.BodyRate()
	if !hasAttitude || !hasRate {
		return flight.State{}, false
	}
	state := flight.State{Time: l.now, Attitude: attitude.Rotation(), Rate: rate.Vec(), Authority: flight.Theirs}
	if s, ok := l.Get(flight.SignalAccel); ok {
		state.Accel, state.Valid = s.Vec(), state.Valid|flight.HasAccel
	}
	if s, ok := l.Get(flight.SignalPosition); ok {
		state.Position, state.Valid = s.Vec(), state.Valid|validAxes(s, flight.HasPosition, flight.HasHeight)
	}
	if s, ok := l.Get(flight.SignalVelocity); ok {
		state.Velocity, state.Valid = s.Vec(), state.Valid|validAxes(s, flight.HasVelocity, flight.HasClimbRate)
	}
	if s, ok := l.Get(flight.SignalThrottle); ok {
		state.Throttle, state.Valid = max(0, min(1, s.Value[0])), state.Valid|flight.HasThrottle
	}
	if s, ok := l.Get(flight.SignalAirborne); ok {
		state.Airborne, state.Valid = s.On(), state.Valid|flight.HasAirborne
	}
	if s, ok := l.Get(flight.SignalArmed); ok && !s.On() {
		state.Authority = flight.Disarmed
	}
	if s, ok := l.Get(flight.SignalResets); ok {
		state.Resets = uint8(int64(s.Value[0]))
	}
	return state.Cleaned(), true
}

func validAxes(s Sample, horizontal, vertical flight.Signals) (valid flight.Signals) {
	if !math.IsNaN(s.Value[0] + s.Value[1]) {
		valid |= horizontal
	}
	if !math.IsNaN(s.Value[2]) {
		valid |= vertical
	}
	return valid
}
