package offboard

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestHeadingGaugeTellsATurnFromVibration(t *testing.T) {
	const dt = 0.02 // s, as on the slowest link
	for name, c := range map[string]struct{ headingDeg, swing, vibration, tone float64 }{
		"wrong heading":     {headingDeg: 60, swing: 3, vibration: 1},
		"right heading":     {swing: 3, vibration: 1},
		"aliased vibration": {swing: 0.7, vibration: 6},
		"some vibration":    {swing: 1.2, vibration: 2},
		"a folded tone":     {swing: 1.4, vibration: 1.5, tone: 0.6},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		var estimator headingErrorEstimator
		var got, uncertainty float64
		var alarm conditionTimer
		for at := 0.0; at < 300; at += dt {
			sin, cos := math.Sincos(2 * at)
			got, uncertainty = estimator.measure(dt, &flight.State{
				Attitude: flight.FromEuler(0, 0, c.headingDeg*flight.Degree), Valid: flight.HasAccel | flight.HasNavigation,
				Velocity: flight.FromEuler(0, 0, c.headingDeg*flight.Degree).ToWorld(r3.Vec{X: c.swing * sin / 2}), // it follows the accelerometer
				Accel:    r3.Vec{X: c.swing*cos + c.vibration*rng.NormFloat64(), Y: c.tone*cos + c.vibration*rng.NormFloat64()},
			}, r3.Vec{X: -c.swing * cos / 4})
			if held := alarm.time(time.Duration(at*float64(time.Second)), got-uncertainty > badHeading); held > confirmTime && c.headingDeg == 0 {
				t.Fatalf("%s: at %.1f s it reads %.0f°", name, at, got/flight.Degree)
			}
		}
		if c.headingDeg != 0 && (math.Abs(got/flight.Degree-c.headingDeg) > 10 || got-uncertainty < wrongHeading) {
			t.Errorf("%s: it reads %.0f°", name, got/flight.Degree)
		}
	}
}
