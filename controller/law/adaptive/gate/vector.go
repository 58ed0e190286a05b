package gate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Vector weighs the prediction of a vector. x and y share a gate: that doubles
// the evidence, and what is fed forward does not turn with the vehicle's heading.
type Vector struct{ XY, Z Gate }

// Add takes a change and its prediction, dt seconds after the last.
func (v *Vector) Add(dt float64, measured, predicted r3.Vec) {
	v.XY.Add(dt, flight.Horizontal(measured), flight.Horizontal(predicted))
	v.Z.Add(dt, r3.Vec{Z: measured.Z}, r3.Vec{Z: predicted.Z})
}

// Close closes both gates.
func (v *Vector) Close(dt float64) {
	v.XY.Close(dt)
	v.Z.Close(dt)
}

// Weights returns the share of each axis to feed forward.
func (v *Vector) Weights() flight.Axes { return flight.Axes{v.XY.weight, v.XY.weight, v.Z.weight} }
