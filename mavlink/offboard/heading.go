package offboard

import (
	"fmt"
	"math"
	"math/cmplx"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const (
	// badHeading is the error, rad, from which a stiff position loop swings ever wider. A position
	// that is later than PX4 was told looks the same on a curved path, and is as bad for our law.
	badHeading = 15 * flight.Degree
	// wrongHeading is the same for PX4's own loop.
	wrongHeading = 25 * flight.Degree
	// lostHeading is more than a late position can pass for.
	lostHeading = 40 * flight.Degree
	// minExcursion is how far the error must have taken the vehicle, m.
	minExcursion = 0.4
)

// headingMonitor notices a heading that stays wrong.
type headingMonitor struct {
	concern                     concern
	estimator                   headingErrorEstimator
	jumps                       resetDetector
	circling, turned, rejecting conditionTimer
}

// watch takes each good sample, raw and through an [estimate.Anchor], with the setpoint
// that is flown in the raw frame, or nil, and whether our own loops fly it rather than PX4's.
// A suspected error only stops our law. If it then holds under PX4's loops, no position can be held.
func (h *headingMonitor) watch(dt float64, v *px4.Vehicle, raw, continuous *flight.State, sent *flight.Setpoint, ours bool) {
	wrong, uncertainty := h.estimator.measure(dt, raw, continuous.Position)
	rejected, jumping := h.failsInnovations(v, raw, continuous), h.jumps.repeat(raw, r3.Sub(raw.Position, continuous.Position))
	holding := sent != nil && (sent.Hold == flight.HoldPosition || sent.Hold == flight.HoldStation)
	off := holding && flight.Length(flight.Horizontal(r3.Sub(raw.Position, sent.Position))) > minExcursion
	stiff, limit := holding && ours && sent.Hold == flight.HoldPosition, wrongHeading
	if stiff {
		limit = badHeading
	} else if h.concern.event > cleared {
		limit = lostHeading
	}
	var now concern
	switch circling := h.circling.time(raw.Time, wrong-uncertainty > limit) > confirmTime && off; {
	case !holding:
	case circling && stiff && wrong < lostHeading:
		now = fault(fmt.Sprintf("the motion is about %.0f° from what the IMU measures: check the heading, and the delay of the source of position", wrong/flight.Degree))
	case circling:
		now = danger(fmt.Sprintf("the heading is about %.0f° wrong, which makes position hold circle: check the compass", wrong/flight.Degree))
	case rejected:
		now = danger("the heading is probably wrong, since PX4 rejected or reset it and its position no longer fits the readings: check the compass")
	case jumping:
		now = fault("the position estimate keeps jumping: check the heading, and the source of position and its delay")
	}
	h.concern = h.concern.or(now)
}

// failsInnovations reports whether the position estimate fails its innovation checks soon
// after trouble with the heading. The estimate then hides the vehicle's true motion.
func (h *headingMonitor) failsInnovations(v *px4.Vehicle, raw, continuous *flight.State) bool {
	const (
		lately    = 30 * time.Second
		highRatio = 0.35 // a healthy estimate stays well under this
	)
	ratio, headingRejected := v.TestRatio(lately)
	turned := h.turned.time(raw.Time, continuous.Attitude.To(raw.Attitude).Angle() > wrongHeading) // by resets
	suspect := ratio > 1 && headingRejected || ratio > highRatio && turned > 0 && turned < lately
	return h.rejecting.time(raw.Time, suspect) > confirmTime
}

// headingErrorEstimator measures the error of the estimated heading. That turns the
// measured acceleration away from the one derived from the position. PX4's
// velocity would hide most of that, since over a second or so it follows the accelerometer.
// Horizontal vectors are complex numbers here: north, plus i times east.
type headingErrorEstimator struct {
	measured, position          [3]complex128 // m/s² and m, low-passed once, twice and three times
	product                     complex128    // the mean of derived times the conjugate of measured
	measuredPower, derivedPower float64       // their mean squares
	accel                       complex128    // m/s², of the last sample
	vibration                   float64       // (m/s²)²: its mean square from sample to sample
	started                     bool
}

// measure takes a sample and its position without the resets. It returns the size of the error and
// its uncertainty, rad. Both are zero while there is too little motion to tell.
func (h *headingErrorEstimator) measure(dt float64, s *flight.State, continuous r3.Vec) (wrong, uncertainty float64) {
	const (
		smoothing = 0.1 // s, against vibration and the steps of a slow position
		memory    = 0.7 // s
		motion    = 0.3 // m/s²: well over what 0.5° of error in the tilt leaks from gravity
		// A wrong heading only turns the one into the other, while aliased vibration has nothing in common with either.
		coherent = 0.6
		// The memory holds about four independent readings. Their mean's phase scatters by
		// √(noise/signal / 8), and this allows for twice that.
		scatter = 0.7
	)
	world := s.Attitude.ToWorld(s.Accel)
	position, accel := complex(continuous.X, continuous.Y), complex(world.X, world.Y)
	if !h.started || !s.Valid.Has(flight.HasAccel|flight.HasVelocity|flight.HasPosition) || dt > estimate.LongGap {
		trail := complex(s.Velocity.X*smoothing, s.Velocity.Y*smoothing) // as if it had always moved so
		*h = headingErrorEstimator{position: [3]complex128{position - trail, position - 2*trail, position - 3*trail}, accel: accel, started: true}
		return 0, 0
	}
	fast, slow := complex(dt/(smoothing+dt), 0), filter.Approach(dt, memory)
	measured := accel
	for i := range h.measured {
		h.measured[i] += fast * (measured - h.measured[i])
		h.position[i] += fast * (position - h.position[i])
		measured, position = h.measured[i], h.position[i]
	}
	// Each stage trails the one before by its own rate times the lag, so this is the last one's second derivative.
	derived := (h.position[0] - 2*h.position[1] + h.position[2]) / (smoothing * smoothing)
	step := cmplx.Abs(accel - h.accel)
	h.accel, h.vibration = accel, h.vibration+slow*(step*step/2-h.vibration)

	h.product += complex(slow, 0) * (derived*cmplx.Conj(measured) - h.product)
	h.measuredPower += slow * (real(measured*cmplx.Conj(measured)) - h.measuredPower)
	h.derivedPower += slow * (real(derived*cmplx.Conj(derived)) - h.derivedPower)
	if min(h.measuredPower, h.derivedPower) < motion*motion {
		return 0, 0
	}
	coherence := min(1, real(h.product*cmplx.Conj(h.product))/(h.measuredPower*h.derivedPower))
	if coherence < coherent {
		return 0, 0
	}
	folded := h.vibration * max(0, dt-estimate.IMUInterval) / (4 * smoothing) // what passes the filters: half of it is across the motion
	return math.Abs(cmplx.Phase(h.product)), math.Sqrt(scatter*scatter*(1-coherence)/coherence + 2*folded/h.derivedPower)
}

// resetDetector notices a position estimate that is reset again and again. The
// reference moves with each reset, so the vehicle could leave with no error to show.
type resetDetector struct {
	shift  r3.Vec // m, horizontal: of all resets so far
	at     time.Duration
	resets uint8 // PX4's own count, at that jump
}

// repeat takes the sum of all jumps so far, m, and reports a second one soon after a first.
func (j *resetDetector) repeat(s *flight.State, shift r3.Vec) bool {
	const (
		soon  = 10 * time.Second
		least = 0.2 // m
	)
	if shift == (r3.Vec{}) { // the anchor is new
		*j = resetDetector{}
	}
	if r3.Norm(r3.Sub(flight.Horizontal(shift), j.shift)) < least {
		return false
	}
	again := j.at > 0 && s.Time-j.at < soon && s.Resets != j.resets
	*j = resetDetector{flight.Horizontal(shift), s.Time, s.Resets}
	return again
}
