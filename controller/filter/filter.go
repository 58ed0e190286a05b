// Package filter holds the small linear filters that laws and estimators share.
// Each takes its time step at every call, since samples do not come evenly.
package filter

import "gonum.org/v1/gonum/spatial/r3"

// Approach returns the share of the way to its input that a first-order lag
// covers in dt. It is 1−exp(−dt/lag), without the cost of the exponential.
func Approach(dt, lag float64) float64 { return min(1, dt/(lag+dt/2)) }

// SecondOrder is one step of a second-order low-pass filter, by the trapezoid
// rule, which is stable at any step. One serves any number of signals.
type SecondOrder struct{ keep, pull, halfStep float64 }

// NewSecondOrder takes the bandwidth in rad/s.
func NewSecondOrder(dt, bandwidth, damping float64) SecondOrder {
	w := bandwidth * dt
	loss := damping*w + w*w/4
	return SecondOrder{keep: (1 - loss) / (1 + loss), pull: bandwidth * w / (1 + loss), halfStep: dt / 2}
}

// Smoothed is a low-passed signal with its rate of change.
type Smoothed struct{ Value, Rate float64 }

func (s *Smoothed) Follow(f SecondOrder, input float64) {
	rate := f.keep*s.Rate + f.pull*(input-s.Value)
	s.Value += f.halfStep * (s.Rate + rate)
	s.Rate = rate
}

type SmoothedVec [3]Smoothed

func (s *SmoothedVec) Follow(f SecondOrder, input r3.Vec) {
	s[0].Follow(f, input.X)
	s[1].Follow(f, input.Y)
	s[2].Follow(f, input.Z)
}

func (s *SmoothedVec) Value() r3.Vec { return r3.Vec{X: s[0].Value, Y: s[1].Value, Z: s[2].Value} }
func (s *SmoothedVec) Rate() r3.Vec  { return r3.Vec{X: s[0].Rate, Y: s[1].Rate, Z: s[2].Rate} }

func (s *SmoothedVec) Rest(at r3.Vec) { *s = SmoothedVec{{Value: at.X}, {Value: at.Y}, {Value: at.Z}} }

// Band is one step of a band-pass filter with a gain of 1 at its centre.
type Band struct {
	SecondOrder
	washout, scale float64
}

// NewBand takes the centre, and a second, lower corner that steepens the low side, in rad/s.
func NewBand(dt, centre, corner float64) Band {
	const damping = 0.7
	return Band{NewSecondOrder(dt, centre, damping), Approach(dt, 1/corner), 2 * damping / centre}
}

// BandPass is the state of one signal in a band.
type BandPass struct {
	Mean float64
	Smoothed
}

func (b *BandPass) Pass(f *Band, input float64) float64 {
	b.Mean += f.washout * (input - b.Mean)
	b.Follow(f.SecondOrder, input-b.Mean)
	return b.Rate * f.scale
}
