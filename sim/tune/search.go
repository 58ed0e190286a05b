package tune

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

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
	checkShare     = (sim.TuningVehicles - searchVehicles) / MaxSeeds
)

// sortie is one vehicle in one scenario.
type sortie struct {
	vehicle  uint64
	scenario int // its place in the proving ground's
}

// provingGround fits knobs, each flight on another vehicle or seed.
type provingGround struct {
	cfg       *Config
	flight    flightMaker
	scenarios []scenario.Scenario
	stock     map[sortie]scenario.Result
}

// flightMaker returns the flight of a vehicle.
type flightMaker func(n uint64, s scenario.Scenario, law string, output flight.Output) scenario.Config

func newProvingGround(cfg *Config, flight flightMaker) *provingGround {
	g := &provingGround{cfg: cfg, flight: flight, stock: map[sortie]scenario.Result{}}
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
	if err == nil && after.AllCrashes == after.Flights && fit.Before.AllCrashes == fit.Before.Flights {
		return fit, errUnflyable
	}
	fit.After = fit.Before
	if after.cost < fit.Before.cost {
		fit.After, fit.Values = after, answer
	}
	return fit, err
}

// flownIn returns the places of a stage's scenarios.
func (g *provingGround) flownIn(loop scenario.Quantity) (places []int) {
	for i, s := range g.scenarios {
		if s.ScoredOn == loop {
			places = append(places, i)
		}
	}
	return places
}

// sorties returns some of an endless series, which goes round the vehicles and the stage's scenarios.
func (g *provingGround) sorties(loop scenario.Quantity, from, count, firstVehicle, vehicles int) (series []sortie) {
	flown := g.flownIn(loop)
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
	pairs, d := allPairs/steps, newDescent(low, high, steps, limitOf)
	share := 1 / math.Sqrt(float64(len(g.flownIn(s.loop))))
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
		found := make([]figures, len(flights))
		for i := range flights {
			found[i] = flights[i].figures(share)
		}
		d.step(found)
		for ; evaluated < g.cfg.Budget*(step+1)/steps && g.cfg.Evaluated != nil; evaluated++ {
			g.cfg.Evaluated()
		}
	}
	return s.moved(knobs, d.answer()), ctx.Err()
}

// fly flies the stage's law on values(i) in each sortie, and stock PX4 in those that it has not flown yet.
func (g *provingGround) fly(ctx context.Context, s *stage, sorties []sortie, values func(i int) flight.Values) ([]flown, error) {
	fresh := slices.DeleteFunc(slices.Compact(slices.Clone(sorties)), func(one sortie) bool {
		_, known := g.stock[one]
		return known
	})
	results, margins, err := scenario.MeasureAll(ctx, len(sorties)+len(fresh), func(i int) (scenario.Config, bool) {
		if i >= len(sorties) {
			one := fresh[i-len(sorties)]
			return g.flight(one.vehicle, g.scenarios[one.scenario], scenario.StockLaw, flight.BodyRates), false
		}
		cfg := g.flight(sorties[i].vehicle, g.scenarios[sorties[i].scenario], s.law, g.cfg.Output)
		s.set(&cfg, values(i))
		return cfg, scenario.Measured(g.scenarios, sorties[i].scenario)
	})
	if err != nil {
		return nil, err
	}
	for i, one := range fresh {
		g.stock[one] = results[len(sorties)+i]
	}
	flights := make([]flown, len(sorties))
	for i, one := range sorties {
		flights[i] = flown{&g.scenarios[one.scenario], results[i], g.stock[one], margins[i]}
	}
	return flights, nil
}

func (g *provingGround) check(ctx context.Context, s *stage, values flight.Values) (Trial, error) {
	sorties := g.sorties(s.loop, 0, checkShare*g.cfg.Seeds, searchVehicles+1, sim.TuningVehicles-searchVehicles)
	flights, err := g.fly(ctx, s, sorties, func(int) flight.Values { return values })
	if err != nil {
		return Trial{}, err
	}
	return newTrial(flights, s.loop), nil
}
