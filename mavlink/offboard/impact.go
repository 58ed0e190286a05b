package offboard

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// crashSpeed is well over any landing's, m/s. By default PX4 descends at no more than 1.5.
const crashSpeed = 2.5

// impactDetector notices a vehicle that meets the ground, or anything else, at speed.
type impactDetector struct {
	speed float64 // m/s, of the impact; zero if there has been none

	deltaV   r3.Vec  // m/s, world: the recent change of velocity that no thrust explains
	airSpeed float64 // m/s, true, when it was last in the air
}

// update takes a sample, and the share of a hover's throttle that is commanded, or zero if that is not known.
func (w *impactDetector) update(dt float64, s *flight.State, throttle float64) {
	const (
		memory  = 0.15 // s: longer than legs take to stop a vehicle
		slack   = 1    // weights, for the air and the motors' lag
		unknown = 6    // weights: the most thrust that a vehicle has
	)
	if !s.Valid.Has(flight.HasAccel) || dt > estimate.LongGap {
		return
	}
	// Thrust grows as the throttle's square at most.
	most := slack + max(1, throttle*throttle)
	if throttle == 0 {
		most = unknown
	}
	excess := s.Attitude.ToWorld(r3.Sub(s.Accel, flight.Shorten(s.Accel, most*flight.Gravity)))
	w.deltaV = flight.AddScaled(r3.Scale(1-filter.Approach(dt, memory), w.deltaV), dt, excess)
	if deltaV := flight.Length(w.deltaV); deltaV > crashSpeed && w.speed == 0 {
		w.speed = max(deltaV, w.airSpeed)
	}
}

// truth takes a simulator's, which is exact.
func (w *impactDetector) truth(t *flight.Truth) {
	if !t.Grounded {
		w.airSpeed = flight.Length(t.Velocity)
	} else if w.airSpeed > crashSpeed && w.speed == 0 {
		w.speed = w.airSpeed
	}
}
