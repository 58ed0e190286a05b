package classic

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// mrac's inputs: whatever can see the cause of a disturbance, each scaled
// to about 1.

const attitudeInputCount = 17

type attitudeInputs struct {
	quick, steady r3.Vec // m/s², body: the accelerometer, low-passed twice over
	values        [attitudeInputCount]float64
}

func (in *attitudeInputs) read(s *law.Situation) []float64 {
	// Sideways force is rotor drag, and so airspeed. Two lags let the network
	// trade the accelerometer's noise against its delay.
	const (
		quickLag  = 0.012 // s
		steadyLag = 0.04  // s
	)
	in.quick = flight.Toward(in.quick, s.BodyResidual, filter.Approach(s.Step, quickLag))
	in.steady = flight.Toward(in.steady, in.quick, filter.Approach(s.Step, steadyLag))
	// The setpoint, not the target: feedback's share of that is noisy, and would close a loop through the network.
	rate, wanted, jerk := s.Setpoint.Rate, s.Setpoint.AngularAccel, s.Setpoint.AngularJerk
	down := s.Attitude.ToBody(r3.Vec{Z: 1})
	in.values = [...]float64{
		in.quick.X, in.quick.Y, in.steady.X, in.steady.Y, in.steady.Z / 2,
		s.Thrust/2 - flight.Gravity/2, 3 * down.X, 3 * down.Y,
		rate.X, rate.Y, rate.Z,
		wanted.X / 5, wanted.Y / 5, wanted.Z,
		jerk.X / 30, jerk.Y / 30, jerk.Z / 10,
	}
	return clipped(in.values[:])
}

const positionInputCount = 12

type positionInputs struct{ values [positionInputCount]float64 }

func (in *positionInputs) read(s *law.Situation) []float64 {
	sp := &s.Setpoint
	in.values = [...]float64{
		sp.Velocity.X, sp.Velocity.Y, sp.Velocity.Z,
		sp.Accel.X / 2, sp.Accel.Y / 2, sp.Accel.Z / 2,
		sp.Jerk.X / 4, sp.Jerk.Y / 4, sp.Jerk.Z / 4,
		sp.Snap.X / 8, sp.Snap.Y / 8, sp.Snap.Z / 8,
	}
	return clipped(in.values[:])
}

// clipped clips the inputs, so that a step in the setpoint or a knock on the
// accelerometer cannot take a network far beyond what it has seen.
func clipped(inputs []float64) []float64 {
	const largest = 8 // times an input's usual size
	for i, v := range inputs {
		if v > largest || v < -largest {
			inputs[i] = math.Copysign(largest, v)
		}
	}
	return inputs
}
