package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// A flight costs the logarithm of its error, which for a crash is already about 4 more than usual, and:
const (
	crashCost        = 6
	harmCost         = 1   // for flying clearly worse than stock PX4
	interventionCost = 0.3 // for needing the supervisor
)

// The limits are aimed at from a little inside, so that they hold on other vehicles.
const (
	aimedHeat = 0.97 * scenario.HeatLimit
	aimedHot  = 0.04 // the share of vehicles whose peak passes the limit, in each loop
	mostHot   = 0.05
)

// flown is one flight beside stock PX4's.
type flown struct {
	on            *scenario.Scenario
	result, stock scenario.Result
	margins       []scenario.Margins // nil where they are not measured
}

func (f *flown) completed() bool { return f.result.Outcome.Completed() }

// cost leaves out the limits.
func (f *flown) cost() float64 {
	r := f.result
	if !f.completed() {
		r.Crashed = true
		return math.Log(r.ErrorOn(f.on.ScoredOn)) + crashCost + harmCost + interventionCost
	}
	cost := math.Log(r.ErrorOn(f.on.ScoredOn)) + interventionCost*float64(min(1, r.Interventions))
	if f.on.Harmed(&r, &f.stock) {
		cost += harmCost
	}
	return cost
}

// heatOverStock returns the median, or zero if no flight was completed by both.
func heatOverStock(flights []flown) float64 {
	var ratios []float64
	for _, f := range flights {
		if f.completed() && f.stock.Outcome.Completed() {
			ratios = append(ratios, float64(f.result.Heat/f.stock.Heat))
		}
	}
	if ratios == nil {
		return 0
	}
	slices.Sort(ratios)
	return stat.Quantile(0.5, stat.Empirical, ratios, nil)
}

// peaks returns, by loop, the geometric mean of the sensitivity peaks in each group of so many flights.
func peaks(flights []flown, group int) map[string][]float64 {
	all := map[string][]float64{}
	for alike := range slices.Chunk(flights, group) {
		for axis, m := range alike[0].margins {
			product := 1.0
			for _, f := range alike {
				product *= float64(f.margins[axis].Peak)
			}
			all[m.Loop] = append(all[m.Loop], math.Pow(product, 1/float64(group)))
		}
	}
	return all
}

func hotShare(peaks []float64) float64 {
	hot := slices.DeleteFunc(slices.Clone(peaks), func(peak float64) bool { return peak <= scenario.PeakLimit })
	return float64(len(hot)) / float64(len(peaks))
}

// overPeak rises smoothly about the limit, so that loops near it show the way too. It
// flattens further on, so that a few hopeless vehicles cannot set the gains of all.
func overPeak(peak scenario.Figure) float64 {
	const softness, flattening = 0.12, 0.3 // in the peak's logarithm
	over := softness * math.Log1p(math.Pow(float64(peak)/scenario.PeakLimit, 1/softness))
	return flattening * math.Log1p(over/flattening)
}

// price is a limit's Lagrange multiplier. It follows the excess and its sum over the steps.
type price struct {
	first, least, most float64
	sum                float64
}

func (p *price) update(excess float64) float64 {
	const prompt = 1 // steps' worth of the excess, on top of the sum
	low, high := math.Log(p.least/p.first), math.Log(p.most/p.first)
	p.sum = flight.Clamp(p.sum+excess, low, high)
	return p.first * math.Exp(flight.Clamp(p.sum+prompt*excess, low, high))
}

// prices turn the limits into costs.
type prices struct {
	heat  price
	peaks map[string]*price // by loop
}

// newPrices lets a tenth more heat cost at least 3% of error, so that no law runs hot for nothing.
func newPrices() *prices {
	return &prices{heat: price{first: 1, least: 0.3, most: 10}, peaks: map[string]*price{}}
}

// costs takes one step's flights, in pairs, and moves the prices.
func (p *prices) costs(flights []flown) []float64 {
	const (
		heatPace = 3    // of the heat's price, for the logarithm of its excess
		peakPace = 3    // of a peak's, for the share of vehicles in excess
		farHot   = 0.12 // a greater share says no more
	)
	perHeat, perPeak := p.heat.least, map[string]float64{}
	if heat := heatOverStock(flights); heat > 0 {
		perHeat = p.heat.update(heatPace * math.Log(heat/aimedHeat))
	}
	// The mean of a pair is that of the point between them.
	for loop, found := range peaks(flights, 2) {
		if p.peaks[loop] == nil {
			p.peaks[loop] = &price{first: 2, least: 0.2, most: 40}
		}
		perPeak[loop] = p.peaks[loop].update(peakPace * (min(farHot, hotShare(found)) - aimedHot))
	}
	costs := make([]float64, len(flights))
	for i := range flights {
		f := &flights[i]
		if costs[i] = f.cost(); !f.completed() || !flights[i^1].completed() {
			continue
		}
		costs[i] += perHeat * math.Log(float64(f.result.Heat))
		for _, m := range f.margins {
			costs[i] += perPeak[m.Loop] * overPeak(m.Peak)
		}
	}
	return costs
}

// Trial is how one set of parameters flew on vehicles that the search has not seen.
type Trial struct {
	Error   float64 // geometric mean over the loop's flights
	Heat    float64 // median, over stock PX4's
	Hot     float64 // the share of vehicles beyond [scenario.PeakLimit], in the loop with most
	Crashes int     // in flights that stock PX4 completes

	Flights, AllCrashes int

	measured int     // the flights that Hot is of
	cost     float64 // with a penalty beyond each limit
}

func newTrial(flights []flown, loop scenario.Quantity) Trial {
	const steepness = 5 // beyond a limit, so that no gain in error makes up for passing it by much
	t := Trial{Flights: len(flights), Heat: heatOverStock(flights)}
	var errs []float64
	for _, f := range flights {
		t.cost += f.cost() / float64(len(flights))
		if f.on.ScoredOn == loop {
			errs = append(errs, f.result.ErrorOn(loop))
		}
		if !f.completed() {
			t.AllCrashes++
			if f.stock.Outcome.Completed() {
				t.Crashes++
			}
		}
	}
	for _, found := range peaks(flights, 1) {
		hot := hotShare(found)
		if hot > t.Hot || hot == t.Hot && len(found) < t.measured {
			t.Hot, t.measured = hot, len(found)
		}
		// How far beyond counts too, so that a step towards the limit is kept.
		for _, peak := range found {
			t.cost += 2 * steepness * max(0, hot-mostHot) * overPeak(scenario.Figure(peak)) / float64(len(found))
		}
	}
	t.Error = stat.GeometricMean(errs, nil)
	t.cost += steepness * (math.Log(max(1, t.Heat/scenario.HeatLimit)) + max(0, t.Hot-mostHot))
	return t
}

// WithinLimits reports whether the trial keeps the benchmark's rules, as far as so few flights can tell.
func (t Trial) WithinLimits() bool {
	chance := 2 * math.Sqrt(mostHot*(1-mostHot)/float64(max(1, t.measured)))
	return t.Crashes == 0 && t.Heat <= scenario.HeatLimit && t.Hot <= mostHot+chance
}
