package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// harmWatch looks for signs that a correction makes the flight worse. It sees
// only what goes into and comes out of a law, so it serves them all.
type harmWatch struct {
	swings    [3]swingCounter
	saturated float64 // share of the last second

	planned [3]estimate.Response // the nominal actuators, driven by the feed-forward alone

	disturbance, prediction filter.SmoothedVec // rad/s², filtered alike
	without, with           float64            // mean square of the disturbance, and of what the prediction left
	astray                  float64            // mean square of the attitude error, rad²
}

// observe takes the law's correction, whether or not it is being applied.
func (h *harmWatch) observe(s *Situation, correction r3.Vec, saturated bool) flight.Reason {
	dt := s.Step
	oscillating := false
	for i, e := range flight.AxesOf(s.RateError) {
		oscillating = h.swings[i].count(dt, e) || oscillating
	}

	h.saturated -= filter.Approach(dt, 1) * h.saturated
	if saturated {
		h.saturated += filter.Approach(dt, 1)
	}

	late := h.shortfall(s)
	if s.Learn {
		slow, memory := filter.NewSecondOrder(dt, 12, 0.7), filter.Approach(dt, 1)
		h.disturbance.Follow(slow, r3.Add(s.MomentResidual, late))
		h.prediction.Follow(slow, r3.Scale(-1, correction))
		h.astray += memory * (r3.Norm2(s.AttitudeError) - h.astray)
		h.without += memory * (r3.Norm2(h.disturbance.Value()) - h.without)
		h.with += memory * (r3.Norm2(r3.Sub(h.disturbance.Value(), h.prediction.Value())) - h.with)
	}

	// A smaller miss is not worth the fade, nor one that leaves the attitude right:
	// a correction may rightly hold more than the disturbance.
	const harmless, right = 2, flight.Degree // rad/s², rad
	switch {
	case oscillating:
		return flight.Oscillation
	case h.saturated > 0.8:
		return flight.Saturation
	case h.with > 1.5*h.without+harmless*harmless && h.astray > right*right:
		return flight.PoorPrediction
	}
	return flight.NoReason
}

// shortfall returns by how much the feed-forward missed the target's acceleration
// over the last step, rad/s². A law may rightly make that up, so it counts as disturbance.
func (h *harmWatch) shortfall(s *Situation) r3.Vec {
	var given flight.Axes
	for i := range h.planned {
		given[i] = h.planned[i].Advance(s.Step, s.PlannedDrive[i], s.PlannedFeedback[i])
	}
	return r3.Sub(given.Vec(), s.Wanted)
}

// swingCounter counts how often in a row a rate error swings from side to side.
// A gust or a step in the setpoint swings it once or twice; instability does not stop.
type swingCounter struct {
	fast, slow float64 // rad/s: low-passed against vibration, and its mean
	side       float64
	since      float64 // s since the last swing
	swings     int
}

func (c *swingCounter) count(dt, rateError float64) (oscillating bool) {
	const (
		amplitude   = 0.3  // rad/s
		slowestHalf = 0.45 // s: half a period
		enough      = 7
	)
	c.fast += filter.Approach(dt, 0.012) * (rateError - c.fast)
	c.slow += filter.Approach(dt, 0.3) * (c.fast - c.slow)
	if c.since += dt; c.since > slowestHalf {
		c.swings = 0
	}
	if swing := c.fast - c.slow; math.Abs(swing) > amplitude && swing*c.side <= 0 {
		c.side, c.since = swing, 0
		c.swings++
	}
	return c.swings >= enough
}
