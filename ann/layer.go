package ann

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
)

// kernels is gonum's own BLAS, called directly: at these sizes a C library
// registered with blas64.Use would cost more to call than to run.
var kernels gonum.Implementation

// layer is a fully connected layer. Its methods are the forward and backward
// passes of every learner but [Gated]. They write into the caller's storage, never
// allocate, and trust the caller to have checked shapes and values.
type layer struct {
	inputs, outputs int
	weights         []float64 // row-major, one row per unit
	biases          []float64
	activation      Activation
}

// newLayer draws the weights uniformly from ±√(6/(inputs+outputs)), Glorot's
// range, which starts sigmoid units distinct and unsaturated. A nil rng leaves
// them at zero. Biases start at zero.
func newLayer(inputs, outputs int, activation Activation, rng *rand.Rand) layer {
	l := layer{
		inputs:     inputs,
		outputs:    outputs,
		weights:    make([]float64, inputs*outputs),
		biases:     make([]float64, outputs),
		activation: activation,
	}
	if rng != nil {
		limit := math.Sqrt(6 / float64(inputs+outputs))
		for i := range l.weights {
			l.weights[i] = limit * (2*rng.Float64() - 1)
		}
	}
	return l
}

// clone returns a copy that shares no storage with l.
func (l *layer) clone() layer {
	c := *l
	c.weights, c.biases = slices.Clone(l.weights), slices.Clone(l.biases)
	return c
}

// sum writes each unit's weighted sum, W·in + b, to sums.
func (l *layer) sum(in, sums []float64) {
	copy(sums, l.biases)
	kernels.Dgemv(blas.NoTrans, l.outputs, l.inputs, 1, l.weights, l.inputs, in, 1, 1, sums, 1)
}

// forward writes the layer's response to out, which must not overlap in.
func (l *layer) forward(in, out []float64) {
	l.sum(in, out)
	l.activation.apply(out)
}

// backward turns gradient, the loss's gradient at the outputs out, into the
// deltas (its gradient at the weighted sums), in place. Unless inGradient is
// nil, it also receives the gradient at the inputs.
func (l *layer) backward(out, gradient, inGradient []float64) {
	l.activation.chain(out, gradient)
	if inGradient != nil {
		l.propagate(gradient, inGradient)
	}
}

// propagate writes the gradient at the inputs, Wᵀ·delta, to inGradient.
func (l *layer) propagate(delta, inGradient []float64) {
	clear(inGradient)
	kernels.Dgemv(blas.Trans, l.outputs, l.inputs, 1, l.weights, l.inputs, delta, 1, 1, inGradient, 1)
}

// descend steps against the gradient: W −= rate·delta·inᵀ and b −= rate·delta.
func (l *layer) descend(in, delta []float64, rate float64) {
	kernels.Dger(l.outputs, l.inputs, -rate, delta, 1, in, 1, l.weights, l.inputs)
	floats.AddScaled(l.biases, -rate, delta)
}
