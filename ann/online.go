package ann

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/ann/lsq"
)

// OnlineConfig describes an [Online] network.
type OnlineConfig struct {
	Inputs, Hidden, Outputs int // Hidden may be zero, which leaves a linear model
	Seed                    uint64
	// Spread is how large the output weights may turn out to be, as a standard
	// deviation. Their variance starts at its square and never exceeds it.
	Spread float64
	// Bound is the largest magnitude that an output weight can reach.
	Bound float64
}

// hiddenBound is the same for a hidden weight. With inputs near 1, a larger one
// would only saturate its unit.
const hiddenBound = 8

// Online is a network that learns from every sample of a stream: one sigmoid
// hidden layer, and linear outputs that see the inputs directly as well. The
// hidden layer learns by backpropagation. The output layer starts at zero, and
// its gradient step is scaled by a covariance, as in recursive least squares, so
// it learns in a few samples what plain descent takes thousands for.
//
// It has no output bias: the hidden units, or a constant input, supply one.
//
// [Online.Learn] is the whole update. Its parts are exported for callers that
// filter the features or the error in between. Those parts panic on a slice of
// the wrong length, and skip a step that is not finite. Learning never allocates.
type Online struct {
	cfg        OnlineConfig
	hidden     layer
	output     layer // on the features: the inputs, then the hidden units
	covariance lsq.Covariance

	features, gradient, miss []float64
}

// NewOnline returns an untrained network, whose outputs are zero.
func NewOnline(cfg OnlineConfig) (*Online, error) {
	const most = 1024
	if min(cfg.Inputs, cfg.Hidden+1, cfg.Outputs) < 1 || max(cfg.Inputs, cfg.Hidden, cfg.Outputs) > most {
		return nil, fmt.Errorf("%w: %d inputs, %d hidden units and %d outputs, where each is at most %d and only the hidden units may be none",
			ErrShape, cfg.Inputs, cfg.Hidden, cfg.Outputs, most)
	}
	if !finite([]float64{cfg.Spread * cfg.Spread, cfg.Bound}) || cfg.Spread <= 0 || cfg.Bound <= 0 {
		return nil, fmt.Errorf("%w: the spread %g and the bound %g must be positive", ErrRange, cfg.Spread, cfg.Bound)
	}
	width := cfg.Inputs + cfg.Hidden
	rng := rand.New(rand.NewPCG(cfg.Seed, 0))
	n := &Online{
		cfg:        cfg,
		hidden:     newLayer(cfg.Inputs, cfg.Hidden, SigmoidUnits, rng),
		output:     newLayer(width, cfg.Outputs, LinearUnits, nil),
		covariance: lsq.NewCovariance(slices.Repeat([]float64{cfg.Spread * cfg.Spread}, width)),
		features:   make([]float64, width),
		gradient:   make([]float64, width),
		miss:       make([]float64, cfg.Outputs),
	}
	// A sigmoid has no curvature at its centre, so centred units could learn no product of inputs.
	for i := range n.hidden.biases {
		n.hidden.biases[i] = math.Copysign(1+rng.Float64()/2, rng.Float64()-0.5)
	}
	// Halved, the first weights keep the units smooth over inputs that reach well past 1.
	floats.Scale(0.5, n.hidden.weights)
	return n, nil
}

// Predict writes the response to input to dst, and returns it. A nil dst is allocated.
func (n *Online) Predict(dst, input []float64) ([]float64, error) {
	if err := checkVector("input", input, n.cfg.Inputs); err != nil {
		return nil, err
	}
	dst, err := destination(dst, n.cfg.Outputs)
	if err != nil {
		return nil, err
	}
	n.Features(n.features, input)
	n.Output(dst, n.features)
	return dst, nil
}

// Pace says how an [Online] network learns from one sample.
type Pace struct {
	Noise      float64 // variance of the target's own error; positive
	Drift      float64 // variance by which each output weight may have changed since the last sample
	HiddenRate float64 // step of backpropagation in the hidden layer
}

// Learn updates both layers from one sample.
func (n *Online) Learn(s Sample, pace Pace) error {
	if err := cmp.Or(checkVector("input", s.Input, n.cfg.Inputs), checkVector("target", s.Target, n.cfg.Outputs)); err != nil {
		return err
	}
	if !finite([]float64{pace.Noise, pace.Drift, pace.HiddenRate}) || pace.Noise <= 0 || min(pace.Drift, pace.HiddenRate) < 0 {
		return fmt.Errorf("%w: in the pace %+v, the noise must be positive and the rest not negative", ErrRange, pace)
	}
	n.Features(n.features, s.Input)
	n.Miss(n.miss, n.features, s.Target)
	n.Backpropagate(n.features, n.miss, pace.HiddenRate)
	n.Fit(n.features, n.miss, pace.Noise, pace.Drift)
	return nil
}

// Width returns the number of features.
func (n *Online) Width() int { return len(n.features) }

// Features writes what the output layer sees: the inputs, then the hidden units.
func (n *Online) Features(dst, input []float64) {
	copy(dst, input[:n.cfg.Inputs])
	if n.cfg.Hidden > 0 {
		n.hidden.forward(input, dst[n.cfg.Inputs:])
	}
}

// Output writes the output layer's response to features.
func (n *Online) Output(dst, features []float64) { n.output.forward(features, dst) }

// Miss writes target less the output layer's response to features.
func (n *Online) Miss(dst, features, target []float64) {
	n.output.forward(features, dst)
	floats.SubTo(dst, target, dst)
}

// Fit moves the output weights against the miss that these features gave, by
// recursive least squares. variance and drift are as in [Pace].
func (n *Online) Fit(features, miss []float64, variance, drift float64) {
	innovation := variance + n.covariance.Variance(features)
	if !finite(miss) || !(innovation > 0 && innovation < math.MaxFloat64 && variance > 0 && drift >= 0) {
		return
	}
	gain := n.covariance.Measure(innovation, n.Width(), 1)
	for i := range gain {
		n.covariance.Drift(i, drift)
	}
	for i, m := range miss {
		floats.AddScaled(n.output.weights[i*len(gain):(i+1)*len(gain)], m, gain)
	}
	confine(n.output.weights, n.cfg.Bound)
}

// Backpropagate moves the hidden weights down the gradient of half the squared
// miss, for the sample that gave these features.
func (n *Online) Backpropagate(features, miss []float64, rate float64) {
	if n.cfg.Hidden == 0 {
		return
	}
	input, units, delta := features[:n.cfg.Inputs], features[n.cfg.Inputs:], n.gradient[n.cfg.Inputs:]
	n.output.propagate(miss, n.gradient)
	n.hidden.backward(units, delta, nil)
	if safeStep(input, delta, rate) {
		n.hidden.descend(input, delta, -rate)
		confine(n.hidden.weights, hiddenBound)
		confine(n.hidden.biases, hiddenBound)
	}
}

// Descend is the classical step for the output weights: down the gradient of half the
// squared miss, while they shrink by the share leak.
func (n *Online) Descend(features, miss []float64, rate, leak float64) {
	if safeStep(features, miss, rate) {
		floats.Scale(1-leak, n.output.weights)
		kernels.Dger(len(miss), len(features), rate, miss, 1, features, 1, n.output.weights, len(features))
		confine(n.output.weights, n.cfg.Bound)
	}
}

// OnlineWeights is a copy of what an [Online] network has learned. Matrices are
// stored by rows, one row a unit.
type OnlineWeights struct {
	Hidden       []float64 `json:"hidden"`
	HiddenBiases []float64 `json:"hidden_biases"`
	Output       []float64 `json:"output"`
	Variances    []float64 `json:"variances"` // of the output weights, by feature
}

// Weights returns a copy of the weights.
func (n *Online) Weights() OnlineWeights {
	variances := make([]float64, n.Width())
	for i := range variances {
		variances[i] = n.covariance.Row(i)[i]
	}
	return OnlineWeights{slices.Clone(n.hidden.weights), slices.Clone(n.hidden.biases), slices.Clone(n.output.weights), variances}
}

// SetWeights replaces the weights, or changes nothing if they do not fit the network.
func (n *Online) SetWeights(w OnlineWeights) error {
	for _, part := range []struct {
		name      string
		values    []float64
		length    int
		low, high float64
	}{
		{"hidden weights", w.Hidden, len(n.hidden.weights), -hiddenBound, hiddenBound},
		{"hidden biases", w.HiddenBiases, len(n.hidden.biases), -hiddenBound, hiddenBound},
		{"output weights", w.Output, len(n.output.weights), -n.cfg.Bound, n.cfg.Bound},
		{"variances", w.Variances, n.Width(), 0, n.cfg.Spread * n.cfg.Spread},
	} {
		if err := checkVector(part.name, part.values, part.length); err != nil {
			return err
		}
		if slices.ContainsFunc(part.values, func(v float64) bool { return v < part.low || v > part.high }) {
			return fmt.Errorf("%w: the %s must lie from %g to %g", ErrRange, part.name, part.low, part.high)
		}
	}
	copy(n.hidden.weights, w.Hidden)
	copy(n.hidden.biases, w.HiddenBiases)
	copy(n.output.weights, w.Output)
	for i, variance := range w.Variances {
		n.covariance.Decay(i, 0)
		n.covariance.Row(i)[i] = variance
	}
	return nil
}

// confine projects values onto the box ±bound.
func confine(values []float64, bound float64) {
	for i, v := range values {
		if math.Abs(v) > bound {
			values[i] = math.Copysign(bound, v)
		}
	}
}
