package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim"
)

// Height is where a simulated flight starts, m above the ground, unless it is to descend.
const Height = 10

// Config describes one simulated flight. Scenario and Controller.Airframe are required.
type Config struct {
	Scenario Scenario
	// Controller holds the law, its output and period, and the nominal airframe.
	// The law may be [StockLaw] or [RaisedLaw], which always fly through the rate loop.
	// The law is told nothing of Delay, Plant or the scenario's own changes.
	// With Untold, that airframe is flown and the law is told only what auto would find out.
	Controller controller.Config
	Seed       uint64 // of the wind, noise and reference, and of the networks unless Controller names one

	Delay time.Duration               // on top of the airframe's own
	Plant func(sim.Config) sim.Config // applied after the scenario's changes

	// Vehicle, if set, is the true one, in its own wind unless the scenario names one.
	// Otherwise the truth is the nominal airframe, with no flaws.
	Vehicle *sim.Config

	// RateLoop describes the autopilot under a controller with body-rate output.
	RateLoop sim.RateLoopConfig

	// These are for PX4's own loops. Parameters replace the owner's, and TakeOff,
	// if it is not zero, is how long they hover before the scenario.
	Parameters map[string]float64
	TakeOff    time.Duration

	// Observe, if set, sees every tick. It must not keep the pointer.
	Observe func(*flight.Tick)

	inject func(*flight.Tick) flight.Command // if set, returns what the vehicle gets in place of a tick's command
}

// ControllerConfig returns what [Fly] tells the controller: Controller with its defaults and the
// gyro's filter, which an owner knows. If it is Untold, its airframe gives way to a [flight.Guess].
func (c *Config) ControllerConfig() controller.Config {
	cfg, world := c.nominal(), c.World()
	a := &cfg.Airframe
	cfg.CurrentPosition = cfg.CurrentPosition || world.RateLoop != nil
	cutoff := cmp.Or(a.Loop.GyroCutoff, world.GyroCutoff())
	if cfg.Untold && a.Name != flight.GuessName {
		px4 := a.Autopilot
		if cfg.Output == flight.Torque {
			px4, cutoff = flight.Autopilot{}, 0
		}
		*a, _ = flight.Guess(a.Rotors, px4) // it fails only for rotors that controller.New refuses too
	}
	a.Loop.GyroCutoff = cutoff
	return cfg
}

// nominal returns Controller with its defaults.
func (c *Config) nominal() controller.Config {
	cfg := c.Controller
	cfg.Law = cmp.Or(cfg.Law, controller.DefaultLaw)
	cfg.Period = cmp.Or(cfg.Period, flight.DefaultPeriod)
	cfg.Seed = cmp.Or(cfg.Seed, c.Seed)
	cfg.Airframe.Tuning = cfg.Airframe.Tuning.InSimulator()
	if OnBoard(cfg.Law) {
		cfg.Output = flight.BodyRates
	}
	if cfg.Output == flight.BodyRates {
		// These are the parameters of an autopilot that is set up for the nominal airframe.
		px4 := cfg.Airframe.Autopilot.OrDefault()
		px4.ThrustCurve = cmp.Or(px4.ThrustCurve, c.RateLoop.ThrustCurve)
		px4.HoverThrottle = cmp.Or(px4.HoverThrottle, flight.ThrustCurve(px4.ThrustCurve, cfg.Airframe.HoverSpeed()))
		cfg.Airframe.Autopilot = px4
	}
	return cfg
}

// Check returns the error that [Fly] would, for a scenario or a vehicle that cannot be flown.
func (c *Config) Check() error {
	if _, err := c.Scenario.reference(&c.Controller.Airframe, c.Seed); err != nil {
		return err
	}
	_, err := connect(c.World())
	return err
}

func connect(world sim.Config) (*sim.Link, error) {
	link, err := sim.Connect(world)
	if err != nil {
		return nil, fmt.Errorf("the simulated vehicle: %w", err)
	}
	return link, nil
}

// Fly flies a scenario from a hover at [Height] and scores the true state. A
// crash ends the flight and is an outcome, not an error. The same Config gives
// the same result. If ctx is cancelled, Fly returns the result so far and ctx's error.
func Fly(ctx context.Context, cfg Config) (Result, error) {
	if OnBoard(cfg.Controller.Law) {
		return flyOnBoard(ctx, &cfg)
	}
	control, err := controller.New(cfg.ControllerConfig())
	if err != nil {
		return Result{}, err
	}
	return FlyWith(ctx, cfg, control)
}

// FlyWith is [Fly] with a controller that the caller made from
// [Config.ControllerConfig], in order to read its weights afterwards.
func FlyWith(ctx context.Context, cfg Config, control *controller.Controller) (Result, error) {
	f, err := cfg.prepare(cfg.World())
	if err != nil {
		return Result{}, err
	}
	run := loop.Config{
		Source: f.vehicle, Sink: f.vehicle, Truth: f.vehicle.Truth, Controller: control, Period: cfg.nominal().Period,
		Guide: func(flight.State, flight.Status) loop.Guidance { return f.guide(f.vehicle.Time()) }, Observe: f.observe,
	}
	if cfg.inject != nil {
		run.Sink = discard{}
		run.Observe = func(tick *flight.Tick) {
			f.send(tick)
			f.observe(tick)
		}
	}
	summary, err := loop.Run(ctx, run)
	result := f.result(err)
	if err == nil && summary.Last.Supervision.Final() {
		result.End(flight.HandedBack.Because(summary.Last.Reason.String()))
	}
	return result, err
}

// discard is the sink of a loop whose commands are sent as they are observed.
type discard struct{}

func (discard) Send(flight.Command) error { return nil }

// flying is a flight under way.
type flying struct {
	cfg       *Config
	wind      float64 // m/s
	reference trajectory.Trajectory
	vehicle   *sim.Link
	judge     *score.Score
}

func (c *Config) prepare(world sim.Config) (*flying, error) {
	told := &c.Controller.Airframe
	reference, err := c.Scenario.reference(told, c.Seed)
	if err != nil {
		return nil, err
	}
	f := &flying{
		cfg: c, wind: world.Wind.Mean, reference: reference.Place(r3.Vec{Z: -Height - c.Scenario.depth}, 0),
		judge: score.New(score.Config{On: c.Scenario.ScoredOn, View: score.Truth, Rotors: told.Rotors, HeadingFree: world.LosesRotor()}),
	}
	world.Start.Yaw += f.reference(0).Heading()
	f.vehicle, err = connect(world)
	return f, err
}

func (f *flying) guide(now time.Duration) loop.Guidance {
	s := &f.cfg.Scenario
	return loop.Guidance{Setpoint: f.reference(now), Scored: now >= s.Unscored, Done: now > s.Duration || f.judge.Crashed()}
}

func (f *flying) send(tick *flight.Tick) {
	command := tick.Command
	if f.cfg.inject != nil {
		command = f.cfg.inject(tick)
	}
	_ = f.vehicle.Send(command) // a simulated link cannot fail
}

func (f *flying) observe(tick *flight.Tick) {
	f.judge.Add(tick)
	if f.cfg.Observe != nil {
		f.cfg.Observe(tick)
	}
}

// result takes the error that cut the flight short, if any did.
func (f *flying) result(err error) Result {
	r, nominal := f.judge.Result(), f.cfg.nominal()
	r.Scenario, r.Law, r.Airframe = f.cfg.Scenario.Name, nominal.Law, nominal.Airframe.Name
	r.Seed, r.Wind = f.cfg.Seed, Figure(f.wind)
	if err != nil {
		r.End(flight.Outcome{Ending: flight.Interrupted})
	}
	return r
}

// World returns the true vehicle that [Fly] flies.
func (c *Config) World() sim.Config {
	nominal := c.nominal()
	// No real rotor is without inertia. The law is told nothing of this one.
	nominal.Airframe.Rotors.Inertia = cmp.Or(nominal.Airframe.Rotors.Inertia, sim.UsualRotorInertia(&nominal.Airframe))
	world := c.Scenario.World(&nominal.Airframe, c.Seed)
	if c.Vehicle != nil {
		world = c.Scenario.Around(*c.Vehicle)
	}
	world.Period, world.Start.Height = nominal.Period, Height+c.Scenario.depth
	world.Origin = r3.Vec{Z: -world.Start.Height}
	world.Delay += c.Delay
	if nominal.Output == flight.BodyRates {
		world.RateLoop = &c.RateLoop
	}
	if c.Plant != nil {
		world = c.Plant(world)
	}
	return world
}
