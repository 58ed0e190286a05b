package aero

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law/adaptive/gate"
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

// The stored Terms are the first weights of the force, and then the first of the moment.
const (
	forceTerms = lift + 1
	termCount  = forceTerms + 1
)

// Weights returns a copy of what has been learned of the vehicle.
func (l *Learner) Weights() *Weights {
	m := l.model
	return &Weights{Terms: slices.Concat(m.force[:forceTerms], m.moment[:1]), Force: m.force[forceTerms:], Moment: m.moment[1:], Agility: m.agility}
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
	if len(terms) != termCount || len(w.Force) != forceWeights-forceTerms || len(w.Moment) != momentWeights-1 {
		return fmt.Errorf("there are %d terms, %d other weights of the force and %d of the moment, where %d, %d and %d are needed",
			len(terms), len(w.Force), len(w.Moment), termCount, forceWeights-forceTerms, momentWeights-1)
	}
	if slices.ContainsFunc(slices.Concat(w.Force, w.Moment, terms), func(v float64) bool { return !(math.Abs(v) <= largest) }) {
		return fmt.Errorf("a weight is not within ±%d", largest)
	}
	if err := checkAgility(w.Agility); err != nil {
		return err
	}
	m.agility, l.loaded = w.Agility, true
	copy(m.force[:], slices.Concat(terms[:forceTerms], w.Force))
	copy(m.moment[:], slices.Concat(terms[forceTerms:], w.Moment))
	m.force[drag] = max(m.force[drag], leastDrag)
	l.force.Reset(firstForceWeight, l.force.Size(), loadedStdDev)
	l.moment.Reset(firstMomentWeight, l.moment.Size(), loadedStdDev)
	return nil
}

// reviewLoaded begins afresh if the loaded weights have proved much worse than
// none. They have lost their weight in the plan by then, but would be slow to unlearn.
func (l *Learner) reviewLoaded(updateShare float64) {
	const fairTrial = 3 // s in which the wind settles
	if !l.loaded || l.flown < fairTrial || updateShare < 0.5 {
		return
	}
	if min(l.forceGates.XY.Explained(), l.forceGates.Z.Explained(), l.momentGates.XY.Explained()) > gate.Harmful {
		return
	}
	l.model = untrained(l.model.agility)
	l.force.mean, l.force.gust = r3.Vec{}, r3.Vec{}
	l.force.Reset(0, l.force.Size(), 1)
	l.moment.Reset(0, l.moment.Size(), 1)
	l.jets, l.missed, l.forceGates, l.momentGates = jetDetector{}, [6]innovation{}, gates{}, gates{}
	l.flown, l.unbroken, l.loaded = 0, false, false
}

func checkAgility(agility float64) error {
	if !(agility >= 1e-3 && agility <= 1e6) {
		return fmt.Errorf("the agility is %g rad/s²: it must be from 0.001 to a million", agility)
	}
	return nil
}
