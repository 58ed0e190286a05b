// Package allocation turns a thrust and a torque into the speeds of any set of rotors.
package allocation

import (
	"fmt"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Allocator shares a thrust and a torque among the rotors. When they cannot
// give it all, it gives up yaw first, then thrust, and roll and pitch last.
type Allocator struct {
	rotors    flight.Rotors
	share     []flight.Mix
	low, high float64 // N, of one rotor
}

// New fails if the rotors cannot hold the vehicle level.
func New(rotors flight.Rotors) (Allocator, error) {
	mixer, err := rotors.Mixer()
	if err != nil {
		return Allocator{}, fmt.Errorf("the rotors %w", err)
	}
	return Allocator{rotors: rotors, share: mixer[:rotors.Count], low: rotors.Thrust(rotors.MinSpeed / rotors.MaxSpeed), high: rotors.MaxThrust}, nil
}

// Allocate returns the motors with what they really deliver, and whether thrust,
// roll or pitch fell short. It raises the thrust to make room for torque only if
// boost is set: on the ground that could lift the vehicle unasked.
func (a *Allocator) Allocate(thrust float64, torque r3.Vec, boost bool) (cmd flight.Command, saturated bool) {
	var tilt [flight.MaxRotors]float64
	for i, s := range a.share {
		tilt[i] = s.Roll*torque.X + s.Pitch*torque.Y
	}
	// Each pair of rotors bounds the torque: one at its floor, the other at its ceiling.
	scale := 1.0
	for i, lower := range a.share {
		for j, upper := range a.share {
			room := a.high*lower.Thrust - a.low*upper.Thrust
			if need := tilt[j]*lower.Thrust - tilt[i]*upper.Thrust; need*scale > room {
				scale = max(0, room/need)
			}
		}
		if spare := max(0, thrust*lower.Thrust-a.low); !boost && -tilt[i]*scale > spare {
			scale = spare / -tilt[i]
		}
	}
	total := thrust
	for i, s := range a.share {
		total = flight.Clamp(total, (a.low-scale*tilt[i])/s.Thrust, (a.high-scale*tilt[i])/s.Thrust)
	}

	var thrusts [flight.MaxRotors]float64
	yaw := torque.Z
	for i, s := range a.share {
		thrusts[i] = flight.Clamp(total*s.Thrust+scale*tilt[i], a.low, a.high)
		if with := thrusts[i] + yaw*s.Yaw; with < a.low || with > a.high {
			yaw = (flight.Clamp(with, a.low, a.high) - thrusts[i]) / s.Yaw
		}
	}
	for i, s := range a.share {
		thrusts[i] += yaw * s.Yaw
		cmd.Motors[i] = min(1, a.rotors.Speed(thrusts[i]))
	}
	cmd.Thrust, cmd.Torque = a.rotors.Wrench(thrusts)
	return cmd, scale < 1 || total != thrust
}

// Authority returns the largest torque about each axis at a thrust, N·m, if the
// collective may move to make room for roll and pitch.
func (a *Allocator) Authority(thrust float64) (torque flight.Axes) {
	for axis := range torque {
		var wanted flight.Axes
		wanted[axis] = 1e9
		cmd, _ := a.Allocate(thrust, wanted.Vec(), true)
		torque[axis] = flight.AxesOf(cmd.Torque)[axis]
	}
	return torque
}
