package trajectory

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Peak is the largest value of something, and when it comes.
type Peak struct {
	Value float64
	At    time.Duration
}

func (p *Peak) raise(value float64, at time.Duration) {
	if value > p.Value {
		*p = Peak{value, at}
	}
}

// Demand is the most that a trajectory asks of a vehicle in still air.
type Demand struct {
	Thrust Peak // N
	Fall   Peak // m/s², of downward acceleration
}

// DemandOf samples a trajectory over its duration.
func DemandOf(tr Trajectory, duration time.Duration, airframe *flight.Airframe) Demand {
	const (
		leastStep = 20 * time.Millisecond // shorter than any corner's rounding
		mostSteps = 100_000               // keeps a day's flight quick to check
	)
	var d Demand
	for t := time.Duration(0); t <= duration; t += max(leastStep, duration/mostSteps) {
		switch sp := tr(t); sp.Hold {
		case flight.HoldAttitude:
			d.Thrust.raise(sp.Thrust, t)
		case flight.HoldPosition:
			inertial := r3.Scale(airframe.Mass, r3.Sub(sp.Accel, r3.Vec{Z: flight.Gravity}))
			d.Thrust.raise(r3.Norm(r3.Sub(inertial, levelDrag(airframe, sp.Velocity))), t)
			d.Fall.raise(sp.Accel.Z, t)
		}
	}
	return d
}

// levelDrag returns the drag, N, on a level vehicle whose rotors are at hover speed.
// Both the velocity, m/s, and the drag are in the world frame.
func levelDrag(a *flight.Airframe, velocity r3.Vec) r3.Vec {
	rotors := float64(a.Rotors.Count) * a.HoverSpeed() * a.Rotors.MaxSpeed // rad/s, summed
	linear := flight.Axes{rotors * a.Aero.RotorDrag, rotors * a.Aero.RotorDrag, rotors * a.Aero.AxialDrag}
	drag := flight.AddScaled(linear.Times(velocity), a.Aero.LinearDrag, velocity)
	return r3.Scale(-1, flight.AddScaled(drag, r3.Norm(velocity), a.Aero.BodyDrag.Times(velocity)))
}
