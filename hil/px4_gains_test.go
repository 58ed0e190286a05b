package hil

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/hil/sitl"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/gains"
	"github.com/flightctl/flightctl/sim/scenario"
)

var (
	gainsVehicles = flag.Uint64("vehicles", 1, "how many of the fleet's vehicles TestRealSITLGains flies")
	gainsFirst    = flag.Uint64("first", 7, "the first of them")
)

// TestRealSITLGains proposes gains from PX4's own log, and flies them in Hold and on a mission, beside PX4's autotune.
func TestRealSITLGains(t *testing.T) {
	px4test.Build(t)
	ratios := map[string][]px4test.ModeErrors{}
	for n := *gainsFirst; n < *gainsFirst+*gainsVehicles; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			var present px4test.ModeErrors
			if !t.Run("present", func(t *testing.T) { present = flyModes(t, n, nil) }) {
				return
			}
			t.Logf("present: %.3f", present)
			for name, tune := range tunesFor(t, n) {
				t.Run(name, func(t *testing.T) {
					ratio := flyModes(t, n, tune).Over(present)
					t.Logf("over the present: %.3f", ratio)
					ratios[name] = append(ratios[name], ratio)
				})
			}
		})
	}
	for name, all := range ratios {
		var mean px4test.ModeErrors
		for i := range mean {
			var column []float64
			for _, ratio := range all {
				column = append(column, ratio[i])
			}
			mean[i] = stat.GeometricMean(column, nil)
		}
		t.Logf("%s, on %d vehicles: error and heat in Hold, then on the mission: %.2f", name, len(all), mean)
		if name == "default" && !(mean[px4test.MissionError] < 0.9 && mean[px4test.MissionHeat] < 1.25) {
			t.Error("want less error on the mission, for at most 1.25 times the heat")
		}
	}
}

// tunesFor returns those that a vehicle gets.
func tunesFor(t *testing.T, n uint64) map[string]parameters {
	tunes := map[string]parameters{}
	// PX4's default amplitude is often too faint to identify yaw in time.
	for _, amplitude := range []float64{0.7, 2, 4} {
		t.Run("autotune", func(t *testing.T) {
			f, _ := startFleetVehicle(t, n, named(t, "hover"), calmWind, parameters{"MC_AT_SYSID_AMP": amplitude})
			tune, progress := f.pilot(t).Autotune()
			if t.Logf("at an amplitude of %g it came to %d%%", amplitude, progress); tune != nil {
				tunes["autotuned"] = tune
			}
		})
		if len(tunes) > 0 {
			break
		}
	}
	t.Run("log", func(t *testing.T) {
		f, dir := startFleetVehicle(t, n, rocking(t), calmWind, nil)
		result, err := f.Fly(t.Context(), nil)
		t.Log(result.Outcome, err)
		logs := logtest.Succeed(filepath.Glob(filepath.Join(dir, "log", "*", "*.ulg")))(t)
		v, err := gains.FromLog(logtest.Succeed(trace.Load(logs[0], reader.Options{}))(t), logtest.Succeed(flight.BuiltIn("x500"))(t))
		if err != nil {
			t.Skip(err)
		}
		for name, wall := range map[string]float64{"default": gains.DefaultWall, "wall 0.3": 0.3} {
			p := logtest.Succeed(gains.Propose(t.Context(), v, gains.Options{Wall: wall}))(t)
			tunes[name] = p.Parameters
			t.Log(name, p.Verdict(), p.LeftAlone)
		}
	})
	return tunes
}

func flyModes(t *testing.T, n uint64, tune parameters) px4test.ModeErrors {
	f, _ := startFleetVehicle(t, n, named(t, "hover"), 0, tune)
	return f.pilot(t).HoldAndMission(func() { f.simulator.update(func(s *shared) { s.begun = true }) })
}

func named(t *testing.T, name string) scenario.Scenario {
	return logtest.Succeed(scenario.Named(name))(t)
}

// rocking is the flight that [gains.FlightAdvice] asks for.
func rocking(t *testing.T) scenario.Scenario {
	s := named(t, "attitude")
	s.Name, s.Reference = "rocking", func(_ *flight.Airframe, seed uint64) (trajectory.Trajectory, error) {
		return logtest.Rocking(20*flight.Degree, seed), nil
	}
	return s
}

const calmWind = 1 // m/s

// startFleetVehicle returns a fresh PX4 in one of the fleet's vehicles, and its folder. A wind of zero is the vehicle's own.
func startFleetVehicle(t *testing.T, n uint64, s scenario.Scenario, wind float64, tune parameters) (_ *Flight, dir string) {
	drawn := scenario.FleetFlight(n, s, scenario.StockLaw, flight.BodyRates)
	cfg := Config{Scenario: drawn.Scenario, Controller: drawn.Controller, Vehicle: drawn.Vehicle, Seed: n, Parameters: tune}
	cfg.Controller.Period = 20 * time.Millisecond
	if wind > 0 {
		cfg.Scenario = cfg.Scenario.WithWind(wind)
	}
	setup := sitl.Config{Build: px4test.Build(t), Minimal: true, Startup: firstSystem + px4test.PilotStartup}
	if s.Name == "rocking" {
		setup.Command = func(dir string, px4 []string) *exec.Cmd {
			script := logtest.Succeed(os.OpenFile(filepath.Join(dir, "px4-rc.simulator"), os.O_APPEND|os.O_WRONLY, 0))(t)
			defer script.Close()
			logtest.Succeed(script.WriteString("param set SDLOG_MODE 0\nparam reset SDLOG_BACKEND\nparam set SDLOG_PROFILE 17\n"))(t)
			return exec.Command(px4[0], px4[1:]...)
		}
	}
	process := logtest.Succeed(sitl.Start(setup))(t)
	t.Cleanup(func() { _ = process.Close() })
	autopilot := logtest.Succeed(px4.Open(process.ControlURL(), mavlink.Options{Timeout: BootTimeout}))(t)
	conn := logtest.Succeed(Accept(t.Context(), process.SimulatorAddress(), BootTimeout))(t)
	dispose := func() error { return errors.Join(autopilot.Close(), process.Close()) }
	f := logtest.Succeed(inLockstep(t.Context(), conn, autopilot, cfg, dispose))(t)
	t.Cleanup(func() { _ = f.Close() })
	return f, process.Dir
}

func (f *Flight) pilot(t *testing.T) *px4test.Pilot {
	if err := f.findOrigin(t.Context()); err != nil {
		t.Fatal(err)
	}
	return px4test.NewPilot(t, f.simulator.autopilot, func() (flight.Truth, time.Duration) {
		state := f.simulator.snapshot()
		state.truth.Position = r3.Sub(state.truth.Position, state.origin)
		return state.truth, state.now
	})
}
