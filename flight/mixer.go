package flight

import (
	"errors"

	"gonum.org/v1/gonum/mat"
)

// Mix is one rotor's row of a mixer: its thrust, N, per newton of total thrust
// and per newton-metre of each body torque.
type Mix struct{ Thrust, Roll, Pitch, Yaw float64 }

var errLayout = errors.New("cannot hold the vehicle level: the rotors must surround the centre of mass, and those of each spin must balance")

// Mixer returns the rotor thrusts of least square sum for any thrust and torque.
func (r *Rotors) Mixer() (mixer [MaxRotors]Mix, err error) {
	const wrench = 4 // thrust and three torques
	effect, each := mat.NewDense(wrench, r.Count, nil), mat.NewDiagDense(wrench, []float64{1, 1, 1, 1})
	for i := range r.Count {
		var one [MaxRotors]float64
		one[i] = 1
		thrust, torque := r.Wrench(one)
		effect.SetCol(i, []float64{thrust, torque.X, torque.Y, torque.Z})
	}
	var inverse mat.Dense
	if err := inverse.Solve(effect, each); err != nil || !(mat.Min(inverse.ColView(0)) > 0) {
		return mixer, errLayout
	}
	for i := range r.Count {
		mixer[i] = Mix{inverse.At(i, 0), inverse.At(i, 1), inverse.At(i, 2), inverse.At(i, 3)}
	}
	return mixer, nil
}
