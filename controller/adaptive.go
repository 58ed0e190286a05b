package controller

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

type adaptive struct {
	attitudeIn    attitudeInputs
	positionIn    positionInputs
	moment, force *learner
	axes          [3]identifier
	actuator      [3]response
	thrusters     [3]response
	age, warm     float64
	identify      bool
}

func newAdaptive(cfg *Config) (*adaptive, error) {
	a := &adaptive{warm: x("warm", 2), identify: x("id", 1) > 0}
	frame := &cfg.Airframe
	for i, nominal := range cfg.responses() {
		a.axes[i] = newIdentifier(nominal)
	}
	turn := response{delay: cfg.delay(), lag: x("plag", 0.04)}
	a.thrusters = [3]response{turn, turn, {delay: cfg.delay(), lag: frame.Rotors.Lag()}}
	var err error
	if a.moment, err = newLearner(cfg, frame.Adaptive.Attitude, attitudeInputCount, cfg.Seed, x("focus", 1)*math.Sqrt(frame.Gains.Attitude[0]), x("spread", 3)); err != nil {
		return nil, err
	}
	if a.force, err = newLearner(cfg, frame.Adaptive.Position, positionInputCount, cfg.Seed+1, x("pfocus", 1)*math.Sqrt(frame.Gains.Position[0]), x("pspread", 0.3)); err != nil {
		return nil, err
	}
	return a, a.load(cfg)
}

func (a *adaptive) CorrectAttitude(s *Situation) r3.Vec {
	var residual, gain flight.Axes
	measured, accel, jerk := flight.AxesOf(s.AngularAccel), flight.AxesOf(s.TargetAccel), flight.AxesOf(s.TargetJerk)
	for i := range a.axes {
		id := &a.axes[i]
		residual[i] = id.explain(s.Step, measured[i], s.drive[i], s.feedback[i], s.Learn && a.identify)
		late := id.model.lag + id.model.delay - id.nominal[1] - id.nominal[2]
		residual[i] += (id.gain-1)*accel[i] - id.gain*late*jerk[i]
		a.actuator[i].delay, a.actuator[i].lag, gain[i] = id.model.delay, id.model.lag, -id.gain
	}
	if s.Learn {
		a.age += s.Step
	}
	return gain.Divide(a.moment.forecast(s.Step, a.attitudeIn.read(s), residual.Vec(), s.Learn, &a.actuator, min(1, a.age/a.warm)))
}

func (a *adaptive) CorrectPosition(s *Situation) r3.Vec {
	return r3.Scale(-1, a.force.forecast(s.Step, a.positionIn.read(s), s.ForceResidual, s.Learn, &a.thrusters, min(1, a.age/a.warm)))
}

func (a *adaptive) report(status *flight.Status) {
	status.HiddenNorm, status.OutputNorm = a.moment.net.Norms()
	status.Delay = time.Duration((a.axes[0].model.delay + a.axes[1].model.delay) / 2 * float64(time.Second))
	status.Response = flight.Axes{a.axes[0].gain, a.axes[1].gain, a.axes[2].gain}
}
