package identify

import (
	"cmp"
	"fmt"

	"github.com/flightctl/flightctl/flight"
)

// Size is what no log can tell, since commands and motion show only ratios.
// A zero field keeps the base airframe's value.
type Size struct {
	Mass float64 // kg
	Arm  float64 // m, from the centre to a rotor
}

// Airframe returns an airframe that responds as the logged vehicle did. Mass,
// geometry, thrust curve and aerodynamics come from base, scaled to size: they
// change the numbers in the file, but not that response. With [PhysicalTorque],
// base must be the airframe that the controller was given.
//
// Gains and tuning are the defaults for the result.
func (id *Identification) Airframe(base flight.Airframe, size Size) (flight.Airframe, error) {
	if ratio := id.Hover.Value / base.Weight(); id.Drive == PhysicalTorque && (ratio < 0.6 || ratio > 1.6) {
		return base, fmt.Errorf("the log hovers on %.3g N, and %s weighs %.3g N: commands in physical units need the airframe that their controller was given",
			id.Hover.Value, base.Name, base.Weight())
	}
	a := base
	r := &a.Rotors
	speed := flight.InverseThrustCurve(id.allocation.curve, id.Hover.Value)
	if a.Loop.HoverThrottle = id.Hover.Value; id.Drive == PhysicalTorque {
		speed, a.Loop.HoverThrottle = r.Speed(id.Hover.Value/4), 0
	}
	// A real motor idles well above zero, so a very low hover does not imply the strength that a square law would.
	const strongest = 20 // full thrust over weight
	if flight.ThrustCurve(r.Curve, speed) < 1.0/strongest {
		r.Curve = max(0, (speed-1.0/strongest)/(speed-speed*speed))
	}
	r.MaxThrust = a.Weight() / 4 / flight.ThrustCurve(r.Curve, speed)
	r.MinSpeed = min(r.MinSpeed, speed*r.MaxSpeed/3)
	a.Loop.Delay = id.Delay.Value

	if id.Drive == RateCommand {
		a.Loop.RateGain, a.Loop.RateLag = a.DefaultRateLoop()
		for axis, gain := range id.Effectiveness {
			if gain != nil {
				a.Loop.RateGain[axis] = gain.Value / cmp.Or(id.gainScale[axis], 1)
				a.Loop.RateLag[axis] = max(shortestLag, id.axes[axis].total.Value-a.Loop.Delay)
			}
		}
	} else {
		r.LagUp, r.LagDown = id.Lag.Value, id.Lag.Value
		id.fitBody(&a, &base, speed)
		a.Loop.RateGain, a.Loop.RateLag = id.rateLoop(a, speed)
	}
	resize(&a, size)
	a.Gains = a.DefaultGains()
	a.Tuning = flight.Tuning{}
	if err := a.Validate(); err != nil {
		return a, fmt.Errorf("the estimates do not fit the base airframe: %w", err)
	}
	return a, nil
}

// fitBody gives a, around a hover at that speed, the effectiveness that was
// found. Roll and pitch set the inertia. Yaw sets the rotors' torque, which
// differs more between vehicles than the body's proportions do.
func (id *Identification) fitBody(a, base *flight.Airframe, speed float64) {
	torque := id.allocation.unitTorque(&a.Rotors, speed)
	if id.Drive == PhysicalTorque {
		scale := a.Rotors.MaxThrust / base.Rotors.MaxThrust
		torque = flight.Axes{scale, scale, scale}
	}
	roll, pitch := torque[0]/id.Effectiveness[0].Value, torque[1]/id.Effectiveness[1].Value
	a.Inertia = flight.Axes{roll, pitch, base.Inertia[2] * (roll + pitch) / (base.Inertia[0] + base.Inertia[1])}
	if yaw := id.Effectiveness[2]; yaw != nil {
		a.Rotors.YawArm *= yaw.Value * a.Inertia[2] / torque[2]
	}
}

// rateLoop returns the response of PX4's rate loop on a. The default assumes a
// square frame, so the logged allocation's difference is passed on as inertia.
func (id *Identification) rateLoop(a flight.Airframe, speed float64) (gain, lag flight.Axes) {
	logged, square := id.allocation.unitTorque(&a.Rotors, speed), squareAllocation().unitTorque(&a.Rotors, speed)
	for axis := range a.Inertia {
		a.Inertia[axis] *= square[axis] / logged[axis]
	}
	return a.DefaultRateLoop()
}

// resize scales forces with mass, and moments with mass and length, which
// leaves every acceleration as it was.
func resize(a *flight.Airframe, size Size) {
	r, air := &a.Rotors, &a.Aero
	heavier, longer := cmp.Or(size.Mass, a.Mass)/a.Mass, cmp.Or(size.Arm, r.Arm())/r.Arm()
	a.Mass = cmp.Or(size.Mass, a.Mass)
	for _, force := range []*float64{&r.MaxThrust, &air.RotorDrag, &air.AxialDrag, &air.EdgeLift, &air.LinearDrag} {
		*force *= heavier
	}
	air.Flapping *= heavier * longer
	air.AngularDrag *= heavier * longer
	r.YawArm *= longer
	for axis := range 3 {
		a.Inertia[axis] *= heavier * longer
		air.BodyDrag[axis] *= heavier
		air.PressureCentre[axis] *= longer
		for i := range r.Positions {
			r.Positions[i][axis] *= longer
		}
	}
}
