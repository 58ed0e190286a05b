package offboard

import (
	"cmp"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// vehicleView is what a flight knows of its vehicle.
type vehicleView struct {
	state      flight.State    // the last good sample
	before     flight.State    // and the one before it
	anchor     estimate.Anchor // hides the estimator's resets since the vehicle became ours
	continuous flight.State    // the last good sample, through that
	home       r3.Vec          // m, likewise: where it became ours

	status   flight.Status // the controller's, of the last tick
	ground   px4.Ground
	unheard  time.Duration // since the last good sample
	hover    float64       // throttle, as last known
	throttle float64       // as last commanded, by us or by PX4; zero if not known

	flew     time.Duration // when it last showed any sign of flight; zero if never
	hovering conditionTimer
	hovered  time.Duration // for how long it has been clear of the ground
	parking  parking
	parked   bool // it stands disarmed, and there is nothing to control or record
}

// take returns the time since the last good sample, s, and whether this is one.
func (v *vehicleView) take(vehicle *px4.Vehicle, raw *flight.State, status *flight.Status, now stage, period time.Duration) (dt float64, good bool) {
	v.status = *status
	if raw.Check() != nil || raw.Time <= v.state.Time {
		v.unheard = max(v.unheard+period, raw.Overdue)
		return 0, false
	}
	if now == waiting {
		v.anchor = estimate.Anchor{} // north is the estimator's at the take-over, whatever it was before
	}
	v.before, v.state, v.unheard = v.state, raw.Cleaned(), 0
	s := &v.state
	v.continuous, v.ground, v.parked = v.anchor.Steady(*s), vehicle.Ground(), v.parking.parked(s)
	if now == waiting {
		v.home = v.continuous.Position
	}
	if now != engaged {
		v.throttle = 0
		if s.Valid.Has(flight.HasThrottle) {
			v.throttle = s.Throttle
		}
	}
	if s.Authority != flight.Disarmed && status.Airborne {
		v.hover = cmp.Or(status.HoverThrottle, v.hover)
	} else if now == waiting && !s.Airborne && v.throttle > flyingThrottleShare*v.hover {
		v.hover = v.throttle // the landed flag is wrong, so the controller learns nothing
	}
	v.detectFlight(now == engaged)
	return (s.Time - v.before.Time).Seconds(), true
}

// measuredHover returns the throttle of a hover, or zero until the vehicle has flown long enough to show it.
func (v *vehicleView) measuredHover() float64 {
	const enough = 2 * time.Second
	if v.hovered < enough {
		return 0
	}
	return v.hover
}

// level returns the last good heading with no tilt.
func (v *vehicleView) level() flight.Rotation { return flight.FromEuler(0, 0, v.state.Attitude.Yaw()) }

// conditionTimer tells for how long a condition has held without a break.
type conditionTimer struct {
	holds bool
	since time.Duration
}

func (l *conditionTimer) time(now time.Duration, holds bool) time.Duration {
	if !holds || !l.holds {
		l.since = now
	}
	l.holds = holds
	return now - l.since
}
