package aero

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law/adaptive/skill"
	"github.com/flightctl/flightctl/flight"
)

// Skill says how well each output has lately been predicted. It is judged on
// changes, before they are learned from, since any observer cancels what is steady.
type Skill struct {
	Drag, Lift Record // the force across the rotors' axis, and along it
	Tilt, Yaw  Record // the moment about x and y, and about z

	// Discarded says that the loaded weights predicted worse than none, and the learner began afresh.
	Discarded bool
}

// Record is the skill in one output.
type Record struct {
	Foreseen float64 // the share of the mean square that the prediction removes; below 0 is worse than none
	Weight   float64 // the share of the prediction that [Learner.Plan] feeds forward
}

// Skill returns how well the learner has lately predicted.
func (l *Learner) Skill() Skill {
	force, moment := &l.forceJudges, &l.momentJudges
	return Skill{recordOf(&force.across), recordOf(&force.along), recordOf(&moment.across), recordOf(&moment.along), l.discarded}
}

func recordOf(j *skill.Judge) Record { return Record{j.Foreseen(), j.Weight()} }

// judge scores the change that the model foresaw since the last frame. Both
// ends take today's weights, so that learning cannot pass for foresight.
func (l *Learner) judge(dt float64, now, last *frame) {
	to, from, fromOldWind := now.flow(now.wind), last.flow(now.wind), last.flow(last.wind)
	share := filter.Approach(dt, motionMemory)
	l.motion = flight.AddScaled(r3.Sub(to.airspeed, from.airspeed), 1-share, l.motion)
	l.excitation += share * (r3.Norm2(l.motion) - l.excitation)

	l.patchiness.add(dt, &l.model, r3.Sub(to.airspeed, from.airspeed), r3.Sub(now.Force, last.Force), now.Force)
	if l.witness.add(dt, now, last); l.patchiness.peak > faintPatch {
		l.witness = dragWitness{}
	}

	// The gust is estimated from the force, so only the moment may take credit for it.
	foreseen := l.model.at(&to)
	l.forceJudges.add(dt, r3.Sub(now.Force, last.Force), r3.Sub(foreseen.Force, l.model.at(&from).Force))
	l.momentJudges.add(dt, r3.Sub(now.Moment, last.Moment), r3.Sub(foreseen.Moment, l.model.at(&fromOldWind).Moment))
}

// band passes the changes that a feed-forward is for.
type band struct{ recent, value r3.Vec }

func (b *band) add(dt float64, change r3.Vec) r3.Vec {
	b.recent = flight.AddScaled(change, 1-filter.Approach(dt, changeMemory), b.recent)
	b.value = flight.Toward(b.value, b.recent, filter.Approach(dt, changeLag))
	return b.value
}

// judges compares a body vector's changes with those that were foreseen. x and
// y share a verdict, or the plan would turn with the vehicle's heading.
type judges struct {
	came, foreseen band
	across, along  skill.Judge
}

func (j *judges) add(dt float64, change, foreseenChange r3.Vec) {
	came, foreseen := j.came.add(dt, change), j.foreseen.add(dt, foreseenChange)
	j.across.Add(dt, flight.Horizontal(came), flight.Horizontal(foreseen))
	j.along.Add(dt, r3.Vec{Z: came.Z}, r3.Vec{Z: foreseen.Z})
}

func (j *judges) weights() flight.Axes {
	return flight.Axes{j.across.Weight(), j.across.Weight(), j.along.Weight()}
}
