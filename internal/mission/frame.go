package mission

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

// frame is the world as the estimator saw it at the start. When the estimate
// jumps the vehicle has not moved, so the setpoints jump with it.
type frame struct {
	shift r3.Vec  // m: the sum of the jumps in position
	turn  float64 // rad: and in heading
}

// follow takes two good samples in a row.
func (f *frame) follow(before, now *flight.State) {
	if now.Resets == before.Resets {
		return
	}
	dt := (now.Time - before.Time).Seconds()
	if before.Valid.Has(flight.HasNavigation) && now.Valid.Has(flight.HasNavigation) {
		f.shift = r3.Add(f.shift, r3.Sub(now.Position, r3.Add(before.Position, r3.Scale(dt, before.Velocity))))
	}
	expected := before.Attitude.Mul(flight.Exp(r3.Scale(dt, before.Rate)))
	f.turn = math.Remainder(f.turn+now.Attitude.Mul(expected.Inverse()).Twist(), 2*math.Pi)
}

// pose returns where the vehicle is, in this frame.
func (f *frame) pose(s *flight.State) trajectory.Pose {
	return trajectory.Pose{Position: r3.Sub(s.Position, f.shift), Yaw: s.Attitude.Yaw() - f.turn}
}

// estimated returns a setpoint of this frame in the estimator's present one.
func (f *frame) estimated(sp flight.Setpoint) flight.Setpoint {
	sp.Position, sp.Yaw = r3.Add(sp.Position, f.shift), sp.Yaw+f.turn
	if f.turn != 0 {
		sp.Attitude = flight.Exp(r3.Vec{Z: f.turn}).Mul(sp.Attitude)
	}
	return sp
}
