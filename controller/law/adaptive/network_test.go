package adaptive_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim/scenario"
)

func flown(t *testing.T, cfg scenario.Config) *scenario.Result {
	t.Helper()
	result := logtest.Succeed(scenario.Fly(context.Background(), cfg))(t)
	if result.Crashed {
		t.Fatalf("it crashed: %v", result.Outcome)
	}
	return &result
}

func TestTheNetworkCutsARacersError(t *testing.T) {
	if testing.Short() {
		t.Skip("it flies two races")
	}
	cfg := logtest.FlightOf(t, "lap", adaptive.Name, 40*time.Second)
	cfg.Controller.Airframe, cfg.Controller.Output = logtest.Succeed(flight.BuiltIn("racer"))(t), flight.BodyRates
	with := flown(t, cfg).ErrorOn(cfg.Scenario.ScoredOn)
	cfg.Controller.Ablation = adaptive.NoNetwork
	if without := flown(t, cfg).ErrorOn(cfg.Scenario.ScoredOn); with > 0.7*without {
		t.Errorf("the error is %.3f m, and %.3f m without the network", with, without)
	}
}

func TestTheStatusShowsTheWind(t *testing.T) {
	cfg := logtest.FlightOf(t, "figure8", adaptive.Name, 25*time.Second)
	var square, ticks float64
	cfg.Observe = func(tick *flight.Tick) {
		if tick.State.Time > 20*time.Second && tick.Status.WindKnown {
			square, ticks = square+r3.Norm2(r3.Sub(tick.Status.Wind, tick.Truth.Wind)), ticks+1
		}
	}
	flown(t, cfg)
	if miss := math.Sqrt(square / ticks); !(miss < 2.5) {
		t.Errorf("a wind of 8.5 m/s is missed by %.2f m/s RMS", miss)
	}
}

func TestTheWindsVarianceCoversAJetThatTheMapHasLearned(t *testing.T) {
	t.Parallel()
	cfg := fleetFlight(t, "tunnel", 23)
	var known, beyond float64
	cfg.Observe = func(tick *flight.Tick) {
		if s := &tick.Status; s.WindKnown {
			known++
			if r3.Norm2(flight.Horizontal(r3.Sub(s.Wind, tick.Truth.Wind))) > 2*2*(s.WindVariance[0]+s.WindVariance[1]) {
				beyond++
			}
		}
	}
	if flown(t, cfg); known < 1000 || beyond > 0.02*known {
		t.Errorf("the wind was reported at %g ticks, and was off by over two standard deviations at %g", known, beyond)
	}
}

func TestWeightsOfVersion1FlyAsOrdinaryDrag(t *testing.T) {
	const stored = "../../../testdata/v1/"
	file := logtest.Succeed(os.Open(stored + "weights.json"))(t)
	defer file.Close()
	cfg := controller.Config{Airframe: logtest.Succeed(flight.LoadAirframe(stored + "airframe.toml"))(t)}
	cold := logtest.Succeed(controller.New(cfg))(t).Weights()
	cfg.Weights = logtest.Succeed(record.ReadWeights(file))(t)
	migrated := logtest.Succeed(controller.New(cfg))(t).Weights()
	if string(migrated.Learned) != string(cold.Learned) || cfg.Weights.Notice == "" {
		t.Errorf("they became %s, with the notice %q", migrated.Learned, cfg.Weights.Notice)
	}
}

func TestTheLinearModelOfVersion2CarriesOver(t *testing.T) {
	const stored = "../../../testdata/v2/"
	file := logtest.Succeed(os.Open(stored + "weights.json"))(t)
	defer file.Close()
	cfg := controller.Config{Airframe: logtest.Succeed(flight.LoadAirframe(stored + "airframe.toml"))(t), Weights: logtest.Succeed(record.ReadWeights(file))(t)}
	var was, now struct{ Aerodynamics aero.Weights }
	if err := errors.Join(json.Unmarshal(cfg.Weights.Learned, &was), json.Unmarshal(logtest.Succeed(controller.New(cfg))(t).Weights().Learned, &now)); err != nil {
		t.Fatal(err)
	}
	old, got := &was.Aerodynamics, &now.Aerodynamics
	// With no input, a unit is the sigmoid of its bias.
	for term, row := range slices.Collect(slices.Chunk(old.Network.Readout, 9)) {
		want := row[8]
		for unit, weight := range row[:8] {
			bias := old.Network.Hidden[4*unit+3]
			want += weight * bias / math.Hypot(1, bias)
		}
		if math.Abs(got.Terms[term]-want) > 1e-12 {
			t.Errorf("term %d is %g, want %g", term, got.Terms[term], want)
		}
	}
	if !slices.Equal(got.Force, old.Force) || !slices.Equal(got.Moment, old.Moment) || got.Agility != old.Agility {
		t.Errorf("%+v became %+v", old, got)
	}
}
