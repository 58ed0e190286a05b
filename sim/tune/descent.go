package tune

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Distances are in the logarithm of a knob.
const (
	probe       = 0.1 // how far either way each knob is tried
	firstPace   = 0.5 // the step for a slope of 1, at the start
	lastPace    = 0.1 // and at the end
	longestStep = 0.4 // of any knob, over the pace
	mostRise    = 1   // of a figure across a pair: a crash shows the way, but must not drown the rest
)

// limit bounds a quantile of a figure over the vehicles.
type limit struct{ quantile, most float64 }

// figures are those of one flight, by name. Each is a cost, unless it has a limit.
type figures map[string]float64

// descent minimises a sum of noisy costs within limits. It probes by Spall's simultaneous
// perturbation: each pair has a direction of its own and shares all else, such as the vehicle
// and the wind. It steps down the costs' slope, as far as the limits' slopes allow.
type descent struct {
	at, low, high []float64
	steps, taken  int
	limitOf       func(figure string) (limit, bool)
	random        *rand.Rand

	directions [][]float64 // of the last probes
	trends     map[string]*trend
	sum        []float64 // of the points in the last quarter, whose mean is the answer
	summed     float64
}

// newDescent starts at zero.
func newDescent(low, high []float64, steps int, limitOf func(string) (limit, bool)) *descent {
	return &descent{
		at: make([]float64, len(low)), sum: make([]float64, len(low)), low: low, high: high,
		steps: steps, limitOf: limitOf, random: rand.New(rand.NewPCG(1, 1)), trends: map[string]*trend{},
	}
}

// probes returns the points to try next, in pairs.
func (d *descent) probes(pairs int) (points [][]float64) {
	d.directions = nil
	for range pairs {
		direction := make([]float64, len(d.at))
		ahead, behind := make([]float64, len(d.at)), make([]float64, len(d.at))
		for i, x := range d.at {
			direction[i] = float64(2*d.random.IntN(2) - 1)
			ahead[i], behind[i] = x+probe*direction[i], x-probe*direction[i]
		}
		d.directions, points = append(d.directions, direction), append(points, ahead, behind)
	}
	return points
}

// step takes the figures of the last probes.
func (d *descent) step(found []figures) {
	for i, direction := range d.directions {
		d.learn(direction, found[2*i], found[2*i+1])
	}
	pace := firstPace * math.Pow(lastPace/firstPace, float64(d.taken)/float64(max(1, d.steps-1)))
	downhill := make([]float64, len(d.at))
	var bounds []bound
	for _, name := range slices.Sorted(maps.Keys(d.trends)) {
		t := d.trends[name]
		t.fit()
		if l, limited := d.limitOf(name); limited {
			bounds = append(bounds, bound{slope: t.slope, room: l.most - t.level(l.quantile, d.at)})
		} else {
			floats.AddScaled(downhill, -pace, t.slope)
		}
	}
	d.at = floats.AddTo(make([]float64, len(d.at)), d.at, d.within(downhill, bounds, pace))
	if d.taken++; 4*d.taken > 3*d.steps {
		floats.Add(d.sum, d.at)
		d.summed++
	}
}

func (d *descent) learn(direction []float64, ahead, behind figures) {
	const tailWidth = 0.15 // of a limited figure: vehicles this far inside the limit count half for its slope
	for name, value := range ahead {
		other, both := behind[name]
		if !both {
			continue
		}
		p := pair{at: d.at, direction: direction, mean: (value + other) / 2, rise: max(-mostRise, min(mostRise, value-other)) / (2 * probe), weight: 1}
		if l, limited := d.limitOf(name); limited && l.quantile > 0.5 {
			p.weight = 2 / (1 + math.Exp((l.most-tailWidth-p.mean)/(tailWidth/2)))
		}
		if d.trends[name] == nil {
			d.trends[name] = &trend{}
		}
		d.trends[name].pairs = append(d.trends[name].pairs, p)
	}
}

// bound is a limit as it stands for the next step.
type bound struct {
	slope []float64
	room  float64 // negative beyond the limit
	price float64 // its Lagrange multiplier
}

// within returns the step nearest to one that is wanted that keeps the bounds and the knobs' ranges, by Hildreth's method.
func (d *descent) within(wanted []float64, bounds []bound, pace float64) []float64 {
	const (
		sweeps    = 50
		closing   = 0.6 // of the room, in one step: the slopes are only estimates
		mostPrice = 20  // of cost for a unit of excess, so that a limit that cannot be kept does not take all
	)
	step := make([]float64, len(wanted))
	settle := func() {
		for i, move := range wanted {
			move = max(-longestStep*pace, min(longestStep*pace, move))
			step[i] = max(d.low[i]-d.at[i], min(d.high[i]-d.at[i], move))
		}
	}
	settle()
	for range sweeps {
		for i := range bounds {
			b := &bounds[i]
			excess := floats.Dot(b.slope, step) - closing*b.room
			price := max(0, min(mostPrice*pace, b.price+excess/(floats.Dot(b.slope, b.slope)+math.SmallestNonzeroFloat32)))
			floats.AddScaled(wanted, b.price-price, b.slope)
			b.price = price
			settle()
		}
	}
	return step
}

// answer is valid after the last step.
func (d *descent) answer() []float64 {
	return floats.ScaleTo(make([]float64, len(d.sum)), 1/d.summed, d.sum)
}
