package offboard

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/flightctl/flightctl/controller"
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

// conclude gives the result its outcome, and tells the ground station.
func (f *flying) conclude(result *Result, err, handBackErr error, interrupted bool) {
	outcome := f.outcome(&result.Loop.Last, err, interrupted)
	if outcome.Completed() && handBackErr != nil {
		outcome = flight.Failed.Because("not handed back")
	}
	if state, _ := f.vehicle.Latest(); f.guide.phase > spooling && !f.killed && overturned(&state) {
		outcome = flight.Crashed.Because("the vehicle " + posture(state.Attitude))
	}
	result.End(outcome)
	if outcome.Ending == flight.Crashed {
		result.Outcome, result.Crashed = outcome, true // it says more than the error at which the score called a crash
	}
	if f.guide.phase != waiting {
		f.vehicle.Announce("flightctl: "+result.Outcome.String(), !result.Outcome.Completed())
	}
}

func (f *flying) outcome(last *flight.Status, err error, interrupted bool) flight.Outcome {
	now := f.vehicle.Status()
	switch {
	case now.Rebooted:
		return flight.Failed.Because(px4.ErrRebooted.Error())
	case f.killed:
		return flight.TakenOver.Because("the motors were cut by the kill switch or a termination")
	case interrupted:
		return flight.Outcome{Ending: flight.Interrupted}
	case errors.Is(err, px4.ErrLinkUnfit):
		return flight.HandedBack.Because(err.Error())
	case err != nil:
		return flight.Failed.Because(err.Error())
	case f.guide.fault.Ending != flight.NotFlown:
		return f.guide.fault
	case last.Supervision == flight.HandBack:
		return flight.HandedBack.Because(last.Reason.String())
	case f.released:
		return flight.TakenOver.Because(whoTookOver(&f.Report.Status, &now))
	case f.guide.phase == finished:
		return flight.Outcome{Ending: flight.Completed}
	}
	return flight.Failed.Because("the link was closed")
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
