package tune

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/controller/law"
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

func TestATrialBeyondALimitLosesToOneWithin(t *testing.T) {
	hover := scenario.FleetScenarios()[1]
	trial := func(err, heat scenario.Figure, change func(*flown)) Trial {
		flights := make([]flown, 100)
		for i := range flights {
			flights[i] = flown{
				on: &hover, result: scenario.Result{Outcome: scenario.Completed, Position: err, Heat: heat},
				stock: scenario.Result{Outcome: scenario.Completed, Position: 1, Heat: 1}, margins: []scenario.Margins{{Loop: "north", Peak: 1.9}},
			}
			if i%5 == 0 {
				change(&flights[i])
			}
		}
		return newTrial(flights, scenario.Position)
	}
	fair := trial(0.03, 1.2, func(*flown) {})
	if !fair.WithinLimits() || math.Abs(fair.Error-0.03) > 1e-9 || fair.Heat != 1.2 || fair.Hot != 0 {
		t.Errorf("got %+v", fair)
	}
	for name, unfair := range map[string]Trial{
		"hot motors":                trial(0.02, 1.5, func(*flown) {}),
		"little margin":             trial(0.02, 1, func(f *flown) { f.margins[0].Peak = 2.1 }),
		"crashing where px4 cannot": trial(0.02, 1, func(f *flown) { f.result.End(flight.Crashed.Because("made up")) }),
	} {
		if unfair.WithinLimits() || unfair.beats(fair) {
			t.Errorf("%s: got %+v", name, unfair)
		}
	}
}

func TestChanceInAFewFlightsDoesNotUndoASearch(t *testing.T) {
	soft, best, hot := Trial{Hot: 0.01, cost: 1}, Trial{Hot: 0.06, cost: 0.8}, Trial{Hot: 0.08, cost: 0.7}
	if soft.beats(best) || hot.beats(best) || !best.beats(Trial{Hot: 0.06, cost: 0.9}) {
		t.Error("the wrong one of a start and an answer is kept")
	}
	if !soft.beats(Trial{Hot: 0.12, measured: 100, cost: 0.7}) {
		t.Error("an answer beyond the limit replaces a start within it")
	}
	if best.Crashes = 1; !best.beats(Trial{Hot: 0.04, Crashes: 2, cost: 1}) {
		t.Error("an answer is kept that is cooler only by crashing")
	}
}

func TestAFitOfTheIdealVehicleCoolsAHotLoop(t *testing.T) {
	if testing.Short() {
		t.Skip("flies some hundred flights")
	}
	start := x500(t)
	start.Tuning = start.Tuning.With(flight.Torque, "pd", flight.Values{law.BaselineAttitude: 30, law.BaselineRate: 15})
	cfg := Config{Clean: true, Laws: []string{"pd"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 16, Seeds: MinSeeds}
	tuned := start
	fits, err := Run(t.Context(), &tuned, cfg)
	if err != nil {
		t.Fatal(err)
	}
	if fit := fits[0]; fit.Before.Hot < 0.9 || fit.After.Hot > 0.2 {
		t.Errorf("got %+v", fit)
	}
	if tuned.Tuning.Clean.Motors["pd"][law.BaselineAttitude] != fits[0].Values[law.BaselineAttitude] {
		t.Errorf("its values are not marked as clean: %+v", tuned.Tuning)
	}
	if tuned.Tuning.Clean = (flight.Tables{}); !reflect.DeepEqual(tuned, start) {
		t.Errorf("it changed more than its own knobs: %+v", tuned)
	}
}

func TestAFitRepeats(t *testing.T) {
	first, second := x500(t), x500(t)
	for _, a := range []*flight.Airframe{&first, &second} {
		if _, err := Run(t.Context(), a, Config{Clean: true, Laws: []string{"pd"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 2, Seeds: MinSeeds}); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(first, second) {
		t.Errorf("got %+v, and then %+v", first.Tuning, second.Tuning)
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

func TestAnUnflyableVehicleIsRefused(t *testing.T) {
	a := x500(t)
	a.Loop.Delay = 0.3
	_, err := Run(t.Context(), &a, Config{Laws: []string{"pid"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 1, Seeds: MinSeeds})
	if err == nil || !strings.Contains(err.Error(), "nothing to tune") {
		t.Errorf("got %v", err)
	}
}
