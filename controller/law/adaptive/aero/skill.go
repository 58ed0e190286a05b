package aero

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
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
	Say      float64 // the share of the prediction that [Learner.Plan] feeds forward
}

// Skill returns how well the learner has lately predicted.
func (l *Learner) Skill() Skill {
	return Skill{l.forceJudges.across.record(), l.forceJudges.along.record(), l.momentJudges.across.record(), l.momentJudges.along.record(), l.discarded}
}

// judge scores the change that the model foresaw since the last frame. Both
// ends take today's weights, so that learning cannot pass for foresight.
func (l *Learner) judge(dt float64) {
	now, last := l.past.ago(0), l.past.ago(1)
	to, from, fromOldWind := now.flow(now.wind), last.flow(now.wind), last.flow(last.wind)
	share := filter.Approach(dt, motionMemory)
	l.motion = flight.AddScaled(r3.Sub(to.airspeed, from.airspeed), 1-share, l.motion)
	l.excitation += share * (r3.Norm2(l.motion) - l.excitation)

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
	across, along  judge
}

func (j *judges) add(dt float64, change, foreseenChange r3.Vec) {
	came, foreseen := j.came.add(dt, change), j.foreseen.add(dt, foreseenChange)
	j.across.add(dt, flight.Horizontal(came), flight.Horizontal(foreseen))
	j.along.add(dt, r3.Vec{Z: came.Z}, r3.Vec{Z: foreseen.Z})
}

func (j *judges) say() flight.Axes { return flight.Axes{j.across.say, j.across.say, j.along.say} }

// judge estimates the slope of what came on what was foreseen. It is 1 for a
// true model, however much else is unforeseeable, and under a half for one that
// is worse than none. The estimate is a Kalman filter's, so it is quick when the
// evidence is plain, and does not flicker in vibration.
type judge struct {
	surplus   float64 // the slope less a half
	precision float64 // of the slope: 1/variance
	say       float64

	cameSquare, missSquare float64 // recent means
	age                    float64 // s
}

func (j *judge) add(dt float64, came, foreseen r3.Vec) {
	miss := r3.Sub(came, foreseen)
	j.age = min(skillMemory, j.age+dt)
	share := min(1, dt/j.age)
	if reach := blow * blow * (j.missSquare + j.cameSquare + r3.Norm2(foreseen)); reach > 0 && r3.Norm2(miss) > reach {
		share *= reach / r3.Norm2(miss)
	}
	j.cameSquare += share * (r3.Norm2(came) - j.cameSquare)
	j.missSquare += share * (r3.Norm2(miss) - j.missSquare)

	const prior = 4 // 1/variance
	weight := dt / changeLife / (max(j.missSquare, r3.Norm2(miss)/(outlier*outlier)) + 1e-9)
	j.precision = max(prior, j.precision/(1+j.precision*slopeDrift*dt)) + weight*r3.Norm2(foreseen)
	j.surplus += weight * r3.Dot(foreseen, flight.AddScaled(came, -0.5-j.surplus, foreseen)) / j.precision
	// A long good record does not excuse a model that is plainly doing harm now.
	earned := min(j.surplus/fullSay, 2*(1-j.record().Foreseen/harmful))
	j.say += filter.Approach(dt, sayLag) * (flight.Clamp(earned, 0, 1) - j.say)
}

func (j *judge) record() Record {
	if j.cameSquare == 0 {
		return Record{}
	}
	return Record{1 - j.missSquare/j.cameSquare, j.say}
}
