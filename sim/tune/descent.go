package tune

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Distances are in the logarithm of a knob. A gain is the step for a slope of 1.
const (
	probe       = 0.1  // how far either way each knob is tried
	firstGain   = 0.7  // at the start
	lastGain    = 0.15 // at the end
	longestStep = 0.3  // of any knob, over the gain
)

// How the flights are spent.
const (
	mostSteps    = 25
	leastPairs   = 6   // in a step
	repeatShare  = 0.5 // of a step's pairs, which fly a case near a limit again
	sampleShare  = 0.2 // of all flights, which find the limited quantiles at the end of the descent
	settleShare  = 0.1 // of all flights, which then bring those to their limits
	settleRounds = 4
)

// figures are those of one flight, by name. Each is a cost, unless it has a limit.
type figures map[string]float64

// problem is a sum of costs to minimise within limits, over cases that differ widely, such as vehicles.
type problem struct {
	low, high []float64 // of each knob; the start is zero
	limits    func(figure string) *limit

	series  func(i int) (id int) // of all cases, without end
	limited []int                // the cases that give every limited figure
	fly     func(ids []int, points [][]float64) ([]figures, error)
}

// descent probes by Spall's simultaneous perturbation: each pair has a direction of its own and
// shares all else, such as the vehicle and the wind. It steps down the costs' slope, as far as the
// limits' slopes allow. A few cases decide a limit on a high quantile, so those are flown most.
type descent struct {
	problem
	at     []float64
	random *rand.Rand
	trends map[string]*trend
}

// solve returns the best point that it finds in about so many flights.
func (p problem) solve(flights int) ([]float64, error) {
	d := descent{problem: p, at: make([]float64, len(p.low)), random: rand.New(rand.NewPCG(1, 1)), trends: map[string]*trend{}}
	sampled, settling := min(len(p.limited), int(sampleShare*float64(flights))), int(settleShare*float64(flights))
	if err := d.descend(max(1, (flights-sampled-settling)/2)); err != nil {
		return nil, err
	}
	return d.settle(p.limited[:sampled], settling/settleRounds)
}

// descend ends at the mean of its last quarter.
func (d *descent) descend(allPairs int) error {
	steps := max(1, min(mostSteps, allPairs/leastPairs))
	pairs, averaged, next := allPairs/steps, (steps+3)/4, 0
	mean := make([]float64, len(d.at))
	for step := range steps {
		ids := d.nearLimits(int(repeatShare * float64(pairs)))
		repeats := len(ids)
		for ; len(ids) < pairs; next++ {
			ids = append(ids, d.series(next))
		}
		if err := d.probe(ids, repeats); err != nil {
			return err
		}
		d.step(firstGain * math.Pow(lastGain/firstGain, float64(step)/float64(max(1, steps-1))))
		if step >= steps-averaged {
			floats.AddScaled(mean, 1/float64(averaged), d.at)
		}
	}
	d.at = mean
	return nil
}

// probe flies a pair in each case, and fits the slopes. The repeats, which come first, are no fair sample of the costs.
func (d *descent) probe(ids []int, repeats int) error {
	var twice []int
	var directions, points [][]float64
	for _, id := range ids {
		direction := make([]float64, len(d.at))
		for i := range direction {
			direction[i] = float64(2*d.random.IntN(2) - 1)
		}
		twice, directions = append(twice, id, id), append(directions, direction)
		for _, distance := range []float64{probe, -probe} {
			points = append(points, floats.AddScaledTo(make([]float64, len(d.at)), d.at, distance, direction))
		}
	}
	found, err := d.fly(twice, points)
	if err != nil {
		return err
	}
	for i, id := range ids {
		for name, ahead := range found[2*i] {
			if behind, both := found[2*i+1][name]; both && (i >= repeats || d.limits(name) != nil) {
				d.trend(name).addPair(id, d.at, directions[i], ahead, behind)
			}
		}
	}
	d.findLevels()
	for _, t := range d.trends {
		t.fit()
	}
	d.findLevels()
	return nil
}

// settle flies the point itself, since probes blur a limit, and moves it onto the limits.
// It returns the last point that is within them, or else the nearest.
func (d *descent) settle(ids []int, each int) ([]float64, error) {
	best, least := d.at, math.Inf(1)
	for round := 0; round <= settleRounds && len(ids) > 0; round++ {
		found, err := d.fly(ids, slices.Repeat([][]float64{d.at}, len(ids)))
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			for name, value := range found[i] {
				d.trend(name).latest[id] = reading{d.at, value, value}
			}
		}
		if excess := d.findLevels(); excess <= least {
			best, least = d.at, excess
		}
		d.step(lastGain)
		ids = d.nearLimits(each)
	}
	return best, nil
}

func (d *descent) trend(name string) *trend {
	if d.trends[name] == nil {
		d.trends[name] = newTrend(d.limits(name), len(d.at))
	}
	return d.trends[name]
}

// findLevels returns the most by which a limit is passed, in its widths.
func (d *descent) findLevels() (excess float64) {
	for _, t := range d.trends {
		if t.limit != nil {
			t.findLevel(d.at)
			excess = max(excess, (t.level-t.limit.most)/t.limit.width)
		}
	}
	return excess
}

// nearLimits draws up to n cases, each as likely as it is relevant to a limit on a high quantile.
func (d *descent) nearLimits(n int) []int {
	relevance := map[int]float64{}
	for _, t := range d.trends {
		if t.limit != nil && t.limit.quantile > 0.5 {
			for id, r := range t.latest {
				relevance[id] = max(relevance[id], t.relevance(t.carried(r, d.at)))
			}
		}
	}
	ids, wait := slices.Sorted(maps.Keys(relevance)), map[int]float64{}
	for _, id := range ids {
		wait[id] = d.random.ExpFloat64() / relevance[id]
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(wait[a], wait[b]) })
	return ids[:min(n, len(ids))]
}

func (d *descent) step(gain float64) {
	const closing = 0.6 // of the room inside a limit, in one step: the slopes are only estimates
	downhill := make([]float64, len(d.at))
	var bounds []bound
	for _, name := range slices.Sorted(maps.Keys(d.trends)) {
		if t := d.trends[name]; t.limit == nil {
			floats.AddScaled(downhill, -gain, t.slope)
		} else {
			room := t.limit.most - t.level
			bounds = append(bounds, bound{slope: t.slope, room: min(room, closing*room)})
		}
	}
	d.at = floats.AddTo(make([]float64, len(d.at)), d.at, d.within(downhill, bounds, gain))
}

// bound is a limit as it stands for the next step.
type bound struct {
	slope []float64
	room  float64 // negative beyond the limit
	price float64 // its Lagrange multiplier
}

// within returns the step nearest to one that is wanted that keeps the bounds and the knobs' ranges, by Hildreth's method.
func (d *descent) within(wanted []float64, bounds []bound, gain float64) []float64 {
	const (
		sweeps    = 50
		mostPrice = 25 // of cost for a unit of excess, so that a limit that cannot be kept does not take all
	)
	step := make([]float64, len(wanted))
	confine := func() {
		for i, move := range wanted {
			move = max(-longestStep*gain, min(longestStep*gain, move))
			step[i] = max(d.low[i]-d.at[i], min(d.high[i]-d.at[i], move))
		}
	}
	confine()
	for range sweeps {
		for i := range bounds {
			b := &bounds[i]
			excess := floats.Dot(b.slope, step) - b.room
			price := max(0, min(mostPrice*gain, b.price+excess/(floats.Dot(b.slope, b.slope)+math.SmallestNonzeroFloat32)))
			floats.AddScaled(wanted, b.price-price, b.slope)
			b.price = price
			confine()
		}
	}
	return step
}
