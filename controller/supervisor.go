package controller

import "github.com/flightctl/flightctl/flight"

// event is what moves the supervisor from one state to another.
type event uint8

const (
	engaged  event = iota // the vehicle obeys us
	harmed                // the correction does harm
	fadedOut              // none of the correction is left
	calmed                // all has been well for long enough
	restored              // the whole correction is back
	exceeded              // a limit is broken or the data are unusable
	lost                  // the vehicle no longer obeys us
)

// transitions is the supervisor. An event that a state does not list leaves it
// as it is, so nothing leads out of HandBack or Released.
var transitions = [...]struct {
	from flight.Supervision
	on   event
	to   flight.Supervision
}{
	{flight.Standby, engaged, flight.Active},

	{flight.Active, harmed, flight.Fading},
	{flight.Active, exceeded, flight.HandBack},
	{flight.Active, lost, flight.Released},

	{flight.Fading, fadedOut, flight.Baseline},
	{flight.Fading, exceeded, flight.HandBack},
	{flight.Fading, lost, flight.Released},

	{flight.Baseline, calmed, flight.Returning},
	{flight.Baseline, exceeded, flight.HandBack},
	{flight.Baseline, lost, flight.Released},

	{flight.Returning, restored, flight.Active},
	{flight.Returning, harmed, flight.Fading},
	{flight.Returning, exceeded, flight.HandBack},
	{flight.Returning, lost, flight.Released},
}

// The supervisor's pace, in seconds.
const (
	fadeTime    = 0.15
	returnTime  = 1
	firstWait   = 1 // of calm before the correction returns; doubles with each fade
	longestWait = 64
	forgiveTime = 30 // in Active, after which the wait is short again
	giveUpTime  = 3  // of oscillation without the correction
)

type supervisor struct {
	state  flight.Supervision
	reason flight.Reason
	share  float64 // of the correction
	wait   float64 // s of calm that the next return needs
	calm   float64 // s without harm
	shaken float64 // s of oscillation in Baseline
}

func (s *supervisor) fire(e event, why flight.Reason) bool {
	for _, t := range transitions {
		if t.from == s.state && t.on == e {
			s.state, s.reason = t.to, why
			return true
		}
	}
	return false
}

// obeyed follows who has the vehicle.
func (s *supervisor) obeyed(ours bool) {
	if !ours {
		s.fire(lost, flight.PilotTakeover)
	} else if s.state == flight.Standby {
		s.fire(engaged, flight.NoReason)
		s.share = 1
	}
}

// pace returns how fast the baseline flies, over its usual speed. The baseline may be
// what oscillates, so it slows with a fade, and further for as long as that does not help.
func (s *supervisor) pace() float64 {
	const faded, slowest, slowing = 0.75, 0.4, 1 // the last in s of oscillation
	if s.state == flight.Standby || s.share == 1 {
		return 1
	}
	calm := max(slowest, faded*(1-s.shaken/(2*slowing)))
	return calm + s.share*(1-calm)
}

// advance takes the harm seen over dt, if any, and moves the law's share.
func (s *supervisor) advance(dt float64, harm flight.Reason) {
	s.calm += dt
	if harm != flight.NoReason {
		s.calm = 0
		if s.fire(harmed, harm) {
			s.wait = flight.Clamp(2*s.wait, firstWait, longestWait)
		}
	}
	if s.state == flight.Baseline && harm == flight.Oscillation {
		s.shaken += dt
	} else {
		s.shaken = max(0, s.shaken-dt/4)
	}
	switch s.state {
	case flight.Active:
		if s.calm > forgiveTime {
			s.wait = 0
		}
	case flight.Fading:
		s.share = max(0, s.share-dt/fadeTime)
		if s.share == 0 {
			s.fire(fadedOut, s.reason)
		}
	case flight.Baseline:
		if s.calm >= s.wait {
			s.fire(calmed, s.reason)
		}
	case flight.Returning:
		s.share = min(1, s.share+dt/returnTime)
		if s.share == 1 {
			s.fire(restored, flight.NoReason)
		}
	}
}
