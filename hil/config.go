package hil

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// readyTimeout allows for an estimator that has only now been given sensors.
const readyTimeout = 60 * time.Second

// Config describes a flight. Scenario and Controller.Airframe are required.
type Config struct {
	Scenario scenario.Scenario
	// Controller holds the law, which may be [scenario.StockLaw] or [scenario.RaisedLaw], its period,
	// which is rounded to a whole number of steps, and the airframe that it is told of.
	// With Untold, that airframe is flown and the law has only PX4's parameters to go by.
	Controller controller.Config
	Seed       uint64 // of the wind, noise and reference, and of the networks unless Controller names one

	// Vehicle and Plant make the true vehicle differ from that airframe, as in [scenario.Config].
	Vehicle *sim.Config
	Plant   func(sim.Config) sim.Config

	// Follow, if set, flies live setpoints in the scenario's world, at real time
	// unless Speed is set. The link must have been opened as [offboard.Follow] says.
	Follow *offboard.Follow

	Positioning Positioning // [Satellite] if empty

	// SITL is set up for the true vehicle, and put back as it was after the flight,
	// unless KeepParameters is set. Parameters are set on top of that either way.
	// A flight controller's parameters are never changed.
	KeepParameters bool
	Parameters     map[string]float64

	Height float64 // m, of the climb before the scenario; [scenario.Height] if zero

	// Speed limits SITL's clock, in times real time. With zero it runs as fast as it can.
	Speed float64
	// RealTime gives HITL's simulator and control loop threads of their own, with
	// absolute sleeps and what priority the system permits. Otherwise they use Go's timers.
	RealTime bool

	Say func(string) // progress and warnings, from any goroutine; optional
}

// Validate names what cannot be flown. It needs no autopilot.
func (c Config) Validate() error {
	if _, err := c.offboardConfig(); err != nil {
		return err
	}
	_, err := sim.New(c.world())
	return err
}

func (c *Config) offboardConfig() (offboard.Config, error) {
	cfg := offboard.Config{Controller: c.Controller, Arm: true, Height: cmp.Or(c.Height, scenario.Height), Timeout: readyTimeout, Say: c.Say}
	cfg.Controller.Seed, cfg.Controller.Period = cmp.Or(c.Controller.Seed, c.Seed), cmp.Or(c.Controller.Period, Step)
	switch {
	case c.Scenario.Reference == nil:
		return cfg, errors.New("the flight has no scenario")
	case cfg.Controller.Period < Step:
		return cfg, fmt.Errorf("the control period is %v, but the simulated sensors give a sample only every %v", cfg.Controller.Period, Step)
	case !flight.Between(c.Height, 0, math.MaxFloat64):
		return cfg, fmt.Errorf("the height is %g m: it must be positive", c.Height)
	case !flight.Between(c.Speed, 0, math.MaxFloat64):
		return cfg, fmt.Errorf("the speed is %g: it must be positive, or zero for no limit", c.Speed)
	case c.Positioning != "" && !slices.Contains(Positionings(), c.Positioning):
		return cfg, fmt.Errorf("no source of position is called %q: choose from %v", c.Positioning, Positionings())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		if !flight.Between(c.Parameters[name], -math.MaxFloat32, math.MaxFloat32) {
			return cfg, fmt.Errorf("the parameter %q is to be %g: it must be finite", name, c.Parameters[name])
		}
	}
	cfg.Controller.Period = cfg.Controller.Period.Round(Step)
	if cfg.Controller.Law == scenario.RaisedLaw {
		cfg.Controller.Law = scenario.StockLaw
	}
	if c.Follow != nil {
		cfg.Follow, cfg.Arm = c.Follow, false
		return cfg, cfg.Validate()
	}
	reference, err := c.Scenario.Reference(&c.Controller.Airframe, c.Seed)
	if err != nil {
		return cfg, err
	}
	cfg.Plan = offboard.Plan{Setpoint: reference, Duration: c.Scenario.Duration, Unscored: c.Scenario.Unscored, Compass: true}
	return cfg, cfg.Validate()
}

// world returns the true vehicle, at rest on the ground.
func (c *Config) world() sim.Config {
	alone := scenario.Config{Scenario: c.Scenario, Controller: c.Controller, Seed: c.Seed, Vehicle: c.Vehicle, Plant: c.Plant}
	world := alone.World()
	world.Start.Height, world.RateLoop = 0, nil
	world.Origin.Z = -cmp.Or(c.Height, offboard.DefaultHeight)
	return world
}

// label names the flight in its result.
func (c *Config) label(r *score.Result) {
	world := c.world()
	r.Scenario, r.Law, r.Airframe = c.Scenario.Name, cmp.Or(c.Controller.Law, controller.DefaultLaw), world.Airframe.Name
	r.Seed, r.Wind = c.Seed, score.Figure(world.Wind.Mean)
}

func (c *Config) say(format string, args ...any) {
	if c.Say != nil {
		c.Say(fmt.Sprintf(format, args...))
	}
}
