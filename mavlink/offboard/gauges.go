package offboard

import (
	"math"
	"math/cmplx"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// lasting tells for how long a condition has held without a break.
type lasting struct {
	holds bool
	since time.Duration
}

func (l *lasting) time(now time.Duration, holds bool) time.Duration {
	if !holds || !l.holds {
		l.since = now
	}
	l.holds = holds
	return now - l.since
}

// headingGauge measures the error of the estimated heading. That turns the
// acceleration that the vehicle feels away from the one that its velocity shows.
// Horizontal vectors are complex numbers here: north, plus i times east.
type headingGauge struct {
	velocity              complex128    // m/s, low-passed
	felt, shown           [2]complex128 // m/s², low-passed once and twice
	product               complex128    // the mean of shown times the conjugate of felt
	feltPower, shownPower float64       // their mean squares
	started               bool
}

// measure returns the error, rad, or zero while there is too little motion to tell.
func (h *headingGauge) measure(dt float64, s *flight.State) float64 {
	const (
		smoothing = 0.1 // s, against vibration and the steps of a slow velocity
		memory    = 0.7 // s
		motion    = 0.3 // m/s²: well over what 0.5° of error in the tilt leaks from gravity
		// A wrong heading only turns the one into the other, while aliased vibration has nothing in common with either.
		coherent = 0.8
	)
	velocity, accel := complex(s.Velocity.X, s.Velocity.Y), s.Attitude.ToWorld(s.Accel)
	if !h.started || !s.Valid.Has(flight.HasAccel|flight.HasVelocity) || dt > estimate.LongGap {
		*h = headingGauge{velocity: velocity, started: true}
		return 0
	}
	fast, slow := complex(filter.Approach(dt, smoothing), 0), filter.Approach(dt, memory)
	h.shown[0] = fast * (velocity - h.velocity) / complex(dt, 0)
	h.velocity += fast * (velocity - h.velocity)
	h.felt[0] += fast * (complex(accel.X, accel.Y) - h.felt[0])
	h.shown[1] += fast * (h.shown[0] - h.shown[1])
	h.felt[1] += fast * (h.felt[0] - h.felt[1])

	h.product += complex(slow, 0) * (h.shown[1]*cmplx.Conj(h.felt[1]) - h.product)
	felt, shown, shared := cmplx.Abs(h.felt[1]), cmplx.Abs(h.shown[1]), cmplx.Abs(h.product)
	h.feltPower += slow * (felt*felt - h.feltPower)
	h.shownPower += slow * (shown*shown - h.shownPower)
	if min(h.feltPower, h.shownPower) < motion*motion || shared*shared < coherent*h.feltPower*h.shownPower {
		return 0
	}
	return -cmplx.Phase(h.product)
}

// jumpGauge notices a position estimate that is reset again and again. The
// reference moves with each reset, so the vehicle could leave with no error to show.
type jumpGauge struct {
	shift  r3.Vec // m, horizontal: of all resets so far
	at     time.Duration
	resets uint8 // PX4's own count, at that jump
}

// repeat takes the sum of all jumps so far, m, and reports a second one soon after a first.
func (j *jumpGauge) repeat(s *flight.State, shift r3.Vec) bool {
	const soon, least = 10 * time.Second, 0.2 // m
	if r3.Norm(r3.Sub(flight.Horizontal(shift), j.shift)) < least {
		return false
	}
	again := j.at > 0 && s.Time-j.at < soon && s.Resets != j.resets
	*j = jumpGauge{flight.Horizontal(shift), s.Time, s.Resets}
	return again
}

// hoverGauge measures the throttle of a hover while PX4's own loops fly.
type hoverGauge struct {
	throttle, load, seconds float64 // sums over time; the load is in g
}

func (h *hoverGauge) add(dt float64, s *flight.State) {
	const calm = 0.5 // m/s: a climb or a descent changes what the throttle gives
	if s.Valid.Has(flight.HasThrottle|flight.HasAccel|flight.HasNavigation) && r3.Norm(s.Velocity) < calm && dt < estimate.LongGap {
		h.throttle, h.load, h.seconds = h.throttle+dt*s.Throttle, h.load-dt*s.Accel.Z/flight.Gravity, h.seconds+dt
	}
}

// hover returns the throttle, or zero until it is known.
func (h *hoverGauge) hover() float64 {
	const enough = 1.5 // s
	if h.seconds < enough || h.load <= 0 {
		return 0
	}
	return h.throttle / h.load
}

// hoverSlipped reports whether MPC_THR_HOVER is far enough from a hover's throttle to be worth correcting.
func hoverSlipped(set, hover float64) bool {
	const slip = 0.25
	return math.Abs(set-hover) > slip*hover
}
