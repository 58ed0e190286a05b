package forecast

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
)

// cutoffs, Hz, are those of the rival's filters, from one that gives the mean to one that gives the last sample.
var cutoffs = [48]float64(floats.LogSpan(make([]float64, 48), 0.01, 100))

// lowPasses gives the rival every advantage: first- and second-order filters at
// every cutoff, of which the best on each axis is chosen in hindsight.
type lowPasses struct {
	values, squares [2 * len(cutoffs)]float64 // the two orders of each cutoff in turn
}

// tally adds up the squared errors of one channel's predictors.
type tally struct {
	horizon float64 // s
	count   int
	seconds float64

	none, linear, learner flight.Axes
	filters               [3]lowPasses

	series []Point
	stride int    // between the points that are kept; zero keeps none
	chosen [3]int // the filters in the series
}

// keepSeries has t keep at most so many points, with the filters that did best in an earlier pass.
func (t *tally) keepSeries(earlier *tally, points int) {
	t.stride = 1 + (earlier.count-1)/points
	t.series = make([]Point, 0, min(points, earlier.count))
	for axis := range t.chosen {
		t.chosen[axis] = floats.MinIdx(earlier.filters[axis].squares[:])
	}
}

func (t *tally) add(p *prediction, point Point) {
	t.seconds += p.dt
	var shares [len(cutoffs)]float64
	for i, cutoff := range cutoffs {
		shares[i] = share(p.dt, 1/(2*math.Pi*cutoff), t.seconds)
	}
	for axis, truth := range point.Disturbance {
		t.none[axis] += truth * truth
		t.linear[axis] += square(truth - point.Linear[axis])
		t.learner[axis] += square(truth - point.Learner[axis])
		f := &t.filters[axis]
		for i, blend := range shares {
			input := p.residual[axis]
			for k := 2 * i; k < 2*i+2; k++ {
				f.values[k] += blend * (input - f.values[k])
				input = f.values[k]
				f.squares[k] += square(truth - input)
			}
		}
		point.LowPass[axis] = f.values[t.chosen[axis]]
	}
	if t.stride > 0 && t.count%t.stride == 0 {
		t.series = append(t.series, point)
	}
	t.count++
}

func (t *tally) scores() Scores {
	s := Scores{Horizon: t.horizon, Seconds: t.seconds, None: t.rate(t.none), Linear: t.rate(t.linear), Learner: t.rate(t.learner)}
	var least flight.Axes
	for axis := range least {
		best := floats.MinIdx(t.filters[axis].squares[:])
		least[axis], s.Cutoff[axis] = t.filters[axis].squares[best], cutoffs[best/2]
	}
	s.LowPass = t.rate(least)
	return s
}

func (t *tally) rate(squares flight.Axes) Predictor {
	p := Predictor{Error: math.Sqrt(floats.Sum(squares[:]) / float64(t.count))}
	for axis, sum := range squares {
		p.ByAxis[axis] = math.Sqrt(sum / float64(t.count))
	}
	if whole := floats.Sum(t.none[:]); whole > 0 {
		p.Foreseen = 1 - floats.Sum(squares[:])/whole
	}
	return p
}

func square(x float64) float64 { return x * x }
