package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Lever finds where the accelerometer sits. Away from the centre of mass it feels
// angular acceleration, so a law that tilts against what it feels would close a loop on itself.
//
// Gusts and vibration move both sensors at once, so the fit looks only at the probe's own tones.
type Lever struct {
	Arm    r3.Vec  // m, body: from the centre of mass
	StdDev float64 // m: the standard deviation of its height, which is what closes that loop

	low, high    float64 // rad/s: the probe's band
	spread       float64 // m: the standard deviation before the flight
	force, accel filter.BandPass
	// How much of each tone, in each of its two phases, the two signals have held.
	felt, turned [2 * tones]r3.Vec
	started      bool
}

// NewLever expects the accelerometer to be within about a sixth of the rotors' arm, m.
func NewLever(p *Plant, arm float64) Lever {
	l := Lever{spread: arm / 6, StdDev: arm / 6}
	l.low, l.high = p.ProbeBand()
	return l
}

// Remove returns a specific force, m/s², without the part that comes of turning.
func (l *Lever) Remove(force, rate, accel r3.Vec) r3.Vec {
	return r3.Sub(force, r3.Add(r3.Cross(accel, l.Arm), r3.Cross(rate, r3.Cross(rate, l.Arm))))
}

// Learn takes a step of a probe: the specific force less the modelled thrust, and the angular acceleration.
func (l *Lever) Learn(dt float64, probe *Probe, force, accel r3.Vec) {
	if !l.started {
		l.started = true
		l.force.Rest(force)
	}
	band := filter.NewBand(dt, l.low/2, 2*l.high)
	force, accel = l.force.Pass(&band, force), l.accel.Pass(&band, accel)

	// The axes have different tones, so each part of the arm has its own sums.
	var correlation, strength r3.Vec
	var misfit float64
	for i, wave := range probe.waves {
		felt, turned := flight.AddScaled(l.felt[i], dt*wave, force), flight.AddScaled(l.turned[i], dt*wave, accel)
		l.felt[i], l.turned[i] = felt, turned
		all := r3.Norm2(turned)
		correlation = r3.Add(correlation, r3.Cross(felt, turned))
		strength = r3.Add(strength, r3.Sub(r3.Vec{X: all, Y: all, Z: all}, flight.AxesOf(turned).Times(turned)))
		misfit += r3.Norm2(r3.Sub(felt, r3.Cross(turned, l.Arm)))
	}
	// Until the tones have been told apart, their sums are mostly the same few numbers.
	independent := min(1, probe.elapsed/longestProbe)
	noise := (misfit/float64(3*len(probe.waves)) + 1e-9) / (independent * independent)
	prior := noise / (l.spread * l.spread)
	information := flight.AxesOf(r3.Add(strength, r3.Vec{X: prior, Y: prior, Z: prior}))
	l.Arm, l.StdDev = flight.Shorten(information.Divide(correlation), 4*l.spread), math.Sqrt(noise/information[2])
}
