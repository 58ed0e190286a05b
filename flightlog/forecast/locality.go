package forecast

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/controller/law/adaptive/place"
	"github.com/flightctl/flightctl/flight"
)

// locality runs the learner of the place beside a model of the air. As in flight, each is given what the other
// has not foreseen. A log has no reference, so the path that was flown stands in for one.
type locality struct {
	learner            *place.Learner
	position, velocity r3.Vec // m and m/s, world, at the last step

	// The sums of the changes that each has foreseen, which leak as a plan does.
	ofAir, ofPlace place.Air
}

func newLocality(o *Options, linear bool) (l locality, err error) {
	l.learner, err = place.New(place.Config{
		Period: flight.DefaultPeriod.Seconds(), Agility: aero.OrdinaryAgility, Seed: o.Seed, NoHiddenLayer: linear,
	})
	return l, err
}

// leaves returns the step without what the map has foreseen.
func (l *locality) leaves(s *step) aero.Sample {
	left := s.Sample
	left.Force, left.Moment = r3.Sub(s.Force, s.Attitude.ToBody(l.ofPlace.Force)), r3.Sub(s.Moment, levelInBody(s, l.ofPlace.Moment))
	return left
}

func levelInBody(s *step, moment r3.Vec) r3.Vec { return flight.Horizontal(s.Attitude.ToBody(moment)) }

// add learns from a step, and adds the map's outlook to the air's.
func (l *locality) add(s *step, force, moment *outlook) {
	const leak = 10 // s
	from, before := l.position, l.velocity
	l.position, l.velocity = s.position, s.Velocity
	if s.resumed || !s.located || !flight.Finite(from) {
		l.learner.Interrupt()
		return
	}
	keep := 1 - filter.Approach(s.dt, leak)
	gather := func(sum *place.Air, force, moment r3.Vec) {
		*sum = place.Air{Force: flight.AddScaled(force, keep, sum.Force), Moment: flight.AddScaled(moment, keep, sum.Moment)}
	}
	gather(&l.ofAir, s.Attitude.ToWorld(force.change), s.Attitude.ToWorld(moment.change))
	felt := flight.AddScaled(r3.Scale(1/s.dt, r3.Sub(s.Velocity, before)), s.Thrust, s.Attitude.Down())
	l.learner.Learn(s.dt, &place.Sample{
		Position: s.position, Reference: s.position, Velocity: s.Velocity,
		Air: place.Air{
			Force:  r3.Sub(felt, r3.Add(l.ofAir.Force, r3.Vec{Z: flight.Gravity})),
			Moment: r3.Sub(s.Attitude.ToWorld(flight.Horizontal(s.Moment)), l.ofAir.Moment),
		},
	})

	last, now := l.learner.At(from), l.learner.At(s.position)
	change := place.Air{Force: r3.Sub(now.Force, last.Force), Moment: r3.Sub(now.Moment, last.Moment)}
	gather(&l.ofPlace, change.Force, change.Moment)
	ahead := func(horizon float64) place.Air {
		return l.learner.At(flight.AddScaled(s.position, horizon, s.Velocity))
	}
	force.add(s.Attitude.ToBody(change.Force), s.Attitude.ToBody(r3.Sub(ahead(forceHorizon).Force, now.Force)))
	moment.add(levelInBody(s, change.Moment), levelInBody(s, r3.Sub(ahead(momentHorizon).Moment, now.Moment)))
}

func (o *outlook) add(change, ahead r3.Vec) {
	o.change, o.ahead = r3.Add(o.change, change), r3.Add(o.ahead, ahead)
}
