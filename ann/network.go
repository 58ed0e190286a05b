package ann

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// MaxParameters is the most weights and biases that a [Network] may have.
const MaxParameters = 1 << 20

// Config describes a [Network].
type Config struct {
	// Sizes counts the inputs, the units of each sigmoid hidden layer, and the
	// outputs: {4, 3, 2} has one hidden layer, and {4, 1} is a single unit.
	Sizes []int
	// Output is the last layer's activation.
	Output Activation
	// Loss is what training lowers. It defaults to squared error for linear
	// outputs and to cross-entropy for the others.
	Loss Loss
	// Seed chooses the initial weights.
	Seed uint64
}

// Network is a fully connected feed-forward network. It allocates nothing to
// predict into the caller's storage, or to train by sample or by batch.
type Network struct {
	layers []layer
	loss   Loss

	// Working storage. All but logits have one entry per layer.
	outputs [][]float64
	deltas  [][]float64
	pending []layer   // the change that a batch has asked for so far
	logits  []float64 // the last layer's weighted sums
}

// New returns an untrained network with seeded weights and zero biases.
func New(c Config) (*Network, error) {
	if c.Loss == "" {
		c.Loss = CrossEntropyLoss
		if c.Output == LinearUnits {
			c.Loss = SquaredErrorLoss
		}
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(c.Seed, 0))
	layers := make([]layer, len(c.Sizes)-1)
	for i := range layers {
		layers[i] = newLayer(c.Sizes[i], c.Sizes[i+1], SigmoidUnits, rng)
	}
	layers[len(layers)-1].activation = c.Output
	return assemble(layers, c.Loss), nil
}

func (c Config) check() error {
	if err := checkSizes(c.Sizes); err != nil {
		return err
	}
	switch {
	case c.Output != SigmoidUnits && c.Output != LinearUnits && c.Output != SoftmaxUnits:
		return fmt.Errorf("%w: output is %q, want %q, %q or %q", ErrRange, c.Output, SigmoidUnits, LinearUnits, SoftmaxUnits)
	case c.Loss != SquaredErrorLoss && c.Loss != CrossEntropyLoss:
		return fmt.Errorf("%w: loss is %q, want %q or %q", ErrRange, c.Loss, SquaredErrorLoss, CrossEntropyLoss)
	case c.Output == LinearUnits && c.Loss == CrossEntropyLoss:
		return fmt.Errorf("%w: cross-entropy needs probabilities; use sigmoid or softmax outputs, or squared error", ErrRange)
	case c.Output == SoftmaxUnits && c.Sizes[len(c.Sizes)-1] == 1:
		return fmt.Errorf("%w: a lone softmax output is always 1; use one per class, or a sigmoid", ErrShape)
	}
	return nil
}

func checkSizes(sizes []int) error {
	if len(sizes) < 2 {
		return fmt.Errorf("%w: sizes are %v, want at least the inputs and the outputs", ErrShape, sizes)
	}
	if smallest := slices.Min(sizes); smallest < 1 {
		return fmt.Errorf("%w: a size is %d, want at least 1", ErrShape, smallest)
	}
	var parameters float64 // an int could wrap around
	for i, units := range sizes[1:] {
		parameters += (float64(sizes[i]) + 1) * float64(units)
	}
	if parameters > MaxParameters {
		return fmt.Errorf("%w: %.0f weights and biases, want at most %d", ErrShape, parameters, MaxParameters)
	}
	return nil
}

// assemble gives layers their working storage.
func assemble(layers []layer, loss Loss) *Network {
	n := &Network{layers: layers, loss: loss}
	for _, l := range layers {
		n.outputs = append(n.outputs, make([]float64, l.outputs))
		n.deltas = append(n.deltas, make([]float64, l.outputs))
		n.pending = append(n.pending, newLayer(l.inputs, l.outputs, l.activation, nil))
	}
	n.logits = make([]float64, n.last().outputs)
	return n
}

// Clone returns an independent copy.
func (n *Network) Clone() *Network {
	layers := make([]layer, len(n.layers))
	for i := range layers {
		layers[i] = n.layers[i].clone()
	}
	return assemble(layers, n.loss)
}

// Sizes returns the counts of inputs, hidden units and outputs, as in [Config].
func (n *Network) Sizes() []int {
	sizes := []int{n.layers[0].inputs}
	for _, l := range n.layers {
		sizes = append(sizes, l.outputs)
	}
	return sizes
}

// Weights returns copies of a layer's weights, one row per unit, and of its
// biases. Layer 0 is the one that reads the inputs.
func (n *Network) Weights(index int) (weights *mat.Dense, biases []float64, err error) {
	if err := n.checkIndex(index); err != nil {
		return nil, nil, err
	}
	l := n.layers[index].clone()
	return mat.NewDense(l.outputs, l.inputs, l.weights), l.biases, nil
}

// SetWeights copies in a layer's weights and biases, laid out as
// [Network.Weights] returns them.
func (n *Network) SetWeights(index int, weights mat.Matrix, biases []float64) error {
	if err := n.checkIndex(index); err != nil {
		return err
	}
	l := &n.layers[index]
	if weights == nil {
		return fmt.Errorf("%w: no weights", ErrShape)
	}
	if rows, columns := weights.Dims(); rows != l.outputs || columns != l.inputs {
		return fmt.Errorf("%w: weights are %d×%d, want %d×%d (a row per unit)", ErrShape, rows, columns, l.outputs, l.inputs)
	}
	return l.set(mat.DenseCopyOf(weights).RawMatrix().Data, biases)
}

// set copies in row-major weights and biases, if both fit the layer.
func (l *layer) set(weights, biases []float64) error {
	if err := checkVector("weights", weights, len(l.weights)); err != nil {
		return err
	}
	if err := checkVector("biases", biases, len(l.biases)); err != nil {
		return err
	}
	copy(l.weights, weights)
	copy(l.biases, biases)
	return nil
}

func (n *Network) checkIndex(index int) error {
	if index < 0 || index >= len(n.layers) {
		return fmt.Errorf("%w: layer is %d, want 0 to %d", ErrRange, index, len(n.layers)-1)
	}
	return nil
}

// Predict feeds input forward, and writes to dst and returns the outputs. A nil
// dst is allocated.
func (n *Network) Predict(dst, input []float64) ([]float64, error) {
	if err := n.checkInput(input); err != nil {
		return nil, err
	}
	dst, err := destination(dst, n.last().outputs)
	if err != nil {
		return nil, err
	}
	out, err := n.forward(input)
	if err != nil {
		return nil, err
	}
	copy(dst, out)
	return dst, nil
}

// Classify returns the index of the largest output. With a single output, it
// returns 1 if that is at least ½, and otherwise 0.
func (n *Network) Classify(input []float64) (int, error) {
	if err := n.checkInput(input); err != nil {
		return 0, err
	}
	out, err := n.forward(input)
	if err != nil {
		return 0, err
	}
	if len(out) == 1 {
		return int(Step(out[0] - 0.5)), nil
	}
	// Logits still differ where saturated outputs have all rounded to 1.
	return floats.MaxIdx(n.logits), nil
}

func (n *Network) checkInput(input []float64) error {
	return checkVector("input", input, n.layers[0].inputs)
}

// forward fills n.outputs and n.logits, and returns the last layer's outputs.
func (n *Network) forward(input []float64) ([]float64, error) {
	for i := range n.layers {
		l, out := &n.layers[i], n.outputs[i]
		l.sum(input, out)
		if !finite(out) { // checked here, because a sigmoid would hide an infinity
			return nil, errOverflow
		}
		if l == n.last() {
			copy(n.logits, out)
		}
		l.activation.apply(out)
		input = out
	}
	return input, nil
}

func (n *Network) last() *layer { return &n.layers[len(n.layers)-1] }
