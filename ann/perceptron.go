package ann

import (
	"fmt"
	"slices"
)

// Perceptron is one unit with a [Step] activation. It answers 1 on one side of
// a plane and 0 on the other.
type Perceptron struct {
	unit       layer
	sum, delta [1]float64
}

// NewPerceptron returns a perceptron whose weights and bias are zero.
func NewPerceptron(inputs int) (*Perceptron, error) {
	if err := checkSizes([]int{inputs, 1}); err != nil {
		return nil, err
	}
	return &Perceptron{unit: newLayer(inputs, 1, LinearUnits, nil)}, nil
}

// Weights returns a copy of the plane: the answer is 1 where weights·input + bias ≥ 0.
func (p *Perceptron) Weights() (weights []float64, bias float64) {
	return slices.Clone(p.unit.weights), p.unit.biases[0]
}

// Classify returns the input's class, 0 or 1.
func (p *Perceptron) Classify(input []float64) (int, error) {
	if err := checkVector("input", input, p.unit.inputs); err != nil {
		return 0, err
	}
	p.unit.forward(input, p.sum[:])
	if !finite(p.sum[:]) {
		return 0, errOverflow
	}
	return int(Step(p.sum[0])), nil
}

// Train applies the perceptron rule, w += rate·(target − answer)·input, to a
// sample whose target is a single 0 or 1. It reports whether the answer was
// wrong: only then do the weights move.
func (p *Perceptron) Train(s Sample, rate float64) (wrong bool, err error) {
	if err := checkRate(rate); err != nil {
		return false, err
	}
	if err := p.checkSample(s); err != nil {
		return false, err
	}
	answer, err := p.Classify(s.Input)
	if err != nil {
		return false, err
	}
	p.delta[0] = float64(answer) - s.Target[0]
	if p.delta[0] == 0 {
		return false, nil
	}
	if !safeStep(s.Input, p.delta[:], rate) {
		return false, errOverflow
	}
	p.unit.descend(s.Input, p.delta[:], rate)
	return true, nil
}

// Fit trains on the samples in order until a whole pass makes no mistake, and
// reports whether that happened within maxEpochs passes. Given enough of them,
// it does exactly when a plane separates the classes.
func (p *Perceptron) Fit(samples []Sample, maxEpochs int, rate float64) (separated bool, err error) {
	if maxEpochs < 1 {
		return false, fmt.Errorf("%w: %d epochs, want at least 1", ErrRange, maxEpochs)
	}
	if err := checkSamples(samples, p.checkSample); err != nil {
		return false, err
	}
	trial := Perceptron{unit: p.unit.clone()}
	for epoch := 0; epoch < maxEpochs && !separated; epoch++ {
		separated = true
		for _, s := range samples {
			wrong, err := trial.Train(s, rate)
			if err != nil {
				return false, err
			}
			separated = separated && !wrong
		}
	}
	*p = trial
	return separated, nil
}

func (p *Perceptron) checkSample(s Sample) error {
	if err := checkVector("input", s.Input, p.unit.inputs); err != nil {
		return err
	}
	if err := checkVector("target", s.Target, 1); err != nil {
		return err
	}
	if t := s.Target[0]; t != 0 && t != 1 {
		return fmt.Errorf("%w: target is %v, want 0 or 1", ErrRange, t)
	}
	return nil
}
