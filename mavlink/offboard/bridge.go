package offboard

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

const (
	// leanFade is about how long PX4's integral takes to find the wind.
	leanFade = 3 * time.Second
	// brakingTime gets the change of loop through a lossy link.
	brakingTime = 200 * time.Millisecond
)

// bridge is the way from our law to PX4's own loops, under live setpoints. Those loops start
// with no integral, so for a while they are given the lean that our law needed against the air.
type bridge struct {
	open  bool
	since time.Duration
	lean  r3.Vec // m/s², world

	braking bool
	stop    flight.Command
}

// delegate crosses the bridge. At its end the gate lets the setpoints through as they come.
func (l *live) delegate(flight.Command) error {
	b, f, seen := &l.bridge, l.f, &l.f.seen
	if !b.open {
		return nil
	}
	if l.stopped() && !b.braking {
		*b = bridge{open: true, since: seen.state.Time, braking: true, stop: seen.brake()}
	}
	age, goal := seen.state.Time-b.since, l.newest.Goal
	integrates := l.newest.Foreign == "" && goal.Hold == flight.HoldPosition && !(math.IsNaN(goal.Position.X) && math.IsNaN(goal.Velocity.X))
	// Our stream would drown another source's, and without samples nothing paces it.
	hindered := f.gate.Bypassed() || seen.unheard > f.Controller.Limits.Silence
	switch {
	case hindered:
	case b.braking && l.stopped() && age < brakingTime:
		return f.gate.Send(b.stop)
	case !b.braking && age < leanFade && integrates && seen.state.Valid.Has(flight.HasNavigation) && seen.state.Airborne:
		fading := 1 - age.Seconds()/leanFade.Seconds()
		goal.Accel.X, goal.Accel.Y = px4loop.Or(goal.Accel.X, 0)+fading*b.lean.X, px4loop.Or(goal.Accel.Y, 0)+fading*b.lean.Y
		return f.gate.Send(flight.Command{Target: goal})
	}
	b.open = false
	f.gate.Open(!l.stopped())
	return nil
}

// brake returns what stops the vehicle under PX4's own loops.
func (v *sight) brake() flight.Command {
	// A velocity of zero would drift with the wind. A place further ahead would not brake.
	const ahead = 0.5 // s
	s := &v.state
	if !s.Valid.Has(flight.HasNavigation) {
		return v.steadying()
	}
	return flight.Command{Target: flight.Target{Hold: flight.HoldPosition, Position: flight.AddScaled(s.Position, ahead, s.Velocity), Yaw: s.Attitude.Yaw()}}
}

// steadying returns what levels the vehicle under PX4's attitude loop, at the throttle of a hover.
func (v *sight) steadying() flight.Command {
	return flight.Command{Throttle: v.hover, Target: flight.Target{Hold: flight.HoldAttitude, Attitude: v.level()}}
}
