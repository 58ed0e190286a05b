// Package trajectory gives references as functions of time, with the exact
// derivatives that the laws feed forward.
//
// Each named one starts at rest at the world's origin, level and facing north.
// [Trajectory.Place] puts it where the vehicle is. [Through] makes one from
// waypoints. Setpoints that come live are for package reference.
package trajectory

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Trajectory returns the setpoint at a time since its start. It keeps no state,
// so it may be read at any time in any order.
type Trajectory func(t time.Duration) flight.Setpoint

// Place returns the trajectory turned to a heading, rad clockwise from north,
// and then moved to an origin, m in the world frame.
func (tr Trajectory) Place(origin r3.Vec, heading float64) Trajectory {
	turn := flight.Exp(r3.Vec{Z: heading})
	sin, cos := math.Sincos(heading)
	turned := func(v r3.Vec) r3.Vec { return r3.Vec{X: cos*v.X - sin*v.Y, Y: sin*v.X + cos*v.Y, Z: v.Z} }
	return func(t time.Duration) flight.Setpoint {
		sp := tr(t)
		sp.Attitude = turn.Mul(sp.Attitude)
		sp.Position = r3.Add(origin, turned(sp.Position))
		sp.Velocity, sp.Accel, sp.Jerk, sp.Snap = turned(sp.Velocity), turned(sp.Accel), turned(sp.Jerk), turned(sp.Snap)
		sp.Yaw += heading
		return sp
	}
}

// Then returns a trajectory that follows tr for a time, and then next from its start.
func (tr Trajectory) Then(after time.Duration, next Trajectory) Trajectory {
	return func(t time.Duration) flight.Setpoint {
		if t < after {
			return tr(t)
		}
		return next(t - after)
	}
}

// OnStation returns the trajectory with [flight.HoldStation] in place of
// [flight.HoldHeight], so that a real vehicle does not drift away with the wind.
func (tr Trajectory) OnStation() Trajectory {
	return func(t time.Duration) flight.Setpoint {
		sp := tr(t)
		if sp.Hold == flight.HoldHeight {
			sp.Hold = flight.HoldStation
		}
		return sp
	}
}

// Hover holds the position.
func Hover() Trajectory {
	return func(time.Duration) flight.Setpoint {
		return flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level()}
	}
}

// Level holds a level attitude and the height, and drifts with the wind.
func Level() Trajectory {
	return func(time.Duration) flight.Setpoint {
		return flight.Setpoint{Hold: flight.HoldHeight, Attitude: flight.Level()}
	}
}

// Pose is a place to hover.
type Pose struct {
	Position r3.Vec  // m, world
	Yaw      float64 // rad, clockwise from north
}

// Move flies straight from rest at one pose to rest at another, and stays
// there. It takes the shortest time, which it returns, that keeps within speed,
// m/s, and within a gentle acceleration and rate of turn.
func Move(from, to Pose, speed float64) (Trajectory, time.Duration) {
	const (
		maxAccel   = 2   // m/s²
		maxYawRate = 0.8 // rad/s
		minSeconds = 1
	)
	way := r3.Sub(to.Position, from.Position)
	turn := math.Remainder(to.Yaw-from.Yaw, 2*math.Pi)
	length := r3.Norm(way)
	seconds := max(minSeconds, stepSpeed*length/speed, math.Sqrt(stepAccel*length/maxAccel), stepSpeed*math.Abs(turn)/maxYawRate)
	return func(t time.Duration) flight.Setpoint {
		done := step(t.Seconds(), seconds)
		sp := positionSetpoint(done.scale(way.X), done.scale(way.Y), done.scale(way.Z))
		sp.Position = r3.Add(from.Position, sp.Position)
		sp.Yaw, sp.YawRate = from.Yaw+turn*done[0], turn*done[1]
		return sp
	}, duration(seconds)
}

// FigureEight flies a figure eight, m wide and tall, in the vertical plane that
// runs east and west, facing north. It grows to full size over half a lap.
func FigureEight(width, height float64, lap time.Duration) Trajectory {
	seconds := lap.Seconds()
	return func(at time.Duration) flight.Setpoint {
		t := at.Seconds()
		size := step(t, seconds/2)
		east := sine{width / 2, 2 * math.Pi / seconds, 0}.at(t)
		down := sine{-height / 2, 4 * math.Pi / seconds, 0}.at(t)
		return positionSetpoint(jet{}, east.mul(size), down.mul(size))
	}
}

func positionSetpoint(north, east, down jet) flight.Setpoint {
	derivative := func(i int) r3.Vec { return r3.Vec{X: north[i], Y: east[i], Z: down[i]} }
	return flight.Setpoint{
		Hold: flight.HoldPosition, Attitude: flight.Level(),
		Position: derivative(0), Velocity: derivative(1), Accel: derivative(2), Jerk: derivative(3), Snap: derivative(4),
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
