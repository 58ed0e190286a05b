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
	whole     []share
	without   [flight.MaxRotors][]share // for each rotor that the vehicle could lose
	shares    []share                   // in use
	lost      int                       // −1 for none
	twin      int                       // of the lost rotor, or −1
	low, high float64                   // N, of one rotor
}

// share is a working rotor's row of the mixer.
type share struct {
	flight.Mix
	rotor int
}

// New fails if the rotors cannot hold the vehicle level.
func New(rotors flight.Rotors) (Allocator, error) {
	mixer, err := rotors.Mixer()
	if err != nil {
		return Allocator{}, fmt.Errorf("the rotors %w", err)
	}
	a := Allocator{rotors: rotors, lost: -1, low: rotors.Thrust(rotors.MinSpeed / rotors.MaxSpeed), high: rotors.MaxThrust}
	for i, mix := range mixer[:rotors.Count] {
		a.whole = append(a.whole, share{mix, i})
		a.without[i] = sharesWithout(&rotors, i)
	}
	a.shares = a.whole
	return a, nil
}

// CanLose reports whether the others could hold the vehicle up and level without this rotor.
func (a *Allocator) CanLose(rotor int) bool { return a.without[rotor] != nil }

// Lose shares everything among the other rotors, or with −1 among all again. The lost
// rotor is still given an even share, so that if it works after all, that will show. Of a
// coaxial pair both get the command of the one that is left, so it matters little which was lost.
func (a *Allocator) Lose(rotor int) {
	a.lost, a.shares = rotor, a.whole
	if rotor >= 0 {
		a.shares, a.twin = a.without[rotor], twinOf(&a.rotors, rotor)
	}
}

// Allocate returns the motors with what they really deliver, and whether thrust,
// roll or pitch fell short. It raises the thrust to make room for torque only if
// boost is set: on the ground that could lift the vehicle unasked.
func (a *Allocator) Allocate(thrust float64, torque r3.Vec, boost bool) (cmd flight.Command, saturated bool) {
	var tilt, thrusts [flight.MaxRotors]float64
	fits := true
	for _, s := range a.shares {
		tilt[s.rotor] = s.Roll*torque.X + s.Pitch*torque.Y
		thrusts[s.rotor] = thrust*s.Thrust + tilt[s.rotor]
		fits = fits && thrusts[s.rotor] >= a.low && thrusts[s.rotor] <= a.high
	}
	if !fits {
		a.desaturate(&thrusts, &tilt, thrust, boost)
	}

	// Without one of its rotors, a vehicle's thrust alone has a yaw torque.
	_, given := a.rotors.Wrench(thrusts)
	yaw := torque.Z - given.Z
	for _, s := range a.shares {
		if with := thrusts[s.rotor] + yaw*s.Yaw; with < a.low || with > a.high {
			yaw = (flight.Clamp(with, a.low, a.high) - thrusts[s.rotor]) / s.Yaw
		}
	}
	for _, s := range a.shares {
		thrusts[s.rotor] += yaw * s.Yaw
		cmd.Motors[s.rotor] = min(1, a.rotors.Speed(thrusts[s.rotor]))
	}
	cmd.Thrust, cmd.Torque = a.rotors.Wrench(thrusts)
	switch {
	case a.lost < 0:
	case a.twin >= 0:
		cmd.Motors[a.lost] = cmd.Motors[a.twin]
	default:
		cmd.Motors[a.lost] = min(1, a.rotors.Speed(cmd.Thrust/float64(a.rotors.Count)))
	}
	return cmd, !fits
}

// desaturate moves the thrust to make room for roll and pitch, and scales those down if that is not enough.
func (a *Allocator) desaturate(thrusts, tilt *[flight.MaxRotors]float64, thrust float64, boost bool) {
	// Each pair of rotors bounds the torque: one at its floor, the other at its ceiling.
	scale := 1.0
	for _, lower := range a.shares {
		for _, upper := range a.shares {
			room := a.high*lower.Thrust - a.low*upper.Thrust
			if need := tilt[upper.rotor]*lower.Thrust - tilt[lower.rotor]*upper.Thrust; need*scale > room {
				scale = max(0, room/need)
			}
		}
		if spare := max(0, thrust*lower.Thrust-a.low); !boost && -tilt[lower.rotor]*scale > spare {
			scale = spare / -tilt[lower.rotor]
		}
	}
	for _, s := range a.shares {
		thrust = flight.Clamp(thrust, (a.low-scale*tilt[s.rotor])/s.Thrust, (a.high-scale*tilt[s.rotor])/s.Thrust)
	}
	for _, s := range a.shares {
		thrusts[s.rotor] = flight.Clamp(thrust*s.Thrust+scale*tilt[s.rotor], a.low, a.high)
	}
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
