package offboard

import (
	"cmp"
	"math"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// watch ends an engagement for whatever the supervisor cannot see.
func (w *follower) watch(dt float64, status *flight.Status) {
	if w.stage != engaged {
		return
	}
	misled := w.heading.watch(dt, w.vehicle, &w.state, new(w.anchor.Steady(w.state)), &w.reference, true)
	w.disoriented = misled != ""
	unfit, objection := w.vehicle.Watchdog(), w.objection()
	switch {
	case w.disoriented: // PX4's own position loop would circle too
		w.leave(misled)
	case unfit != nil:
		w.giveUp(unfit.Error())
	case w.gate.Bypassed():
		w.giveUp("another source of setpoints, such as ROS 2, bypasses flightctl")
		if w.stage == bridging {
			w.release(true) // our stream would drown it
		}
	case objection != "":
		w.yield()
		w.explain(objection)
	case w.unknown && status.Identified:
		w.unknown = false
		w.tell("the vehicle has been identified", false)
	case w.unknown && w.state.Time-w.since > probingTime:
		w.giveUp("the vehicle could not be identified")
	}
}

// supervisorGaveUp follows the tick on which the controller asked for a hand-back.
func (w *follower) supervisorGaveUp(why flight.Reason) {
	if why == flight.DistanceLimit { // PX4's own loops would fly on beyond it
		w.leave(why.String())
		return
	}
	w.giveUp(why.String())
	if w.stage == bridging && (why == flight.StaleData || why == flight.BadSensors) {
		w.release(true) // no samples will come to pace the reference
	}
}

// giveUp leaves the setpoints to PX4's own loops until Offboard is selected anew.
// For sticks, PX4 has a mode of its own.
func (w *follower) giveUp(why string) {
	if w.sticks != nil {
		w.leave(why)
		return
	}
	w.barred, w.fault = true, cmp.Or(w.fault, why)
	w.yield()
	w.tell("PX4's own loops fly until Offboard is selected again: "+why, true)
}

// leave has the vehicle taken out of Offboard.
func (w *follower) leave(why string) {
	w.barred, w.fault = true, cmp.Or(w.fault, why)
	w.enter(leaving)
	w.tell("handing back: "+why, true)
}

// yield gives the setpoints to PX4's own loops.
func (w *follower) yield() {
	w.enter(bridging)
	w.lean = w.model.Lean()
	w.cross()
}

// cross makes the bridge's next setpoint, or ends it.
func (w *follower) cross() {
	age, goal := w.state.Time-w.since, w.newest.Goal
	landed := w.ground.near && !w.state.Airborne
	if goal.Hold != flight.HoldPosition || math.IsNaN(goal.Position.X) && math.IsNaN(goal.Velocity.X) || !w.state.Valid.Has(flight.HasNavigation) || landed || age > leanFade {
		w.release(true)
		return
	}
	fading := 1 - age.Seconds()/leanFade.Seconds()
	goal.Accel.X, goal.Accel.Y = px4loop.Or(goal.Accel.X, 0)+fading*w.lean.X, px4loop.Or(goal.Accel.Y, 0)+fading*w.lean.Y
	w.bridge = flight.Command{Target: goal}
}

// brake replaces our last body rate, which PX4 would otherwise obey until its own time-out.
func (w *follower) brake() {
	w.bridge = flight.Command{Throttle: w.hover, Target: flight.Target{Hold: flight.HoldAttitude, Attitude: w.level()}}
	if w.state.Valid.Has(flight.HasNavigation) {
		// A velocity of zero would drift with the wind. A place further ahead would not brake.
		const ahead = 0.5 // s
		s := &w.state
		w.bridge.Target = flight.Target{Hold: flight.HoldPosition, Position: flight.AddScaled(s.Position, ahead, s.Velocity), Yaw: s.Attitude.Yaw()}
	}
	w.enter(braking)
	w.tell("the setpoints have stopped: braking, and then PX4's loss action follows", true)
}

// release opens the gate. With repeat, PX4 is given the last setpoint at once.
func (w *follower) release(repeat bool) {
	w.gate.Open(repeat)
	w.enter(passing)
}

func (w *follower) enter(next stage) { w.stage, w.since = next, w.state.Time }

// explain says once why PX4's own loops fly.
func (w *follower) explain(reason string) {
	if reason != w.reason {
		w.reason = reason
		w.tell("PX4's own loops fly: "+reason, false)
	}
}

func (w *follower) tell(text string, warning bool) {
	select {
	case w.notices <- notice{text, warning}:
	default:
	}
}
