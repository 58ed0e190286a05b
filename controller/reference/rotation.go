package reference

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// motorShare is the motors' lag times the bandwidth of a rate loop that is well damped.
const motorShare = 0.4

// rotation is the ideal vehicle under PX4's attitude and rate loops.
type rotation struct {
	attitude flight.Rotation
	rate     lags // rad/s, body
}

func newRotation(attitude flight.Rotation, rate r3.Vec) rotation {
	return rotation{attitude: attitude, rate: resting(rate)}
}

// turn changes the heading, rad.
func (r *rotation) turn(by float64) { r.attitude = flight.Exp(r3.Vec{Z: by}).Mul(r.attitude) }

// step flies to a target, with a rate about the vertical, rad/s, that may be free.
func (r *rotation) step(v *Vehicle, dt float64, target flight.Rotation, yawRate float64) flight.Setpoint {
	asked := flight.AxesOf(v.gains.Rate(r.attitude, target, yawRate))
	// PX4 would turn on too fast to stop in time. How far it then overshoots depends on much that is not known.
	if twist := r.attitude.To(target).Twist(); math.IsNaN(yawRate) || yawRate == 0 {
		stoppable := math.Sqrt(2 * v.yawAccel * math.Abs(twist))
		asked[2] = flight.Clamp(asked[2], -stoppable, stoppable)
	}
	reach := v.yawAccel / v.rateLoop[2]
	asked[2] = flight.Clamp(asked[2], r.rate[2][0]-reach, r.rate[2][0]+reach)

	before, steps := r.rate.derivative(1), math.Ceil(dt/substep)
	for range int(steps) {
		for axis, bandwidth := range v.rateLoop {
			r.rate[axis].follow(dt/steps, asked[axis], 1/bandwidth, motorShare/(bandwidth*bandwidth))
		}
		r.attitude = r.attitude.Mul(flight.Exp(r3.Scale(dt/steps, r.rate.derivative(0))))
	}
	r.attitude = r.attitude.Unit()
	sp := flight.Setpoint{Hold: flight.HoldAttitude, Attitude: r.attitude, Rate: r.rate.derivative(0), AngularAccel: r.rate.derivative(1)}
	if dt > 0 {
		sp.AngularJerk = r3.Scale(1/dt, r3.Sub(sp.AngularAccel, before))
	}
	return sp
}
