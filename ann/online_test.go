package ann

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func newOnline(t *testing.T, inputs, hidden, outputs int) *Online {
	t.Helper()
	n, err := NewOnline(OnlineConfig{Inputs: inputs, Hidden: hidden, Outputs: outputs, Seed: 1, Spread: 2, Bound: 10})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestOnlineGradientsMatchFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		n := newOnline(t, 1+rng.IntN(6), 1+rng.IntN(6), 1+rng.IntN(3))
		copy(n.output.weights, normals(rng, len(n.output.weights)))
		input, target := normals(rng, n.cfg.Inputs), normals(rng, n.cfg.Outputs)
		features, miss := make([]float64, n.Width()), make([]float64, n.cfg.Outputs)
		loss := func() float64 {
			n.Features(features, input)
			n.Miss(miss, features, target)
			return floats.Dot(miss, miss) / 2
		}
		const rate = 1e-3
		for name, part := range map[string]struct {
			weights []float64
			step    func()
		}{
			"hidden weights": {n.hidden.weights, func() { n.Backpropagate(features, miss, rate) }},
			"hidden biases":  {n.hidden.biases, func() { n.Backpropagate(features, miss, rate) }},
			"output weights": {n.output.weights, func() { n.Descend(features, miss, rate, 0) }},
		} {
			start := slices.Clone(part.weights)
			want := fd.Gradient(nil, func(w []float64) float64 { copy(part.weights, w); return loss() }, start, &fd.Settings{Formula: fd.Central})
			copy(part.weights, start)
			loss()
			part.step()
			floats.Sub(start, part.weights)
			if floats.Scale(1/rate, start); !floats.EqualApprox(start, want, 1e-6) {
				t.Fatalf("%s: got %g, want %g", name, start, want)
			}
		}
	}
}

func TestOnlineWithoutDriftIsRidgeRegression(t *testing.T) {
	const samples, inputs, noise = 30, 4, 0.5
	rng := rand.New(rand.NewPCG(2, 2))
	x, y := mat.NewDense(samples, inputs, normals(rng, samples*inputs)), normals(rng, samples)
	n := newOnline(t, inputs, 0, 1)
	for i := range samples {
		if err := n.Learn(Sample{Input: x.RawRowView(i), Target: y[i : i+1]}, Pace{Noise: noise}); err != nil {
			t.Fatal(err)
		}
	}
	var normal mat.Dense
	normal.Mul(x.T(), x)
	for i := range inputs {
		normal.Set(i, i, normal.At(i, i)+noise/(n.cfg.Spread*n.cfg.Spread))
	}
	var moment, want mat.VecDense
	moment.MulVec(x.T(), mat.NewVecDense(samples, y))
	if err := want.SolveVec(&normal, &moment); err != nil {
		t.Fatal(err)
	}
	if !floats.EqualApprox(n.output.weights, want.RawVector().Data, 1e-10) {
		t.Errorf("got %g, want %g", n.output.weights, want.RawVector().Data)
	}
}

func TestOnlineStaysBoundedOnHostileData(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	n := newOnline(t, 3, 4, 2)
	for i := range 20000 {
		// The last input says nothing, which is what winds a covariance up.
		s := Sample{Input: append(normals(rng, 2), 0), Target: normals(rng, 2)}
		floats.Scale(math.Pow(10, float64(i%12)), s.Target)
		if err := n.Learn(s, Pace{Noise: 1e-3, Drift: 0.1, HiddenRate: 10}); err != nil {
			t.Fatal(err)
		}
	}
	// SetWeights accepts only what is finite and within the bounds.
	if err := newOnline(t, 3, 4, 2).SetWeights(n.Weights()); err != nil {
		t.Error(err)
	}
	var covariance []float64
	for i := range n.Width() {
		covariance = append(covariance, n.covariance.Row(i)...)
	}
	if !new(mat.Cholesky).Factorize(mat.NewSymDense(n.Width(), covariance)) {
		t.Error("the covariance is no longer positive definite")
	}
}

func TestOnlineRefusesBadInputAndKeepsItsWeights(t *testing.T) {
	n := newOnline(t, 2, 3, 1)
	good, pace := Sample{Input: []float64{1, 2}, Target: []float64{3}}, Pace{Noise: 1, HiddenRate: 1}
	if err := n.Learn(good, pace); err != nil {
		t.Fatal(err)
	}
	before, damaged := n.Weights(), n.Weights()
	damaged.Hidden[0], damaged.Variances[0] = 0, -1
	_, shapeless := NewOnline(OnlineConfig{Outputs: 1, Spread: 1, Bound: 1})
	for i, c := range []struct{ got, want error }{
		{n.Learn(Sample{Input: []float64{1}, Target: good.Target}, pace), ErrShape},
		{n.Learn(Sample{Input: good.Input, Target: []float64{math.NaN()}}, pace), ErrNotFinite},
		{n.Learn(good, Pace{}), ErrRange},
		{n.SetWeights(damaged), ErrRange},
		{n.SetWeights(OnlineWeights{}), ErrShape},
		{shapeless, ErrShape},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
	infinite := []float64{math.Inf(1)}
	n.Fit(n.features, infinite, 1, 0)
	n.Backpropagate(n.features, infinite, 1)
	n.Descend(n.features, infinite, 1, 0)
	if !reflect.DeepEqual(before, n.Weights()) {
		t.Error("the weights changed")
	}
}

func TestOnlineLearnsWithoutAllocating(t *testing.T) {
	n := newOnline(t, 16, 12, 3)
	rng := rand.New(rand.NewPCG(4, 4))
	s, out := Sample{Input: normals(rng, 16), Target: normals(rng, 3)}, make([]float64, 3)
	if allocations := testing.AllocsPerRun(100, func() {
		_, err := n.Predict(out, s.Input)
		if err = errors.Join(err, n.Learn(s, Pace{Noise: 1, Drift: 1e-3, HiddenRate: 0.1})); err != nil {
			t.Fatal(err)
		}
	}); allocations != 0 {
		t.Errorf("%v allocations a step", allocations)
	}
}
