// Package forecast runs the adaptive law's learners of the air and of the place beside
// the commands in any log, and scores what they foresaw.
// It streams the log, in constant memory.
package forecast

import (
	"fmt"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// Forecast says how much of a log's disturbance the adaptive law's learner
// foresaw. It commanded nothing: the logged flight is as it was.
type Forecast struct {
	Model    *identify.Model `json:"model"`
	Rate     float64         `json:"rate_hz"`
	Learned  int             `json:"learning_steps"`
	Warnings []string        `json:"warnings"`

	Scores         // of the moment, rad/s²
	Force  *Scores `json:"force"` // m/s²; nil without an accelerometer

	// Weights is what was learned, for [Options] to carry to another log.
	Weights Weights `json:"-"`
}

// Scores compares the ways to predict the force or the moment, in the body frame.
type Scores struct {
	Horizon float64 `json:"horizon_s"` // how far ahead the predictors look
	Seconds float64 `json:"scored_s"`

	None    Predictor `json:"no_prediction"`
	LowPass Predictor `json:"best_low_pass"`
	Linear  Predictor `json:"linear"` // the learner without its hidden layers: its map is linear in position
	Learner Predictor `json:"learner"`

	// Cutoff is that of the low-pass filter that did best on each axis, chosen in hindsight.
	Cutoff flight.Axes `json:"low_pass_cutoff_hz"`

	Series []Point `json:"series,omitempty"`
}

// Rival is a predictor under the name that people read.
type Rival struct {
	Name string
	Predictor
}

// Rivals lists the predictors, from the simplest.
func (s *Scores) Rivals() []Rival {
	return []Rival{{"no prediction", s.None}, {"best low-pass filter", s.LowPass}, {"linear learner", s.Linear}, {"learner", s.Learner}}
}

// Quantity is the scores of the moment or the force, with the words for them.
type Quantity struct {
	Name, Unit string
	Axes       [3]string
	*Scores
}

// Quantities lists what was predicted.
func (f *Forecast) Quantities() []Quantity {
	found := []Quantity{{"moment", "rad/s²", [3]string{"roll", "pitch", "yaw"}, &f.Scores}}
	if f.Force != nil {
		found = append(found, Quantity{"force", "m/s²", [3]string{"forward", "right", "down"}, f.Force})
	}
	return found
}

// Predictor is the score of one way to predict the disturbance.
type Predictor struct {
	Error    float64     `json:"error_rms"` // of the vector
	ByAxis   flight.Axes `json:"error_rms_by_axis"`
	Foreseen float64     `json:"foreseen"` // the share of the disturbance's mean square that it removes
}

// Point is one scored instant.
type Point struct {
	Time        float64     `json:"time_s"`      // on the trace's clock, when the predictions were made
	Disturbance flight.Axes `json:"disturbance"` // what then came
	LowPass     flight.Axes `json:"low_pass"`
	Linear      flight.Axes `json:"linear"`
	Learner     flight.Axes `json:"learner"`
}

// Weights holds the aerodynamics of both learners. Nil ones start untrained.
type Weights struct{ Learner, Linear *aero.Weights }

// Options describes a forecast. Only Airframe is required.
type Options struct {
	Airframe flight.Airframe // stands in for whatever the log does not determine
	Model    *identify.Model // of the commands; nil fits one to the whole log
	Seed     uint64
	Weights  Weights
	Points   int // at most so many are kept in each series, evenly spread
}

// Run is [Options.Run] with cfg's airframe and seed, and no series.
func Run(t *trace.Trace, cfg controller.Config) (*Forecast, error) {
	return Options{Airframe: cfg.Airframe, Seed: cfg.Seed}.Run(t)
}

// Run runs the learner beside the logged commands. Each prediction is made from
// the samples up to its time. A log without a flight teaches it nothing, and
// gives [trace.ErrNoFlight].
func (o Options) Run(t *trace.Trace) (*Forecast, error) {
	model := o.Model
	if model == nil {
		var err error
		if model, err = identify.Fit(t, o.Airframe); err != nil {
			return nil, err
		}
	}
	first, err := o.pass(t, model, nil)
	if err != nil {
		return nil, err
	}
	moment, force := &first.channels[momentChannel].tally, &first.channels[forceChannel].tally
	if moment.count == 0 {
		return nil, fmt.Errorf("%w that is long enough to score: take-off and landing are left out", trace.ErrNoFlight)
	}
	f := &Forecast{
		Model: model, Rate: float64(moment.count) / moment.seconds, Learned: first.steps, Warnings: append([]string{}, t.Info.Warnings...),
		Scores: moment.scores(), Weights: Weights{first.learners[whole].Weights(), first.learners[linear].Weights()},
	}
	if force.count > 0 {
		f.Force = new(force.scores())
	}
	if o.Points <= 0 {
		return f, nil
	}
	// Only now is it known which filter did best.
	second, err := o.pass(t, model, first)
	if err != nil {
		return nil, err
	}
	f.Series = second.channels[momentChannel].tally.series
	if f.Force != nil {
		f.Force.Series = second.channels[forceChannel].tally.series
	}
	return f, nil
}

// pass runs through the log once. After an earlier pass, it keeps the series.
func (o Options) pass(t *trace.Trace, model *identify.Model, earlier *forecaster) (*forecaster, error) {
	f, err := newForecaster(&o)
	if err != nil {
		return nil, fmt.Errorf("the learner: %w", err)
	}
	if earlier != nil {
		for i := range f.channels {
			f.channels[i].tally.keepSeries(&earlier.channels[i].tally, o.Points)
		}
	}
	return f, eachStep(t, model, f.step)
}
