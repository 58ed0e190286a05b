package scenario

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// madeUpFleet compares pd, indi and adaptive on 200 vehicles. Each flies with an error of
// 1, 0.5 and 0.25 times the vehicle's own size, unless change says otherwise.
func madeUpFleet(change func(vehicle uint64, scenario string, pd, indi, adaptive *Result)) *FleetComparison {
	f := Fleet{Laws: Entrants("pd", "indi", "adaptive"), Vehicles: 200}
	_ = f.complete()
	var sorties []*sortie
	for n := f.First; n < f.First+200; n++ {
		for i := range f.Scenarios {
			s := &sortie{vehicle: n, scenario: &f.Scenarios[i]}
			for _, share := range []Figure{1, 0.5, 0.25} {
				size := share * Figure(1+n%7)
				s.results = append(s.results, Result{Outcome: Completed, AttitudeDeg: size, Position: size / 10, Activity: 1 / share, MaxTiltDeg: 20})
			}
			change(n, s.scenario.Name, &s.results[0], &s.results[1], &s.results[2])
			s.flyable = WithinHalfLimits(&s.results[0]) || WithinHalfLimits(&s.results[1])
			sorties = append(sorties, s)
		}
	}
	return f.compare(sorties)
}

func failedRules(c *FleetComparison) (names []string) {
	for _, rule := range c.Rules {
		if !rule.Holds {
			names = append(names, rule.Name)
		}
	}
	return names
}

func TestFleetRatiosAreGeometricAndOverTheBestRival(t *testing.T) {
	c := madeUpFleet(func(n uint64, _ string, _, _, adaptive *Result) {
		adaptive.AttitudeDeg *= Figure(math.Exp2(float64(n%2)*2 - 1))
	})
	r := c.Ratios[0]
	if r.Over != "indi" || math.Abs(float64(r.Mean)-0.5) > 1e-9 || math.Abs(float64(r.P95)-1) > 1e-9 || r.Low > 0.46 || r.Low < 0.45 {
		t.Errorf("got %+v", r)
	}
	if c.Ratios[3].Scope != "all position" || math.Abs(float64(c.Cell("hover", "adaptive").ActivityOverPD)-4) > 1e-9 || failedRules(c) != nil {
		t.Errorf("got %v", c)
	}
}

func TestEachFleetRuleCatchesItsOwnFailure(t *testing.T) {
	crash := func(results ...*Result) {
		for _, r := range results {
			r.End(flight.Crashed.Because("made up"))
		}
	}
	for _, c := range []struct {
		want     string
		vehicles uint64
		change   func(scenario string, pd, indi, adaptive *Result)
	}{
		{"", 2, func(_ string, pd, indi, adaptive *Result) { crash(pd, adaptive); indi.PeakDeg = 36 }},
		{"flyable", 7, func(_ string, pd, indi, _ *Result) { pd.PeakPosition, indi.PeakDeg = 5.1, 36 }},
		{"no-crash", 1, func(_ string, pd, _, adaptive *Result) { crash(pd, adaptive) }},
		{"no-crash", 1, func(_ string, _, _, adaptive *Result) { adaptive.End(flight.HandedBack.Because("made up")) }},
		{"no-harm", 4, func(_ string, pd, _, adaptive *Result) { adaptive.AttitudeDeg = 1.2*pd.AttitudeDeg + 0.06 }},
		{"no-harm", 4, func(_ string, _, _, adaptive *Result) { adaptive.MaxTiltDeg += 11 }},
		{"beats-rival: all position", 200, func(_ string, _, indi, adaptive *Result) { adaptive.Position = 1.01 * indi.Position }},
		{"beats-rival: attitude", 100, func(_ string, pd, _, adaptive *Result) { adaptive.AttitudeDeg = 0.95 * pd.AttitudeDeg }},
	} {
		got := madeUpFleet(func(n uint64, scenario string, pd, indi, adaptive *Result) {
			if n < sim.FirstVehicle+c.vehicles {
				c.change(scenario, pd, indi, adaptive)
			}
		})
		if failed := strings.Join(failedRules(got), ", "); failed != c.want {
			t.Errorf("the rules that fail are %q, want %q", failed, c.want)
		}
	}
}

func TestTheFlawThatCostsMostIsFoundAndTheWorstVehicleNamed(t *testing.T) {
	c := madeUpFleet(func(n uint64, scenario string, _, _, adaptive *Result) {
		if sim.FleetVehicle(n).World.Flaws.Slew > 0 {
			adaptive.AttitudeDeg, adaptive.Position = 2*adaptive.AttitudeDeg, 2*adaptive.Position
		}
		if n == 1042 && scenario == "hover" {
			adaptive.Position *= 9
		}
	})
	if top := c.Flaws[0]; top.Flaw != "slew limit" || top.Ratio.Low < 1.7 || !strings.Contains(c.String(), "hover --seed 1042 --law indi,adaptive") {
		t.Errorf("got %v", c)
	}
}

func TestLawsLeftOutFlyOnlyWhereNoRivalCould(t *testing.T) {
	x500 := builtIn(t, "x500")
	var flown [2][]string
	f := Fleet{
		Airframe: &x500, Laws: Entrants("pd", "pid"), Vehicles: 2, Spread: true,
		Scenarios: []Scenario{mustName("level").WithDuration(2 * time.Second), mustName("attitude").WithDuration(2 * time.Second)},
	}
	record := make(chan Config, 100)
	f.Change = func(cfg *Config) {
		record <- *cfg
		if cfg.Seed == sim.FirstVehicle && cfg.Controller.Law == "pd" {
			cfg.Delay = time.Second
		}
	}
	c, err := f.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	close(record)
	for cfg := range record {
		flown[cfg.Seed-sim.FirstVehicle] = append(flown[cfg.Seed-sim.FirstVehicle], cfg.Controller.Law)
	}
	if _, err := json.Marshal(c); err != nil || len(flown[0]) != 3 || len(flown[1]) != 2 || slices.Contains(failedRules(c), "flyable") {
		t.Errorf("flew %q, %v:\n%v", flown, err, c)
	}
}

func TestAFleetFlightTellsTheLawNoTruth(t *testing.T) {
	const slewed = 1
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		cfg := FleetFlight(slewed, mustName("figure8"), "pd", output)
		told, world := cfg.ControllerConfig(), cfg.World()
		a, readsPX4 := &told.Airframe, output == flight.BodyRates
		if a.Mass == world.Airframe.Mass || a.Aero != (flight.Aero{}) || a.Rotors.Inertia != 0 || world.Flaws.Slew == 0 ||
			(a.Autopilot.Slew > 0) != readsPX4 || (told.RoundTrip > 0) != readsPX4 || world.Wind.Mean != world.Airframe.Aero.Wind {
			t.Errorf("with %v output it is told %+v of %+v", output, told, world)
		}
	}
}

func TestAnUntoldLawGetsAGuessAndFliesTheNamedVehicle(t *testing.T) {
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		cfg := FleetFlight(1, mustName("hover"), "pd", output)
		cfg.Controller.Untold = true
		told, truth := cfg.ControllerConfig().Airframe, cfg.World().Airframe
		if told.Name != flight.GuessName || told.Rotors.Count != truth.Rotors.Count || truth.Name != "fleet-1" ||
			(told.Autopilot.RateP == truth.Autopilot.RateP) != (output == flight.BodyRates) {
			t.Errorf("with %v output it is told %+v of %+v", output, told, truth)
		}
	}
}

func TestAShortFlightStillMeetsItsFault(t *testing.T) {
	x500 := builtIn(t, "x500")
	for duration, want := range map[time.Duration]time.Duration{12 * time.Second: 6 * time.Second, 20 * time.Second: mishapTime} {
		s := mustName("payload").WithDuration(duration)
		if at := s.World(&x500, 1).Faults[0].At; at != want {
			t.Errorf("in %v the payload comes at %v", duration, at)
		}
	}
}
