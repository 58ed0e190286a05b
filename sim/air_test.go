package sim

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

var north = r3.Vec{X: 1}

// steady returns a flow at a time, in a free wind, without its eddies.
func steady(f Flow, wind r3.Vec, at time.Duration) *flow {
	built := newFlow(f, r3.Vec{}, wind)
	built.advance(at, wind, flowStream.random(1))
	built.eddy = r3.Vec{}
	return &built
}

func TestAFansJetKeepsItsMomentumAsItSpreads(t *testing.T) {
	f := steady(Flow{Width: 0.5, Direction: north, Speed: 8}, r3.Vec{}, time.Minute)
	flux := func(x float64) (sum float64) {
		const dr = 0.002
		for r := dr / 2; r < 20; r += dr {
			sum += r3.Norm2(f.at(r3.Vec{X: x, Y: r})) * 2 * math.Pi * r * dr
		}
		return sum
	}
	near(t, "momentum at 12 m, over that at 1 m", flux(12)/flux(1), 1, 0.001)
	near(t, "speed in the core", f.at(r3.Vec{X: 1}).X, 8, 1e-9)
	near(t, "speed at the half-width", f.at(r3.Vec{X: 10, Z: 10 * JetSpread}).X/f.at(r3.Vec{X: 10}).X, 0.5, 1e-9)
	near(t, "speed behind the fan", f.at(r3.Vec{X: -0.3}).X, 0, 0)
}

func TestATunnelIsEvenInsideAndTurbulentAtItsEdge(t *testing.T) {
	f, random := steady(Flow{Kind: Tunnel, Width: 2.85, Direction: north, Speed: 10}, r3.Vec{}, time.Minute), flowStream.random(1)
	for place, want := range map[r3.Vec][2]float64{{X: 5, Y: 1, Z: -1}: {10, 0.2}, {X: 5, Y: 1.425}: {5, 1.6}, {X: 5, Z: 1.9}: {0, 0}} {
		var speeds []float64
		for range 50000 {
			f.advance(time.Minute, r3.Vec{}, random)
			speeds = append(speeds, f.at(place).X)
		}
		mean, deviation := stat.MeanStdDev(speeds, nil)
		near(t, "mean", mean, want[0], 0.1)
		near(t, "turbulence", deviation, want[1], 0.05*want[1])
	}
}

func TestAWakeLiesDownwindOfItsBuildingAndRecovers(t *testing.T) {
	f := steady(Flow{Kind: Building, Width: 4}, r3.Vec{Y: 10}, time.Minute)
	for place, want := range map[r3.Vec]float64{
		{Y: 3, Z: 2}: -7, {Y: 4 * 4 * wakeLength, Z: 2}: -7.0 / 8, {Y: -3, Z: 2}: 0, {Y: 3, Z: -2}: 0, {X: 4, Y: 3, Z: 2}: 0,
	} {
		nearVec(t, "the wake", f.at(place), r3.Vec{Y: want}, 1e-9)
	}
}

func TestAFanIsSwitchedAndMoved(t *testing.T) {
	const s = time.Second
	fan := Flow{Width: 0.2, Direction: north, Speed: 8, On: 2 * s, Off: 20 * s, MoveBy: r3.Vec{Y: 4}, MoveAt: 10 * s, MoveOver: 2 * s}
	for _, c := range []struct {
		at         time.Duration
		east, want float64
	}{{s, 0, 0}, {5 * s / 2, 0, 4}, {5 * s, 0, 8}, {11 * s, 2, 8}, {15 * s, 4, 8}, {15 * s, 0, 0}, {21 * s, 4, 0}} {
		near(t, "speed at "+c.at.String(), steady(fan, r3.Vec{}, c.at).at(r3.Vec{X: 1, Y: c.east}).X, c.want, 0.001)
	}
}

func TestEachRotorMeetsItsOwnWind(t *testing.T) {
	cfg := hovering(t)
	hub := cfg.Airframe.Rotors.Positions[0].Vec() // front right
	cfg.Origin = r3.Vec{Z: -cfg.Start.Height}
	cfg.Flows = []Flow{{Position: r3.Add(hub, r3.Vec{Z: -0.3}), Width: 0.1, Direction: r3.Vec{Z: 1}, Speed: 6}}
	v := start(t, cfg)
	v.hold(v.Truth().Motors, 400*time.Millisecond)
	if truth := v.Truth(); truth.Rate.X < 0.02 || truth.Rate.Y > -0.02 || !flight.Between(truth.Wind.Z, 0.2, 1) {
		t.Errorf("a jet down on the front right rotor gave a rate of %.2g, and a mean wind of %.2g", truth.Rate, truth.Wind)
	}
}

func TestASurfaceAddsThrust(t *testing.T) {
	lift := func(radii float64, s Surface) flight.State {
		cfg := hovering(t)
		rotors := &cfg.Airframe.Rotors
		cfg.Start.Height = radii*rotorRadius(rotors) + rotors.Positions[0][2]
		cfg.Surfaces = []Surface{s}
		v := start(t, cfg)
		v.Step(v.Truth().Motors)
		return v.Sense()
	}
	near(t, "lift at two radii", -lift(2, Surface{Ground: true}).Accel.Z/flight.Gravity, 1/(1-fountainGain/64), 0.001)
	near(t, "lift at twenty", -lift(20, Surface{Ground: true}).Accel.Z/flight.Gravity, 1, 0.001)
	near(t, "lift under a table", -lift(2, Surface{Position: r3.Vec{Z: -1}}).Accel.Z/flight.Gravity, 1, 1e-9)
	if rate := lift(2, Surface{Position: r3.Vec{X: 1}, Width: 2}).Rate; rate.Y <= 0 {
		t.Errorf("with its nose over a table the rate is %.2g", rate)
	}
}
