package trajectory

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// raceGrowth, s, is how long a race takes to reach its full size.
const raceGrowth = 6

// race is a sum of sines on each world axis.
type race [3][]sine

// Lap repeats a level figure eight, 16 m by 8 m, every 7 s, facing north. It dives by
// 2 m into each turn, peaks at 10 m/s, and tilts by nearly 60° in still air.
func Lap() Trajectory {
	const rate = 2 * math.Pi / 7 // rad/s
	return race{{{8, rate, 0}}, {{4, 2 * rate, 0}}, {{1, 2 * rate, math.Pi / 4}}}.fly
}

// Sprint wanders on a seeded path that never repeats, facing north. In its first
// minute it peaks at 8 to 12 m/s, and it stays within 3 m of its height.
func Sprint(seed uint64) Trajectory {
	const (
		stream       = 0x72616365 // keeps the path apart from whatever else uses the seed
		least        = 8          // m/s
		most         = 12         // m/s
		scannedTime  = time.Minute
		scanStep     = 50 * time.Millisecond
		heightOfEach = 0.9 // m
	)
	random := rand.New(rand.NewPCG(seed, stream))
	var path race
	for axis := range path {
		// One sine in each band, all of one speed, gives both long runs and sharp turns.
		for _, band := range []float64{0.35, 0.7, 1.3} { // rad/s
			frequency := band * (1 + 0.4*random.Float64())
			path[axis] = append(path[axis], sine{1 / frequency, frequency, 2 * math.Pi * random.Float64()})
		}
	}
	down := path[2]
	for i := range down {
		down[i].amplitude = heightOfEach
	}
	var peak float64
	for t := time.Duration(0); t < scannedTime; t += scanStep {
		peak = max(peak, flight.Length(flight.Horizontal(path.fly(t).Velocity)))
	}
	// The climb rate adds under 0.6 m/s to the speed.
	scale := (least + (most-least-0.6)*random.Float64()) / peak
	for _, sines := range path[:2] {
		for i := range sines {
			sines[i].amplitude *= scale
		}
	}
	return path.fly
}

func (r race) fly(at time.Duration) flight.Setpoint {
	t := at.Seconds()
	var axes [3]jet
	for axis, sines := range r {
		for _, s := range sines {
			axes[axis] = axes[axis].add(s.at(t))
		}
		if t < raceGrowth {
			axes[axis] = axes[axis].mul(step(t, raceGrowth))
		}
	}
	sp := positionSetpoint(axes[0], axes[1], axes[2])
	sp.Aerobatic = true // it tilts beyond any limit that suits ordinary flight
	return sp
}
