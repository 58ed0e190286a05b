package classic

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// L1 is L1 adaptive control.
var L1 = law.Entry{
	Name: "l1", Summary: "L1 adaptive control", Defaults: l1Defaults,
	New: func(cfg law.Config) (law.Law, error) {
		v := cfg.Values
		return &l1{tuning: l1Tuning{v["pole_rad_s"], v["bandwidth_rad_s"], v["yaw_bandwidth_rad_s"], v["smoothing_rad_s"],
			v["position_bandwidth_rad_s"], v["height_bandwidth_rad_s"], v["position_smoothing_rad_s"], v["attitude_pace"]}}, nil
	},
	Knobs: []law.Knob{
		{Name: "pole_rad_s", Min: 0.01, Max: 200, Motors: 0.5, BodyRates: 0.5},
		{Name: "bandwidth_rad_s", Min: 0.5, Max: 500, Motors: 0.4, BodyRates: 0.4, Scale: law.TiltBandwidth},
		{Name: "yaw_bandwidth_rad_s", Min: 0.2, Max: 500, Motors: 0.4, BodyRates: 0.4, Scale: law.YawBandwidth},
		{Name: "smoothing_rad_s", Min: 2, Max: 1000, Motors: 4, BodyRates: 4, Scale: law.TiltBandwidth},
		{Name: "position_bandwidth_rad_s", Min: 0.2, Max: 500, Position: true, Motors: 0.3, BodyRates: 0.3, Scale: law.TiltBandwidth},
		{Name: "height_bandwidth_rad_s", Min: 0.2, Max: 500, Position: true, Motors: 0.5, BodyRates: 0.5, Scale: law.HeightBandwidth},
		{Name: "position_smoothing_rad_s", Min: 2, Max: 1000, Position: true, Motors: 2, BodyRates: 2, Scale: law.TiltBandwidth},
		attitudeFactorKnob,
	},
}

type l1Tuning struct{ Pole, Bandwidth, YawBandwidth, Smoothing, PositionBandwidth, HeightBandwidth, PositionSmoothing, AttitudeFactor float64 }

// l1 is L1 adaptive control with the piecewise-constant law: a state predictor,
// the constant disturbance that would cancel its error in one step, and a
// low-pass filter between that estimate and the actuators.
type l1 struct {
	tuning        l1Tuning
	moment, force l1Loop
}

func (l *l1) CorrectAttitude(s *law.Situation) r3.Vec {
	t := &l.tuning
	factor := attitudeFactor(s, t.AttitudeFactor)
	return l.moment.step(s, s.MomentResidual, t.Pole, t.Smoothing, flight.Axes{factor * t.Bandwidth, factor * t.Bandwidth, factor * t.YawBandwidth})
}

func (l *l1) CorrectPosition(s *law.Situation) r3.Vec {
	t := &l.tuning
	bandwidth := flight.Axes{s.AttitudeScale * t.PositionBandwidth, s.AttitudeScale * t.PositionBandwidth, s.AttitudeScale * t.HeightBandwidth}
	return l.force.step(s, s.ForceEstimate, t.Pole, t.PositionSmoothing, bandwidth)
}

type l1Loop struct {
	predictorError r3.Vec // the predictor's rate or velocity less the measured one
	estimate       r3.Vec
	smooth         r3.Vec // the estimate after the filter's first stage
	filtered       flight.Axes
}

// step runs the predictor in terms of its error. The predictor and the vehicle
// share the modelled actuators, so only the residual is left of their difference.
func (l *l1Loop) step(s *law.Situation, residual r3.Vec, pole, smoothing float64, bandwidth flight.Axes) r3.Vec {
	if s.Learn {
		decay := math.Exp(-pole * s.Step)
		gain := (1 - decay) / pole // s: of the predictor's error, for an input held over the step
		l.predictorError = flight.AddScaled(r3.Scale(decay, l.predictorError), gain, r3.Sub(l.estimate, residual))
		l.estimate = r3.Scale(-decay/gain, l.predictorError)
		l.smooth = flight.Toward(l.smooth, l.estimate, filter.Approach(s.Step, 1/smoothing))
		for i, value := range flight.AxesOf(l.smooth) {
			l.filtered[i] += filter.Approach(s.Step, 1/bandwidth[i]) * (value - l.filtered[i])
		}
	}
	return r3.Scale(-1, l.filtered.Vec())
}
