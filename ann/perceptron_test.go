package ann

import (
	"errors"
	"math"
	"slices"
	"testing"
)

func TestPerceptronMovesOnlyOnMistakes(t *testing.T) {
	p := must(NewPerceptron(2))
	good := Sample{[]float64{2, -4}, []float64{0}}
	if !must(p.Train(good, 0.5)) || must(p.Train(good, 0.5)) {
		t.Error("want a mistake, then none")
	}

	mistaken := Sample{good.Input, []float64{1}}
	huge := Sample{[]float64{1e300, 0}, []float64{1}}
	for name, c := range map[string]struct{ got, want error }{
		"no inputs":       {errorOf(NewPerceptron(0)), ErrShape},
		"short input":     {errorOf(p.Classify([]float64{1})), ErrShape},
		"overflowing sum": {errorOf(p.Classify([]float64{0, math.MaxFloat64})), ErrNotFinite},
		"NaN input":       {errorOf(p.Train(Sample{[]float64{1, math.NaN()}, good.Target}, 1)), ErrNotFinite},
		"no target":       {errorOf(p.Train(Sample{Input: good.Input}, 1)), ErrShape},
		"target of -1":    {errorOf(p.Train(Sample{good.Input, []float64{-1}}, 1)), ErrRange},
		"zero rate":       {errorOf(p.Train(mistaken, 0)), ErrRange},
		"huge step":       {errorOf(p.Train(huge, 1e10)), ErrNotFinite},
		"no epochs":       {errorOf(p.Fit([]Sample{mistaken}, 0, 1)), ErrRange},
		"no samples":      {errorOf(p.Fit(nil, 1, 1)), ErrShape},
		"late overflow":   {errorOf(p.Fit([]Sample{mistaken, {huge.Input, good.Target}}, 5, 1)), ErrNotFinite},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if weights, bias := p.Weights(); !slices.Equal(weights, []float64{-1, 2}) || bias != -0.5 {
		t.Errorf("weights are %v and %v, want those of the first step alone", weights, bias)
	}
}
