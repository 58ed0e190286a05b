package estimate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// PX4 reports the attitude as it is, and the rate behind the gyro's filter.
func TestALateGyroDoesNotBendTheAttitude(t *testing.T) {
	const dt, gyroLag, blend = 0.004, 0.01, 15
	const swing, frequency = 20 * flight.Degree, 3 // and rad/s
	roll := func(at float64) float64 { return swing * math.Sin(frequency*at) }
	sample := func(at float64) flight.State {
		return flight.State{Attitude: flight.FromEuler(roll(at), 0, 0), Rate: r3.Vec{X: swing * frequency * math.Cos(frequency*(at-gyroLag))}}
	}
	var a Attitude
	before, worst := sample(0), 0.0
	a.Begin(&before)
	for at := dt; at < 20; at += dt {
		now := sample(at)
		slip := r3.Vec{X: roll(at) - roll(at-dt) - dt*(before.Rate.X+now.Rate.X)/2}
		got := a.Correct(dt, &now, slip, blend, gyroLag, true)
		before = now
		if at > 15 {
			worst = max(worst, got.To(now.Attitude).Angle())
		}
	}
	// With the lag made up to first order only, it would be 0.11°.
	if worst > 0.04*flight.Degree {
		t.Errorf("it is up to %.3f° off", worst/flight.Degree)
	}
}
