package gains

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Vehicle is a multirotor under PX4, as far as it is known.
type Vehicle struct {
	// Airframe is the likeliest, and flies the trials.
	Airframe flight.Airframe
	// Parameters are PX4's present ones, with its defaults for those that nothing states.
	Parameters map[string]float64
	Warnings   []string

	stated map[string]float64 // those of Parameters that come from the vehicle itself

	effectiveness            [3]identify.Estimate // only their ratios to the value count: the airframe has that
	lag, delay, lagPlusDelay identify.Estimate    // s; the delay is from the rate loop to the motors
	curve                    identify.Estimate    // as in [flight.Rotors]
	hover                    identify.Estimate    // throttle
	flapping                 float64              // 1/s³
	notched                  bool                 // the delay takes in that of PX4's notch filters
	logged                   bool                 // and not taken at an airframe's word
}

// ErrNoTune says that nothing tells how PX4 is set now.
var ErrNoTune = errors.New("the log does not have PX4's parameters")

// FlightAdvice says how to get a log that shows every loop.
const FlightAdvice = "For a log that shows more: " + trace.ProfileAdvice +
	". Then, in Altitude mode, rock the vehicle briskly in roll, pitch and yaw for 30 s, once or twice a second, with some quick climbs"

// FromLog identifies the vehicle in a log. Base fills its gaps, as in [identify.Run].
func FromLog(t *trace.Trace, base flight.Airframe) (*Vehicle, error) {
	id, err := identify.Run(t, base)
	if err != nil {
		return nil, err
	}
	stated := overlaid(id.Parameters())
	if !id.HasAutopilot() && t.Header == nil {
		return nil, ErrNoTune
	}
	if _, has := stated["MPC_XY_VEL_P"]; has {
		return nil, fmt.Errorf("the log is of a PX4 before v1.11, whose gains mean something else: fly v1.%d or later", px4.OldestRelease)
	}
	// The gains that count are the last, as after an autotune that was applied on landing.
	tunable := Ranges()
	for _, change := range t.Info.Changes {
		if _, ok := tunable[change.Name]; ok {
			stated[change.Name] = change.Value
		}
	}
	a, err := id.Airframe(identify.Size{})
	if err != nil {
		return nil, err
	}
	v := &Vehicle{
		Airframe: a, Warnings: slices.Clone(id.Warnings), logged: true,
		effectiveness: id.TorqueEffectiveness, lag: id.Lag, delay: id.MotorDelay, lagPlusDelay: id.LagPlusMotorDelay,
		curve: id.ThrustCurve, hover: id.Hover, flapping: id.Flapping, notched: id.Filtered(),
	}
	if !id.HasThrottle() || !id.HasAutopilot() {
		v.hover = asStated(a.Loop.HoverThrottle)
		v.hover.Basis = id.ThrustToWeight.Basis
	}
	return v, v.setParameters(stated)
}

// statedTolerance is the share by which an airframe file's values are taken to be off.
const statedTolerance = 0.2

// FromAirframe takes a vehicle at an airframe's word. Stated, which may be nil, holds PX4's parameters, and replaces the airframe's.
func FromAirframe(a flight.Airframe, stated map[string]float64) (*Vehicle, error) {
	const driverDelay = 0.002 // s, that a motor's driver may add
	if count, ok := stated[px4.RotorCount]; ok && int(count) != a.Rotors.Count {
		return nil, fmt.Errorf("the parameters are of a vehicle with %g rotors, and %s has %d", count, a.Name, a.Rotors.Count)
	}
	a.Autopilot = a.Autopilot.OrDefault()
	authority, lag := a.MeasuredRateLoop()
	for axis, factor := range authority {
		a.Inertia[axis] /= factor
	}
	slower := lag / a.Rotors.Lag()
	a.Rotors.LagUp, a.Rotors.LagDown = slower*a.Rotors.LagUp, slower*a.Rotors.LagDown
	v := &Vehicle{Airframe: a, lag: asStated(lag), flapping: flappingOf(&a)}
	v.effectiveness = [3]identify.Estimate{asStated(1), asStated(1), asStated(1)}
	// Any part of the file's delay may be a link's, which PX4's own loops do not have.
	v.delay = identify.Estimate{Value: a.Loop.Delay / 2, High: a.Loop.Delay + driverDelay, Basis: identify.Identified}
	v.lagPlusDelay = identify.Estimate{Low: v.lag.Low, Value: lag + v.delay.Value, High: v.lag.High + v.delay.High, Basis: identify.Identified}
	v.curve = asStated(a.Rotors.Curve)
	v.hover = asStated(cmp.Or(a.Loop.HoverThrottle, flight.ThrustCurve(a.Autopilot.ThrustCurve, a.HoverSpeed())))
	return v, v.setParameters(stated)
}

func asStated(value float64) identify.Estimate {
	return identify.Estimate{Low: value * (1 - statedTolerance), Value: value, High: value * (1 + statedTolerance), Basis: identify.Identified}
}

// setParameters lays those that are stated over the airframe's, and those over PX4's defaults.
func (v *Vehicle) setParameters(stated map[string]float64) error {
	const usualHover = 0.5 // PX4's default
	a := &v.Airframe
	a.Autopilot.HoverThrottle = cmp.Or(a.Autopilot.HoverThrottle, usualHover)
	v.stated, v.Parameters = stated, overlaid(px4loop.Default().Parameters(), a.Autopilot.Parameters(a.Rotors.Count), stated)
	if _, has := stated[gainParameters[horizontal][outer].name]; !has {
		v.Warnings = append(v.Warnings, "the present position and velocity gains are taken for PX4's defaults: give the vehicle's own with --params")
	}
	speed := flight.InverseThrustCurve(a.Autopilot.ThrustCurve, v.hover.Value)
	a.Autopilot, a.Tuning = flight.AutopilotFrom(v.Parameters), flight.Tuning{}
	v.hover.Value = flight.ThrustCurve(a.Autopilot.ThrustCurve, speed)
	if err := a.Validate(); err != nil {
		return fmt.Errorf("PX4's parameters cannot be flown: %w", err)
	}
	for s, present := range tuneOf(v.Parameters) {
		const beyond = 10 // times PX4's range: no owner forces a gain that far
		_, high := stage(s).span()
		for i, gain := range present {
			if p := gainParameters[s][i]; !(gain >= 0 && gain <= beyond*high[i]) {
				return fmt.Errorf("%s is %g, and PX4's range is %g to %g", p.name, v.Parameters[p.name], p.low, p.high)
			}
		}
	}
	return nil
}

// rotorSpeeds returns their sum in a hover, rad/s.
func rotorSpeeds(a *flight.Airframe) float64 {
	return float64(a.Rotors.Count) * a.HoverSpeed() * a.Rotors.MaxSpeed
}

// flappingOf returns the air's answer to a tilt in a still hover, 1/s³.
func flappingOf(a *flight.Airframe) float64 {
	height := -a.Rotors.Positions[0][2]
	return max(0, flight.Gravity*rotorSpeeds(a)*(a.Aero.Flapping+height*a.Aero.RotorDrag)*2/(a.Inertia[0]+a.Inertia[1]))
}

// basis returns how well a stage's plant is known.
func (v *Vehicle) basis(s stage) identify.Basis {
	all := []identify.Basis{v.lagPlusDelay.Basis}
	switch s {
	case horizontal:
		all = append(all, v.effectiveness[roll].Basis, v.effectiveness[pitch].Basis)
	case vertical:
	default:
		all = append(all, v.effectiveness[s].Basis)
	}
	for _, worst := range []identify.Basis{identify.Assumed, identify.Rough} {
		if slices.Contains(all, worst) {
			return worst
		}
	}
	return identify.Identified
}

// System returns the vehicle's MAVLink id, or PX4's default.
func (v *Vehicle) System() uint8 {
	return uint8(flight.Clamp(v.stated["MAV_SYS_ID"], 1, math.MaxUint8))
}

// Expected returns the parameters by which a vehicle is known to be this one, set up
// as it was: those that the design rests on and, where they are stated, its id, its layout and its gains.
func (v *Vehicle) Expected() map[string]float64 {
	count := v.Airframe.Rotors.Count
	expected := map[string]float64{px4.RotorCount: float64(count)}
	relied := []string{"IMU_GYRO_CUTOFF", "IMU_DGYRO_CUTOFF", "THR_MDL_FAC"}
	for rotor := range count {
		relied = append(relied, fmt.Sprintf("CA_R%d_SLEW", rotor))
	}
	for _, name := range relied {
		expected[name] = v.Parameters[name]
	}
	known := slices.Concat([]string{"MAV_SYS_ID", "SYS_AUTOSTART", "MC_YAW_TQ_CUTOFF"}, filterParameters, px4.RotorParameters(count))
	for name := range Ranges() {
		if name != hoverParameter.name {
			known = append(known, name)
		}
	}
	for _, name := range known {
		if value, ok := v.stated[name]; ok {
			expected[name] = value
		}
	}
	return expected
}
