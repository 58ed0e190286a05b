package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
)

var axisNames = [3]string{"roll", "pitch", "yaw"}

func effectivenessUnit(input identify.Input) string {
	switch input {
	case identify.PhysicalTorque:
		return "rad/s² per N·m"
	case identify.RateCommand:
		return "rad/s² per rad/s of rate error"
	case identify.RotorSpeed:
		return "rad/s² per hover's rotor speed"
	}
	return "rad/s² per unit of torque"
}

// rounded gives so many significant digits, without an exponent.
func rounded(x float64, digits int) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func (f *identifyFlags) describe(w io.Writer, id *identify.Identification, base string) error {
	fmt.Fprintf(w, "From %.1f s of flight at %.0f Hz, with 95%% intervals:\n\n", id.Seconds, id.Rate)
	table := newTable(w)
	row := func(name string, e identify.Estimate, scale float64, unit string) {
		fmt.Fprintf(table, "%s\t%s\t%s to %s\t%s\t%s\n", name, rounded(scale*e.Value, 3), rounded(scale*e.Low, 3), rounded(scale*e.High, 3), e.Basis, unit)
	}
	hoverUnit := "of full throttle"
	switch id.Input {
	case identify.PhysicalTorque:
		hoverUnit = "N, as commanded"
	case identify.RotorSpeed:
		hoverUnit = "rad/s of the rotors"
	}
	row("hover thrust", id.Hover, 1, hoverUnit)
	for axis, e := range id.Effectiveness {
		if e == nil {
			row(axisNames[axis]+" effectiveness", id.TorqueEffectiveness[axis], 1, effectivenessUnit(identify.NormalisedTorque))
		} else {
			row(axisNames[axis]+" effectiveness", *e, 1, effectivenessUnit(id.Input))
		}
	}
	row("motor lag", id.Lag, 1000, "ms")
	row("delay", id.Delay, 1000, "ms")
	row("lag plus delay", id.LagPlusDelay, 1000, "ms")
	row("thrust curve", id.ThrustCurve, 1, "0 is linear, 1 square")
	row("full thrust", id.ThrustToWeight, 1, "times the weight")
	row("drag", id.Drag, 1, "m/s² per m/s")
	if id.Slew > 0 {
		fmt.Fprintf(table, "slew limit\t%s\t\t\ts for the full range\n", rounded(id.Slew, 3))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	var text strings.Builder
	shaking := func(name string, rms *flight.Axes, unit string) {
		if rms != nil {
			fmt.Fprintf(&text, "The %s shakes by %.2g, %.2g and %.2g %s RMS above 25 Hz.\n", name, rms[0], rms[1], rms[2], unit)
		}
	}
	shaking("gyro", id.GyroVibration, "rad/s")
	shaking("accelerometer", id.AccelVibration, "m/s²")
	fmt.Fprintf(&text, "The layout of the %d rotors is from %s.\n", id.Rotors, map[identify.Origin]string{
		identify.FromParameters: "PX4's parameters", identify.FromMotion: "the motion", identify.FromAirframe: base,
	}[id.Layout])
	if f.size.Arm == 0 && id.Arm() > 0 {
		fmt.Fprintf(&text, "So is their size (see --arm), %.2g m, which may be a default.\n", id.Arm())
	}
	if id.ThrustToWeight.Basis != identify.Identified {
		text.WriteString("The thrust is uncertain, so an airframe file takes the low end of its range.\n")
	}
	_, err := fmt.Fprintf(w, "\n%s\nThe log cannot tell these, so an airframe file takes them from %s:\n%s.\n", &text, base, strings.Join(f.borrowed(id), ", "))
	return err
}

// borrowed names what an airframe file takes from the base airframe.
func (f *identifyFlags) borrowed(id *identify.Identification) (names []string) {
	add := func(name string, unknown bool) {
		if unknown {
			names = append(names, name)
		}
	}
	add("mass (see --mass)", f.size.Mass == 0)
	add("size (see --arm)", f.size.Arm == 0 && id.Arm() == 0)
	add("the rotors' speed", id.Input != identify.RotorSpeed)
	add("PX4's gains and filters", !id.HasAutopilot())
	add("drag", id.Drag.Basis == identify.Assumed)
	return append(names, "yaw inertia", "the air's moments")
}
