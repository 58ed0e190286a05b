package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// harmWatch looks for signs that a law makes the flight worse. It sees only what
// goes into and comes out of the loops, so it serves every law.
type harmWatch struct {
	attitude, rate   [3]swingCounter
	lean, correction [2]swingCounter
	commanded        float64 // rad/s: the recent peak of the target's rate
	ringing          bool    // the oscillation is of the attitude loop, and fast
	gusts            gusts
	saturated        float64 // share of the last second

	disturbance, prediction filter.SmoothedVec // rad/s², filtered alike
	without, with           float64            // mean square of the disturbance, and of what the prediction left
	attitudeError           float64            // mean square, rad²
	tiltError               float64            // the same of roll and pitch, over a longer time
}

// Swings smaller than these harm nothing, whatever their cause. They are well
// above what the strongest vibration and gusts give a calm loop.
const (
	harmfulTilt = 3 * flight.Degree
	harmfulYaw  = 8 * flight.Degree
	harmfulRate = 0.5 // rad/s
	harmfulLean = 2   // m/s², or 12°

	// wildTilt, RMS, is out of control, though a swing that saturates the motors may have no rhythm to count.
	wildTilt = 12 * flight.Degree
)

// usualSwing is what the gusts would do on the calm gains. A small vehicle is thrown about by
// degrees under any law, at times with a rhythm, and a fade would only make that worse.
type usualSwing struct {
	tilt, rate, lean float64 // rad, rad/s and m/s²
}

// gusts measures the disturbance that is too slow to be the echo of an oscillation.
type gusts struct {
	steady        r3.Vec  // rad/s², body
	moment, force float64 // mean squares, without the steady part
}

func (h *harmWatch) usual(s *Situation, est *estimator, calm *law.AxisGains) usualSwing {
	const steadyLag, memory = 1, 2 // s
	g, survey := &h.gusts, &est.survey
	if s.Learn {
		share, moment := filter.Approach(s.Step, memory), h.disturbance.Value()
		g.steady = flight.Toward(g.steady, moment, filter.Approach(s.Step, steadyLag))
		g.moment += share * (r3.Norm2(flight.Horizontal(r3.Sub(moment, g.steady))) - g.moment)
		g.force += share * (r3.Norm2(flight.Horizontal(r3.Sub(s.ForceEstimate, est.forceTrim))) - g.force)
	}
	drive := math.Sqrt(g.moment) / est.model.Gain[0]
	return usualSwing{drive / calm.Attitude, drive / (calm.Rate + survey.Plant.RateLoop.P[0]), math.Sqrt(g.force)}
}

// observe takes what the law holds against the disturbance, whether or not it is being applied.
func (h *harmWatch) observe(s *Situation, feedback r3.Vec, usual usualSwing, correction r3.Vec, saturated bool) flight.Reason {
	dt, oscillating := s.Step, false
	// A target that swings leaves an error that swings with it, which is no instability.
	const release, following, lagging = 2, 0.4, 0.2 // s; of the target's rate; s of it
	const slam = 0.6                                // of a correction's limit
	h.commanded = max(flight.Length(s.TargetRate), h.commanded*(1-filter.Approach(dt, release)))
	rates := flight.AxesOf(s.RateError)
	h.ringing = false
	for axis, miss := range flight.AxesOf(s.AttitudeError) {
		harmful := [...]float64{harmfulTilt + usual.tilt, harmfulTilt + usual.tilt, harmfulYaw}[axis]
		oscillating = h.attitude[axis].count(dt, miss, harmful+lagging*h.commanded) || oscillating
		swinging := h.rate[axis].count(dt, rates[axis], harmfulRate+usual.rate+following*h.commanded)
		h.ringing = h.ringing || swinging && h.rate[axis].lasts(harmfulRate+usual.rate)
	}
	for axis := range h.lean {
		oscillating = h.lean[axis].count(dt, flight.AxesOf(feedback)[axis], harmfulLean+usual.lean) || oscillating
		// A correction that slams from limit to limit wears the motors, even if it is too fast to move the vehicle.
		slamming := h.correction[axis].count(dt, flight.AxesOf(correction)[axis], slam*s.MomentLimit[axis])
		h.ringing = h.ringing || slamming && h.correction[axis].lasts(s.MomentLimit[axis])
	}

	const memory = 1 // s
	share := filter.Approach(dt, memory)
	h.saturated -= share * h.saturated
	if saturated {
		h.saturated += share
	}
	if s.Learn {
		const foreseeable = 12 // rad/s: no law cancels a disturbance that is faster
		slow := filter.NewSecondOrder(dt, foreseeable, filter.Butterworth)
		h.disturbance.Follow(slow, s.MomentResidual)
		h.prediction.Follow(slow, r3.Scale(-1, correction))
		h.attitudeError += share * (r3.Norm2(s.AttitudeError) - h.attitudeError)
		h.tiltError += filter.Approach(dt, giveUpTime) * (min(r3.Norm2(flight.Horizontal(s.AttitudeError)), 4*wildTilt*wildTilt) - h.tiltError)
		h.without += share * (r3.Norm2(h.disturbance.Value()) - h.without)
		h.with += share * (r3.Norm2(r3.Sub(h.disturbance.Value(), h.prediction.Value())) - h.with)
	}

	// A smaller miss is not worth the fade, nor one that leaves the attitude right:
	// a correction may rightly hold more than the disturbance.
	const lasting, worse, harmless = 0.8, 1.5, 2 // of the time; times the disturbance's power; rad/s²
	switch {
	case s.Setpoint.Aerobatic:
		h.attitude, h.rate, h.lean = [3]swingCounter{}, [3]swingCounter{}, [2]swingCounter{}
	case oscillating || h.ringing:
		return flight.Oscillation
	case h.saturated > lasting:
		return flight.Saturation
	case h.with > worse*h.without+harmless*harmless && h.attitudeError > harmfulTilt*harmfulTilt:
		return flight.PoorPrediction
	}
	return flight.NoReason
}

// swingCounter counts the swings of a signal that do not die away. After a gust or a
// step each swing is smaller than the last, and noise has no rhythm. Instability has both.
type swingCounter struct {
	value   float64 // low-passed against vibration
	extreme float64 // the furthest that it has gone in its present direction
	turned  float64 // where it last turned
	rising  bool

	since, reached float64 // s since that turn, and at the extreme
	size, duration float64 // of the last swing
	swings         int
}

func (c *swingCounter) count(dt, value, harmful float64) (oscillating bool) {
	const (
		vibrationLag = 0.012 // s
		slowestSwing = 1.5   // s
		dying        = 0.85  // a swing this much of the last is dying away fast enough
		rhythm       = 1.5   // the most by which two swings differ in length
		enough       = 4     // swings, which is two periods
	)
	c.value += filter.Approach(dt, vibrationLag) * (value - c.value)
	c.since += dt
	if c.rising == (c.value > c.extreme) {
		c.extreme, c.reached = c.value, c.since
	}
	if math.Abs(c.value-c.extreme) < harmful {
		if c.since > c.reached+min(slowestSwing, c.duration) {
			c.swings = 0
		}
		return c.swings >= enough
	}
	size, duration := math.Abs(c.extreme-c.turned), c.reached
	steady := size > dying*c.size && duration < rhythm*c.duration+dt && c.duration < rhythm*duration+dt
	switch {
	case size < 2*harmful || duration > slowestSwing:
		c.swings = 0
	case steady || c.swings >= enough && size > c.size/2:
		c.swings++
	default:
		c.swings = 1
	}
	c.turned, c.extreme, c.rising, c.size, c.duration = c.extreme, c.value, !c.rising, size, duration
	c.since -= c.reached
	c.reached = c.since
	return c.swings >= enough
}

// lasts reports whether the swings have gone on for a while, or are large. A quick loop may ring through several small ones after one gust.
func (c *swingCounter) lasts(harmful float64) bool {
	const while, large = 0.8, 7 // s; and times what is harmful, from peak to peak
	return float64(c.swings)*c.duration > while || c.size > large*harmful
}
