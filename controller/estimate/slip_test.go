package estimate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestNavigationMendsAVelocityThatThePositionContradicts(t *testing.T) {
	const dt, speed = 0.004, 2 // s, m/s
	for _, wrong := range []float64{0, 0.3} {
		n := NewNavigation(dt, true)
		s := flight.State{Velocity: r3.Vec{X: speed + wrong}, Valid: flight.HasNavigation | flight.HasAccel}
		n.Begin(&s)
		for range int(8 / dt) {
			s.Position.X += speed * dt
			n.Advance(dt, &s, r3.Vec{}, r3.Vec{}, true)
		}
		if got := n.Velocity().X; math.Abs(got-speed) > 0.05 || (n.Wander() > 0.05) != (wrong > 0) {
			t.Errorf("a velocity that is %g m/s wrong: %.2f m/s, and a wander of %.3f m", wrong, got, n.Wander())
		}
	}
}
