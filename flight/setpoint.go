package flight

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// Hold says which fields of a [Setpoint] are to be followed.
type Hold uint8

// What a setpoint can ask for.
const (
	// Idle asks for no thrust: the vehicle is on the ground.
	Idle Hold = iota
	// HoldAttitude follows the attitude fields and Thrust.
	HoldAttitude
	// HoldHeight follows the attitude fields and the Z of the position fields.
	HoldHeight
	// HoldStation is HoldHeight, tilting slowly so as to stay near Position.
	HoldStation
	// HoldPosition follows the position fields and Yaw.
	HoldPosition
)

// Setpoint is where the vehicle should be at one instant. Derivatives that are
// not known may be left zero.
type Setpoint struct {
	Hold Hold

	Attitude     Rotation // body to world
	Rate         r3.Vec   // rad/s, commanded body frame
	AngularAccel r3.Vec   // rad/s², commanded body frame
	AngularJerk  r3.Vec   // rad/s³, commanded body frame
	Thrust       float64  // N, of all rotors together

	Position r3.Vec  // m, world
	Velocity r3.Vec  // m/s, world
	Accel    r3.Vec  // m/s², world
	Jerk     r3.Vec  // m/s³, world
	Snap     r3.Vec  // m/s⁴, world
	Yaw      float64 // rad, clockwise from north
	YawRate  float64 // rad/s

	// MaxTilt, rad, bounds the whole tilt that holds a position, with feedback and wind. Zero leaves it to the controller.
	MaxTilt float64

	// Leeway, 0 to 1, is the share of the motion that is only a model of how an autopilot would
	// answer its setpoint. It is followed all the same, but is not worth stiffer gains.
	Leeway float64

	// Aerobatic lifts the supervisor's tilt limit, as a flip needs.
	Aerobatic bool
	// Delegated says that the autopilot's own loops fly, though the vehicle would
	// obey us. The controller then only watches and learns.
	Delegated bool
}

const maxDerivative = 1e6 // in SI units, for whatever has no tighter bound

var (
	errHold             = errors.New("the setpoint holds nothing known")
	errSetpointAttitude = errors.New("the setpoint's quaternion is far from unit length")
	errSetpointThrust   = errors.New("the setpoint's thrust is negative or not finite")
	errSetpointValue    = errors.New("the setpoint holds a value that is not finite or is physically impossible")
)

// Check names a value in sp that cannot be flown. It does not allocate.
func (sp *Setpoint) Check() error {
	switch {
	case sp.Hold > HoldPosition:
		return errHold
	case sp.Hold != Idle && sp.Hold != HoldPosition && !nearUnit(sp.Attitude):
		return errSetpointAttitude
	case sp.Thrust < 0 || !within(r3.Vec{X: sp.Thrust}, maxDerivative):
		return errSetpointThrust
	case !within(sp.Rate, maxRate), !within(sp.AngularAccel, maxDerivative), !within(sp.AngularJerk, maxDerivative),
		!within(sp.Position, maxDistance), !within(sp.Velocity, maxSpeed), !within(sp.Accel, maxAccel),
		!within(sp.Jerk, maxDerivative), !within(sp.Snap, maxDerivative),
		!within(r3.Vec{X: sp.Yaw}, maxDerivative), !within(r3.Vec{X: sp.YawRate}, maxRate),
		!(sp.MaxTilt >= 0 && sp.MaxTilt < math.Pi/2), !(sp.Leeway >= 0 && sp.Leeway <= 1):
		return errSetpointValue
	}
	return nil
}

// Heading returns where sp points the nose, rad clockwise from north.
func (sp Setpoint) Heading() float64 {
	if sp.Hold == HoldPosition {
		return sp.Yaw
	}
	return sp.Attitude.Yaw()
}
