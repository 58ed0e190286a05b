package identify

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
)

// Size is what no log can tell, since commands and motion show only ratios.
// A zero field keeps the base airframe's value.
type Size struct {
	Mass float64 // kg
	Arm  float64 // m, from the centre to a rotor
}

// Airframe returns an airframe that responds as the logged vehicle did, with no
// tuning. Its mass, its size, its rotors' speed and the air's moments are the base's,
// scaled to size: they change the numbers in the file, but not that response.
//
// Where the log leaves the thrust uncertain, the airframe has the least that it
// allows, so that no check passes on thrust that may not be there.
func (id *Identification) Airframe(size Size) (flight.Airframe, error) {
	v := id.vehicle
	a := v.base
	if v.command == flight.SignalTorque && !v.weighs(id.Hover.Value) {
		return a, fmt.Errorf("the log hovers on %.3g N, and %s weighs %.3g N: commands in physical units need the airframe that their controller was given",
			id.Hover.Value, a.Name, a.Weight())
	}
	if a.Aero.RotorDrag == 0 {
		a.DeriveAero()
	}
	resize(&a, Size{size.Mass, cmp.Or(size.Arm, id.Arm())})
	sized := a
	id.fitLayout(&a)
	speed := id.fitThrust(&a)
	id.fitBody(&a, speed)
	id.fitAir(&a, &sized)
	a.Rotors.LagUp, a.Rotors.LagDown = id.Lag.Value*(1-v.motors.skew), id.Lag.Value*(1+v.motors.skew)
	if v.input == RotorSpeed {
		a.Rotors.LagUp, a.Rotors.LagDown = id.Lag.Value, id.Lag.Value
	}
	a.Autopilot, a.Gains, a.Tuning = v.px4, flight.Gains{}, flight.Tuning{}
	a.Autopilot.Slew = id.Slew
	a.Loop = flight.Loop{Delay: id.Delay.Value, GyroCutoff: v.gyroCutoff, HoverThrottle: flight.ThrustCurve(v.px4.ThrustCurve, speed)}
	a.Autopilot.MinThrottle = min(a.Autopilot.MinThrottle, a.Loop.HoverThrottle/2) // or it could not descend
	a.DeriveLoops()
	if err := a.Validate(); err != nil {
		return a, fmt.Errorf("the estimates do not make an airframe: %w", err)
	}
	return a, nil
}

// Arm returns the rotors' distance from the centre, m, by PX4's parameters. It
// returns zero if they have none, or only proportions.
func (id *Identification) Arm() float64 {
	const (
		shortest = 0.02 // m
		longest  = 0.95 // m: PX4's generic frames have arms of 1 and more
	)
	if arm := id.vehicle.rotors.Arm(); id.Layout == FromParameters && arm > shortest && arm < longest {
		return arm
	}
	return 0
}

// HasAutopilot reports whether the log gives PX4's gains and filters.
func (id *Identification) HasAutopilot() bool { return id.vehicle.underPX4 }

// Parameters returns PX4's as the last flight began, if the log has them. The caller must not change them.
func (id *Identification) Parameters() map[string]float64 { return id.vehicle.parameters }

// HasThrottle reports whether [Identification.Hover] is a share of full throttle.
func (id *Identification) HasThrottle() bool {
	return id.vehicle.hasThrottle() && id.Input != PhysicalTorque
}

// Filtered reports whether the fitted rates had been through PX4's filters, so that the delay takes in its notches.
func (id *Identification) Filtered() bool { return id.vehicle.gyroCutoff > 0 }

// fitLayout gives a the vehicle's rotors, at its own size.
func (id *Identification) fitLayout(a *flight.Airframe) {
	found, r := &id.vehicle.rotors, &a.Rotors
	scale := r.Arm() / found.Arm()
	r.Count, r.Spins, r.Positions = found.Count, found.Spins, found.Positions
	for i := range r.Positions {
		floats.Scale(scale, r.Positions[i][:])
	}
}

// fitThrust returns the rotors' speed in a hover, over their maximum.
func (id *Identification) fitThrust(a *flight.Airframe) (speed float64) {
	const strongest = 20 // full thrust over weight
	v, r := id.vehicle, &a.Rotors
	hover := v.base.HoverSpeed() * r.MaxSpeed // rad/s in a hover
	speed, r.Curve = v.hoverSpeed, id.ThrustCurve.Low
	switch {
	case !v.hasThrottle():
		r.Curve = v.motors.curve
		speed = flight.InverseThrustCurve(r.Curve, 1/id.ThrustToWeight.Value)
	case id.ThrustCurve.Basis == Identified:
		r.Curve = id.ThrustCurve.Value
	}
	if v.input == RotorSpeed {
		hover = id.Hover.Value
	}
	// A real motor idles well above zero, so a very low hover does not imply the strength that a square law would.
	if flight.ThrustCurve(r.Curve, speed) < 1.0/strongest {
		r.Curve = max(0, (speed-1.0/strongest)/(speed-speed*speed))
	}
	r.MaxThrust = a.Weight() / float64(r.Count) / flight.ThrustCurve(r.Curve, speed)
	r.MaxSpeed = hover / speed
	r.MinSpeed = r.MaxSpeed * min(v.base.Rotors.MinSpeed/v.base.Rotors.MaxSpeed, speed/3)
	return speed
}

// fitBody gives a the effectiveness that was found. Roll and pitch set the inertia.
// Yaw sets the rotors' torque, which differs more between vehicles than the body's proportions do.
func (id *Identification) fitBody(a *flight.Airframe, speed float64) {
	v, r := id.vehicle, &a.Rotors
	a.Autopilot.ThrustCurve = v.throttleCurve
	torque := flight.AxesOf(a.Inertia.Times(a.RateAuthority().Vec())) // N·m, of a unit of normalised torque
	effectiveness := flight.Axes{id.TorqueEffectiveness[0].Value, id.TorqueEffectiveness[1].Value, id.TorqueEffectiveness[2].Value}
	roll, pitch := torque[0]/effectiveness[0], torque[1]/effectiveness[1]
	flatness := flight.Clamp(a.Inertia[2]/(a.Inertia[0]+a.Inertia[1]), 0.6, 1)
	a.Inertia = flight.Axes{roll, pitch, flatness * (roll + pitch)}
	r.YawArm *= effectiveness[2] * a.Inertia[2] / torque[2]
	perCommand := 1 / slope(v.throttleCurve, speed) // of speed, for a unit of the fitted command
	if !v.hasThrottle() {
		perCommand = speed / v.hoverSpeed
	}
	r.Inertia = id.spinUp * a.Inertia[2] / (floats.Dot(r.Spins[:], v.mix[2][:]) * perCommand * r.MaxSpeed)
}

// turning returns the sum of the rotors' speeds in a hover, rad/s.
func turning(a *flight.Airframe) float64 {
	return float64(a.Rotors.Count) * a.HoverSpeed() * a.Rotors.MaxSpeed
}

// perRotorSpeed scales the coefficients that the rotors' speed multiplies.
func perRotorSpeed(air *flight.Aero, factor float64) {
	for _, coefficient := range []*float64{&air.RotorDrag, &air.AxialDrag, &air.EdgeLift, &air.Flapping} {
		*coefficient *= factor
	}
}

// fitAir scales the base's aerodynamics to the drag, and gives the scenarios a wind that the vehicle can fly in.
func (id *Identification) fitAir(a, base *flight.Airframe) {
	air := &a.Aero
	perRotorSpeed(air, turning(base)/turning(a))
	const usualSpeed = 3 // m/s, at which body drag is taken for its part of the whole
	drag := (air.RotorDrag*turning(a) + air.LinearDrag + air.BodyDrag[0]*usualSpeed) / a.Mass
	if id.Drag.Basis != Assumed {
		for _, coefficient := range []*float64{&air.RotorDrag, &air.LinearDrag, &air.BodyDrag[0], &air.BodyDrag[1], &air.BodyDrag[2]} {
			*coefficient *= id.Drag.Value / drag
		}
		air.Wind *= min(1, drag/id.Drag.Value)
	}
	spare := func(a *flight.Airframe) float64 { return 1 - a.Weight()/a.Rotors.FullThrust() }
	air.Wind *= min(1, spare(a)/spare(base))

	a.Vibration = flight.Vibration{}
	if id.GyroVibration != nil {
		a.Vibration.Gyro = *id.GyroVibration
	}
	if id.AccelVibration != nil {
		a.Vibration.Accel = *id.AccelVibration
	}
}

// resize scales forces with mass, and moments with mass and length, which leaves
// every acceleration as it was. The rotors turn as fast as momentum theory asks.
func resize(a *flight.Airframe, size Size) {
	r, air := &a.Rotors, &a.Aero
	heavier, longer := cmp.Or(size.Mass, a.Mass)/a.Mass, cmp.Or(size.Arm, r.Arm())/r.Arm()
	faster := flight.Clamp(math.Sqrt(heavier)/(longer*longer), 0.25, 4) // a mass or a size may be missing, and so far off
	a.Mass = cmp.Or(size.Mass, a.Mass)
	r.MaxThrust, r.YawArm, r.MaxSpeed, r.MinSpeed = r.MaxThrust*heavier, r.YawArm*longer, r.MaxSpeed*faster, r.MinSpeed*faster
	perRotorSpeed(air, heavier/faster)
	air.LinearDrag, air.Flapping, air.AngularDrag = air.LinearDrag*heavier, air.Flapping*longer, air.AngularDrag*heavier*longer
	floats.Scale(heavier*longer, a.Inertia[:])
	floats.Scale(heavier, air.BodyDrag[:])
	floats.Scale(longer, air.PressureCentre[:])
	for i := range r.Positions {
		floats.Scale(longer, r.Positions[i][:])
	}
}
