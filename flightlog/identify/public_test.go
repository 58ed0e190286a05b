package identify_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim/scenario"
)

// dataSet identifies every flight of a public data set, and requires that all intervals of each quantity share a value.
func dataSet(t *testing.T, name string, flights int) (found []*identify.Identification) {
	skipIfShort(t)
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(logtest.PublicLog(t, "../flights/"+name+"/LICENSE")), "*.csv"))
	if len(paths) != flights {
		t.Fatalf("%s has %d flights, want %d", name, len(paths), flights)
	}
	options := reader.Options{Columns: logtest.Succeed(reader.LoadColumnMap("../../docs/columns/" + name + ".toml"))(t)}
	var lows, highs [4]float64
	for i, path := range paths {
		id := logtest.Succeed(identify.Run(logtest.Succeed(trace.Load(path, options))(t), builtIn(t, "x500")))(t)
		for j, e := range append(id.TorqueEffectiveness[:], id.LagPlusDelay) {
			if i == 0 {
				highs[j] = math.Inf(1)
			}
			lows[j], highs[j] = max(lows[j], e.Low), min(highs[j], e.High)
		}
		found = append(found, id)
	}
	for j, name := range []string{"roll", "pitch", "yaw", "lag plus delay"} {
		if lows[j] > highs[j] {
			t.Errorf("%s: one log has at least %.3g, and another at most %.3g", name, lows[j], highs[j])
		}
	}
	return found
}

func TestTheTwoARPLLogsAgree(t *testing.T) {
	ids := dataSet(t, "arpl", 2)
	for axis := range 2 {
		a, b := ids[0].Effectiveness[axis], ids[1].Effectiveness[axis]
		near(t, "one log's effectiveness", a.Value, b.Value, 0.1*b.Value)
		if a.Basis != identify.Identified || b.Basis != identify.Identified {
			t.Errorf("got %+v and %+v", a, b)
		}
	}
	near(t, "one log's lag plus delay", ids[0].LagPlusDelay.Value, ids[1].LagPlusDelay.Value, 0.005)
}

func TestNanoBenchsLogsAgree(t *testing.T) {
	narrowed := 0
	for _, id := range dataSet(t, "nanobench", 9) {
		if id.Effectiveness[0].Basis != identify.Assumed {
			narrowed++
		}
		if id.Drag.Basis != identify.Assumed {
			near(t, "drag", id.Drag.Value, 0.39, 0.06)
		}
	}
	if narrowed < 6 {
		t.Errorf("only %d logs narrow the effectiveness", narrowed)
	}
}

// This hover fits a slow motor nearly as well as a quick and late one, and the export lacks the parameters that set the priors.
func TestALogAndItsExportAgree(t *testing.T) {
	skipIfShort(t)
	path, export := logtest.PublicLog(t, "px4_v1.15.1_quad_brownout.ulg"), filepath.Join(t.TempDir(), "export.csv")
	logged := logtest.Succeed(trace.Load(path, reader.Options{}))(t)
	r := logtest.Succeed(reader.Open(path, reader.Options{}))(t)
	defer r.Close()
	file := logtest.Succeed(os.Create(export))(t)
	if err := errors.Join(reader.Export(file, r, logged.Info, reader.ExportOptions{}), file.Close()); err != nil {
		t.Fatal(err)
	}
	want := logtest.Succeed(identify.Run(logged, builtIn(t, "x500")))(t)
	got := logtest.Succeed(identify.Run(logtest.Succeed(trace.Load(export, reader.Options{}))(t), builtIn(t, "x500")))(t)
	for axis := range 2 {
		near(t, "the export's effectiveness", got.Effectiveness[axis].Value, want.Effectiveness[axis].Value, 0.03*want.Effectiveness[axis].Value)
	}
	near(t, "the export's lag", got.Lag.Value, want.Lag.Value, 0.002)
}

func TestRealPX4LogsGiveAirframesThatFly(t *testing.T) {
	skipIfShort(t)
	for file, want := range map[string]struct{ hover, shaking, rateP float64 }{
		"px4_v1.15.1_quad_brownout.ulg":         {0.52, 5.1, 0.15},
		"px4_v1.15beta_quad_outdoor_tumble.ulg": {0.13, 3.4, 0.1125},
		"px4_v1.16.1_quad_local.ulg":            {0.66, 0.7, 0.15},
	} {
		t.Run(file, func(t *testing.T) {
			logged := logtest.Succeed(trace.Load(logtest.PublicLog(t, file), reader.Options{}))(t)
			a := logtest.Succeed(logtest.Succeed(identify.Run(logged, builtIn(t, "x500")))(t).Airframe(identify.Size{}))(t)
			near(t, "hover throttle", a.Loop.HoverThrottle, want.hover, 0.02)
			near(t, "vibration", a.Vibration.Accel[2], want.shaking, 0.1*want.shaking)
			near(t, "rate gain", a.Autopilot.RateK[0]*a.Autopilot.RateP[0], want.rateP, 1e-6)
			for _, name := range []string{"attitude", "hover"} {
				for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
					t.Run(fmt.Sprint(name, "/", output), func(t *testing.T) {
						s := logtest.Succeed(scenario.Named(name))(t).WithDuration(10 * time.Second)
						logtest.TicksOf(t, scenario.Config{Scenario: s, Controller: controller.Config{Airframe: a, Law: controller.DefaultLaw, Output: output}})
					})
				}
			}
		})
	}
}
