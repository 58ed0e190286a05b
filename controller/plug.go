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

	situation Situation
	survey    estimate.Survey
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
	return bounded(p.law.CorrectPosition(p.show(s)), s.ForceLimit)
}

func (p *pluggedLaw) correctAttitude(s *Situation) r3.Vec {
	return bounded(p.law.CorrectAttitude(p.show(s)), s.MomentLimit)
}

// plan returns the force that the supervisor lets through, and the whole moment.
func (p *pluggedLaw) plan(s *Situation) law.Plan {
	if p.planner == nil {
		return law.Plan{}
	}
	const fastest = 15 // rad/s: no reference changes faster, so a derivative is at most this times the one before
	plan, limit := p.planner.Plan(p.show(s)), s.ForceLimit
	for _, force := range [...]*r3.Vec{&plan.Force, &plan.ForceRate, &plan.ForceAccel} {
		*force = r3.Scale(s.Share, bounded(*force, limit))
		limit = flight.AxesOf(r3.Scale(fastest, limit.Vec()))
	}
	plan.Sink = s.Share * bounded(r3.Vec{Z: plan.Sink}, s.ForceLimit).Z
	plan.Moment = bounded(plan.Moment, s.MomentLimit)
	return plan
}

// schedule returns the gains that the law wants in place of calm, or calm if they are no gains at all.
func (p *pluggedLaw) schedule(s *Situation, survey *estimate.Survey, calm *law.Gains) *law.Gains {
	const largest = 1e7
	p.survey, p.gains = *survey, *calm
	g := &p.gains
	p.scheduler.Schedule(p.show(s), &p.survey, g)
	valid := inRange(1e-6, largest, g.Lean) && inRange(1e-6, largest, g.Position[:]...) && inRange(1e-6, largest, g.Velocity[:]...)
	for i := range g.Axes {
		a := &g.Axes[i]
		valid = valid && inRange(0, largest, a.Integral, a.Accel) && inRange(1e-6, largest, a.Attitude, a.Rate, a.Cutoff, a.Damping, a.Rolloff)
	}
	if !valid {
		return calm
	}
	return g
}

func bounded(v r3.Vec, limit flight.Axes) r3.Vec {
	if !flight.Finite(v) {
		return r3.Vec{}
	}
	return limit.Clamp(v)
}
