package aero

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law/adaptive/skill"
)

// Weights is a vehicle's aerodynamics. It holds neither the wind, the trim
// nor the actuator model's errors, which belong to the day.
type Weights struct {
	Terms   []float64 `json:"terms,omitempty"` // drag, axial drag, lift and flapping
	Force   []float64 `json:"force"`           // the force's other weights
	Moment  []float64 `json:"moment"`          // likewise
	Agility float64   `json:"agility_rad_s2"`  // the unit of the moment's weights

	// Network set the terms in version 2 of the weights file.
	Network *ann.GatedWeights `json:"network,omitempty"`
}

// Weights returns a copy of what has been learned of the vehicle.
func (l *Learner) Weights() *Weights {
	m := &l.model
	return &Weights{Terms: slices.Clone(m.terms[:]), Force: slices.Clone(m.force[:]), Moment: slices.Clone(m.moment[:]), Agility: m.agility}
}

// terms returns w's. Those of version 2 are what its network gave at the centre of its inputs: 5 m/s edgewise, on a hover's thrust.
func (w *Weights) terms() ([]float64, error) {
	if w.Network == nil {
		return w.Terms, nil
	}
	net, err := ann.NewGated(ann.GatedConfig{Inputs: 3, Hidden: max(0, len(w.Network.Readout)/termCount-1), Terms: termCount, Outputs: 1, Memory: 1})
	if err != nil {
		return nil, err
	}
	if err := net.SetWeights(*w.Network); err != nil {
		return nil, err
	}
	return net.Coefficients([]float64{0, 0, 0}), nil
}

func (l *Learner) load(w *Weights) error {
	const largest = 100 // of any weight: far past what air does
	m := &l.model
	terms, err := w.terms()
	if err != nil {
		return err
	}
	if len(terms) != len(m.terms) || len(w.Force) != len(m.force) || len(w.Moment) != len(m.moment) {
		return fmt.Errorf("there are %d terms, %d other weights of the force and %d of the moment, where %d, %d and %d are needed",
			len(terms), len(w.Force), len(w.Moment), len(m.terms), len(m.force), len(m.moment))
	}
	if slices.ContainsFunc(slices.Concat(w.Force, w.Moment, terms), func(v float64) bool { return !(math.Abs(v) <= largest) }) {
		return fmt.Errorf("a weight is not within ±%d", largest)
	}
	if err := checkAgility(w.Agility); err != nil {
		return err
	}
	m.agility = w.Agility
	copy(m.terms[:], terms)
	m.terms[dragTerm] = max(m.terms[dragTerm], leastDrag)
	copy(m.force[:], w.Force)
	copy(m.moment[:], w.Moment)
	l.force.reopen(firstForceWeight, l.force.size, loadedSpread)
	l.moment.reopen(firstMomentWeight, l.moment.size, loadedSpread)
	return nil
}

// reviewLoaded begins afresh if the loaded weights have proved much worse than
// none. They have lost their weight in the plan by then, but would be slow to unlearn.
func (l *Learner) reviewLoaded(pace float64) {
	const fairTrial = 3 // s
	if l.cfg.Weights == nil || l.discarded || l.flown < fairTrial || pace < 0.5 {
		return
	}
	if now := l.Skill(); min(now.Drag.Foreseen, now.Tilt.Foreseen) > skill.Harmful {
		return
	}
	l.model.untrain()
	l.force.mean, l.force.gust = r3.Vec{}, r3.Vec{}
	l.force.reopen(0, l.force.size, 1)
	l.moment.reopen(0, l.moment.size, 1)
	l.patchiness = patchiness{}
	l.missed, l.forceJudges, l.momentJudges = [6]misses{}, judges{}, judges{}
	l.flown, l.unbroken, l.discarded = 0, false, true
}

func checkAgility(agility float64) error {
	if !(agility >= 1e-3 && agility <= 1e6) {
		return fmt.Errorf("the agility is %g rad/s²: it must be from 0.001 to a million", agility)
	}
	return nil
}
