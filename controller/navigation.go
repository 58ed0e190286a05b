package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// navigation smooths position and velocity with the accelerometer, so that
// their noise and slow updates stay out of the motors at no cost in lag.
type navigation struct {
	position r3.Vec // m, world
	velocity r3.Vec // m/s, world
	bias     r3.Vec // m/s², world: what the accelerometer and attitude get wrong
}

func (n *navigation) begin(s *flight.State) { n.position, n.velocity = s.Position, s.Velocity }

// update returns the measured acceleration, m/s² in the world frame. thrust, in
// m/s², stands in for a missing accelerometer.
func (n *navigation) update(dt float64, s *flight.State, thrust float64) r3.Vec {
	force, bandwidth, biasRate := s.Accel, 5.0, 2.0
	if !s.Valid.Has(flight.HasAccel) {
		// The bias must then follow the whole disturbance.
		force, bandwidth, biasRate = r3.Vec{Z: -thrust}, 20, 200
	}
	accel := r3.Add(s.Attitude.ToWorld(force), r3.Vec{Z: flight.Gravity})
	accel = r3.Add(accel, n.bias)
	n.position = addScaled(n.position, dt, addScaled(n.velocity, dt/2, accel))
	n.velocity = addScaled(n.velocity, dt, accel)

	known := flight.Axes{}
	if s.Valid.Has(flight.HasVelocity) {
		known[0], known[1] = 1, 1
	}
	if s.Valid.Has(flight.HasClimbRate) {
		known[2] = 1
	}
	offset := r3.Sub(s.Position, n.position)
	// Where there is no velocity, the drift of the position stands in for its error.
	slip := r3.Add(known.Times(r3.Sub(s.Velocity, n.velocity)), r3.Scale(bandwidth/3, r3.Sub(offset, known.Times(offset))))
	share := approach(dt, 1/bandwidth)
	n.position = addScaled(n.position, share, offset)
	n.velocity = addScaled(n.velocity, share, slip)
	n.bias = addScaled(n.bias, share*biasRate/bandwidth, slip)
	return accel
}
