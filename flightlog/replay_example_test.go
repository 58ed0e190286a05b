package flightlog_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
)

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
