package ann_test

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/flightctl/flightctl/ann"
)

// must keeps the examples short. A real program would handle the error.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// truthTable pairs the inputs 00, 01, 10 and 11 with their answers.
func truthTable(a, b, c, d float64) []ann.Sample {
	return []ann.Sample{
		{Input: []float64{0, 0}, Target: []float64{a}},
		{Input: []float64{0, 1}, Target: []float64{b}},
		{Input: []float64{1, 0}, Target: []float64{c}},
		{Input: []float64{1, 1}, Target: []float64{d}},
	}
}

// A perceptron finds a line that cuts AND's one true case from the other three.
func ExamplePerceptron() {
	and := truthTable(0, 0, 0, 1)
	p := must(ann.NewPerceptron(2))
	fmt.Println("separated:", must(p.Fit(and, 100, 1)))
	for _, s := range and {
		fmt.Println(s.Input, must(p.Classify(s.Input)))
	}
	// Output:
	// separated: true
	// [0 0] 0
	// [0 1] 0
	// [1 0] 0
	// [1 1] 1
}

func ExampleSigmoid() {
	for _, z := range []float64{-1000, 0, 2, 1000} {
		fmt.Printf("%5g: value %.3f, slope %.3f\n", z, ann.Sigmoid(z), ann.SigmoidDerivative(z))
	}
	// Output:
	// -1000: value 0.000, slope 0.000
	//     0: value 0.500, slope 0.250
	//     2: value 0.881, slope 0.105
	//  1000: value 1.000, slope 0.000
}

// Only the differences between logits matter, however large they all are.
func ExampleSoftmax() {
	fmt.Printf("%.3f\n", must(ann.Softmax(nil, []float64{2, 1, 0})))
	fmt.Printf("%.3f\n", must(ann.Softmax(nil, []float64{1000, 999, 998})))
	// Output:
	// [0.665 0.245 0.090]
	// [0.665 0.245 0.090]
}

func ExampleOneHot() {
	fmt.Println(must(ann.OneHot(2, 4)))
	_, err := ann.OneHot(4, 4)
	fmt.Println(err)
	// Output:
	// [0 0 1 0]
	// ann: out of range: label is 4, want 0 to 3
}

// The less probability the true class was given, the more it costs.
func ExampleCrossEntropy() {
	target := must(ann.OneHot(0, 3))
	for _, p := range [][]float64{{1, 0, 0}, {0.7, 0.2, 0.1}, {0.1, 0.2, 0.7}, {0, 0, 1}} {
		fmt.Printf("%.1f costs %.3f\n", p, must(ann.CrossEntropy(p, target)))
	}
	// Output:
	// [1.0 0.0 0.0] costs 0.000
	// [0.7 0.2 0.1] costs 0.357
	// [0.1 0.2 0.7] costs 2.303
	// [0.0 0.0 1.0] costs 744.440
}

// One sigmoid unit starts out confidently wrong. Squared error's gradient
// carries the sigmoid's slope, nearly zero there; cross-entropy's does not.
func Example_sigmoidUnit() {
	sample := ann.Sample{Input: []float64{1}, Target: []float64{1}}
	for _, loss := range []ann.Loss{ann.SquaredErrorLoss, ann.CrossEntropyLoss} {
		unit := must(ann.New(ann.Config{Sizes: []int{1, 1}, Output: ann.SigmoidUnits, Loss: loss}))
		if err := unit.SetWeights(0, mat.NewDense(1, 1, []float64{-3}), []float64{-3}); err != nil {
			log.Fatal(err)
		}
		for range 20 {
			must(unit.Train(sample, 0.5))
		}
		fmt.Printf("%s: %.3f\n", loss, must(unit.Predict(nil, sample.Input)))
	}
	// Output:
	// squared-error: [0.003]
	// cross-entropy: [0.928]
}

// No line separates XOR's classes, so the perceptron never settles. One hidden
// layer is enough.
func Example_xor() {
	xor := truthTable(0, 1, 1, 0)
	p := must(ann.NewPerceptron(2))
	fmt.Println("perceptron separated:", must(p.Fit(xor, 1000, 1)))

	net := must(ann.New(ann.Config{Sizes: []int{2, 4, 1}, Output: ann.SigmoidUnits, Seed: 1}))
	must(net.Fit(xor, ann.Schedule{Epochs: 2000, Rate: 0.5}))
	for _, s := range xor {
		fmt.Printf("%v %.1f\n", s.Input, must(net.Predict(nil, s.Input)))
	}
	// Output:
	// perceptron separated: false
	// [0 0] [0.0]
	// [0 1] [1.0]
	// [1 0] [1.0]
	// [1 1] [0.0]
}

// Four inputs, three hidden units and two outputs, small enough to follow on
// paper: the hidden sums are 0, 1 and −1, and the logits 1.231 and 0.538.
func ExampleNetwork_feedForward432() {
	net := must(ann.New(ann.Config{Sizes: []int{4, 3, 2}, Output: ann.SoftmaxUnits}))
	hidden := mat.NewDense(3, 4, []float64{
		1, 1, -1, 0,
		0, -1, 0, 0.5,
		-1, 0, 1, -0.5,
	})
	output := mat.NewDense(2, 3, []float64{
		1, 1, 0,
		0, 0, 2,
	})
	if err := net.SetWeights(0, hidden, []float64{0, 1, -1}); err != nil {
		log.Fatal(err)
	}
	if err := net.SetWeights(1, output, []float64{0, 0}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", must(net.Predict(nil, []float64{1, 2, 3, 4})))
	// Output: [0.667 0.333]
}

// Two hidden layers untangle three spiral arms, judged on points not trained on.
func ExampleNetwork_threeClassSpiral() {
	rng := rand.New(rand.NewPCG(1, 2))
	point := func(arm int) []float64 {
		radius := 0.2 + 1.8*rng.Float64()
		angle := 2*math.Pi*float64(arm)/3 + 2*radius + 0.15*rng.NormFloat64()
		return []float64{radius * math.Cos(angle), radius * math.Sin(angle)}
	}
	samples := make([]ann.Sample, 600)
	for i := range samples {
		samples[i] = ann.Sample{Input: point(i % 3), Target: must(ann.OneHot(i%3, 3))}
	}

	net := must(ann.New(ann.Config{Sizes: []int{2, 16, 16, 3}, Output: ann.SoftmaxUnits, Seed: 1}))
	must(net.Fit(samples, ann.Schedule{Epochs: 200, BatchSize: 10, Rate: 0.5}))

	right := 0
	for i := range 300 {
		if must(net.Classify(point(i%3))) == i%3 {
			right++
		}
	}
	fmt.Println("right on at least 98% of new points:", right >= 294)
	// Output: right on at least 98% of new points: true
}

// A sine wave slides along while the network sees one sample of it at a time.
// The network that goes on learning follows it; one that stopped does not.
func ExampleOnline() {
	const steps = 5000
	rng := rand.New(rand.NewPCG(1, 2))
	cfg := ann.OnlineConfig{Inputs: 1, Hidden: 12, Outputs: 1, Seed: 1, Spread: 30, Bound: 100}
	learning, stopped := must(ann.NewOnline(cfg)), must(ann.NewOnline(cfg))
	pace := ann.Pace{Noise: 0.01, Drift: 1e-3, HiddenRate: 0.01}

	var learningLoss, stoppedLoss float64
	for i := -steps; i < steps; i++ {
		x, phase := 2*rng.Float64()-1, math.Pi*float64(max(i, 0))/steps
		s := ann.Sample{Input: []float64{x}, Target: []float64{math.Sin(x + phase)}}
		if i == 0 {
			if err := stopped.SetWeights(learning.Weights()); err != nil {
				log.Fatal(err)
			}
		}
		if i >= 0 { // scored before it learns from s
			learningLoss += math.Pow(must(learning.Predict(nil, s.Input))[0]-s.Target[0], 2)
			stoppedLoss += math.Pow(must(stopped.Predict(nil, s.Input))[0]-s.Target[0], 2)
		}
		if err := learning.Learn(s, pace); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("RMS error while learning: %.2f\n", math.Sqrt(learningLoss/steps))
	fmt.Printf("RMS error once stopped:   %.2f\n", math.Sqrt(stoppedLoss/steps))
	// Output:
	// RMS error while learning: 0.04
	// RMS error once stopped:   0.89
}

// Drag is a coefficient times a speed, and the coefficient grows with the speed.
// The sensor has an offset, which drops out of every change.
func ExampleGated() {
	net := must(ann.NewGated(ann.GatedConfig{Inputs: 1, Hidden: 4, Terms: 1, Outputs: 1, Memory: 500, Seed: 1}))
	sensor := func(speed float64) float64 { return 7 + (0.2+0.3*speed*speed)*speed }
	point := func(speed float64) ann.GatedPoint {
		return ann.GatedPoint{Input: []float64{math.Abs(speed)}, Terms: []float64{speed}}
	}
	for i := range 4000 {
		from, to := math.Sin(float64(i)/50), math.Sin(float64(i+20)/50)
		if err := net.Remember(ann.Change{From: point(from), To: point(to), Target: []float64{sensor(to) - sensor(from)}}); err != nil {
			log.Fatal(err)
		}
		net.Rehearse(ann.Rehearsal{Replays: 7, HiddenRate: 0.003, ReadoutRate: 0.003, Floor: 1e-3})
	}
	for _, speed := range []float64{0.2, 0.6, 1} {
		fmt.Printf("at %.1f the coefficient is %.1f\n", speed, net.Coefficients([]float64{speed})[0])
	}
	// Output:
	// at 0.2 the coefficient is 0.2
	// at 0.6 the coefficient is 0.3
	// at 1.0 the coefficient is 0.5
}

func ExampleLoad() {
	var file bytes.Buffer
	net := must(ann.New(ann.Config{Sizes: []int{4, 3, 2}, Output: ann.LinearUnits}))
	if err := net.Save(&file); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(ann.Load(&file)).Sizes())
	// Output: [4 3 2]
}

// A stream of samples teaches the network a slope. Their offset, 100 here, is ignored.
func ExampleTrainer() {
	net, _ := ann.NewMLP(1, 1, 2, 1)
	trainer, _ := ann.NewTrainer(net, ann.TrainerConfig{
		Memory: 200, Recency: 200, Stretches: 2, Points: 2, MinStride: 5, MaxStride: 20, FirstRate: 0.005, Rate: 0.005, Averaging: 0.02,
	})
	trainer.Place(0, []float64{-0.5}, []float64{1})
	trainer.Place(1, []float64{0.5}, []float64{1})
	for i := range 4000 {
		x := math.Sin(0.05 * float64(i))
		_ = trainer.Remember([]float64{x}, []float64{100 + 2*x})
		trainer.Step()
	}
	low := net.Predict([]float64{-0.5})[0]
	fmt.Printf("%.1f\n", net.Predict([]float64{0.5})[0]-low)
	// Output: 2.0
}
