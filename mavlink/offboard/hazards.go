package offboard

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	// deepest is how far, m, a vehicle may sink below its plan's lowest point.
	deepest = 2
	// certain is how long a reading must hold to be no glitch.
	certain = 200 * time.Millisecond
)

// hazards are what the guide watches for beyond the supervisor's limits.
type hazards struct {
	heading     headingWatch
	lying       lasting
	disoriented bool // the heading is wrong
	wrecked     bool // the vehicle lies overturned
}

// watch takes each good sample, as the estimator gave it.
func (g *guide) watch(dt float64, raw *flight.State) {
	height, known := g.vehicle.Clearance()
	if g.phase == climbing || g.phase == waiting && raw.Authority == flight.Theirs && known && height > 2*clearHeight {
		g.hover.add(dt, raw)
	}
	rising := g.takingOff() && g.phase > spooling && raw.Airborne
	var flown *flight.Setpoint
	if rising || g.phase >= approaching {
		flown = &g.sent
	}
	lost := g.heading.watch(dt, g.vehicle, raw, &g.state, flown, !rising && g.cfg.Controller.Law != PX4Law)
	if g.phase == waiting {
		return
	}
	g.disoriented = lost != ""
	g.wrecked = g.lying.time(raw.Time, overturned(raw)) > 2*certain

	sunk := g.state.Position.Z - g.start.Position.Z
	flying := g.phase >= approaching && raw.Valid.Has(flight.HasHeight|flight.HasClimbRate)
	blown, leash := flight.Length(flight.Horizontal(r3.Sub(g.state.Position, g.home.Position))), g.cfg.Controller.Limits.Distance
	switch {
	case g.wrecked:
		g.fault = flight.Crashed.Because("the vehicle " + posture(raw.Attitude))
	case g.disoriented:
		g.giveUp("%s", lost)
	case rising && leash > 0 && blown > leash: // the supervisor sees only what the law flies
		g.giveUp("the vehicle went %.1f m sideways as it took off (--max-distance)", blown)
	case flying && known && nearsFloor(height, height+sunk-g.depth, g.cfg.floor(), raw, &g.sent):
		g.giveUp("the vehicle was %.1f m above the ground, and about to pass the floor of %g m (--min-height)", height, g.cfg.floor())
	case flying && g.phase == performing && sunk > g.depth+deepest:
		g.giveUp("the vehicle sank %.1f m below its start", sunk)
	}
}
