package identify_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/logtest"
	"github.com/flightctl/flightctl/sim"
)

// autopilotFixture is PX4 SITL's own log of a flight in our simulator's x500.
const autopilotFixture = "../../testdata/px4-sitl-autopilot.ulg"

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits a whole flight")
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4g, want %.4g ± %.2g", what, got, want, tolerance)
	}
}

// checkAgainst requires that an identified airframe is the true one.
func checkAgainst(t *testing.T, got flight.Airframe, truth *flight.Airframe) {
	t.Helper()
	found, want := logtest.TrueEffectiveness(&got), logtest.TrueEffectiveness(truth)
	near(t, "roll effectiveness", found[0], want[0], 0.15*want[0])
	near(t, "pitch effectiveness", found[1], want[1], 0.15*want[1])
	near(t, "lag plus delay", got.Rotors.Lag()+got.Loop.Delay, truth.Rotors.Lag()+truth.Loop.Delay, 0.01)
	near(t, "hover speed", got.Rotors.Speed(got.Weight()/4), truth.Rotors.Speed(truth.Weight()/4), 0.03)
}

func TestIdentifyFindsAVehicleInWind(t *testing.T) {
	skipIfShort(t)
	for name, c := range map[string]struct {
		every  int
		change func(*sim.Config)
	}{
		"full rate, slow and heavy": {1, func(c *sim.Config) {
			a := &c.Airframe
			a.Inertia[0], a.Inertia[1], a.Mass = 1.3*a.Inertia[0], 1.5*a.Inertia[1], 1.1*a.Mass
			a.Rotors.LagUp, a.Rotors.LagDown = 0.04, 0.04
			a.Loop.Delay, c.Delay = 0.008, 8*time.Millisecond
		}},
		"PX4's default rates, shaking": {5, func(c *sim.Config) {
			c.Faults = []sim.Fault{{Vibration: sim.Vibration{Gyro: 0.05, Accel: 2}}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := logtest.FlightOf(t, "attitude", "pd", 30*time.Second)
			var truth flight.Airframe
			cfg.Plant = func(world sim.Config) sim.Config {
				c.change(&world)
				truth = world.Airframe
				return world
			}
			id := logtest.Succeed(identify.Run(logtest.AutopilotLog{Every: c.every}.Of(t, cfg)))(t)
			for axis, want := range logtest.TrueEffectiveness(&truth) {
				if e := id.Effectiveness[axis]; e != nil {
					near(t, "effectiveness", e.Value, want, min(0.15*want, 2*e.Margin+0.02*want))
				}
			}
			// The base airframe is wrong, and the size is made up. Neither may matter.
			base := logtest.Succeed(flight.BuiltIn("crazyflie"))(t)
			got := logtest.Succeed(id.Airframe(base, identify.Size{Mass: 1.5, Arm: 0.3}))(t)
			checkAgainst(t, got, &truth)
			near(t, "mass", got.Mass, 1.5, 0)
			near(t, "arm", got.Rotors.Arm(), 0.3, 1e-12)
		})
	}
}

func TestIdentifyOnPX4sOwnLog(t *testing.T) {
	id := logtest.Succeed(identify.Run(logtest.Succeed(trace.Load(autopilotFixture, reader.Options{}))(t)))(t)
	truth := logtest.HeaderOf(t).Config.Airframe
	checkAgainst(t, logtest.Succeed(id.Airframe(truth, identify.Size{}))(t), &truth)
}

func TestIdentifyOnOurRecording(t *testing.T) {
	skipIfShort(t)
	cfg := logtest.FlightOf(t, "agile", "pid", 30*time.Second)
	nominal := cfg.Controller.Airframe
	id := logtest.Succeed(identify.Run(logtest.Succeed(trace.Load(logtest.RecordingOf(t, cfg), reader.Options{}))(t)))(t)
	truth := cfg.Scenario.World(&nominal, cfg.Seed).Airframe
	checkAgainst(t, logtest.Succeed(id.Airframe(nominal, identify.Size{}))(t), &truth)
	if _, err := id.Airframe(logtest.Succeed(flight.BuiltIn("crazyflie"))(t), identify.Size{}); err == nil {
		t.Error("torques in N·m were fitted to another vehicle's rotors")
	}
}

func TestIdentifyFindsTheRateLoopUnderOurRateCommands(t *testing.T) {
	skipIfShort(t)
	cfg := logtest.FlightOf(t, "agile", "pd", 30*time.Second)
	cfg.Controller.Output, cfg.RateLoop.GainScale = flight.BodyRates, flight.Axes{0.5, 1, 1}
	nominal := cfg.Controller.Airframe
	id := logtest.Succeed(identify.Run(logtest.Succeed(trace.Load(logtest.RecordingOf(t, cfg), reader.Options{}))(t)))(t)
	got := logtest.Succeed(id.Airframe(nominal, identify.Size{}))(t)
	truth := cfg.Scenario.World(&nominal, cfg.Seed).Airframe
	for axis, want := range logtest.TrueEffectiveness(&truth) {
		if scale := cfg.RateLoop.GainScale[axis]; axis < 2 {
			want = 0.15 * scale * want / (1 + 0.003*scale*want)
			near(t, "rate gain", got.Loop.RateGain[axis], 1.2*want, 0.3*want) // the loop is not quite of first order
		}
	}
	near(t, "hover throttle", got.Loop.HoverThrottle, 0.77, 0.03)
}

func TestIdentifyDeclines(t *testing.T) {
	const profile = "SDLOG_PROFILE"
	for _, c := range []struct {
		scenario string
		seconds  time.Duration
		log      logtest.AutopilotLog
		want     []string
	}{
		{"level", 12, logtest.AutopilotLog{Every: 1}, []string{"too little motion", profile}},
		{"attitude", 6, logtest.AutopilotLog{Every: 1}, []string{"8 s are needed"}},
		{"attitude", 12, logtest.AutopilotLog{Every: 5, Without: "sensor_combined"}, []string{"torque commands at 50 Hz", profile}},
		{"attitude", 2, logtest.AutopilotLog{Every: 25}, []string{"torque commands at only 10.0 Hz", profile}},
		{"attitude", 2, logtest.AutopilotLog{Every: 1, Without: "vehicle_torque_setpoint"}, []string{"no torque commands", profile}},
		{"attitude", 2, logtest.AutopilotLog{Every: 1, Vehicle: 1}, []string{"fixed wing", "not a multicopter"}},
		{"attitude", 2, logtest.AutopilotLog{Every: 1, Grounded: true}, []string{"no flight"}},
	} {
		cfg := logtest.FlightOf(t, c.scenario, "pid", c.seconds*time.Second)
		cfg.Scenario = cfg.Scenario.WithWind(1)
		id, err := identify.Run(c.log.Of(t, cfg))
		for _, want := range c.want {
			if id != nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	}
}

// FuzzTrace varies the pace and the content of a log that parses.
func FuzzTrace(f *testing.F) {
	f.Add(uint8(20), 0.5, 0.0, 20.0)
	f.Add(uint8(20), 0.0, 0.1, 20.0)
	f.Add(uint8(0), 0.5, 0.1, 0.0)
	f.Fuzz(func(t *testing.T, milliseconds uint8, rate, torque, thrust float64) {
		text := []byte("time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,torque_x,torque_y,torque_z,thrust,airborne\n")
		for k := range 600 {
			at := float64(k) * float64(milliseconds) / 1000
			text = fmt.Appendf(text, "%g,1,0,0,0,%g,0,0,%g,0,0,%g,1\n", at, rate*math.Sin(3*at), torque*math.Cos(3*at), thrust)
		}
		path := filepath.Join(t.TempDir(), "log.csv")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		logged, err := trace.Load(path, reader.Options{})
		if err != nil {
			return
		}
		if id, err := identify.Run(logged); err == nil {
			t.Errorf("identified %+v without any pitch", id)
		}
	})
}
