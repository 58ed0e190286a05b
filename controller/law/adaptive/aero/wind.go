package aero

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Wind is an estimate of the air's velocity.
type Wind struct {
	Velocity r3.Vec      // m/s, world, gusts included
	Variance flight.Axes // (m/s)², of each axis
	// Valid is false until flight has shown the drag, and without a velocity over the ground.
	// A hover cannot show it: there a strong wind on a sleek vehicle feels like a breeze on a bluff one.
	Valid bool
}

// Wind returns the wind.
func (l *Learner) Wind() Wind {
	if l.blind || l.flown == 0 {
		return Wind{}
	}
	k := &l.force
	doubt := l.dragDoubt()
	w := Wind{Velocity: k.wind(), Valid: doubt < knownDrag && l.travelled > knownTravel}
	// The force is what is measured, so an error in the drag is a like share of the airspeed.
	airspeed := flight.AxesOf(r3.Sub(w.Velocity, l.smooth.Velocity))
	for axis := range 3 {
		gust := k.row(gustState + axis)
		w.Variance[axis] = gust[gustState+axis] + (doubt*doubt+dragBend*dragBend)*airspeed[axis]*airspeed[axis]
		if axis < 2 {
			w.Variance[axis] += 2*gust[windState+axis] + k.row(windState + axis)[windState+axis]
		}
	}
	return w
}

// dragDoubt returns the drag's standard deviation over its size, from this flight alone. The
// filter's own rests on a prior that a bluff vehicle breaks fivefold, so the prior's pull counts as error.
func (l *Learner) dragDoubt() float64 {
	const state, most = firstTerm + dragTerm, 3
	variance, drag := l.force.row(state)[state], l.model.terms[dragTerm]
	measured := 1 - variance/l.force.prior[state]
	if !(measured > 0) {
		return most
	}
	pull := (drag - ordinaryDrag) * (1 - measured) / measured
	return min(most, math.Sqrt(variance/measured+pull*pull)/drag)
}

// Drag returns the deceleration that edgewise air gives in a hover, over the airspeed, 1/s.
func (l *Learner) Drag() float64 { return l.model.terms[dragTerm] }
