package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// l1 is L1 adaptive control with the piecewise-constant law: a state predictor,
// the constant disturbance that would cancel its error in one step, and a
// low-pass filter between that estimate and the actuators.
type l1 struct {
	tuning        flight.L1Tuning
	moment, force l1Loop
}

func (l *l1) CorrectAttitude(s *Situation) r3.Vec {
	t := &l.tuning
	pace := s.attitudePace(t.AttitudePace)
	return l.moment.step(s, s.MomentResidual, t.Pole, t.Smoothing, flight.Axes{pace * t.Bandwidth, pace * t.Bandwidth, pace * t.YawBandwidth})
}

func (l *l1) CorrectPosition(s *Situation) r3.Vec {
	t := &l.tuning
	bandwidth := flight.Axes{t.PositionBandwidth, t.PositionBandwidth, t.HeightBandwidth}
	return l.force.step(s, s.ForceResidual, t.Pole, t.PositionSmoothing, bandwidth)
}

type l1Loop struct {
	miss     r3.Vec // the predictor's rate or velocity less the measured one
	estimate r3.Vec
	smooth   r3.Vec // the estimate after the filter's first stage
	filtered flight.Axes
}

// step runs the predictor in terms of its error. The predictor and the vehicle
// share the modelled actuators, so only the residual is left of their difference.
func (l *l1Loop) step(s *Situation, residual r3.Vec, pole, smoothing float64, bandwidth flight.Axes) r3.Vec {
	if s.Learn {
		decay := math.Exp(-pole * s.Step)
		reach := (1 - decay) / pole
		l.miss = addScaled(r3.Scale(decay, l.miss), reach, r3.Sub(l.estimate, residual))
		l.estimate = r3.Scale(-decay/reach, l.miss)
		l.smooth = toward(l.smooth, l.estimate, approach(s.Step, 1/smoothing))
		for i, value := range flight.AxesOf(l.smooth) {
			l.filtered[i] += approach(s.Step, 1/bandwidth[i]) * (value - l.filtered[i])
		}
	}
	return r3.Scale(-1, l.filtered.Vec())
}
