package flight

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// Gravity is the acceleration of free fall, m/s².
const Gravity = 9.81

// Degree is one degree in radians.
const Degree = math.Pi / 180

// Axes holds one number for each of x, y and z, such as a gain or the diagonal
// of an inertia.
type Axes [3]float64

// AxesOf returns the components of v.
func AxesOf(v r3.Vec) Axes { return Axes{v.X, v.Y, v.Z} }

// Vec returns a as a vector.
func (a Axes) Vec() r3.Vec { return r3.Vec{X: a[0], Y: a[1], Z: a[2]} }

// Times multiplies each component of v by its number in a.
func (a Axes) Times(v r3.Vec) r3.Vec { return r3.Vec{X: a[0] * v.X, Y: a[1] * v.Y, Z: a[2] * v.Z} }

// Divide divides each component of v by its number in a.
func (a Axes) Divide(v r3.Vec) r3.Vec { return r3.Vec{X: v.X / a[0], Y: v.Y / a[1], Z: v.Z / a[2]} }

// Finite reports whether no component of v is NaN or infinite.
func Finite(v r3.Vec) bool { return within(v, math.MaxFloat64) }

// within is false for NaN, since every comparison with it is.
func within(v r3.Vec, bound float64) bool {
	return math.Abs(v.X) <= bound && math.Abs(v.Y) <= bound && math.Abs(v.Z) <= bound
}

// Length returns the Euclidean length of v. It is several times faster than r3.Norm.
func Length(v r3.Vec) float64 { return math.Sqrt(r3.Norm2(v)) }

// AddScaled returns a + k·b.
func AddScaled(a r3.Vec, k float64, b r3.Vec) r3.Vec { return r3.Add(a, r3.Scale(k, b)) }

// Toward moves from a share of the way to goal.
func Toward(from, goal r3.Vec, share float64) r3.Vec {
	return r3.Add(from, r3.Scale(share, r3.Sub(goal, from)))
}

// Shorten scales v down to the given length if it is longer.
func Shorten(v r3.Vec, limit float64) r3.Vec {
	if l := Length(v); l > limit {
		return r3.Scale(limit/l, v)
	}
	return v
}

// Horizontal returns v without its Z.
func Horizontal(v r3.Vec) r3.Vec { return r3.Vec{X: v.X, Y: v.Y} }

// Clamp holds x between low and high.
func Clamp(x, low, high float64) float64 { return max(low, min(high, x)) }

// Clamp holds each component of v within ± its number in a.
func (a Axes) Clamp(v r3.Vec) r3.Vec {
	return r3.Vec{X: Clamp(v.X, -a[0], a[0]), Y: Clamp(v.Y, -a[1], a[1]), Z: Clamp(v.Z, -a[2], a[2])}
}

// Between reports whether x is from low to high. It is false for NaN.
func Between(x, low, high float64) bool { return x >= low && x <= high }
