package scenario

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

func TestAComparisonDoesNotDependOnTheCores(t *testing.T) {
	f := Fleet{Airframe: new(builtIn(t, "x500")), Ideal: true, Laws: Entrants("pd", "adaptive"), Vehicles: 3}
	for _, s := range Standard()[4:6] {
		f.Scenarios = append(f.Scenarios, s.WithDuration(2*time.Second))
	}
	var done, total int
	f.Progress = func(d, n int) { done, total = d, n }
	var texts []string
	for _, cores := range []int{1, 7} {
		before := runtime.GOMAXPROCS(cores)
		c, err := f.Run(t.Context())
		runtime.GOMAXPROCS(before)
		if err != nil {
			t.Fatal(err)
		}
		text, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	if texts[0] != texts[1] || done != 18 || total != 18 {
		t.Errorf("after %d of %d flights:\n%s\n%s", done, total, texts[0], texts[1])
	}
}

func TestBenchmarkRefusals(t *testing.T) {
	for want, b := range map[string]Benchmark{
		"a name of its own": {Laws: Entrants("pd", "pd")},
		"no law is called":  {Laws: Entrants("lqr")},
		"needs a reference": {Scenarios: []Scenario{{Name: "empty"}}},
		"needs a whole law": {Laws: []Entrant{}},
	} {
		b.Airframe = builtIn(t, "x500")
		if _, err := b.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLoadsAndContactsAreDrawnFromTheirRanges(t *testing.T) {
	const vehicles = 200
	slung, wall := mustName("slung"), mustName("wall")
	count := map[string]int{}
	note := func(name string, is bool) {
		if is {
			count[name]++
		}
	}
	for _, n := range slung.Vehicles(1, vehicles) {
		laden, touching := FleetFlight(n, slung, "pd", flight.BodyRates), FleetFlight(n, wall, "pd", flight.BodyRates)
		world, other := laden.World(), touching.World()
		load, a := world.Loads[0], &world.Airframe
		share, more := load.Mass/a.Mass, laden.Controller.Airframe.Autopilot.HoverThrottle/touching.Controller.Airframe.Autopilot.HoverThrottle
		if !sim.CanCarry(a) || share < 0.1 || share > 0.4 || !load.Liquid && (load.Length < 0.3 || load.Length > 2) || more < 1.04 || more > 1.5 {
			t.Errorf("vehicle %d of %.2f kg carries %+v, on %.2f times the throttle", n, a.Mass, load, more)
		}
		if len(other.Walls)+len(other.Tethers) != 1 || slices.ContainsFunc(other.Walls, func(w sim.Wall) bool { return w.Clearance < -1 || w.Clearance > -0.1 }) {
			t.Errorf("vehicle %d meets %+v and %+v", n, other.Walls, other.Tethers)
		}
		note("liquid", load.Liquid)
		note("kicked", load.Kick > 0)
		note("calm", world.Wind.Mean == 0)
		note("tether", other.Tethers != nil)
	}
	for name, want := range map[string]int{"liquid": vehicles / 4, "kicked": vehicles / 2, "calm": vehicles / 2, "tether": vehicles / 3} {
		if count[name] < want-20 || count[name] > want+20 {
			t.Errorf("%d of %d are %s", count[name], vehicles, name)
		}
	}
}

func TestEveryPathThroughARoomCrossesItsJetsInStillAir(t *testing.T) {
	for _, name := range []string{"fan", "fan-wander", "tunnel", "tunnel-wander"} {
		cfg := FleetFlight(4, mustName(name), StockLaw, flight.BodyRates)
		var winds []float64
		cfg.Observe = func(tick *flight.Tick) {
			if tick.Scored {
				winds = append(winds, flight.Length(tick.Truth.Wind)/min(8, cfg.Vehicle.Airframe.Aero.Wind))
			}
		}
		if r := mustFly(t, cfg); r.Wind != 0 || slices.Min(winds) > 0.1 || slices.Max(winds) < 0.6 {
			t.Errorf("%s, in a wind of %g, met from %.2f to %.2f of the vehicle's own", name, r.Wind, slices.Min(winds), slices.Max(winds))
		}
	}
}

func TestAFleetFlightTellsTheLawNoTruth(t *testing.T) {
	const slewed = 1
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		cfg := FleetFlight(slewed, mustName("figure8"), "pd", output)
		told, world := cfg.ControllerConfig(), cfg.World()
		a, readsPX4 := &told.Airframe, output == flight.BodyRates
		if a.Mass == world.Airframe.Mass || a.Aero != (flight.Aero{}) || a.Rotors.Inertia != 0 || world.Flaws.Slew == 0 ||
			(a.Autopilot.Slew > 0) != readsPX4 || (told.RoundTrip > 0) != readsPX4 || told.CurrentPosition != readsPX4 ||
			world.Wind.Mean != world.Airframe.Aero.Wind {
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
	for duration, want := range map[time.Duration]time.Duration{12 * time.Second: 6 * time.Second, 20 * time.Second: faultTime} {
		s := mustName("payload").WithDuration(duration)
		if at := s.World(&x500, 1).Faults[0].At; at != want {
			t.Errorf("in %v the payload comes at %v", duration, at)
		}
	}
}
