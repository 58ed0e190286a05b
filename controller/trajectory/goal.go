package trajectory

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Goal is one setpoint of a live stream, as a planner states it. NaN leaves a
// value free. North and east come in pairs, and they and the height each need a
// position, a velocity or an acceleration; with none, that motion stops.
type Goal struct {
	Position r3.Vec  // m, world
	Velocity r3.Vec  // m/s, world
	Accel    r3.Vec  // m/s², world
	Yaw      float64 // rad, clockwise from north
	YawRate  float64 // rad/s

	// Attitude, unless it is the zero value, is flown in place of the position and Yaw.
	Attitude flight.Rotation
}

// FreeGoal returns the goal that leaves everything free.
func FreeGoal() Goal {
	free := math.NaN()
	all := r3.Vec{X: free, Y: free, Z: free}
	return Goal{Position: all, Velocity: all, Accel: all, Yaw: free, YawRate: free}
}

// HoldsAttitude reports whether the goal is an attitude.
func (g *Goal) HoldsAttitude() bool { return g.Attitude != flight.Rotation{} }

// Limits bound a smoothed reference. All must be positive.
type Limits struct {
	Speed     float64 // m/s, horizontal
	SpeedUp   float64 // m/s
	SpeedDown float64 // m/s
	Accel     float64 // m/s², horizontal
	AccelUp   float64 // m/s²
	AccelDown float64 // m/s²
	Jerk      float64 // m/s³, horizontal and vertical each
	Tilt      float64 // rad
	TiltRate  float64 // rad/s, on the way to an attitude
	YawRate   float64 // rad/s
}

// DefaultLimits returns the limits of a stock PX4.
func DefaultLimits() Limits {
	return Limits{
		Speed: 12, SpeedUp: 3, SpeedDown: 1.5, Accel: 5, AccelUp: 4, AccelDown: 3, Jerk: 8,
		Tilt: 45 * flight.Degree, TiltRate: 220 * flight.Degree, YawRate: 200 * flight.Degree,
	}
}

// ForThrust returns the limits cut to what a vehicle can do whose full thrust
// is so many times its weight.
func (l Limits) ForThrust(thrustToWeight float64) Limits {
	const (
		share   = 0.6 // of the spare thrust; feedback and the wind get the rest
		weakest = 1.1 // a vehicle that hovers has some to spare, whatever its estimate says
	)
	ratio := max(weakest, thrustToWeight)
	l.AccelUp = min(l.AccelUp, share*flight.Gravity*(ratio-1))
	l.Accel = min(l.Accel, share*flight.Gravity*math.Sqrt(ratio*ratio-1))
	return l
}

// Angular limits that PX4 has no parameter for.
const (
	// Yaw has only the rotors' drag to turn it, and large vehicles reach little more.
	yawAccel = 2.5 // rad/s²
	yawJerk  = 15  // rad/s³
	// What PX4's own attitude loop asks for in a step of 20°.
	tiltAccel = 25  // rad/s²
	tiltJerk  = 600 // rad/s³
)

// horizontal returns the bounds of motion across the ground. The tilt is steepest
// when the vehicle also accelerates downwards.
func (l *Limits) horizontal() bounds {
	lift := flight.Gravity - l.vertical().accel.forward
	accel := min(l.Accel, lift*math.Tan(min(l.Tilt, steepestTilt)))
	return bounds{speed: either(l.Speed), accel: either(accel), jerk: l.Jerk}
}

// steepestTilt keeps clear of the Euler angles' singularity, and of a thrust that carries nothing.
const steepestTilt = 80 * flight.Degree

func (l *Limits) vertical() bounds {
	// A vehicle near free fall has no torque left.
	down := min(l.AccelDown, 0.6*flight.Gravity)
	return bounds{speed: sided{l.SpeedDown, l.SpeedUp}, accel: sided{down, l.AccelUp}, jerk: l.Jerk}
}

func (l *Limits) heading() bounds {
	return bounds{speed: either(l.YawRate), accel: either(yawAccel), jerk: yawJerk}
}

func (l *Limits) lean() bounds {
	return bounds{speed: either(l.TiltRate), accel: either(tiltAccel), jerk: tiltJerk}
}
