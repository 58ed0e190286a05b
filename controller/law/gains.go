package law

import (
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// The tilt follows the position loop through a first-order filter and a second-order
// one, which give the attitude loop a smooth rate and acceleration to feed forward.
const (
	TiltRolloff = 3    // of the first, over [Gains.TiltFilter]
	TiltDamping = 0.65 // of the second
)

// TiltLag returns the time, s, by which those two filters delay the tilt.
func TiltLag(bandwidth float64) float64 { return (2*TiltDamping + 1.0/TiltRolloff) / bandwidth }

// Gains are the baseline's. They give accelerations of the nominal vehicle.
type Gains struct {
	Axes [3]AxisGains // roll, pitch and yaw

	Position   flight.Axes // 1/s², by world axis
	Velocity   flight.Axes // 1/s
	TiltFilter float64     // rad/s: the bandwidth with which the tilt follows the position loop
}

// Toward moves the attitude loop's gains a share of the way to goal, and the position loop's another.
func (g *Gains) Toward(goal *Gains, attitude, share float64) {
	for axis := range g.Axes {
		g.Axes[axis] = g.Axes[axis].Toward(&goal.Axes[axis], attitude)
		g.Position[axis] += share * (goal.Position[axis] - g.Position[axis])
		g.Velocity[axis] += share * (goal.Velocity[axis] - g.Velocity[axis])
	}
	g.TiltFilter += share * (goal.TiltFilter - g.TiltFilter)
}

// AxisGains are the attitude loop's about one body axis. With e the attitude
// error, the baseline's feedback is
//
//	−(Integral/s + Attitude + (Rate·s + Accel·s²)·F(s))·e
//
// F filters the gyro: a second-order low-pass, then a first-order one.
type AxisGains struct {
	Integral float64 // 1/s³
	Attitude float64 // 1/s²
	Rate     float64 // 1/s; through a rate loop, on top of that loop's own
	Accel    float64 // makes up for the motors' lag

	Cutoff  float64 // rad/s
	Damping float64
	Rolloff float64 // rad/s
}

// Slowed returns gains whose closed loop is factor times as fast, and as well damped.
// Less gain alone would not do: with an integral, that too can be unstable.
func (g AxisGains) Slowed(factor float64) AxisGains {
	// Feedback of acceleration acts as inertia, of which there is now less to move.
	inertia := (1 + factor*g.Accel) / (1 + g.Accel)
	g.Accel *= factor
	g.Rate *= inertia * factor
	g.Attitude *= inertia * factor * factor
	g.Integral *= inertia * factor * factor * factor
	return g
}

// SafeIntegral returns the integral gain whose corner is a share of the attitude
// loop's bandwidth. The air's flapping is an integral too, so it takes up most of that.
func (g *AxisGains) SafeIntegral(estimates *estimate.Estimates, axis int, corner float64) float64 {
	const least = 0.25 // of the whole, since the air holds no trim
	whole := corner * g.Attitude * g.Attitude / (g.Rate + estimates.Plant.RateLoop.P[axis])
	if axis == 2 {
		return whole
	}
	return max(least*whole, whole-estimates.Flapping/estimates.Model.Gain[axis])
}

// Toward returns the gains that lie a share of the way from g to goal.
func (g AxisGains) Toward(goal *AxisGains, share float64) AxisGains {
	mix := func(from, to float64) float64 { return from + share*(to-from) }
	return AxisGains{
		mix(g.Integral, goal.Integral), mix(g.Attitude, goal.Attitude), mix(g.Rate, goal.Rate), mix(g.Accel, goal.Accel),
		mix(g.Cutoff, goal.Cutoff), mix(g.Damping, goal.Damping), mix(g.Rolloff, goal.Rolloff),
	}
}
