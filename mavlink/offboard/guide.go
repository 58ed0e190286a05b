package offboard

import (
	"fmt"
	"time"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

const (
	liftOffSpeed = 0.8 // m/s
	travelSpeed  = 2   // m/s, at most
	landingSpeed = 0.4 // m/s
	flareHeight  = 1.5 // m: the height estimate may have drifted by most of this

	settleTime   = 2 * time.Second
	liftOffLimit = 10 * time.Second
	landingLimit = 15 * time.Second
)

// phase is a part of a flight. They follow in this order, with those on or near
// the ground left out for a vehicle that was taken over in the air.
type phase uint8

const (
	waiting phase = iota // for the vehicle to become ours
	spooling
	liftingOff
	approaching // the plan's start: climbing or braking, then settling
	performing
	returning
	landing
	landed
	finished
)

// guide says where to fly, from nothing but the samples and their times.
type guide struct {
	cfg   *Config
	depth float64 // m, that the plan goes below its start

	phase  phase
	leg    trajectory.Trajectory // the phase's setpoints
	since  time.Duration
	length time.Duration
	fault  string // why the guide gave up, if it did

	anchor     estimate.Anchor // hides the estimator's resets from all the rest
	state      flight.State    // the last good sample
	unheard    time.Duration   // since then, while waiting
	fromGround bool
	home       trajectory.Pose // where the vehicle became ours
	start      trajectory.Pose // of the plan
	parking    parking
	dormant    bool // the vehicle is parked, and there is nothing to control or record
	touchdown  touchdown
	throttle   float64 // of the last command
}

func (g *guide) guide(s flight.State, status flight.Status) loop.Guidance {
	if g.phase == waiting {
		g.anchor = estimate.Anchor{} // north is the estimator's at the take-over, whatever it was before
	}
	if s = g.anchor.Steady(s); s.Check() == nil && s.Time > g.state.Time {
		g.state, g.unheard = s.Cleaned(), 0
		g.advance(&status)
	} else if g.phase == waiting {
		g.miss(s.Overdue)
	}
	t := g.state.Time - g.since
	return loop.Guidance{
		Setpoint: g.anchor.Move(g.setpoint(t)),
		Scored:   g.phase == performing && t >= g.cfg.Plan.Unscored && s.Authority == flight.Ours,
		Done:     g.phase == finished || g.fault != "",
		Dormant:  g.dormant,
	}
}

// miss counts a tick of the wait that had no good sample. The supervisor has
// nothing to give up yet, so it would let the last command stream on, and PX4
// would allow an Offboard that nobody can fly.
func (g *guide) miss(overdue time.Duration) {
	c := &g.cfg.Controller
	if g.unheard = max(g.unheard+c.Period, overdue); g.unheard > c.Limits.Silence {
		g.fault = fmt.Sprintf("no good sample came for %v while waiting to take control: check the link and PX4's sensors", c.Limits.Silence)
	}
}

func (g *guide) setpoint(t time.Duration) flight.Setpoint {
	switch g.phase {
	case waiting, spooling, landed, finished:
		return flight.Setpoint{Hold: flight.Idle, Attitude: flight.Level()}
	case liftingOff:
		sp := trajectory.Hover()(0)
		sp.Position, sp.Yaw, sp.Velocity.Z = g.state.Position, g.state.Attitude.Yaw(), -liftOffSpeed
		return sp
	default:
		sp := g.leg(t)
		sp.Landing = g.phase == landing
		return sp
	}
}

func (g *guide) advance(status *flight.Status) {
	s := &g.state
	here, t := trajectory.Pose{Position: s.Position, Yaw: s.Attitude.Yaw()}, s.Time-g.since
	switch g.phase {
	case waiting:
		g.wait(here, status)
	case spooling:
		if t >= g.cfg.Spool {
			g.home = here
			g.begin(liftingOff, nil, 0)
		}
	case liftingOff:
		if status.Airborne {
			above := trajectory.Pose{Position: g.home.Position, Yaw: here.Yaw}
			above.Position.Z -= g.cfg.Height
			leg, length := climb(here, above.Position)
			g.approach(leg, length, above)
		} else if t > liftOffLimit {
			g.fault = "the vehicle did not lift off at full throttle"
		}
	case approaching:
		if t >= g.length {
			g.perform()
		}
	case performing:
		if sunk := here.Position.Z - g.start.Position.Z; sunk > g.depth+clearance && s.Valid.Has(flight.HasHeight) {
			g.fault = fmt.Sprintf("the vehicle sank %.1f m below its start", sunk)
		} else if t >= g.length {
			g.goBack(here)
		}
	case returning:
		if t >= g.length && !g.fromGround {
			g.begin(finished, nil, 0)
		} else if t >= g.length {
			end := g.leg(t)
			g.touchdown = touchdown{hover: status.HoverThrottle}
			g.begin(landing, sink(trajectory.Pose{Position: end.Position, Yaw: end.Yaw}), 0)
		}
	case landing:
		if g.touchdown.felt(s, here.Position.Z-g.leg(t).Position.Z, g.throttle) {
			g.begin(landed, nil, 0)
		} else if t > landingLimit {
			g.fault = "the ground was not found"
		}
	case landed:
		const falling = 1.5 // m/s
		if s.Authority != flight.Ours {
			g.begin(finished, nil, 0)
		} else if s.Velocity.Z > falling {
			g.fault, g.phase = "the vehicle fell after it had seemed to land", landing
		}
	}
}

func (g *guide) begin(next phase, leg trajectory.Trajectory, length time.Duration) {
	g.phase, g.leg, g.since, g.length = next, leg, g.state.Time, length
}

// wait begins the flight when the vehicle becomes ours. Idle would drop a vehicle
// that is in the air, so any sign that it is there is believed.
func (g *guide) wait(here trajectory.Pose, status *flight.Status) {
	s := &g.state
	g.dormant = !g.cfg.Arm && g.parking.parked(s)
	if s.Authority != flight.Ours {
		return
	}
	g.home = here
	if s.Airborne || status.Airborne || !s.Valid.Has(flight.HasAirborne) {
		g.approach(brake(here, s.Velocity))
		return
	}
	g.fromGround = true
	g.begin(spooling, nil, 0)
	if g.cfg.tooDeep(g.depth) {
		g.fault = fmt.Sprintf("not taking off: the flight goes %.1f m below its start, so raise --height", g.depth)
	}
}

// approach flies a leg that ends in a hover, turns to the plan's heading and settles.
func (g *guide) approach(leg trajectory.Trajectory, length time.Duration, end trajectory.Pose) {
	g.start = end
	if g.cfg.Plan.Compass {
		g.start.Yaw = g.cfg.Plan.heading()
		turn, turning := trajectory.Move(end, g.start, travelSpeed)
		leg, length = leg.Then(length, turn), length+turning
	}
	g.begin(approaching, leg, length+settleTime)
}

func (g *guide) perform() {
	plan, heading := g.cfg.Plan.Setpoint, g.start.Yaw
	if g.cfg.Plan.Compass {
		heading = 0
	}
	if g.cfg.Stay {
		plan = plan.OnStation()
	}
	g.begin(performing, plan.Place(g.start.Position, heading), g.cfg.Plan.Duration)
	if g.cfg.Started != nil {
		g.cfg.Started()
	}
}

// goBack brakes, returns to the plan's start and, for a landing, comes down to just above the ground.
func (g *guide) goBack(here trajectory.Pose) {
	leg, length, at := brake(here, g.state.Velocity)
	moveTo := func(to trajectory.Pose) {
		move, moving := trajectory.Move(at, to, travelSpeed)
		leg, length, at = leg.Then(length, move), length+moving, to
	}
	if g.cfg.Stay {
		moveTo(trajectory.Pose{Position: g.start.Position, Yaw: at.Yaw})
	}
	if g.fromGround {
		low := at
		low.Position.Z = g.home.Position.Z - min(flareHeight, g.cfg.Height)
		moveTo(low)
	}
	g.begin(returning, leg, length+settleTime/2)
}

// level returns the last good heading with no tilt, as the estimator now sees it.
func (g *guide) level() flight.Rotation {
	return g.anchor.Move(flight.Setpoint{Attitude: flight.FromEuler(0, 0, g.state.Attitude.Yaw())}).Attitude
}

// inAir reports whether the vehicle needs thrust.
func (g *guide) inAir(status *flight.Status) bool {
	if g.phase == waiting {
		return status.Airborne
	}
	return g.phase > liftingOff && (g.phase < landed || !g.fromGround)
}
