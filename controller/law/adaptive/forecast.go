package adaptive

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// Foresight is the attitude learner alone, beside commands that someone else gave.
type Foresight struct {
	law       *adaptive
	leftovers [3]lowPassBank
}

// NewForesight takes the lag and the delay from cfg.
func NewForesight(cfg *law.Config) (*Foresight, error) {
	a, err := newAdaptive(cfg)
	if err != nil {
		return nil, err
	}
	for i := range a.moment.actuators {
		a.moment.actuators[i] = estimate.Actuator{Gain: 1, Lag: cfg.Airframe.Rotors.Lag(), Delay: cfg.Delay}
	}
	return &Foresight{law: a}, nil
}

// Foresee returns the network's prediction plus what it has lately left over.
// In flight the residual filter answers that, but it steers and does not predict.
func (f *Foresight) Foresee(s *law.Situation, learn bool, horizon float64) r3.Vec {
	moment := &f.law.moment
	left := moment.update(s.Step, f.law.attitudeIn.Read(s), flight.AxesOf(s.MomentResidual), &moment.actuators, learn)
	prediction := moment.prediction
	for i := range prediction {
		if learn {
			f.leftovers[i].follow(s.Step, left[i], horizon)
		}
		prediction[i] += f.leftovers[i].best()
	}
	return prediction.Vec()
}

// lowPassBank runs low-pass filters an octave apart, and keeps score of how well
// each has predicted its input.
type lowPassBank struct {
	recent  float64
	filters [10]struct{ value, earlier, cost float64 }
}

func (b *lowPassBank) follow(dt, input, horizon float64) {
	const memory = 10 // s
	b.recent += filter.Approach(dt, 0.01) * (input - b.recent)
	lag := 0.02
	for i := range b.filters {
		f := &b.filters[i]
		miss := b.recent - f.earlier
		f.cost += filter.Approach(dt, memory) * (miss*miss - f.cost)
		f.value += filter.Approach(dt, lag) * (input - f.value)
		f.earlier += filter.Approach(dt, horizon) * (f.value - f.earlier)
		lag *= 2
	}
}

func (b *lowPassBank) best() float64 {
	best := &b.filters[0]
	for i := range b.filters {
		if f := &b.filters[i]; f.cost < best.cost {
			best = f
		}
	}
	return best.value
}
