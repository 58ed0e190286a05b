package flight

import (
	"math"

	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"
)

// Rotation is a unit quaternion that takes body vectors to the world frame.
// Real, Imag, Jmag and Kmag are w, x, y and z. The zero value is not a
// rotation; [Level] is the identity.
type Rotation quat.Number

// Level returns the attitude of a level vehicle that faces north.
func Level() Rotation { return Rotation{Real: 1} }

// Exp returns the rotation by |v| radians about v.
func Exp(v r3.Vec) Rotation {
	angle2 := r3.Norm2(v)
	// The series is exact to rounding here, and spares most ticks a sine.
	cos, scale := 1-angle2/8*(1-angle2/48), 0.5*(1-angle2/24*(1-angle2/80))
	if angle2 > 1e-4 {
		angle := math.Sqrt(angle2)
		scale, cos = math.Sincos(angle / 2)
		scale /= angle
	}
	return Rotation{Real: cos, Imag: scale * v.X, Jmag: scale * v.Y, Kmag: scale * v.Z}
}

// FromEuler returns the attitude reached by yawing, then pitching, then rolling.
func FromEuler(roll, pitch, yaw float64) Rotation {
	return Exp(r3.Vec{Z: yaw}).Mul(Exp(r3.Vec{Y: pitch})).Mul(Exp(r3.Vec{X: roll}))
}

// Log returns the axis of q scaled by its angle, the short way round. It is the
// same for q and −q, and unlike sin(angle) it does not vanish at 180°.
func (q Rotation) Log() r3.Vec {
	axis := r3.Vec{X: q.Imag, Y: q.Jmag, Z: q.Kmag}
	sin := math.Sqrt(r3.Norm2(axis))
	if sin == 0 {
		return r3.Vec{}
	}
	return r3.Scale(math.Copysign(2*math.Atan2(sin, math.Abs(q.Real))/sin, q.Real), axis)
}

// Mul returns q followed by p, with p in q's body frame.
func (q Rotation) Mul(p Rotation) Rotation {
	return Rotation(quat.Mul(quat.Number(q), quat.Number(p)))
}

// Inverse returns the rotation that undoes q.
func (q Rotation) Inverse() Rotation { return Rotation(quat.Conj(quat.Number(q))) }

// Norm returns the length of q, which is 1 for a true rotation.
func (q Rotation) Norm() float64 {
	return math.Sqrt(q.Real*q.Real + q.Imag*q.Imag + q.Jmag*q.Jmag + q.Kmag*q.Kmag)
}

// Unit returns q scaled to length 1.
func (q Rotation) Unit() Rotation { return Rotation(quat.Scale(1/q.Norm(), quat.Number(q))) }

// ToWorld expresses a body vector in the world frame.
func (q Rotation) ToWorld(v r3.Vec) r3.Vec {
	axis := r3.Vec{X: q.Imag, Y: q.Jmag, Z: q.Kmag}
	t := r3.Scale(2, r3.Cross(axis, v))
	return r3.Add(r3.Add(v, r3.Scale(q.Real, t)), r3.Cross(axis, t))
}

// ToBody expresses a world vector in the body frame.
func (q Rotation) ToBody(v r3.Vec) r3.Vec { return q.Inverse().ToWorld(v) }

// Down returns the body's z axis in the world frame. Thrust points against it.
func (q Rotation) Down() r3.Vec {
	w, x, y, z := q.Real, q.Imag, q.Jmag, q.Kmag
	return r3.Vec{X: 2 * (x*z + w*y), Y: 2 * (y*z - w*x), Z: 1 - 2*(x*x+y*y)}
}

// Euler returns the angles that [FromEuler] takes.
func (q Rotation) Euler() (roll, pitch, yaw float64) {
	w, x, y, z := q.Real, q.Imag, q.Jmag, q.Kmag
	roll = math.Atan2(2*(w*x+y*z), 1-2*(x*x+y*y))
	pitch = math.Asin(max(-1, min(1, 2*(w*y-z*x))))
	return roll, pitch, q.Yaw()
}

// Yaw returns the heading of the nose, clockwise from north.
func (q Rotation) Yaw() float64 {
	w, x, y, z := q.Real, q.Imag, q.Jmag, q.Kmag
	return math.Atan2(2*(w*z+x*y), 1-2*(y*y+z*z))
}

// Angle returns how far q turns, from 0 to π.
func (q Rotation) Angle() float64 {
	return 2 * math.Atan2(math.Sqrt(q.Imag*q.Imag+q.Jmag*q.Jmag+q.Kmag*q.Kmag), math.Abs(q.Real))
}

// Tilt returns how far q turns the z axis, from 0 to π.
func (q Rotation) Tilt() float64 {
	return 2 * math.Atan2(math.Sqrt(q.Imag*q.Imag+q.Jmag*q.Jmag), math.Sqrt(q.Real*q.Real+q.Kmag*q.Kmag))
}

// Twist returns what is left of q about z once its tilt is removed, from −π to π.
func (q Rotation) Twist() float64 {
	return math.Remainder(2*math.Atan2(q.Kmag, q.Real), 2*math.Pi)
}

// To returns the rotation from attitude q to attitude p, in q's body frame. Its
// Angle, Tilt and Twist are the attitude, tilt and yaw errors between the two.
func (q Rotation) To(p Rotation) Rotation { return q.Inverse().Mul(p) }
