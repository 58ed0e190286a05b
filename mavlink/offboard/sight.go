package offboard

import (
	"cmp"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// carrying is the share of a hover's throttle that shows a vehicle to fly. PX4 calls it landed under half that.
const carrying = 0.6

// sight is what a flight knows of its vehicle.
type sight struct {
	state  flight.State    // the last good sample
	before flight.State    // and the one before it
	anchor estimate.Anchor // hides the estimator's resets since the vehicle became ours
	steady flight.State    // the last good sample, through that
	home   r3.Vec          // m, likewise: where it became ours

	status   flight.Status // the controller's, of the last tick
	ground   px4.Ground
	unheard  time.Duration // since the last good sample
	hover    float64       // throttle, as last known
	throttle float64       // as last commanded, by us or by PX4; zero if not known

	flew     time.Duration // when it last showed any sign of flight; zero if never
	hovering lasting
	hovered  time.Duration // for how long it has been clear of the ground
	parking  parking
	parked   bool // it stands disarmed, and there is nothing to control or record
}

// take returns the time since the last good sample, s, and whether this is one.
func (v *sight) take(vehicle *px4.Vehicle, raw *flight.State, status *flight.Status, now stage, period time.Duration) (dt float64, good bool) {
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
	v.steady, v.ground, v.parked = v.anchor.Steady(*s), vehicle.Ground(), v.parking.parked(s)
	if now == waiting {
		v.home = v.steady.Position
	}
	if now != engaged {
		v.throttle = 0
		if s.Valid.Has(flight.HasThrottle) {
			v.throttle = s.Throttle
		}
	}
	if s.Authority != flight.Disarmed && status.Airborne {
		v.hover = cmp.Or(status.HoverThrottle, v.hover)
	} else if now == waiting && !s.Airborne && v.throttle > carrying*v.hover {
		v.hover = v.throttle // the landed flag is wrong, so the controller learns nothing
	}
	if s.Authority == flight.Disarmed {
		v.flew = 0
	} else if now == engaged || v.seemsAloft() {
		v.flew = s.Time
	}
	v.hovered = v.hovering.time(s.Time, s.Airborne && !(v.ground.Known && v.ground.Height > -clearHeight && v.ground.Height < 2*clearHeight))
	return (s.Time - v.before.Time).Seconds(), true
}

// seemsAloft believes any sign of flight, since idling would drop the vehicle. PX4's landed flag can be wrong for long.
func (v *sight) seemsAloft() bool {
	s := &v.state
	return s.Airborne || !s.Valid.Has(flight.HasAirborne) || v.throttle > carrying*v.hover || r3.Norm(s.Velocity) > landingSpeed
}

// aloft reports whether the vehicle may need thrust.
func (v *sight) aloft() bool {
	const flicker = time.Second
	return v.flew > 0 && v.state.Time-v.flew < flicker
}

// measuredHover returns the throttle of a hover, or zero until the vehicle has flown long enough to show it.
func (v *sight) measuredHover() float64 {
	const enough = 2 * time.Second
	if v.hovered < enough {
		return 0
	}
	return v.hover
}

// level returns the last good heading with no tilt.
func (v *sight) level() flight.Rotation { return flight.FromEuler(0, 0, v.state.Attitude.Yaw()) }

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
