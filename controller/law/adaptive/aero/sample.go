package aero

import (
	"math"

	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Sample is one tick's measurements, unfiltered. The residual is over the step that just ended.
type Sample struct {
	Condition
	Residual
	NoVelocity bool // Velocity is unknown, so the airspeed must come from the accelerometer
	NoForce    bool // there is no accelerometer, so the wind and the force stay as they are
}

// plausible is false for NaN, and for values that nothing which flies reports.
func (s *Sample) plausible() bool {
	const most = 1e3 // in SI units; an angular acceleration may be 100 times that, and its jerk 10,000
	size := r3.Norm2(s.Velocity) + r3.Norm2(s.Rate) + r3.Norm2(s.Force) + r3.Norm2(s.Moment)/1e4 + s.Thrust*s.Thrust
	size += r3.Norm2(s.Turn.Accel)/1e4 + r3.Norm2(s.Turn.Jerk)/1e8
	return size < most*most && math.Abs(s.Attitude.Norm()-1) < 0.1
}

// accel returns the vehicle's acceleration, m/s², in the world frame.
func (s *Sample) accel() r3.Vec {
	return r3.Add(s.Attitude.ToWorld(r3.Sub(s.Force, r3.Vec{Z: s.Thrust})), r3.Vec{Z: flight.Gravity})
}

// follow is a step of a low-pass filter. Causes and effects pass through the same one, and so stay in step.
func (s *Sample) follow(goal *Sample, share float64) {
	from, to := quat.Number(s.Attitude), quat.Number(goal.Attitude)
	side := math.Copysign(share, from.Real*to.Real+from.Imag*to.Imag+from.Jmag*to.Jmag+from.Kmag*to.Kmag)
	s.Attitude = flight.Rotation(quat.Add(quat.Scale(1-share, from), quat.Scale(side, to))).Unit()
	s.Velocity, s.Rate = flight.Toward(s.Velocity, goal.Velocity, share), flight.Toward(s.Rate, goal.Rate, share)
	s.Force, s.Moment = flight.Toward(s.Force, goal.Force, share), flight.Toward(s.Moment, goal.Moment, share)
	s.Turn = Turn{flight.Toward(s.Turn.Accel, goal.Turn.Accel, share), flight.Toward(s.Turn.Jerk, goal.Turn.Jerk, share)}
	s.Thrust += share * (goal.Thrust - s.Thrust)
}
