package offboard

import (
	"errors"
	"fmt"
	"time"

	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

const (
	liftOffSpeed = 0.8 // m/s
	travelSpeed  = 2   // m/s, at most
	clearHeight  = 0.3 // m: more than a height estimate moves on the ground
	deepest      = 2   // m that a vehicle may sink below its plan's lowest point

	settleTime   = 2 * time.Second
	liftOffLimit = 10 * time.Second
	// identifyLimit allows for the controller's whole probe.
	identifyLimit = 6 * time.Second
)

// phase is a part of a plan's flight. They follow in this order, without the take-off
// for a vehicle that was taken over in the air.
type phase uint8

const (
	unbegun phase = iota
	// PX4's own loops fly the take-off, since they already suit the vehicle.
	spooling
	liftingOff
	climbing
	approaching // the plan's start: braking, turning and settling
	performing
	returning
	finished
)

var phaseNews = [finished + 1]string{
	liftingOff:  "taking off",
	approaching: "in control: going to the start",
	performing:  "flying the scenario",
	returning:   "scenario over: returning",
}

// script is the source for a [Plan]. It is paced by the samples' own times, and works in the frame that the estimator had at the take-over.
type script struct {
	f *flying

	phase  phase
	leg    trajectory.Trajectory // the phase's setpoints
	since  time.Duration
	length time.Duration
	sent   flight.Setpoint // the last, in the estimator's present frame

	fromGround bool
	home       trajectory.Pose // where the vehicle became ours
	start      trajectory.Pose // of the plan
}

func (g *script) takingOff() bool { return g.phase > unbegun && g.phase < approaching }

func (g *script) entered(stage) {}

// over reports whether the vehicle has been taken from us, or is being handed back. A plan is never resumed.
func (g *script) over() bool {
	return g.f.stage == leaving || g.f.stage == waiting && g.phase != unbegun
}

func (g *script) guidance() loop.Guidance {
	f, seen := g.f, &g.f.seen
	t := seen.state.Time - g.since
	g.sent = seen.anchor.Move(g.setpoint(t))
	return loop.Guidance{
		Setpoint: g.sent, Scored: g.phase == performing && t >= f.cfg.Plan.Unscored,
		Done: g.over(), Dormant: g.phase == unbegun && !f.cfg.Arm && seen.parked,
	}
}

func (g *script) setpoint(t time.Duration) flight.Setpoint {
	switch g.phase {
	case unbegun, spooling, finished:
		return flight.Setpoint{Hold: flight.Idle, Attitude: flight.Level()}
	case liftingOff:
		sp := hover(g.home)(0)
		sp.Position.Z, sp.Velocity.Z = g.f.seen.steady.Position.Z, -liftOffSpeed
		return sp
	}
	return g.leg(t)
}

// delegate streams from the start, since PX4 wants setpoints before it allows Offboard.
func (g *script) delegate(c flight.Command) error {
	switch sp := &g.sent; g.phase {
	case unbegun:
		g.f.gate.Hold()
		if g.disputed() {
			c = g.f.seen.steadying()
		} else if g.f.Controller.Law == PX4Law && g.f.seen.state.Airborne {
			c = g.f.seen.brake() // an attitude would empty the integral with which PX4 leans on the wind
		}
	case spooling:
		c = flight.Command{}
	default:
		c.Target = flight.Target{Hold: flight.HoldPosition, Position: sp.Position, Velocity: sp.Velocity, Accel: sp.Accel, Yaw: sp.Yaw, YawRate: sp.YawRate}
	}
	return g.f.gate.Send(c)
}

func (g *script) ticked(tick *flight.Tick) { g.f.judge.Add(tick) }

func (g *script) course() course {
	f := g.f
	c := course{
		bears: cleared, lowest: g.start.Position.Z + f.depth - f.seen.steady.Position.Z,
		ourStart: g.fromGround, idling: g.phase == spooling, landing: g.fromGround && (g.phase == liftingOff || g.phase == finished),
	}
	if g.phase >= approaching {
		c.floor = &f.floor
	}
	if g.phase >= approaching || g.phase > spooling && f.seen.state.Airborne {
		c.sent = &g.sent
	}
	return c
}

func (g *script) advance(float64) concern {
	f, s := g.f, &g.f.seen.steady
	if f.stage == waiting {
		return concern{}
	}
	here, t := trajectory.Pose{Position: s.Position, Yaw: s.Attitude.Yaw()}, s.Time-g.since
	switch sunk := s.Position.Z - g.start.Position.Z; {
	case g.phase == unbegun:
		if err := g.takeOver(here); err != nil {
			return danger(err.Error())
		}
	case g.phase == liftingOff && t > liftOffLimit:
		return danger("the vehicle did not lift off")
	case g.phase == liftingOff:
		g.liftOff(here)
	case g.phase == performing && s.Valid.Has(flight.HasHeight) && sunk > f.depth+deepest:
		return danger(fmt.Sprintf("the vehicle sank %.1f m below its start", sunk))
	case t < g.length:
	case g.phase == approaching && f.unknown():
		if t > identifyLimit {
			return danger("the vehicle could not be identified: try calmer air, or give an --airframe")
		}
	default:
		g.next(here)
	}
	switch {
	case g.phase == finished:
		return concern{endangered, flight.Outcome{Ending: flight.Completed}}
	case g.takingOff():
		return concern{event: objected}
	}
	return concern{}
}

// next follows a phase that has had its time.
func (g *script) next(here trajectory.Pose) {
	switch g.phase {
	case spooling:
		g.home = here
		g.begin(liftingOff, nil, 0)
	case climbing:
		// PX4's loops may stand a little off, and ours must not begin with a step.
		leg, length := travel(here, g.start)
		g.approach(leg, length, g.start)
	case approaching:
		g.perform()
	case performing:
		g.goBack(here)
	default:
		g.begin(finished, nil, 0)
	}
}

func (g *script) begin(next phase, leg trajectory.Trajectory, length time.Duration) {
	g.phase, g.leg, g.since, g.length = next, leg, g.f.seen.state.Time, length
	if text := phaseNews[next]; text != "" {
		g.f.news.tell(notice{text: text, private: true})
	}
}

// disputed reports whether the vehicle seems to fly, though PX4's landed flag has the controller idle.
func (g *script) disputed() bool {
	seen := &g.f.seen
	return seen.seemsAloft() && !seen.state.Airborne && !seen.status.Airborne
}

// takeOver begins the flight, and returns an error if there is no room for it.
func (g *script) takeOver(here trajectory.Pose) error {
	f, seen := g.f, &g.f.seen
	if g.disputed() {
		return errors.New("PX4 says that the vehicle has landed, but it seems to fly")
	}
	g.home, g.fromGround = here, !seen.aloft()
	if g.fromGround {
		g.begin(spooling, nil, f.cfg.Spool)
		if err := f.cfg.fitsAbove(f.cfg.Height, f.depth, "raise --height"); err != nil {
			return fmt.Errorf("not taking off: %w", err)
		}
		return nil
	}
	g.approach(brake(here, seen.state.Velocity))
	if !seen.ground.Known {
		return nil
	}
	return f.cfg.fitsAbove(seen.ground.Height-(g.start.Position.Z-here.Position.Z), f.depth, "hand it over higher")
}

func (g *script) liftOff(here trajectory.Pose) {
	if s := &g.f.seen.state; s.Airborne && s.Velocity.Z < 0 && g.home.Position.Z-here.Position.Z > clearHeight {
		g.start = g.home
		g.start.Position.Z -= g.f.cfg.Height
		from := g.home
		from.Position.Z = here.Position.Z
		leg, length := climb(from, g.start.Position)
		g.begin(climbing, leg, length+settleTime/2)
	}
}

// approach flies a leg that ends in a hover, turns to the plan's heading and settles.
func (g *script) approach(leg trajectory.Trajectory, length time.Duration, end trajectory.Pose) {
	g.start = end
	if g.f.cfg.Plan.Compass {
		g.start.Yaw = g.f.cfg.Plan.Setpoint(0).Heading()
		turn, turning := travel(end, g.start)
		leg, length = leg.Then(length, turn), length+turning
	}
	g.begin(approaching, leg, length+settleTime)
}

func (g *script) perform() {
	plan, heading := g.f.cfg.Plan.Setpoint, g.start.Yaw
	if g.f.cfg.Plan.Compass {
		heading = 0
	}
	if g.f.cfg.Stay {
		plan = plan.OnStation()
	}
	g.begin(performing, plan.Place(g.start.Position, heading), g.f.cfg.Plan.Duration)
	g.f.cfg.Started()
}

// goBack brakes, and returns to the plan's start.
func (g *script) goBack(here trajectory.Pose) {
	leg, length, at := brake(here, g.f.seen.state.Velocity)
	if g.f.cfg.Stay {
		back, moving := travel(at, trajectory.Pose{Position: g.start.Position, Yaw: at.Yaw})
		leg, length = leg.Then(length, back), length+moving
	}
	g.begin(returning, leg, length+settleTime/2)
}
