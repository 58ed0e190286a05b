package estimate

import (
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Lift follows the thrust that the accelerometer feels, which shows whether the rotors have come up to speed.
type Lift struct {
	felt    float64 // m/s²
	earlier float64 // m/s²: the same, through a longer lag
	// spinningUp is the time, s, since rotors that were stopped got their first command. It is zero once they have answered it.
	spinningUp float64
}

// Stop says that the rotors are at rest.
func (l *Lift) Stop() { *l = Lift{spinningUp: 1e-9} }

// Add takes the specific force along the rotors' axis, m/s².
func (l *Lift) Add(dt, felt float64) {
	const (
		lag        = 0.04 // s
		longerLag  = 0.1  // s
		rising     = 1.1  // felt over earlier
		soonest    = 0.2  // s: behind a delay and a slew limit, nothing is felt before
		latest     = 0.6  // s
		mostOfLift = 0.7 * flight.Gravity
	)
	l.felt += filter.Approach(dt, lag) * (felt - l.felt)
	l.earlier += filter.Approach(dt, longerLag) * (l.felt - l.earlier)
	if l.spinningUp > 0 {
		l.spinningUp += dt
	}
	if l.felt > mostOfLift || l.spinningUp > latest || l.spinningUp > soonest && l.felt < rising*l.earlier {
		l.spinningUp = 0
	}
}

// Lifting reports whether the rotors are seen to turn. Until then a torque does far less than the model says.
func (l *Lift) Lifting() bool { return l.felt > flight.Gravity/2 }

// SpinningUp reports whether rotors that were stopped are still gathering speed. The thrust that is missing then says
// nothing of the mass. Nor does more throttle bring it sooner: motors that all move as fast as they may give no torque.
func (l *Lift) SpinningUp() bool { return l.spinningUp > 0 }
