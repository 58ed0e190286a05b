package controller

import (
	"cmp"

	"github.com/flightctl/flightctl/flight"
)

// event is what moves the supervisor from one state to another.
type event uint8

const (
	engaged  event = iota // the vehicle obeys us
	harmed                // the correction does harm
	fadedOut              // none of the correction is left
	settled               // all has been well for long enough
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

	{flight.Baseline, settled, flight.Returning},
	{flight.Baseline, exceeded, flight.HandBack},
	{flight.Baseline, lost, flight.Released},

	{flight.Returning, restored, flight.Active},
	{flight.Returning, harmed, flight.Fading},
	{flight.Returning, exceeded, flight.HandBack},
	{flight.Returning, lost, flight.Released},
}

// The supervisor's times, in seconds.
const (
	fadeTime    = 0.15
	returnTime  = 1
	restoreTime = 5 // in which gains that were withheld come back
	firstWait   = 1 // without harm, before the correction returns; doubles with each fade
	longestWait = 64
	forgiveTime = 30 // in Active, after which the wait is short again
	giveUpTime  = 3  // of oscillation without the correction
)

type supervisor struct {
	state      flight.Supervision
	reason     flight.Reason
	share      float64 // of the correction
	wait       float64 // s without harm that the next return needs
	harmless   float64 // s without harm
	oscillated float64 // s of oscillation in Baseline

	// Gains that have rung are not flown again for a time, or until the vehicle has changed.
	resonance backoff
	withheld  float64     // share of the law's gains
	rangWith  flight.Axes // the actuators' gain at the time
	rings     int         // fades for an oscillation since the backoff began

	failure flight.Reason
}

// resume readies a supervisor that has given the vehicle up. What has rung is still remembered.
func (s *supervisor) resume() {
	s.state, s.reason, s.wait, s.harmless, s.oscillated = flight.Standby, flight.NoReason, 0, 0, 0
}

// fail marks the flight as one that cannot count as completed. The first reason stays.
func (s *supervisor) fail(why flight.Reason) { s.failure = cmp.Or(s.failure, why) }

// remember keeps the law from the gains on which it has just oscillated.
func (s *supervisor) remember() {
	const (
		first    = 120 // s
		kept     = 0.3 // of the gains that rang, beyond the fallback's: a lightly damped mode needs that much less
		repeated = 3   // fades, after which it is no passing upset
	)
	if s.resonance.left == 0 {
		s.rings = 0
	}
	s.resonance.start(first)
	s.withheld = 1 - kept*(1-s.withheld)
	if s.rings++; s.rings == repeated {
		s.fail(flight.LastingOscillation)
	}
}

// recall takes the actuators' gain. If the vehicle proves to be another than the one that rang, its gains are others too.
func (s *supervisor) recall(gain flight.Axes, identified bool) {
	const changed = 1.4 // more than identification errs by
	if s.resonance.left == 0 {
		s.rangWith = gain
	} else if identified && max(gain[0]/s.rangWith[0], gain[1]/s.rangWith[1]) > changed {
		s.resonance.left = 0
	}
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

// bandwidth returns a factor on the fallback's. That may be what oscillates, so it slows for as long as a fade does not help.
func (s *supervisor) bandwidth() float64 {
	const (
		slowest = 0.5
		slowing = 2 // s of oscillation in which it would fall to nothing
	)
	return 1 - (1-s.share)*min(1-slowest, s.oscillated/slowing)
}

// advance takes the harm seen over dt, if any, and moves the law's share.
func (s *supervisor) advance(dt float64, harm flight.Reason) {
	s.harmless += dt
	if harm != flight.NoReason {
		s.harmless = 0
		if s.fire(harmed, harm) {
			s.wait = flight.Clamp(2*s.wait, firstWait, longestWait)
			if harm == flight.Oscillation {
				s.remember()
			}
		}
	}
	if !s.resonance.elapse(dt) {
		s.withheld = max(0, s.withheld-dt/restoreTime)
	}
	if s.state == flight.Baseline && harm == flight.Oscillation {
		s.oscillated += dt
	} else {
		s.oscillated = max(0, s.oscillated-dt/4)
	}
	if s.oscillated > giveUpTime {
		s.fail(flight.LastingOscillation)
	}
	switch s.state {
	case flight.Active:
		if s.harmless > forgiveTime {
			s.wait = 0
		}
	case flight.Fading:
		s.share = max(0, s.share-dt/fadeTime)
		if s.share == 0 {
			s.fire(fadedOut, s.reason)
		}
	case flight.Baseline:
		if s.harmless >= s.wait {
			s.fire(settled, s.reason)
		}
	case flight.Returning:
		s.share = min(1, s.share+dt/returnTime)
		if s.share == 1 {
			s.fire(restored, flight.NoReason)
		}
	}
}
