package ann

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// GatedConfig describes a [Gated] network.
type GatedConfig struct {
	Inputs, Hidden int // Hidden may be zero, which leaves a model that is linear in the terms
	Terms, Outputs int
	Memory         int // changes kept for replay
	Seed           uint64
}

// Gated is a network for laws that are products, such as a drag coefficient
// times a speed. Sigmoid units read the inputs and set one coefficient for each
// term, and an output is the sum of its terms times their coefficients:
//
//	unit[j] = σ(Σᵢ hidden[j][i]·input[i] + bias[j])
//	output[o] = Σₖ term[o][k]·(Σⱼ readout[k][j]·unit[j] + constant[k])
//
// So each unit gates a linear term, and where the terms vanish the outputs do.
// σ is the centred sigmoid z/√(1+z²), which costs a third of an exponential.
//
// It learns from a stream of changes, so an unknown offset in the measurements
// does no harm. [Gated.Remember] keeps a change, and [Gated.Rehearse]
// backpropagates the newest and some older ones, and takes a step of Adam.
// Neither allocates, and their work does not depend on the data.
type Gated struct {
	cfg GatedConfig

	// One row for each unit and then one for each term, each ending in its bias.
	weights, gradient []float64
	split             int // where the terms' rows begin

	hiddenSteps, readoutSteps adam
	memory                    replay

	from, to       gatedPass // the two ends of a change; predictions use to
	misses, blames []float64 // by output and by term
}

// gatedPass is what a forward pass leaves for the backward one.
type gatedPass struct {
	units, slopes []float64 // units ends in a constant 1
	coefficients  []float64
}

func newGatedPass(cfg GatedConfig) gatedPass {
	p := gatedPass{make([]float64, cfg.Hidden+1), make([]float64, cfg.Hidden), make([]float64, cfg.Terms)}
	p.units[cfg.Hidden] = 1
	return p
}

// NewGated returns an untrained network, whose outputs are zero.
func NewGated(cfg GatedConfig) (*Gated, error) {
	const (
		widest  = 64      // of any size: bounds the work of a step
		longest = 1 << 16 // changes: bounds the memory
	)
	if min(cfg.Inputs, cfg.Hidden+1, cfg.Terms, cfg.Outputs, cfg.Memory) < 1 || max(cfg.Inputs, cfg.Hidden, cfg.Terms, cfg.Outputs) > widest || cfg.Memory > longest {
		return nil, fmt.Errorf("%w: in %+v, the memory is at most %d, the other sizes at most %d, and only the hidden units may be none", ErrShape, cfg, longest, widest)
	}
	rng := rand.New(rand.NewPCG(cfg.Seed, 2))
	split, readouts := cfg.Hidden*(cfg.Inputs+1), cfg.Terms*(cfg.Hidden+1)
	n := &Gated{
		cfg: cfg, split: split,
		weights: make([]float64, split+readouts), gradient: make([]float64, split+readouts),
		hiddenSteps: newAdam(split), readoutSteps: newAdam(readouts),
		memory: newReplay(2*(cfg.Inputs+cfg.Terms*cfg.Outputs)+cfg.Outputs, cfg.Memory, rng),
		from:   newGatedPass(cfg), to: newGatedPass(cfg),
		misses: make([]float64, cfg.Outputs), blames: make([]float64, cfg.Terms),
	}
	for i := range split {
		n.weights[i] = 2*rng.Float64() - 1
	}
	return n, nil
}

// Coefficients returns each term's coefficient at input. The slice is the
// network's own, and holds until the next call. It panics on a short input.
func (n *Gated) Coefficients(input []float64) []float64 {
	n.to.forward(n.weights, input[:n.cfg.Inputs])
	return n.to.coefficients
}

func (p *gatedPass) forward(weights, input []float64) {
	units, slopes := p.units, p.slopes
	for j := range slopes {
		z := weights[len(input)] + dot(input, weights)
		root := 1 / math.Sqrt(1+z*z)
		units[j], slopes[j] = z*root, root*root*root
		weights = weights[len(input)+1:]
	}
	for k := range p.coefficients {
		p.coefficients[k] = dot(units, weights)
		weights = weights[len(units):]
	}
}

// Units returns the hidden units at the last input, and then a constant 1. They
// are the slope of any coefficient with respect to its row of [Gated.Readout].
func (n *Gated) Units() []float64 { return n.to.units }

// Readout returns the network's own weights from units to coefficients, one row
// for each term. The outputs are linear in them, so a caller may fit them by
// least squares.
func (n *Gated) Readout() []float64 { return n.weights[n.split:] }

// Norms returns the Euclidean norms of the hidden weights and of the readout.
func (n *Gated) Norms() (hidden, readout float64) {
	return math.Sqrt(dot(n.weights[:n.split], n.weights)), math.Sqrt(dot(n.Readout(), n.Readout()))
}

// GatedWeights is a copy of what a [Gated] network has learned. Each row ends in its bias.
type GatedWeights struct {
	Hidden  []float64 `json:"hidden"`  // one row for each unit
	Readout []float64 `json:"readout"` // one row for each term
}

// Weights returns a copy of the weights.
func (n *Gated) Weights() GatedWeights {
	return GatedWeights{slices.Clone(n.weights[:n.split]), slices.Clone(n.Readout())}
}

// SetWeights replaces the weights, or changes nothing if they do not fit the network.
func (n *Gated) SetWeights(w GatedWeights) error {
	if err := cmp.Or(checkVector("hidden weights", w.Hidden, n.split), checkVector("readout", w.Readout, len(n.Readout()))); err != nil {
		return err
	}
	if slices.ContainsFunc(w.Hidden, func(v float64) bool { return math.Abs(v) > hiddenBound }) {
		return fmt.Errorf("%w: the hidden weights must lie within ±%d", ErrRange, hiddenBound)
	}
	copy(n.weights, w.Hidden)
	copy(n.Readout(), w.Readout)
	return nil
}

// dot and addScaled run over their shorter operand, a. At a handful of values
// these loops, inlined, take half the time of a call to gonum's assembly.
func dot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func addScaled(dst []float64, scale float64, a []float64) {
	dst = dst[:len(a)]
	for i, v := range a {
		dst[i] += scale * v
	}
}
