// Package cascade holds the two loops that every law flies on. [Position] turns a
// setpoint into a [Target], and [Attitude] turns that into an angular acceleration.
//
// They are pure. Each takes its gains and its inputs at every step, keeps only its own
// filters and integral, and changes nothing else. The zero value of each is ready to use.
package cascade

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Target is what the attitude loop follows, with derivatives in its own body frame.
type Target struct {
	Attitude flight.Rotation // body to world
	Rate     r3.Vec          // rad/s
	Accel    r3.Vec          // rad/s²
	Jerk     r3.Vec          // rad/s³
	Thrust   float64         // m/s², over the mass
}

// pointThrust returns the attitude whose thrust lies along force, a specific force in the
// world frame with an upward part, and the roll and pitch motion that follows from its two
// derivatives. spin is the rate about the thrust, rad/s, that would keep the yaw constant.
func pointThrust(force, jerk, snap r3.Vec, yaw float64) (t Target, spin float64) {
	size := flight.Length(force)
	down := r3.Scale(-1/size, force)
	across := func(v r3.Vec) r3.Vec { return r3.Scale(-1/size, flight.AddScaled(v, -r3.Dot(v, down), down)) }
	downRate := across(jerk)
	downAccel := flight.AddScaled(across(snap), 2*r3.Dot(jerk, down)/size, downRate)

	tilt := flight.Rotation{Real: 1 + down.Z, Imag: -down.Y, Jmag: down.X}.Unit()
	t.Attitude = tilt.Mul(flight.Exp(r3.Vec{Z: yaw}))
	rate := r3.Cross(down, downRate)
	t.Rate, t.Accel = t.Attitude.ToBody(rate), t.Attitude.ToBody(r3.Cross(down, downAccel))
	return t, -rate.Z / (1 + down.Z)
}

// attitudeError splits the rotation to the target into a tilt and then a twist,
// and returns their angles. Unlike the paper's error it does not vanish at
// 180°, and a large heading error cannot turn the thrust the wrong way.
func attitudeError(offset flight.Rotation) r3.Vec {
	w, x, y, z := offset.Real, offset.Imag, offset.Jmag, offset.Kmag
	upright := math.Sqrt(w*w + z*z)
	if upright < 1e-9 {
		return r3.Scale(-math.Pi, r3.Vec{X: x, Y: y})
	}
	tilt := flight.Rotation{Real: upright, Imag: (w*x - y*z) / upright, Jmag: (w*y + x*z) / upright}.Log()
	return r3.Vec{X: -tilt.X, Y: -tilt.Y, Z: -2 * math.Atan2(z*math.Copysign(1, w), math.Abs(w))}
}

// Transfer makes a change of target bumpless, by letting the difference die away.
type Transfer struct {
	active bool
	turn   filter.SmoothedVec // rad, world
	thrust filter.Smoothed    // m/s²
}

// Begin makes the next target start where another left off.
func (b *Transfer) Begin(next, from *Target) {
	turn := flight.AxesOf(from.Attitude.Mul(next.Attitude.Inverse()).Log())
	rate := flight.AxesOf(r3.Sub(from.Attitude.ToWorld(from.Rate), next.Attitude.ToWorld(next.Rate)))
	for i := range b.turn {
		b.turn[i] = filter.Smoothed{Value: turn[i], Rate: rate[i]}
	}
	b.active, b.thrust = true, filter.Smoothed{Value: from.Thrust - next.Thrust}
}

// Step returns t with what is left of the difference.
func (b *Transfer) Step(dt float64, t Target) Target {
	if !b.active {
		return t
	}
	const (
		bandwidth       = 7  // rad/s: a step of 10° then asks for less than half a radian a second
		thrustBandwidth = 30 // rad/s: a fall must be caught at once
	)
	turn, rate := b.turn.Value(), b.turn.Rate()
	decay := filter.NewSecondOrder(dt, bandwidth, 1)
	b.turn.Follow(decay, r3.Vec{})
	t.Attitude = flight.Exp(turn).Mul(t.Attitude)
	t.Rate = r3.Add(t.Rate, t.Attitude.ToBody(rate))
	t.Thrust = max(0, t.Thrust+b.thrust.Value)
	b.thrust.Follow(filter.NewSecondOrder(dt, thrustBandwidth, 1), 0)
	b.active = r3.Norm2(turn)+r3.Norm2(rate)+b.thrust.Value*b.thrust.Value > 1e-12
	return t
}
