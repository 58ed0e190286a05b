package adaptive_test

import (
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/controller/reference"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/sim/scenario"
)

// program returns the goal that a program streams for a point of its path.
type program func(flight.Setpoint) flight.Target

func positions(sp flight.Setpoint) flight.Target {
	goal := px4loop.Free()
	goal.Hold, goal.Position, goal.Yaw = flight.HoldPosition, sp.Position, 0
	return goal
}

func planner(sp flight.Setpoint) flight.Target {
	goal := positions(sp)
	goal.Velocity, goal.Accel = sp.Velocity, sp.Accel
	return goal
}

// followed flies cfg's room as --follow would: the law is given the ideal vehicle's answer to goals that come at 20 Hz.
func followed(cfg scenario.Config, path trajectory.Trajectory, goal program) scenario.Config {
	const interval = 50 * time.Millisecond
	var model reference.Model
	var last flight.Tick
	cfg.Observe = func(tick *flight.Tick) { last = *tick }
	cfg.Scenario.Reference = func(a *flight.Airframe, _ uint64) (trajectory.Trajectory, error) {
		model, last = reference.Model{}, flight.Tick{}
		return func(now time.Duration) flight.Setpoint {
			if now < time.Second/2 {
				return path(0)
			}
			ideal := reference.Describe(px4loop.Default(), a, reference.Measured{Drag: last.Status.Drag})
			state := last.State
			state.Time, state.Position = now, r3.Add(state.Position, r3.Vec{Z: scenario.Height})
			model.Aim(now.Truncate(interval), goal(path(now.Truncate(interval))))
			return model.Step(&ideal, &state)
		}, nil
	}
	return cfg
}

func TestThePlaceIsLearnedFromLiveSetpoints(t *testing.T) {
	t.Parallel()
	for name, goal := range map[string]program{"positions": positions, "a planner": planner} {
		if ratio := over(t, followed(fleetFlight(t, "tunnel", 1), trajectory.RoomLap(), goal), adaptive.NoLearners); ratio > 0.4 {
			t.Errorf("from %s the error is %.2f of that without the learners", name, ratio)
		}
	}
}
