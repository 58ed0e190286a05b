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
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim/scenario"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A flight of pd, flown again without its wind or aerodynamics, must show what
// other gains do in the wind itself.
func TestReflyingTellsWhatOtherGainsWouldDo(t *testing.T) {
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
	for _, bandwidth := range []float64{11, 16} { // rad/s
		stiffness, damping := bandwidth*bandwidth, 1.5*bandwidth
		gains := flight.Gains{
			Attitude: flight.Axes{stiffness, stiffness, 25}, Rate: flight.Axes{damping, damping, 8},
			Position: flight.Axes{7, 7, 7}, Velocity: flight.Axes{4, 4, 4},
		}
		cfg.Controller.Airframe.Gains, plan.Model.Airframe.Gains, cfg.Observe = gains, gains, nil
		inWind, err := scenario.Fly(t.Context(), cfg)
		check(t, err)
		again, err := plan.Fly(t.Context(), controller.Config{Law: "pd", Seed: 102}, nil)
		check(t, err)
		if ratio := float64(again.AttitudeDeg / inWind.AttitudeDeg); again.Outcome != scenario.Completed || math.Abs(ratio-1) > 0.3 {
			t.Errorf("at %g rad/s: %s with %.3f°, and %.3f° in the wind", bandwidth, again.Outcome, again.AttitudeDeg, inWind.AttitudeDeg)
		}
	}
}

func TestTrackSmoothsWithoutDelay(t *testing.T) {
	const omega, width = 6.0, 0.05
	wave := newTrack(1, 1, 0)
	for at := 0.0; at < 4; at += 0.005 {
		wave.add(at, math.Sin(omega*at))
	}
	wave.smooth(width)
	for k := 250; k < 750; k++ {
		if got, want := wave.parts[0][k], math.Sin(omega*gridStep*float64(k))*math.Exp(-omega*omega*width*width/2); math.Abs(got-want) > 2e-4 {
			t.Fatalf("at tick %d: got %g, want %g", k, got, want)
		}
	}
}

func TestTrackDoesNotHoldNoiseThroughAGap(t *testing.T) {
	noisy := newTrack(1, 0.01, 0)
	for k := range 500 {
		noisy.add(float64(k)*gridStep+float64(k/250), float64(k%2*200-100))
	}
	noisy.bridge()
	if got := noisy.parts[0][noisy.index(1200*time.Millisecond)]; math.Abs(got) > 15 {
		t.Errorf("got %g", got)
	}
}

// BenchmarkFlyOverSim gives the cost of flying a log again, over that of a scenario as long.
func BenchmarkFlyOverSim(b *testing.B) {
	cfg := logtest.FlightOf(b, "attitude", "pid", 30*time.Second)
	logged := logtest.Succeed(trace.Load(logtest.RecordingOf(b, cfg), reader.Options{}))(b)
	plan := logtest.Succeed(Prepare(logged, cfg.Controller.Airframe))(b)
	cfg.Scenario = cfg.Scenario.WithDuration(leadIn + plan.Span.End - plan.Span.Start)
	var again, fresh time.Duration
	for b.Loop() {
		start := time.Now()
		logtest.Succeed(plan.Fly(b.Context(), cfg.Controller, nil))(b)
		again += time.Since(start)
		start = time.Now()
		logtest.Succeed(scenario.Fly(b.Context(), cfg))(b)
		fresh += time.Since(start)
	}
	b.ReportMetric(float64(again)/float64(fresh), "refly/sim")
}
