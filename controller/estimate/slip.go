package estimate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// slip measures how fast an autopilot's position moves beyond its own velocity. Its estimator
// takes an error of the tilt for motion, and corrects the position for that sooner than the velocity.
type slip struct {
	gap      r3.Vec  // m, horizontal: the position less the velocity's integral, as far as that is not yet in speed
	speed    r3.Vec  // m/s
	square   float64 // its mean square
	position r3.Vec  // m, of the last sample
}

func (l *slip) add(dt float64, s *flight.State) {
	const (
		lag    = 0.7 // s, of each of two filters
		memory = 5   // s
	)
	if s.Valid.Has(flight.HasPosition | flight.HasVelocity) {
		l.gap = r3.Add(l.gap, flight.Horizontal(flight.AddScaled(r3.Sub(s.Position, l.position), -dt, s.Velocity)))
	}
	share := filter.Approach(dt, lag)
	l.position, l.gap = s.Position, r3.Scale(1-share, l.gap)
	l.speed = flight.Toward(l.speed, r3.Scale(1/lag, l.gap), share)
	l.square += filter.Approach(dt, memory) * (r3.Norm2(l.speed) - l.square)
}

// wander returns the variance, m², of the position that slips by before the slip has been measured.
func (l *slip) wander() float64 {
	const (
		unmended = 0.6  // s for which a slip goes unmeasured
		usual    = 0.05 // m/s: the noise of a sound estimate
	)
	return unmended * unmended * max(0, l.square-usual*usual)
}
