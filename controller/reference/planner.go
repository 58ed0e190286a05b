package reference

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// planner judges how much of a stated acceleration can be flown with no lag. That
// takes a lead, which would amplify noise, steps, and any feedback that rings. So
// it is led only as far as each of its changes foretells the next.
type planner struct {
	share float64 // 0 to 1

	since          float64 // s, since the last look
	accel, change  r3.Vec  // m/s², world: at that look, and since the one before
	product, power float64 // (m/s²)²: the means of two changes' product, and of their squares
	started        bool
}

// read returns the goal carried forward over its age, s, and its acceleration, both
// only on the axes where position, velocity and acceleration are all stated.
func (p *planner) read(dt float64, goal flight.Target, age float64) (flight.Target, r3.Vec) {
	const oldest = 0.2 // s: a planner that is any slower may have stopped
	age = flight.Clamp(age, 0, oldest)
	position, velocity := flight.AxesOf(goal.Position), flight.AxesOf(goal.Velocity)
	var planned flight.Axes
	for axis, accel := range flight.AxesOf(goal.Accel) {
		if !math.IsNaN(position[axis] + velocity[axis] + accel) {
			position[axis] += age * (velocity[axis] + age*accel/2)
			velocity[axis] += age * accel
			planned[axis] = accel
		}
	}
	goal.Position, goal.Velocity = position.Vec(), velocity.Vec()
	p.judge(dt, planned.Vec())
	return goal, planned.Vec()
}

func (p *planner) judge(dt float64, accel r3.Vec) {
	const (
		interval = 0.11 // s between looks: a stream of 10 Hz changes in each
		memory   = 1    // s
		easing   = 0.15 // s in which the share follows
		// Changes are correlated by −0.5 in noise, by 0 in steps, and by cos(0.11 ω) in a swing of ω rad/s.
		rough  = 0.5
		smooth = 0.8
	)
	if !p.started {
		p.accel, p.started = accel, true
	}
	if p.since += dt; p.since >= interval {
		change, weight := r3.Sub(accel, p.accel), filter.Approach(p.since, memory)
		p.product += weight * (r3.Dot(change, p.change) - p.product)
		p.power += weight * ((r3.Norm2(change)+r3.Norm2(p.change))/2 - p.power)
		p.since, p.accel, p.change = 0, accel, change
	}
	if p.power > 0 {
		p.share += filter.Approach(dt, easing) * (flight.Clamp((p.product/p.power-rough)/(smooth-rough), 0, 1) - p.share)
	}
}
