package offboard

import (
	"cmp"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/controller/reference"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/follow"
)

const (
	// maxPullBack is how far, m, a vehicle may lately have held the reference back. More means a loss of control.
	maxPullBack = 1.5
	// reengageDelay keeps setpoints that alternate in kind from shaking the vehicle between us and PX4.
	reengageDelay = time.Second
	// measuringTime is for how long an unknown vehicle is watched under PX4's loops.
	measuringTime = 3 * time.Second
	// probingTime is how long our law then has to identify it.
	probingTime = 10 * time.Second
)

// live is the source for a program's setpoints or the pilot's sticks, flight after flight.
type live struct {
	f       *flying
	program *follow.Program // nil for the sticks
	sticks  *follow.Sticks  // nil for a program

	newest   follow.Setpoint
	settings follow.Settings
	touch    groundDetector
	handover handover

	model     reference.Model
	authority flight.Axes // rad/s², of a torque of 1 on the nominal vehicle
	ideal     reference.Vehicle
	maxTilt   float64 // rad
	sent      flight.Setpoint
	fresh     bool // the reference has yet to be moved on to the last good sample

	disengagedAt time.Duration // when our law last stopped flying; zero if never
	unknown      bool          // the vehicle had yet to be identified when it last began to
	tookOff      bool
	cutOff       bool // the vehicle has just left Offboard, though setpoints were coming
	followed     followScore
}

func (l *live) intent() intent {
	c := intent{tolerates: faulted, lowest: math.Inf(1), floor: l.f.cfg.MinHeight}
	if l.sticks != nil {
		c.piloted = !l.stopped() && l.settings.Unprotected(l.f.view.ground) != ""
		c.tolerates = inhibited // for the sticks, PX4 has a mode of its own
	}
	// Under PX4's own loops the heading is left to PX4, unless it is what stopped our law.
	if l.f.stage == engaged || l.f.stage == lockedOut && l.f.monitors.heading.concern.event > cleared {
		c.sent = &l.sent
	}
	return c
}

func (l *live) advance(dt float64) concern {
	f, view := l.f, &l.f.view
	l.refresh(dt)
	l.touch.watch(&view.state, view.ground, f.stage == engaged, view.throttle/view.hover)
	if !l.tookOff && view.state.Airborne && !l.touch.near {
		l.tookOff = true
		f.cfg.Started()
	}
	if l.unknown && !f.unknown() {
		l.unknown = false
		f.announcer.tell(notice{text: "the vehicle has been identified"})
	}
	if f.stage == waiting {
		l.noteFailsafe()
		return concern{}
	}
	return l.lockout().or(l.inhibit()).beyond(l.intent().tolerates)
}

// noteFailsafe makes it the outcome if PX4 had to take the vehicle from setpoints that were still coming.
func (l *live) noteFailsafe() {
	if f := l.f; l.cutOff && f.lasted() > inTransit {
		l.cutOff = false
		if status := f.vehicle.Status(); status.Failsafe && f.outcome.Ending == flight.NotFlown {
			f.outcome = flight.TakenOver.Because(whoTookOver(&f.Report.Status, &status))
		}
	}
}

// refresh takes any new setpoint, PX4's parameters as they are now, and the vehicle as it is now known.
func (l *live) refresh(dt float64) {
	// The feedback needs the rest of the tilt at which we would give up.
	const tiltShare = 0.85
	f, view := l.f, &l.f.view
	// The reference keeps its place beside the vehicle, and then flies to where the setpoints now mean.
	jump := estimate.FindJump(dt, &view.before, &view.state)
	if jump.Position {
		l.model.Shift(jump.Shift, 0)
	}
	if jump.Attitude {
		l.model.Shift(r3.Vec{}, math.Remainder(view.state.Attitude.Yaw()-view.before.Attitude.Yaw(), 2*math.Pi))
	}
	if l.sticks != nil {
		l.sticks.Poll(&view.state, view.ground)
	}
	newest := f.gate.Newest()
	if newest.Number != l.newest.Number && newest.PX4Only == "" {
		l.model.Aim(newest.Arrived, newest.Goal)
	}
	l.newest, l.settings, l.fresh = newest, f.gate.Settings(), true

	gains := l.settings.Gains
	gains.Tilt = flight.Clamp(gains.Tilt, 0, tiltShare*cmp.Or(f.Controller.Limits.Tilt, math.Pi/2))
	if view.ground.FlowAlone {
		gains.Speed = min(gains.Speed, l.settings.FlowSpeed(view.ground.Height))
	}
	measured := reference.Measured{Authority: flight.AxesOf(l.authority.Times(view.status.Response.Vec())), Hover: view.hover, Drag: view.status.Drag}
	l.ideal, l.maxTilt = reference.Describe(gains, &f.Controller.Airframe, measured), gains.Tilt
}

func (l *live) stopped() bool {
	timeout := l.settings.Timeout()
	if l.sticks != nil {
		timeout = follow.SticksTimeout
	}
	return l.newest.Number == 0 || l.f.view.state.Time-l.newest.Arrived > timeout
}

// lockout says why our law must not fly again, if it must not.
func (l *live) lockout() concern {
	f := l.f
	switch unprotected := l.settings.Unprotected(f.view.ground); {
	case l.sticks != nil && l.stopped():
		return danger("the sticks were lost")
	case l.sticks != nil && unprotected != "":
		return danger("only Position mode can fly the sticks with " + unprotected)
	case f.stage != engaged:
	case l.model.PulledBack() > maxPullBack:
		return fault("the vehicle cannot keep up with the setpoints")
	case l.unknown && f.lasted() > probingTime:
		return fault("the vehicle could not be identified")
	}
	return concern{}
}

// inhibit says why PX4's own loops must fly for now, if they must.
func (l *live) inhibit() concern {
	f, view := l.f, &l.f.view
	switch s := &view.state; {
	case f.Controller.Law == PX4Law:
		return inhibit("the law is " + PX4Law)
	case l.stopped():
		return inhibit("the setpoints have stopped")
	case l.newest.PX4Only != "":
		return inhibit("the setpoint is " + l.newest.PX4Only)
	case !s.Valid.Has(flight.HasHeight | flight.HasClimbRate), l.newest.Goal.Hold == flight.HoldPosition && !s.Valid.Has(flight.HasNavigation):
		return inhibit("there is no valid position estimate")
	case view.ground.FlowAlone && !view.ground.Ranged:
		return inhibit("the speed that optical flow allows is not known")
	case l.touch.near:
		return inhibit("the ground is near")
	case f.stage == engaged:
		return concern{}
	case s.Attitude.Tilt() > l.maxTilt:
		return inhibit("the vehicle is tilted steeply")
	case f.unknown() && view.hovered <= measuringTime:
		// PX4's own flying may show it well enough. If not, our law must have it, to add an excitation.
		return inhibit("the vehicle is still being measured")
	case l.disengagedAt > 0 && s.Time-l.disengagedAt < reengageDelay || !view.status.Airborne || view.status.Supervision != flight.Standby:
		return inhibit(f.why) // for a moment more, and with nothing new to say
	}
	return concern{}
}

func (l *live) entered(from stage) {
	f := l.f
	if from == engaged {
		l.disengagedAt = f.view.state.Time
	}
	switch {
	case f.stage == engaged:
		l.followed.engagements++
		l.unknown, l.handover = f.unknown(), handover{}
	case f.stage == leaving:
		l.handover = handover{}
		f.leave <- struct{}{}
	case from == leaving:
		f.gate.Open(false)
	case f.stage == waiting:
		// PX4 remembers the kind of the last setpoint, and must not come back to a body rate.
		l.handover, l.cutOff = handover{}, !l.stopped()
		f.gate.Open(true)
	case from == engaged:
		l.handover = handover{open: true, since: f.view.state.Time, windAccel: l.model.WindAccel()}
	}
}

func (l *live) guidance() loop.Guidance {
	f, view := l.f, &l.f.view
	if l.fresh {
		l.fresh = false
		l.stepReference()
	}
	// A vehicle may stand disarmed, or switched off, for days. But a simulator keeps step with our ticks, and must see them all.
	idle := view.parked || view.unheard > f.Controller.Limits.Silence+time.Second
	return loop.Guidance{
		Setpoint: l.sent, Scored: f.stage == engaged, Dormant: idle && f.cfg.Truth == nil,
		Done: f.cfg.Follow.relay != nil && f.stage != engaged && f.stage != leaving && !l.handover.open && f.retuned().event > cleared,
	}
}

// stepReference moves the reference on to the last good sample. While PX4's own loops fly, it is just where they should be.
func (l *live) stepReference() {
	view, a := &l.f.view, &l.f.Controller.Airframe
	if l.f.stage != engaged {
		l.model.Watch(&view.state)
		l.sent = flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level(), Position: view.state.Position, Yaw: view.state.Attitude.Yaw()}
		if goal := &l.newest.Goal; goal.Hold == flight.HoldPosition && flight.Finite(goal.Position) {
			l.sent.Position = goal.Position
		}
		return
	}
	l.sent = l.model.Step(&l.ideal, &view.state)
	l.sent.MaxTilt = l.maxTilt
	if l.sent.Hold == flight.HoldAttitude {
		// The controller then commands this very throttle. A program that gives one closes its own loop around it.
		l.sent.Thrust = a.Weight() * reference.Load(a, l.newest.Throttle, view.hover)
	}
}

func (l *live) ticked(tick *flight.Tick) {
	f := l.f
	if f.stage != waiting && !l.stopped() && l.newest.PX4Only == "" && !l.touch.near {
		l.followed.add(tick, &l.newest.Goal)
	}
	if !tick.Scored {
		return
	}
	// Live setpoints may land anywhere, and only an impact is a crash.
	aloft := *tick
	aloft.Truth.Grounded = false
	f.judge.Add(&aloft)
	l.followed.flown += f.view.state.Time - f.view.before.Time
	if l.program != nil {
		l.program.Report(tick, &l.newest.Goal)
	}
}
