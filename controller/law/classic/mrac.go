package classic

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// MRAC is the classical neural adaptive law.
var MRAC = law.Entry{
	Name: "mrac", Summary: "the classical neural adaptive law, which learns from the tracking error", Defaults: mracDefaults,
	New: func(cfg law.Config) (law.Law, error) { return newMRAC(&cfg) },
	Knobs: slices.Concat(pidKnobs, []law.Knob{
		{Name: "output_rate", Min: 0.01, Max: 30, Motors: 0.2, BodyRates: 0.2},
		{Name: "hidden_rate", Min: 0.01, Max: 30, Motors: 0.3, BodyRates: 0.3},
		{Name: "leak_per_s", Min: 0.001, Max: 3, Motors: 0.01, BodyRates: 0.01},
		{Name: "position_output_rate", Min: 0.01, Max: 30, Position: true, Motors: 0.3, BodyRates: 0.3},
		{Name: "position_hidden_rate", Min: 0.01, Max: 30, Position: true, Motors: 0.3, BodyRates: 0.3},
	}),
}

const (
	hiddenUnits = 12  // of each network
	weightBound = 100 // of an output weight, per unit of input
)

type mracTuning struct{ OutputRate, HiddenRate, Leak, PositionOutputRate, PositionHiddenRate float64 }

// mrac is the classical neural adaptive law: both layers of a sigmoid network
// follow the gradient of the tracking error, with leakage and projection. Its
// output bias is pid's integral.
type mrac struct {
	tuning        mracTuning
	bias          pid
	attitudeIn    attitudeInputs
	positionIn    positionInputs
	moment, force mracNetwork
}

func newMRAC(cfg *law.Config) (*mrac, error) {
	v := cfg.Values
	m := &mrac{
		tuning: mracTuning{v["output_rate"], v["hidden_rate"], v["leak_per_s"], v["position_output_rate"], v["position_hidden_rate"]},
		bias:   pid{tuning: pidTuningOf(v)},
	}
	var err error
	if m.moment, err = newMRACNetwork(attitudeInputCount, cfg.Seed); err != nil {
		return nil, err
	}
	m.force, err = newMRACNetwork(positionInputCount, cfg.Seed+1)
	return m, err
}

func (m *mrac) CorrectAttitude(s *law.Situation) r3.Vec {
	t := &m.tuning
	descent := m.bias.momentRate(s)
	return r3.Add(m.bias.CorrectAttitude(s), m.moment.step(s, m.attitudeIn.read(s), descent, t.OutputRate, t.HiddenRate, t.Leak))
}

func (m *mrac) CorrectPosition(s *law.Situation) r3.Vec {
	t := &m.tuning
	descent := m.bias.forceRate(s)
	return r3.Add(m.bias.CorrectPosition(s), m.force.step(s, m.positionIn.read(s), descent, t.PositionOutputRate, t.PositionHiddenRate, t.Leak))
}

type mracNetwork struct {
	net             *ann.Online
	features        []float64
	descent, output flight.Axes
}

func newMRACNetwork(inputs int, seed uint64) (mracNetwork, error) {
	net, err := ann.NewOnline(ann.OnlineConfig{Inputs: inputs, Hidden: hiddenUnits, Outputs: 3, Seed: seed, Spread: 1, Bound: weightBound})
	if err != nil {
		return mracNetwork{}, err
	}
	return mracNetwork{net: net, features: make([]float64, net.Width())}, nil
}

func (n *mracNetwork) step(s *law.Situation, input []float64, descent r3.Vec, outputRate, hiddenRate, leak float64) r3.Vec {
	n.net.Features(n.features, input)
	if integrating(s) {
		// Normalised, so that a large input does not raise the loop's gain.
		n.descent = flight.AxesOf(r3.Scale(1/(1+floats.Dot(n.features, n.features)), descent))
		n.net.Backpropagate(n.features, n.descent[:], hiddenRate*s.Step)
		n.net.Descend(n.features, n.descent[:], outputRate*s.Step, min(1, leak*s.Step))
	}
	n.net.Output(n.output[:], n.features)
	return n.output.Vec()
}
