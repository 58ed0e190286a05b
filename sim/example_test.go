package sim_test

import (
	"fmt"
	"log"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// With no controller, a steady wind tips a hovering quadrotor over.
func Example() {
	airframe, err := flight.BuiltIn("x500")
	if err != nil {
		log.Fatal(err)
	}
	vehicle, err := sim.New(sim.Config{Airframe: airframe, Wind: sim.Wind{Mean: 10}, Start: sim.Start{Height: 10}})
	if err != nil {
		log.Fatal(err)
	}
	hover := vehicle.Truth().Motors
	for vehicle.Time() < 200*time.Millisecond {
		vehicle.Step(hover)
	}
	fmt.Printf("tilt: %.0f°\n", vehicle.Truth().Attitude.Tilt()/flight.Degree)
	// Output: tilt: 15°
}
