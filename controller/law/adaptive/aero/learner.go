package aero

import (
	"cmp"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Config describes a [Learner]. The zero value serves any multirotor.
type Config struct {
	// Agility is the weight times the rotors' distance from the centre, over the
	// roll inertia, in rad/s². It only sizes the priors of the moment, so within
	// a factor of three is enough. Zero means [OrdinaryAgility].
	Agility float64
	Weights *Weights // to start from; nil starts from ordinary drag
}

// Learner holds what is known of a vehicle's aerodynamics and of the wind. It
// is not safe for concurrent use, even to predict.
type Learner struct {
	model  model
	force  forceFilter
	moment momentFilter

	latest, halfway, smooth Sample // a sample on its way through the smoothing
	started                 bool
	noVelocity              bool    // at the last sample
	flown                   float64 // s since the estimates began
	sinceFrame              float64 // s

	last       frame   // at the last update of the filters
	unbroken   bool    // the next follows from it
	motion     r3.Vec  // m/s, body: the airspeed's recent change, gusts left out
	excitation float64 // (m/s)², the mean square of motion
	dragCheck  dragCheck
	jets       jetDetector
	missed     [6]innovation

	forceGates, momentGates gates
	loaded                  bool // the weights began as a file's

	planner planner
}

// frame is the smoothed sample at one update of the filters.
type frame struct {
	Sample
	wind r3.Vec // m/s, world, as it was estimated before the update
}

// New returns a learner that knows only ordinary drag, or cfg's weights.
func New(cfg Config) (*Learner, error) {
	cfg.Agility = cmp.Or(cfg.Agility, OrdinaryAgility)
	if err := checkAgility(cfg.Agility); err != nil {
		return nil, err
	}
	l := &Learner{model: untrained(cfg.Agility), force: newForceFilter(), moment: newMomentFilter()}
	if cfg.Weights != nil {
		if err := l.load(cfg.Weights); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// longestStep, s, is the gap past which a sample does not follow from the last.
const longestStep = 0.25

// Learn takes a sample of free flight, dt seconds after the last. It skips one that is not plausible.
func (l *Learner) Learn(dt float64, s Sample) {
	if !(dt > 0) {
		return
	}
	if dt > longestStep {
		l.Interrupt()
		dt = framePeriod
	}
	if !l.take(dt, &s) {
		return
	}
	l.sinceFrame += dt
	if l.sinceFrame >= framePeriod {
		l.update(l.sinceFrame)
		l.sinceFrame = 0
	}
}

// Interrupt says that the next sample will not follow from the last, as after a
// landing or a jump of the estimator. The weights and the wind are kept.
func (l *Learner) Interrupt() { l.started, l.unbroken = false, false }

// take fills in what s lacks, and smooths it.
func (l *Learner) take(dt float64, s *Sample) bool {
	if s.NoVelocity {
		s.Velocity = l.latest.Velocity
	}
	if s.NoForce {
		s.Force = l.Predict(s.Condition).Force
	}
	if !s.plausible() {
		return false
	}
	if s.NoVelocity {
		// Drag shows the horizontal drift of this integral. Little shows the vertical, so that leaks.
		s.Velocity = flight.AddScaled(s.Velocity, dt, s.accel())
		s.Velocity.Z *= 1 - dt/verticalLife
	} else if l.noVelocity {
		l.force.Reset(windState, biasState, 1)
		l.Interrupt()
	}
	l.latest, l.noVelocity = *s, s.NoVelocity
	if !l.started {
		l.halfway, l.smooth, l.started = *s, *s, true
	}
	share := filter.Approach(dt, smoothingLag)
	l.halfway.follow(s, share)
	l.smooth.follow(&l.halfway, share)
	return true
}

// update validates the model on the smoothed sample, and then corrects it.
func (l *Learner) update(dt float64) {
	now := &l.smooth
	l.flown += dt
	present := frame{*now, l.force.wind()}
	if l.unbroken {
		l.validate(dt, &present, &l.last)
	}
	l.last, l.unbroken = present, true
	share := l.updateShare()
	l.reviewLoaded(share)
	faded := l.force.advance(dt, &l.missed, l.noVelocity)
	if l.noVelocity {
		// The gust stands for an error in the velocity, which does not die away.
		for _, s := range [...]*Sample{&l.latest, &l.halfway, now} {
			s.Velocity = r3.Sub(s.Velocity, faded)
		}
	}
	f := now.flow(l.force.wind())
	predicted := l.model.at(&f)
	miss, noise := now.outputs(), outputs{}
	for i, p := range predicted.outputs() {
		miss[i] -= p
		least := forceNoise
		if i >= 3 {
			least = momentNoise * l.model.agility
		}
		noise[i] = l.missed[i].add(dt, miss[i], least)
	}
	l.moment.update(dt, &l.model, &f, &miss, &noise, &l.missed)
	if !l.latest.NoForce {
		l.force.update(&l.model, &now.Condition, &miss, &noise, share*l.jets.uniformity())
	}
}

// updateShare returns the share of their step that the force's weights take. In a
// hover, drag cannot be told from wind, and thrust moves only to answer a gust,
// which a fit would take for the gust's cause.
func (l *Learner) updateShare() float64 {
	if l.noVelocity || l.latest.NoForce {
		return 0
	}
	ratio := l.excitation / (halfExcitation * halfExcitation)
	return ratio * ratio / (1 + ratio*ratio)
}

// Predict returns the whole residual in a condition, in today's wind and trim.
func (l *Learner) Predict(c Condition) Residual {
	f := c.flow(l.force.wind())
	return l.model.at(&f)
}

// Ahead returns the condition lead seconds after the last sample, if the
// vehicle keeps its acceleration and turns at rate, rad/s in the body frame.
func (l *Learner) Ahead(lead float64, rate r3.Vec) Condition {
	if !l.started {
		return Condition{Attitude: flight.Level(), Thrust: flight.Gravity}
	}
	return Condition{
		Attitude: l.latest.Attitude.Mul(flight.Exp(r3.Scale(lead, rate))),
		Velocity: flight.AddScaled(l.smooth.Velocity, lead+2*smoothingLag, l.smooth.accel()),
		Rate:     rate,
		Thrust:   l.smooth.Thrust,
	}
}
