package offboard

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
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
