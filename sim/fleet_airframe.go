package sim

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// The power laws here, in mass in kg, run through a Crazyflie, a five-inch racer,
// the x500 and a 10 kg lifter. The spreads about them are chosen.

const (
	airDensity  = 1.225 // kg/m³
	leastThrust = 1.5   // times the weight
)

// layout places rotors in PX4's order.
type layout struct {
	arms     int
	bearings []float64 // degrees, clockwise from the nose
	spins    []float64
}

var (
	quadX    = layout{4, []float64{45, 225, 315, 135}, []float64{1, 1, -1, -1}}
	quadPlus = layout{4, []float64{90, 270, 0, 180}, []float64{1, 1, -1, -1}}
	hexaX    = layout{6, []float64{90, 270, 330, 150, 30, 210}, []float64{-1, 1, -1, 1, 1, -1}}
	hexaCoax = layout{3, []float64{60, 60, 180, 180, 300, 300}, []float64{-1, 1, -1, 1, -1, 1}}
	octoX    = layout{8, []float64{22.5, 202.5, 67.5, 157.5, 337.5, 247.5, 292.5, 112.5}, []float64{-1, -1, 1, 1, 1, 1, -1, -1}}
	octoCoax = layout{4, []float64{45, 315, 225, 135, 315, 45, 135, 225}, []float64{1, -1, 1, -1, 1, -1, 1, -1}}
)

// layout gives heavier vehicles more rotors.
func (d sampler) layout(mass float64) layout {
	choices := []layout{quadX, quadX, quadX, quadX, quadX, quadX, quadPlus, hexaX}
	switch {
	case mass > 3:
		choices = []layout{quadX, quadX, hexaX, hexaX, hexaCoax, octoX, octoCoax, octoCoax}
	case mass > 0.5:
		choices = []layout{quadX, quadX, quadX, quadX, quadX, quadPlus, hexaX, hexaX, hexaCoax, octoX, octoCoax}
	}
	return choices[d.IntN(len(choices))]
}

// place spreads the rotors stretch times as wide as long, at a height above the centre of mass.
func (l layout) place(r *flight.Rotors, arm, stretch, height float64) {
	r.Count = len(l.bearings)
	for i, bearing := range l.bearings {
		sin, cos := math.Sincos(bearing * flight.Degree)
		r.Positions[i], r.Spins[i] = flight.Axes{arm * cos / math.Sqrt(stretch), arm * sin * math.Sqrt(stretch), -height}, l.spins[i]
	}
}

// airframe draws a true vehicle, with the wind that it flies in.
func (d sampler) airframe() flight.Airframe {
	mass := d.size(0.03, 25)
	shape := d.layout(mass)
	arm := 0.175 * math.Pow(mass, 0.44) * math.Pow(float64(shape.arms)/4, 0.25) * d.around(1.25)
	gyration, stretch := arm*d.uniform(0.38, 0.52), d.around(1.2)
	roll, pitch := mass*gyration*gyration*stretch, mass*gyration*gyration/stretch
	a := flight.Airframe{Mass: mass, Inertia: flight.Axes{roll, pitch, (roll + pitch) * d.uniform(0.8, 0.98)}}
	r := &a.Rotors
	shape.place(r, arm, stretch, arm*d.uniform(0.03, 0.2))

	// Only small vehicles have six times their weight in thrust: at 25 kg three is much.
	thrust := d.size(leastThrust, 6*math.Pow(max(1, mass), -0.215))
	hoverThrust := a.Weight() / float64(r.Count)
	r.MaxThrust, r.Curve = thrust*hoverThrust, d.uniform(0.6, 1)

	// Momentum theory gives a propeller's speed and torque from its size.
	const figureOfMerit = 0.55
	radius := 0.75 * arm * math.Sin(math.Pi/float64(max(4, shape.arms))) * d.off(0.15)
	coefficient := 0.013 * math.Pow(mass, -0.13) * d.around(1.25)
	r.MaxSpeed = math.Sqrt(hoverThrust/(coefficient*airDensity*math.Pi)) / (radius * radius) / a.HoverSpeed()
	r.MinSpeed = r.MaxSpeed * d.uniform(0.05, 0.14)
	r.YawArm = radius * math.Sqrt(coefficient/2) / figureOfMerit * d.around(1.2)

	lag, slower := flight.Clamp(0.038*math.Pow(mass, 0.22)*d.around(2), 0.012, 0.13), d.uniform(0, 1.0/3)
	r.LagUp, r.LagDown = lag*(1-slower), lag*(1+slower)
	r.Inertia = d.rotorInertia(&a)
	d.aerodynamics(&a)
	derive(&a)
	return a
}

// rotorInertia makes a motor's first yaw torque after a step two to six times its steady one.
func (d sampler) rotorInertia(a *flight.Airframe) float64 { return rotorInertia(a, d.size(2, 6)) }

// UsualRotorInertia returns the middle of the fleet's range, kg·m², for an airframe that states none.
func UsualRotorInertia(a *flight.Airframe) float64 { return rotorInertia(a, math.Sqrt(2*6)) }

func rotorInertia(a *flight.Airframe, transientRatio float64) float64 {
	r := &a.Rotors
	coast := flight.Clamp(r.Lag()*transientRatio, 0.05, 0.35) // s: the time constant of a rotor that only the air brakes
	hoverTorque := r.YawArm * a.Weight() / float64(r.Count)
	return coast * 2 * hoverTorque / (a.HoverSpeed() * r.MaxSpeed)
}

// buffet is the racer's, less on a body that the same noise in each rotor's thrust turns less.
func (d sampler) buffet(a *flight.Airframe) float64 {
	const (
		racerBuffet = 0.7 // rad/s²
		racerLever  = 42  // 1/m
	)
	lever := a.Mass * a.Rotors.Arm() / math.Sqrt(a.Inertia[0]*a.Inertia[1]) * math.Sqrt(4/float64(a.Rotors.Count))
	return racerBuffet * min(1, lever/racerLever) * d.around(1.4)
}

func (d sampler) aerodynamics(a *flight.Airframe) {
	arm := a.Rotors.Arm()
	perMass := a.Mass / (float64(a.Rotors.Count) * a.HoverSpeed() * a.Rotors.MaxSpeed)
	drag := 0.2 * math.Pow(a.Mass, -0.18) * d.around(1.5) // 1/s
	body := 0.41 * arm * arm * d.around(1.5)              // N per (m/s)²
	a.Aero = flight.Aero{
		RotorDrag: drag * perMass, AxialDrag: drag * perMass * d.size(0.4, 1.5), EdgeLift: d.size(0.004, 0.016) * perMass,
		Flapping: drag * perMass * arm * d.size(0.25, 0.9), FlappingKnee: d.size(1, 4),
		BodyDrag:       flight.Axes{body, body, 1.4 * body},
		PressureCentre: flight.AxesOf(r3.Scale(arm, r3.Vec{X: d.uniform(-0.03, 0.03), Y: d.uniform(-0.03, 0.03), Z: d.uniform(-0.1, 0.02)})),
		BuffetMoment:   d.buffet(a),
	}

	// Nobody flies a weak vehicle in the strongest wind: the full 20° needs twice the weight in thrust.
	spare := a.Rotors.FullThrust()/a.Weight() - 1
	push := flight.Gravity * math.Tan(d.uniform(5, 20*min(1, spare))*flight.Degree)
	square := body / a.Mass
	a.Aero.Wind = (math.Sqrt(drag*drag+4*square*push) - drag) / (2 * square)
}
