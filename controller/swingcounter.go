package controller

import (
	"math"

	"github.com/flightctl/flightctl/controller/filter"
)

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
		overdue      = 4     // swings' lengths, after which a signal that only creeps has stopped
		enough       = 4     // swings, which is two periods
	)
	c.value += filter.Approach(dt, vibrationLag) * (value - c.value)
	c.since += dt
	if c.rising == (c.value > c.extreme) {
		c.extreme, c.reached = c.value, c.since
	}
	if math.Abs(c.value-c.extreme) < harmful {
		if c.since > c.reached+min(slowestSwing, c.duration) || c.since > overdue*c.duration {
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
	const (
		while = 0.8 // s
		large = 7   // times what is harmful, from peak to peak
	)
	return float64(c.swings)*c.duration > while || c.size > large*harmful
}
