package sim

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

func TestAPayloadChangesMassCentreAndInertiaWithoutAJump(t *testing.T) {
	cfg := hovering(t)
	mass, load := cfg.Airframe.Mass, 0.15*cfg.Airframe.Mass
	cfg.Faults = []Fault{{At: time.Second, Payload: Payload{Mass: load, Position: r3.Vec{X: 0.1}}}}
	v := start(t, cfg)
	hover := v.Truth().Motors
	v.hold(hover, time.Second-tick)
	near(t, "mass before", v.plant.mass, mass, 0)
	v.Step(hover)
	nearVec(t, "position", v.Truth().Position, r3.Vec{Z: -1000}, 1e-9)

	centre := 0.1 * load / (mass + load)
	pitchInertia := cfg.Airframe.Inertia[1] + mass*centre*centre + load*(0.1-centre)*(0.1-centre)
	nearVec(t, "angular acceleration", v.accel.angular, r3.Vec{Y: -mass * flight.Gravity * centre / pitchInertia}, 1e-9)
	near(t, "sinking", v.accel.linear.Z, flight.Gravity*load/(mass+load), 1e-9)
}

func TestTheInertiaTensorInverts(t *testing.T) {
	p := start(t, hovering(t)).plant
	p.load(Payload{Mass: 1, Position: r3.Vec{X: 0.1, Y: 0.2, Z: -0.3}})
	v := r3.Vec{X: 1, Y: -2, Z: 3}
	nearVec(t, "J⁻¹Jv", p.inverse.times(p.inertia.times(v)), v, 1e-12)

	// A point mass adds nothing about the line through it.
	axis := r3.Unit(r3.Vec{X: 1, Y: 2, Z: -3})
	near(t, "inertia about that line", r3.Dot(axis, p.inertia.times(axis)), r3.Dot(axis, hovering(t).Airframe.Inertia.Times(axis)), 1e-12)
}

func TestFaultsHappenInOrderAndAddUp(t *testing.T) {
	cfg := hovering(t)
	cfg.Faults = []Fault{{At: time.Hour, ThrustLoss: [flight.MaxRotors]float64{1}}, {At: tick, ThrustLoss: [flight.MaxRotors]float64{2: 0.1}}, {At: tick, ThrustLoss: [flight.MaxRotors]float64{2: 1.0 / 9}}}
	v := start(t, cfg)
	v.Step(v.Truth().Motors)
	lost := 0.2 * cfg.Airframe.Weight() / 4
	want := cfg.Airframe.Inertia.Divide(r3.Vec{X: -0.174 * lost, Y: -0.174 * lost, Z: 0.016 * lost})
	nearVec(t, "angular acceleration with the front left rotor 20% down", v.accel.angular, want, 1e-9)
}

// spread returns the deviation of each sensor's x over a hover.
func spread(t *testing.T, cfg Config) Noise {
	v := start(t, cfg)
	var series [5][]float64
	for hover := v.Truth().Motors; v.Time() < 20*time.Second; v.Step(hover) {
		s := v.Sense()
		for i, x := range []float64{s.Rate.X, s.Accel.X, s.Attitude.Log().X, s.Velocity.X, s.Position.X} {
			series[i] = append(series[i], x)
		}
	}
	deviation := func(i int) float64 { return stat.StdDev(series[i], nil) }
	return Noise{deviation(0), deviation(1), deviation(2), deviation(3), deviation(4)}
}

func TestSensorsHaveTheBenchmarksNoise(t *testing.T) {
	cfg := hovering(t)
	cfg.Noise = nil
	got := spread(t, cfg)
	near(t, "gyro", got.Gyro/0.01, 1, 0.04)
	near(t, "accelerometer", got.Accel/0.15, 1, 0.04)
	near(t, "attitude", got.Attitude/0.0005, 1, 0.04)
	near(t, "velocity", got.Velocity/0.03, 1, 0.04)
	near(t, "position", got.Position/0.005, 1, 0.04)
}

func TestGyroBiasAndAttitudeLag(t *testing.T) {
	cfg := hovering(t)
	cfg.Airframe.Aero = flight.Aero{}
	bias := r3.Vec{X: 0.01, Y: -0.02}
	cfg.Faults = []Fault{{GyroBias: bias, AttitudeLag: 15 * time.Millisecond}, {AttitudeLag: 5 * time.Millisecond}}
	v := start(t, cfg)
	v.throw(r3.Vec{}, r3.Vec{Z: 2})
	v.hold(v.Truth().Motors, 5*time.Second)
	nearVec(t, "bias", r3.Sub(v.Sense().Rate, v.Truth().Rate), bias, 1e-12)
	nearVec(t, "lag in a turn", v.Sense().Attitude.To(v.Truth().Attitude).Log(), r3.Vec{Z: 2 * 0.02}, 1e-4)
}

func TestRandomisedPlantsFillTheirRanges(t *testing.T) {
	cfg := hovering(t)
	ranges := []struct {
		name      string
		of        func(*flight.Airframe) float64
		low, high float64
	}{
		{"mass", func(a *flight.Airframe) float64 { return a.Mass }, 0.75, 1.13},
		{"inertia", func(a *flight.Airframe) float64 { return a.Inertia[0] }, 0.6, 1.4},
		{"yaw inertia", func(a *flight.Airframe) float64 { return a.Inertia[2] }, 0.6, 1.4},
		{"lag", func(a *flight.Airframe) float64 { return a.Rotors.LagDown }, 0.5, 2},
		{"flapping", func(a *flight.Airframe) float64 { return a.Aero.Flapping }, 1 / 1.5, 1.5},
		{"body drag", func(a *flight.Airframe) float64 { return a.Aero.BodyDrag[2] }, 1 / 1.5, 1.5},
	}
	for _, r := range ranges {
		low, high := math.Inf(1), 0.0
		for cfg.Seed = range uint64(1000) {
			drawn := Randomise(cfg)
			if err := drawn.complete(); err != nil {
				t.Fatal(err)
			}
			ratio := r.of(&drawn.Airframe) / r.of(&cfg.Airframe)
			low, high = min(low, ratio), max(high, ratio)
		}
		near(t, "least "+r.name, low, r.low+0.015, 0.015)
		near(t, "most "+r.name, high, r.high-0.015, 0.015)
	}
}
