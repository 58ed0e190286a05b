package controller

import (
	"math"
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
	for i := range f.actuators.axes {
		// Someone else's commands were not overdriven.
		f.actuators.axes[i].lag = cfg.Airframe.Rotors.Lag()
		f.law.moment.actuators[i] = actuator{gain: 1, lag: cfg.Airframe.Rotors.Lag(), delay: cfg.delay()}
		f.law.moment.filters[i].limit = math.Inf(1)
	}
	f.horizon = time.Duration((cfg.delay()+cfg.Airframe.Rotors.Lag())*float64(time.Second)) + cfg.Period/2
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
		j := findJump(s.Step, &before, &s.State)
		trusted, _ := f.samples.inspect(s.Step, &before, &s.State, &j)
		f.actuators.explain(s, before.Rate)
		out.Residual, out.Learning = s.MomentResidual, trusted && state.Airborne
		out.Prediction = f.foresee(out.Learning)
	}
	f.started = true
	f.actuators.drive, f.actuators.thrust = flight.AxesOf(accel), thrust/f.actuators.mass
	return out
}

// foresee returns the network's prediction plus the disturbance that it has left.
// Nothing is corrected here, so there is no earlier miss to make up for.
func (f *Forecaster) foresee(learn bool) r3.Vec {
	s, moment := &f.situation, &f.law.moment
	residual := flight.AxesOf(s.MomentResidual)
	left := moment.update(s.Step, f.law.attitudeIn.read(s), residual, &moment.actuators, learn)
	prediction := moment.prediction
	for i := range prediction {
		// The identifier's whitening bandwidth is the one that best predicts the next sample.
		id, filter := &f.law.identifiers[i], &moment.filters[i]
		id.explain(s.Step, left[i], 0, 0, learn)
		if learn {
			filter.observe(s.Step, left[i], 0, id.bandwidth)
		}
		prediction[i] += filter.disturbance
	}
	return prediction.Vec()
}
