package sim

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Sprung is a part of the vehicle that twists against the rotors, in roll and
// pitch: a payload on a soft mount or, if the IMU is on it, the middle of a
// flexible frame. The zero value is a rigid vehicle.
type Sprung struct {
	Share      float64 // of the airframe's inertia
	Frequency  float64 // Hz, of the mode in free flight
	Damping    float64 // of that mode, as a share of critical
	CarriesIMU bool
}

const (
	maxSprungShare     = 0.9
	maxSprungFrequency = 60 // Hz: a substep of 1 ms gives it to 1%
)

func (s Sprung) validate() error {
	valid := flight.Between(s.Share, math.SmallestNonzeroFloat32, maxSprungShare) && flight.Between(s.Frequency, 1, maxSprungFrequency) && flight.Between(s.Damping, 0, 1)
	if s != (Sprung{}) && !valid {
		return fmt.Errorf("the sprung part needs a share above 0 and up to %g, a frequency from 1 to %d Hz and a damping from 0 to 1", maxSprungShare, maxSprungFrequency)
	}
	return nil
}

// mount is a [Sprung] part in flight.
type mount struct {
	carriesIMU         bool
	inertia            flight.Axes // kg·m²
	stiffness, damping float64     // 1/s² and 1/s, over that inertia

	twist r3.Vec // rad, body: of the part, from the frame
	rate  r3.Vec // rad/s, body: its own, in roll and pitch
}

// newMount takes the part's inertia out of the plant's.
func newMount(s Sprung, p *plant) *mount {
	mode := 2 * math.Pi * s.Frequency
	m := &mount{
		carriesIMU: s.CarriesIMU, inertia: flight.Axes{s.Share * p.inertia.xx, s.Share * p.inertia.yy},
		stiffness: (1 - s.Share) * mode * mode, damping: (1 - s.Share) * 2 * s.Damping * mode,
	}
	p.inertia.xx -= m.inertia[0]
	p.inertia.yy -= m.inertia[1]
	p.inertia.xy *= 1 - s.Share
	p.inverse = p.inertia.inverted()
	return m
}

func (m *mount) advance(now *instant) (force, torque r3.Vec) {
	twisting := m.twisting(now.startRate)
	m.twist = flight.AddScaled(m.twist, now.length, twisting)
	restoring := flight.AddScaled(r3.Scale(m.stiffness, m.twist), m.damping, twisting)
	m.rate = flight.AddScaled(m.rate, -now.length, restoring)
	return force, m.inertia.Times(restoring)
}

// twisting returns the part's rate, less the frame's.
func (m *mount) twisting(frameRate r3.Vec) r3.Vec {
	return r3.Sub(m.rate, flight.Horizontal(frameRate))
}
