package offboard

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	// A position loop swings ever wider on a heading that is wrongHeading out. It is
	// given up once that has taken the vehicle astray, m.
	wrongHeading = 25 * flight.Degree
	astray       = 0.4
	// deepest is how far, m, a vehicle may sink below its plan's lowest point.
	deepest = 2
	// certain is how long a reading must hold to be no glitch.
	certain = 200 * time.Millisecond
)

// hazards are what the guide watches for beyond the supervisor's limits.
type hazards struct {
	heading                            headingGauge
	circling, lying, turned, rejecting lasting
	jumps                              jumpGauge
	disoriented                        bool // the heading is wrong
	wrecked                            bool // the vehicle lies overturned
}

// watch takes each good sample, as the estimator gave it.
func (g *guide) watch(dt float64, raw *flight.State) {
	height, known := g.vehicle.Clearance()
	if g.phase == climbing || g.phase == waiting && raw.Authority == flight.Theirs && known && height > 2*clearHeight {
		g.hover.add(dt, raw)
	}
	headingError := g.heading.measure(dt, raw)
	if g.phase == waiting {
		return
	}
	off := flight.Length(flight.Horizontal(r3.Sub(raw.Position, g.sent.Position)))
	positioned := g.phase >= approaching && (g.sent.Hold == flight.HoldPosition || g.sent.Hold == flight.HoldStation)
	circling := g.circling.time(raw.Time, positioned && off > astray && math.Abs(headingError) > wrongHeading) > certain
	rejecting, jumping := positioned && g.misfits(raw), g.jumps.repeat(raw, r3.Sub(raw.Position, g.state.Position))
	g.disoriented = circling || rejecting || jumping
	g.wrecked = g.lying.time(raw.Time, overturned(raw)) > 2*certain

	sunk := g.state.Position.Z - g.start.Position.Z
	flying := g.phase >= approaching && raw.Valid.Has(flight.HasHeight|flight.HasClimbRate)
	switch {
	case g.wrecked:
		g.fault = flight.Crashed.Because("the vehicle " + posture(raw.Attitude))
	case rejecting:
		g.giveUp("PX4's position has stopped fitting its readings since it doubted its heading, so the heading is probably wrong: check the compass")
	case jumping:
		g.giveUp("the position estimate keeps jumping, as it does on a wrong heading: check the compass and the source of position")
	case circling:
		g.giveUp("the heading is about %.0f° wrong, which makes position hold circle: check the compass", math.Abs(headingError)/flight.Degree)
	case flying && known && nearsFloor(height, height+sunk-g.depth, g.cfg.floor(), raw, &g.sent):
		g.giveUp("the vehicle was %.1f m above the ground, and about to pass the floor of %g m (--min-height)", height, g.cfg.floor())
	case flying && g.phase == performing && sunk > g.depth+deepest:
		g.giveUp("the vehicle sank %.1f m below its start", sunk)
	}
}

// misfits reports whether the position estimate has parted from its readings soon
// after trouble with the heading. The estimate then hides the vehicle's true motion.
func (g *guide) misfits(raw *flight.State) bool {
	const (
		lately   = 30 * time.Second
		strained = 0.35 // a sound estimate stays well under this
	)
	ratio, headingRejected := g.vehicle.Misfit(lately)
	turned := g.turned.time(raw.Time, g.state.Attitude.To(raw.Attitude).Angle() > wrongHeading) // by resets
	suspect := ratio > 1 && headingRejected || ratio > strained && turned > 0 && turned < lately
	return g.rejecting.time(raw.Time, suspect) > certain
}
