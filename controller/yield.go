package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/coupling"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// yielding decides how far a law gives way to a load or a contact, and keeps the force that the fallback cancels.
type yielding struct {
	enabled bool // the law has asked for it; otherwise a swing is only reported to the supervisor

	swing   coupling.Swing
	contact coupling.Contact

	tone     coupling.Tone // that is detected now
	load     backoff
	band     swingBand
	held     bool
	given    float64 // 0 to 1: how far the gains have gone to the fallback's
	recovery float64 // s in which they will come back
	tipped   float64 // rad: the recent peak of the error in tilt

	force r3.Vec // m/s², world: the steady part of the force, less what the law has foreseen
}

// swingBand holds the frequencies, rad/s, at which a load has been seen to swing.
type swingBand struct{ slowest, fastest float64 }

// restart is for a flight that does not follow from the last tick. A load is still believed in.
func (y *yielding) restart() {
	y.swing.Restart()
	y.contact, y.held, y.tone = coupling.Contact{}, false, coupling.Tone{}
}

// step takes a tick of free flight, and the force that was foreseen for it.
func (y *yielding) step(s *Situation, foreseen r3.Vec, fallback *fallback) {
	dt, sp := s.Step, &s.Setpoint
	force := r3.Sub(s.ForceEstimate, foreseen)
	if sp.Hold != flight.HoldPosition || !s.State.Valid.Has(flight.HasPosition|flight.HasHeight) {
		y.restart()
	} else {
		y.tone = y.swing.Detect(dt, &coupling.Motion{
			Velocity: s.Velocity, Thrust: r3.Scale(-s.Thrust, s.Attitude.Down()), Foreseen: foreseen, Speed: flight.Length(sp.Velocity),
		})
		y.held = y.enabled && !sp.Aerobatic && y.contact.Step(dt, &coupling.Push{
			Error: s.PositionError, Velocity: s.Velocity, Force: force, Felt: r3.Sub(s.ForceResidual, foreseen),
			TiltError: flight.Horizontal(s.AttitudeError), RateError: s.RateError, Manoeuvre: flight.Length(sp.Accel),
		})
	}
	// A vehicle bounces on a wall in a rhythm too.
	if y.held {
		y.swing.Restart()
	}
	const tipLife = 0.5 // s
	y.tipped = max(flight.Length(flight.Horizontal(s.AttitudeError)), y.tipped*(1-filter.Approach(dt, tipLife)))
	y.giveWay(dt, flight.Length(s.PositionError))
	y.followForce(s, force, fallback)
}

// giveWay moves the gains towards the fallback's, or back. It takes the position's error, m.
func (y *yielding) giveWay(dt, distance float64) {
	const (
		firstBackoff = 20   // s after the last swing. A load is still there, so a second one is longer
		giving       = 0.05 // s
		afterContact = 0.5  // s
		afterLoad    = 3    // s
		closed       = 0.05 // m of error, from which the gains may come back in full
		stillFar     = 0.4  // m more, from which they do not at all
	)
	if w := y.tone.Frequency; y.enabled && w > 0 {
		if y.load.left == 0 {
			y.band = swingBand{w, w}
		}
		y.load.start(firstBackoff)
		y.band = swingBand{min(y.band.slowest, w), max(y.band.fastest, w)}
	}
	switch {
	case y.load.elapse(dt):
		y.given, y.recovery = min(1, y.given+dt/giving), afterLoad
	case y.held:
		y.given, y.recovery = min(1, y.given+dt/giving), afterContact
	case y.given > 0:
		// Stiff gains would answer a large error by flying hard at whatever caused it.
		y.given = max(y.given-dt/y.recovery, min(y.given, (distance-closed)/stillFar), 0)
	}
}

// push returns the share of the fallback's position gain that is flown in a contact, and on the way back from one.
func (y *yielding) push(s *Situation) float64 {
	const deepest = 0.8 // m of error that count
	if y.given == 0 || !y.held && y.load.left > 0 {
		return 1
	}
	return min(1, deepest/flight.Length(s.PositionError)) * y.upright()
}

// upright falls from 1 as a vehicle in contact tips. A wall's moment grows with the square of the tilt,
// so it overturns a vehicle that pushes too hard, and the attitude loop's error is the first sign.
func (y *yielding) upright() float64 {
	const tipping = 3 * flight.Degree // at which the push is halved
	if !y.held {
		return 1
	}
	return 1 / (1 + y.tipped*y.tipped/(tipping*tipping))
}

// followForce is the fallback's integral.
func (y *yielding) followForce(s *Situation, force r3.Vec, fallback *fallback) {
	const (
		usualLag = 1.0  // s: slow enough for any vehicle that the baseline can fly
		radians  = 3    // of the slowest swing: a quicker integral would lead it, and feed it
		mostPush = 2.7  // m/s², or 15°, of the gain and the integral together
		letGo    = 0.15 // s
	)
	if !y.held {
		lag := usualLag
		if y.load.left > 0 {
			lag = max(lag, radians/y.band.slowest)
		}
		if s.Learn {
			y.force = s.ForceLimit.Clamp(flight.Toward(y.force, force, filter.Approach(s.Step, lag)))
		}
		return
	}
	// In contact the force only mirrors the command, so it is PX4's integral of the error that moves
	// on from the force of free flight. It never holds more than is there, so the release is clean.
	steady := y.contact.Steady()
	wound := flight.AddScaled(r3.Sub(y.force, steady), s.Step, fallback.integral.Times(s.PositionError))
	there := max(0, r3.Dot(r3.Sub(force, steady), wound)/(flight.Length(wound)+1e-9))
	room := max(0, mostPush*y.upright()-fallback.position[0]*y.push(s)*flight.Length(s.PositionError))
	y.force = r3.Add(steady, flight.Toward(wound, flight.Shorten(wound, min(there, room)), filter.Approach(s.Step, letGo)))
}

// cause returns what the law gives way to now.
func (y *yielding) cause() flight.Yield {
	switch {
	case y.held:
		return flight.Contact
	case y.load.left > 0:
		return flight.Load
	}
	return flight.NotYielding
}
