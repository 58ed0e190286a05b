// Package forecast runs the learner beside the commands in any log, and scores what it foresaw.
package forecast

import (
	"fmt"
	"math"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// Forecast says how much of a log's disturbance the adaptive law's learner
// foresaw. It commanded nothing: the logged flight is as it was.
type Forecast struct {
	Model    *identify.Model `json:"model"`
	Rate     float64         `json:"rate_hz"`
	Horizon  float64         `json:"horizon_s"` // how far ahead the predictors look
	Seconds  float64         `json:"scored_s"`
	Learned  int             `json:"learning_steps"`
	Warnings []string        `json:"warnings"`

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

// Run runs the learner beside the logged commands. At each sample it
// predicts first, and only then learns. It starts untrained, from cfg's seed,
// and cfg's airframe stands in for whatever the log does not determine. A log
// without a flight teaches it nothing, and gives [trace.ErrNoFlight].
func Run(t *trace.Trace, cfg controller.Config) (*Forecast, error) {
	model, err := identify.Fit(t, cfg.Airframe)
	if err != nil {
		return nil, err
	}
	m := &instants{}
	if m.step, err = meanStep(t, model); err != nil {
		return nil, err
	}
	hold := 4 * time.Millisecond
	if t.Header != nil {
		hold = max(hold, t.Header.Config.Period)
	}
	cfg.Airframe, cfg.Period = model.Airframe, time.Duration(math.Round(m.step*1e6))*time.Microsecond
	// It holds each command until the next, which is itself a delay if the logger skipped some.
	cfg.Airframe.Loop.Delay = max(0, model.Delay-max(0, m.step-hold.Seconds())/2)
	learner, err := controller.NewForecaster(cfg)
	if err != nil {
		return nil, fmt.Errorf("the learner: %w", err)
	}
	f := &Forecast{Model: model, Rate: 1 / m.step, Warnings: append([]string{}, t.Info.Warnings...)}
	var steps []controller.Forecast
	err = eachInstant(t, model, func(rate reader.Sample, known *trace.Frame) {
		command, _ := known.Get(model.Command)
		collective, lifts := known.Get(model.Thrust)
		state, ok := known.State()
		if k := len(m.times); k > 0 && rate.Time.Seconds()-m.times[k-1] > longestStep*m.step {
			m.usable[k-1] = false
		}
		usable := ok && lifts && known.Free
		m.times, m.usable = append(m.times, rate.Time.Seconds()), append(m.usable, usable)
		if !ok {
			steps = append(steps, controller.Forecast{})
			return
		}
		state.Time, state.Rate = rate.Time, rate.Vec()
		state.Airborne, state.Valid = usable, state.Valid|flight.HasAirborne
		thrust := model.Airframe.Weight() * max(0, collective.Value[0]) / model.Hover
		step := learner.Step(state, setpointOf(&known.Latest, thrust), model.Effectiveness.Times(command.Vec()), thrust)
		if steps = append(steps, step); step.Learning {
			f.Learned++
			f.Horizon = step.Horizon.Seconds()
		}
	})
	if err != nil {
		return nil, err
	}
	if f.score(m, steps); len(f.Series) == 0 {
		return nil, fmt.Errorf("%w that is long enough to score: take-off and landing are left out", trace.ErrNoFlight)
	}
	return f, nil
}

const (
	closest     = 3200 * time.Microsecond // that two instants may be: about the rate that the learner flies at
	longestStep = 2.5                     // usual steps: more is a gap in the log
)

// instants are the moments at which the learner ran.
type instants struct {
	step   float64   // s between them
	times  []float64 // s
	usable []bool    // the vehicle flew freely from this one to the next
}

// eachInstant calls visit at each command that has a new body rate, whose time is then that of its measurement.
func eachInstant(t *trace.Trace, model *identify.Model, visit func(rate reader.Sample, known *trace.Frame)) error {
	last := -time.Hour
	return t.Frames(model.Command, func(known *trace.Frame) {
		rate, ok := known.Get(model.Rate)
		rate.Time -= rate.Age
		if ok && rate.Time-last >= closest {
			last = rate.Time
			visit(rate, known)
		}
	})
}

// meanStep returns the time between instants, s, leaving out gaps.
func meanStep(t *trace.Trace, model *identify.Model) (float64, error) {
	longest := longestStep * max(closest.Seconds(), 1/t.Rate(model.Command))
	var sum, count, last float64
	err := eachInstant(t, model, func(rate reader.Sample, _ *trace.Frame) {
		if step := rate.Time.Seconds() - last; step > 0 && step < longest {
			sum, count = sum+step, count+1
		}
		last = rate.Time.Seconds()
	})
	return max(closest.Seconds(), sum/max(1, count)), err
}

// setpointOf leaves out the logged rate setpoint, which is the autopilot's
// feedback rather than the rate of its reference.
func setpointOf(known *reader.Latest, thrust float64) flight.Setpoint {
	s, ok := known.Get(flight.SignalAttitudeSetpoint)
	if !ok {
		return flight.Setpoint{}
	}
	return flight.Setpoint{Hold: flight.HoldAttitude, Attitude: s.Rotation().Unit(), Thrust: thrust}
}
