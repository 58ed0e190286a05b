package forecast

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// actuators passes a log's commands through the model's delay and lag, each taken as a lag.
type actuators struct {
	model   *identify.Model
	last    time.Duration
	command [3][4]float64 // torques and thrust: as held, delayed, and lagged
}

func newActuators(model *identify.Model) *actuators { return &actuators{model: model} }

// Step returns the mean angular acceleration, rad/s², and thrust, m/s², since the last call.
func (a *actuators) Step(at time.Duration, f *trace.Frame) (angular r3.Vec, thrust float64, ok bool) {
	dt, c := max(0, (at-a.last).Seconds()), &a.command
	var mean [4]float64
	for i, held := range c[0] {
		before := c[2][i]
		c[1][i] += filter.Approach(dt, a.model.Delay+1e-6) * (held - c[1][i])
		c[2][i] += filter.Approach(dt, a.model.Lag) * (c[1][i] - c[2][i])
		mean[i] = (before + c[2][i]) / 2
	}
	torque, hasTorque := f.Get(a.model.Command)
	collective, hasThrust := f.Get(a.model.Thrust)
	a.last, c[0] = at, [4]float64{torque.Value[0], torque.Value[1], torque.Value[2], collective.Value[0]}
	return a.model.Effectiveness.Times(flight.Axes(mean[:3]).Vec()), flight.Gravity * mean[3] / a.model.Hover, hasTorque && hasThrust
}
