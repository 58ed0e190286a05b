package ann

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestNewRefusesBadConfigs(t *testing.T) {
	for _, c := range []struct {
		Config
		want error
	}{
		{Config{Sizes: []int{3}, Output: LinearUnits}, ErrShape},
		{Config{Sizes: []int{3, 0, 1}, Output: LinearUnits}, ErrShape},
		{Config{Sizes: []int{1024, 1024}, Output: LinearUnits}, ErrShape},
		{Config{Sizes: []int{math.MaxInt, math.MaxInt}, Output: LinearUnits}, ErrShape},
		{Config{Sizes: []int{3, 1}, Output: SoftmaxUnits}, ErrShape},
		{Config{Sizes: []int{3, 1}}, ErrRange},
		{Config{Sizes: []int{3, 1}, Output: LinearUnits, Loss: "hinge"}, ErrRange},
		{Config{Sizes: []int{3, 1}, Output: LinearUnits, Loss: CrossEntropyLoss}, ErrRange},
	} {
		if _, err := New(c.Config); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.Config, err, c.want)
		}
	}
}

func TestBadSamplesLeaveTheWeightsUnchanged(t *testing.T) {
	good := Sample{[]float64{1, 2}, []float64{0, 1}}
	for name, c := range map[string]struct {
		output Activation
		bad    Sample
		want   error
	}{
		"short input":      {LinearUnits, Sample{[]float64{1}, good.Target}, ErrShape},
		"long target":      {LinearUnits, Sample{good.Input, []float64{0, 0, 1}}, ErrShape},
		"NaN input":        {LinearUnits, Sample{[]float64{1, math.NaN()}, good.Target}, ErrNotFinite},
		"infinite target":  {LinearUnits, Sample{good.Input, []float64{0, math.Inf(-1)}}, ErrNotFinite},
		"overflowing loss": {LinearUnits, Sample{good.Input, []float64{0, 1e200}}, ErrNotFinite},
		"target over 1":    {SigmoidUnits, Sample{good.Input, []float64{0, 2}}, ErrRange},
		"two hot":          {SoftmaxUnits, Sample{good.Input, []float64{1, 1}}, ErrRange},
		"negative target":  {SoftmaxUnits, Sample{good.Input, []float64{-1, 2}}, ErrRange},
	} {
		n := must(New(Config{Sizes: []int{2, 3, 2}, Output: c.output}))
		before, batch := parametersOf(n), []Sample{good, good, good, c.bad}
		for method, err := range map[string]error{
			"Train":      errorOf(n.Train(c.bad, 1)),
			"TrainBatch": errorOf(n.TrainBatch(batch, 1)),
			"Fit":        errorOf(n.Fit(batch, Schedule{Epochs: 2, Rate: 1})),
			"Loss":       errorOf(n.Loss(batch...)),
		} {
			if !errors.Is(err, c.want) {
				t.Errorf("%s, %s: got %v, want %v", name, method, err, c.want)
			}
		}
		if !slices.Equal(parametersOf(n), before) {
			t.Errorf("%s: the weights changed", name)
		}
	}
}

func TestBadCallsLeaveTheWeightsUnchanged(t *testing.T) {
	n := must(New(Config{Sizes: []int{2, 3, 1}, Output: LinearUnits}))
	setParameters(n, slices.Repeat([]float64{2}, 13))
	before := parametersOf(n)
	good := []Sample{{[]float64{1, -1}, []float64{1}}}
	// Its hidden sums cancel, so that only the first layer's step overflows.
	lopsided := Sample{[]float64{1e306, -1e306}, []float64{1e6}}
	for name, c := range map[string]struct{ got, want error }{
		"negative rate":     {errorOf(n.Train(good[0], -1)), ErrRange},
		"NaN rate":          {errorOf(n.TrainBatch(good, math.NaN())), ErrNotFinite},
		"huge rate":         {errorOf(n.Train(good[0], math.MaxFloat64)), ErrNotFinite},
		"huge hidden step":  {errorOf(n.Train(lopsided, 1)), ErrNotFinite},
		"empty batch":       {errorOf(n.TrainBatch(nil, 1)), ErrShape},
		"no epochs":         {errorOf(n.Fit(good, Schedule{Rate: 1})), ErrRange},
		"no rate":           {errorOf(n.Fit(good, Schedule{Epochs: 1})), ErrRange},
		"negative batch":    {errorOf(n.Fit(good, Schedule{Epochs: 1, BatchSize: -1, Rate: 1})), ErrRange},
		"divergence":        {errorOf(n.Fit(good, Schedule{Epochs: 1000, Rate: 100})), ErrNotFinite},
		"short input":       {errorOf(n.Predict(nil, []float64{1})), ErrShape},
		"long dst":          {errorOf(n.Predict(make([]float64, 2), good[0].Input)), ErrShape},
		"overflowing sum":   {errorOf(n.Predict(nil, []float64{math.MaxFloat64, 0})), ErrNotFinite},
		"infinite input":    {errorOf(n.Classify([]float64{math.Inf(1), 0})), ErrNotFinite},
		"layer past end":    {n.SetWeights(2, mat.NewDense(3, 2, nil), make([]float64, 3)), ErrRange},
		"nil matrix":        {n.SetWeights(0, nil, make([]float64, 3)), ErrShape},
		"transposed matrix": {n.SetWeights(0, mat.NewDense(2, 3, nil), make([]float64, 3)), ErrShape},
		"NaN bias":          {n.SetWeights(1, mat.NewDense(1, 3, nil), []float64{math.NaN()}), ErrNotFinite},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if !slices.Equal(parametersOf(n), before) {
		t.Error("the weights changed")
	}
}

func TestWeightsAreCopiedBothWays(t *testing.T) {
	n := must(New(Config{Sizes: []int{3, 2}, Output: LinearUnits}))
	given := mat.NewDense(3, 2, []float64{1, 4, 2, 5, 3, 6})
	if err := n.SetWeights(0, given.T(), []float64{7, 8}); err != nil {
		t.Fatal(err)
	}
	weights, biases, err := n.Weights(0)
	if err != nil || !mat.Equal(weights, given.T()) || !slices.Equal(biases, []float64{7, 8}) {
		t.Fatalf("got %v, %v, %v", weights, biases, err)
	}
	given.Zero()
	weights.Zero()
	clear(biases)
	if got := parametersOf(n); !slices.Equal(got, []float64{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("the network shares the caller's storage: %v", got)
	}
}

func TestSeedsDecideTheResult(t *testing.T) {
	fit := func(weightSeed, orderSeed uint64) []float64 {
		n := must(New(Config{Sizes: []int{3, 4, 2}, Output: SoftmaxUnits, Seed: weightSeed}))
		samples := randomSamples(rand.New(rand.NewPCG(1, 0)), n, 10)
		original := slices.Clone(samples)
		loss := must(n.Fit(samples, Schedule{Epochs: 3, BatchSize: 4, Rate: 0.1, Seed: orderSeed}))
		if !reflect.DeepEqual(samples, original) {
			t.Error("Fit reordered the caller's samples")
		}
		if want := must(n.Loss(samples...)); loss != want {
			t.Errorf("Fit returned a loss of %v, want %v", loss, want)
		}
		return parametersOf(n)
	}
	if first := fit(1, 1); !slices.Equal(first, fit(1, 1)) || slices.Equal(first, fit(2, 1)) || slices.Equal(first, fit(1, 2)) {
		t.Error("want the same weights from the same seeds, and others from other seeds")
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	forRandomNetworks(t, func(n *Network, batch []Sample) error {
		out := make([]float64, n.last().outputs)
		if allocations := testing.AllocsPerRun(10, func() {
			must(n.Predict(out, batch[0].Input))
			must(n.Classify(batch[0].Input))
			must(n.Train(batch[0], 0.01))
			must(n.TrainBatch(batch, 0.01))
		}); allocations > 0 {
			return fmt.Errorf("%v allocations", allocations)
		}
		return nil
	})
}

// BenchmarkTrain times a whole step of a 16-32-3 network: checks, forward pass,
// loss, backward pass and update.
func BenchmarkTrain(b *testing.B) {
	for _, c := range pairings {
		b.Run(fmt.Sprint(c.Output, "/", c.Loss), func(b *testing.B) {
			c.Sizes = []int{16, 32, 3}
			n := must(New(c))
			samples := randomSamples(rand.New(rand.NewPCG(1, 0)), n, 1024)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				must(n.Train(samples[i%1024], 0.01))
			}
		})
	}
}
