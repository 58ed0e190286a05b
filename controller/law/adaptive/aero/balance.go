package aero

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// balance is the attitude and thrust that give an acceleration, the air's force included.
type balance struct {
	down   r3.Vec  // world, unit: the body's z axis
	thrust float64 // m/s²
	force  r3.Vec  // m/s², body: the residual there
	turn   flight.Rotation
}

// balancePath solves the balances by fixed-point iteration, each from its last
// solution. An iteration about halves the error, so one a tick keeps up.
func (l *Learner) balancePath(dt float64, sp *flight.Setpoint) {
	const (
		iterationTime  = 0.005 // s of flight that an iteration keeps up with
		mostIterations = 4     // bounds the work of a long tick
	)
	p, wind := &l.planner, l.force.wind()
	iterations := min(mostIterations, int(math.Ceil(dt/iterationTime)))
	if !p.started {
		p.hover = balance{down: r3.Vec{Z: 1}, thrust: flight.Gravity}
		p.path, p.started, iterations = [3]balance{p.hover, p.hover, p.hover}, true, mostIterations
	}
	// The heading is the vehicle's own: a law may let it give way.
	heading := flight.Level()
	if q := l.latest.Attitude; q.Real*q.Real+q.Kmag*q.Kmag > 1e-6 {
		heading = flight.Rotation{Real: q.Real, Kmag: q.Kmag}.Unit()
	}
	downRate := r3.Scale(0.5/planStep, r3.Sub(p.path[2].down, p.path[0].down))
	thrustRate := (p.path[2].thrust - p.path[0].thrust) / (2 * planStep)
	for i := range p.path {
		b, t := &p.path[i], planStep*float64(i-1)
		accel := flight.AddScaled(sp.Accel, t, flight.AddScaled(sp.Jerk, t/2, sp.Snap))
		velocity := flight.AddScaled(sp.Velocity, t, flight.AddScaled(sp.Accel, t/2, flight.AddScaled(sp.Jerk, t/3, sp.Snap)))
		yaw := heading.Mul(flight.Exp(r3.Vec{Z: t * sp.YawRate}))
		b.down, b.thrust = flight.AddScaled(b.down, min(dt, planStep/2), downRate), b.thrust+min(dt, planStep/2)*thrustRate
		for range iterations {
			b.improve(&l.model, accel, r3.Sub(velocity, wind), yaw)
		}
	}
	for range iterations {
		p.hover.improve(&l.model, r3.Vec{}, r3.Scale(-1, wind), heading)
	}
}

// improve takes one iteration. accel is in m/s² and airspeed in m/s, both in the world frame.
func (b *balance) improve(m *model, accel, airspeed r3.Vec, yaw flight.Rotation) {
	const (
		leastLift  = 0.1 * flight.Gravity // m/s²: with none the thrust would have no direction
		mostThrust = 6 * flight.Gravity   // m/s²: a racer's
	)
	b.turn = flight.Rotation{Real: 1 + b.down.Z, Imag: -b.down.Y, Jmag: b.down.X}.Unit().Mul(yaw)
	f := newFlow(b.turn.ToBody(airspeed), b.thrust)
	b.force = m.forceAt(&f)
	push := r3.Sub(accel, b.turn.ToWorld(r3.Vec{X: b.force.X, Y: b.force.Y}))
	push.Z = min(push.Z-flight.Gravity, -leastLift)
	size := flight.Length(push)
	b.down, b.thrust = r3.Scale(-1/size, push), flight.Clamp(size+b.force.Z, leastLift, mostThrust)
}

// weighted returns the force in the world frame, each body axis by its weight.
func (b *balance) weighted(weights flight.Axes) r3.Vec { return b.turn.ToWorld(weights.Times(b.force)) }
