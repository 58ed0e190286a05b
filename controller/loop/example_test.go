package loop_test

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// Hold a position in the simulator's wind for ten seconds.
func ExampleRun() {
	airframe := must(flight.BuiltIn("x500"))
	vehicle := must(sim.New(sim.Config{Airframe: airframe, Wind: sim.Wind{Mean: 8, Turbulent: true}, Start: sim.Start{Height: 10}}))
	hover := flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Vec{Z: -10}}

	summary := must(loop.Run(context.Background(), loop.Config{
		Source:     vehicle,
		Sink:       vehicle,
		Controller: must(controller.New(controller.Config{Airframe: airframe})),
		Guide: func(s flight.State, _ flight.Status) loop.Guidance {
			return loop.Guidance{Setpoint: hover, Done: s.Time >= 10*time.Second}
		},
	}))
	fmt.Printf("%d ticks, at a height of %.0f m\n", summary.Ticks, -vehicle.Truth().Position.Z)
	// Output: 2500 ticks, at a height of 10 m
}
