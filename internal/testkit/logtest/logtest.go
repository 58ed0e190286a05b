// Package logtest makes flights, recordings and autopilot logs for tests.
package logtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/ulog"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Succeed returns what gives a call's value to a test, and fails it on the call's error.
func Succeed[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// FlightOf describes a simulated flight of the x500.
func FlightOf(t testing.TB, name, law string, duration time.Duration) scenario.Config {
	return scenario.Config{
		Scenario:   Succeed(scenario.Named(name))(t).WithDuration(duration),
		Controller: controller.Config{Airframe: Succeed(flight.BuiltIn("x500"))(t), Law: law},
		Seed:       101,
	}
}

// TicksOf flies cfg.
func TicksOf(t testing.TB, cfg scenario.Config) (ticks []flight.Tick) {
	t.Helper()
	cfg.Observe = func(tick *flight.Tick) { ticks = append(ticks, *tick) }
	if result := Succeed(scenario.Fly(t.Context(), cfg))(t); result.Outcome != scenario.Completed {
		t.Fatalf("the flight ended as %q", result.Outcome)
	}
	return ticks
}

// RecordingOf flies cfg and returns the path of its recording.
func RecordingOf(t testing.TB, cfg scenario.Config) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flight.ulg")
	recorder := Succeed(record.Create(path, record.Header{Config: cfg.ControllerConfig(), Simulated: true}))(t)
	for _, tick := range TicksOf(t, cfg) {
		recorder.Record(&tick)
	}
	if err := recorder.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

// AutopilotLog says how to log a flight through the model of PX4's rate loop.
type AutopilotLog struct {
	Every    int // ticks between samples of all but sensor_combined
	Vehicle  int32
	Grounded bool
	Without  string // a topic
}

// throughRateLoop flies cfg with its whole delay between the rate loop and the
// motors, where a log can show it. Each tick's command holds the rate loop's answer.
func throughRateLoop(t testing.TB, cfg scenario.Config) (ticks []flight.Tick) {
	t.Helper()
	cfg.Controller.Output = flight.BodyRates
	nominal := cfg.ControllerConfig()
	world := cfg.Scenario.World(&nominal.Airframe, cfg.Seed)
	world.Period, world.Start.Height = nominal.Period, 100
	if cfg.Plant != nil {
		world = cfg.Plant(world)
	}
	vehicle, control := Succeed(sim.New(world))(t), Succeed(controller.New(nominal))(t)
	rateLoop := Succeed(sim.NewRateLoop(sim.RateLoopConfig{Period: nominal.Period}))(t)
	reference := Succeed(cfg.Scenario.Reference(&nominal.Airframe, cfg.Seed))(t).Place(r3.Vec{Z: -world.Start.Height}, 0)
	for vehicle.Time() < cfg.Scenario.Duration {
		tick := flight.Tick{State: vehicle.Sense()}
		tick.Command, tick.Status = control.Step(tick.State, reference(vehicle.Time()))
		tick.Command.Motors = rateLoop.Step(tick.Command.Rate, tick.Command.Throttle, tick.State.Rate, false)
		vehicle.Step(tick.Command.Motors)
		ticks = append(ticks, tick)
	}
	return ticks
}

// Of flies cfg and returns the log that PX4 would have written.
func (l AutopilotLog) Of(t testing.TB, cfg scenario.Config) *trace.Trace {
	t.Helper()
	ticks := throughRateLoop(t, cfg)
	path := filepath.Join(t.TempDir(), "px4.ulg")
	file := Succeed(os.Create(path))(t)
	defer file.Close()

	const boot = 5e6 // µs
	w := ulog.NewWriter(file, boot)
	w.Info("sys_name", "PX4")
	w.Parameter("MAV_TYPE", cmp.Or(l.Vehicle, 2))
	topics := [][2]string{
		{"vehicle_attitude", "float[4] q"}, {"vehicle_attitude_setpoint", "float[4] q_d"},
		{"vehicle_angular_velocity", "float[3] xyz"}, {"sensor_combined", "float[3] gyro_rad;float[3] accelerometer_m_s2"},
		{"vehicle_thrust_setpoint", "float[3] xyz"}, {"vehicle_torque_setpoint", "float[3] xyz"},
		{"vehicle_land_detected", "float landed"},
	}
	for _, topic := range topics {
		w.Define(topic[0], []string{"uint64_t timestamp", topic[1]})
	}
	for _, topic := range topics {
		w.Subscribe(topic[0])
	}
	landed := 0.0
	if l.Grounded {
		landed = 1
	}
	for k, tick := range ticks {
		s, target, u := &tick.State, tick.Status.Target, tick.Command.Motors
		for id, values := range [][]float64{
			{s.Attitude.Real, s.Attitude.Imag, s.Attitude.Jmag, s.Attitude.Kmag},
			{target.Real, target.Imag, target.Jmag, target.Kmag},
			{s.Rate.X, s.Rate.Y, s.Rate.Z}, {s.Rate.X, s.Rate.Y, s.Rate.Z, s.Accel.X, s.Accel.Y, s.Accel.Z},
			{0, 0, -(u[0] + u[1] + u[2] + u[3]) / 4},
			{(u[1] + u[2] - u[0] - u[3]) / math.Sqrt(8), (u[0] + u[2] - u[1] - u[3]) / math.Sqrt(8), (u[0] + u[1] - u[2] - u[3]) / 4},
			{landed},
		} {
			data := binary.LittleEndian.AppendUint64(nil, boot+uint64(s.Time.Microseconds()))
			for _, v := range values {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v)))
			}
			if name := topics[id][0]; name != l.Without && (k%l.Every == 0 || name == "sensor_combined") {
				w.Data(uint16(id), data)
			}
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return Succeed(trace.Load(path, reader.Options{}))(t)
}

// HeaderOf returns the header of a flight of the x500.
func HeaderOf(t testing.TB) record.Header {
	return record.Header{Config: controller.Config{Airframe: Succeed(flight.BuiltIn("x500"))(t)}}
}

// Recorded returns the file that these ticks make.
func Recorded(t testing.TB, h record.Header, ticks []flight.Tick) []byte {
	t.Helper()
	var d bytes.Buffer
	h.Simulated = true
	recorder := Succeed(record.NewRecorder(&d, h))(t)
	for i := range ticks {
		recorder.Record(&ticks[i])
	}
	if err := recorder.Close(); err != nil {
		t.Fatal(err)
	}
	return d.Bytes()
}

// PublicLog returns the path of a file in the folder that FLIGHTCTL_LOGS names, or skips the test.
func PublicLog(t testing.TB, file string) string {
	t.Helper()
	folder := os.Getenv("FLIGHTCTL_LOGS")
	if folder == "" {
		t.Skip("FLIGHTCTL_LOGS does not name a folder of public logs")
	}
	return filepath.Join(folder, file)
}
