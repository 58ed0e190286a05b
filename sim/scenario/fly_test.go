package scenario

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

func configOf(t testing.TB, name, law string) Config {
	t.Helper()
	s, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return Config{Scenario: s, Seed: FirstSeed, Controller: controller.Config{Airframe: builtIn(t, "x500"), Law: law}}
}

func builtIn(t testing.TB, name string) flight.Airframe {
	t.Helper()
	a, err := flight.BuiltIn(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func wantFigure(t *testing.T, name string, got Figure, want float64) {
	t.Helper()
	if !got.Known() || math.Abs(float64(got)-want) > 1e-6 {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func mustFly(t testing.TB, cfg Config) Result {
	t.Helper()
	r, err := Fly(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// pushy is a law that pushes with a constant angular acceleration.
type pushy r3.Vec

func (pushy) CorrectPosition(*controller.Situation) r3.Vec   { return r3.Vec{} }
func (p pushy) CorrectAttitude(*controller.Situation) r3.Vec { return r3.Vec(p) }

func TestBackflipSucceedsInManyWinds(t *testing.T) {
	winds := 12
	if testing.Short() {
		winds = 2
	}
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		base := configOf(t, "backflip", "adaptive")
		base.Controller.Output = output
		results, err := FlyAll(t.Context(), winds, func(i int) Config {
			cfg := base
			cfg.Seed += uint64(i)
			return cfg
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range results {
			if r.Outcome != Completed {
				t.Errorf("output %d, seed %d: %s", output, r.Seed, r.Outcome)
			}
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	cfg := configOf(t, "attitude", "adaptive")
	cfg.Scenario = cfg.Scenario.WithDuration(4 * time.Second)
	first, again := mustFly(t, cfg), mustFly(t, cfg)
	cfg.Seed++
	if other := mustFly(t, cfg); fmt.Sprint(first) != fmt.Sprint(again) || other.AttitudeDeg == first.AttitudeDeg {
		t.Errorf("one seed gave %+v and %+v, and the next %+v", first, again, other)
	}
}

func TestTheLawIsToldOnlyTheNominalAirframe(t *testing.T) {
	cfg := configOf(t, "agile", "spy")
	cfg.Scenario, cfg.Delay = cfg.Scenario.WithDuration(time.Second), 20*time.Millisecond
	var told flight.Airframe
	var world sim.Config
	cfg.Controller.NewLaw = func(c controller.Config) (controller.Law, error) {
		told = c.Airframe
		return pushy{}, nil
	}
	cfg.Plant = func(w sim.Config) sim.Config {
		world = w
		return sim.Randomise(w)
	}
	mustFly(t, cfg)
	nominal := builtIn(t, "x500")
	nominal.Aero, nominal.Loop.GyroCutoff = flight.Aero{}, nominal.Autopilot.GyroCutoff // an owner knows the filter
	if !reflect.DeepEqual(told, nominal) {
		t.Errorf("the law was told %+v", told)
	}
	wantFigure(t, "true inertia", Figure(world.Airframe.Inertia[2]), 0.052)
	wantFigure(t, "true lag", Figure(world.Airframe.Rotors.Lag()), 0.045)
	wantFigure(t, "true delay", Figure(world.Delay.Seconds()), 0.024)
	wantFigure(t, "centre of mass", Figure(r3.Norm(world.Faults[0].CentreShift)), 0.01)
	wantFigure(t, "wind", Figure(world.Wind.Mean), 10)
}

func TestMishapsStrikeAtFifteenSeconds(t *testing.T) {
	errorsIn := func(name string) (errs []float64) {
		cfg := configOf(t, name, "pd")
		cfg.Scenario.Duration = 16 * time.Second
		cfg.Observe = func(tick *flight.Tick) { errs = append(errs, tick.Truth.Attitude.To(tick.Status.Target).Angle()) }
		mustFly(t, cfg)
		return errs
	}
	robust := errorsIn("attitude")
	for _, name := range []string{"payload", "rotor-damage"} {
		hurt, before, after := errorsIn(name), 15*250-1, 16*250
		if hurt[before] != robust[before] || math.Abs(hurt[after]-robust[after]) < 0.1*flight.Degree {
			t.Errorf("%s: errors %g and %g, against %g and %g", name, hurt[before], hurt[after], robust[before], robust[after])
		}
	}
}

func TestACrashEndsTheFlightEvenBeforeScoring(t *testing.T) {
	cfg := configOf(t, "level", "pd")
	cfg.Plant = func(w sim.Config) sim.Config {
		w.Faults = []sim.Fault{{ThrustLoss: [flight.MaxRotors]float64{1}}}
		return w
	}
	var last time.Duration
	cfg.Observe = func(tick *flight.Tick) { last = tick.State.Time }
	if r := mustFly(t, cfg); !r.Crashed || last >= cfg.Scenario.Unscored {
		t.Errorf("it flew until %v: %+v", last, r)
	}
}

func TestCancellingKeepsTheResultSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cfg := configOf(t, "level", "pd")
	cfg.Observe = func(tick *flight.Tick) {
		if tick.State.Time == 6*time.Second {
			cancel()
		}
	}
	if r, err := Fly(ctx, cfg); !errors.Is(err, context.Canceled) || r.Outcome.Ending != flight.Interrupted || !r.AttitudeDeg.Known() {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestALongerFlightAllocatesNoMore(t *testing.T) {
	cfg := configOf(t, "attitude", "adaptive")
	allocations := func(d time.Duration) float64 {
		cfg.Scenario = cfg.Scenario.WithDuration(d)
		return testing.AllocsPerRun(2, func() { mustFly(t, cfg) })
	}
	if short, long := allocations(time.Second), allocations(5*time.Second); long > short+10 {
		t.Errorf("%g allocations in 1 s, and %g in 5 s", short, long)
	}
}

func BenchmarkFly(b *testing.B) {
	for _, law := range []string{"pd", "adaptive"} {
		b.Run(law, func(b *testing.B) {
			cfg := configOf(b, "attitude", law)
			for b.Loop() {
				mustFly(b, cfg)
			}
			b.ReportMetric(float64(b.N)*cfg.Scenario.Duration.Seconds()/b.Elapsed().Seconds(), "×real-time")
		})
	}
}
