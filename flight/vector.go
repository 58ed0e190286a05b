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
