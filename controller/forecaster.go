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
	horizon   time.Duration
	leftovers [3]lowPassBank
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

// foresee returns the network's prediction plus what it has lately left over.
// In flight the residual filter answers that, but it steers and does not predict.
func (f *Forecaster) foresee(learn bool) r3.Vec {
	s, moment := &f.situation, &f.law.moment
	left := moment.update(s.Step, f.law.attitudeIn.read(s), flight.AxesOf(s.MomentResidual), &moment.actuators, learn)
	prediction := moment.prediction
	for i := range prediction {
		if learn {
			f.leftovers[i].follow(s.Step, left[i], f.horizon.Seconds())
		}
		prediction[i] += f.leftovers[i].best()
	}
	return prediction.Vec()
}

// lowPassBank runs low-pass filters an octave apart, and keeps score of how well
// each has predicted its input.
type lowPassBank struct {
	recent  float64
	filters [10]struct{ value, earlier, cost float64 }
}

func (b *lowPassBank) follow(dt, input, horizon float64) {
	const memory = 10 // s
	b.recent += approach(dt, 0.01) * (input - b.recent)
	lag := 0.02
	for i := range b.filters {
		f := &b.filters[i]
		miss := b.recent - f.earlier
		f.cost += approach(dt, memory) * (miss*miss - f.cost)
		f.value += approach(dt, lag) * (input - f.value)
		f.earlier += approach(dt, horizon) * (f.value - f.earlier)
		lag *= 2
	}
}

func (b *lowPassBank) best() float64 {
	best := &b.filters[0]
	for i := range b.filters {
		if f := &b.filters[i]; f.cost < best.cost {
			best = f
		}
	}
	return best.value
}
