package estimate

import (
	"cmp"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Throttle converts between thrust, the share of full thrust that gives it, and an
// autopilot's collective. It learns the scale from the accelerometer, since the mass
// may be wrong, and MPC_THR_HOVER an untouched default.
type Throttle struct {
	rotorCurve     float64
	autopilotCurve float64

	// Running means of the share, and of the specific force that it gave in g.
	share, load float64
	watched     float64 // s
}

// NewThrottle starts from what the airframe says of a hover.
func NewThrottle(a *flight.Airframe, output flight.Output) Throttle {
	t := Throttle{rotorCurve: a.Rotors.Curve, autopilotCurve: a.Autopilot.ThrustCurve, share: a.Weight() / a.Rotors.FullThrust(), load: 1}
	if hover := cmp.Or(a.Loop.HoverThrottle, a.Autopilot.HoverThrottle); hover > 0 && output != flight.Torque {
		t.share = t.ShareOf(hover)
	}
	return t
}

// ShareOf returns the share of full thrust that a collective gives.
func (t *Throttle) ShareOf(collective float64) float64 {
	return flight.ThrustCurve(t.rotorCurve, flight.InverseThrustCurve(t.autopilotCurve, collective))
}

// PerShare returns the full thrust over the mass, m/s².
func (t *Throttle) PerShare() float64 {
	const (
		leastHover = 0.005 // of full thrust: no multirotor hovers on less
		mostHover  = 0.95  // or has any control left on more
	)
	return flight.Gravity / flight.Clamp(t.share/t.load, leastHover, mostHover)
}

// Collective returns the throttle for a thrust in m/s². It may exceed 1.
func (t *Throttle) Collective(thrust float64) float64 {
	return flight.ThrustCurve(t.autopilotCurve, flight.InverseThrustCurve(t.rotorCurve, thrust/t.PerShare()))
}

// Thrust is the inverse of Collective.
func (t *Throttle) Thrust(collective float64) float64 { return t.ShareOf(collective) * t.PerShare() }

// Learn takes the share that the motors gave over dt, if the vehicle was in free
// flight or on its way off the ground.
func (t *Throttle) Learn(dt, share float64, s *flight.State, flying, lifting bool) {
	const (
		shortest    = 0.3  // s of memory: with less, an unmodelled delay would make the estimate run away
		firstWeight = 0.25 // of the first guess, against what is measured
		onRamp      = 0.05 // s of memory in a lift-off
		flattest    = 0.5  // cosine of the steepest tilt that counts
		mostLoad    = 8    // g: more is vibration or a hit
		leastLoad   = 0.05 // g, of the mean, which divides
		longest     = 4    // s: enough to follow a draining battery
		// Far below a hover the thrust curve is least known, and would spoil the estimate.
		leastThrust = 0.2 * flight.Gravity // m/s²
	)
	load := -s.Accel.Z / flight.Gravity
	if !s.Valid.Has(flight.HasAccel) {
		load = 1 / max(flattest, s.Attitude.Down().Z)
	}
	switch {
	case lifting:
		// The ground carries the rest of the weight, so the throttle that ends the ramp is a hover's.
		t.watched = onRamp
	case !flying || share*t.PerShare() < leastThrust:
		return
	case t.watched == 0 && s.Authority != flight.Ours:
		// Whoever flies has found the hover already.
		t.share, t.watched = share, shortest
	case t.watched == 0:
		// The first guess counts for a moment only, since it may be far off.
		t.share, t.load, t.watched = t.share*firstWeight, t.load*firstWeight, shortest
	default:
		t.watched = flight.Clamp(t.watched+dt, shortest, longest)
	}
	t.share += filter.Approach(dt, t.watched) * (share - t.share)
	t.load = max(leastLoad, t.load+filter.Approach(dt, t.watched)*(flight.Clamp(load, -mostLoad, mostLoad)-t.load))
}
