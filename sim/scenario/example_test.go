package scenario_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// observer is a disturbance observer: it cancels the residual, smoothed over 100 ms.
type observer struct{ estimate r3.Vec }

func (o *observer) CorrectAttitude(s *controller.Situation) r3.Vec {
	if s.Learn {
		o.estimate = r3.Add(o.estimate, r3.Scale(s.Step/0.1, r3.Sub(s.MomentResidual, o.estimate)))
	}
	return r3.Scale(-1, o.estimate)
}

func (o *observer) CorrectPosition(*controller.Situation) r3.Vec { return r3.Vec{} }

// A law of one's own gets the same baseline, sensors and winds as the built-in ones.
func ExampleBenchmark() {
	x500, err := flight.BuiltIn("x500")
	if err != nil {
		log.Fatal(err)
	}
	level, err := scenario.Named("level")
	if err != nil {
		log.Fatal(err)
	}
	mine := scenario.Entrant{
		Law:    "observer",
		NewLaw: func(controller.Config) (controller.Law, error) { return &observer{}, nil },
	}

	// Left out, Scenarios and Seeds are those of the whole benchmark.
	comparison, err := scenario.Benchmark{
		Airframe:  x500,
		Laws:      append(scenario.Entrants("pd"), mine),
		Scenarios: []scenario.Scenario{level},
		Seeds:     3,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	// Printing the comparison itself gives the tables of flightctl bench.
	ratio := comparison.Ratios[0]
	fmt.Printf("%s beats %s in %s: %t\n", comparison.Subject, ratio.Over, ratio.Scope, ratio.High < 1)
	// Output: observer beats pd in level: true
}

// A trajectory is any function of time. The derivatives that it gives are fed forward.
func ExampleFollowing() {
	const radius, rate = 2, 1 // m and rad/s
	circle := func(t time.Duration) flight.Setpoint {
		sin, cos := math.Sincos(rate * t.Seconds())
		outward, along := r3.Vec{X: sin, Y: -cos}, r3.Vec{X: cos, Y: sin}
		return flight.Setpoint{
			Hold:     flight.HoldPosition,
			Position: r3.Add(r3.Vec{Y: radius}, r3.Scale(radius, outward)),
			Velocity: r3.Scale(radius*rate, along),
			Accel:    r3.Scale(-radius*rate*rate, outward),
			Jerk:     r3.Scale(-radius*rate*rate*rate, along),
		}
	}
	x500, err := flight.BuiltIn("x500")
	if err != nil {
		log.Fatal(err)
	}
	result, err := scenario.Fly(context.Background(), scenario.Config{
		Scenario:   scenario.Following("circle", circle, 20*time.Second).WithWind(5),
		Controller: controller.Config{Airframe: x500, Law: "adaptive"},
		Seed:       101,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, "within 10 cm:", result.Position < 0.1)
	// Output: completed within 10 cm: true
}
