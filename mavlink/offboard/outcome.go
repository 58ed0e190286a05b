package offboard

import (
	"cmp"
	"fmt"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/px4"
)

func (f *flying) scored() score.Result {
	r := f.judge.Result()
	r.Law, r.Airframe = cmp.Or(f.Controller.Law, controller.DefaultLaw), f.Controller.Airframe.Name
	if r.Law == PX4Law && f.cfg.Score.On == score.Position {
		// PX4 chose the attitudes, so there is nothing to compare them with.
		r.AttitudeDeg, r.TiltDeg, r.YawDeg, r.PeakDeg, r.TrueTiltDeg = score.Unknown(), score.Unknown(), score.Unknown(), score.Unknown(), score.Unknown()
	}
	return r
}

// ending is how a call of Fly came to its end.
type ending struct {
	summary     loop.Summary
	err         error // that stopped the loop
	interrupted bool
	handedBack  handedBack
}

// conclude returns the result, and tells the ground station its outcome.
func (f *flying) conclude(end *ending) Result {
	now := f.vehicle.Status()
	r := Result{Result: f.scored(), Loop: end.summary, HandedTo: now.Mode, Landed: end.handedBack.landed && f.outcome.Completed()}
	if l, ok := f.source.(*live); ok {
		r.Followed, r.Landed = l.followed.account(), l.tookOff && !now.Armed
		if f.program != nil {
			r.Followed.Program = new(f.program.Counters())
		}
	}
	outcome := f.judgeEnding(end, &now)
	if state, _ := f.vehicle.Latest(); f.began && !f.source.intent().idling && !end.handedBack.killed && overturned(&state) {
		outcome = flight.Crashed.Because("the vehicle " + posture(state.Attitude))
	}
	r.End(outcome)
	if outcome.Ending == flight.Crashed {
		r.Outcome, r.Crashed = outcome, true // it says more than the error at which the score called a crash
	}
	if f.began {
		f.vehicle.Announce("flightctl: "+r.Outcome.String(), !r.Outcome.Completed())
	}
	return r
}

func (f *flying) judgeEnding(end *ending, now *px4.Status) flight.Outcome {
	planned, faulted := f.cfg.Follow == nil, f.outcome.Ending != flight.NotFlown && !f.outcome.Completed()
	switch {
	case f.outcome.Ending == flight.Crashed:
		return f.outcome
	case now.Rebooted && !planned && f.stage == waiting: // which costs our law nothing
		return cmp.Or(f.outcome, flight.Outcome{Ending: flight.Completed})
	case now.Rebooted:
		return flight.Failed.Because(px4.ErrRebooted.Error())
	case end.handedBack.killed:
		return killedOutcome
	case end.err != nil:
		return flight.Failed.Because(end.err.Error())
	case faulted:
		return f.outcome
	case end.interrupted || end.handedBack.cutShort:
		return flight.Outcome{Ending: flight.Interrupted}
	case planned && end.handedBack.released:
		return flight.TakenOver.Because(whoTookOver(&f.Report.Status, now))
	case end.handedBack.err != nil:
		return flight.Failed.Because("not handed back")
	case planned && !f.outcome.Completed():
		return flight.Failed.Because("the link was closed")
	}
	return flight.Outcome{Ending: flight.Completed}
}

// whoTookOver compares the vehicle's status before a flight with that after it was taken from us.
func whoTookOver(before, now *px4.Status) string {
	switch {
	case now.Failsafes > before.Failsafes:
		return fmt.Sprintf("a failsafe of PX4's, such as its geofence or battery, took over in %v", now.Mode)
	case !now.Armed:
		return "the vehicle was disarmed"
	}
	return "pilot took over"
}
