package controller

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/flight"
)

// Forecaster runs the adaptive law's attitude learner beside commands that
// someone else gave, as in a flight log.
type Forecaster struct {
	actuators actuators
	law       *adaptive.Foresight
	samples   estimate.SampleWatch
	situation Situation
	horizon   time.Duration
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
	_, told, err := cfg.resolve()
	if err == nil {
		told.Weights, err = cfg.learned()
	}
	if err != nil {
		return nil, err
	}
	f := &Forecaster{}
	if f.actuators, err = newActuators(&told); err != nil {
		return nil, err
	}
	if f.law, err = adaptive.NewForesight(&told); err != nil {
		return nil, err
	}
	for i := range f.actuators.axes {
		// Someone else's commands were not overdriven.
		f.actuators.axes[i].Lag = cfg.Airframe.Rotors.Lag()
	}
	f.horizon = time.Duration((told.Delay+cfg.Airframe.Rotors.Lag())*float64(time.Second)) + cfg.Period/2
	return f, nil
}

// Step takes a sample, the setpoint in force (zero if unknown), and the angular
// acceleration, rad/s², and thrust, N, that were commanded after the sample.
// It learns only while the state says that it is airborne.
func (f *Forecaster) Step(state flight.State, sp flight.Setpoint, accel r3.Vec, thrust float64) Forecast {
	s := &f.situation
	out := Forecast{Horizon: f.horizon}
	if state.Check() != nil || sp.Check() != nil || !flight.Finite(accel) || !inRange(0, 1e9, thrust) || f.started && state.Time <= s.State.Time {
		return out
	}
	before := s.State
	s.State, s.Step = state.Cleaned(), min(longestStep, (state.Time-before.Time).Seconds())
	s.TargetRate, s.TargetAccel, s.TargetJerk = sp.Rate, sp.AngularAccel, sp.AngularJerk
	if f.started {
		j := estimate.FindJump(s.Step, &before, &s.State)
		trusted, _ := f.samples.Inspect(s.Step, &before, &s.State, &j)
		f.actuators.explain(s, before.Rate)
		out.Residual, out.Learning = s.MomentResidual, trusted && state.Airborne
		out.Prediction = f.law.Foresee(s, out.Learning, f.horizon.Seconds())
	}
	f.started = true
	f.actuators.drive, f.actuators.thrust = flight.AxesOf(accel), thrust/f.actuators.mass
	return out
}
