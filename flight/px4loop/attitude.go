package px4loop

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Pointing returns the attitude that has a heading, rad, and its thrust along an upward one, world.
func Pointing(thrust r3.Vec, yaw float64) flight.Rotation {
	sin, cos := math.Sincos(yaw)
	forward, right := cos*thrust.X+sin*thrust.Y, cos*thrust.Y-sin*thrust.X
	return flight.FromEuler(math.Atan2(right, math.Hypot(forward, thrust.Z)), math.Atan2(-forward, -thrust.Z), yaw)
}

// Rate returns the body rate, rad/s, that the attitude loop asks for. It is proportional, with
// the tilt before the heading (Brescianini, Hehn and D'Andrea, 2013). Its only feed-forward is
// the rate about the vertical, rad/s, which may be free.
func (g *Gains) Rate(attitude, target flight.Rotation, yawRate float64) r3.Vec {
	const leastWeight = 1e-4
	// The offset is a tilt, and then a twist about the thrust.
	offset := attitude.To(target)
	twist := offset.Twist()
	weight := flight.Clamp(g.YawWeight, 0, 1)
	offset = offset.Mul(flight.Exp(r3.Vec{Z: (weight - 1) * twist}))

	attitudeError := r3.Scale(math.Copysign(2, offset.Real), r3.Vec{X: offset.Imag, Y: offset.Jmag, Z: offset.Kmag / max(weight, leastWeight)})
	return g.RateLimit.Clamp(r3.Add(g.Attitude.Times(attitudeError), attitude.ToBody(r3.Vec{Z: Or(yawRate, 0)})))
}
