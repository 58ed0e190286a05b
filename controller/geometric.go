package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// target is what the attitude law follows, with derivatives in its own body frame.
type target struct {
	attitude flight.Rotation
	rate     r3.Vec  // rad/s
	accel    r3.Vec  // rad/s²
	jerk     r3.Vec  // rad/s³
	thrust   float64 // m/s²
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

// gyroscopic returns the angular acceleration that a torque must add for a
// spinning body to keep its rate, rad/s².
func gyroscopic(inertia flight.Axes, rate r3.Vec) r3.Vec {
	return inertia.Divide(r3.Cross(rate, inertia.Times(rate)))
}

// handover hides a step in the target, by letting the difference die away.
type handover struct {
	active bool
	turn   filter.SmoothedVec // rad, world
	thrust filter.Smoothed    // m/s²
}

// begin makes the next target start where another left off.
func (h *handover) begin(next, from *target) {
	turn := flight.AxesOf(from.attitude.Mul(next.attitude.Inverse()).Log())
	rate := flight.AxesOf(r3.Sub(from.attitude.ToWorld(from.rate), next.attitude.ToWorld(next.rate)))
	for i := range h.turn {
		h.turn[i] = filter.Smoothed{Value: turn[i], Rate: rate[i]}
	}
	h.active, h.thrust = true, filter.Smoothed{Value: from.thrust - next.thrust}
}

func (h *handover) apply(dt float64, t *target) {
	if !h.active {
		return
	}
	const bandwidth = 7 // rad/s: a step of 10° then asks for less than half a radian a second
	turn, rate := h.turn.Value(), h.turn.Rate()
	decay := filter.NewSecondOrder(dt, bandwidth, 1)
	h.turn.Follow(decay, r3.Vec{})
	t.attitude = flight.Exp(turn).Mul(t.attitude)
	t.rate = r3.Add(t.rate, t.attitude.ToBody(rate))
	t.thrust = max(0, t.thrust+h.thrust.Value)
	h.thrust.Follow(decay, 0)
	h.active = r3.Norm2(turn)+r3.Norm2(rate)+h.thrust.Value*h.thrust.Value > 1e-12
}
