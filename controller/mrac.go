package controller

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/flight"
)

// mrac is the classical neural adaptive law: both layers of a sigmoid network
// follow the gradient of the tracking error, with leakage and projection. Its
// output bias is pid's integral.
type mrac struct {
	tuning        flight.MRACTuning
	bias          pid
	attitudeIn    attitudeInputs
	positionIn    positionInputs
	moment, force mracNetwork
}

func newMRAC(cfg *Config) (*mrac, error) {
	m := &mrac{tuning: cfg.Airframe.MRAC, bias: pid{tuning: cfg.Airframe.MRAC.PIDTuning}}
	var err error
	if m.moment, err = newMRACNetwork(attitudeInputCount, cfg.Seed); err != nil {
		return nil, err
	}
	m.force, err = newMRACNetwork(positionInputCount, cfg.Seed+1)
	return m, err
}

func (m *mrac) CorrectAttitude(s *Situation) r3.Vec {
	t := &m.tuning
	miss := m.bias.momentRate(s)
	return r3.Add(m.bias.CorrectAttitude(s), m.moment.step(s, m.attitudeIn.read(s), miss, t.OutputRate, t.HiddenRate, t.Leak))
}

func (m *mrac) CorrectPosition(s *Situation) r3.Vec {
	t := &m.tuning
	miss := m.bias.forceRate(s)
	return r3.Add(m.bias.CorrectPosition(s), m.force.step(s, m.positionIn.read(s), miss, t.PositionOutputRate, t.PositionHiddenRate, t.Leak))
}

type mracNetwork struct {
	net          *ann.Online
	features     []float64
	miss, output flight.Axes
}

func newMRACNetwork(inputs int, seed uint64) (mracNetwork, error) {
	net, err := ann.NewOnline(ann.OnlineConfig{Inputs: inputs, Hidden: hiddenUnits, Outputs: 3, Seed: seed, Spread: 1, Bound: weightBound})
	if err != nil {
		return mracNetwork{}, err
	}
	return mracNetwork{net: net, features: make([]float64, net.Width())}, nil
}

func (n *mracNetwork) step(s *Situation, input []float64, miss r3.Vec, outputRate, hiddenRate, leak float64) r3.Vec {
	n.net.Features(n.features, input)
	if s.integrating() {
		// Normalised, so that a large input does not raise the loop's gain.
		n.miss = flight.AxesOf(r3.Scale(1/(1+floats.Dot(n.features, n.features)), miss))
		n.net.Backpropagate(n.features, n.miss[:], hiddenRate*s.Step)
		n.net.Descend(n.features, n.miss[:], outputRate*s.Step, min(1, leak*s.Step))
	}
	n.net.Output(n.output[:], n.features)
	return n.output.Vec()
}
