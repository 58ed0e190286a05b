package report

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
)

// loggedFlight gathers 10 s of a CSV log, whose columns after the time and the gyro come from row.
func loggedFlight(t *testing.T, columns string, row func(at float64) []any) *Flight {
	t.Helper()
	text := []byte("time,gyro_x,gyro_y,gyro_z," + columns + "\n")
	for i := range 500 {
		text = fmt.Appendf(text, "%g,,,", float64(i)/50)
		for _, cell := range row(float64(i) / 50) {
			if q, ok := cell.(flight.Rotation); ok {
				cell = fmt.Sprintf("%g,%g,%g,%g", q.Real, q.Imag, q.Jmag, q.Kmag)
			}
			text = fmt.Append(append(text, ','), cell)
		}
		text = append(text, '\n')
	}
	open := func() *reader.Reader {
		return logtest.Succeed(reader.NewReader(bytes.NewReader(text), reader.Options{}))(t)
	}
	first := open()
	logtest.Succeed(0, first.Skip())(t)
	return logtest.Succeed(ReadLog("log.csv", open(), first.Info()))(t)
}

const tracked = "qw,qx,qy,qz,sp_qw,sp_qx,sp_qy,sp_qz"

func TestARowIsScoredAgainstItsOwnSetpoint(t *testing.T) {
	f := loggedFlight(t, tracked, func(at float64) []any {
		q := flight.FromEuler(math.Sin(6*at)/2, 0, 0)
		return []any{q, q}
	})
	if !(f.Result.PeakDeg < 1e-6) || f.incident != nil {
		t.Errorf("perfect tracking has a peak error of %g°, and mishap %v", f.Result.PeakDeg, f.incident)
	}
}

func TestASetpointThatStopsIsNotScored(t *testing.T) {
	f := loggedFlight(t, tracked, func(at float64) []any {
		if at > 5 {
			return []any{flight.FromEuler(0.5*max(0, min(1, at-5.8)), 0, 0), ",,,"}
		}
		return []any{flight.Level(), flight.Level()}
	})
	if f.Result.PeakDeg != 0 {
		t.Errorf("the peak error is %g°", f.Result.PeakDeg)
	}
}

func TestAnEarlyCrashIsMentioned(t *testing.T) {
	flipped := loggedFlight(t, "qw,qx,qy,qz,armed,airborne", func(at float64) []any { return []any{flight.FromEuler(min(3, at), 0, 0), 1, 0} })
	struck := loggedFlight(t, "qw,qx,qy,qz,accel_x,accel_y,accel_z", func(at float64) []any {
		return []any{flight.Level(), 0, 0, map[bool]float64{false: -9.8, true: -196}[at == 2]}
	})
	h := logtest.HeaderOf(t)
	h.Source = "fly"
	g := newGatherer(&h)
	for k := range 2500 {
		tick := flight.Tick{Scored: k > 1250, Setpoint: flight.Setpoint{Hold: flight.HoldAttitude}, Status: flight.Status{Target: flight.Level()}}
		tick.State.Time, tick.State.Attitude = time.Duration(k)*flight.DefaultPeriod, flight.Level()
		if k/250 == 3 {
			tick.State.Attitude = flight.FromEuler(1.4, 0, 0)
		}
		g.add(&tick)
	}
	for f, want := range map[*Flight]string{flipped: "At 1.6 s the vehicle was upside down", struck: "At 2.0 s the vehicle had an impact of 20 g", g.finish(): "At 3.0 s the vehicle was tilted over 70°"} {
		if p := Flights(f); !strings.Contains(p.Verdict, want) || strings.Contains(p.Verdict, "no crash") || p.Tone != bad {
			t.Errorf("the verdict is %q, want %q", p.Verdict, want)
		}
	}
}

func TestEveryRotorAndTheWindEstimateArePlotted(t *testing.T) {
	cfg := logtest.FlightOf(t, "level", "pid", time.Second)
	cfg.Controller.Airframe = logtest.Succeed(flight.BuiltIn("hexa"))(t)
	g := newGatherer(&record.Header{Config: cfg.ControllerConfig(), Source: "sim"})
	for _, tick := range logtest.TicksOf(t, cfg) {
		tick.Status.Wind, tick.Status.WindKnown = tick.Truth.Wind, true
		g.add(&tick)
	}
	var page strings.Builder
	logtest.Succeed(0, Flights(g.finish()).Write(&page, "page.html", ""))(t)
	for text, want := range map[string]bool{"motor 6": true, "motor 7": false, ">true wind<": true, ">estimate<": true} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("%q is on the page: %t", text, !want)
		}
	}
}
