package flightlog_test

import (
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
)

// Any log is a series of samples. Latest holds what was known at each.
func ExampleOpen() {
	r, err := flightlog.Open("../testdata/px4-sitl-autopilot.ulg", flightlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var latest flightlog.Latest
	var steepest float64
	err = r.Each(func(sample *flightlog.Sample) { // or call r.Next until io.EOF
		latest.Update(*sample)
		if state, ok := latest.State(); ok && sample.Signal == flightlog.Attitude {
			steepest = max(steepest, state.Attitude.Tilt())
		}
	})
	if err := errors.Join(err, r.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the greatest tilt was %.0f°\n", steepest/flight.Degree)
	// Output: the greatest tilt was 29°
}

// Any recorded flight is a regression test. In a test, pass the error to t.Fatal.
func ExampleVerify() {
	// The error is nil while the law gives every recorded command. This flight is older than the law.
	err := flightlog.Verify("../testdata/px4-sitl.ulg")
	cause, _, _ := strings.Cut(err.Error(), ",") // the rest names the first tick that differs
	fmt.Println(cause)
	// Output: the law has changed since the recording
}

// The learner can be run beside the commands in an autopilot's own log.
func ExampleTrace_Forecast() {
	logged, err := flightlog.LoadTrace("../testdata/px4-sitl-autopilot.ulg", flightlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	base, err := flight.BuiltIn("x500")
	if err != nil {
		log.Fatal(err)
	}
	foreseen, err := logged.Forecast(controller.Config{Airframe: base})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("it foresees most of the disturbance:", foreseen.Learner.Foreseen > 0.5)
	// Output: it foresees most of the disturbance: true
}
