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

// FleetScenarios returns those on which the fleet's figures are reported.
func FleetScenarios() []Scenario {
	return []Scenario{mustName("attitude"), mustName("hover"), mustName("figure8")}
}

// Fleet flies laws on many vehicles that have real flaws. The zero value flies
// every law on 100 of the fleet's vehicles, on motors.
type Fleet struct {
	Output flight.Output
	// Laws is every registered law if nil. The last one that is not an ablation is the subject.
	// A registered law that is left out flies only where the rule on crashes needs it.
	Laws      []Entrant
	Scenarios []Scenario // [FleetScenarios] if nil
	First     uint64     // [sim.FirstVehicle] if zero
	Vehicles  int
	Spread    bool // each vehicle flies only one scenario, in turn

	Airframe *flight.Airframe // if set, variants of it are flown in place of the fleet
	Change   func(*Config)    // if set, changes each flight before it is flown

	// Progress, if set, is called after each flight, by one goroutine at a time.
	Progress func(done, total int)
}

// sortie is one vehicle in one scenario, with the result of each law.
type sortie struct {
	vehicle  uint64
	scenario *Scenario
	results  []Result
	flyable  bool // some rival stayed within half the crash limits
}

// Run flies on all cores. The comparison does not depend on their number.
func (f Fleet) Run(ctx context.Context) (*FleetComparison, error) {
	if err := f.complete(); err != nil {
		return nil, err
	}
	var sorties []*sortie
	for j := range f.Scenarios {
		s := &f.Scenarios[j]
		if f.Airframe != nil {
			s.suits = nil
		}
		for i, vehicle := range s.Vehicles(f.First, f.Vehicles) {
			if !f.Spread || j == i%len(f.Scenarios) {
				sorties = append(sorties, &sortie{vehicle: vehicle, scenario: s})
			}
		}
	}
	slices.SortStableFunc(sorties, func(a, b *sortie) int { return cmp.Compare(a.vehicle, b.vehicle) })
	done, total := 0, len(sorties)*len(f.Laws)
	results, err := FlyAll(ctx, total, func(i int) Config { return f.flight(sorties[i/len(f.Laws)], f.Laws[i%len(f.Laws)]) }, func() {
		done++
		if f.Progress != nil {
			f.Progress(done, total)
		}
	})
	if err != nil {
		return nil, err
	}
	_, rivals, _ := roles(f.Laws)
	for i, s := range sorties {
		s.results = results[i*len(f.Laws):][:len(f.Laws)]
		s.flyable = slices.ContainsFunc(rivals, func(law int) bool { return WithinHalfLimits(&s.results[law]) })
	}
	if len(rivals) > 0 {
		if err := f.flyReserves(ctx, sorties); err != nil {
			return nil, err
		}
	}
	return f.compare(sorties), nil
}

func (f *Fleet) complete() error {
	if f.Laws == nil {
		f.Laws = Entrants(controller.Laws()...)
	}
	if f.Scenarios == nil {
		f.Scenarios = FleetScenarios()
	}
	f.Scenarios = slices.Clone(f.Scenarios)
	f.First, f.Vehicles = cmp.Or(f.First, sim.FirstVehicle), cmp.Or(f.Vehicles, 100)
	subject, _, _ := roles(f.Laws)
	switch {
	case subject < 0 || len(f.Scenarios) == 0 || f.Vehicles < 0 || f.First+uint64(f.Vehicles) < f.First:
		return errors.New("a fleet needs a whole law, a scenario and a vehicle")
	case f.Spread && f.Vehicles < len(f.Scenarios):
		return fmt.Errorf("%d scenarios cannot be spread over %d vehicles", len(f.Scenarios), f.Vehicles)
	case slices.ContainsFunc(f.Scenarios, func(s Scenario) bool { return s.ScoredOn == Flip }):
		return errors.New("many of the fleet's vehicles are too weak to flip: choose scenarios that are scored on an error")
	}
	return checkEntrants(f.Laws)
}

func (f *Fleet) flight(s *sortie, law Entrant) (cfg Config) {
	if f.Airframe == nil {
		cfg = FleetFlight(s.vehicle, *s.scenario, law.Law, f.Output)
	} else {
		cfg = VariantFlight(f.Airframe, s.vehicle, *s.scenario, law.Law, f.Output)
	}
	cfg.Controller.NewLaw, cfg.Controller.Ablation = law.NewLaw, law.Ablation
	if f.Change != nil {
		f.Change(&cfg)
	}
	return cfg
}

// flyReserves asks each law that was left out, in turn, to fly what no rival has yet.
func (f *Fleet) flyReserves(ctx context.Context, sorties []*sortie) error {
	for _, law := range controller.Laws() {
		if slices.ContainsFunc(f.Laws, func(e Entrant) bool { return e.Law == law }) {
			continue
		}
		open := slices.DeleteFunc(slices.Clone(sorties), func(s *sortie) bool { return s.flyable })
		results, err := FlyAll(ctx, len(open), func(i int) Config { return f.flight(open[i], Entrant{Law: law}) }, nil)
		if err != nil {
			return err
		}
		for i, s := range open {
			s.flyable = WithinHalfLimits(&results[i])
		}
	}
	return nil
}
