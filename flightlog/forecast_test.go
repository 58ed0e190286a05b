package flightlog

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

func TestForecastOnSharedLogs(t *testing.T) {
	base, err := flight.BuiltIn("x500")
	if err != nil {
		t.Fatal(err)
	}
	for _, log := range publicLogs(t) {
		t.Run(log.File, func(t *testing.T) {
			trace, err := LoadTrace(log.path, log.options)
			if err != nil {
				t.Fatal(err)
			}
			f, err := trace.Forecast(controller.Config{Airframe: base})
			var ok bool
			switch {
			case log.Expect == "refuse":
				ok = err != nil && strings.Contains(err.Error(), "not a multicopter")
			case log.Expect == "flag" && log.Airborne == 0:
				ok = errors.Is(err, ErrNoFlight)
			case trace.rate(TorqueCommand) < minCommandRate:
				ok = err != nil && strings.Contains(err.Error(), "torque commands")
			default:
				ok = err == nil && f.Learned > 0 && f.Seconds <= log.Airborne && f.Learner.Error > 0 && !math.IsInf(f.Learner.Error, 0)
			}
			if !ok {
				t.Errorf("expected %q, got %v", log.Expect, err)
			}
		})
	}
}

func TestWaveformMatchesAStepResponse(t *testing.T) {
	const delay, lag, step = 0.013, 0.03, 0.004
	w := waveform{times: []float64{0, 1}, values: []float64{0, 1}, hold: math.Inf(1)}
	var edges []float64
	for k := range 50 {
		edges = append(edges, 0.99+float64(k)*step)
	}
	area := func(at float64) float64 {
		since := max(0, at-1-delay)
		return since - lag*(1-math.Exp(-since/lag))
	}
	for k, got := range w.means(edges, delay, lag) {
		if want := (area(edges[k+1]) - area(edges[k])) / step; math.Abs(got-want) > 1e-9 {
			t.Fatalf("step %d: got %g, want %g", k, got, want)
		}
	}
}
