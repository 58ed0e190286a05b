package offboard

import (
	"fmt"
	"time"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const (
	liftOffSpeed = 0.8 // m/s
	travelSpeed  = 2   // m/s, at most
	clearHeight  = 0.3 // m: more than a height estimate moves on the ground

	settleTime   = 2 * time.Second
	liftOffLimit = 10 * time.Second
	// identifyLimit allows for the controller's whole probe.
	identifyLimit = 6 * time.Second
)

// phase is a part of a flight. They follow in this order, without the take-off
// for a vehicle that was taken over in the air.
type phase uint8

const (
	waiting phase = iota // for the vehicle to become ours
	// PX4's own loops fly the take-off, since they already suit the vehicle.
	spooling
	liftingOff
	climbing
	approaching // the plan's start: braking, turning and settling
	performing
	returning
	finished
)

// guide says where to fly, paced by the samples' own times.
type guide struct {
	cfg     *Config
	depth   float64      // m, that the plan goes below its start
	vehicle *px4.Vehicle // for what it knows beyond its samples

	phase  phase
	leg    trajectory.Trajectory // the phase's setpoints
	since  time.Duration
	length time.Duration
	fault  flight.Outcome  // why the guide gave up, if it did
	sent   flight.Setpoint // the last, in the estimator's frame

	anchor     estimate.Anchor // hides the estimator's resets from all the rest
	state      flight.State    // the last good sample
	unheard    time.Duration   // since then, until the controller flies
	obeyed     bool            // PX4 takes our setpoints
	airborne   bool            // as the controller last judged
	identified bool            // as the controller last judged
	fromGround bool
	home       trajectory.Pose // where the vehicle became ours
	start      trajectory.Pose // of the plan
	parking    parking
	dormant    bool // the vehicle is parked, and there is nothing to control or record
	hover      hoverGauge
	hazards
}

// screen sees each sample first. During the take-off it tells the controller that
// the autopilot flies, as it does, so that the controller only watches and learns.
func (g *guide) screen(s *flight.State) {
	g.obeyed = s.Authority == flight.Ours
	if g.obeyed && (g.takingOff() || g.phase == waiting && !g.aloft(s)) {
		s.Authority = flight.Theirs
	}
}

func (g *guide) takingOff() bool { return g.phase > waiting && g.phase < approaching }

// aloft believes any sign that the vehicle is in the air, since idling would drop it.
func (g *guide) aloft(s *flight.State) bool {
	return s.Airborne || g.airborne || !s.Valid.Has(flight.HasAirborne)
}

func (g *guide) guide(raw flight.State, status flight.Status) loop.Guidance {
	if g.phase == waiting {
		g.anchor = estimate.Anchor{} // north is the estimator's at the take-over, whatever it was before
	}
	g.airborne, g.identified = status.Airborne, status.Identified
	s := g.anchor.Steady(raw)
	if s.Check() == nil && s.Time > g.state.Time {
		dt := (s.Time - g.state.Time).Seconds()
		g.state, g.unheard = s.Cleaned(), 0
		g.watch(dt, &raw)
		g.advance()
	} else if g.phase < approaching {
		g.miss(s.Overdue)
	}
	t := g.state.Time - g.since
	g.sent = g.anchor.Move(g.setpoint(t))
	return loop.Guidance{
		Setpoint: g.sent,
		Scored:   g.phase == performing && t >= g.cfg.Plan.Unscored && g.obeyed,
		Done:     g.phase == finished || g.fault.Ending != flight.NotFlown || g.takingOff() && !g.obeyed,
		Dormant:  g.dormant,
	}
}

func (g *guide) giveUp(format string, args ...any) {
	g.fault = flight.HandedBack.Because(fmt.Sprintf(format, args...))
}

// miss counts a tick that had no good sample, before the controller flies. The
// supervisor has nothing to give up yet, so it would let the last command stream
// on, and PX4 would allow an Offboard that nobody can fly.
func (g *guide) miss(overdue time.Duration) {
	c := &g.cfg.Controller
	g.unheard = max(g.unheard+c.Period, overdue)
	if g.unheard > c.Limits.Silence {
		g.giveUp("no good sample came for %v while waiting to take control: check the link and PX4's sensors", c.Limits.Silence)
	}
}

func (g *guide) setpoint(t time.Duration) flight.Setpoint {
	switch g.phase {
	case waiting, spooling, finished:
		return flight.Setpoint{Hold: flight.Idle, Attitude: flight.Level()}
	case liftingOff:
		sp := hover(g.home)(0)
		sp.Position.Z, sp.Velocity.Z = g.state.Position.Z, -liftOffSpeed
		return sp
	}
	return g.leg(t)
}

func (g *guide) advance() {
	s := &g.state
	here, t := trajectory.Pose{Position: s.Position, Yaw: s.Attitude.Yaw()}, s.Time-g.since
	switch {
	case g.phase == waiting:
		g.wait(here)
	case g.phase == liftingOff:
		g.liftOff(here, t)
	case t < g.length:
	case g.phase == spooling:
		g.home = here
		g.begin(liftingOff, nil, 0)
	case g.phase == climbing:
		// PX4's loops may stand a little off, and ours must not begin with a step.
		leg, length := travel(here, g.start)
		g.approach(leg, length, g.start)
	case g.phase == approaching && g.cfg.Controller.Untold && !g.identified && g.cfg.Controller.Law != PX4Law:
		if t > identifyLimit {
			g.giveUp("the vehicle could not be identified: try calmer air, or give an --airframe")
		}
	case g.phase == approaching:
		g.perform()
	case g.phase == performing:
		g.goBack(here)
	case g.phase == returning:
		g.begin(finished, nil, 0)
	}
}

func (g *guide) begin(next phase, leg trajectory.Trajectory, length time.Duration) {
	g.phase, g.leg, g.since, g.length = next, leg, g.state.Time, length
}

// wait begins the flight when the vehicle becomes ours.
func (g *guide) wait(here trajectory.Pose) {
	s := &g.state
	g.dormant = !g.cfg.Arm && g.parking.parked(s)
	if !g.obeyed {
		return
	}
	g.home, g.fromGround = here, s.Authority != flight.Ours
	if g.fromGround {
		g.begin(spooling, nil, g.cfg.Spool)
		if err := g.cfg.fitsAbove(g.cfg.Height, g.depth, "raise --height"); err != nil {
			g.giveUp("not taking off: %v", err)
		}
		return
	}
	g.approach(brake(here, s.Velocity))
	if height, known := g.vehicle.Clearance(); known {
		if err := g.cfg.fitsAbove(height-(g.start.Position.Z-here.Position.Z), g.depth, "hand it over higher"); err != nil {
			g.giveUp("%v", err)
		}
	}
}

func (g *guide) liftOff(here trajectory.Pose, t time.Duration) {
	if g.state.Airborne && g.state.Velocity.Z < 0 && g.home.Position.Z-here.Position.Z > clearHeight {
		g.start = g.home
		g.start.Position.Z -= g.cfg.Height
		from := g.home
		from.Position.Z = here.Position.Z
		leg, length := climb(from, g.start.Position)
		g.begin(climbing, leg, length+settleTime/2)
	} else if t > liftOffLimit {
		g.giveUp("the vehicle did not lift off")
	}
}

// approach flies a leg that ends in a hover, turns to the plan's heading and settles.
func (g *guide) approach(leg trajectory.Trajectory, length time.Duration, end trajectory.Pose) {
	g.start = end
	if g.cfg.Plan.Compass {
		g.start.Yaw = g.cfg.Plan.heading()
		turn, turning := travel(end, g.start)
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

// goBack brakes, and returns to the plan's start.
func (g *guide) goBack(here trajectory.Pose) {
	leg, length, at := brake(here, g.state.Velocity)
	if g.cfg.Stay {
		back, moving := travel(at, trajectory.Pose{Position: g.start.Position, Yaw: at.Yaw})
		leg, length = leg.Then(length, back), length+moving
	}
	g.begin(returning, leg, length+settleTime/2)
}

// level returns the last good heading with no tilt, as the estimator now sees it.
func (g *guide) level() flight.Rotation {
	return g.anchor.Move(flight.Setpoint{Attitude: flight.FromEuler(0, 0, g.state.Attitude.Yaw())}).Attitude
}

// inAir reports whether the vehicle may need thrust.
func (g *guide) inAir() bool {
	if g.phase == waiting {
		return g.airborne
	}
	return g.phase > spooling && !g.wrecked
}
