package aero

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Plan is what the air is expected to do along a reference, each part
// times its feed-forward weight. It leaves what is steady to the law's observer,
// which should be given the residual less the plan.
type Plan struct {
	// Force is the residual at the attitude and thrust that the reference needs,
	// less that of a hover in the same wind. Take it from the setpoint's
	// acceleration, and its derivatives from the jerk and the snap.
	Force      r3.Vec // m/s², world
	ForceRate  r3.Vec // m/s³, world
	ForceAccel r3.Vec // m/s⁴, world

	Moment r3.Vec // rad/s², body, at the lead time

	// Sink is the force along the body's z axis, beyond Force and at the lead time,
	// that comes of tilting otherwise than the reference does. Add it to the thrust.
	Sink float64 // m/s²
}

// Bounds on a plan, several times what a racer meets, against a setpoint that cannot be flown.
const (
	maxForce      = 2 * flight.Gravity // m/s²
	maxForceRate  = 60                 // m/s³
	maxForceAccel = 300                // m/s⁴
	maxSink       = 4                  // m/s²
)

type planner struct {
	Plan
	started bool
	path    [3]balance // a step before the setpoint, at it, and a step after
	hover   balance
	pull    r3.Vec // m/s³, world: the part of ForceRate that takes up a change of wind or weights

	ahead    flow // where the moment was last predicted
	hasAhead bool

	steadySink float64 // m/s²: left to the law's observer
}

// Plan returns the feed-forward for a setpoint, dt seconds after the last call.
// lead is how long a torque command takes to act, s. The force is planned only
// for [flight.HoldPosition], and otherwise fades.
//
// It moves by what the reference's and the vehicle's motion are worth, so a
// step in the weights, the wind or the gates does not jolt it.
func (l *Learner) Plan(dt float64, sp *flight.Setpoint, lead float64) Plan {
	p := &l.planner
	if !(dt > 0 && dt <= longestStep) {
		return p.Plan
	}
	var goal, rate, accel r3.Vec
	var sink float64
	ahead := l.Ahead(lead, flight.AddScaled(sp.Rate, lead, sp.AngularAccel))
	if sp.Hold == flight.HoldPosition && !l.noVelocity {
		l.balancePath(dt, sp)
		weights := l.forceGates.Weights()
		before, now, after := p.path[0].weighted(weights), p.path[1].weighted(weights), p.path[2].weighted(weights)
		goal = flight.Shorten(r3.Sub(now, p.hover.weighted(weights)), maxForce)
		rate = flight.Shorten(r3.Scale(0.5/planStep, r3.Sub(after, before)), maxForceRate)
		accel = flight.Shorten(r3.Scale(1/(planStep*planStep), flight.AddScaled(r3.Add(after, before), -2, now)), maxForceAccel)

		turning := r3.Scale(0.5/planStep, p.path[0].turn.To(p.path[2].turn).Log())
		sink, ahead = weights[2]*l.straySink(sp, turning, lead), l.Ahead(lead, turning)
		ahead.Thrust += (lead + 2*smoothingLag) * (p.path[2].thrust - p.path[0].thrust) / (2 * planStep)
	} else {
		p.started = false
	}
	p.follow(dt, goal, rate, accel)
	p.steadySink += filter.Approach(dt, sinkLeak) * (sink - p.steadySink)
	p.Sink += filter.Approach(dt, sinkLag) * (sink - p.steadySink - p.Sink)
	ahead.Turn = TurnOf(sp, lead)
	l.planMoment(dt, ahead.flow(l.force.wind()), l.momentGates.Weights())
	return p.Plan
}

// straySink returns the force along z at the vehicle's own attitude, less that at
// the reference's, which turns at a rate. At 15 m/s a racer loses a tenth of its
// lift to three degrees. In slow flight it would be mostly noise, so it fades out.
func (l *Learner) straySink(sp *flight.Setpoint, rate r3.Vec, lead float64) float64 {
	planned := &l.planner.path[1]
	// The attitude loop is already answering the stray rate, so only half of it lasts.
	attitude := l.latest.Attitude.Mul(flight.Exp(r3.Scale(lead/2, r3.Sub(l.halfway.Rate, rate))))
	f := newFlow(attitude.ToBody(r3.Sub(sp.Velocity, l.force.wind())), planned.thrust)
	share := flight.Clamp(flight.Length(sp.Velocity)/sinkSpeed-1, 0, 1)
	return share * flight.Clamp(l.model.forceAt(&f).Z-planned.force.Z, -maxSink, maxSink)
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

func (l *Learner) planMoment(dt float64, ahead flow, weights flight.Axes) {
	p := &l.planner
	p.Moment = r3.Scale(1-filter.Approach(dt, momentLeak), p.Moment)
	if p.hasAhead && l.started {
		change := r3.Sub(l.model.momentAt(&ahead), l.model.momentAt(&p.ahead))
		p.Moment = flight.Shorten(r3.Add(p.Moment, weights.Times(change)), l.model.agility)
	}
	p.ahead, p.hasAhead = ahead, l.started
}
