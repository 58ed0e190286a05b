package flight

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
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

// TorqueScale returns what PX4 divides each torque's column of a mixer by. Yaw's largest share
// becomes 1. The stronger of roll and pitch gets an RMS of 1/√2 over the rotors that take part in it.
func TorqueScale(mixer []Mix) Axes {
	const leastShare = 1e-3 // of a column's length: a rotor with less takes no part
	var roll, pitch []float64
	var yaw float64
	for _, m := range mixer {
		roll, pitch, yaw = append(roll, m.Roll), append(pitch, m.Pitch), max(yaw, m.Yaw)
	}
	var tilt float64
	for _, column := range [][]float64{roll, pitch} {
		length := floats.Norm(column, 2)
		taking := floats.Count(func(share float64) bool { return math.Abs(share) > leastShare*length }, column)
		tilt = max(tilt, length*math.Sqrt(2/float64(taking)))
	}
	return Axes{tilt, tilt, yaw}
}

// TorqueShare returns the torque that these rotors give on each axis when PX4 mixes
// for the rotors told, which are as many, over that when it mixes for these.
func (r *Rotors) TorqueShare(told *Rotors) (Axes, error) {
	var torques [2]Axes
	for n, layout := range []*Rotors{told, r} {
		mixer, err := layout.Mixer()
		if err != nil {
			return Axes{}, err
		}
		for axis, scale := range TorqueScale(mixer[:r.Count]) {
			var thrusts [MaxRotors]float64
			for i, m := range mixer[:r.Count] {
				thrusts[i] = Axes{m.Roll, m.Pitch, m.Yaw}[axis] / scale
			}
			_, torque := r.Wrench(thrusts)
			torques[n][axis] = AxesOf(torque)[axis]
		}
	}
	return AxesOf(torques[1].Divide(torques[0].Vec())), nil
}
