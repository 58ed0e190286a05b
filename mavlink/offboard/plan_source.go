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
	notStarted phase = iota
	// PX4's own loops fly the take-off, since they already suit the vehicle.
	spooling
	liftingOff
	climbing
	approaching // the plan's start: braking, turning and settling
	flyingPlan
	returning
	finished
)

var phaseMessages = [finished + 1]string{
	liftingOff:  "taking off",
	approaching: "in control: going to the start",
	flyingPlan:  "flying the scenario",
	returning:   "scenario over: returning",
}

// planSource is the source for a [Plan]. It runs on the samples' own times, and works in the frame that the estimator had at the take-over.
type planSource struct {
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

func (g *planSource) takingOff() bool { return g.phase > notStarted && g.phase < approaching }

func (g *planSource) entered(stage) {}

// over reports whether the vehicle has been taken from us, or is being handed back. A plan is never resumed.
func (g *planSource) over() bool {
	return g.f.stage == leaving || g.f.stage == waiting && g.phase != notStarted
}

func (g *planSource) guidance() loop.Guidance {
	f, view := g.f, &g.f.view
	t := view.state.Time - g.since
	g.sent = view.anchor.Move(g.setpoint(t))
	return loop.Guidance{
		Setpoint: g.sent, Scored: g.phase == flyingPlan && t >= f.cfg.Plan.Unscored,
		Done: g.over(), Dormant: g.phase == notStarted && !f.cfg.Arm && view.parked,
	}
}

func (g *planSource) setpoint(t time.Duration) flight.Setpoint {
	switch g.phase {
	case notStarted, spooling, finished:
		return flight.Setpoint{Hold: flight.Idle, Attitude: flight.Level()}
	case liftingOff:
		sp := hover(g.home)(0)
		sp.Position.Z, sp.Velocity.Z = g.f.view.continuous.Position.Z, -liftOffSpeed
		return sp
	}
	return g.leg(t)
}

// delegate streams from the start, since PX4 wants setpoints before it allows Offboard.
func (g *planSource) delegate(c flight.Command) error {
	switch sp := &g.sent; g.phase {
	case notStarted:
		g.f.gate.Hold()
		if g.landedFlagSuspect() {
			c = g.f.view.levelling()
		} else if g.f.Controller.Law == PX4Law && g.f.view.state.Airborne {
			c = g.f.view.brake() // an attitude would empty the integral with which PX4 tilts into the wind
		}
	case spooling:
		c = flight.Command{}
	default:
		c.Target = flight.Target{Hold: flight.HoldPosition, Position: sp.Position, Velocity: sp.Velocity, Accel: sp.Accel, Yaw: sp.Yaw, YawRate: sp.YawRate}
	}
	return g.f.gate.Send(c)
}

func (g *planSource) ticked(tick *flight.Tick) { g.f.judge.Add(tick) }

func (g *planSource) intent() intent {
	f := g.f
	c := intent{
		tolerates: cleared, lowest: g.start.Position.Z + f.depth - f.view.continuous.Position.Z,
		ourStart: g.fromGround, idling: g.phase == spooling, landing: g.fromGround && (g.phase == liftingOff || g.phase == finished),
	}
	if g.phase >= approaching {
		c.floor = &f.floor
	}
	if g.phase >= approaching || g.phase > spooling && f.view.state.Airborne {
		c.sent = &g.sent
	}
	return c
}

func (g *planSource) advance(float64) concern {
	f, s := g.f, &g.f.view.continuous
	if f.stage == waiting {
		return concern{}
	}
	here, t := trajectory.Pose{Position: s.Position, Yaw: s.Attitude.Yaw()}, s.Time-g.since
	switch sunk := s.Position.Z - g.start.Position.Z; {
	case g.phase == notStarted:
		if err := g.takeOver(here); err != nil {
			return danger(err.Error())
		}
	case g.phase == liftingOff && t > liftOffLimit:
		return danger("the vehicle did not lift off")
	case g.phase == liftingOff:
		g.liftOff(here)
	case g.phase == flyingPlan && s.Valid.Has(flight.HasHeight) && sunk > f.depth+deepest:
		return danger(fmt.Sprintf("the vehicle sank %.1f m below its start", sunk))
	case t < g.length:
	case g.phase == approaching && f.unknown():
		if t > identifyLimit {
			return danger("the vehicle could not be identified: try less wind, or give an --airframe")
		}
	default:
		g.next(here)
	}
	switch {
	case g.phase == finished:
		return concern{critical, flight.Outcome{Ending: flight.Completed}}
	case g.takingOff():
		return concern{event: inhibited}
	}
	return concern{}
}

// next follows a phase that has had its time.
func (g *planSource) next(here trajectory.Pose) {
	switch g.phase {
	case spooling:
		g.home = here
		g.begin(liftingOff, nil, 0)
	case climbing:
		// PX4's loops may stand a little off, and ours must not begin with a step.
		leg, length := travel(here, g.start)
		g.approach(leg, length, g.start)
	case approaching:
		g.startPlan()
	case flyingPlan:
		g.goBack(here)
	default:
		g.begin(finished, nil, 0)
	}
}

func (g *planSource) begin(next phase, leg trajectory.Trajectory, length time.Duration) {
	g.phase, g.leg, g.since, g.length = next, leg, g.f.view.state.Time, length
	if text := phaseMessages[next]; text != "" {
		g.f.announcer.tell(notice{text: text, private: true})
	}
}

// landedFlagSuspect reports whether the vehicle seems to fly, though PX4's landed flag has the controller idle.
func (g *planSource) landedFlagSuspect() bool {
	view := &g.f.view
	return view.showsFlight() && !view.state.Airborne && !view.status.Airborne
}

// takeOver begins the flight, and returns an error if there is no room for it.
func (g *planSource) takeOver(here trajectory.Pose) error {
	f, view := g.f, &g.f.view
	if g.landedFlagSuspect() {
		return errors.New("PX4 says that the vehicle has landed, but it seems to fly")
	}
	g.home, g.fromGround = here, !view.aloft()
	if g.fromGround {
		g.begin(spooling, nil, f.cfg.Spool)
		if err := f.cfg.fitsAbove(f.cfg.Height, f.depth, "raise --height"); err != nil {
			return fmt.Errorf("not taking off: %w", err)
		}
		return nil
	}
	g.approach(brake(here, view.state.Velocity))
	if !view.ground.Known {
		return nil
	}
	return f.cfg.fitsAbove(view.ground.Height-(g.start.Position.Z-here.Position.Z), f.depth, "hand it over higher")
}

func (g *planSource) liftOff(here trajectory.Pose) {
	if s := &g.f.view.state; s.Airborne && s.Velocity.Z < 0 && g.home.Position.Z-here.Position.Z > clearHeight {
		g.start = g.home
		g.start.Position.Z -= g.f.cfg.Height
		from := g.home
		from.Position.Z = here.Position.Z
		leg, length := climb(from, g.start.Position)
		g.begin(climbing, leg, length+settleTime/2)
	}
}

// approach flies a leg that ends in a hover, turns to the plan's heading and settles.
func (g *planSource) approach(leg trajectory.Trajectory, length time.Duration, end trajectory.Pose) {
	g.start = end
	if g.f.cfg.Plan.Compass {
		g.start.Yaw = g.f.cfg.Plan.Setpoint(0).Heading()
		turn, turning := travel(end, g.start)
		leg, length = leg.Then(length, turn), length+turning
	}
	g.begin(approaching, leg, length+settleTime)
}

func (g *planSource) startPlan() {
	plan, heading := g.f.cfg.Plan.Setpoint, g.start.Yaw
	if g.f.cfg.Plan.Compass {
		heading = 0
	}
	if g.f.cfg.Stay {
		plan = plan.OnStation()
	}
	g.begin(flyingPlan, plan.Place(g.start.Position, heading), g.f.cfg.Plan.Duration)
	g.f.cfg.Started()
}

// goBack brakes, and returns to the plan's start.
func (g *planSource) goBack(here trajectory.Pose) {
	leg, length, at := brake(here, g.f.view.state.Velocity)
	if g.f.cfg.Stay {
		back, moving := travel(at, trajectory.Pose{Position: g.start.Position, Yaw: at.Yaw})
		leg, length = leg.Then(length, back), length+moving
	}
	g.begin(returning, leg, length+settleTime/2)
}
