// Package classic holds the rivals that the default law is compared with.
package classic

import (
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// PD is the baseline alone.
var PD = law.Entry{
	Name: "pd", Summary: "the geometric baseline alone", Defaults: pdDefaults,
	New: func(law.Config) (law.Law, error) { return law.NoCorrection{}, nil },
}

var attitudeFactorKnob = law.Knob{Name: "attitude_pace", Min: 0.2, Max: 1.2, Position: true, Motors: 0.8, BodyRates: 0.8}

// attitudeFactor returns the share of its attitude bandwidth that a law uses. While a
// position is held, motor activity may be better spent on the position loop.
func attitudeFactor(s *law.Situation, tuned float64) float64 {
	if s.Setpoint.Hold == flight.HoldPosition {
		return s.AttitudeScale * tuned
	}
	return s.AttitudeScale
}
