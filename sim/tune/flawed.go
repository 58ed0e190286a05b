package tune

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	scoredTime = 10 * time.Second // of a flight: twice the flights are worth more than twice the length
	mostSteps  = 30
	leastPairs = 8 // in a step

	// The search flies the tuning vehicles up to searchVehicles. The rest check its answer,
	// on checkShare flights for each of an evaluation's.
	searchVehicles = 400
	checkShare     = (sim.TuningVehicles - searchVehicles) / scenario.TuningSeeds
)

// A flight costs the logarithm of its error, which for a crash is already about 4 more than usual, and:
const (
	crashCost        = 6
	harmCost         = 1   // for flying clearly worse than pd
	strayCost        = 1   // for passing half the crash limits
	interventionCost = 0.3 // for needing the supervisor

	// The logarithm of activity has a price, which rises as the limit is passed. Even the
	// least makes a tenth more activity buy 1% less error.
	leastPrice, mostPrice = 0.1, 4
)

// sortie is one vehicle in one scenario.
type sortie struct {
	vehicle  uint64
	scenario int // its place in the proving ground's
}

// provingGround fits knobs on flawed vehicles, each flight on another.
type provingGround struct {
	cfg       *Config
	flight    func(n uint64, s scenario.Scenario, law string) scenario.Config
	scenarios []scenario.Scenario
	pd        map[sortie]scenario.Result // on its present parameters
}

func newProvingGround(cfg *Config, flight func(uint64, scenario.Scenario, string) scenario.Config) *provingGround {
	g := &provingGround{cfg: cfg, flight: flight, pd: map[sortie]scenario.Result{}}
	g.scenarios = slices.Clone(cfg.Scenarios)
	if cfg.Scenarios == nil {
		g.scenarios = scenario.FleetScenarios()
	}
	for i, s := range g.scenarios {
		if s.Plant == nil { // one with a fault needs its whole length
			g.scenarios[i].Duration = min(s.Duration, s.Unscored+scoredTime)
		}
	}
	return g
}

// stage is one loop of one law. Its values may be the knobs' own or their factors.
type stage struct {
	law     string
	loop    scenario.Quantity
	start   flight.Values
	typical flight.Values // what start comes to, for the knobs' ranges to bound
	set     func(*scenario.Config, flight.Values)
}

// moved returns start with each knob times the exponential of its coordinate.
func (s *stage) moved(knobs []law.Knob, point []float64) flight.Values {
	values := maps.Clone(s.start)
	for i, knob := range knobs {
		values[knob.Name] = rounded(values[knob.Name] * math.Exp(point[i]))
	}
	return values
}

// flown is one flight beside pd's.
type flown struct {
	on         *scenario.Scenario
	result, pd scenario.Result
}

// fit keeps the start if the search's answer does no better on vehicles that it has not seen.
func (g *provingGround) fit(ctx context.Context, s stage) (Fit, error) {
	fit := Fit{Law: s.law, Loop: s.loop, Knobs: g.cfg.knobs(s.law, s.loop), Values: s.start}
	var err error
	if fit.Before, err = g.check(ctx, &s, s.start); err != nil {
		return fit, err
	}
	answer, err := g.search(ctx, &s, fit.Knobs)
	if err != nil {
		return fit, err
	}
	after, err := g.check(ctx, &s, answer)
	fit.After = fit.Before
	if math.Log(after.Error)+after.excess < math.Log(fit.Before.Error)+fit.Before.excess {
		fit.After, fit.Values = after, answer
	}
	if s.law == baseline {
		clear(g.pd)
	}
	return fit, err
}

// sorties returns some of an endless series, which goes round the vehicles and the stage's scenarios.
func (g *provingGround) sorties(loop scenario.Quantity, from, count, firstVehicle, vehicles int) (series []sortie) {
	var flown []int
	for i, s := range g.scenarios {
		if s.ScoredOn == loop || g.cfg.joint(loop) {
			flown = append(flown, i)
		}
	}
	for i := from; i < from+count; i++ {
		series = append(series, sortie{uint64(firstVehicle + i%vehicles), flown[(i%vehicles+i/vehicles)%len(flown)]})
	}
	return series
}

func (g *provingGround) search(ctx context.Context, s *stage, knobs []law.Knob) (flight.Values, error) {
	var low, high []float64
	for _, knob := range knobs {
		typical := s.typical[knob.Name]
		low, high = append(low, min(0, math.Log(knob.Min/typical))), append(high, max(0, math.Log(knob.Max/typical)))
	}
	allPairs := max(1, g.cfg.Budget*g.cfg.Seeds/2)
	steps := max(1, min(mostSteps, allPairs/leastPairs))
	pairs, d, price := allPairs/steps, newDescent(low, high, steps), activityPrice{}
	for step, evaluated := 0, 0; step < steps; step++ {
		points := d.probes(pairs)
		var twice []sortie
		for _, one := range g.sorties(s.loop, step*pairs, pairs, 1, searchVehicles) {
			twice = append(twice, one, one)
		}
		flights, err := g.fly(ctx, s, twice, func(i int) flight.Values { return s.moved(knobs, points[i]) })
		if err != nil {
			return nil, err
		}
		d.step(costs(flights, price.update(s.law, flights)))
		for ; evaluated < g.cfg.Budget*(step+1)/steps && g.cfg.Evaluated != nil; evaluated++ {
			g.cfg.Evaluated()
		}
	}
	return s.moved(knobs, d.answer()), ctx.Err()
}

// fly flies the stage's law on values(i) in each sortie, and pd in those that it has not flown yet.
func (g *provingGround) fly(ctx context.Context, s *stage, sorties []sortie, values func(i int) flight.Values) ([]flown, error) {
	fresh := slices.DeleteFunc(slices.Compact(slices.Clone(sorties)), func(one sortie) bool {
		_, known := g.pd[one]
		return known || s.law == baseline
	})
	results, err := scenario.FlyAll(ctx, len(sorties)+len(fresh), func(i int) scenario.Config {
		if i >= len(sorties) {
			one := fresh[i-len(sorties)]
			return g.flight(one.vehicle, g.scenarios[one.scenario], baseline)
		}
		cfg := g.flight(sorties[i].vehicle, g.scenarios[sorties[i].scenario], s.law)
		s.set(&cfg, values(i))
		return cfg
	}, nil)
	if err != nil {
		return nil, err
	}
	for i, one := range fresh {
		g.pd[one] = results[len(sorties)+i]
	}
	flights := make([]flown, len(sorties))
	for i, one := range sorties {
		flights[i] = flown{&g.scenarios[one.scenario], results[i], g.pd[one]}
		if s.law == baseline {
			flights[i].pd = results[i]
		}
	}
	return flights, nil
}

func (g *provingGround) check(ctx context.Context, s *stage, values flight.Values) (Trial, error) {
	const steepness = 5 // beyond the activity limit, so that no gain in error makes up for passing it by much
	sorties := g.sorties(s.loop, 0, checkShare*g.cfg.Seeds, searchVehicles+1, sim.TuningVehicles-searchVehicles)
	flights, err := g.fly(ctx, s, sorties, func(int) flight.Values { return values })
	if err != nil {
		return Trial{}, err
	}
	if s.law != baseline && !slices.ContainsFunc(flights, func(f flown) bool { return f.pd.Outcome.Completed() }) {
		return Trial{}, errUnflyable
	}
	t := Trial{Flights: len(flights), Activity: activityOverPD(flights)}
	var errs []float64
	for _, f := range flights {
		if f.on.ScoredOn == s.loop {
			errs = append(errs, f.result.ErrorOn(s.loop))
		}
		if !f.result.Outcome.Completed() {
			t.AllCrashes++
			if f.pd.Outcome.Completed() {
				t.Crashes++
			}
		}
	}
	t.Error = stat.GeometricMean(errs, nil)
	t.excess = stat.Mean(costs(flights, 0), nil) - math.Log(t.Error) + steepness*math.Log(max(1, t.Activity/scenario.ActivityLimit))
	return t, nil
}

// costs puts a price on activity. It takes flights in pairs, unless that price is zero.
func costs(flights []flown, price float64) []float64 {
	costs := make([]float64, len(flights))
	for i, f := range flights {
		r := &f.result
		if !r.Outcome.Completed() {
			r.Crashed = true
			costs[i] = math.Log(r.ErrorOn(f.on.ScoredOn)) + crashCost + harmCost + strayCost + interventionCost
			continue
		}
		costs[i] = math.Log(r.ErrorOn(f.on.ScoredOn)) + interventionCost*float64(min(1, r.Interventions))
		if f.on.Harmed(r, &f.pd) {
			costs[i] += harmCost
		}
		if !scenario.WithinHalfLimits(r) {
			costs[i] += strayCost
		}
		if price > 0 && flights[i^1].result.Outcome.Completed() {
			costs[i] += price * math.Log(float64(r.Activity))
		}
	}
	return costs
}

// activityOverPD returns the geometric mean in the scenario where it is highest.
func activityOverPD(flights []flown) (highest float64) {
	ratios := map[string][]float64{}
	for _, f := range flights {
		if f.result.Outcome.Completed() && f.pd.Outcome.Completed() {
			ratios[f.on.Name] = append(ratios[f.on.Name], float64(f.result.Activity/f.pd.Activity))
		}
	}
	for _, each := range ratios {
		highest = max(highest, stat.GeometricMean(each, nil))
	}
	return highest
}

// activityPrice is the limit's Lagrange multiplier. It follows the excess and its sum over the steps.
type activityPrice struct{ sum float64 }

func (p *activityPrice) update(name string, flights []flown) float64 {
	const atLimit, prompt, lasting = 0.5, 6, 1.5
	activity := activityOverPD(flights)
	if name == baseline || activity == 0 {
		return leastPrice
	}
	excess := math.Log(activity / activityLimit)
	p.sum = flight.Clamp(p.sum+lasting*excess, -1, math.Log(mostPrice/atLimit))
	return flight.Clamp(atLimit*math.Exp(p.sum+prompt*excess), leastPrice, mostPrice)
}
