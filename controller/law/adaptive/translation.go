package adaptive

import (
	"math"
	"math/cmplx"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// translation designs one axis of the position loop in the frequency domain. With G the response of
// the thrust to its command, E the estimator's errors, and W the part of the force's estimate that
// is cancelled (a share at once and the rest through a lag), an outside force d moves the vehicle by
//
//	S·d/s²,   S = (1 − G·(W·(1 − E_f) − k_v·E_v − k_x·E_x)) / (1 + G·(k_v/s + k_x/s²))
//
// S is the sensitivity of the whole loop, the cancellation of the force included. What the estimator
// does not model, Δ, multiplies that loop, 1/S − 1. The design
// is the least error in gusts for which neither S nor that of k_v and k_x alone passes a peak.
type translation struct {
	peak float64 // setting

	shape  shape
	lag    float64 // s, of G
	normal normalEquations
}

// shape is a loop's gains over its lag, so that they follow a change of the lag at once.
type shape struct {
	velocity float64 // k_v times the lag
	position float64 // k_x over k_v²
	direct   float64 // the share of the force that is cancelled at once
}

var (
	firstShape = shape{0.35, 0.6, 0.35} // is safe on any estimator
	// Between these two, k_v and k_x alone are always stable.
	lowestShape       = shape{0.15, 0.3, 0.1}
	highestShape      = shape{0.7, 0.65, 1}
	conservativeShape = shape{0.35, 0.65, 0.1} // is the highest in still air
)

// restLag is that of W, over the loop's. At equal activity and margin, a share at once and the
// rest this slowly leave a half to a third of the error of any plain lag.
const restLag = 3

// gains returns k_x and k_v for a loop whose lag is so many seconds.
func (s shape) gains(lag float64) (position, velocity float64) {
	velocity = s.velocity / lag
	return s.position * velocity * velocity, velocity
}

// translationPlant is all of the loop but its gains.
type translationPlant struct {
	estimates *estimate.Estimates

	// Of a level axis, where the thrust turns with the attitude loop. Zero for the height.
	tilt     float64 // rad/s, of the filter before it
	attitude *[3]law.AxisGains
}

// lag returns the loop's, s.
func (p *translationPlant) lag() float64 {
	s := p.estimates
	if p.attitude == nil {
		// The collective is so quick that the estimator's lag counts as much.
		const slow = 2 // rad/s
		return p.motorLag() + s.Model.Delay + s.Plant.Period/2 + s.AgeStdDev + cmplx.Abs(s.Height.Errors(slow, s.PositionAge)[2])/slow
	}
	return law.TiltLag(p.tilt) + s.Model.Delay + s.AgeStdDev
}

// motorLag returns the collective's, s. A slew limit adds to it, since the collective gets only a part of that.
func (p *translationPlant) motorLag() float64 {
	const slewShare = 0.1
	return p.estimates.Model.Lag + slewShare*p.estimates.Plant.Slew
}

// respond returns G, E and Δ at a frequency, rad/s.
func (p *translationPlant) respond(frequency float64) (thrust complex128, errors [3]complex128, unmodelled complex128) {
	s := p.estimates
	// A fix is held for half a tick, and its age is uncertain.
	late := s.AgeStdDev + s.Plant.Period/2
	if p.attitude == nil {
		const steeper = 1.15 // the thrust curve's slope is not measured
		thrust = estimate.Over(cmplx.Rect(1, -frequency*max(0, s.Model.Delay-s.Plant.GyroLag)), complex(1, frequency*p.motorLag()))
		return thrust, s.Height.Errors(frequency, s.PositionAge), cmplx.Rect(steeper, -frequency*(late+s.DelayStdDev()))
	}
	x := frequency / p.tilt
	filters := complex(1, x/law.TiltRolloff) * complex(1-x*x, 2*law.TiltDamping*x)
	thrust = estimate.Over(p.tracking(0, frequency)+p.tracking(1, frequency), 2*filters)
	return thrust, s.Level.Errors(frequency, s.PositionAge), cmplx.Rect(1, -frequency*late)
}

// tracking returns the attitude about an axis over its target. The feed-forward inverts the actuators only to first order.
func (p *translationPlant) tracking(axis int, frequency float64) complex128 {
	plant, m, s := &p.estimates.Plant, &p.estimates.Model, complex(0, frequency)
	delay := max(0, m.Delay-plant.GyroLag) + plant.Period/2
	lead := estimate.Over(complex(0, (delay+m.Lag)*frequency), complex(1, frequency/p.tilt))
	forward := s * s * (1 + lead) * complex(1/m.Gain[axis], 0)
	if loop := &plant.RateLoop; plant.Inner {
		forward = estimate.Over(forward+s*s*complex(loop.D[axis], 0), complex(1, -loop.I[axis]/loop.P[axis]/frequency))
		forward += complex(loop.P[axis], 0) * s * complex(1, (delay-m.InnerDelay)*frequency)
	}
	forward *= cmplx.Rect(1, plant.GyroLag*frequency)
	feedback := respond(&p.attitude[axis], &point{frequency: frequency, warped: frequency}, plant.Period, false, nil)
	open := p.estimates.Respond(axis, frequency).Rate * complex(0, -1/frequency)
	return estimate.Over(open*(forward+feedback), 1+open*feedback)
}

func newTranslation(peak float64) translation {
	return translation{peak: peak, shape: firstShape}
}

// improve takes one damped Newton step on the logarithm of the error's variance, plus a barrier that rises steeply at the peak.
// It takes every step, with no test, so that the gains move smoothly. conservative is as in [tiltBandwidth].
func (t *translation) improve(p *translationPlant, conservative float64) {
	const (
		points  = 24
		lowest  = 0.05 // over the lag: below this the error no longer changes with frequency
		ratio   = 1.22 // from one frequency to the next
		damping = 12   // of the step, above the curvature of the error
		corner  = 0.3  // rad/s, of the gusts
	)
	lag := t.lag
	kx, kv := t.shape.gains(lag)
	direct := complex(t.shape.direct, 0)
	t.normal = normalEquations{}
	var variance term
	w := lowest / lag
	for i := range points {
		g, e, delta := p.respond(w)
		rest := estimate.Over(1, complex(1, w*restLag*lag))
		byVelocity, byPosition, byDirect := g*complex(kv, 0)*e[1], g*complex(kx, 0)*e[0], -g*(1-e[2])*direct*(1-rest)
		left := 1 - g*(1-e[2])*rest + byVelocity + byPosition + byDirect
		damped, sprung := g*complex(0, -kv/w), g*complex(-kx/(w*w), 0)
		closed := 1 + damped + sprung

		// The slopes along the logarithms of the shape, and then those of log|S| and log|1/closed|.
		ofLeft, ofSum := [3]complex128{byVelocity + 2*byPosition, byPosition, byDirect}, [3]complex128{damped + 2*sprung, sprung}
		actual := left + delta*(closed-left)
		perLeft, perActual, perClosed := estimate.Over(1, left), estimate.Over(1, actual), estimate.Over(1, closed)
		var ofWhole, ofClosed parameters
		for j := range ofLeft {
			ofWhole[j] = real(ofLeft[j]*perLeft - (ofLeft[j]+delta*(ofSum[j]-ofLeft[j]))*perActual)
			ofClosed[j] = -real(ofSum[j] * perClosed)
		}
		whole := norm2(left) / norm2(actual)
		t.addBarrier(whole, &ofWhole)
		t.addBarrier(1/norm2(closed), &ofClosed)

		// The power of a gust's force falls with the square of the frequency.
		width, square := w*(ratio-1), w*w
		if i == 0 {
			width = w
		}
		part := whole * width / (square * square * (square + corner*corner))
		variance.sum += part
		variance.add(part, &ofWhole)
		w *= ratio
	}
	t.normal.addSlope(2, new(variance.slope()))
	step, s := t.normal.solve(&parameters{}, damping), &t.shape
	s.velocity = flight.Clamp(s.velocity*math.Exp(step[0]), lowestShape.velocity, highestShape.velocity+conservative*(conservativeShape.velocity-highestShape.velocity))
	s.position = flight.Clamp(s.position*math.Exp(step[1]), lowestShape.position, highestShape.position)
	s.direct = flight.Clamp(s.direct*math.Exp(step[2]), lowestShape.direct, highestShape.direct+conservative*(conservativeShape.direct-highestShape.direct))
}

// addBarrier adds the barrier at one frequency. It takes the square of a sensitivity, and the slopes of the sensitivity's logarithm.
func (t *translation) addBarrier(square float64, slopes *parameters) {
	const (
		steepness = 32  // the barrier is the sensitivity over the peak to this power
		weight    = 4   // its slope at the peak, which is about that of the error
		faint     = 0.5 // of the peak's square, below which it is as good as zero
	)
	over := square / (t.peak * t.peak)
	if over < faint {
		return
	}
	slope := weight * math.Pow(min(over, 2), steepness/2)
	t.normal.addSquare(slope*steepness/2, 1.0/steepness, slopes)
}
