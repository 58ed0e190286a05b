package identify

import (
	"fmt"
	"math"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

// allocation is how PX4 turns a quad X's normalised torque into motor commands.
type allocation struct {
	share flight.Axes // of a torque that each motor gets
	curve float64     // THR_MDL_FAC
}

func squareAllocation() allocation {
	return allocation{share: flight.Axes{math.Sqrt2 / 2, math.Sqrt2 / 2, 1}}
}

// allocation follows the geometry in the log's parameters, true or not: PX4
// gives the axis with the longer lever a smaller share.
func (t *log) allocation() allocation {
	a, parameters := squareAllocation(), t.Info.Parameters
	if t.Header != nil {
		a.curve = t.Header.Config.Airframe.Autopilot.ThrustCurve
	} else if curve := parameters["THR_MDL_FAC"]; curve > 0 {
		a.curve = min(1, curve)
	}
	var width, length float64
	for rotor := range 4 {
		width += math.Abs(parameters[fmt.Sprintf("CA_ROTOR%d_PY", rotor)])
		length += math.Abs(parameters[fmt.Sprintf("CA_ROTOR%d_PX", rotor)])
	}
	if aspect := width / length; parameters["CA_ROTOR_COUNT"] == 4 && aspect > 0.1 && aspect < 10 {
		a.share[0] *= min(1, 1/aspect)
		a.share[1] *= min(1, aspect)
	}
	return a
}

// saturates reports whether a torque about an axis drives a motor to its limit. PX4 gives up yaw first.
func (a allocation) saturates(torque reader.Sample, throttle float64, axis int) bool {
	var swing float64
	for i := range max(2, axis+1) {
		swing += a.share[i] * math.Abs(torque.Value[i])
	}
	return swing > min(throttle, 1-throttle)
}

// unitTorque returns the torque, N·m, of a normalised torque of 1, around a rotor speed.
func (a allocation) unitTorque(r *flight.Rotors, speed float64) (torque flight.Axes) {
	slope := func(curve float64) float64 { return 2*curve*speed + 1 - curve }
	thrust := r.MaxThrust * slope(r.Curve) / slope(a.curve)
	for _, at := range r.Positions[:r.Count] {
		for axis, lever := range [3]float64{at[1], at[0], r.YawArm} {
			torque[axis] += thrust * a.share[axis] * math.Abs(lever)
		}
	}
	return torque
}
