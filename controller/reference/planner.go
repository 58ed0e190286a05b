package reference

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// planner judges how far setpoints are a planner's, whose acceleration can be flown with no lag.
// That takes a lead, which would amplify noise and steps, and could make a program's own feedback oscillate.
// So the acceleration must be smooth, and the stated velocity must be its integral. A velocity that is
// really the vehicle's own lags it, and one that is left at zero does not follow it at all.
type planner struct {
	share float64 // 0 to 1

	since          float64 // s, since the last look
	accel, change  r3.Vec  // m/s², world: at that look, and since the one before
	product, power float64 // (m/s²)²: the means of two changes' product, and of their squares

	integrated, smoothed            r3.Vec  // m/s and m/s², world: the acceleration's recent integral, and its recent mean
	velocityMismatch, accelVariance float64 // the mean squares by which the stated values differ from those
	started                         bool
}

// read returns the goal, with a planner's share of it carried forward over its age, s. It also returns
// the acceleration on the axes where position, velocity and acceleration are all stated.
func (p *planner) read(dt float64, goal flight.Target, age float64) (flight.Target, r3.Vec) {
	const oldest = 0.2 // s: a planner that is any slower may have stopped
	age = flight.Clamp(age, 0, oldest)
	var velocity, accel flight.Axes
	for axis, whole := range flight.AxesOf(r3.Add(r3.Add(goal.Position, goal.Velocity), goal.Accel)) {
		if !math.IsNaN(whole) {
			velocity[axis], accel[axis] = flight.AxesOf(goal.Velocity)[axis], flight.AxesOf(goal.Accel)[axis]
		}
	}
	gained := r3.Scale(age, accel.Vec())
	p.judge(dt, r3.Add(velocity.Vec(), gained), accel.Vec())
	goal.Position = flight.AddScaled(goal.Position, p.share*age, flight.AddScaled(velocity.Vec(), 0.5, gained))
	goal.Velocity = flight.AddScaled(goal.Velocity, p.share, gained)
	return goal, accel.Vec()
}

func (p *planner) judge(dt float64, velocity, accel r3.Vec) {
	const easing = 0.15 // s in which the share follows
	if !p.started {
		p.accel, p.smoothed, p.integrated, p.started = accel, accel, velocity, true
	}
	p.share += filter.Approach(dt, easing) * (min(p.smoothness(dt, accel), p.consistency(dt, velocity, accel)) - p.share)
}

// memory is that of both judgements, s.
const memory = 1

// smoothness is 1 if each change of the acceleration predicts the next.
func (p *planner) smoothness(dt float64, accel r3.Vec) float64 {
	const (
		interval = 0.11 // s between looks: a stream of 10 Hz changes in each
		// Changes are correlated by −0.5 in noise, by 0 in steps, and by cos(0.11 ω) in a swing of ω rad/s.
		rough  = 0.5
		smooth = 0.8
	)
	if p.since += dt; p.since >= interval {
		change, weight := r3.Sub(accel, p.accel), filter.Approach(p.since, memory)
		p.product += weight * (r3.Dot(change, p.change) - p.product)
		p.power += weight * ((r3.Norm2(change)+r3.Norm2(p.change))/2 - p.power)
		p.since, p.accel, p.change = 0, accel, change
	}
	return ramp(p.product, p.power, rough, smooth)
}

// consistency is 1 if the velocity follows the acceleration with no more lag than a slow stream has.
func (p *planner) consistency(dt float64, velocity, accel r3.Vec) float64 {
	const (
		recent = 0.5  // s
		prompt = 0.08 // s: a stream of 10 Hz lags by 0.05
		late   = 0.14 // s: under PX4 a vehicle lags by 0.2 or more
	)
	forget, weight := filter.Approach(dt, recent), filter.Approach(dt, memory)
	p.integrated = flight.Toward(flight.AddScaled(p.integrated, dt, accel), velocity, forget)
	p.smoothed = flight.Toward(p.smoothed, accel, forget)
	p.velocityMismatch += weight * (r3.Norm2(r3.Sub(velocity, p.integrated)) - p.velocityMismatch)
	p.accelVariance += weight * (r3.Norm2(r3.Sub(accel, p.smoothed)) - p.accelVariance)
	return ramp(math.Sqrt(p.velocityMismatch), math.Sqrt(p.accelVariance), late, prompt)
}

// ramp goes from 0 to 1 as a ratio goes from none to all. It is 0 while there is nothing to divide by.
func ramp(above, below, none, all float64) float64 {
	if below == 0 {
		return 0
	}
	return flight.Clamp((above/below-none)/(all-none), 0, 1)
}
