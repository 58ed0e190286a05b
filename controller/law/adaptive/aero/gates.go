package aero

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law/adaptive/gate"
	"github.com/flightctl/flightctl/flight"
)

// FeedForwardWeights returns the share of each body axis of the prediction that [Learner.Plan] uses.
func (l *Learner) FeedForwardWeights() (force, moment flight.Axes) {
	return l.forceGates.Weights(), l.momentGates.Weights()
}

// validate scores the change that the model predicted since the last frame: any observer cancels
// what is steady. Both ends take the present weights, so that learning cannot pass for prediction.
func (l *Learner) validate(dt float64, now, last *frame) {
	to, from, fromOldWind := now.flow(now.wind), last.flow(now.wind), last.flow(last.wind)
	airspeed, force := r3.Sub(to.airspeed, from.airspeed), r3.Sub(now.Force, last.Force)
	share := filter.Approach(dt, motionMemory)
	l.motion = flight.AddScaled(airspeed, 1-share, l.motion)
	l.excitation += share * (r3.Norm2(l.motion) - l.excitation)

	l.jets.add(dt, &l.model, airspeed, force, now.Force)
	if l.dragCheck.add(dt, now, last); l.jets.level > faintJet {
		l.dragCheck = dragCheck{}
	}

	// The gust is estimated from the force, so only the moment may take credit for it.
	predicted := l.model.at(&to)
	l.forceGates.add(dt, force, r3.Sub(predicted.Force, l.model.forceAt(&from)))
	l.momentGates.add(dt, r3.Sub(now.Moment, last.Moment), r3.Sub(predicted.Moment, l.model.momentAt(&fromOldWind)))
}

// band passes the changes that a feed-forward is for.
type band struct {
	recent, value r3.Vec
	age           float64 // s
}

func (b *band) add(dt float64, change r3.Vec) r3.Vec {
	// It starts with a short memory, or the noise of the first sample would pass for a lasting change.
	b.age += dt
	b.recent = flight.AddScaled(change, 1-filter.Approach(dt, min(changeMemory, b.age/4)), b.recent)
	b.value = flight.Toward(b.value, b.recent, filter.Approach(dt, changeLag))
	return b.value
}

// gates weigh the prediction of a body vector, within that band.
type gates struct {
	gate.Vector
	measured, predicted band
}

func (g *gates) add(dt float64, change, predictedChange r3.Vec) {
	g.Add(dt, g.measured.add(dt, change), g.predicted.add(dt, predictedChange))
}
