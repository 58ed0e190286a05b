package ann

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func usualTraining() TrainerConfig {
	return TrainerConfig{Memory: 500, Recency: 500, Stretches: 3, Points: 3, MinStride: 2, MaxStride: 10, FirstRate: 0.01, Rate: 0.005, Decay: 0.01, Averaging: 0.02}
}

func newTrained(t testing.TB, cfg TrainerConfig, sizes ...int) (*MLP, *Trainer) {
	t.Helper()
	net, err := NewMLP(1, sizes...)
	if err != nil {
		t.Fatal(err)
	}
	trainer, err := NewTrainer(net, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return net, trainer
}

func remember(t testing.TB, trainer *Trainer, input, target []float64) {
	t.Helper()
	if err := trainer.Remember(input, target); err != nil {
		t.Fatal(err)
	}
}

func TestTheTrainersGradientIsTheLossesSlope(t *testing.T) {
	const nudge = 1e-6
	rng := rand.New(rand.NewPCG(1, 2))
	for _, sizes := range [][]int{{3, 5}, {15, 16, 3}, {3, 16, 8, 5}, {2, 3, 4, 3, 2}} {
		net, trainer := newTrained(t, usualTraining(), sizes...)
		copy(trainer.trained, normals(rng, len(net.weights)))
		copy(net.centres, normals(rng, len(net.centres)))
		for range 5 {
			remember(t, trainer, normals(rng, sizes[0]), normals(rng, sizes[len(sizes)-1]))
		}
		trainer.Weigh(0, 2.5, 0.3) // so that some misses lie on each part of Huber's loss
		trainer.Weigh(1, 0.5, 50)
		trainer.backpropagate(4, 2)
		for i, slope := range slices.Clone(trainer.gradient) {
			trainer.trained[i] += nudge
			above := trainer.backpropagate(4, 2)
			trainer.trained[i] -= 2 * nudge
			below := trainer.backpropagate(4, 2)
			trainer.trained[i] += nudge
			if want := (above - below) / (2 * nudge); math.Abs(slope-want) > 1e-6*(1+math.Abs(want)) {
				t.Fatalf("sizes %v, weight %d: the gradient is %g, and the loss's slope %g", sizes, i, slope, want)
			}
		}
	}
}

// bumpMiss returns the RMS error with which a narrow bump, far from the origin and on a drifting offset, is learned.
func bumpMiss(t *testing.T, cfg TrainerConfig) float64 {
	const far = 1000
	bump := func(x float64) float64 { return math.Exp(-8 * (x - far) * (x - far)) }
	net, trainer := newTrained(t, cfg, 1, 4, 4, 1)
	for j := range 4 {
		trainer.Place(j, []float64{far - 1.5 + float64(j)}, []float64{0.5})
	}
	for i := range 1500 {
		x := far + 2*math.Sin(0.05*float64(i))
		remember(t, trainer, []float64{x}, []float64{bump(x) + 50 + 0.002*float64(i)})
		for range 5 {
			trainer.Step()
		}
	}
	var square float64
	edge := net.Predict([]float64{far - 2})[0]
	for i := range 40 {
		x := far - 2 + 0.1*float64(i)
		miss := net.Predict([]float64{x})[0] - edge - bump(x)
		square += miss * miss / 40
	}
	return math.Sqrt(square)
}

func TestBackpropagationFindsWhatFrozenUnitsCannot(t *testing.T) {
	frozen := usualTraining()
	frozen.Frozen = true
	if whole, readout := bumpMiss(t, usualTraining()), bumpMiss(t, frozen); whole > 0.1 || whole > readout/2 {
		t.Errorf("a bump of 1 is missed by %.3f RMS, and with frozen hidden layers by %.3f", whole, readout)
	}
}

func TestNoStretchSpansABreak(t *testing.T) {
	net, trainer := newTrained(t, usualTraining(), 1, 1)
	for run := range 10 {
		for range 30 {
			remember(t, trainer, []float64{float64(run)}, []float64{float64(run)})
			trainer.Step()
		}
		trainer.Interrupt()
	}
	if _, output := net.Norms(); output > 1e-9 {
		t.Errorf("it learned %g from the steps between runs", output)
	}
}

func TestPlacingAUnitLeavesTheOutputsThere(t *testing.T) {
	net, trainer := newTrained(t, usualTraining(), 2, 3, 3, 2)
	copy(net.weights, normals(rand.New(rand.NewPCG(3, 4)), len(net.weights)))
	at := []float64{4, -1}
	before := slices.Clone(net.Predict(at))
	trainer.Place(1, at, []float64{2, 1})
	if after := net.Predict(at); math.Hypot(after[0]-before[0], after[1]-before[1]) > 1e-12 {
		t.Errorf("the outputs went from %v to %v", before, after)
	}
}

func TestTheTrainerRefusesWhatDoesNotFit(t *testing.T) {
	net, trainer := newTrained(t, usualTraining(), 2, 3, 1)
	short, still := usualTraining(), usualTraining()
	short.Memory, still.Averaging = 20, 0
	_, noLayer := NewMLP(1, 3)
	_, noRoom := NewTrainer(net, short)
	_, noPace := NewTrainer(net, still)
	for i, c := range [][2]error{
		{noLayer, ErrShape}, {noRoom, ErrShape}, {noPace, ErrRange}, {net.SetWeights(MLPWeights{Sizes: []int{2, 3, 1}}), ErrShape},
		{trainer.Remember([]float64{1}, []float64{1}), ErrShape}, {trainer.Remember([]float64{1, 2}, []float64{math.NaN()}), ErrNotFinite},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
	if trainer.Step() {
		t.Error("it stepped with nothing to learn from")
	}
}

func BenchmarkTrainerStep(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	_, trainer := newTrained(b, usualTraining(), 3, 16, 8, 5)
	for range 500 {
		remember(b, trainer, normals(rng, 3), normals(rng, 5))
	}
	b.ReportAllocs()
	for b.Loop() {
		trainer.Step()
	}
}
