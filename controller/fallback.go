package controller

import (
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// fallback is the one set of gains that every law gives way to. They are PX4's own, which
// are known to fly the vehicle, or lower where our delay or the law's own gains ask for that.
type fallback struct {
	attitude flight.Axes // 1/s: MC_ROLL_P, MC_PITCH_P and MC_YAW_P

	// PX4's position loop as a PID, by world axis.
	position flight.Axes // 1/s²
	velocity flight.Axes // 1/s
	integral flight.Axes // 1/s³
}

// newFallback takes PX4's default position gains, since raised ones do not bear a wall or a load either.
func newFallback(px4 *flight.Autopilot) fallback {
	g := px4loop.Default()
	f := fallback{attitude: px4.AttitudeP, velocity: g.Velocity}
	for axis, p := range g.Position {
		f.position[axis], f.integral[axis] = p*g.Velocity[axis]+g.Integral[axis], p*g.Integral[axis]
	}
	return f
}

// gains takes those that the law's knobs give, the law's own, and the frequency of a load's swing, rad/s, or zero.
func (f *fallback) gains(tuned, own *law.Gains, est *estimator, swing, floor float64) (g law.Gains) {
	const (
		corner        = 0.2 // of the integral, over the loop's bandwidth. It costs 11° of phase
		mostAttitude  = 0.6 // of the bandwidth that the vehicle has behind our delay
		leastAttitude = 1   // 1/s
		onMotors      = 0.7 // of the bandwidth of the knobs' gains
		overSwing     = 3   // the tilt's bandwidth over a swing's frequency, at which it lags by 30°
		fastestTilt   = 25  // rad/s
		velocityLag   = 0.5 // the most velocity gain, times the loop's lag
	)
	estimates, plant := &est.estimates, &est.estimates.Plant
	for axis := range g.Axes {
		a := &g.Axes[axis]
		*a = tuned.Axes[axis]
		if plant.Inner {
			bandwidth := plant.TiltBandwidth(&est.model)
			if axis == 2 {
				bandwidth = plant.YawBandwidth(&est.model)
			}
			a.Attitude = min(a.Attitude, plant.RateLoop.P[axis]*flight.Clamp(f.attitude[axis], leastAttitude, max(leastAttitude, mostAttitude*bandwidth)))
			a.Rate, a.Accel = 0, 0
		} else {
			// On motors no autopilot's gains are known to fly the vehicle.
			*a = slowed(*a, estimates, axis, onMotors, floor)
		}
		// A law's integral holds its trim, so the fallback keeps one.
		if own.Axes[axis].Integral > 0 {
			a.Integral = a.SafeIntegral(estimates, axis, corner)
		}
	}
	// A swing is damped only while the thrust lags it by less than half a turn.
	g.TiltFilter = max(min(tuned.TiltFilter, own.TiltFilter), min(overSwing*swing, fastestTilt))
	tiltLag := law.TiltLag(g.TiltFilter) + est.model.Delay
	for axis, lag := range [...]float64{tiltLag, tiltLag, est.model.Delay + est.model.Lag} {
		factor := min(1, velocityLag/lag/f.velocity[axis], own.Velocity[axis]/f.velocity[axis])
		g.Velocity[axis], g.Position[axis] = factor*f.velocity[axis], min(factor*factor*f.position[axis], own.Position[axis])
	}
	return g
}
