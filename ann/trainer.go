package ann

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// TrainerConfig describes a [Trainer]. Times are counted in samples.
type TrainerConfig struct {
	Memory  int     // samples kept for replay
	Recency float64 // the age at which a sample is replayed 1/e as often as a new one
	HeldOut int     // the newest samples are not replayed, so that the network can be judged on them

	Stretches            int // replayed in each step
	Points               int // samples in a stretch, at least 2
	MinStride, MaxStride int // between them

	FirstRate, Rate float64 // Adam's step in the first layer, and in the others
	Decay           float64 // the share of a step's size by which a weight returns to where it began; the output layer's, to zero
	Averaging       float64 // the share of the way that the network goes to the trained weights in a step
	Frozen          bool    // only the output layer learns

	// Residual, if set, turns a copy of a target into what the network is to give, each time
	// that it is replayed. So a network can learn what a model that is still changing leaves.
	Residual func(input, target []float64)

	Seed uint64
}

// Trainer teaches an [MLP] from a stream of samples, one small step at a time.
//
// It replays short stretches of the stream, and fits only how the targets changed
// within each, so an offset that drifts does no harm. The loss is Huber's. The
// network holds a running average of the trained weights, which is smooth enough
// to steer by. No method allocates, and the work of a step is bounded.
type Trainer struct {
	cfg TrainerConfig
	net *MLP
	rng *rand.Rand

	trained, prior, gradient []float64
	first, others            adam

	rows          []float64 // a ring of inputs, each followed by its target
	runs          []int     // for each row, the count at which its unbroken run began
	count, oldest int
	run           int

	passes     []pass
	misses     []float64 // one row for each point of a stretch
	importance []float64
	reach      []float64
}

// NewTrainer returns a trainer of net, which goes on from the weights that net has now.
func NewTrainer(net *MLP, cfg TrainerConfig) (*Trainer, error) {
	const (
		longest = 1 << 20 // samples: bounds the memory
		most    = 64      // stretches, or points in one: bounds the work of a step
	)
	if min(cfg.Stretches, cfg.Points-1, cfg.MinStride, cfg.HeldOut+1) < 1 || cfg.MaxStride < cfg.MinStride ||
		max(cfg.Stretches, cfg.Points) > most || max(cfg.Memory, cfg.MaxStride, cfg.HeldOut) > longest || cfg.Memory <= cfg.HeldOut+cfg.MaxStride*(cfg.Points-1) {
		return nil, fmt.Errorf("%w: a stretch needs two points and a stride, and must fit in a memory of at most %d", ErrShape, longest)
	}
	if err := cmp.Or(checkRate(cfg.FirstRate), checkRate(cfg.Rate)); err != nil {
		return nil, err
	}
	if !(cfg.Recency > 0 && cfg.Recency <= longest && cfg.Averaging > 0 && cfg.Averaging <= 1 && cfg.Decay >= 0 && cfg.Decay*max(cfg.FirstRate, cfg.Rate) < 1) {
		return nil, fmt.Errorf("%w: the recency must be positive, and the averaging and a step's decay at most 1", ErrRange)
	}
	outputs := net.sizes[net.layers()]
	t := &Trainer{
		cfg: cfg, net: net, rng: rand.New(rand.NewPCG(cfg.Seed, 4)),
		trained: slices.Clone(net.weights), prior: slices.Clone(net.weights), gradient: make([]float64, len(net.weights)),
		first: newAdam(net.starts[1]), others: newAdam(len(net.weights) - net.starts[1]),
		rows: make([]float64, cfg.Memory*(net.sizes[0]+outputs)), runs: make([]int, cfg.Memory),
		misses: make([]float64, cfg.Points*outputs), importance: slices.Repeat([]float64{1}, outputs), reach: slices.Repeat([]float64{1}, outputs),
	}
	clear(t.prior[net.starts[net.layers()-1]:])
	for range cfg.Points {
		t.passes = append(t.passes, newPass(net.sizes))
	}
	return t, nil
}

// Weigh sets an output's loss: its factor, and the miss beyond which it grows only linearly. Both start at 1.
func (t *Trainer) Weigh(output int, importance, reach float64) {
	t.importance[output], t.reach[output] = importance, reach
}

func (t *Trainer) row(i int) (input, target []float64) {
	inputs, width := t.net.sizes[0], t.net.sizes[0]+len(t.reach)
	row := t.rows[i%t.cfg.Memory*width:][:width]
	return row[:inputs], row[inputs:]
}

// Remember keeps a copy of the next sample of the stream.
func (t *Trainer) Remember(input, target []float64) error {
	if err := cmp.Or(checkVector("input", input, t.net.sizes[0]), checkVector("target", target, len(t.reach))); err != nil {
		t.Interrupt()
		return err
	}
	keptInput, keptTarget := t.row(t.count)
	copy(keptInput, input)
	copy(keptTarget, target)
	t.runs[t.count%t.cfg.Memory] = t.run
	t.count++
	t.oldest = max(t.oldest, t.count-t.cfg.Memory)
	return nil
}

// Interrupt says that the next sample does not follow from the last. No stretch spans the break.
func (t *Trainer) Interrupt() { t.run = t.count }

// Forget drops all but the newest samples.
func (t *Trainer) Forget(keep int) { t.oldest = max(t.oldest, t.count-max(0, keep)) }

// Len returns how many samples are remembered.
func (t *Trainer) Len() int { return t.count - t.oldest }

// Recall returns the trainer's own copy of a sample, where the newest has the age 0. It panics unless the age is under [Trainer.Len].
func (t *Trainer) Recall(age int) (input, target []float64) {
	if age < 0 || age >= t.Len() {
		panic("ann: no sample of that age")
	}
	return t.row(t.count - 1 - age)
}

// Place gives a unit of the first hidden layer a new centre and weights, without
// a bias. What it gave there passes to the next layer's biases, so the outputs there stay as they were.
func (t *Trainer) Place(unit int, centre, weights []float64) {
	n := t.net
	inputs, units := n.sizes[0], n.sizes[1]
	for _, all := range [...][]float64{n.weights, t.trained, t.prior} {
		n.forward(all, &n.scratch, centre)
		for row := range slices.Chunk(all[n.starts[1]:n.starts[2]], units+1) {
			row[units] += row[unit] * n.scratch.values[1][unit]
		}
		row := all[unit*(inputs+1):][:inputs+1]
		copy(row, weights[:inputs])
		row[inputs] = 0
	}
	copy(n.centres[unit*inputs:], centre[:inputs])
}

// Step backpropagates some stretches and takes a step of Adam. It reports whether
// it did, which it cannot before a stretch is remembered, nor on a gradient that is not finite.
func (t *Trainer) Step() bool {
	const (
		floor = 1e-3  // of the gradient, under which steps shrink
		trace = 1e-30 // keeps Adam's averages clear of the subnormal numbers, which are slow
	)
	for i := range t.gradient {
		t.gradient[i] = trace
	}
	found := false
	for range t.cfg.Stretches {
		if last, stride, ok := t.draw(); ok {
			t.backpropagate(last, stride)
			found = true
		}
	}
	if !found || !(floats.Dot(t.gradient, t.gradient) < math.MaxFloat64) {
		return false
	}
	n, split := t.net, t.net.starts[1]
	if t.cfg.Frozen {
		clear(t.gradient[:n.starts[n.layers()-1]])
	}
	t.first.step(t.trained[:split], t.gradient, t.cfg.FirstRate, floor)
	t.others.step(t.trained[split:], t.gradient[split:], t.cfg.Rate, floor)
	t.settle(0, split, t.cfg.Decay*t.cfg.FirstRate)
	t.settle(split, len(t.trained), t.cfg.Decay*t.cfg.Rate)
	return true
}

// settle decays some trained weights, and moves the network's towards them.
func (t *Trainer) settle(from, to int, decay float64) {
	trained, averaging := t.trained[from:to], t.cfg.Averaging
	prior, averaged := t.prior[from:][:len(trained)], t.net.weights[from:][:len(trained)]
	for i, w := range trained {
		w += decay * (prior[i] - w)
		trained[i] = w
		averaged[i] += averaging * (w - averaged[i])
	}
}

// draw picks a stretch, by its last sample. Ages fall off exponentially, cut to what is remembered.
func (t *Trainer) draw() (last, stride int, ok bool) {
	cfg := &t.cfg
	stride = cfg.MinStride + t.rng.IntN(1+cfg.MaxStride-cfg.MinStride)
	length := stride * (cfg.Points - 1)
	room := t.Len() - cfg.HeldOut - length
	if room < 1 {
		return 0, 0, false
	}
	const tries = 8 // for one that spans no break
	for range tries {
		// What an exponential leaves of a division is the same exponential, cut short.
		last = t.count - 1 - cfg.HeldOut - int(cfg.Recency*t.rng.ExpFloat64())%room
		if t.runs[last%cfg.Memory] <= last-length {
			return last, stride, true
		}
	}
	return 0, 0, false
}

// backpropagate adds a stretch's gradient to t.gradient, and returns its loss.
func (t *Trainer) backpropagate(last, stride int) (loss float64) {
	outputs := len(t.reach)
	for k := range t.passes {
		input, target := t.row(last - k*stride)
		misses := t.misses[k*outputs:][:outputs]
		copy(misses, target)
		if t.cfg.Residual != nil {
			t.cfg.Residual(input, misses)
		}
		for o, y := range t.net.forward(t.trained, &t.passes[k], input) {
			misses[o] = y - misses[o]
		}
	}
	share := 1 / float64(len(t.passes))
	for o, reach := range t.reach {
		var mean, meanSlope float64
		for i := o; i < len(t.misses); i += outputs {
			mean += share * t.misses[i]
		}
		for i := o; i < len(t.misses); i += outputs {
			miss := t.misses[i] - mean
			slope := miss
			if math.Abs(miss) > reach {
				slope = math.Copysign(reach, miss)
			}
			loss += t.importance[o] * slope * (miss - slope/2)
			t.misses[i], meanSlope = slope, meanSlope+share*slope
		}
		for i := o; i < len(t.misses); i += outputs {
			t.misses[i] = t.importance[o] * (t.misses[i] - meanSlope)
		}
	}
	lowest := 0
	if t.cfg.Frozen {
		lowest = t.net.layers() - 1
	}
	for k := range t.passes {
		t.net.backward(t.trained, t.gradient, &t.passes[k], t.misses[k*outputs:][:outputs], lowest)
	}
	return loss
}
