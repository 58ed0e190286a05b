package estimate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Anchor keeps a reference in the same place in the real world when the
// estimator resets its heading or position, so that the vehicle does not chase
// the reset. The zero value is ready to use.
type Anchor struct {
	last    flight.State
	started bool
	moved   bool
	yaw     float64 // rad: the estimator's frame from the reference's
	shift   r3.Vec  // m, world: the same in position, which does not turn with the heading
}

// Steady takes each sample, and returns it as it would be had no reset happened.
func (a *Anchor) Steady(s flight.State) flight.State {
	if s.Check() != nil {
		return s
	}
	now := s.Cleaned()
	if dt := (s.Time - a.last.Time).Seconds(); a.started && dt > 0 {
		j := FindJump(dt, &a.last, &now)
		if j.Attitude {
			expected := a.last.Attitude.Mul(flight.Exp(r3.Scale(dt, now.Rate)))
			a.yaw, a.moved = a.yaw+now.Attitude.Mul(expected.Inverse()).Twist(), true
		}
		if j.Position {
			a.shift, a.moved = r3.Add(a.shift, j.Shift), true
		}
	}
	if !a.started || s.Time > a.last.Time {
		a.last, a.started = now, true
	}
	if a.moved {
		s.Attitude = flight.Exp(r3.Vec{Z: -a.yaw}).Mul(s.Attitude)
		s.Position = r3.Sub(s.Position, a.shift)
	}
	return s
}

// Move takes a setpoint made for steady samples into the estimator's present frame.
func (a *Anchor) Move(sp flight.Setpoint) flight.Setpoint {
	if a.moved {
		sp.Attitude = flight.Exp(r3.Vec{Z: a.yaw}).Mul(sp.Attitude)
		sp.Yaw += a.yaw
		sp.Position = r3.Add(sp.Position, a.shift)
	}
	return sp
}
