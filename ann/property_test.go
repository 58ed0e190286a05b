package ann

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
)

// pairings lists every output with every loss that is defined for it.
var pairings = []Config{
	{Output: LinearUnits, Loss: SquaredErrorLoss},
	{Output: SigmoidUnits, Loss: SquaredErrorLoss},
	{Output: SigmoidUnits, Loss: CrossEntropyLoss},
	{Output: SoftmaxUnits, Loss: SquaredErrorLoss},
	{Output: SoftmaxUnits, Loss: CrossEntropyLoss},
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	forRandomNetworks(t, func(n *Network, batch []Sample) error {
		start, probe := parametersOf(n), n.Clone()
		want := fd.Gradient(nil, func(x []float64) float64 {
			setParameters(probe, x)
			return must(probe.Loss(batch...))
		}, start, &fd.Settings{Formula: fd.Central})

		const rate = 0.25
		if len(batch) == 1 {
			must(n.Train(batch[0], rate))
		} else {
			must(n.TrainBatch(batch, rate)) // leaves working storage for the next to clear
			setParameters(n, start)
			must(n.TrainBatch(batch, rate))
		}
		got := floats.SubTo(make([]float64, len(start)), start, parametersOf(n))
		floats.Scale(1/rate, got)
		if !floats.EqualApprox(got, want, 1e-7) {
			return fmt.Errorf("gradient is off by %g", floats.Distance(got, want, math.Inf(1)))
		}
		return nil
	})
}

func TestLossMatchesItsDefinition(t *testing.T) {
	forRandomNetworks(t, func(n *Network, batch []Sample) error {
		var want float64
		for _, s := range batch {
			out := must(n.Predict(nil, s.Input))
			switch {
			case n.loss == SquaredErrorLoss:
				want += math.Pow(floats.Distance(out, s.Target, 2), 2) / 2
			case n.last().activation == SoftmaxUnits:
				want += must(CrossEntropy(out, s.Target))
			default:
				for i, y := range out {
					want += must(BinaryCrossEntropy(y, s.Target[i]))
				}
			}
		}
		want /= float64(len(batch))
		for _, got := range []float64{must(n.Loss(batch...)), must(n.TrainBatch(batch, 0.1))} {
			if !scalar.EqualWithinRel(got, want, 1e-9) {
				return fmt.Errorf("loss is %v, want %v", got, want)
			}
		}
		return nil
	})
}

func TestLayerInputGradientMatchesFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, activation := range []Activation{LinearUnits, SigmoidUnits, SoftmaxUnits} {
		for range 50 {
			l := newLayer(1+rng.IntN(20), 1+rng.IntN(20), activation, rng)
			in, out, gradient := normals(rng, l.inputs), normals(rng, l.outputs), normals(rng, l.outputs)
			want := fd.Gradient(nil, func(x []float64) float64 {
				l.forward(x, out)
				return floats.Dot(gradient, out)
			}, in, &fd.Settings{Formula: fd.Central})

			got := normals(rng, l.inputs)
			l.forward(in, out)
			l.backward(out, gradient, got)
			if !floats.EqualApprox(got, want, 1e-7) {
				t.Fatalf("%d-%d %s: got %v, want %v", l.inputs, l.outputs, activation, got, want)
			}
		}
	}
}

func TestSingleUnitStepsDifferByTheSigmoidsSlope(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for range 100 {
		inputs := 1 + rng.IntN(6)
		start, s := normals(rng, inputs+1), Sample{normals(rng, inputs), []float64{rng.Float64()}}
		withBias := slices.Concat(s.Input, []float64{1})
		z := floats.Dot(start, withBias)
		for loss, slope := range map[Loss]float64{CrossEntropyLoss: 1, SquaredErrorLoss: SigmoidDerivative(z)} {
			unit := must(New(Config{Sizes: []int{inputs, 1}, Output: SigmoidUnits, Loss: loss}))
			setParameters(unit, start)
			must(unit.Train(s, 1))
			want := floats.AddScaledTo(make([]float64, inputs+1), start, (s.Target[0]-Sigmoid(z))*slope, withBias)
			if got := parametersOf(unit); !floats.EqualApprox(got, want, 1e-12) {
				t.Fatalf("%s: stepped to %v, want %v", loss, got, want)
			}
		}
	}
}

func TestTwoClassSoftmaxIsTheSigmoid(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	for _, scale := range []float64{1, 30, 1000} {
		for range 1000 {
			a, b := scale*(2*rng.Float64()-1), scale*(2*rng.Float64()-1)
			p := must(Softmax(nil, []float64{a, b}))
			if !scalar.EqualWithinAbsOrRel(p[0], Sigmoid(a-b), 1e-300, 1e-14) ||
				!scalar.EqualWithinAbsOrRel(p[1], Sigmoid(b-a), 1e-300, 1e-14) {
				t.Fatalf("softmax(%v, %v) = %v, but the sigmoid gives %v and %v", a, b, p, Sigmoid(a-b), Sigmoid(b-a))
			}
		}
	}
}

// Novikoff's theorem allows (radius/margin)² mistakes, where the radius counts
// the bias as an input of 1.
func TestPerceptronConvergesOnSeparableData(t *testing.T) {
	const margin = 0.1
	rng := rand.New(rand.NewPCG(4, 0))
	for range 100 {
		inputs := 1 + rng.IntN(8)
		plane := normals(rng, inputs+1)
		floats.Scale(1/floats.Norm(plane, 2), plane)
		var samples []Sample
		var radius float64
		for len(samples) < 60 {
			x := append(normals(rng, inputs), 1)
			if side := floats.Dot(plane, x); math.Abs(side) >= margin {
				samples = append(samples, Sample{x[:inputs], []float64{Step(side)}})
				radius = max(radius, floats.Norm(x, 2))
			}
		}

		p := must(NewPerceptron(inputs))
		if mistakes := int(radius * radius / (margin * margin)); !must(p.Fit(samples, mistakes+1, 0.01+rng.Float64())) {
			t.Fatalf("plane %v: not separated after %d mistakes", plane, mistakes)
		}
		weights, bias := p.Weights()
		for _, s := range samples {
			if Step(floats.Dot(weights, s.Input)+bias) != s.Target[0] {
				t.Fatalf("plane %v: %v is on the wrong side", plane, s)
			}
		}
	}
}

// forRandomNetworks checks a property of every pairing, on seeded networks of
// one to four layers with batches of one to three samples.
func forRandomNetworks(t *testing.T, property func(*Network, []Sample) error) {
	for _, c := range pairings {
		t.Run(fmt.Sprint(c.Output, "/", c.Loss), func(t *testing.T) {
			for seed := range uint64(60) {
				rng := rand.New(rand.NewPCG(seed, 0))
				c.Sizes = make([]int, 2+rng.IntN(4))
				for i := range c.Sizes {
					c.Sizes[i] = 1 + rng.IntN(9)
				}
				if c.Output == SoftmaxUnits {
					c.Sizes[len(c.Sizes)-1]++
				}
				n := must(New(c))
				setParameters(n, normals(rng, len(parametersOf(n))))
				if err := property(n, randomSamples(rng, n, 1+rng.IntN(3))); err != nil {
					t.Fatalf("seed %d, sizes %v: %v", seed, c.Sizes, err)
				}
			}
		})
	}
}

func randomSamples(rng *rand.Rand, n *Network, count int) []Sample {
	samples := make([]Sample, count)
	for i := range samples {
		samples[i] = Sample{normals(rng, n.layers[0].inputs), normals(rng, n.last().outputs)}
		n.last().activation.apply(samples[i].Target)
	}
	return samples
}

func normals(rng *rand.Rand, count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func parametersOf(n *Network) []float64 {
	var all []float64
	for _, l := range n.layers {
		all = slices.Concat(all, l.weights, l.biases)
	}
	return all
}

func setParameters(n *Network, all []float64) {
	for _, l := range n.layers {
		all = all[copy(l.weights, all):]
		all = all[copy(l.biases, all):]
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }
