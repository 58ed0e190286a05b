package aero

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Plan is what the air is expected to do along a reference, as far as the
// learner has earned a say. It leaves what is steady to the law's observer,
// which should be given the residual less the plan.
type Plan struct {
	// Force is the residual at the attitude and thrust that the reference needs,
	// less that of a hover in the same wind. Take it from the setpoint's
	// acceleration, and its derivatives from the jerk and the snap.
	Force      r3.Vec // m/s², world
	ForceRate  r3.Vec // m/s³, world
	ForceAccel r3.Vec // m/s⁴, world

	Moment r3.Vec // rad/s², body, at the lead time
}

// Bounds on a plan, several times what a racer meets, against a setpoint that cannot be flown.
const (
	maxForce      = 2 * flight.Gravity // m/s²
	maxForceRate  = 60                 // m/s³
	maxForceAccel = 300                // m/s⁴
)

// balance is the attitude and thrust that give an acceleration, the air's force included.
type balance struct {
	down   r3.Vec  // world, unit: the body's z axis
	thrust float64 // m/s²
	force  r3.Vec  // m/s², body: the residual there
	turn   flight.Rotation
}

type planner struct {
	Plan
	started bool
	path    [3]balance // a step before the setpoint, at it, and a step after
	hover   balance
	pull    r3.Vec // m/s³, world: the part of ForceRate that takes up a change of wind or weights

	ahead    flow // where the moment was last predicted
	hasAhead bool
}

// Plan returns the feed-forward for a setpoint, dt seconds after the last call.
// lead is how long a torque command takes to act, s. The force is planned only
// for [flight.HoldPosition], and otherwise fades.
//
// It moves by what the reference's and the vehicle's motion are worth, so a
// step in the weights, the wind or the say does not jolt it.
func (l *Learner) Plan(dt float64, sp *flight.Setpoint, lead float64) Plan {
	p := &l.planner
	if !(dt > 0 && dt <= longestStep) {
		return p.Plan
	}
	var goal, rate, accel r3.Vec
	ahead := l.Ahead(lead, flight.AddScaled(sp.Rate, lead, sp.AngularAccel))
	if sp.Hold == flight.HoldPosition && !l.blind {
		l.balancePath(dt, sp)
		say := l.forceJudges.say()
		before, now, after := p.path[0].said(say), p.path[1].said(say), p.path[2].said(say)
		goal = flight.Shorten(r3.Sub(now, p.hover.said(say)), maxForce)
		rate = flight.Shorten(r3.Scale(0.5/planStep, r3.Sub(after, before)), maxForceRate)
		accel = flight.Shorten(r3.Scale(1/(planStep*planStep), flight.AddScaled(r3.Add(after, before), -2, now)), maxForceAccel)

		ahead = l.Ahead(lead, r3.Scale(0.5/planStep, p.path[0].turn.To(p.path[2].turn).Log()))
		ahead.Thrust += (lead + 2*smoothingLag) * (p.path[2].thrust - p.path[0].thrust) / (2 * planStep)
	} else {
		p.started = false
	}
	p.follow(dt, goal, rate, accel)
	ahead.Turn = TurnOf(sp, lead)
	l.planMoment(dt, ahead.flow(l.force.wind()), l.momentJudges.say())
	return p.Plan
}

// ResetPlan starts the feed-forward from zero, for a law that has dropped it.
func (l *Learner) ResetPlan() { l.planner = planner{} }

// follow moves the force at its planned rate, and draws it to the goal through a critically damped filter.
func (p *planner) follow(dt float64, goal, rate, accel r3.Vec) {
	p.Force = flight.Shorten(flight.AddScaled(p.Force, dt/2, r3.Add(p.ForceRate, r3.Add(rate, p.pull))), maxForce)
	wanted := r3.Scale(1/planLag, r3.Sub(goal, p.Force))
	pullRate := r3.Scale(4/planLag, r3.Sub(wanted, p.pull))
	p.pull = flight.AddScaled(p.pull, dt, pullRate)
	p.ForceRate, p.ForceAccel = r3.Add(rate, p.pull), r3.Add(accel, pullRate)
}

func (l *Learner) planMoment(dt float64, ahead flow, say flight.Axes) {
	p := &l.planner
	p.Moment = r3.Scale(1-filter.Approach(dt, momentLeak), p.Moment)
	if p.hasAhead && l.started {
		change := r3.Sub(l.model.at(&ahead).Moment, l.model.at(&p.ahead).Moment)
		p.Moment = flight.Shorten(r3.Add(p.Moment, say.Times(change)), l.model.agility)
	}
	p.ahead, p.hasAhead = ahead, l.started
}

// balancePath solves the balances by fixed-point iteration, each from its last
// solution. An iteration about halves the error, so one a tick keeps up.
func (l *Learner) balancePath(dt float64, sp *flight.Setpoint) {
	const mostIterations = 4
	p, wind := &l.planner, l.force.wind()
	iterations := min(mostIterations, int(math.Ceil(dt/0.005)))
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
	const leastLift, mostThrust = 0.1 * flight.Gravity, 6 * flight.Gravity
	b.turn = flight.Rotation{Real: 1 + b.down.Z, Imag: -b.down.Y, Jmag: b.down.X}.Unit().Mul(yaw)
	f := newFlow(b.turn.ToBody(airspeed), b.thrust)
	b.force = m.at(&f).Force
	push := r3.Sub(accel, b.turn.ToWorld(r3.Vec{X: b.force.X, Y: b.force.Y}))
	push.Z = min(push.Z-flight.Gravity, -leastLift)
	size := flight.Length(push)
	b.down, b.thrust = r3.Scale(-1/size, push), flight.Clamp(size+b.force.Z, leastLift, mostThrust)
}

// said returns the force in the world frame, each body axis by its say.
func (b *balance) said(say flight.Axes) r3.Vec { return b.turn.ToWorld(say.Times(b.force)) }
