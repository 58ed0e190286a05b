package offboard

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

// confirmTime is how long a reading must hold to be no glitch.
const confirmTime = 200 * time.Millisecond

// overturnTime is longer than a vehicle hangs still at the top of a flip.
const overturnTime = 400 * time.Millisecond

// hazards are all that a flight watches for, whatever its source. Of two that are as severe, the first is named.
var hazards = [...]struct {
	check func(*flying) concern
	// early marks one that also stops a plan that has yet to get its vehicle. PX4
	// would otherwise allow an Offboard that nobody can fly.
	early bool
}{
	{check: (*flying).overturn},
	{check: (*flying).killSwitch},
	{check: (*flying).impact},
	{check: (*flying).wrongHeading},
	{check: (*flying).tooFar},
	{check: (*flying).tooLow},
	{check: (*flying).supervisor},
	{check: (*flying).silence, early: true},
	{check: (*flying).slowLink, early: true},
	{check: (*flying).secondSource},
	{check: (*flying).retuned, early: true},
	{check: (*flying).busy},
	{check: (*flying).wrongHover},
}

// monitors hold the state of the hazard checks. They last until the vehicle leaves Offboard.
type monitors struct {
	heading    headingMonitor
	impact     impactDetector
	lying      conditionTimer
	tippedOver bool // the vehicle lies overturned
	aboveFloor bool // it has been, since it took off
}

// watch takes each good sample.
func (f *flying) watch(dt float64) {
	const margin = 0.2 // m
	w, v, c := &f.monitors, &f.view, f.source.intent()
	w.heading.watch(dt, f.vehicle, &v.state, &v.continuous, c.sent, f.stage == engaged && f.cfg.Controller.Law != PX4Law)
	if f.stage == waiting {
		return
	}
	w.impact.update(dt, &v.state, v.throttle/v.hover)
	w.tippedOver = w.lying.time(v.state.Time, overturned(&v.state)) > overturnTime
	w.aboveFloor = c.floor != nil && v.aloft() && (w.aboveFloor || !math.IsInf(c.lowest, 0) || v.ground.Height > *c.floor+margin)
}

func (f *flying) worstHazard() (worst concern) {
	for _, h := range hazards {
		if f.stage != waiting || h.early && f.cfg.Follow == nil {
			worst = worst.or(h.check(f))
		}
	}
	return worst.beyond(f.source.intent().tolerates)
}

// beyond turns a concern that is more severe than is tolerated into a hand-back.
func (c concern) beyond(tolerated event) concern {
	if c.event > tolerated {
		c.event = critical
	}
	return c
}

func (f *flying) overturn() concern {
	if !f.monitors.tippedOver {
		return concern{}
	}
	return concern{critical, flight.Crashed.Because("the vehicle " + posture(f.view.state.Attitude))}
}

// motorsCut reports whether the vehicle is still armed in Offboard, with its motors cut.
func (f *flying) motorsCut() bool {
	if f.view.state.Authority != flight.Disarmed {
		return false
	}
	status := f.vehicle.Status()
	return status.Killed && status.Ours()
}

func (f *flying) killSwitch() concern {
	if !f.motorsCut() {
		return concern{}
	}
	return concern{critical, killedOutcome}
}

var killedOutcome = flight.TakenOver.Because("the motors were cut by the kill switch or a termination")

func (f *flying) impact() concern {
	if speed := f.monitors.impact.speed; speed > 0 {
		return concern{faulted, flight.Crashed.Because(fmt.Sprintf("the vehicle hit something at %.1f m/s", speed))}
	}
	return concern{}
}

func (f *flying) wrongHeading() concern { return f.monitors.heading.concern }

func (f *flying) tooFar() concern {
	v, limit := &f.view, f.Controller.Limits.Distance
	way := r3.Sub(v.continuous.Position, v.home)
	if f.source.intent().floor == nil && f.cfg.Follow == nil {
		way.Z = 0 // the climb does not count
	}
	if limit == 0 || !v.state.Valid.Has(flight.HasNavigation) || flight.Length(way) <= limit || f.stage == engaged {
		return concern{} // the supervisor has the same limit for what our law flies
	}
	return danger(fmt.Sprintf("the vehicle went %.1f m from its start (--max-distance)", flight.Length(way)))
}

func (f *flying) tooLow() concern {
	v, c := &f.view, f.source.intent()
	if !f.monitors.aboveFloor || c.floor == nil || !v.ground.Known || !v.state.Valid.Has(flight.HasHeight|flight.HasClimbRate) ||
		!nearsFloor(v.ground.Height, v.ground.Height-c.lowest, *c.floor, &v.state, c.sent) {
		return concern{}
	}
	return danger(fmt.Sprintf("the vehicle was %.1f m above the ground, and about to pass the floor of %g m (--min-height)", v.ground.Height, *c.floor))
}

func (f *flying) supervisor() concern {
	switch status := &f.view.status; {
	case status.Supervision != flight.HandBack:
		return concern{}
	case status.Reason == flight.DistanceLimit: // PX4's own loops would fly on beyond it
		return danger(status.Reason.String())
	default:
		return fault(status.Reason.String())
	}
}

// silence is the supervisor's to judge while our law flies.
func (f *flying) silence() concern {
	if limit := f.Controller.Limits.Silence; f.stage != engaged && f.view.unheard > limit {
		return inhibit(fmt.Sprintf("no good sample came for %v while waiting to take control: check the link and PX4's sensors", limit))
	}
	return concern{}
}

func (f *flying) slowLink() concern {
	switch err := f.vehicle.Watchdog(); {
	case err == nil:
		return concern{}
	case f.stage == engaged || f.cfg.Follow == nil:
		return fault(err.Error())
	}
	return inhibit("the link is too slow")
}

func (f *flying) secondSource() concern {
	if f.stage == engaged && f.gate.Bypassed() {
		return fault("another source of setpoints, such as ROS 2, bypasses flightctl")
	}
	return concern{}
}

// retuned looks at the parameters that the controller was built on. The reference takes the others as they change.
func (f *flying) retuned() concern {
	now, then := f.gate.Settings().Autopilot, &f.Controller.Airframe.Autopilot
	now.HoverThrottle, now.AttitudeP = then.HoverThrottle, then.AttitudeP
	if now != *then {
		return inhibit(errRetuned.Error())
	}
	return concern{}
}

func (f *flying) busy() concern {
	if f.gate.Busy() {
		return inhibit("PX4 is busy with a transfer, and might be slow to read setpoints")
	}
	return concern{}
}

// wrongHover is for firmware that estimates the hover throttle only while its position loop
// runs. Whenever it took the vehicle back from our law, it would start from the parameter.
func (f *flying) wrongHover() concern {
	const tolerance = 0.15 // of the throttle: about half a metre of height
	set, hover := f.gate.Settings().Autopilot.HoverThrottle, f.view.measuredHover()
	if version := f.Report.Status.Version; hover == 0 || !version.Known() || version >= mavlink.Release(1, 16) || f.cfg.Controller.Law == PX4Law || math.Abs(set-hover) <= tolerance*hover {
		return concern{}
	}
	return inhibit(fmt.Sprintf("before v1.16, PX4 would take the vehicle back at the wrong throttle: set MPC_THR_HOVER to about %.1f", hover))
}
