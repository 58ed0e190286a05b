package controller_test

import (
	"fmt"
	"log"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// A controller needs no loop of ours: give it a sample and a setpoint, and send
// on its command. Here the vehicle is the simulator's, in a gusty wind.
func Example_ownLoop() {
	airframe, err := flight.BuiltIn("x500")
	if err != nil {
		log.Fatal(err)
	}
	control, err := controller.New(controller.Config{Airframe: airframe, Law: "adaptive"})
	if err != nil {
		log.Fatal(err)
	}
	vehicle, err := sim.New(sim.Config{Airframe: airframe, Wind: sim.Wind{Mean: 8, Turbulent: true}, Start: sim.Start{Height: 10}})
	if err != nil {
		log.Fatal(err)
	}

	hover := flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Vec{X: 1, Z: -10}}
	var status flight.Status
	for vehicle.Time() < 10*time.Second {
		var command flight.Command
		command, status = control.Step(vehicle.Sense(), hover)
		vehicle.Step(command.Motors)
	}
	off := r3.Norm(r3.Sub(vehicle.Truth().Position, hover.Position))
	fmt.Printf("%v, learning: %v, within 5 cm: %v\n", status.Supervision, status.Learning, off < 0.05)
	// Output: active, learning: true, within 5 cm: true
}
