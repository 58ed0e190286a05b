package ann

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Sample is an input with the output wanted for it. Targets for sigmoid outputs
// lie from 0 to 1; those for softmax outputs also sum to 1 (see [OneHot]).
type Sample struct {
	Input, Target []float64
}

// Schedule says how [Network.Fit] goes through a data set.
type Schedule struct {
	Epochs    int     // passes over the samples
	BatchSize int     // samples per step; 0 means 1. A pass's last batch may be short
	Rate      float64 // the step, as a multiple of the batch's mean gradient
	Seed      uint64  // chooses each pass's order
}

// Train takes one step of gradient descent on one sample, and returns the
// sample's loss before the step.
func (n *Network) Train(s Sample, rate float64) (loss float64, err error) {
	if err := checkRate(rate); err != nil {
		return 0, err
	}
	if err := n.checkSample(s); err != nil {
		return 0, err
	}
	if loss, err = n.backpropagate(s, rate); err != nil {
		return 0, err
	}
	n.descend(n.layers, s.Input, rate)
	return loss, nil
}

// TrainBatch takes one step down the batch's mean gradient, and returns its
// mean loss before the step.
func (n *Network) TrainBatch(batch []Sample, rate float64) (loss float64, err error) {
	if err := checkRate(rate); err != nil {
		return 0, err
	}
	if err := checkSamples(batch, n.checkSample); err != nil {
		return 0, err
	}
	for _, change := range n.pending {
		clear(change.weights)
		clear(change.biases)
	}
	size := float64(len(batch))
	for _, s := range batch {
		sampleLoss, err := n.backpropagate(s, rate)
		if err != nil {
			return 0, err
		}
		loss += sampleLoss / size
		n.descend(n.pending, s.Input, rate/size)
	}
	for i, change := range n.pending {
		floats.Add(n.layers[i].weights, change.weights)
		floats.Add(n.layers[i].biases, change.biases)
	}
	return loss, nil
}

// Fit trains on shuffled mini-batches, and returns the mean loss on the samples
// afterwards. It does not reorder the caller's slice. If training overflows,
// the network keeps the weights that it had before the call.
func (n *Network) Fit(samples []Sample, schedule Schedule) (loss float64, err error) {
	if err := schedule.check(); err != nil {
		return 0, err
	}
	if err := checkSamples(samples, n.checkSample); err != nil {
		return 0, err
	}
	trial, order := n.Clone(), slices.Clone(samples)
	rng := rand.New(rand.NewPCG(schedule.Seed, 1))
	for epoch := range schedule.Epochs {
		rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for batch := range slices.Chunk(order, max(schedule.BatchSize, 1)) {
			if _, err := trial.TrainBatch(batch, schedule.Rate); err != nil {
				return 0, fmt.Errorf("epoch %d: %w", epoch+1, err)
			}
		}
	}
	if loss, err = trial.Loss(samples...); err != nil {
		return 0, err
	}
	n.layers = trial.layers
	return loss, nil
}

func (s Schedule) check() error {
	if s.Epochs < 1 {
		return fmt.Errorf("%w: %d epochs, want at least 1", ErrRange, s.Epochs)
	}
	if s.BatchSize < 0 {
		return fmt.Errorf("%w: batch size is %d, want at least 1", ErrRange, s.BatchSize)
	}
	return checkRate(s.Rate)
}

// Loss returns the mean loss on the samples, and learns nothing from them.
func (n *Network) Loss(samples ...Sample) (float64, error) {
	if err := checkSamples(samples, n.checkSample); err != nil {
		return 0, err
	}
	var mean float64
	for _, s := range samples {
		loss, err := n.score(s)
		if err != nil {
			return 0, err
		}
		mean += loss / float64(len(samples))
	}
	return mean, nil
}

func (n *Network) checkSample(s Sample) error {
	if err := n.checkInput(s.Input); err != nil {
		return err
	}
	switch l := n.last(); l.activation {
	case SigmoidUnits:
		return checkProbabilities("target", s.Target, l.outputs)
	case SoftmaxUnits:
		return checkDistribution("target", s.Target, l.outputs)
	default:
		return checkVector("target", s.Target, l.outputs)
	}
}

// score feeds a sample forward and returns its loss.
func (n *Network) score(s Sample) (loss float64, err error) {
	out, err := n.forward(s.Input)
	if err != nil {
		return 0, err
	}
	switch {
	case n.loss == SquaredErrorLoss:
		loss = squaredError(out, s.Target)
	case n.last().activation == SigmoidUnits:
		loss = sigmoidCrossEntropy(n.logits, s.Target)
	default:
		loss = softmaxCrossEntropy(n.logits, out, s.Target)
	}
	if math.IsInf(loss, 0) {
		return 0, errOverflow
	}
	return loss, nil
}

// backpropagate fills n.deltas for a sample and returns its loss. It fails if a
// step of this rate could overflow any layer, so that no step is half taken.
func (n *Network) backpropagate(s Sample, rate float64) (loss float64, err error) {
	if loss, err = n.score(s); err != nil {
		return 0, err
	}
	last := len(n.layers) - 1
	floats.SubTo(n.deltas[last], n.outputs[last], s.Target)
	for i := last; i >= 0; i-- {
		l, delta := &n.layers[i], n.deltas[i]
		var inGradient []float64
		if i > 0 {
			inGradient = n.deltas[i-1]
		}
		if i < last || n.loss == SquaredErrorLoss {
			l.backward(n.outputs[i], delta, inGradient)
		} else if i > 0 {
			// Cross-entropy cancels the derivative of the output's activation:
			// output − target is already the delta.
			l.propagate(delta, inGradient)
		}
		if !safeStep(n.inputOf(i, s.Input), delta, rate) {
			return 0, errOverflow
		}
	}
	return loss, nil
}

// descend adds the step that n.deltas call for to layers.
func (n *Network) descend(layers []layer, input []float64, rate float64) {
	for i := range layers {
		layers[i].descend(n.inputOf(i, input), n.deltas[i], rate)
	}
}

// inputOf returns what a layer read when input was fed forward.
func (n *Network) inputOf(index int, input []float64) []float64 {
	if index == 0 {
		return input
	}
	return n.outputs[index-1]
}
