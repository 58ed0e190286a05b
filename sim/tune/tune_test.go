package tune

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

func x500(t *testing.T) flight.Airframe {
	t.Helper()
	a, err := flight.BuiltIn("x500")
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestMinimiseSpendsItsBudgetInsideTheBox(t *testing.T) {
	for _, want := range [][]float64{{0.7}, {0.2, 1}, {0.3, 0.6, 0.8, 0.4}} {
		calls, least := 0, math.Inf(1)
		err := minimise(slices.Repeat([]float64{1}, len(want)), 150, func(x []float64) (float64, error) {
			calls++
			cost := 0.0
			for i := range x {
				if x[i] < 0 || x[i] > 1 {
					t.Fatalf("%v is outside the box", x)
				}
				cost += 10 * (x[i] - want[i]) * (x[i] - want[i])
			}
			least = min(least, cost)
			return cost, nil
		})
		if err != nil || calls != 150 || least > 0.01 {
			t.Errorf("towards %v: cost %g after %d calls, %v", want, least, calls, err)
		}
	}
}

func TestCoursesUseOnlyTuningSeedsAndEveryScenario(t *testing.T) {
	if testing.Short() {
		t.Skip("flies fifty flights")
	}
	for loop, names := range scoredCases {
		c, err := newCourse(t.Context(), new(x500(t)), loop, flight.Torque, scenario.TuningSeeds)
		if err != nil {
			t.Fatal(err)
		}
		flown := map[string]int{}
		for _, r := range c.pd {
			if flown[r.Scenario]++; r.Seed < 1 || r.Seed > scenario.TuningSeeds {
				t.Errorf("%s flew seed %d", r.Scenario, r.Seed)
			}
		}
		if last := c.flights[len(c.flights)-1]; loop == scenario.Attitude && last.Delay != scenario.DelayLimit {
			t.Errorf("the attitude course ends with %v of extra delay", last.Delay)
		}
		for _, name := range names {
			if flown[name] < 4 {
				t.Errorf("the %s course flies %s %d times", loop, name, flown[name])
			}
		}
	}
}

func TestBreakingALimitLosesToAnyError(t *testing.T) {
	flights := func(err, activity, delayed scenario.Figure, crashed bool) []scenario.Result {
		return []scenario.Result{
			{Scenario: "level", AttitudeDeg: err, Activity: activity},
			{Scenario: "agile", AttitudeDeg: err, Activity: 10, Crashed: crashed},
			{Scenario: "attitude", AttitudeDeg: delayed, Activity: 50},
		}
	}
	c := course{loop: scenario.Attitude, scored: 2, pd: flights(2, 1, 2, false)}
	fair := c.judge(flights(1.9, 1.5, 1.5, false))
	if !fair.WithinLimits() || math.Abs(fair.Error-1.9) > 1e-9 || fair.Activity != 1.5 || fair.Delayed != 0.75 {
		t.Errorf("got %+v", fair)
	}
	for name, results := range map[string][]scenario.Result{
		"busy in one scenario":     flights(0.01, 1.7, 1, false),
		"worse than pd when late":  flights(0.01, 1, 2.1, false),
		"crashing where pd cannot": flights(0.01, 1, 1, true),
	} {
		if unfair := c.judge(results); unfair.WithinLimits() || unfair.betterThan(fair) {
			t.Errorf("%s: got %+v", name, unfair)
		}
	}
}

func TestACleanFitImprovesOneLoopAndRepeats(t *testing.T) {
	if testing.Short() {
		t.Skip("flies some hundred flights")
	}
	start := x500(t)
	weaken(&start)
	cfg := Config{Clean: true, Laws: []string{"indi"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 4, Seeds: MinSeeds}
	tuned, again := start, start
	fits, err := Run(t.Context(), &tuned, cfg)
	if err != nil {
		t.Fatal(err)
	}
	if fit := fits[0]; fit.After.Error > 0.99*fit.Before.Error || fit.After.excess > fit.Before.excess {
		t.Errorf("got %+v", fit)
	}
	evaluations := 0
	cfg.Evaluated = func() { evaluations++ }
	if _, err := Run(t.Context(), &again, cfg); err != nil || !reflect.DeepEqual(again, tuned) || evaluations != cfg.Evaluations() {
		t.Errorf("a second run gave %+v after %d evaluations, %v", again.Tuning, evaluations, err)
	}
	weaken(&tuned)
	if !reflect.DeepEqual(tuned, start) {
		t.Errorf("it changed more than its own knobs: %+v", tuned)
	}
}

func TestACancelledFitChangesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	a := x500(t)
	fits, err := Run(ctx, &a, Config{
		Laws: []string{"pid"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 50, Seeds: MinSeeds,
		FromDefaults: true, Evaluated: cancel,
	})
	if !errors.Is(err, context.Canceled) || fits != nil || !reflect.DeepEqual(a, x500(t)) {
		t.Errorf("got %v, %v", fits, err)
	}
}

func TestAnUnflyableBaselineIsRefused(t *testing.T) {
	a := x500(t)
	a.Loop.Delay = 0.3
	_, err := Run(t.Context(), &a, Config{Laws: []string{"pid"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 1, Seeds: MinSeeds})
	if err == nil || !strings.Contains(err.Error(), "nothing to tune against") {
		t.Errorf("got %v", err)
	}
}

func weaken(a *flight.Airframe) {
	values := flight.Values{}
	for _, knob := range (&Config{Clean: true}).knobs("indi", scenario.Attitude) {
		values[knob.Name] = knob.Min
	}
	a.Tuning = a.Tuning.With(flight.Torque, "indi", values)
}
