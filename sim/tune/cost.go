package tune

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// A flight costs the logarithm of its error, which for a crash is already about 4 more than usual, and:
const (
	crashCost        = 6
	harmCost         = 1   // for flying clearly worse than stock PX4
	interventionCost = 0.3 // for needing the supervisor
	heatCost         = 0.3 // times the logarithm of its heat, so that no law runs hot for nothing
)

// The limits are aimed at from a little inside, so that they hold on other vehicles.
const (
	aimedHeat = 0.97 * scenario.HeatLimit // of the median
	aimedHot  = 0.035                     // the share of vehicles whose peak passes the limit, in each loop
	mostHot   = 0.05                      // and the share that the rule allows
	farPeak   = 8                         // a higher peak says no more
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

// peaks returns the sensitivity peaks by loop.
func peaks(flights []flown) map[string][]float64 {
	all := map[string][]float64{}
	for _, f := range flights {
		for _, m := range f.margins {
			all[m.Loop] = append(all[m.Loop], float64(m.Peak))
		}
	}
	return all
}

func hotShare(peaks []float64) float64 {
	hot := slices.DeleteFunc(slices.Clone(peaks), func(peak float64) bool { return peak <= scenario.PeakLimit })
	return float64(len(hot)) / float64(len(peaks))
}

// The names of a flight's limited figures begin so. Its cost is named by its scenario.
const (
	heatFigure = "heat "
	peakFigure = "peak "
)

// figures returns what the search follows of a flight. Its cost counts for a share of the whole. A peak is
// followed as the loop's distance from −1, negated, which stays smooth and bounded up to instability.
func (f *flown) figures(share float64) figures {
	found := figures{f.on.Name: share * f.cost()}
	if f.completed() && f.stock.Outcome.Completed() {
		found[heatFigure] = math.Log(float64(f.result.Heat / f.stock.Heat))
		found[f.on.Name] += share * heatCost * found[heatFigure]
	}
	for _, m := range f.margins {
		found[peakFigure+m.Loop] = -1 / float64(m.Peak)
	}
	return found
}

func limitOf(figure string) *limit {
	const (
		heatWidth = 0.3  // of its logarithm: most vehicles tell of a median
		peakWidth = 0.05 // of the distance from −1: peaks from 1.8 to 2.2
	)
	switch {
	case figure == heatFigure:
		return &limit{quantile: 0.5, most: math.Log(aimedHeat), width: heatWidth}
	case strings.HasPrefix(figure, peakFigure):
		return &limit{quantile: 1 - aimedHot, most: -1.0 / scenario.PeakLimit, width: peakWidth}
	}
	return nil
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
	for _, found := range peaks(flights) {
		hot := hotShare(found)
		if hot > t.Hot || hot == t.Hot && len(found) < t.measured {
			t.Hot, t.measured = hot, len(found)
		}
		// How far beyond counts too, so that a step towards the limit is kept.
		for _, peak := range found {
			t.cost += steepness * max(0, hot-allowedHot(len(found))) * math.Log(flight.Clamp(peak, scenario.PeakLimit, farPeak)/scenario.PeakLimit) / float64(len(found))
		}
	}
	t.Error = stat.GeometricMean(errs, nil)
	t.cost += steepness * (math.Log(max(1, t.Heat/scenario.HeatLimit)) + max(0, t.Hot-allowedHot(t.measured)))
	return t
}

// WithinLimits reports whether the trial keeps the benchmark's rules, as far as so few flights can tell.
func (t Trial) WithinLimits() bool {
	return t.Crashes == 0 && t.Heat <= scenario.HeatLimit && t.Hot <= allowedHot(t.measured)
}

// allowedHot returns the share that chance may make hot of so many flights, under a law that keeps the rule.
func allowedHot(flights int) float64 {
	return mostHot + 2*math.Sqrt(mostHot*(1-mostHot)/float64(max(1, flights)))
}

// beats reports whether the start of a search is better than its answer. The search has seen more
// vehicles than a trial, so an answer may be as hot as chance allows, and only fewer crashes excuse a hotter start.
func (t Trial) beats(answer Trial) bool {
	if t.WithinLimits() != answer.WithinLimits() {
		return t.WithinLimits()
	}
	return t.cost <= answer.cost && (t.Hot <= max(aimedHot, answer.Hot) || t.Crashes < answer.Crashes)
}
