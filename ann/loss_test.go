package ann

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
)

func TestScalarFunctionsAtExtremes(t *testing.T) {
	tail := math.Exp(-40)
	for name, c := range map[string]struct{ got, want float64 }{
		"step at 0":              {Step(0), 1},
		"step below 0":           {Step(-1e-300), 0},
		"sigmoid -1000":          {Sigmoid(-1000), 0},
		"sigmoid 1000":           {Sigmoid(1000), 1},
		"sigmoid -700":           {Sigmoid(-700), math.Exp(-700)},
		"slope -1000":            {SigmoidDerivative(-1000), 0},
		"slope 1000":             {SigmoidDerivative(1000), 0},
		"slope 40":               {SigmoidDerivative(40), tail},
		"slope ln 3":             {SigmoidDerivative(math.Log(3)), 3.0 / 16},
		"binary, right at 0":     {must(BinaryCrossEntropy(0, 0)), 0},
		"binary, right at 1":     {must(BinaryCrossEntropy(1, 1)), 0},
		"binary, wrong at 0":     {must(BinaryCrossEntropy(0, 1)), 744.4400719213812},
		"binary, wrong at 1":     {must(BinaryCrossEntropy(1, 0)), 744.4400719213812},
		"binary, nearly right":   {must(BinaryCrossEntropy(tail, 0)), tail},
		"binary, nearly wrong":   {must(BinaryCrossEntropy(tail, 1)), 40},
		"binary, soft target":    {must(BinaryCrossEntropy(0.25, 0.5)), math.Log(16.0/3) / 2},
		"binary, subnormal":      {must(BinaryCrossEntropy(0x1p-1060, 1)), 1060 * math.Ln2},
		"classes, right":         {must(CrossEntropy([]float64{0, 1}, []float64{0, 1})), 0},
		"classes, wrong":         {must(CrossEntropy([]float64{0, 1}, []float64{1, 0})), 744.4400719213812},
		"classes, soft target":   {must(CrossEntropy([]float64{0.25, 0.75}, []float64{0.5, 0.5})), math.Log(16.0/3) / 2},
		"softmax, opposite ends": {must(Softmax(nil, []float64{-1000, 1000}))[1], 1},
		"softmax, all low":       {must(Softmax(nil, []float64{-1000, -1000}))[0], 0.5},
		"softmax, tail":          {must(Softmax(nil, []float64{960, 1000}))[0], tail},
	} {
		if !scalar.EqualWithinRel(c.got, c.want, 1e-13) || math.Signbit(c.got) {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}

func TestSaturatedNetworkKeepsItsLossAndGradient(t *testing.T) {
	for _, c := range []struct {
		output                Activation
		logits, target, delta []float64
		loss                  float64
	}{
		{SigmoidUnits, []float64{1000, -1000}, []float64{0, 1}, []float64{1, -1}, 2000},
		{SigmoidUnits, []float64{1000, -1000}, []float64{1, 0}, []float64{0, 0}, 0},
		{SigmoidUnits, []float64{40, -40}, []float64{1, 0}, []float64{0, 0}, 2 * math.Exp(-40)},
		{SoftmaxUnits, []float64{1000, -1000}, []float64{0, 1}, []float64{1, -1}, 2000},
		{SoftmaxUnits, []float64{1000, -1000}, []float64{1, 0}, []float64{0, 0}, 0},
		{SoftmaxUnits, []float64{960, 1000}, []float64{0, 1}, []float64{0, 0}, math.Exp(-40)},
	} {
		n := withLogits(t, c.output, c.logits)
		loss := must(n.Train(Sample{[]float64{0}, c.target}, 1))
		delta := floats.SubTo(make([]float64, 2), c.logits, n.last().biases)
		if !scalar.EqualWithinRel(loss, c.loss, 1e-13) || !floats.EqualApprox(delta, c.delta, 1e-13) {
			t.Errorf("%+v: got loss %v and delta %v", c, loss, delta)
		}
	}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		logits []float64
		class  int
	}{{[]float64{-0.1}, 0}, {[]float64{0.1}, 1}, {[]float64{100, 1000, 500}, 1}} {
		if got := must(withLogits(t, SigmoidUnits, c.logits).Classify([]float64{0})); got != c.class {
			t.Errorf("logits %v are class %d, want %d", c.logits, got, c.class)
		}
	}
}

func TestFunctionsRefuseBadArguments(t *testing.T) {
	half := []float64{0.5, 0.5}
	for name, c := range map[string]struct{ got, want error }{
		"negative label":     {errorOf(OneHot(-1, 3)), ErrRange},
		"label past the end": {errorOf(OneHot(3, 3)), ErrRange},
		"no classes":         {errorOf(OneHot(0, 0)), ErrShape},
		"too many classes":   {errorOf(OneHot(0, math.MaxInt)), ErrShape},
		"no logits":          {errorOf(Softmax(nil, nil)), ErrShape},
		"infinite logit":     {errorOf(Softmax(nil, []float64{0, math.Inf(1)})), ErrNotFinite},
		"short dst":          {errorOf(Softmax([]float64{0}, half)), ErrShape},
		"probability over 1": {errorOf(BinaryCrossEntropy(1.1, 1)), ErrRange},
		"negative target":    {errorOf(BinaryCrossEntropy(0.5, -1)), ErrRange},
		"NaN probability":    {errorOf(BinaryCrossEntropy(math.NaN(), 1)), ErrNotFinite},
		"unequal lengths":    {errorOf(CrossEntropy(half, []float64{1})), ErrShape},
		"not a distribution": {errorOf(CrossEntropy([]float64{1, 1}, half)), ErrRange},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

// withLogits returns a one-input network whose logits are fixed.
func withLogits(t *testing.T, output Activation, logits []float64) *Network {
	t.Helper()
	n := must(New(Config{Sizes: []int{1, len(logits)}, Output: output}))
	if err := n.SetWeights(0, mat.NewDense(len(logits), 1, nil), logits); err != nil {
		t.Fatal(err)
	}
	return n
}
