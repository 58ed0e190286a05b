package offboard_test

import (
	"cmp"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func TestPlansBeyondTheLimits(t *testing.T) {
	airframe := x500(t)
	path := func(at func(seconds float64) r3.Vec) trajectory.Trajectory {
		return func(t time.Duration) flight.Setpoint {
			return flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level(), Position: at(t.Seconds())}
		}
	}
	held := func(roll, load float64) trajectory.Trajectory {
		return func(time.Duration) flight.Setpoint {
			return flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.FromEuler(roll, 0, 0), Thrust: load * airframe.Weight()}
		}
	}
	pushed := func(accel r3.Vec) trajectory.Trajectory {
		return func(time.Duration) flight.Setpoint { return flight.Setpoint{Hold: flight.HoldPosition, Accel: accel} }
	}
	flip, err := trajectory.Backflip(&airframe)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		want string
		plan trajectory.Trajectory
	}{
		{"", flip},
		{"", trajectory.FigureEight(2.5, 1.5, 6280*time.Millisecond)},
		{"--max-distance", path(func(s float64) r3.Vec { return r3.Vec{X: s * s / 2} })},
		{"--height", path(func(s float64) r3.Vec { return r3.Vec{Z: s / 2} })},
		{"jump in position", path(func(s float64) r3.Vec { return r3.Vec{Y: 0.5 * math.Floor(s)} })},
		{"N of thrust", pushed(r3.Vec{Z: -15})},
		{"faster than it could fall", pushed(r3.Vec{Z: 12})},
		{"give newtons", held(0, 0.6/airframe.Weight())},
		{"--max-tilt", held(1.2, 1)},
		{"--height", held(0, 0.98)},
		{"not finite", path(func(float64) r3.Vec { return r3.Vec{X: math.NaN()} })},
	} {
		cfg := offboard.Config{Arm: true, Plan: offboard.Plan{Setpoint: c.plan, Duration: 10 * time.Second}}
		cfg.Controller.Airframe, cfg.Controller.Limits.Tilt, cfg.Controller.Limits.Distance = airframe, 68*flight.Degree, 30
		if err := cfg.Validate(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, cmp.Or(c.want, "none"))
		}
	}
}
