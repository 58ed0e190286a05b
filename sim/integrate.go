package sim

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// The longest substeps. The legs and a sprung part are much stiffer than anything else.
const (
	airSubstep    = 4 * time.Millisecond
	groundSubstep = time.Millisecond
)

// body is the state of the rigid body.
type body struct {
	position r3.Vec // m, world, of the true centre of mass
	velocity r3.Vec // m/s, world
	attitude flight.Rotation
	rate     r3.Vec // rad/s, body
}

// point returns the world position and velocity of a point that is fixed in the
// body, given from the centre of mass.
func (b *body) point(arm r3.Vec) (position, velocity r3.Vec) {
	if arm == (r3.Vec{}) {
		return b.position, b.velocity
	}
	return r3.Add(b.position, b.attitude.ToWorld(arm)), r3.Add(b.velocity, b.attitude.ToWorld(r3.Cross(b.rate, arm)))
}

type acceleration struct {
	specific r3.Vec // m/s², body: all forces but gravity, over the mass
	linear   r3.Vec // m/s², world
	angular  r3.Vec // rad/s², body
}

// span is a part of a step during which one command is in force.
type span struct {
	substep
	count int // of substeps
	age   int // of that command, in steps
}

// substep holds what depends only on a substep's length.
type substep struct {
	length float64     // s
	lags   [2]motorLag // of a motor that slows down, and of one that speeds up
}

func newSubstep(rotors *flight.Rotors, length float64) substep {
	return substep{length, [2]motorLag{newMotorLag(length, rotors.LagDown), newMotorLag(length, rotors.LagUp)}}
}

func splitStep(rotors *flight.Rotors, period, delay, longest time.Duration) []span {
	var spans []span
	add := func(length time.Duration, age int) {
		if count := int((length + longest - 1) / longest); count > 0 {
			spans = append(spans, span{newSubstep(rotors, length.Seconds()/float64(count)), count, age})
		}
	}
	add(delay%period, int(delay/period)+1)
	add(period-delay%period, int(delay/period))
	return spans
}

// integrate advances by the midpoint rule, to where the wind is air. The
// acceleration at the end serves both the accelerometer and the next substep,
// so each costs two evaluations.
func (v *Vehicle) integrate(step *substep, target *flight.Motors, air r3.Vec) {
	b, h := &v.body, step.length
	var meanSpeed, change flight.Motors
	v.motors.advance(step, target, &meanSpeed, &change)
	v.applyMotorTorques(&meanSpeed, &change, h)
	middle := body{
		position: flight.AddScaled(b.position, h/2, b.velocity),
		velocity: flight.AddScaled(b.velocity, h/2, v.accel.linear),
		attitude: turn(b.attitude, r3.Scale(h/2, b.rate)),
		rate:     flight.AddScaled(b.rate, h/2, v.accel.angular),
	}
	meanAir := r3.Scale(0.5, r3.Add(v.air, air))
	if v.couplings != nil {
		v.couple(&middle, h, meanAir)
	}
	accel := v.accelerate(&middle, &meanSpeed, meanAir)

	b.position = flight.AddScaled(b.position, h, flight.AddScaled(b.velocity, h/2, accel.linear))
	b.velocity = flight.AddScaled(b.velocity, h, accel.linear)
	b.attitude = turn(b.attitude, r3.Scale(h, flight.AddScaled(b.rate, h/2, accel.angular)))
	b.rate = flight.AddScaled(b.rate, h, accel.angular)

	v.air = air
	v.ground.slideAnchors(b, v.plant.centre)
	v.accel = v.accelerate(b, &v.motors.speed, air)
}

// applyMotorTorques accounts for the motors' torques through a substep of h seconds. They turn the
// body as they speed their rotors up, and heat their windings as the square of the current.
func (v *Vehicle) applyMotorTorques(speed, change *flight.Motors, h float64) {
	rotors := &v.plant.rotors
	perChange := rotors.Inertia * rotors.MaxSpeed / h
	var spunUp, squares float64
	for i, share := range speed[:rotors.Count] {
		spunUp += rotors.Spins[i] * change[i]
		torque := rotors.YawArm*rotors.Thrust(share) + perChange*change[i]
		squares += torque * torque
	}
	v.plant.reaction = rotors.Inertia * rotors.MaxSpeed * spunUp / h
	v.heat += squares * h
}

// accelerate is Newton's and Euler's equations.
func (v *Vehicle) accelerate(b *body, speed *flight.Motors, air r3.Vec) acceleration {
	p := &v.plant
	force, torque := p.wrench(speed, b.attitude.ToBody(r3.Sub(b.velocity, air)), b.rate)
	if v.couplings != nil {
		force, torque = r3.Add(force, p.coupledForce), r3.Add(torque, p.coupledTorque)
	}
	if v.ground.near {
		legForce, legTorque := v.ground.wrench(b, p.centre)
		force, torque = r3.Add(force, legForce), r3.Add(torque, legTorque)
	}
	specific := r3.Scale(1/p.mass, force)
	linear := b.attitude.ToWorld(specific)
	linear.Z += flight.Gravity
	gyroscopic := r3.Cross(b.rate, p.inertia.times(b.rate))
	return acceleration{specific, linear, p.inverse.times(r3.Sub(torque, gyroscopic))}
}

// turn returns q turned by a small body rotation vector. The series for the
// tangent is good to the angle's fifth power, and needs no trigonometry.
func turn(q flight.Rotation, by r3.Vec) flight.Rotation {
	by = r3.Scale(0.5+r3.Norm2(by)*(1.0/24), by)
	return q.Mul(flight.Rotation{Real: 1, Imag: by.X, Jmag: by.Y, Kmag: by.Z}).Unit()
}
