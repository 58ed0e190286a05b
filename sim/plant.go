package sim

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// plant is the vehicle's true mass and aerodynamics, as faults have left them.
type plant struct {
	rotors       flight.Rotors
	aero         flight.Aero
	kneePerSpeed float64                   // m/s: the flapping's knee, over the sum of the rotors' speeds
	health       [flight.MaxRotors]float64 // the share of its thrust that each rotor still gives
	charge       float64                   // and the share that the battery leaves them all

	mass             float64 // kg
	centre           r3.Vec  // m, body: the true centre of mass, from the nominal one
	inertia, inverse tensor  // kg·m², about the true centre of mass

	outsideForce, outsideTorque r3.Vec  // N and N·m, body
	coupledForce, coupledTorque r3.Vec  // likewise, of loads, contacts and a sprung part
	reaction                    float64 // N·m about z, of the motors speeding their rotors up

	bodyFlow   r3.Vec                    // m/s, body: of the air here, beyond the free wind
	rotorFlow  [flight.MaxRotors]r3.Vec  // likewise, at each rotor
	groundLift [flight.MaxRotors]float64 // the share of its thrust that each gains over a surface
}

func newPlant(a *flight.Airframe) plant {
	inertia := tensor{xx: a.Inertia[0], yy: a.Inertia[1], zz: a.Inertia[2]}
	return plant{
		rotors: a.Rotors, aero: a.Aero, health: [...]float64{1, 1, 1, 1, 1, 1, 1, 1},
		charge: 1, mass: a.Mass, inertia: inertia, inverse: inertia.inverted(),
		kneePerSpeed: a.Aero.FlappingKnee / (float64(a.Rotors.Count) * a.HoverSpeed()),
	}
}

// stillThrust returns what the rotors would give in still air and far from the ground, N.
func (p *plant) stillThrust(speed *flight.Motors) (thrust float64) {
	for i := range p.rotors.Count {
		thrust += p.health[i] * p.charge * p.rotors.Thrust(speed[i])
	}
	return thrust
}

// wrench returns the force and the torque about the centre of mass, in the body
// frame, of a vehicle that moves through the free wind at that velocity.
func (p *plant) wrench(speed *flight.Motors, velocity, rate r3.Vec) (force, torque r3.Vec) {
	aero, airspeed := &p.aero, r3.Sub(velocity, p.bodyFlow)
	arm := r3.Sub(aero.PressureCentre.Vec(), p.centre)
	flow := r3.Add(airspeed, r3.Cross(rate, arm))
	drag := r3.Scale(-math.Sqrt(r3.Norm2(flow)), aero.BodyDrag.Times(flow))
	force = flight.AddScaled(r3.Add(p.outsideForce, drag), -aero.LinearDrag, airspeed)
	torque = flight.AddScaled(r3.Add(p.outsideTorque, r3.Cross(arm, drag)), -aero.AngularDrag, rate)

	flapping, momentum := p.flapping(speed, airspeed), 0.0
	for i := range p.rotors.Count {
		at := &p.rotors.Positions[i]
		hub := r3.Vec{X: at[0] - p.centre.X, Y: at[1] - p.centre.Y, Z: at[2] - p.centre.Z}
		flow := r3.Add(r3.Sub(velocity, p.rotorFlow[i]), r3.Cross(rate, hub))
		omega, strength := speed[i]*p.rotors.MaxSpeed, p.health[i]*p.charge
		momentum -= p.rotors.Spins[i] * omega
		static := p.rotors.Thrust(speed[i])
		// A climb is a negative flow.Z, and costs thrust.
		thrust := static*(1+p.groundLift[i]) + omega*(aero.AxialDrag*flow.Z+aero.EdgeLift*(flow.X*flow.X+flow.Y*flow.Y))
		f := r3.Vec{X: -aero.RotorDrag * omega * flow.X, Y: -aero.RotorDrag * omega * flow.Y, Z: -strength * thrust}
		force = r3.Add(force, f)
		torque = r3.Add(torque, r3.Add(r3.Cross(hub, f), r3.Vec{
			X: -flapping * omega * flow.Y,
			Y: flapping * omega * flow.X,
			Z: p.rotors.Spins[i] * p.rotors.YawArm * strength * static,
		}))
	}
	momentum *= p.rotors.Inertia
	return force, r3.Add(torque, r3.Vec{X: -rate.Y * momentum, Y: rate.X * momentum, Z: p.reaction})
}

// flapping returns the coefficient at this airspeed. It falls with the advance ratio, as measured on a racer.
func (p *plant) flapping(speed *flight.Motors, airspeed r3.Vec) float64 {
	if p.aero.FlappingKnee == 0 {
		return p.aero.Flapping
	}
	knee := math.SmallestNonzeroFloat32 // so that stopped rotors in still air do not divide by zero
	for _, share := range speed[:p.rotors.Count] {
		knee += p.kneePerSpeed * share
	}
	return p.aero.Flapping * math.Sqrt(knee/(knee+math.Sqrt(airspeed.X*airspeed.X+airspeed.Y*airspeed.Y)))
}

// load fixes a point mass to the body, and returns how far the centre of mass moves.
func (p *plant) load(payload Payload) (shift r3.Vec) {
	arm := r3.Sub(payload.Position, p.centre)
	total := p.mass + payload.Mass
	// About their common centre, two masses add the inertia of their reduced mass.
	p.inertia.addPoint(p.mass*payload.Mass/total, arm)
	p.mass, p.inverse = total, p.inertia.inverted()
	return r3.Scale(payload.Mass/total, arm)
}

// tensor is a symmetric 3×3 matrix.
type tensor struct{ xx, yy, zz, xy, xz, yz float64 }

func (t *tensor) times(v r3.Vec) r3.Vec {
	return r3.Vec{
		X: t.xx*v.X + t.xy*v.Y + t.xz*v.Z,
		Y: t.xy*v.X + t.yy*v.Y + t.yz*v.Z,
		Z: t.xz*v.X + t.yz*v.Y + t.zz*v.Z,
	}
}

func (t *tensor) addPoint(mass float64, at r3.Vec) {
	t.xx += mass * (at.Y*at.Y + at.Z*at.Z)
	t.yy += mass * (at.X*at.X + at.Z*at.Z)
	t.zz += mass * (at.X*at.X + at.Y*at.Y)
	t.xy -= mass * at.X * at.Y
	t.xz -= mass * at.X * at.Z
	t.yz -= mass * at.Y * at.Z
}

func (t *tensor) inverted() tensor {
	x, y, z := r3.Vec{X: t.xx, Y: t.xy, Z: t.xz}, r3.Vec{X: t.xy, Y: t.yy, Z: t.yz}, r3.Vec{X: t.xz, Y: t.yz, Z: t.zz}
	scale := 1 / r3.Dot(x, r3.Cross(y, z))
	x, y, z = r3.Scale(scale, r3.Cross(y, z)), r3.Scale(scale, r3.Cross(z, x)), r3.Scale(scale, r3.Cross(x, y))
	return tensor{xx: x.X, yy: y.Y, zz: z.Z, xy: x.Y, xz: x.Z, yz: y.Z}
}
