package ann

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// MLP is a multilayer perceptron for a control loop: centred sigmoid hidden
// layers and linear outputs, with every weight in one vector for a [Trainer].
// The sigmoid is z/√(1+z²), which costs a third of an exponential.
//
// Each unit of the first layer measures its inputs from a centre of its own, so
// the network learns as well a kilometre from the origin as at it. Its methods
// do not allocate, and panic on a slice of the wrong length.
type MLP struct {
	sizes   []int
	starts  []int     // of each layer in weights, and then their end
	weights []float64 // one row for each unit, ending in its bias
	centres []float64 // one row for each unit of the first layer
	scratch pass
}

// pass is what a forward pass leaves for the backward one, by layer. The first values are the inputs.
type pass struct{ values, slopes [][]float64 }

func newPass(sizes []int) (p pass) {
	for _, size := range sizes {
		p.values, p.slopes = append(p.values, make([]float64, size)), append(p.slopes, make([]float64, size))
	}
	return p
}

// NewMLP returns a network of the given sizes, from the inputs to the outputs. Its
// outputs are zero. The first layer is zero too, for the caller to draw: see [MLP.Unit].
func NewMLP(seed uint64, sizes ...int) (*MLP, error) {
	const (
		widest  = 256 // units in a layer: with deepest, bounds the work of a step
		deepest = 8   // layers, the inputs included
	)
	if len(sizes) < 2 || len(sizes) > deepest || slices.Min(sizes) < 1 || slices.Max(sizes) > widest {
		return nil, fmt.Errorf("%w: sizes are %v, want 2 to %d of them, each from 1 to %d", ErrShape, sizes, deepest, widest)
	}
	n := &MLP{sizes: slices.Clone(sizes), starts: []int{0}, centres: make([]float64, sizes[0]*sizes[1]), scratch: newPass(sizes)}
	for k, inputs := range sizes[:len(sizes)-1] {
		n.starts = append(n.starts, n.starts[k]+(inputs+1)*sizes[k+1])
	}
	n.weights = make([]float64, n.starts[n.layers()])
	rng := rand.New(rand.NewPCG(seed, 3))
	for k := 1; k < n.layers()-1; k++ {
		for i := n.starts[k]; i < n.starts[k+1]; i++ {
			n.weights[i] = rng.NormFloat64() / math.Sqrt(float64(sizes[k]))
		}
	}
	return n, nil
}

func (n *MLP) layers() int { return len(n.sizes) - 1 }

// Unit returns the network's own storage for a unit of the first layer: its
// weights, which end in its bias, and its centre. Under a trainer, use [Trainer.Place].
func (n *MLP) Unit(j int) (weights, centre []float64) {
	inputs := n.sizes[0]
	return n.weights[j*(inputs+1):][:inputs+1], n.centres[j*inputs:][:inputs]
}

// Predict returns the response to input. The slice is the network's own, and holds until the next call.
func (n *MLP) Predict(input []float64) []float64 { return n.forward(n.weights, &n.scratch, input) }

func (n *MLP) forward(weights []float64, p *pass, input []float64) []float64 {
	input = input[:n.sizes[0]]
	copy(p.values[0], input)
	centres, sums := n.centres, p.values[1]
	for j := range sums {
		row, centre := weights[:len(input)+1], centres[:len(input)]
		sum := row[len(input)]
		for i, x := range input {
			sum += row[i] * (x - centre[i])
		}
		sums[j], weights, centres = sum, weights[len(row):], centres[len(input):]
	}
	for k := 1; k < n.layers(); k++ {
		units := p.values[k]
		slopes := p.slopes[k][:len(units)]
		for j, z := range units {
			root := 1 / math.Sqrt(1+z*z)
			units[j], slopes[j] = z*root, root*root*root
		}
		sums = p.values[k+1]
		for j := range sums {
			sums[j], weights = weights[len(units)]+dot(units, weights), weights[len(units)+1:]
		}
	}
	return sums
}

// backward adds to gradient what follows from deltas, the loss's slope at the
// outputs of a pass, down to the layer lowest. It uses up the pass's slopes.
func (n *MLP) backward(weights, gradient []float64, p *pass, deltas []float64, lowest int) {
	for k := n.layers() - 1; k >= max(1, lowest); k-- {
		units := p.values[k]
		below := n.scratch.slopes[k][:len(units)]
		clear(below)
		rows, slopes := weights[n.starts[k]:], gradient[n.starts[k]:]
		for _, delta := range deltas {
			row, slope := rows[:len(units)], slopes[:len(units)+1]
			for i, unit := range units {
				slope[i] += delta * unit
				below[i] += delta * row[i]
			}
			slope[len(units)] += delta
			rows, slopes = rows[len(units)+1:], slopes[len(units)+1:]
		}
		deltas = p.slopes[k][:len(below)]
		for i, blame := range below {
			deltas[i] *= blame
		}
	}
	if lowest > 0 {
		return
	}
	input, centres := p.values[0], n.centres
	for _, delta := range deltas {
		slope, centre := gradient[:len(input)+1], centres[:len(input)]
		for i, x := range input {
			slope[i] += delta * (x - centre[i])
		}
		slope[len(input)] += delta
		gradient, centres = gradient[len(slope):], centres[len(input):]
	}
}

// Norms returns the Euclidean norms of the hidden layers' weights and of the output layer's.
func (n *MLP) Norms() (hidden, output float64) {
	split := n.starts[n.layers()-1]
	return math.Sqrt(floats.Dot(n.weights[:split], n.weights[:split])), math.Sqrt(floats.Dot(n.weights[split:], n.weights[split:]))
}

// MLPWeights is a copy of what an [MLP] has learned.
type MLPWeights struct {
	Sizes   []int     `json:"sizes"`
	Weights []float64 `json:"weights"` // layer by layer: one row for each unit, ending in its bias
	Centres []float64 `json:"centres"` // one row for each unit of the first layer
}

// Weights returns a copy of the weights.
func (n *MLP) Weights() MLPWeights {
	return MLPWeights{slices.Clone(n.sizes), slices.Clone(n.weights), slices.Clone(n.centres)}
}

// SetWeights replaces the weights, or changes nothing if they do not fit the network.
func (n *MLP) SetWeights(w MLPWeights) error {
	if !slices.Equal(w.Sizes, n.sizes) {
		return fmt.Errorf("%w: the sizes are not %v", ErrShape, n.sizes)
	}
	if err := cmp.Or(checkVector("weights", w.Weights, len(n.weights)), checkVector("centres", w.Centres, len(n.centres))); err != nil {
		return err
	}
	copy(n.weights, w.Weights)
	copy(n.centres, w.Centres)
	return nil
}
