package controller

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Forecaster runs the adaptive law's attitude learner beside commands that
// someone else gave, as in a flight log.
type Forecaster struct {
	actuators actuators
	law       *adaptive
	samples   sampleWatch
	situation Situation
	started   bool
}

// Forecast is one step of a [Forecaster], in rad/s² in the body frame.
type Forecast struct {
	Residual   r3.Vec        // over the step that just ended: measured less modelled, unfiltered
	Prediction r3.Vec        // of the residual to come, made before anything later was seen
	Horizon    time.Duration // how far ahead Prediction looks
	Learning   bool
}

// NewForecaster takes the lag and delay from cfg.Airframe, and the sample period from cfg.Period.
func NewForecaster(cfg Config) (*Forecaster, error) {
	cfg.Law, cfg.NewLaw, cfg.Output = "adaptive", nil, flight.Torque
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	f := &Forecaster{}
	var err error
	if f.actuators, err = newActuators(&cfg); err != nil {
		return nil, err
	}
	if f.law, err = newAdaptive(&cfg); err != nil {
		return nil, err
	}
	return f, nil
}

// Step takes a sample, the setpoint in force (zero if unknown), and the angular
// acceleration, rad/s², and thrust, N, that were commanded after the sample.
// It learns only while the state says that it is airborne.
func (f *Forecaster) Step(state flight.State, sp flight.Setpoint, accel r3.Vec, thrust float64) Forecast {
	s := &f.situation
	out := Forecast{Horizon: time.Duration(f.actuators.lead[0] * float64(time.Second))}
	if state.Check() != nil || sp.Check() != nil || !flight.Finite(accel) || !inRange(0, 1e9, thrust) || f.started && state.Time <= s.State.Time {
		return out
	}
	before := s.State
	s.State, s.Step = state.Cleaned(), min(longestStep, (state.Time-before.Time).Seconds())
	s.TargetRate, s.TargetAccel, s.TargetJerk = sp.Rate, sp.AngularAccel, sp.AngularJerk
	if f.started {
		j := findJump(s.Step, &before, &s.State)
		trusted, _ := f.samples.inspect(s.Step, &before, &s.State, &j)
		f.actuators.explain(s, before.Rate)
		out.Residual, out.Learning = s.MomentResidual, trusted && state.Airborne
		// Nothing is corrected here, so the best guess is wanted, not one that makes up for earlier misses.
		out.Prediction = f.law.moment.forecast(s.Step, f.law.attitudeIn.read(s), s.MomentResidual, out.Learning, &f.actuators.axes, 0)
	}
	f.started = true
	f.actuators.drive, f.actuators.thrust = flight.AxesOf(accel), thrust/f.actuators.mass
	return out
}
