package ann

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Activation names the function that a layer applies to its weighted sums.
type Activation string

// The activations that a layer can have.
const (
	SigmoidUnits Activation = "sigmoid" // each output is its own probability
	LinearUnits  Activation = "linear"  // the weighted sums themselves
	SoftmaxUnits Activation = "softmax" // one probability distribution over all outputs
)

// apply turns weighted sums into outputs, in place.
func (a Activation) apply(sums []float64) {
	switch a {
	case SigmoidUnits:
		for i, z := range sums {
			sums[i] = Sigmoid(z)
		}
	case SoftmaxUnits:
		softmax(sums)
	}
}

// chain turns a gradient at the outputs into the gradient at the weighted
// sums, in place. Every derivative here follows from the outputs alone.
func (a Activation) chain(out, gradient []float64) {
	switch a {
	case SigmoidUnits:
		for i, y := range out {
			gradient[i] *= y * (1 - y)
		}
	case SoftmaxUnits:
		mean := floats.Dot(out, gradient)
		for i, y := range out {
			gradient[i] = y * (gradient[i] - mean)
		}
	}
}

// Sigmoid returns 1/(1+e⁻ᶻ).
func Sigmoid(z float64) float64 {
	return 1 / (1 + math.Exp(-z))
}

// softmax turns logits into probabilities, in place. Taking the largest logit
// from all of them changes nothing but keeps the exponentials from overflowing.
func softmax(logits []float64) {
	largest := floats.Max(logits)
	for i, z := range logits {
		logits[i] = math.Exp(z - largest)
	}
	floats.Scale(1/floats.Sum(logits), logits)
}
