package flight

import (
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
)

// Signals says which of a [State]'s optional fields hold a valid value.
type Signals uint8

// The optional fields of a [State].
const (
	HasAccel       Signals = 1 << iota // Accel
	HasHeight                          // Position.Z
	HasClimbRate                       // Velocity.Z
	HasPosition                        // Position.X and Position.Y
	HasVelocity                        // Velocity.X and Velocity.Y
	HasAirborne                        // Airborne; judged from thrust when absent
	HasThrottle                        // Throttle
	HasRateCommand                     // RateCommand

	// HasNavigation is position and velocity on all three axes.
	HasNavigation = HasHeight | HasClimbRate | HasPosition | HasVelocity
)

// Has reports whether s includes all of want.
func (s Signals) Has(want Signals) bool { return s&want == want }

// Keep returns v with zero in X and Y unless s has horizontal, and in Z unless it has vertical.
func (s Signals) Keep(v r3.Vec, horizontal, vertical Signals) r3.Vec {
	if !s.Has(horizontal) {
		v.X, v.Y = 0, 0
	}
	if !s.Has(vertical) {
		v.Z = 0
	}
	return v
}

// Authority says whose commands the vehicle obeys.
type Authority uint8

// Who flies the vehicle.
const (
	Ours     Authority = iota // it obeys our commands
	Theirs                    // armed, and the autopilot or its pilot flies
	Disarmed                  // motors off
)

// State is one sample of what the vehicle's sensors and estimator report.
type State struct {
	Time     time.Duration // when it was measured, on the source's clock
	Attitude Rotation      // body to world
	Rate     r3.Vec        // rad/s, body
	Accel    r3.Vec        // specific force, m/s², body
	Position r3.Vec        // m, world
	Velocity r3.Vec        // m/s, world
	Throttle float64       // the autopilot's own collective, 0 to 1
	// RateCommand is what the autopilot's own attitude loop asks of its rate loop, rad/s, body.
	RateCommand r3.Vec
	Airborne    bool
	Valid       Signals

	Authority Authority
	Resets    uint8         // changes whenever the estimator jumps
	Overdue   time.Duration // on a tick without a new sample, the time since the last
}

// Nothing that flies reports more than these.
const (
	maxRate      = 100 // rad/s
	maxAccel     = 500 // m/s²
	maxSpeed     = 500 // m/s
	maxDistance  = 1e8 // m
	maxNormError = 0.1 // of a quaternion's length
)

var (
	errAttitude = errors.New("the attitude quaternion is far from unit length")
	errRate     = errors.New("the body rate is not finite or is over 100 rad/s")
	errAccel    = errors.New("the acceleration is not finite or is over 500 m/s²")
	errPosition = errors.New("the position is not finite or is over 100,000 km")
	errVelocity = errors.New("the velocity is not finite or is over 500 m/s")
	errThrottle = errors.New("the throttle is not between 0 and 1")
)

// Check names a value in s that is not finite or is physically impossible. It
// ignores the fields that s does not mark valid, and does not allocate.
func (s *State) Check() error {
	switch {
	case !nearUnit(s.Attitude):
		return errAttitude
	case !within(s.Rate, maxRate), s.Valid.Has(HasRateCommand) && !within(s.RateCommand, maxRate):
		return errRate
	case s.Valid.Has(HasAccel) && !within(s.Accel, maxAccel):
		return errAccel
	case !within(s.Valid.Keep(s.Position, HasPosition, HasHeight), maxDistance):
		return errPosition
	case !within(s.Valid.Keep(s.Velocity, HasVelocity, HasClimbRate), maxSpeed):
		return errVelocity
	case s.Valid.Has(HasThrottle) && (math.IsNaN(s.Throttle) || s.Throttle < 0 || s.Throttle > 1):
		return errThrottle
	}
	return nil
}

// Cleaned returns s with a unit attitude and zero in every field that is not valid.
func (s State) Cleaned() State {
	s.Attitude = s.Attitude.Unit()
	s.Accel = s.Valid.Keep(s.Accel, HasAccel, HasAccel)
	s.RateCommand = s.Valid.Keep(s.RateCommand, HasRateCommand, HasRateCommand)
	s.Position = s.Valid.Keep(s.Position, HasPosition, HasHeight)
	s.Velocity = s.Valid.Keep(s.Velocity, HasVelocity, HasClimbRate)
	return s
}

func nearUnit(q Rotation) bool { return math.Abs(q.Norm()-1) <= maxNormError }
