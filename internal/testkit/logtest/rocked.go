package logtest

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/internal/ulog"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim"
)

// ParametersOf returns those of a PX4 that is set up as an airframe says.
func ParametersOf(a *flight.Airframe) map[string]float64 {
	r := &a.Rotors
	values := px4loop.Default().Parameters()
	for name, value := range a.Autopilot.OrDefault().Parameters(r.Count) {
		values[name] = value
	}
	values[px4.RotorCount] = float64(r.Count)
	for i, at := range r.Positions[:r.Count] {
		for field, value := range map[string]float64{"PX": at[0], "PY": at[1], "PZ": at[2], "KM": 0.05 * r.Spins[i]} {
			values[fmt.Sprintf("CA_ROTOR%d_%s", i, field)] = value
		}
	}
	return values
}

// Rocked flies a vehicle under PX4's loops, as a pilot who rocks it by an angle, rad, and climbs in
// Altitude mode. It returns the path of a log at 250 Hz, which lacks the parameters.
func Rocked(t testing.TB, world sim.Config, angle float64, duration time.Duration) string {
	t.Helper()
	const (
		height = 300 // m
		boot   = 5e6 // µs
		climb  = 5   // m/s, per radian of the angle
	)
	a := &world.Airframe
	world.Period, world.Delay, world.Start.Height, world.Flaws.Slew, world.Flaws.AttitudeLag = flight.DefaultPeriod, 0, height, 0, 0
	vehicle, gains := Succeed(sim.New(world))(t), px4loop.From(ParametersOf(a))
	rateLoop := Succeed(sim.NewRateLoop(sim.RateLoopConfig{Rotors: a.Rotors, Autopilot: a.Autopilot}))(t)
	sticks, hover := rockingSticks(angle, world.Seed), flight.ThrustCurve(a.Autopilot.ThrustCurve, a.HoverSpeed())

	path := filepath.Join(t.TempDir(), "px4.ulg")
	file := Succeed(os.Create(path))(t)
	defer file.Close()
	w := ulog.NewWriter(file, boot)
	w.Info("sys_name", "PX4")
	w.Parameter("MAV_TYPE", 2)
	topics := [][2]string{
		{"vehicle_attitude", "float[4] q"}, {"sensor_combined", "float[3] gyro_rad;float[3] accelerometer_m_s2"},
		{"vehicle_local_position", "float x;float y;float z;float vx;float vy;float vz"},
		{"actuator_motors", fmt.Sprintf("float[%d] control", a.Rotors.Count)}, {"vehicle_land_detected", "float landed"},
	}
	for _, topic := range topics {
		w.Define(topic[0], []string{"uint64_t timestamp", topic[1]})
	}
	for _, topic := range topics {
		w.Subscribe(topic[0])
	}
	var loop px4loop.Position
	var data []byte
	for vehicle.Time() < duration {
		s, goal := vehicle.Sense(), px4loop.Free()
		goal.Velocity.Z = climb * angle * math.Sin(climbTempo*s.Time.Seconds())
		thrust := loop.Step(&gains, world.Period.Seconds(), &goal, r3.Vec{}, vehicle.Truth().Velocity, hover)
		speeds := rateLoop.Step(gains.Rate(s.Attitude, sticks(s.Time).Attitude, 0), flight.Length(thrust), s.Rate, false)
		vehicle.Step(speeds)
		for i, speed := range speeds {
			speeds[i] = flight.ThrustCurve(a.Autopilot.ThrustCurve, speed)
		}
		for id, values := range [][]float64{
			{s.Attitude.Real, s.Attitude.Imag, s.Attitude.Jmag, s.Attitude.Kmag}, {s.Rate.X, s.Rate.Y, s.Rate.Z, s.Accel.X, s.Accel.Y, s.Accel.Z},
			{s.Position.X, s.Position.Y, s.Position.Z, s.Velocity.X, s.Velocity.Y, s.Velocity.Z}, speeds[:a.Rotors.Count], {0},
		} {
			data = binary.LittleEndian.AppendUint64(data[:0], boot+uint64(s.Time.Microseconds()))
			for _, v := range values {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v)))
			}
			w.Data(uint16(id), data)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return path
}

// Rocking is the flight of [Rocked] as setpoints, for a real PX4.
func Rocking(angle float64, seed uint64) trajectory.Trajectory {
	const height = 0.6 // m: half of each climb
	sticks := rockingSticks(angle, seed)
	return func(now time.Duration) flight.Setpoint {
		sp := sticks(now)
		sin, cos := math.Sincos(climbTempo * now.Seconds())
		sp.Position.Z, sp.Velocity.Z = height*(cos-1), -height*climbTempo*sin
		return sp
	}
}

const climbTempo = 2.5 // rad/s

func rockingSticks(angle float64, seed uint64) trajectory.Trajectory {
	return trajectory.MultiSine(1.2, angle, 1.5*angle, seed)
}
