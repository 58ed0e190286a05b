package trajectory

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// RoomLapTime is how long a lap of [RoomLap] takes.
const RoomLapTime = 12 * time.Second

// RoomLap repeats a figure eight, 6 m north by 3 m east by 0.6 m high, at up to 2.2 m/s, facing north.
func RoomLap() Trajectory {
	rate := 2 * math.Pi / RoomLapTime.Seconds()
	return gently(race{{{3, rate, 0}}, {{1.5, 2 * rate, 0}}, {{0.3, rate, 0}}})
}

// RoomWander fills 6 m north by 4 m east by 0.8 m high with a seeded path that never
// repeats, at about 1.4 m/s, facing north.
func RoomWander(seed uint64) Trajectory {
	const stream = 0x726f6f6d // keeps the path apart from whatever else uses the seed
	random := rand.New(rand.NewPCG(seed, stream))
	var path race
	for axis, size := range []float64{1.5, 1, 0.2} { // m
		for _, band := range []float64{0.4, 0.75} { // rad/s
			path[axis] = append(path[axis], sine{size, band * (1 + 0.4*random.Float64()), math.Pi * float64(random.IntN(2))})
		}
	}
	return gently(path)
}

// gently flies a path within the limits of ordinary flight.
func gently(path race) Trajectory {
	return func(t time.Duration) flight.Setpoint {
		sp := path.fly(t)
		sp.Aerobatic = false
		return sp
	}
}
