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

	// The search flies the tuning vehicles up to searchVehicles. The rest check its answer,
	// checkShare of them for each flight of an evaluation.
	searchVehicles = 400
	checkShare     = (sim.TuningVehicles - searchVehicles) / MaxSeeds
)

// testbed fits knobs on many cases. A case is one vehicle or seed in one scenario.
type testbed struct {
	cfg       *Config
	flight    flightMaker
	scenarios []scenario.Scenario
	stock     map[int]scenario.Result // by case
}

// flightMaker returns the flight of a vehicle.
type flightMaker func(n uint64, s scenario.Scenario, law string, output flight.Output) scenario.Config

func newTestbed(cfg *Config, flight flightMaker) *testbed {
	b := &testbed{cfg: cfg, flight: flight, stock: map[int]scenario.Result{}}
	b.scenarios = slices.Clone(cfg.Scenarios)
	if cfg.Scenarios == nil {
		b.scenarios = scenario.FleetScenarios()
	}
	for i, s := range b.scenarios {
		if s.Plant == nil { // one with a fault needs its whole length
			b.scenarios[i].Duration = min(s.Duration, s.Unscored+scoredTime)
		}
	}
	return b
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
func (b *testbed) fit(ctx context.Context, s stage) (Fit, error) {
	fit := Fit{Law: s.law, Loop: s.loop, Knobs: b.cfg.knobs(s.law, s.loop), Values: s.start}
	var err error
	if fit.Before, err = b.check(ctx, &s, s.start); err != nil {
		return fit, err
	}
	answer, err := b.search(ctx, &s, fit.Knobs)
	if err != nil {
		return fit, err
	}
	after, err := b.check(ctx, &s, answer)
	if err == nil && after.AllCrashes == after.Flights && fit.Before.AllCrashes == fit.Before.Flights {
		return fit, errUnflyable
	}
	fit.After = fit.Before
	if !fit.Before.beats(after) {
		fit.After, fit.Values = after, answer
	}
	return fit, err
}

// flownIn returns the places of a stage's scenarios.
func (b *testbed) flownIn(loop scenario.Quantity) (places []int) {
	for i, s := range b.scenarios {
		if s.ScoredOn == loop {
			places = append(places, i)
		}
	}
	return places
}

// casesOf returns the cases of some vehicles in some scenarios.
func (b *testbed) casesOf(firstVehicle, vehicles int, scenarios []int) (ids []int) {
	for vehicle := firstVehicle; vehicle < firstVehicle+vehicles; vehicle++ {
		for _, place := range scenarios {
			ids = append(ids, vehicle*len(b.scenarios)+place)
		}
	}
	return ids
}

// caseOf returns the vehicle and the scenario's place that a case stands for.
func (b *testbed) caseOf(id int) (vehicle uint64, place int) {
	return uint64(id / len(b.scenarios)), id % len(b.scenarios)
}

// series goes round the search's vehicles and some scenarios without end.
func (b *testbed) series(scenarios []int) func(i int) int {
	return func(i int) int {
		vehicle, round := i%searchVehicles, i/searchVehicles
		return (1+vehicle)*len(b.scenarios) + scenarios[(vehicle+round)%len(scenarios)]
	}
}

func (b *testbed) search(ctx context.Context, s *stage, knobs []law.Knob) (flight.Values, error) {
	scenarios := b.flownIn(s.loop)
	// Margins are measured in the first scenario.
	p := problem{limits: limitOf, series: b.series(scenarios), limited: b.casesOf(1, searchVehicles, scenarios[:1])}
	for _, knob := range knobs {
		typical := s.typical[knob.Name]
		p.low, p.high = append(p.low, min(0, math.Log(knob.Min/typical))), append(p.high, max(0, math.Log(knob.Max/typical)))
	}
	done, evaluated := 0, 0
	report := func(evaluations int) {
		for ; evaluated < min(evaluations, b.cfg.Budget) && b.cfg.Evaluated != nil; evaluated++ {
			b.cfg.Evaluated()
		}
	}
	p.fly = func(ids []int, points [][]float64) (found []figures, err error) {
		flights, err := b.fly(ctx, s, ids, func(i int) flight.Values { return s.moved(knobs, points[i]) })
		for i := range flights {
			found = append(found, flights[i].figures(1/float64(len(scenarios))))
		}
		done += len(flights)
		report(done / b.cfg.Seeds)
		return found, err
	}
	answer, err := p.solve(b.cfg.Budget * b.cfg.Seeds)
	if err != nil {
		return nil, err
	}
	report(b.cfg.Budget)
	return s.moved(knobs, answer), ctx.Err()
}

// fly flies the stage's law on values(i) in each case, and stock PX4 in those that it has not flown yet.
func (b *testbed) fly(ctx context.Context, s *stage, ids []int, values func(i int) flight.Values) ([]flown, error) {
	fresh := slices.DeleteFunc(slices.Compact(slices.Clone(ids)), func(id int) bool {
		_, known := b.stock[id]
		return known
	})
	results, margins, err := scenario.MeasureAll(ctx, len(ids)+len(fresh), func(i int) (scenario.Config, bool) {
		if i >= len(ids) {
			vehicle, place := b.caseOf(fresh[i-len(ids)])
			return b.flight(vehicle, b.scenarios[place], scenario.StockLaw, flight.BodyRates), false
		}
		vehicle, place := b.caseOf(ids[i])
		cfg := b.flight(vehicle, b.scenarios[place], s.law, b.cfg.Output)
		s.set(&cfg, values(i))
		return cfg, scenario.Measured(b.scenarios, place)
	})
	if err != nil {
		return nil, err
	}
	for i, id := range fresh {
		b.stock[id] = results[len(ids)+i]
	}
	flights := make([]flown, len(ids))
	for i, id := range ids {
		_, place := b.caseOf(id)
		flights[i] = flown{&b.scenarios[place], results[i], b.stock[id], margins[i]}
	}
	return flights, nil
}

func (b *testbed) check(ctx context.Context, s *stage, values flight.Values) (Trial, error) {
	ids := b.casesOf(searchVehicles+1, checkShare*b.cfg.Seeds, b.flownIn(s.loop))
	flights, err := b.fly(ctx, s, ids, func(int) flight.Values { return values })
	if err != nil {
		return Trial{}, err
	}
	return newTrial(flights, s.loop), nil
}
