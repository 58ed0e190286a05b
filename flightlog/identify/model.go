package identify

import (
	"errors"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// Basis says where a [Model]'s numbers come from.
type Basis string

// From the most to the least trustworthy.
const (
	Identified Basis = "identified" // from this log, as [Run] would
	Rough      Basis = "rough"      // fitted to this log, too loosely for Run
	Assumed    Basis = "assumed"    // the base airframe's, since the log says nothing
)

// Model turns a log's commands into the angular acceleration that they should
// give. What is left of the measured acceleration is the disturbance. A fitted
// model has seen the whole log, and serves every predictor alike.
type Model struct {
	Drive         Drive       `json:"command"`
	Effectiveness flight.Axes `json:"effectiveness"` // rad/s² per unit of Drive
	Basis         [3]Basis    `json:"basis"`         // of each effectiveness
	Lag           float64     `json:"motor_lag_s"`
	Delay         float64     `json:"delay_s"`
	TimingBasis   Basis       `json:"timing_basis"`

	// Airframe has the model's lag and delay and, if a quadrotor can, its effectiveness.
	Airframe flight.Airframe `json:"-"`

	Hover float64 `json:"-"` // the value of Thrust that holds the weight

	// The signals that hold the commands and the body rate, as logged.
	Command, Thrust, Rate flight.Signal `json:"-"`
}

// Fit returns the best model of a log's commands. Base stands in for whatever the log does not determine.
func Fit(logged *trace.Trace, base flight.Airframe) (*Model, error) {
	t, err := load(logged)
	if err != nil {
		return nil, err
	}
	_, model, err := t.modelled(base)
	return model, err
}

// modelled returns a log's torque commands and motion, and the best model of them.
func (t *log) modelled(base flight.Airframe) (*motion, *Model, error) {
	c, err := t.channels()
	if err != nil {
		return nil, nil, err
	}
	if c.drive == RateCommand {
		return nil, nil, errors.New("the recording has no torque commands, since the autopilot made those: use the autopilot's own ULog of the flight")
	}
	m := t.finest(c)
	id, declined := t.identify(m)
	model := &Model{Drive: c.drive, Lag: id.Lag.Value, Delay: id.Delay.Value, TimingBasis: Identified, Command: c.command, Thrust: c.thrust, Rate: c.rate}
	if declined != nil {
		model.Lag, model.Delay, model.TimingBasis = base.Rotors.Lag(), base.Loop.Delay, Assumed
		if roll, pitch := &id.axes[0], &id.axes[1]; roll.total.within(0.5) && pitch.total.within(0.5) {
			model.Lag, model.Delay, model.TimingBasis = (roll.lag.Value+pitch.lag.Value)/2, (roll.delay.Value+pitch.delay.Value)/2, Rough
		}
	}
	speed := base.Rotors.Speed(base.Weight() / 4)
	hover, torque := flight.ThrustCurve(m.allocation.curve, speed), m.allocation.unitTorque(&base.Rotors, speed)
	if c.drive == PhysicalTorque {
		hover, torque = base.Weight(), flight.Axes{1, 1, 1}
	}
	if model.Hover = id.Hover.Value; !id.Hover.within(0.5) {
		model.Hover = hover
	}
	for axis, fitted := range id.axes {
		switch {
		case id.Effectiveness[axis] != nil:
			model.Effectiveness[axis], model.Basis[axis] = fitted.gain.Value, Identified
		case fitted.gain.within(0.5):
			model.Effectiveness[axis], model.Basis[axis] = fitted.gain.Value, Rough
		default:
			model.Effectiveness[axis], model.Basis[axis] = torque[axis]/base.Inertia[axis], Assumed
		}
		id.Effectiveness[axis] = &Estimate{Value: model.Effectiveness[axis]}
	}
	id.Hover.Value, id.Lag.Value, id.Delay.Value = model.Hover, model.Lag, model.Delay
	if model.Airframe, err = id.Airframe(base, Size{}); err != nil {
		// Disturbances are accelerations, so of the airframe only the timing must be right.
		model.Airframe = base
		model.Airframe.Rotors.LagUp, model.Airframe.Rotors.LagDown, model.Airframe.Loop.Delay = model.Lag, model.Lag, model.Delay
	}
	return m, model, nil
}

// Disturbance is what acted on a vehicle besides its commands, at one instant.
type Disturbance struct {
	Time    time.Duration // on the trace's clock
	Angular r3.Vec        // rad/s², body, unsmoothed; without the gyroscopic part, which a simulator makes itself
	Side    r3.Vec        // m/s², body: specific force across the rotors' axis
}

// Disturbances recovers what acted on the vehicle in flight. Whatever the model
// gets wrong, such as a saturated motor, is in it too.
func Disturbances(logged *trace.Trace, base flight.Airframe) ([]Disturbance, *Model, error) {
	t, err := load(logged)
	if err != nil {
		return nil, nil, err
	}
	m, model, err := t.modelled(base)
	if err != nil {
		return nil, nil, err
	}
	var measured, driven, side [3][]float64
	for axis := range 3 {
		measured[axis], driven[axis] = m.accelerations(axis), m.commands[axis].means(m.times, model.Delay, model.Lag)
	}
	for axis := range m.sideways {
		side[axis] = m.sideways[axis].means(m.times, 0, 0)
	}
	at := func(v [3][]float64, k int) r3.Vec { return r3.Vec{X: v[0][k], Y: v[1][k], Z: v[2][k]} }
	var found []Disturbance
	for k, usable := range m.usable {
		if !usable {
			continue
		}
		inertia, rate := model.Airframe.Inertia, at(m.rates, k)
		left := r3.Sub(at(measured, k), model.Effectiveness.Times(at(driven, k)))
		found = append(found, Disturbance{
			Time:    time.Duration((m.times[k] + m.times[k+1]) / 2 * float64(time.Second)),
			Angular: r3.Add(left, inertia.Divide(r3.Cross(rate, inertia.Times(rate)))),
			Side:    r3.Vec{X: side[0][k], Y: side[1][k]},
		})
	}
	return found, model, nil
}
