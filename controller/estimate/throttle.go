package estimate

import (
	"cmp"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Throttle converts between thrust and an autopilot's collective. It learns the
// scale from the accelerometer, since MPC_THR_HOVER may be an untouched default.
type Throttle struct {
	rotorCurve     float64
	autopilotCurve float64
	motors         Response // of the share of full thrust

	// Running means of that share, and of the specific force that it gave in g.
	share, load float64
	watched     float64 // s
}

// NewThrottle takes the delay of a command, s.
func NewThrottle(a *flight.Airframe, delay float64) Throttle {
	t := Throttle{
		rotorCurve:     a.Rotors.Curve,
		autopilotCurve: a.Autopilot.ThrustCurve,
		motors:         Response{Delay: delay, Lag: a.Rotors.Lag()},
		share:          a.Weight() / a.Rotors.FullThrust(),
		load:           1,
	}
	if hover := cmp.Or(a.Loop.HoverThrottle, a.Autopilot.HoverThrottle); hover > 0 {
		t.share = t.shareOf(hover)
	}
	return t
}

func (t *Throttle) shareOf(collective float64) float64 {
	return flight.ThrustCurve(t.rotorCurve, flight.InverseThrustCurve(t.autopilotCurve, collective))
}

// hoverShare returns the share of full thrust that holds a hover.
func (t *Throttle) hoverShare() float64 { return flight.Clamp(t.share/t.load, 0.005, 0.95) }

// Collective returns the throttle for a thrust in m/s². It may exceed 1.
func (t *Throttle) Collective(thrust float64) float64 {
	share := t.hoverShare() * thrust / flight.Gravity
	return flight.ThrustCurve(t.autopilotCurve, flight.InverseThrustCurve(t.rotorCurve, share))
}

// Thrust is the inverse of collective.
func (t *Throttle) Thrust(collective float64) float64 {
	return t.shareOf(collective) / t.hoverShare() * flight.Gravity
}

func (t *Throttle) Rest(collective float64) { t.motors.Rest(t.shareOf(collective), 0) }

// Advance takes the collective that was in force for dt, and learns from it if
// the vehicle was in free flight or on its way off the ground.
func (t *Throttle) Advance(dt, collective float64, s *flight.State, flying, lifting bool) {
	const (
		shortest = 0.3 // s of memory: with less, an unmodelled delay would make the estimate run away
		longest  = 4   // s: enough to follow a draining battery
	)
	share := t.motors.Advance(dt, t.shareOf(collective), 0)
	load := -s.Accel.Z / flight.Gravity
	if !s.Valid.Has(flight.HasAccel) {
		load = 1 / max(0.5, s.Attitude.Down().Z)
	}
	switch {
	case lifting:
		// The ground carries the rest of the weight, so the throttle that ends the ramp is a hover's.
		t.watched = 0.05
	case !flying || share < 0.2*t.hoverShare() && t.watched > 0:
		return
	case t.watched == 0:
		t.share, t.watched = share, shortest
	default:
		t.watched = flight.Clamp(t.watched+dt, shortest, longest)
	}
	t.share += filter.Approach(dt, t.watched) * (share - t.share)
	t.load += filter.Approach(dt, t.watched) * (flight.Clamp(load, 0.05, 8) - t.load)
}
