package identify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// leastFlight, s, shows a hover's throttle, if nothing else.
const leastFlight = 2

// vehicle is what is known of the logged vehicle so far.
type vehicle struct {
	source
	log    *excerpt
	motion *motion
	base   flight.Airframe

	parameters    map[string]float64 // PX4's, as the last flight began
	px4           flight.Autopilot
	underPX4      bool    // its loops and allocator gave the commands, and px4 is how they were set
	throttleCurve float64 // of a logged command against the speed that it asks for
	zero, full    float64 // the logged commands at a rotor's rest and at its full speed; or the thrust, N, that is the base's weight
	gyroCutoff    float64 // Hz, of the filter that the fitted rates have been through; zero if none is known
	roundTrip     float64 // s, of the link, if a recording measured it
	commandStep   float64 // s between logged commands
	unrestored    float64 // the noise in restored commands, as [motion.restore] gives it

	rotors     flight.Rotors // of which the count, positions and spins matter
	mixer      [flight.MaxRotors]flight.Mix
	mix, unmix [3]flight.Motors // each rotor's part of a normalised torque, and the torque of its thrust

	speeds     series  // commanded, 0 to 1
	late       float64 // s, by which rate commands reach the rate loop after the rates that they meet
	motors     motors
	response   response
	hoverSpeed float64

	warnings []string
}

func (v *vehicle) warn(format string, values ...any) {
	v.warnings = append(v.warnings, fmt.Sprintf(format, values...))
}

// newVehicle reads a log, as far as the speed that each rotor was commanded.
func newVehicle(t *trace.Trace, base *flight.Airframe) (*vehicle, error) {
	from, err := chooseSource(t)
	if err != nil {
		return nil, err
	}
	if from.perRotor() && t.Info.Rotors < flight.MinRotors {
		return nil, fmt.Errorf("the log has values for %d rotors, and a multirotor has %d to %d: look for a missing column", t.Info.Rotors, flight.MinRotors, flight.MaxRotors)
	}
	v := &vehicle{source: from, base: *base, warnings: append([]string{}, t.Info.Warnings...)}
	if v.log, err = collect(t, from); err != nil {
		return nil, err
	}
	seconds := 0.0
	if v.log[v.command].len() > 1 && v.log[v.rate].len() > 1 {
		v.motion = newMotion(&v.log[v.rate], &v.log[v.command])
		seconds = v.motion.seconds()
	}
	if seconds < leastFlight || !v.hasCollective() {
		return nil, fmt.Errorf("%w: %.1f s of it are free flight with commands and body rates, and %d s are needed; take-off and landing are left out",
			ErrUninformative, seconds, leastFlight)
	}
	v.readSettings(t)
	v.commandStep = 1 / t.Rate(v.command)
	if v.perRotor() {
		err = v.takeSpeeds()
	}
	return v, err
}

// hasCollective reports whether commands that need a collective beside them have it in flight.
func (v *vehicle) hasCollective() bool {
	if v.command == flight.SignalTorque {
		return v.log[flight.SignalThrust].len() > 0
	}
	return v.perRotor() || v.log[flight.SignalThrottle].len() > 0
}

// readSettings takes what the log says of its autopilot. A recording knows the airframe that it was flown on.
func (v *vehicle) readSettings(t *trace.Trace) {
	v.takeParameters(t.Info)
	_, hasParameters := v.parameters["MC_ROLLRATE_P"]
	v.px4 = v.base.Autopilot.OrDefault()
	if t.Header != nil {
		v.px4, v.underPX4 = t.Header.Config.Airframe.Autopilot.OrDefault(), v.input == RateCommand
		v.roundTrip, v.gyroCutoff = t.Header.Config.RoundTrip.Seconds(), t.Header.Config.Airframe.Loop.GyroCutoff
	}
	if hasParameters && !v.underPX4 {
		logged := v.base
		logged.Autopilot = flight.AutopilotFrom(v.parameters)
		if err := logged.Validate(); err != nil {
			v.warn("PX4's parameters in the log are left out: %v", err)
		} else {
			// A recording on motors was not flown by PX4, whatever parameters it has been given.
			v.px4, v.underPX4 = logged.Autopilot, t.Header == nil
		}
	}
	if v.underPX4 {
		v.throttleCurve = v.px4.ThrustCurve
	}
	// PX4 logs and sends the rate that its loop has filtered. Recordings of version 1 do not say so.
	fromPX4 := t.Header == nil || t.Header.Source == "fly" || t.Header.Source == "hil"
	if v.underPX4 && fromPX4 && v.rate == flight.SignalRate {
		v.gyroCutoff = v.px4.GyroCutoff
	}
}

// takeParameters follows the changes up to the last take-off, and names those that came between or during flights.
func (v *vehicle) takeParameters(info *reader.Info) {
	v.parameters = maps.Clone(info.Parameters)
	if len(info.Flights) == 0 {
		return
	}
	after := func(c reader.Change, segment int, at time.Duration) bool {
		return cmp.Or(cmp.Compare(c.Segment, segment), cmp.Compare(c.Time, at)) > 0
	}
	first, last := info.Flights[0], info.Flights[len(info.Flights)-1]
	matter, changed := append(flight.AutopilotParameters(), px4.RotorParameters(flight.MaxRotors)...), map[string]bool{}
	for _, c := range info.Changes {
		if !after(c, last.Segment, last.Start) {
			v.parameters[c.Name] = c.Value
		}
		if after(c, first.Segment, first.Start) && !after(c, last.Segment, last.End) && slices.Contains(matter, c.Name) {
			changed[c.Name] = true
		}
	}
	if len(changed) > 0 {
		v.warn("%s changed after the first take-off, and the estimates take no account of that", strings.Join(slices.Sorted(maps.Keys(changed)), ", "))
	}
}

// respond runs the model of the motors.
func (v *vehicle) respond() { v.motors.respond(&v.response, &v.speeds, v.motion.times) }

// thrustSlope returns the share of full thrust that a unit of command adds in a hover.
func (v *vehicle) thrustSlope() float64 {
	return slope(v.motors.curve, v.hoverSpeed) / slope(v.throttleCurve, v.hoverSpeed)
}

// evenly returns the shares that average the rotors.
func (v *vehicle) evenly() *flight.Motors {
	var shares flight.Motors
	floats.AddConst(1/float64(len(v.speeds.parts)), shares[:len(v.speeds.parts)])
	return &shares
}
