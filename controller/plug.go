package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// pluggedLaw stands between the controller and a law. The law gets only copies,
// and whatever it returns is made finite and limited.
type pluggedLaw struct {
	law Law

	// The same law, where it has that ability.
	scheduler law.Scheduler
	planner   law.Planner
	policy    law.Policy
	reporter  law.Reporter
	learner   law.Learner

	failed bool // it has returned a value that is not finite

	situation Situation
	estimates estimate.Estimates
	gains     law.Gains
}

func plug(entry *law.Entry, told *law.Config) (p pluggedLaw, err error) {
	p.law, err = entry.New(*told)
	p.scheduler, _ = p.law.(law.Scheduler)
	p.planner, _ = p.law.(law.Planner)
	p.policy, _ = p.law.(law.Policy)
	p.reporter, _ = p.law.(law.Reporter)
	p.learner, _ = p.law.(law.Learner)
	return p, err
}

func (p *pluggedLaw) show(s *Situation) *Situation {
	p.situation = *s
	return &p.situation
}

func (p *pluggedLaw) correctPosition(s *Situation) r3.Vec {
	return p.bounded(p.law.CorrectPosition(p.show(s)), s.ForceLimit)
}

func (p *pluggedLaw) correctAttitude(s *Situation) r3.Vec {
	return p.bounded(p.law.CorrectAttitude(p.show(s)), s.MomentLimit)
}

// plan returns the force that the supervisor lets through, and the whole moment.
func (p *pluggedLaw) plan(s *Situation) law.Plan {
	if p.planner == nil {
		return law.Plan{}
	}
	const fastest = 15 // rad/s: no reference changes faster, so a derivative is at most this times the one before
	plan, limit := p.planner.Plan(p.show(s)), s.ForceLimit
	for _, force := range [...]*r3.Vec{&plan.Force, &plan.ForceRate, &plan.ForceAccel} {
		*force = r3.Scale(s.Share, p.bounded(*force, limit))
		limit = flight.AxesOf(r3.Scale(fastest, limit.Vec()))
	}
	plan.Sink = s.Share * p.bounded(r3.Vec{Z: plan.Sink}, s.ForceLimit).Z
	plan.Moment = p.bounded(plan.Moment, s.MomentLimit)
	return plan
}

// schedule returns the gains that the law wants in place of its knobs', and whether they are gains at all.
func (p *pluggedLaw) schedule(s *Situation, estimates *estimate.Estimates, tuned *law.Gains) (g *law.Gains, valid bool) {
	const (
		least = 1e-6 // of a gain that must be positive
		most  = 1e7  // of any gain
	)
	p.estimates, p.gains = *estimates, *tuned
	g = &p.gains
	p.scheduler.Schedule(p.show(s), &p.estimates, g)
	valid = inRange(least, most, g.TiltFilter) && inRange(least, most, g.Position[:]...) && inRange(least, most, g.Velocity[:]...)
	sum := g.TiltFilter
	for i := range g.Axes {
		a := &g.Axes[i]
		valid = valid && inRange(0, most, a.Integral, a.Accel) && inRange(least, most, a.Attitude, a.Rate, a.Cutoff, a.Damping, a.Rolloff)
		sum += g.Position[i] + g.Velocity[i] + a.Integral + a.Attitude + a.Rate + a.Accel + a.Cutoff + a.Damping + a.Rolloff
	}
	p.failed = p.failed || !flight.Finite(r3.Vec{X: sum})
	return g, valid
}

// command returns a policy's, and whether it is to be flown.
func (p *pluggedLaw) command(s *Situation) (cmd flight.Command, ok bool) {
	cmd, ok = p.policy.Command(p.show(s))
	sum := 0.0
	for _, speed := range cmd.Motors {
		sum += speed
	}
	if ok && !flight.Finite(r3.Add(cmd.Rate, r3.Vec{X: cmd.Throttle + sum})) {
		p.failed, ok = true, false
	}
	return cmd, ok
}

func (p *pluggedLaw) bounded(v r3.Vec, limit flight.Axes) r3.Vec {
	if !flight.Finite(v) {
		p.failed = true
		return r3.Vec{}
	}
	return limit.Clamp(v)
}
