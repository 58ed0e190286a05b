package flightlog

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

// Basis says where a [Model]'s numbers come from.
type Basis string

// From the most to the least trustworthy.
const (
	Identified Basis = "identified" // from this log, as [Trace.Identify] would
	Rough      Basis = "rough"      // fitted to this log, too loosely for Identify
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

	hover float64
}

// modelled returns a log's torque commands and motion, and the best model of them.
func (t *Trace) modelled(base flight.Airframe) (*motion, *Model, error) {
	c, err := t.channels()
	if err != nil {
		return nil, nil, err
	}
	if c.drive == RateCommand {
		return nil, nil, errors.New("the recording has no torque commands, since the autopilot made those: use the autopilot's own ULog of the flight")
	}
	m := t.finest(c)
	id, declined := t.identify(m)
	model := &Model{Drive: c.drive, Lag: id.Lag.Value, Delay: id.Delay.Value, TimingBasis: Identified}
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
	if model.hover = id.Hover.Value; !id.Hover.within(0.5) {
		model.hover = hover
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
	id.Hover.Value, id.Lag.Value, id.Delay.Value = model.hover, model.Lag, model.Delay
	if model.Airframe, err = id.Airframe(base, Size{}); err != nil {
		// Disturbances are accelerations, so of the airframe only the timing must be right.
		model.Airframe = base
		model.Airframe.Rotors.LagUp, model.Airframe.Rotors.LagDown, model.Airframe.Loop.Delay = model.Lag, model.Lag, model.Delay
	}
	return m, model, nil
}

// Forecast says how much of a log's disturbance the adaptive law's learner
// foresaw. It commanded nothing: the logged flight is as it was.
type Forecast struct {
	Model    *Model   `json:"model"`
	Rate     float64  `json:"rate_hz"`
	Horizon  float64  `json:"horizon_s"` // how far ahead the predictors look
	Seconds  float64  `json:"scored_s"`
	Learned  int      `json:"learning_steps"`
	Warnings []string `json:"warnings"`

	None    Predictor `json:"no_prediction"`
	LowPass Predictor `json:"best_low_pass"`
	Learner Predictor `json:"learner"`

	// Cutoff is that of the low-pass filter that did best on each axis, chosen in hindsight.
	Cutoff flight.Axes `json:"low_pass_cutoff_hz"`

	Series []ForecastPoint `json:"series,omitempty"`
}

// Predictor is the score of one way to predict the disturbance.
type Predictor struct {
	Error    float64     `json:"error_rms"`         // rad/s², of the vector
	ByAxis   flight.Axes `json:"error_rms_by_axis"` // rad/s²
	Foreseen float64     `json:"foreseen"`          // the share of the disturbance's mean square that it removes
}

// ForecastPoint is one scored instant, in rad/s² in the body frame.
type ForecastPoint struct {
	Time        float64     `json:"time_s"`      // on the trace's clock, when the predictions were made
	Disturbance flight.Axes `json:"disturbance"` // what then came
	LowPass     flight.Axes `json:"low_pass"`
	Learner     flight.Axes `json:"learner"`
}

// Forecast runs the learner beside the logged commands. At each sample it
// predicts first, and only then learns. It starts untrained, from cfg's seed,
// and cfg's airframe stands in for whatever the log does not determine. A log
// without a flight teaches it nothing, and gives [ErrNoFlight].
func (t *Trace) Forecast(cfg controller.Config) (*Forecast, error) {
	_, model, err := t.modelled(cfg.Airframe)
	if err != nil {
		return nil, err
	}
	// Restored commands draw on later samples, so the learner gets only the logged ones.
	c, err := t.channels()
	if err != nil {
		return nil, err
	}
	c.closest = 3200 * time.Microsecond // about the rate that it flies at
	m := t.motion(c, t.Samples(c.command))
	cfg.Airframe, cfg.Period = model.Airframe, time.Duration(math.Round(m.step*1e6))*time.Microsecond
	// It holds each command until the next, which is itself a delay if the logger skipped some.
	cfg.Airframe.Loop.Delay = max(0, model.Delay-max(0, m.step-m.commands[0].hold)/2)
	learner, err := controller.NewForecaster(cfg)
	if err != nil {
		return nil, fmt.Errorf("the learner: %w", err)
	}
	f := &Forecast{Model: model, Rate: 1 / m.step, Warnings: append([]string{}, t.Info.Warnings...)}
	var steps []controller.Forecast
	t.instants(c, func(rate Sample, known *Latest) {
		command, _ := known.Get(m.command)
		k := len(steps)
		state, ok := known.State()
		if m.usable[k] = m.usable[k] && ok; !ok {
			steps = append(steps, controller.Forecast{})
			return
		}
		state.Time, state.Rate = rate.Time, rate.Vec()
		state.Airborne, state.Valid = m.usable[k], state.Valid|flight.HasAirborne
		thrust := model.Airframe.Weight() * max(0, m.thrusts[k]) / model.hover
		step := learner.Step(state, setpointOf(known, thrust), model.Effectiveness.Times(command.Vec()), thrust)
		if steps = append(steps, step); step.Learning {
			f.Learned++
			f.Horizon = step.Horizon.Seconds()
		}
	})
	if f.score(m, steps); len(f.Series) == 0 {
		return nil, fmt.Errorf("%w that is long enough to score: take-off and landing are left out", ErrNoFlight)
	}
	return f, nil
}

// setpointOf leaves out the logged rate setpoint, which is the autopilot's
// feedback rather than the rate of its reference.
func setpointOf(known *Latest, thrust float64) flight.Setpoint {
	s, ok := known.Get(AttitudeSetpoint)
	if !ok {
		return flight.Setpoint{}
	}
	return flight.Setpoint{Hold: flight.HoldAttitude, Attitude: s.Rotation().Unit(), Thrust: thrust}
}

// Disturbance is what acted on a vehicle besides its commands, at one instant.
type Disturbance struct {
	Time    time.Duration // on the trace's clock
	Angular r3.Vec        // rad/s², body, unsmoothed; without the gyroscopic part, which a simulator makes itself
	Side    r3.Vec        // m/s², body: specific force across the rotors' axis
}

// Disturbances recovers what acted on the vehicle in flight. Whatever the model
// gets wrong, such as a saturated motor, is in it too.
func (t *Trace) Disturbances(base flight.Airframe) ([]Disturbance, *Model, error) {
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
