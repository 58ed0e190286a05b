package controller_test

import (
	"math"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const period = 4 * time.Millisecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func x500() flight.Airframe { return must(flight.BuiltIn("x500")) }

// rig is a controller flying the simulator, with a hand in what it is told.
type rig struct {
	tb       testing.TB
	vehicle  *sim.Vehicle
	control  *controller.Controller
	setpoint flight.Setpoint
	tamper   func(*flight.State)

	command flight.Command
	status  flight.Status
}

// newRig starts a hover in a wind of 6 m/s. change may alter the world first.
func newRig(tb testing.TB, cfg controller.Config, change func(*sim.Config)) *rig {
	if cfg.Airframe.Name == "" {
		cfg.Airframe = x500()
	}
	world := sim.Config{Airframe: cfg.Airframe, Delay: period, Seed: 101, Wind: sim.Wind{Mean: 6, Turbulent: true}, Start: sim.Start{Height: 10}}
	if cfg.Output == flight.BodyRates {
		world.RateLoop = &sim.RateLoopConfig{}
	}
	if change != nil {
		change(&world)
	}
	r := &rig{tb: tb, vehicle: must(sim.New(world)), control: must(controller.New(cfg))}
	r.setpoint = flight.Setpoint{Hold: flight.HoldPosition, Position: r.vehicle.Truth().Position}
	return r
}

func (r *rig) tick() {
	state := r.vehicle.Sense()
	if r.tamper != nil {
		r.tamper(&state)
	}
	r.command, r.status = r.control.Step(state, r.setpoint)
	if !inRange(r.command) {
		r.tb.Fatalf("at %v the command is %+v", state.Time, r.command)
	}
	if err := r.vehicle.Send(r.command); err != nil {
		r.tb.Fatal(err)
	}
}

// fly runs for a time, and calls each after every tick.
func (r *rig) fly(d time.Duration, each ...func()) {
	for range d / period {
		r.tick()
		for _, f := range each {
			f()
		}
	}
}

func inRange(c flight.Command) bool {
	for _, share := range append(c.Motors[:], c.Throttle) {
		if math.IsNaN(share) || share < 0 || share > 1 {
			return false
		}
	}
	return flight.Finite(c.Rate) && flight.Finite(c.Torque) && c.Thrust >= 0 && !math.IsInf(c.Thrust, 0)
}

// flown returns the result of a scenario on a seed that no law was tuned on.
func flown(t *testing.T, name string, cfg scenario.Config) scenario.Result {
	t.Helper()
	cfg.Scenario = must(scenario.Named(name)).WithDuration(15 * time.Second)
	if cfg.Controller.Airframe.Name == "" {
		cfg.Controller.Airframe = x500()
	}
	cfg.Seed = scenario.FirstSeed
	return must(scenario.Fly(t.Context(), cfg))
}
