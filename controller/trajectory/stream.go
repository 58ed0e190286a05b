package trajectory

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r2"
)

const (
	// Setpoints that change less often than this are separate waypoints, not samples of a curve.
	longestSpacing = 0.6 // s
	// A stream may fall silent for this long, as a busy computer does, and still be taken to move on.
	hiccup = 0.25 // s
	// A setpoint may be this early or late before its value counts as a jump.
	mistiming = 0.04 // s
	// Changes in a row that must agree before their trend is believed.
	convincing = 3
)

// demand is what one setpoint says of a motion.
type demand struct {
	motion
	low, high int // the orders that it states
}

// newDemand takes a position, a velocity and an acceleration, with NaN for those
// that are free. Stating none asks for rest.
func newDemand(values ...r2.Vec) demand {
	stated := func(order int) bool { return order < len(values) && !math.IsNaN(values[order].X+values[order].Y) }
	for low := range values {
		if !stated(low) {
			continue
		}
		d := demand{low: low, high: low}
		for order := low; stated(order); order++ {
			d.motion[order] = values[order]
			// Programs often leave a derivative at zero for want of knowing it.
			if values[order] != (r2.Vec{}) {
				d.high = order
			}
		}
		return d
	}
	return demand{low: velocity, high: velocity}
}

// stream turns setpoints into a target for any instant. It carries a smooth
// series forward along its derivatives, stated or found, and takes any other
// setpoint as a place or speed to settle at.
type stream struct {
	noise float64 // of a smooth series, in its own unit
	wary  bool    // overshooting a position could hit something

	last    demand
	changed time.Duration // when last came
	spacing float64       // s, usual between changes
	run     int           // changes in a row that fitted the trend
	elapsed float64       // s, that they span
	stopped bool          // last has been repeated for longer than is usual

	trend    trend  // of the highest stated derivative
	estimate motion // at the time changed
	outset   r2.Vec // the velocity with which the run began
	curved   bool   // and it has since changed gradually
}

func (s *stream) take(at time.Duration, d demand) {
	dt := max(0, (at - s.changed).Seconds())
	if d == s.last {
		// MAVSDK repeats a setpoint until the program gives it the next.
		s.stopped = s.stopped || s.run == 0 || dt > 1.5*s.spacing+mistiming/2
		return
	}
	carried, value := s.estimate.after(dt, r2.Vec{}), d.motion[d.high]
	if s.fits(dt, d) {
		s.trend.correct(value)
		s.run, s.elapsed = s.run+1, s.elapsed+dt
		s.spacing += (dt - s.spacing) / float64(min(s.run, 4))
	} else {
		s.trend.restart(value)
		s.run, s.elapsed, s.curved = 0, 0, false
	}

	s.estimate = d.motion
	if s.believed(d.high) {
		copy(s.estimate[d.high+1:snap], s.trend.motion[velocity:])
		if d.high == position {
			s.estimate[position] = s.trend.motion[position]
		}
	}
	if d.low == position && d.high > position && s.last.low == position {
		s.estimate[position] = s.steadied(dt, &carried, d.motion[position])
	}
	s.last, s.changed, s.stopped = d, at, false
}

// fits reports whether a setpoint continues the series.
func (s *stream) fits(dt float64, d demand) bool {
	const deviations = 4
	if d.low != s.last.low || d.high != s.last.high || dt > longestSpacing || s.trend.covariance[0][0] == 0 {
		return false
	}
	tolerance := deviations*s.noise*s.trend.predict(dt) + mistiming*r2.Norm(s.trend.motion[velocity])
	return r2.Norm(r2.Sub(d.motion[d.high], s.trend.motion[position])) <= tolerance
}

// believed reports whether the trend of the given derivative is to be fed forward.
//
// Positions that set off abruptly along a straight line will end as abruptly,
// and a vehicle that kept up with them would overshoot the end. So they are
// believed only once their velocity has been seen to change gradually.
func (s *stream) believed(order int) bool {
	const (
		measuring = 0.1 // s, for the first velocity
		bend      = 0.2 // of the speed: more than mistiming explains
	)
	now := s.trend.motion[velocity]
	if s.run < convincing || s.elapsed < measuring {
		s.outset = now
	}
	s.curved = s.curved || r2.Norm(r2.Sub(now, s.outset)) > bend*r2.Norm(now)
	return s.run >= convincing && (s.curved || !s.wary || order > position)
}

// steadied takes the jitter of its timing out of a position that comes with a velocity.
func (s *stream) steadied(dt float64, carried *motion, stated r2.Vec) r2.Vec {
	const memory = 0.15 // s
	slip := r2.Sub(stated, carried[position])
	if r2.Norm(slip) > s.noise+mistiming*r2.Norm(carried[velocity]) {
		return stated
	}
	return addScaled(carried[position], min(1, dt/memory), slip)
}

// at returns the target at an instant.
func (s *stream) at(now time.Duration) target {
	age, horizon := (now - s.changed).Seconds(), longestSpacing
	if s.run > 0 {
		horizon = max(hiccup, 2*s.spacing)
	}
	t := target{order: s.last.low}
	if s.stopped || age > horizon {
		t.motion[t.order] = s.last.motion[t.order]
		return t
	}
	t.motion = s.estimate.after(age, r2.Vec{})
	return t
}
