package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// FleetFlight returns the flight of the fleet's vehicle n by a law, in that vehicle's own wind.
// On motors the law is told of no slew limit and no delay. Through the rate loop
// it is told what PX4's parameters and the link's round trip would tell it.
func FleetFlight(n uint64, s Scenario, law string, output flight.Output) Config {
	vehicle := sim.FleetVehicle(n)
	cfg := Config{Scenario: s.drawn(n, vehicle.World.Wind.Mean), Seed: n, Vehicle: &vehicle.World, Controller: controller.Config{
		Airframe: vehicle.Told, Law: law, Output: output, Period: vehicle.Period, RoundTrip: vehicle.RoundTrip,
	}}
	if output == flight.Torque {
		cfg.Controller.Airframe.Autopilot.Slew, cfg.Controller.RoundTrip = 0, 0
	}
	cfg.allowForLoads()
	return cfg
}

// VariantFlight is [FleetFlight] for variant n of an airframe, by [sim.Randomise], in that airframe's wind.
func VariantFlight(a *flight.Airframe, n uint64, s Scenario, law string, output flight.Output) Config {
	told := controller.Config{Airframe: *a, Law: law, Output: output}
	variant := sim.Randomise(new(Scenario).World(a, n))
	cfg := Config{Scenario: s.drawn(n, a.Aero.Wind), Seed: n, Vehicle: &variant, Controller: told}
	cfg.allowForLoads()
	return cfg
}

// IdealFlight is [VariantFlight] with no flaws, in the scenario's own wind.
func IdealFlight(a *flight.Airframe, seed uint64, s Scenario, law string, output flight.Output) Config {
	return Config{Scenario: s, Seed: seed, Controller: controller.Config{Airframe: *a, Law: law, Output: output}}
}

// FleetScenarios returns those on which the fleet's figures are reported.
func FleetScenarios() []Scenario {
	return []Scenario{mustName("attitude"), mustName("hover"), mustName("figure8")}
}

// Fleet flies laws on many vehicles that have real flaws, and stock PX4 beside them.
// The zero value flies every law on 100 of the fleet's vehicles, on motors.
type Fleet struct {
	Output flight.Output
	// Laws is all of [Laws] if nil. The last one that is not an ablation is the subject.
	// [StockLaw] flies too, through its own rate loop, whether or not it is named.
	Laws      []Entrant
	Scenarios []Scenario // if nil, [FleetScenarios], or [Standard] on an ideal vehicle
	First     uint64     // [sim.FirstVehicle] if zero
	Vehicles  int
	Spread    bool // each vehicle flies only one scenario, in turn
	// Margins has [Measure] fly the named laws in the scenarios that are [Measured].
	Margins bool

	Airframe *flight.Airframe // if set, variants of it are flown in place of the fleet
	Ideal    bool             // those have no flaws, and differ only in their seed
	Change   func(*Config)    // if set, changes each flight before it is flown

	// Progress, if set, is called after each flight, by one goroutine at a time.
	Progress func(done, total int)

	added int // how many of Laws, at its start, were not named
}

// trial is one vehicle in one scenario, with the flight of each law.
type trial struct {
	vehicle  uint64
	scenario *Scenario
	setting  setting
	measured bool
	results  []Result
	margins  [][]Margins
}

// setting is what a vehicle has to cope with.
type setting int

const (
	freeAir setting = iota
	inJets
	withLoad
	inContact
)

func settingOf(world *sim.Config) setting {
	switch {
	case len(world.Walls)+len(world.Tethers) > 0:
		return inContact
	case len(world.Loads) > 0 || world.Sprung.Share > 0:
		return withLoad
	case len(world.Flows) > 0:
		return inJets
	}
	return freeAir
}

// Run flies on all cores. The comparison does not depend on their number.
func (f Fleet) Run(ctx context.Context) (*Comparison, error) {
	if err := f.complete(); err != nil {
		return nil, err
	}
	trials := f.trials()
	done, total := 0, len(trials)*len(f.Laws)
	results, margins, err := measureAll(ctx, total, func(i int) (Config, bool) {
		s, law := trials[i/len(f.Laws)], i%len(f.Laws)
		return f.flight(s, f.Laws[law]), s.measured && law >= f.added
	}, func() {
		if done++; f.Progress != nil {
			f.Progress(done, total)
		}
	})
	if err != nil {
		return nil, err
	}
	for i, s := range trials {
		s.results, s.margins = results[i*len(f.Laws):][:len(f.Laws)], margins[i*len(f.Laws):][:len(f.Laws)]
	}
	return f.compare(trials), nil
}

func (f *Fleet) complete() error {
	if f.Laws == nil {
		f.Laws = Entrants(Laws()...)
	}
	switch {
	case f.Scenarios != nil:
		f.Scenarios = slices.Clone(f.Scenarios)
	case f.Ideal:
		f.Scenarios = Standard()
	default:
		f.Scenarios = FleetScenarios()
	}
	f.First, f.Vehicles = cmp.Or(f.First, sim.FirstVehicle), cmp.Or(f.Vehicles, 100)
	named := assignRoles(f.Laws)
	switch {
	case named.subject < 0 || len(f.Scenarios) == 0 || f.Vehicles < 0 || f.First+uint64(f.Vehicles) < f.First:
		return errors.New("a comparison needs a whole law, a scenario and a vehicle")
	case f.Ideal && f.Airframe == nil:
		return errors.New("an ideal vehicle needs an airframe")
	case f.Spread && f.Vehicles < len(f.Scenarios):
		return fmt.Errorf("%d scenarios cannot be spread over %d vehicles", len(f.Scenarios), f.Vehicles)
	case !f.Ideal && slices.ContainsFunc(f.Scenarios, func(s Scenario) bool { return s.ScoredOn == Flip }):
		return errors.New("many of the fleet's vehicles are too weak to flip: choose scenarios that are scored on an error")
	}
	if err := checkEntrants(f.Laws); err != nil {
		return err
	}
	if named.stock < 0 {
		f.Laws, f.added = append(Entrants(StockLaw), f.Laws...), 1
	}
	return nil
}

// trials returns them by vehicle, yet to be flown.
func (f *Fleet) trials() (trials []*trial) {
	for j := range f.Scenarios {
		s := &f.Scenarios[j]
		if f.Airframe != nil {
			s.suits = nil
		}
		for i, vehicle := range s.Vehicles(f.First, f.Vehicles) {
			if f.Spread && j != i%len(f.Scenarios) {
				continue
			}
			one := &trial{vehicle: vehicle, scenario: s, measured: f.Margins && Measured(f.Scenarios, j)}
			cfg := f.flight(one, f.Laws[0])
			one.setting = settingOf(new(cfg.World()))
			trials = append(trials, one)
		}
	}
	slices.SortStableFunc(trials, func(a, b *trial) int { return cmp.Compare(a.vehicle, b.vehicle) })
	return trials
}

func (f *Fleet) flight(s *trial, law Entrant) (cfg Config) {
	output := f.Output
	if OnBoard(law.Law) {
		output = flight.BodyRates
	}
	switch {
	case f.Ideal:
		cfg = IdealFlight(f.Airframe, s.vehicle, *s.scenario, law.Law, output)
	case f.Airframe != nil:
		cfg = VariantFlight(f.Airframe, s.vehicle, *s.scenario, law.Law, output)
	default:
		cfg = FleetFlight(s.vehicle, *s.scenario, law.Law, output)
	}
	cfg.Controller.NewLaw, cfg.Controller.Ablation = law.NewLaw, law.Ablation
	if f.Change != nil {
		f.Change(&cfg)
	}
	return cfg
}
