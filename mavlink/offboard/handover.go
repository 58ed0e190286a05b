package offboard

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

const (
	// windFadeTime is about how long PX4's integral takes to find the wind.
	windFadeTime = 3 * time.Second
	// brakingTime gets the change of loop through a lossy link.
	brakingTime = 200 * time.Millisecond
)

// handover passes the vehicle from our law to PX4's own loops, under live setpoints. Those loops start
// with no integral, so for a while they are given the tilt that our law needed against the wind.
type handover struct {
	open      bool
	since     time.Duration
	windAccel r3.Vec // m/s², world

	braking bool
	stop    flight.Command
}

// delegate runs the handover. When that ends, the gate lets the setpoints through as they come.
func (l *live) delegate(flight.Command) error {
	b, f, view := &l.handover, l.f, &l.f.view
	if !b.open {
		return nil
	}
	if l.stopped() && !b.braking {
		*b = handover{open: true, since: view.state.Time, braking: true, stop: view.brake()}
	}
	age, goal := view.state.Time-b.since, l.newest.Goal
	integrates := l.newest.PX4Only == "" && goal.Hold == flight.HoldPosition && !(math.IsNaN(goal.Position.X) && math.IsNaN(goal.Velocity.X))
	// Our stream would override another source's, and without samples nothing triggers it.
	hindered := f.gate.Bypassed() || view.unheard > f.Controller.Limits.Silence
	switch {
	case hindered:
	case b.braking && l.stopped() && age < brakingTime:
		return f.gate.Send(b.stop)
	case !b.braking && age < windFadeTime && integrates && view.state.Valid.Has(flight.HasNavigation) && view.state.Airborne:
		fading := 1 - age.Seconds()/windFadeTime.Seconds()
		goal.Accel.X, goal.Accel.Y = px4loop.Or(goal.Accel.X, 0)+fading*b.windAccel.X, px4loop.Or(goal.Accel.Y, 0)+fading*b.windAccel.Y
		return f.gate.Send(flight.Command{Target: goal})
	}
	b.open = false
	f.gate.Open(!l.stopped())
	return nil
}

// brake returns what stops the vehicle under PX4's own loops.
func (v *vehicleView) brake() flight.Command {
	// A velocity of zero would drift with the wind. A place further ahead would not brake.
	const ahead = 0.5 // s
	s := &v.state
	if !s.Valid.Has(flight.HasNavigation) {
		return v.levelling()
	}
	return flight.Command{Target: flight.Target{Hold: flight.HoldPosition, Position: flight.AddScaled(s.Position, ahead, s.Velocity), Yaw: s.Attitude.Yaw()}}
}

// levelling returns what levels the vehicle under PX4's attitude loop, at the throttle of a hover.
func (v *vehicleView) levelling() flight.Command {
	return flight.Command{Throttle: v.hover, Target: flight.Target{Hold: flight.HoldAttitude, Attitude: v.level()}}
}
