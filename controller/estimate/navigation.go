package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Navigation smooths position and velocity with the accelerometer, so that
// their noise and slow updates stay out of the motors at no cost in lag.
type Navigation struct {
	position r3.Vec // m, world
	velocity r3.Vec // m/s, world
	bias     r3.Vec // m/s², world: what the accelerometer and attitude get wrong

	fix    r3.Vec  // m, world: the last position reported
	fixAge float64 // s
}

func (n *Navigation) Begin(s *flight.State) { n.position, n.velocity = s.Position, s.Velocity }

// Located is one step of a [Navigation], in the world frame.
type Located struct {
	Position, Velocity r3.Vec // m and m/s
	Residual           r3.Vec // m/s²: measured acceleration less gravity and thrust
	Moved, Sped        r3.Vec // m and m/s: beyond what the accelerometer says
}

// Locate takes a sample and the modelled thrust, m/s².
func (n *Navigation) Locate(dt float64, state *flight.State, thrust float64) (s Located) {
	force, haste, biasRate := state.Accel, 1.0, 0.3
	if !state.Valid.Has(flight.HasAccel) {
		// The modelled thrust stands in, and the bias must follow the whole disturbance.
		force, haste, biasRate = r3.Vec{Z: -thrust}, 5, 6
	}
	measured := r3.Add(state.Attitude.ToWorld(force), n.bias)
	s.Residual = flight.AddScaled(measured, thrust, state.Attitude.Down())

	accel := r3.Add(measured, r3.Vec{Z: flight.Gravity})
	n.position = flight.AddScaled(n.position, dt, flight.AddScaled(n.velocity, dt/2, accel))
	n.velocity = flight.AddScaled(n.velocity, dt, accel)
	s.Moved, s.Sped = n.correct(dt, state, haste)
	n.bias = flight.AddScaled(n.bias, biasRate, s.Sped)
	s.Position, s.Velocity = n.position, n.velocity
	return s
}

// correct pulls the dead reckoning towards the reported position and velocity,
// at rates near a Kalman filter's for their usual noise, and returns by how much.
func (n *Navigation) correct(dt float64, s *flight.State, haste float64) (moved, sped r3.Vec) {
	// Positions come less often than attitudes, and one that is repeated is no news.
	if n.fixAge += dt; s.Position == n.fix && n.fixAge < LongGap {
		return r3.Vec{}, r3.Vec{}
	}
	moved = r3.Scale(filter.Approach(n.fixAge, 1/(7*haste)), r3.Sub(s.Position, n.position))
	sped = r3.Scale(filter.Approach(n.fixAge, 1/(3*haste)), s.Valid.Keep(r3.Sub(s.Velocity, n.velocity), flight.HasVelocity, flight.HasClimbRate))
	sped = flight.AddScaled(sped, 3*math.Sqrt(haste), s.Valid.Keep(moved, flight.HasPosition, flight.HasHeight))
	n.position, n.velocity = r3.Add(n.position, moved), r3.Add(n.velocity, sped)
	n.fix, n.fixAge = s.Position, 0
	return moved, sped
}
