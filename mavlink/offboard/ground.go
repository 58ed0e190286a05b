package offboard

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// parking notices a vehicle that stands disarmed, as it may for days under a service.
type parking struct {
	begun bool
	since time.Duration
	place r3.Vec // m, world
}

// parked is false for the first moments in each place, so that the controller
// knows where the vehicle is, should it be armed straight into Offboard.
func (p *parking) parked(s *flight.State) bool {
	const (
		moments = time.Second
		carried = 3 // m: more than a satellite fix wanders
	)
	moved := s.Valid.Has(flight.HasNavigation) && r3.Norm(r3.Sub(s.Position, p.place)) > carried
	if !p.begun || moved || s.Authority != flight.Disarmed {
		*p = parking{begun: true, since: s.Time, place: s.Position}
	}
	return s.Time-p.since > moments
}

// touchdown feels for the ground: the vehicle stands still, above a setpoint
// that goes on sinking, on less thrust than would carry it. It uses no height,
// since that drifts, and not PX4's flag, which needs the throttle cut first.
type touchdown struct {
	hover   float64 // throttle, before the ground began to take weight
	holding bool
	since   time.Duration
}

// felt takes how far the vehicle is below its setpoint, m.
func (d *touchdown) felt(s *flight.State, below, throttle float64) bool {
	const (
		still    = 0.25 // m/s
		heldUp   = 0.2  // m
		unloaded = 0.8  // of the hover's throttle
		// On the ground, a drifting estimate can go on sinking. So slow a descent on so little thrust is no flight.
		slow, carried = 0.8, 0.55 // m/s, and of the hover's throttle
		certain       = 300 * time.Millisecond
	)
	speed := math.Abs(s.Velocity.Z)
	holds := below < -heldUp && (speed < still && throttle < unloaded*d.hover || speed < slow && throttle < carried*d.hover)
	if holds && !d.holding {
		d.since = s.Time
	}
	d.holding = holds
	return holds && s.Time-d.since >= certain
}
