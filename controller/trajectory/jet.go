package trajectory

import "math"

// jet is a function of time at one instant: its value and four derivatives.
// Arithmetic on jets differentiates exactly.
type jet [5]float64

// The orders of a motion's derivatives.
const (
	position = iota
	velocity
	acceleration
	jerk
)

func (a jet) add(b jet) jet {
	return jet{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]}
}

func (a jet) scale(k float64) jet { return jet{k * a[0], k * a[1], k * a[2], k * a[3], k * a[4]} }

// mul is Leibniz's rule.
func (a jet) mul(b jet) jet {
	return jet{
		a[0] * b[0],
		a[1]*b[0] + a[0]*b[1],
		a[2]*b[0] + 2*a[1]*b[1] + a[0]*b[2],
		a[3]*b[0] + 3*(a[2]*b[1]+a[1]*b[2]) + a[0]*b[3],
		a[4]*b[0] + 4*(a[3]*b[1]+a[1]*b[3]) + 6*a[2]*b[2] + a[0]*b[4],
	}
}

// rate returns the derivative of a, whose own last derivative is not known.
func (a jet) rate() jet { return jet{a[1], a[2], a[3], a[4]} }

// sincos is Faà di Bruno's formula for the sine and cosine of a.
func (a jet) sincos() (sin, cos jet) {
	s, c := math.Sincos(a[0])
	square := a[1] * a[1]
	along := jet{0, a[1], a[2], a[3] - square*a[1], a[4] - 6*square*a[2]}
	across := jet{1, 0, -square, -3 * a[1] * a[2], square*square - 3*a[2]*a[2] - 4*a[1]*a[3]}
	return across.scale(s).add(along.scale(c)), across.scale(c).add(along.scale(-s))
}

// sine is amplitude × sin(frequency × t + phase), with the frequency in rad/s.
type sine struct{ amplitude, frequency, phase float64 }

func (s sine) at(t float64) jet {
	sin, cos := math.Sincos(s.frequency*t + s.phase)
	w, w2 := s.frequency, s.frequency*s.frequency
	return jet{sin, w * cos, -w2 * sin, -w2 * w * cos, w2 * w2 * sin}.scale(s.amplitude)
}

// The largest first and second derivatives of a step that takes one second.
const (
	stepSpeed = 315.0 / 128
	stepAccel = 9.372
)

// step rises from 0 at time 0 to 1 at time length, with four derivatives that
// are zero at both ends. Its slope is 630 x⁴ (1 − x)⁴.
func step(t, length float64) jet {
	switch {
	case t <= 0:
		return jet{}
	case t >= length:
		return jet{1}
	}
	x := t / length
	bump := jet{x * (1 - x), (1 - 2*x) / length, -2 / (length * length)}
	bump = bump.mul(bump)
	slope := bump.mul(bump).scale(630 / length)
	value := x * x * x * x * x * (126 + x*(-420+x*(540+x*(-315+x*70))))
	return jet{value, slope[0], slope[1], slope[2], slope[3]}
}

// ramp is the integral of [step], for times from 0 to length.
func ramp(t, length float64) jet {
	x, slope := t/length, step(t, length)
	cube := x * x * x
	return jet{length * cube * cube * (21 + x*(-60+x*(67.5+x*(-35+x*7)))), slope[0], slope[1], slope[2], slope[3]}
}
