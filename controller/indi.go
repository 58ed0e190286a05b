package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// indi is incremental nonlinear dynamic inversion. It commands the filtered
// actuator state plus the wanted less the filtered measured acceleration. Both
// pass through the same second-order filter, which keeps them in step, so their
// difference is the filtered residual.
type indi struct {
	tuning        flight.INDITuning
	moment, force smoothedVec
}

func (n *indi) CorrectAttitude(s *Situation) r3.Vec {
	t := &n.tuning
	pace := s.attitudePace(t.AttitudePace)
	return invert(&n.moment, s, s.MomentResidual, pace*t.Bandwidth, pace*t.YawBandwidth, t.Damping)
}

func (n *indi) CorrectPosition(s *Situation) r3.Vec {
	t := &n.tuning
	return invert(&n.force, s, s.ForceResidual, t.PositionBandwidth, t.HeightBandwidth, t.PositionDamping)
}

// invert gives z its own bandwidth: yaw and thrust answer unlike the other two axes.
func invert(estimate *smoothedVec, s *Situation, residual r3.Vec, bandwidth, zBandwidth, damping float64) r3.Vec {
	if s.Learn {
		xy := newSecondOrder(s.Step, bandwidth, damping)
		estimate[0].follow(xy, residual.X)
		estimate[1].follow(xy, residual.Y)
		estimate[2].follow(newSecondOrder(s.Step, zBandwidth, damping), residual.Z)
	}
	return r3.Scale(-1, estimate.value())
}
