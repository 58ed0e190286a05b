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

	// By how much the last update corrected its own dead reckoning.
	moved, sped r3.Vec // m and m/s, world
}

func (n *navigation) begin(s *flight.State) { n.position, n.velocity = s.Position, s.Velocity }

// update returns the measured acceleration, m/s² in the world frame. thrust, in
// m/s², stands in for a missing accelerometer.
func (n *navigation) update(dt float64, s *flight.State, thrust float64) r3.Vec {
	force, haste, biasRate := s.Accel, 1.0, 0.3
	if !s.Valid.Has(flight.HasAccel) {
		// The bias must then follow the whole disturbance.
		force, haste, biasRate = r3.Vec{Z: -thrust}, 5, 6
	}
	accel := r3.Add(r3.Add(s.Attitude.ToWorld(force), r3.Vec{Z: flight.Gravity}), n.bias)
	n.position = addScaled(n.position, dt, addScaled(n.velocity, dt/2, accel))
	n.velocity = addScaled(n.velocity, dt, accel)

	// Positions come less often than attitudes, and one that is repeated is no news.
	n.moved, n.sped = r3.Vec{}, r3.Vec{}
	if n.fixAge += dt; s.Position == n.fix && n.fixAge < longGap {
		return accel
	}
	measured := func(v r3.Vec, sideways, vertical flight.Signals) r3.Vec {
		if !s.Valid.Has(sideways) {
			v.X, v.Y = 0, 0
		}
		if !s.Valid.Has(vertical) {
			v.Z = 0
		}
		return v
	}
	slip := measured(r3.Sub(s.Velocity, n.velocity), flight.HasVelocity, flight.HasClimbRate)
	// The rates are near a Kalman filter's for the usual noise of these sensors.
	n.moved = r3.Scale(approach(n.fixAge, 1/(7*haste)), r3.Sub(s.Position, n.position))
	n.sped = addScaled(r3.Scale(approach(n.fixAge, 1/(3*haste)), slip), 3*math.Sqrt(haste), measured(n.moved, flight.HasPosition, flight.HasHeight))
	n.position, n.velocity = r3.Add(n.position, n.moved), r3.Add(n.velocity, n.sped)
	n.bias = addScaled(n.bias, biasRate, n.sped)
	n.fix, n.fixAge = s.Position, 0
	return accel
}
