package identify_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits whole flights")
	}
}

func builtIn(t testing.TB, name string) flight.Airframe {
	return logtest.Succeed(flight.BuiltIn(name))(t)
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4g, want %.4g ± %.2g", what, got, want, tolerance)
	}
}

// respondsLike requires that an identified airframe is the true one, to 15% and 5 ms.
func respondsLike(t *testing.T, got flight.Airframe, truth *flight.Airframe) {
	t.Helper()
	found, want := effectivenessOf(t, &got, 0), effectivenessOf(t, truth, 0)
	near(t, "roll effectiveness", found[0], want[0], 0.15*want[0])
	near(t, "pitch effectiveness", found[1], want[1], 0.15*want[1])
	near(t, "lag plus delay", got.Rotors.Lag()+got.Loop.Delay, truth.Rotors.Lag()+truth.Loop.Delay, 0.005)
	near(t, "hover speed", got.HoverSpeed(), truth.HoverSpeed(), 0.03)
}

// rocked describes 20 s of rocking in a light wind, by a law that knows the vehicle.
func rocked(t testing.TB, a flight.Airframe) scenario.Config {
	return scenario.Config{
		Scenario: rocking(t).WithDuration(20 * time.Second).WithWind(3), Seed: 7, Controller: controller.Config{Airframe: a, Law: "pid"},
	}
}

// tableOf returns the log of a CSV file with the time, the gyro and some more columns.
func tableOf(t testing.TB, ticks []flight.Tick, columns string, more func(*flight.Tick) []float64) *trace.Trace {
	text := []byte("time,gyro_x,gyro_y,gyro_z," + columns + "\n")
	for _, tick := range ticks {
		s := &tick.State
		text = fmt.Appendf(text, "%.4f", s.Time.Seconds())
		for _, value := range append([]float64{s.Rate.X, s.Rate.Y, s.Rate.Z}, more(&tick)...) {
			text = fmt.Appendf(text, ",%.7g", value)
		}
		text = append(text, '\n')
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return logtest.Succeed(trace.Load(path, reader.Options{}))(t)
}

func numbered(name string, count int) string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint(name, i+1))
	}
	return strings.Join(names, ",")
}

// The table has no attitude, no accelerometer and no word of the layout.
func TestTheLayoutIsFoundFromMotorCommands(t *testing.T) {
	skipIfShort(t)
	for name, c := range map[string]struct {
		airframe string
		order    []int
		want     identify.Origin
	}{
		"PX4's order":        {"x500", []int{0, 1, 2, 3}, identify.FromAirframe},
		"Betaflight's order": {"x500", []int{3, 0, 1, 2}, identify.FromMotion},
		"back to front":      {"x500", []int{1, 0, 3, 2}, identify.FromMotion},
		"a hexacopter":       {"hexa", []int{2, 5, 0, 1, 4, 3}, identify.FromMotion},
	} {
		t.Run(name, func(t *testing.T) {
			truth := builtIn(t, c.airframe)
			logged := tableOf(t, logtest.TicksOf(t, rocked(t, truth)), numbered("motor", len(c.order)), func(tick *flight.Tick) (motors []float64) {
				for _, i := range c.order {
					motors = append(motors, tick.Command.Motors[i])
				}
				return motors
			})
			id := logtest.Succeed(identify.Run(logged, builtIn(t, "x500")))(t)
			got := logtest.Succeed(id.Airframe(identify.Size{Arm: truth.Rotors.Arm()}))(t)
			respondsLike(t, got, &truth)
			for column, i := range c.order {
				miss := flight.Length(r3.Sub(got.Rotors.Positions[column].Vec(), truth.Rotors.Positions[i].Vec()))
				if miss > 0.02 || got.Rotors.Spins[column] != truth.Rotors.Spins[i] || id.Layout != c.want {
					t.Errorf("motor %d is at %v with spin %g, from the %s", column+1, got.Rotors.Positions[column], got.Rotors.Spins[column], id.Layout)
				}
			}
		})
	}
}

func TestThrustIsMeasuredOrTheLeastThatFits(t *testing.T) {
	skipIfShort(t)
	truth := builtIn(t, "x500")
	truth.Mass, truth.Rotors.MaxThrust, truth.Rotors.Curve = 1, 5, 0.2
	cfg := rocked(t, truth)
	cfg.Scenario = logtest.Succeed(scenario.Named("figure8"))(t).WithDuration(20 * time.Second).WithWind(3)
	ticks := logtest.TicksOf(t, cfg)
	pwm := func(tick *flight.Tick) (values []float64) {
		for _, speed := range tick.Command.Motors[:4] {
			values = append(values, 1000+1000*speed)
		}
		return values
	}
	felt := func(tick *flight.Tick) []float64 {
		return append(pwm(tick), tick.State.Accel.X, tick.State.Accel.Y, tick.State.Accel.Z)
	}
	for logged, want := range map[*trace.Trace]identify.Basis{
		tableOf(t, ticks, numbered("output", 4)+",accel_x,accel_y,accel_z", felt): identify.Identified,
		tableOf(t, ticks, numbered("output", 4), pwm):                             identify.Assumed,
	} {
		id := logtest.Succeed(identify.Run(logged, builtIn(t, "x500")))(t)
		got := logtest.Succeed(id.Airframe(identify.Size{Mass: 1}))(t)
		near(t, "a rotor's thrust", got.Rotors.MaxThrust, 4.75, 0.6)
		if e := id.ThrustToWeight; e.Basis != want || e.Low > 20/flight.Gravity || e.High < 20/flight.Gravity {
			t.Errorf("got %+v, want it %s", e, want)
		}
		if !slices.ContainsFunc(id.Warnings, func(w string) bool { return strings.Contains(w, "PWM") }) {
			t.Errorf("nothing says what the outputs were taken for: %q", id.Warnings)
		}
	}
}

func TestRotorSpeedsAlone(t *testing.T) {
	skipIfShort(t)
	truth := builtIn(t, "x500")
	truth.Rotors.LagUp, truth.Rotors.LagDown, truth.Loop.Delay = 0.03, 0.03, 0.004
	hover, period := truth.HoverSpeed(), flight.DefaultPeriod.Seconds()
	speeds, late := slices.Repeat([]float64{hover * 1000}, 4), flight.Motors{hover, hover, hover, hover}
	logged := tableOf(t, logtest.TicksOf(t, rocked(t, truth)), numbered("rotor_speed", 4), func(tick *flight.Tick) []float64 {
		now := slices.Clone(speeds)
		for i := range speeds {
			speeds[i] += (1000*late[i] - speeds[i]) * -math.Expm1(-period/0.03)
		}
		late = tick.Command.Motors
		return now
	})
	id := logtest.Succeed(identify.Run(logged, builtIn(t, "x500")))(t)
	want := effectivenessOf(t, &truth, 0)[0] * hover
	near(t, "roll effectiveness", id.Effectiveness[0].Value, want, 0.1*want)
	near(t, "the speed of a hover", id.Hover.Value, 1000*hover, 30)
	if id.Input != identify.RotorSpeed || id.Lag.Basis != identify.Assumed || id.ThrustToWeight.Basis != identify.Assumed {
		t.Errorf("got %+v", id)
	}
	a := logtest.Succeed(id.Airframe(identify.Size{}))(t)
	near(t, "the airframe's effectiveness", effectivenessOf(t, &a, 0)[0]*a.HoverSpeed(), want, 0.1*want)
}

func TestTorquesInPhysicalUnits(t *testing.T) {
	skipIfShort(t)
	nominal := builtIn(t, "x500")
	cfg, truth := rocked(t, nominal), nominal
	truth.Inertia[0] *= 1.3
	cfg.Plant = func(world sim.Config) sim.Config {
		world.Airframe = truth
		return world
	}
	logged := tableOf(t, logtest.TicksOf(t, cfg), "thrust,torque_x,torque_y,torque_z", func(tick *flight.Tick) []float64 {
		return []float64{tick.Command.Thrust, tick.Command.Torque.X, tick.Command.Torque.Y, tick.Command.Torque.Z}
	})
	fromTable := logtest.Succeed(identify.Run(logged, nominal))(t)
	for _, id := range []*identify.Identification{fromTable, logtest.Succeed(recorded(t, cfg))(t)} {
		near(t, "roll effectiveness", id.Effectiveness[0].Value, 1/truth.Inertia[0], 0.1/truth.Inertia[0])
		near(t, "hover thrust", id.Hover.Value, truth.Weight(), 0.05*truth.Weight())
		got := logtest.Succeed(id.Airframe(identify.Size{}))(t)
		near(t, "a rotor's thrust", got.Rotors.MaxThrust, 0.88*truth.Rotors.MaxThrust, 0.14*truth.Rotors.MaxThrust)
		if id == fromTable {
			near(t, "roll inertia", got.Inertia[0], truth.Inertia[0], 0.15*truth.Inertia[0])
		} else {
			respondsLike(t, got, &truth)
		}
	}
	if _, err := logtest.Succeed(identify.Run(logged, builtIn(t, "crazyflie")))(t).Airframe(identify.Size{}); err == nil {
		t.Error("torques in N·m were fitted to another vehicle's rotors")
	}
}

func TestTheRateLoopsGainIsNotOverstated(t *testing.T) {
	skipIfShort(t)
	truth := builtIn(t, "x500")
	truth.Autopilot = flight.DefaultAutopilot()
	truth.Autopilot.RateK[0], truth.Autopilot.ThrustCurve = 0.6, 0.5
	cfg := rocked(t, truth)
	cfg.Controller.Output = flight.BodyRates
	id := logtest.Succeed(recorded(t, cfg))(t)
	for axis, gain := range effectivenessOf(t, &truth, 0.5) {
		p, d := truth.Autopilot.RateK[axis]*truth.Autopilot.RateP[axis], truth.Autopilot.RateK[axis]*truth.Autopilot.RateD[axis]
		near(t, "the rate loop's gain", id.Effectiveness[axis].Value, p*gain/(1+d*gain), 0.12*p*gain/(1+d*gain))
	}
	respondsLike(t, logtest.Succeed(id.Airframe(identify.Size{}))(t), &truth)
}

func TestASlewLimitAndTheRotorsInertiaAreFound(t *testing.T) {
	skipIfShort(t)
	cfg := rocked(t, builtIn(t, "x500"))
	const slew, inertia = 0.6, 2e-5
	cfg.Plant = func(world sim.Config) sim.Config {
		world.Flaws.Slew, world.Airframe.Rotors.Inertia = slew*1000*time.Millisecond, inertia
		world.Flaws.GyroVibration = r3.Vec{X: 0.05, Y: 0.05, Z: 0.02}
		return world
	}
	got := logtest.Succeed(logtest.Succeed(recorded(t, cfg))(t).Airframe(identify.Size{}))(t)
	near(t, "the slew limit", got.Autopilot.Slew, slew, 0.15*slew)
	truth := cfg.Controller.Airframe
	yawLead := inertia * truth.Rotors.MaxSpeed / truth.Inertia[2]
	near(t, "the rotors' inertia in yaw", got.Rotors.Inertia*got.Rotors.MaxSpeed/got.Inertia[2], yawLead, 0.15*yawLead)
	respondsLike(t, got, &truth)
}

// The fixture is PX4 SITL's own log of a flight in our simulator's x500, with 50 torque commands a second.
func TestPX4sOwnLog(t *testing.T) {
	logged := logtest.Succeed(trace.Load("../../testdata/px4-sitl-autopilot.ulg", reader.Options{}))(t)
	// The base airframe is wrong, and the size is made up. Neither may matter.
	base := builtIn(t, "crazyflie")
	base.Gains.Rate = flight.Axes{1, 1, 1}
	id := logtest.Succeed(identify.Run(logged, base))(t)
	got, truth := logtest.Succeed(id.Airframe(identify.Size{Mass: 1.5, Arm: 0.3}))(t), builtIn(t, "x500")
	// PX4 was told of a frame that is not square, and mixed its torques for that.
	loop := logtest.Succeed(sim.NewRateLoop(sim.RateLoopConfig{Rotors: got.Rotors}))(t)
	for axis, mix := range loop.Mix() {
		_, torque := truth.Rotors.Wrench(mix)
		want := flight.AxesOf(truth.Inertia.Divide(torque))[axis] * 2 * truth.Rotors.MaxThrust * truth.HoverSpeed()
		near(t, "effectiveness", effectivenessOf(t, &got, 0)[axis], want, 0.15*want)
	}
	near(t, "lag plus delay", id.LagPlusDelay.Value, truth.Rotors.Lag()+truth.Loop.Delay, 0.005)
	near(t, "a gain of the base's", got.Gains.Rate[0], 0, 0)
	near(t, "mass", got.Mass, 1.5, 0)
	near(t, "arm", got.Rotors.Arm(), 0.3, 1e-12)
}

func TestASlowLogGivesTheHoverAndRanges(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "pid", 8*time.Second)
	cfg.Scenario = cfg.Scenario.WithWind(1)
	logged, truth := logtest.AutopilotLog{Every: 25}.Of(t, cfg), cfg.Controller.Airframe
	id := logtest.Succeed(identify.Run(logged, builtIn(t, "crazyflie")))(t)
	near(t, "hover throttle", id.Hover.Value, truth.HoverSpeed(), 0.02)
	roll, want := id.Effectiveness[0], effectivenessOf(t, &truth, 0)[0]
	if roll.Basis != identify.Assumed || roll.Low > want || roll.High < want || id.Effectiveness[2] != nil || !strings.Contains(id.Warnings[0], "SDLOG_PROFILE") {
		t.Errorf("got %+v, %+v", roll, id)
	}
	logtest.Succeed(id.Airframe(identify.Size{}))(t)
	if _, err := identify.Fit(logged, truth); err == nil || !strings.Contains(err.Error(), "40 Hz") {
		t.Errorf("a model of 10 commands a second: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for want, log := range map[string]logtest.AutopilotLog{
		"2 s are needed":    {Every: 1},
		"not a multicopter": {Every: 1, Vehicle: 1},
		"no flight":         {Every: 1, Grounded: true},
		"no motor, torque":  {Every: 1, Without: "vehicle_thrust_setpoint"},
	} {
		cfg := logtest.FlightOf(t, "level", "pid", time.Second)
		if _, err := identify.Run(log.Of(t, cfg), cfg.Controller.Airframe); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", log, err, want)
		}
	}
}

// FuzzRun varies the pace and the content of a log that parses.
func FuzzRun(f *testing.F) {
	f.Add(uint8(20), uint8(0), 0.5, 0.0, 0.5)
	f.Add(uint8(20), uint8(1), 0.0, 0.1, 20.0)
	f.Add(uint8(20), uint8(2), 0.5, 0.0, 0.0)
	f.Add(uint8(200), uint8(3), 0.0, 0.1, 0.5)
	f.Add(uint8(0), uint8(4), 0.5, 0.1, 1500.0)
	f.Fuzz(func(t *testing.T, milliseconds, kind uint8, rate, swing, mean float64) {
		kinds := []string{
			numbered("motor", 4), "thrust,torque_x,torque_y,torque_z", numbered("rotor_speed", 4),
			"throttle,torque_cmd_x,torque_cmd_y,torque_cmd_z", numbered("output", 4),
		}
		text := []byte("time,gyro_x,gyro_y,gyro_z,airborne," + kinds[int(kind)%len(kinds)] + "\n")
		for k := range 400 {
			at := float64(k) * float64(milliseconds) / 1000
			turn, push := rate*math.Sin(3*at), swing*math.Cos(3*at)
			text = fmt.Appendf(text, "%g,%g,0,0,1,%g,%g,%g,%g\n", at, turn, mean+push, mean-push, mean, mean)
		}
		path := filepath.Join(t.TempDir(), "log.csv")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		logged, err := trace.Load(path, reader.Options{})
		if err != nil {
			return
		}
		id, err := identify.Run(logged, builtIn(t, "x500"))
		if err == nil {
			logtest.Succeed(json.Marshal(id))(t) // which takes no NaN
			_, _ = id.Airframe(identify.Size{})
			if id.Effectiveness[1].Basis != identify.Assumed {
				t.Errorf("found %+v without any pitch", id.Effectiveness[1])
			}
		}
	})
}

func TestParametersAreThoseInForceAtTakeOff(t *testing.T) {
	cfg := logtest.FlightOf(t, "level", "pid", 6*time.Second)
	logged := logtest.AutopilotLog{Every: 25}.Of(t, cfg)
	takeOff := logged.Info.Flights[0].Start
	logged.Info.Parameters["MC_ROLLRATE_P"] = 0.15
	logged.Info.Changes = []reader.Change{
		{Time: takeOff, Name: "MC_ROLLRATE_P", Value: 0.1}, {Time: takeOff + time.Second, Name: "MC_PITCHRATE_P", Value: 0.3},
		{Time: takeOff + time.Hour, Name: "MC_ROLLRATE_P", Value: 0.15},
	}
	id := logtest.Succeed(identify.Run(logged, cfg.Controller.Airframe))(t)
	if got := logtest.Succeed(id.Airframe(identify.Size{}))(t).Autopilot.RateP; got[0] != 0.1 || !strings.HasPrefix(id.Warnings[0], "MC_PITCHRATE_P changed") {
		t.Errorf("got %v and %q", got, id.Warnings)
	}
}
