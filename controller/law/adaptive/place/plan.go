package place

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Plan is what the map expects along a reference, each part times its weight. All is in the world frame.
type Plan struct {
	Force      r3.Vec // m/s², at this instant
	ForceRate  r3.Vec // m/s³
	ForceAccel r3.Vec // m/s⁴
	Moment     r3.Vec // rad/s², at the lead time
}

type planner struct {
	Plan
	started bool
	mean    outputs // of the map along the reference: left to the law's observer
}

// Plan returns the feed-forward for a setpoint, dt seconds after the last call. lead is how
// long a torque command takes to act, s. It fades unless the setpoint holds a position.
func (l *Learner) Plan(dt float64, sp *flight.Setpoint, lead float64) Plan {
	p := &l.planner
	if !(dt > 0 && dt <= longestStep) {
		return p.Plan
	}
	var force, moment r3.Vec
	if sp.Hold != flight.HoldPosition {
		p.started = false
	} else {
		ahead := l.predict(r3.Sub(along(sp, lookAhead-dt/2), l.shift))
		soon := l.predict(r3.Sub(along(sp, lead), l.shift))
		share := filter.Approach(dt, meanLag)
		if !p.started {
			p.started, share = true, 1
		}
		for i := range p.mean {
			p.mean[i] += share * (ahead[i] - p.mean[i])
			ahead[i], soon[i] = ahead[i]-p.mean[i], soon[i]-p.mean[i]
		}
		force, moment = flight.Shorten(l.weighted(&ahead).Force, maxForce), flight.Shorten(l.weighted(&soon).Moment, maxForce*l.momentUnit)
	}
	p.delay(dt, force)
	p.Moment = moment
	return p.Plan
}

// ResetPlan starts the feed-forward from zero, for a law that has dropped it.
func (l *Learner) ResetPlan() { l.planner = planner{} }

// along returns where a setpoint's derivatives take it in t seconds. A live reference has no other future.
func along(sp *flight.Setpoint, t float64) r3.Vec {
	accel := flight.AddScaled(sp.Accel, t/3, flight.AddScaled(sp.Jerk, t/4, sp.Snap))
	return flight.AddScaled(sp.Position, t, flight.AddScaled(sp.Velocity, t/2, accel))
}

// delay is a third-order Bessel filter that lags by just as much as the force was read ahead. Its states are the derivatives.
func (p *planner) delay(dt float64, force r3.Vec) {
	const longest = 0.002 // s, of a step of Euler's method: a tenth of the quickest pole's time
	steps := math.Ceil(dt / longest)
	h, w := dt/steps, 1/lookAhead
	for range int(steps) {
		pull := flight.AddScaled(r3.Scale(15*w*w, r3.Sub(force, p.Force)), -15*w, p.ForceRate)
		p.ForceAccel = flight.AddScaled(p.ForceAccel, h*w, flight.AddScaled(pull, -6, p.ForceAccel))
		p.ForceRate = flight.AddScaled(p.ForceRate, h, p.ForceAccel)
		p.Force = flight.AddScaled(p.Force, h, p.ForceRate)
	}
}
