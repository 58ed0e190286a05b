package ann

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func newGated(t testing.TB, cfg GatedConfig) *Gated {
	t.Helper()
	n, err := NewGated(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func scattered(rng *rand.Rand, count int, spread float64) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = spread * rng.NormFloat64()
	}
	return values
}

// filled returns a network with random weights that remembers one random change.
func filled(t testing.TB, rng *rand.Rand, spread float64) *Gated {
	t.Helper()
	n := newGated(t, GatedConfig{Inputs: 3, Hidden: 8, Terms: 4, Outputs: 5, Memory: 4, Seed: rng.Uint64()})
	copy(n.Readout(), scattered(rng, len(n.Readout()), spread))
	point := func() GatedPoint { return GatedPoint{scattered(rng, 3, 1), scattered(rng, 20, 1)} }
	if err := n.Remember(Change{point(), point(), scattered(rng, 5, spread)}); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestGatedGradientMatchesFiniteDifferences(t *testing.T) {
	const nudge = 1e-6
	rng := rand.New(rand.NewPCG(1, 1))
	for _, spread := range []float64{0.02, 0.2, 2} { // from the loss's quadratic part to its linear one
		n, still := filled(t, rng, spread), Rehearsal{Replays: 2, Floor: 1}
		n.Rehearse(still)
		for i, got := range slices.Clone(n.gradient) {
			n.weights[i] += nudge
			above := n.Rehearse(still)
			n.weights[i] -= 2 * nudge
			below := n.Rehearse(still)
			n.weights[i] += nudge
			if want := (above - below) / (2 * nudge); math.Abs(got-want) > 1e-6 {
				t.Fatalf("spread %g, weight %d: the gradient is %g, and the loss's slope %g", spread, i, got, want)
			}
		}
	}
}

func TestAdamStepsByItsRateWhateverTheScale(t *testing.T) {
	a, weights := newAdam(4), make([]float64, 4)
	for range 10 {
		a.step(weights, []float64{1e3, -1e-2, 1e-9, 0}, 0.1, 1e-6)
	}
	for i, want := range []float64{-1, 1, -0.001, 0} { // the third is far under the floor
		if math.Abs(weights[i]-want) > 2e-4 {
			t.Errorf("weight %d is %g, want %g", i, weights[i], want)
		}
	}
}

// sweptError trains on a stream that crosses the inputs slowly, as a flight
// does, with an offset that wanders. It returns the RMS error over all inputs.
func sweptError(t *testing.T, r Rehearsal) float64 {
	t.Helper()
	coefficient := func(x float64) float64 { return math.Tanh(8 * (x - 0.4)) }
	n, rng := newGated(t, GatedConfig{Inputs: 1, Hidden: 3, Terms: 1, Outputs: 1, Memory: 500, Seed: 1}), rand.New(rand.NewPCG(2, 2))
	var last GatedPoint
	var lastValue, offset, square float64
	for i := range 6000 {
		point := GatedPoint{[]float64{math.Cos(float64(i) * 3 * math.Pi / 6000)}, scattered(rng, 1, 1)}
		offset += 0.01 + 0.01*rng.NormFloat64()
		value := offset + point.Terms[0]*coefficient(point.Input[0])
		if i > 0 {
			if err := n.Remember(Change{last, point, []float64{value - lastValue}}); err != nil {
				t.Fatal(err)
			}
		}
		n.Rehearse(r)
		last, lastValue = point, value
	}
	for x := -1.0; x <= 1; x += 0.02 {
		square += math.Pow(n.Coefficients([]float64{x})[0]-coefficient(x), 2) / 100
	}
	return math.Sqrt(square)
}

func TestGatedNeedsItsHiddenLayerAndReplay(t *testing.T) {
	whole := sweptError(t, Rehearsal{Replays: 4, HiddenRate: 0.02, ReadoutRate: 0.005, Floor: 1e-4})
	frozen := sweptError(t, Rehearsal{Replays: 4, ReadoutRate: 0.005, Floor: 1e-4})
	forgetful := sweptError(t, Rehearsal{HiddenRate: 0.02, ReadoutRate: 0.005, Floor: 1e-4})
	if whole > 0.06 || frozen < 3*whole || forgetful < 2*whole {
		t.Errorf("the error is %.3f; with the hidden layer frozen %.3f, and without replay %.3f", whole, frozen, forgetful)
	}
}

func TestGatedRefusesBadInputAndChangesNothing(t *testing.T) {
	for _, cfg := range []GatedConfig{{}, {Inputs: 1, Hidden: -1, Terms: 1, Outputs: 1, Memory: 1}, {Inputs: 65, Terms: 1, Outputs: 1, Memory: 1}} {
		if _, err := NewGated(cfg); !errors.Is(err, ErrShape) {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
	n := filled(t, rand.New(rand.NewPCG(3, 3)), 1)
	before, good := slices.Clone(n.weights), GatedPoint{make([]float64, 3), make([]float64, 20)}
	if err := n.Remember(Change{good, GatedPoint{}, make([]float64, 5)}); !errors.Is(err, ErrShape) {
		t.Errorf("a short point: %v", err)
	}
	if err := n.Remember(Change{good, good, []float64{0, 0, math.NaN(), 0, 0}}); !errors.Is(err, ErrNotFinite) {
		t.Errorf("a NaN: %v", err)
	}
	w := n.Weights()
	w.Hidden[0], w.Readout[0] = 9, 5
	if err := n.SetWeights(w); !errors.Is(err, ErrRange) {
		t.Errorf("a weight out of range: %v", err)
	}
	huge := GatedPoint{good.Input, slices.Repeat([]float64{1e308}, 20)}
	if err := n.Remember(Change{good, huge, make([]float64, 5)}); err != nil {
		t.Fatal(err)
	}
	n.Rehearse(Rehearsal{HiddenRate: 1, ReadoutRate: 1, Floor: 1})
	if !slices.Equal(n.weights, before) {
		t.Error("the weights changed")
	}
}

func TestGatedLearnsWithoutAllocating(t *testing.T) {
	n := filled(t, rand.New(rand.NewPCG(4, 4)), 1)
	point := GatedPoint{make([]float64, 3), make([]float64, 20)}
	change := Change{point, point, make([]float64, 5)}
	if got := testing.AllocsPerRun(20, func() {
		_ = n.Remember(change)
		n.Rehearse(Rehearsal{Replays: 3, HiddenRate: 0.01, ReadoutRate: 0.01, Floor: 1})
	}); got != 0 {
		t.Errorf("%g allocations a step", got)
	}
}

func BenchmarkRehearse(b *testing.B) {
	n := filled(b, rand.New(rand.NewPCG(5, 5)), 1)
	for b.Loop() {
		n.Rehearse(Rehearsal{Replays: 3, HiddenRate: 1e-6, Floor: 1})
	}
}
