package scenario

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/sim"
)

// PX4's own position and attitude loops can be flown in place of a law.
const (
	// StockLaw has PX4's default position gains, and the attitude gains of the vehicle's owner. It is the reference.
	StockLaw = "px4"
	// RaisedLaw has those of [px4loop.Raised].
	RaisedLaw = "px4-raised"
)

// OnBoard reports whether a law's name stands for PX4's own loops.
func OnBoard(law string) bool { return law == StockLaw || law == RaisedLaw }

// takeOffTime is how long PX4 has hovered in the wind before a scenario starts, as after
// a real take-off. Its integrals need that long, and their settling must not count against it.
const takeOffTime = 15 * time.Second

// onBoard returns the world as PX4's own loops meet it: with no link, and with their estimator's attitude.
func onBoard(world sim.Config) sim.Config {
	const coarseStep = 5 * time.Millisecond
	// The vehicle and its rate loop keep the step that they have under a law.
	world.Period = map[bool]time.Duration{true: coarseStep, false: flight.DefaultPeriod}[world.Period%coarseStep == 0]
	world.Held, world.Delay = true, 0
	world.Flaws.Link.Jitter, world.Flaws.Link.Loss, world.Flaws.AttitudeLag = 0, 0, 0
	return world
}

func flyOnBoard(ctx context.Context, cfg *Config) (Result, error) {
	world := onBoard(cfg.World())
	parameters := cfg.onBoardParameters(&world.Airframe)
	if cfg.Parameters != nil {
		world.Airframe.Autopilot = flight.AutopilotFrom(parameters)
	}
	f, err := cfg.prepare(world)
	if err != nil {
		return Result{}, err
	}
	pilot := newStockPilot(&world, parameters)
	tick := flight.Tick{Status: flight.Status{Supervision: flight.Standby, Airborne: true}}
	hover := flight.Setpoint{Hold: flight.HoldPosition, Position: f.reference(0).Position, Yaw: f.reference(0).Heading()}
	for ctx.Err() == nil {
		tick.State, _ = f.vehicle.Next(time.Second) // nothing is lost on board
		if tick.State.Time -= cmp.Or(cfg.TakeOff, takeOffTime); tick.State.Time < 0 {
			command, _ := pilot.step(&tick.State, &hover)
			_ = f.vehicle.Send(command) // a simulated link cannot fail
			continue
		}
		f.vehicle.Begin()
		guidance := f.guide(tick.State.Time)
		if guidance.Done {
			break
		}
		tick.Setpoint, tick.Scored, tick.Truth = guidance.Setpoint, guidance.Scored, f.vehicle.Truth()
		tick.Command, tick.Status.Target = pilot.step(&tick.State, &tick.Setpoint)
		f.send(&tick)
		f.observe(&tick)
	}
	return f.result(ctx.Err()), ctx.Err()
}

// stockPilot flies setpoints as PX4 does in Offboard.
type stockPilot struct {
	gains    px4loop.Gains
	position px4loop.Position
	period   float64 // s
	weight   float64 // N, without a load
	hover    float64 // throttle: the true one, which PX4's estimator has found since the take-off
}

func (c *Config) onBoardParameters(a *flight.Airframe) map[string]float64 {
	parameters := a.Autopilot.OrDefault().Parameters(a.Rotors.Count)
	if c.Controller.Law == RaisedLaw {
		maps.Copy(parameters, px4loop.Raised())
	}
	maps.Copy(parameters, c.Parameters)
	return parameters
}

func newStockPilot(world *sim.Config, parameters map[string]float64) *stockPilot {
	laden := world.Airframe
	laden.Mass += world.Carried()
	return &stockPilot{
		gains: px4loop.From(parameters), period: world.Period.Seconds(), weight: world.Airframe.Weight(),
		hover: flight.ThrustCurve(laden.Autopilot.ThrustCurve, laden.HoverSpeed()),
	}
}

// step returns the command, and the attitude that it aims for.
func (p *stockPilot) step(s *flight.State, sp *flight.Setpoint) (flight.Command, flight.Rotation) {
	const leastUpright = 0.3 // the cosine of the tilt beyond which no more thrust is added for it
	goal := flight.Target{Position: sp.Position, Velocity: sp.Velocity, Accel: sp.Accel}
	target, yawRate, throttle := sp.Attitude, sp.Attitude.ToWorld(sp.Rate).Z, p.hover*sp.Thrust/p.weight
	switch sp.Hold {
	case flight.HoldPosition:
		thrust := p.position.Step(&p.gains, p.period, &goal, s.Position, s.Velocity, p.hover)
		target, yawRate, throttle = px4loop.Pointing(thrust, sp.Yaw), sp.YawRate, flight.Length(thrust)
	case flight.HoldHeight, flight.HoldStation:
		goal = px4loop.Free()
		goal.Position.Z, goal.Velocity.Z, goal.Accel.Z = sp.Position.Z, sp.Velocity.Z, sp.Accel.Z
		thrust := p.position.Step(&p.gains, p.period, &goal, s.Position, s.Velocity, p.hover)
		throttle = -thrust.Z / max(leastUpright, s.Attitude.Down().Z)
	}
	throttle = min(throttle, p.gains.MaxThrottle)
	return flight.Command{Rate: p.gains.Rate(s.Attitude, target, yawRate), Throttle: throttle, Thrust: p.weight * throttle / p.hover}, target
}
