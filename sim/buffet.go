package sim

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// On real flights about 80% of the error in predicting the moment 50 ms ahead
// survives every learner: 0.8 rad/s² in gentle flight, and 20 on a racer that pulls
// 2 g at 17 m/s. Buffeting is that part, as noise that grows with thrust and airspeed.
const (
	buffetTime  = 0.03 // s, over which it is correlated
	buffetSpeed = 5    // m/s, at which it has doubled; it grows with the square
	buffetYaw   = 0.3  // of roll and pitch, since thrust has no lever about its own axis
)

// buffet is the force and moment that no model foresees.
type buffet struct {
	on                      bool
	random                  *rand.Rand
	decay, innovation       float64 // of the noise, in a step
	force                   float64 // N, RMS in a still hover
	torque                  r3.Vec  // N·m, likewise
	hoverPower              float64 // the sum of the rotors' speeds squared
	forceNoise, torqueNoise r3.Vec  // body, each of RMS 1
}

func newBuffet(a *flight.Airframe, seed uint64, period float64) buffet {
	moment, hover, decay := a.Aero.BuffetMoment, a.HoverSpeed(), math.Exp(-period/buffetTime)
	return buffet{
		on: moment > 0 || a.Aero.BuffetForce > 0, random: buffetStream.random(seed), decay: decay, innovation: math.Sqrt(1 - decay*decay),
		force: a.Mass * a.Aero.BuffetForce, torque: a.Inertia.Times(r3.Vec{X: moment, Y: moment, Z: buffetYaw * moment}),
		hoverPower: float64(a.Rotors.Count) * hover * hover,
	}
}

// advance returns the force, N, and torque, N·m, of the coming step, in the body frame.
func (b *buffet) advance(speed *flight.Motors, airspeed r3.Vec) (force, torque r3.Vec) {
	var power float64
	for _, share := range speed {
		power += share * share
	}
	size := power / b.hoverPower * (1 + r3.Norm2(airspeed)*(1.0/(buffetSpeed*buffetSpeed)))
	if b.force > 0 {
		b.forceNoise = noisy(b.random, r3.Scale(b.decay, b.forceNoise), b.innovation)
	}
	b.torqueNoise = noisy(b.random, r3.Scale(b.decay, b.torqueNoise), b.innovation)
	return r3.Scale(size*b.force, b.forceNoise), r3.Scale(size, flight.AxesOf(b.torque).Times(b.torqueNoise))
}
