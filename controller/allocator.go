package controller

import (
	"errors"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// allocator shares a thrust and a torque among the rotors. When they cannot
// give it all, it gives up yaw first, then thrust, and roll and pitch last.
type allocator struct {
	rotors    flight.Rotors
	share     [4]struct{ thrust, roll, pitch, yaw float64 } // N of each rotor, per N or N·m
	low, high float64                                       // N, of one rotor
}

func newAllocator(rotors flight.Rotors) (allocator, error) {
	effect := mat.NewDense(4, 4, nil)
	for i := range 4 {
		var one [4]float64
		one[i] = 1
		thrust, torque := rotors.Wrench(one)
		effect.SetCol(i, []float64{thrust, torque.X, torque.Y, torque.Z})
	}
	var inverse mat.Dense
	err := inverse.Inverse(effect)
	if err != nil || mat.Min(inverse.ColView(0)) <= 0 {
		return allocator{}, errors.New("the rotors' positions cannot hold the vehicle level: they must surround the centre of mass")
	}
	a := allocator{rotors: rotors, low: rotors.Thrust(rotors.MinSpeed / rotors.MaxSpeed), high: rotors.MaxThrust}
	for i := range a.share {
		s := &a.share[i]
		s.thrust, s.roll, s.pitch, s.yaw = inverse.At(i, 0), inverse.At(i, 1), inverse.At(i, 2), inverse.At(i, 3)
	}
	return a, nil
}

// allocate returns the motors with what they really deliver, and whether thrust,
// roll or pitch fell short. It raises the thrust to make room for torque only if
// boost is set: on the ground that could lift the vehicle unasked.
func (a *allocator) allocate(thrust float64, torque r3.Vec, boost bool) (cmd flight.Command, saturated bool) {
	var tilt [4]float64
	for i, s := range a.share {
		tilt[i] = s.roll*torque.X + s.pitch*torque.Y
	}
	// Each pair of rotors bounds the torque: one at its floor, the other at its ceiling.
	scale := 1.0
	for i, lower := range a.share {
		for j, upper := range a.share {
			room := a.high*lower.thrust - a.low*upper.thrust
			if need := tilt[j]*lower.thrust - tilt[i]*upper.thrust; need*scale > room {
				scale = max(0, room/need)
			}
		}
		if spare := max(0, thrust*lower.thrust-a.low); !boost && -tilt[i]*scale > spare {
			scale = spare / -tilt[i]
		}
	}
	total := thrust
	for i, s := range a.share {
		total = clamp(total, (a.low-scale*tilt[i])/s.thrust, (a.high-scale*tilt[i])/s.thrust)
	}

	var thrusts [4]float64
	yaw := torque.Z
	for i, s := range a.share {
		thrusts[i] = clamp(total*s.thrust+scale*tilt[i], a.low, a.high)
		if with := thrusts[i] + yaw*s.yaw; with < a.low || with > a.high {
			yaw = (clamp(with, a.low, a.high) - thrusts[i]) / s.yaw
		}
	}
	for i, s := range a.share {
		thrusts[i] += yaw * s.yaw
		cmd.Motors[i] = min(1, a.rotors.Speed(thrusts[i]))
	}
	cmd.Thrust, cmd.Torque = a.rotors.Wrench(thrusts)
	return cmd, scale < 1 || total != thrust
}

// authority returns the largest torque about each axis at a thrust, N·m, if the
// collective may move to make room for roll and pitch.
func (a *allocator) authority(thrust float64) (torque flight.Axes) {
	for axis := range torque {
		var wanted flight.Axes
		wanted[axis] = 1e9
		cmd, _ := a.allocate(thrust, wanted.Vec(), true)
		torque[axis] = flight.AxesOf(cmd.Torque)[axis]
	}
	return torque
}
