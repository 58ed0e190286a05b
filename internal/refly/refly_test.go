package refly

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/sim/scenario"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A flight of pd, flown again without its wind or aerodynamics, must show what
// each law does in the wind itself.
func TestReflyingTellsWhatAnotherLawWouldDo(t *testing.T) {
	airframe, err := flight.BuiltIn("x500")
	check(t, err)
	s, err := scenario.Named("attitude")
	check(t, err)
	s = s.WithDuration(20 * time.Second)
	s.Unscored = time.Second
	cfg := scenario.Config{Scenario: s, Controller: controller.Config{Airframe: airframe, Law: "pd"}, Seed: 101}
	path := filepath.Join(t.TempDir(), "pd.ulg")
	recorder, err := record.Create(path, record.Header{Config: cfg.ControllerConfig(), Simulated: true})
	check(t, err)
	cfg.Observe = recorder.Record
	flown, err := scenario.Fly(t.Context(), cfg)
	check(t, err)
	check(t, recorder.Close())

	logged, err := trace.Load(path, reader.Options{})
	check(t, err)
	plan, err := Prepare(logged, airframe)
	check(t, err)
	if ratio := plan.LoggedDeg / float64(flown.AttitudeDeg); math.Abs(ratio-1) > 0.15 {
		t.Errorf("the logged error is %.2f of the flight's", ratio)
	}
	plan.Model.Airframe.Gains, plan.Model.Airframe.Tuning = airframe.Gains, airframe.Tuning
	for _, law := range []string{"pd", "pid"} {
		cfg.Controller.Law, cfg.Observe = law, nil
		inWind, err := scenario.Fly(t.Context(), cfg)
		check(t, err)
		again, err := plan.Fly(t.Context(), controller.Config{Law: law, Seed: 102}, nil)
		check(t, err)
		if ratio := float64(again.AttitudeDeg / inWind.AttitudeDeg); again.Outcome != scenario.Completed || math.Abs(ratio-1) > 0.3 {
			t.Errorf("%s: %s with %.3f°, and %.3f° in the wind", law, again.Outcome, again.AttitudeDeg, inWind.AttitudeDeg)
		}
	}
}

func TestTrackSmoothsWithoutDelay(t *testing.T) {
	const omega, width = 6.0, 0.05
	wave := track{width: width}
	for at := 0.0; at < 4; at += 0.005 {
		wave.add(at, math.Sin(omega*at))
	}
	for at := 1.0; at < 3; at += 0.0137 {
		if got, want := wave.at(at)[0], math.Sin(omega*at)*math.Exp(-omega*omega*width*width/2); math.Abs(got-want) > 2e-4 {
			t.Fatalf("at %g s: got %g, want %g", at, got, want)
		}
	}
}

func TestTrackDoesNotHoldNoiseThroughAGap(t *testing.T) {
	noisy := track{width: 0.02}
	for k := range 500 {
		noisy.add(float64(k)*0.004+float64(k/250), float64(k%2*200-100))
	}
	noisy.steadyEnds()
	for _, at := range []float64{1.2, 9} {
		if got := noisy.at(at)[0]; math.Abs(got) > 15 {
			t.Errorf("at %g s: got %g", at, got)
		}
	}
}
