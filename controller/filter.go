package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// approach returns the share of the way to its input that a first-order lag
// covers in dt. It is 1−exp(−dt/lag), without the cost of the exponential.
func approach(dt, lag float64) float64 { return min(1, dt/(lag+dt/2)) }

// toward moves from a share of the way to goal.
func toward(from, goal r3.Vec, share float64) r3.Vec {
	return r3.Add(from, r3.Scale(share, r3.Sub(goal, from)))
}

// addScaled returns a + k·b.
func addScaled(a r3.Vec, k float64, b r3.Vec) r3.Vec { return r3.Add(a, r3.Scale(k, b)) }

func clamp(x, low, high float64) float64 { return max(low, min(high, x)) }

// clampAxes holds each component of v within ± its limit.
func clampAxes(v r3.Vec, limit flight.Axes) r3.Vec {
	return r3.Vec{X: clamp(v.X, -limit[0], limit[0]), Y: clamp(v.Y, -limit[1], limit[1]), Z: clamp(v.Z, -limit[2], limit[2])}
}

func length(v r3.Vec) float64 { return math.Sqrt(r3.Norm2(v)) }

// shorten scales v down to the given length if it is longer.
func shorten(v r3.Vec, limit float64) r3.Vec {
	if l := length(v); l > limit {
		return r3.Scale(limit/l, v)
	}
	return v
}

func horizontal(v r3.Vec) r3.Vec { return r3.Vec{X: v.X, Y: v.Y} }

// secondOrder is one step of a second-order low-pass filter, by the trapezoid
// rule, which is stable at any step. One serves any number of signals.
type secondOrder struct{ keep, pull, halfStep float64 }

// newSecondOrder takes the bandwidth in rad/s.
func newSecondOrder(dt, bandwidth, damping float64) secondOrder {
	w := bandwidth * dt
	loss := damping*w + w*w/4
	return secondOrder{keep: (1 - loss) / (1 + loss), pull: bandwidth * w / (1 + loss), halfStep: dt / 2}
}

// smoothed is a low-passed signal with its rate of change.
type smoothed struct{ value, rate float64 }

func (s *smoothed) follow(f secondOrder, input float64) {
	rate := f.keep*s.rate + f.pull*(input-s.value)
	s.value += f.halfStep * (s.rate + rate)
	s.rate = rate
}

type smoothedVec [3]smoothed

func (s *smoothedVec) follow(f secondOrder, input r3.Vec) {
	s[0].follow(f, input.X)
	s[1].follow(f, input.Y)
	s[2].follow(f, input.Z)
}

func (s *smoothedVec) value() r3.Vec { return r3.Vec{X: s[0].value, Y: s[1].value, Z: s[2].value} }
func (s *smoothedVec) rate() r3.Vec  { return r3.Vec{X: s[0].rate, Y: s[1].rate, Z: s[2].rate} }

func (s *smoothedVec) rest(at r3.Vec) { *s = smoothedVec{{value: at.X}, {value: at.Y}, {value: at.Z}} }

// band is one step of a band-pass filter with a gain of 1 at its centre.
type band struct {
	secondOrder
	washout, scale float64
}

// newBand takes the centre, and a second, lower corner that steepens the low side, in rad/s.
func newBand(dt, centre, corner float64) band {
	const damping = 0.7
	return band{newSecondOrder(dt, centre, damping), approach(dt, 1/corner), 2 * damping / centre}
}

// bandPass is the state of one signal in a band.
type bandPass struct {
	mean float64
	smoothed
}

func (b *bandPass) pass(f *band, input float64) float64 {
	b.mean += f.washout * (input - b.mean)
	b.follow(f.secondOrder, input-b.mean)
	return b.rate * f.scale
}
