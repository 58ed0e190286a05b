package identify_test

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
)

func TestActuatorsExplainACalmFlight(t *testing.T) {
	skipIfShort(t)
	cfg := rocked(t, builtIn(t, "x500"))
	cfg.Scenario = cfg.Scenario.WithWind(0).WithDuration(12 * time.Second)
	logs := map[string]*trace.Trace{"PX4's log": logtest.AutopilotLog{Every: 1}.Of(t, cfg)}
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		cfg.Controller.Output = output
		logs[output.String()] = logtest.Succeed(trace.Load(logtest.RecordingOf(t, cfg), reader.Options{}))(t)
	}
	for name, logged := range logs {
		t.Run(name, func(t *testing.T) {
			const window = 100 * time.Millisecond // over which the gyro's noise is small beside the change of rate
			model := logtest.Succeed(identify.Fit(logged, cfg.Controller.Airframe))(t)
			actuators := model.Actuators()
			var last, opened reader.Sample
			var foreseen r3.Vec
			var missed, moved, thrusts, count float64
			err := logged.Frames(model.Rate, func(f *trace.Frame) {
				rate, _ := f.Get(model.Rate)
				angular, thrust, ok := actuators.Step(rate.Time-rate.Age, f)
				foreseen, last = flight.AddScaled(foreseen, (rate.Time-last.Time).Seconds(), angular), rate
				if rate.Time-opened.Time < window {
					return
				}
				if change := r3.Sub(rate.Vec(), opened.Vec()); ok && f.Free {
					missed, moved = missed+r3.Norm2(r3.Sub(change, foreseen)), moved+r3.Norm2(change)
					thrusts, count = thrusts+thrust, count+1
				}
				opened, foreseen = rate, r3.Vec{}
			})
			if err != nil || count < 70 {
				t.Fatalf("%g windows: %v", count, err)
			}
			near(t, "the share of the turning that is missed", math.Sqrt(missed/moved), 0, 0.2)
			near(t, "thrust", thrusts/count, flight.Gravity, 0.3)
		})
	}
}
