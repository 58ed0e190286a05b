package estimate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestASourceWhoseVelocityBeliesItsPositionIsSeenToWander(t *testing.T) {
	const dt = 0.008
	for bias, wanders := range map[float64]bool{0: false, 0.4: true} {
		navigation := NewNavigation(dt, true)
		for tick := range 1500 {
			sin, cos := math.Sincos(float64(tick) * dt)
			state := flight.State{Position: r3.Vec{X: sin}, Velocity: r3.Vec{X: cos, Y: bias}, Valid: flight.HasNavigation | flight.HasAccel}
			if tick == 0 {
				navigation.Begin(&state)
			}
			navigation.Advance(dt, &state, r3.Vec{X: -sin}, r3.Vec{}, true)
		}
		if got := navigation.Wander(); got > 0.2 != wanders {
			t.Errorf("with a velocity %g m/s off, the position wanders by %.2f m", bias, got)
		}
	}
}
