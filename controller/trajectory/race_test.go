package trajectory

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestRacesAreFastAndFlyable(t *testing.T) {
	races := []Trajectory{Lap()}
	for seed := range uint64(30) {
		races = append(races, Sprint(seed))
	}
	for i, race := range races {
		var speed, height, fall, load float64
		for at := time.Duration(0); at < time.Minute; at += 40 * time.Millisecond {
			sp := race(at)
			speed, height, fall = max(speed, flight.Length(sp.Velocity)), max(height, math.Abs(sp.Position.Z)), max(fall, sp.Accel.Z)
			load = max(load, flight.Length(r3.Sub(sp.Accel, r3.Vec{Z: flight.Gravity}))/flight.Gravity)
		}
		if speed < 8 || speed > 12 || height > 3 || fall > 0.5*flight.Gravity || load > 2.3 || race(0).Velocity != (r3.Vec{}) {
			t.Errorf("race %d: %.1f m/s, %.1f m of height, %.1f m/s² downwards, %.1f g", i, speed, height, fall, load)
		}
	}
	if lap := Lap(); flight.Length(r3.Sub(lap(10*time.Second).Position, lap(17*time.Second).Position)) > 1e-9 {
		t.Error("a lap does not repeat")
	}
}
