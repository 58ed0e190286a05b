// Package filter holds the small linear filters that laws and estimators share.
// Each takes its time step at every call, since samples do not come evenly.
package filter

import "gonum.org/v1/gonum/spatial/r3"

// Approach returns the share of the way to its input that a first-order lag
// covers in dt. It is 1−exp(−dt/lag), without the cost of the exponential.
func Approach(dt, lag float64) float64 {
	if share := dt / (lag + dt/2); share < 1 {
		return share
	}
	return 1
}

// Butterworth is the damping of a second-order filter with no peak.
const Butterworth = 0.7071

// SecondOrder is one step of a second-order low-pass filter, by the trapezoid
// rule, which is stable at any step. One serves any number of signals.
type SecondOrder struct{ keep, pull, halfStep float64 }

// NewSecondOrder takes the bandwidth in rad/s.
func NewSecondOrder(dt, bandwidth, damping float64) SecondOrder {
	w := bandwidth * dt
	loss := damping*w + w*w/4
	scale := 1 / (1 + loss)
	return SecondOrder{keep: (1 - loss) * scale, pull: bandwidth * w * scale, halfStep: dt / 2}
}

// Smoothed is a low-passed signal with its rate of change.
type Smoothed struct{ Value, Rate float64 }

// Follow takes the next input.
func (s *Smoothed) Follow(f SecondOrder, input float64) {
	rate := f.keep*s.Rate + f.pull*(input-s.Value)
	s.Value += f.halfStep * (s.Rate + rate)
	s.Rate = rate
}

// SmoothedVec is [Smoothed] for a vector.
type SmoothedVec [3]Smoothed

// Follow takes the next input.
func (s *SmoothedVec) Follow(f SecondOrder, input r3.Vec) {
	s[0].Follow(f, input.X)
	s[1].Follow(f, input.Y)
	s[2].Follow(f, input.Z)
}

// Value returns the low-passed signal.
func (s *SmoothedVec) Value() r3.Vec { return r3.Vec{X: s[0].Value, Y: s[1].Value, Z: s[2].Value} }

// Rate returns its rate of change.
func (s *SmoothedVec) Rate() r3.Vec { return r3.Vec{X: s[0].Rate, Y: s[1].Rate, Z: s[2].Rate} }

// Rest sets the filter as if its input had always been at.
func (s *SmoothedVec) Rest(at r3.Vec) { *s = SmoothedVec{{Value: at.X}, {Value: at.Y}, {Value: at.Z}} }

// Band is one step of a band-pass filter that falls off twice over on both sides.
type Band struct {
	low, high SecondOrder
	lag       float64 // s, of low
}

// NewBand takes the two corners in rad/s.
func NewBand(dt, low, high float64) Band {
	return Band{NewSecondOrder(dt, low, Butterworth), NewSecondOrder(dt, high, Butterworth), 2*Butterworth/low - dt/2}
}

// BandPass is the state of a vector in a [Band].
type BandPass struct{ slow, passed SmoothedVec }

// Pass takes the next input.
func (b *BandPass) Pass(f *Band, input r3.Vec) r3.Vec {
	b.slow.Follow(f.low, input)
	// Adding the slow part's rate makes up for its lag, so that a ramp is taken out too.
	slow := r3.Add(b.slow.Value(), r3.Scale(f.lag, b.slow.Rate()))
	b.passed.Follow(f.high, r3.Sub(input, slow))
	return b.passed.Value()
}

// Rest sets the filter as if its input had always been at.
func (b *BandPass) Rest(at r3.Vec) {
	b.slow.Rest(at)
	b.passed.Rest(r3.Vec{})
}
