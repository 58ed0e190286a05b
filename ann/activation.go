package ann

import (
	"fmt"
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

// Step is the perceptron's activation: 1 if z ≥ 0, and otherwise 0.
func Step(z float64) float64 {
	if z >= 0 {
		return 1
	}
	return 0
}

// Sigmoid returns 1/(1+e⁻ᶻ).
func Sigmoid(z float64) float64 {
	return 1 / (1 + math.Exp(-z))
}

// SigmoidDerivative returns the slope of [Sigmoid] at z, σ(z)·(1−σ(z)).
func SigmoidDerivative(z float64) float64 {
	// The slope is even, and 1−σ loses no digits on the side where σ is small.
	y := Sigmoid(-math.Abs(z))
	return y * (1 - y)
}

// Softmax writes to dst, and returns, probabilities proportional to the
// exponentials of the logits. A nil dst is allocated; dst may be logits itself.
func Softmax(dst, logits []float64) ([]float64, error) {
	if len(logits) == 0 {
		return nil, fmt.Errorf("%w: no logits", ErrShape)
	}
	if err := checkVector("logits", logits, len(logits)); err != nil {
		return nil, err
	}
	dst, err := destination(dst, len(logits))
	if err != nil {
		return nil, err
	}
	copy(dst, logits)
	softmax(dst)
	return dst, nil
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
