package identify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

// takeUnits gives the hover and the effectiveness in the units of the log's own commands.
func (id *Identification) takeUnits() error {
	v := id.vehicle
	for axis, e := range id.TorqueEffectiveness {
		id.fitted[axis] = e.Value
		switch v.input {
		case PhysicalTorque:
			_, perUnit := v.aroundHover(flight.SignalTorque, axis, &v.unmix[axis])
			e = e.times(1 / perUnit)
		case RotorSpeed:
			e = e.times(v.hoverSpeed)
		case RateCommand:
			// The derivative term acts as added inertia.
			p, d := v.px4.RateK[axis]*v.px4.RateP[axis], v.px4.RateK[axis]*v.px4.RateD[axis]
			e = e.through(func(gain float64) float64 { return p * gain / (1 + d*gain) })
		}
		if !(e.Low > 0 && e.High < math.MaxFloat64) {
			return errNoCommands
		}
		id.effectiveness[axis] = e
		if axis != 2 || e.Basis != Assumed {
			id.Effectiveness[axis] = &e
		}
	}
	switch v.input {
	case PhysicalTorque:
		thrust, perSpeed := v.aroundHover(flight.SignalThrust, 0, v.evenly())
		id.Hover = id.Hover.through(func(speed float64) float64 { return thrust + perSpeed*(speed-v.hoverSpeed) })
	case RotorSpeed:
		id.Hover = id.Hover.times(v.full)
	}
	if !(id.Hover.Value > 0) {
		return errNoCommands
	}
	return nil
}

// aroundHover returns a part of a physical command in a hover, and its slope there along a blend of the rotors' commands.
func (v *vehicle) aroundHover(signal flight.Signal, part int, shares *flight.Motors) (value, slope float64) {
	n := v.speeds.len()
	blended, excess := make([]float64, n), make([]float64, n)
	blend(blended, v.speeds.parts, shares, 1)
	floats.AddConst(-v.hoverSpeed*floats.Sum(shares[:]), blended)
	// The slope itself changes with the collective.
	blend(excess, v.speeds.parts, v.evenly(), 1)
	floats.AddConst(-v.hoverSpeed, excess)
	floats.Mul(excess, blended)
	weights := pem.Regress([][]float64{slices.Repeat([]float64{1}, n), blended, excess}, v.log[signal].at(part, v.speeds.times))
	return weights[0], weights[1]
}

// assumeThrust is for a log of speeds or of thrusts in newtons, which has no full
// throttle in it. It shows only that there was as much thrust as was used.
func (id *Identification) assumeThrust() {
	const (
		weakest   = 1.5 // times the weight, of multirotors that are flown
		strongest = 8
	)
	v := id.vehicle
	used, curve := v.peakLoad(), v.motors.curve
	id.ThrustToWeight = between(used, max(used, weakest), max(2*used, strongest), Assumed)
	id.ThrustCurve.Basis = Assumed
	// A stronger vehicle hovers at less speed, and a unit of command is then more of it.
	growth := func(speed float64) float64 { return slope(curve, speed) / flight.ThrustCurve(curve, speed) }
	factor := id.ThrustToWeight.through(func(strength float64) float64 {
		return growth(flight.InverseThrustCurve(curve, 1/strength)) / growth(v.hoverSpeed)
	})
	for axis, e := range id.TorqueEffectiveness {
		id.TorqueEffectiveness[axis] = between(e.Low*factor.Low, e.Value*factor.Value, e.High*factor.High, Assumed)
	}
}
