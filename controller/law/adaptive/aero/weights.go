package aero

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
)

// Weights is a vehicle's aerodynamics. It holds neither the wind, the trim
// nor the actuator model's errors, which belong to the day.
type Weights struct {
	Network ann.GatedWeights `json:"network"`
	Force   []float64        `json:"force"`          // the linear weights
	Moment  []float64        `json:"moment"`         // likewise
	Agility float64          `json:"agility_rad_s2"` // the unit of the moment's weights
}

// Weights returns a copy of what has been learned of the vehicle.
func (l *Learner) Weights() *Weights {
	m := &l.model
	return &Weights{m.net.Weights(), slices.Clone(m.force[:]), slices.Clone(m.moment[:]), m.agility}
}

// Norms returns the Euclidean norms of the network's hidden weights and of its readout.
func (l *Learner) Norms() (hidden, readout float64) { return l.model.net.Norms() }

func (l *Learner) load(w *Weights) error {
	const largest = 100 // of any weight: far past what air does
	m := &l.model
	if len(w.Force) != len(m.force) || len(w.Moment) != len(m.moment) {
		return fmt.Errorf("there are %d linear weights of the force and %d of the moment, where %d and %d are needed", len(w.Force), len(w.Moment), len(m.force), len(m.moment))
	}
	if slices.ContainsFunc(slices.Concat(w.Force, w.Moment, w.Network.Readout), func(v float64) bool { return !(math.Abs(v) <= largest) }) {
		return fmt.Errorf("a weight is not within ±%d", largest)
	}
	if err := checkAgility(w.Agility); err != nil {
		return err
	}
	if err := m.net.SetWeights(w.Network); err != nil {
		return err
	}
	m.agility = w.Agility
	copy(m.force[:], w.Force)
	copy(m.moment[:], w.Moment)
	l.force.reopen(firstForceWeight, l.force.size, loadedSpread)
	l.moment.reopen(firstMomentWeight, l.moment.size, loadedSpread)
	return nil
}

// reviewLoaded begins afresh if the loaded weights have proved much worse than
// none. They have lost their say by then, but would be slow to unlearn.
func (l *Learner) reviewLoaded(pace float64) {
	const fairTrial = 3 // s
	if l.cfg.Weights == nil || l.discarded || l.flown < fairTrial || pace < 0.5 {
		return
	}
	if skill := l.Skill(); min(skill.Drag.Foreseen, skill.Tilt.Foreseen) > harmful {
		return
	}
	l.model.untrain()
	l.force.mean, l.force.gust = r3.Vec{}, r3.Vec{}
	l.force.reopen(0, l.force.size, 1)
	l.moment.reopen(0, l.moment.size, 1)
	l.missed, l.forceJudges, l.momentJudges = [6]misses{}, judges{}, judges{}
	l.flown, l.past.count, l.discarded = 0, 0, true
}

func checkAgility(agility float64) error {
	if !(agility >= 1e-3 && agility <= 1e6) {
		return fmt.Errorf("the agility is %g rad/s²: it must be from 0.001 to a million", agility)
	}
	return nil
}
