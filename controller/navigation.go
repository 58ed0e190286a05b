package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// navigation smooths position and velocity with the accelerometer, so that
// their noise and slow updates stay out of the motors at no cost in lag.
type navigation struct {
	position r3.Vec // m, world
	velocity r3.Vec // m/s, world
	bias     r3.Vec // m/s², world: what the accelerometer and attitude get wrong

	fix    r3.Vec  // m, world: the last position reported
	fixAge float64 // s
}

func (n *navigation) begin(s *flight.State) { n.position, n.velocity = s.Position, s.Velocity }

// locate takes the situation's sample, and fills in its position loop's errors and residual.
func (n *navigation) locate(s *Situation) {
	state := &s.State
	force, haste, biasRate := state.Accel, 1.0, 0.3
	if !state.Valid.Has(flight.HasAccel) {
		// The modelled thrust stands in, and the bias must follow the whole disturbance.
		force, haste, biasRate = r3.Vec{Z: -s.Thrust}, 5, 6
	}
	measured := r3.Add(state.Attitude.ToWorld(force), n.bias)
	s.ForceResidual = addScaled(measured, s.Thrust, state.Attitude.Down())

	accel := r3.Add(measured, r3.Vec{Z: flight.Gravity})
	n.position = addScaled(n.position, s.Step, addScaled(n.velocity, s.Step/2, accel))
	n.velocity = addScaled(n.velocity, s.Step, accel)
	s.moved, s.sped = n.correct(s.Step, state, haste)
	n.bias = addScaled(n.bias, biasRate, s.sped)

	// What is not measured is not fed back.
	s.PositionError = state.Valid.Keep(r3.Sub(n.position, s.Setpoint.Position), flight.HasPosition, flight.HasHeight)
	s.VelocityError = state.Valid.Keep(r3.Sub(n.velocity, s.Setpoint.Velocity), flight.HasPosition, flight.HasHeight)
}

// correct pulls the dead reckoning towards the reported position and velocity,
// at rates near a Kalman filter's for their usual noise, and returns by how much.
func (n *navigation) correct(dt float64, s *flight.State, haste float64) (moved, sped r3.Vec) {
	// Positions come less often than attitudes, and one that is repeated is no news.
	if n.fixAge += dt; s.Position == n.fix && n.fixAge < longGap {
		return r3.Vec{}, r3.Vec{}
	}
	moved = r3.Scale(approach(n.fixAge, 1/(7*haste)), r3.Sub(s.Position, n.position))
	sped = r3.Scale(approach(n.fixAge, 1/(3*haste)), s.Valid.Keep(r3.Sub(s.Velocity, n.velocity), flight.HasVelocity, flight.HasClimbRate))
	sped = addScaled(sped, 3*math.Sqrt(haste), s.Valid.Keep(moved, flight.HasPosition, flight.HasHeight))
	n.position, n.velocity = r3.Add(n.position, moved), r3.Add(n.velocity, sped)
	n.fix, n.fixAge = s.Position, 0
	return moved, sped
}
