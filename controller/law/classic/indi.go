package classic

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
)

// INDI is incremental nonlinear dynamic inversion.
var INDI = law.Entry{
	Name: "indi", Summary: "incremental nonlinear dynamic inversion", Defaults: indiDefaults,
	New: func(cfg law.Config) (law.Law, error) {
		v := cfg.Values
		return &indi{tuning: indiTuning{v["bandwidth_rad_s"], v["yaw_bandwidth_rad_s"], v["damping"],
			v["position_bandwidth_rad_s"], v["height_bandwidth_rad_s"], v["position_damping"], v["attitude_pace"]}}, nil
	},
	Knobs: []law.Knob{
		{Name: "bandwidth_rad_s", Min: 1, Max: 500, Motors: 0.6, BodyRates: 0.6, Scale: law.TiltBandwidth},
		{Name: "yaw_bandwidth_rad_s", Min: 0.5, Max: 500, Motors: 0.6, BodyRates: 0.6, Scale: law.YawBandwidth},
		{Name: "damping", Min: 0.1, Max: 10, Motors: 0.8, BodyRates: 0.8},
		{Name: "position_bandwidth_rad_s", Min: 0.5, Max: 500, Position: true, Motors: 0.4, BodyRates: 0.4, Scale: law.TiltBandwidth},
		{Name: "height_bandwidth_rad_s", Min: 0.5, Max: 500, Position: true, Motors: 0.7, BodyRates: 0.7, Scale: law.HeightBandwidth},
		{Name: "position_damping", Min: 0.1, Max: 10, Position: true, Motors: 0.8, BodyRates: 0.8},
		attitudeFactorKnob,
	},
}

// IdentifiedINDI is INDI on the actuators as they are identified in flight: the
// adaptive INDI of Smeur, Chu and de Croon (2016), with the default law's identification.
var IdentifiedINDI = law.Entry{
	Name: "indi-id", Summary: "indi, with the actuators identified in flight",
	New: INDI.New, Knobs: INDI.Knobs, Defaults: identifiedINDIDefaults, Identified: true,
}

type indiTuning struct{ Bandwidth, YawBandwidth, Damping, PositionBandwidth, HeightBandwidth, PositionDamping, AttitudeFactor float64 }

// indi is incremental nonlinear dynamic inversion. It commands the filtered
// actuator state plus the wanted less the filtered measured acceleration. Both
// pass through the same second-order filter, which keeps them in step, so their
// difference is the filtered residual. In position that is the navigation filter's, which leaves
// a third less error than the accelerometer's alone.
type indi struct {
	tuning        indiTuning
	moment, force filter.SmoothedVec
}

func (n *indi) CorrectAttitude(s *law.Situation) r3.Vec {
	t := &n.tuning
	factor := attitudeFactor(s, t.AttitudeFactor)
	return invert(&n.moment, s, s.MomentResidual, factor*t.Bandwidth, factor*t.YawBandwidth, t.Damping)
}

func (n *indi) CorrectPosition(s *law.Situation) r3.Vec {
	t := &n.tuning
	return invert(&n.force, s, s.ForceEstimate, s.AttitudeScale*t.PositionBandwidth, s.AttitudeScale*t.HeightBandwidth, t.PositionDamping)
}

// invert gives z its own bandwidth: yaw and thrust answer unlike the other two axes.
func invert(estimate *filter.SmoothedVec, s *law.Situation, residual r3.Vec, bandwidth, zBandwidth, damping float64) r3.Vec {
	if s.Learn {
		xy := filter.NewSecondOrder(s.Step, bandwidth, damping)
		estimate[0].Follow(xy, residual.X)
		estimate[1].Follow(xy, residual.Y)
		estimate[2].Follow(filter.NewSecondOrder(s.Step, zBandwidth, damping), residual.Z)
	}
	return r3.Scale(-1, estimate.Value())
}
