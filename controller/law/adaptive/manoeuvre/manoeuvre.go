// Package manoeuvre corrects the attitude law. From the tracking error alone it learns the
// angular acceleration that the feed-forward lacks, as a function of the reference. So it needs
// no position, and no loop is closed through its inputs.
//
// The error is passed back through the inverse of the closed loop, which gives the input that
// would have prevented it. Least squares fits the part of that which is linear in the reference,
// and a sigmoid network, which backpropagates at every tick, fits what is left.
package manoeuvre

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive/gate"
	"github.com/flightctl/flightctl/flight"
)

// Config describes a [Learner].
type Config struct {
	Period float64 // s between ticks
	Mass   float64 // kg
	Seed   uint64

	NoHiddenLayer bool // leaves the least squares alone
	FrozenHidden  bool // leaves the hidden layer as it was drawn
}

// frame is the mean of some ticks. Its vectors are in the body frame.
type frame struct {
	input             input
	err               r3.Vec // rad
	applied           r3.Vec // rad/s²: the correction, less what the supervisor held back of the law's other moments
	linear, nonlinear r3.Vec // rad/s²: what each part proposed, whatever its weight
	wanted            r3.Vec // rad/s²: the correction that would have left no error
}

// Learner is not safe for concurrent use. No method allocates.
type Learner struct {
	reader  reader
	inverse inverse
	fit     regression
	net     *ann.MLP
	trainer *ann.Trainer // nil with no hidden layer
	steady  r3.Vec       // of the network's outputs: left to the integral

	frames   [keptFrames]frame
	count    int
	unbroken int // frames since the last interruption
	sum      frame
	summed   float64 // s

	saturation saturation
	labelled   float64     // s, up to the regression's memory
	square     flight.Axes // (rad/s²)²: the mean square of what the regression leaves of a change
	scale      flight.Axes // its root, which is the unit of the network's outputs

	linear, nonlinear gate.Vector
}

// New returns a learner that corrects nothing yet.
func New(cfg Config) (*Learner, error) {
	l := &Learner{reader: reader{mass: cfg.Mass}}
	// A frame is a whole number of ticks.
	l.inverse.period = cfg.Period * max(1, math.Round(framePeriod/cfg.Period))
	var err error
	if l.net, err = ann.NewMLP(cfg.Seed, len(input{}), hiddenUnits, 3); err != nil || cfg.NoHiddenLayer {
		return l, err
	}
	drawUnits(l.net, cfg.Seed)
	step, gap := math.Sqrt(cfg.Period/tunedPeriod), l.inverse.frames(changeTime)
	l.trainer, err = ann.NewTrainer(l.net, ann.TrainerConfig{
		Memory: replayFrames, Recency: replayFrames, Stretches: 1, Points: stretchPoints, MinStride: gap, MaxStride: gap, Seed: cfg.Seed,
		FirstRate: step * firstRate, Rate: step * rate, Decay: decay, Averaging: min(1, cfg.Period/averagingLag),
		Frozen: cfg.FrozenHidden, Residual: l.leftByRegression,
	})
	return l, err
}

// leftByRegression turns a wanted correction into the network's part of it.
func (l *Learner) leftByRegression(x, wanted []float64) {
	for axis, linear := range flight.AxesOf(l.fit.fitted.at((*input)(x))) {
		wanted[axis] = (wanted[axis] - linear) / l.scale[axis]
	}
}

// Design takes the loop that is being flown. Call it at each tick.
func (l *Learner) Design(dt float64, estimates *estimate.Estimates, gains *[3]law.AxisGains) {
	l.inverse.work(dt, estimates, gains)
	l.saturation.authority = estimates.Model.Gain.Times(estimates.Plant.Authority.Vec())
	if estimates.Probing {
		l.Interrupt()
	}
}

// Interrupt says that the next tick will not follow from the last.
func (l *Learner) Interrupt() {
	l.unbroken, l.sum, l.summed = 0, frame{}, 0
	if l.trainer != nil {
		l.trainer.Interrupt()
	}
}

// Correct learns from the tick, and returns an angular acceleration, rad/s² in the body
// frame. others is what the rest of the law adds, before the supervisor's share.
func (l *Learner) Correct(s *law.Situation, others r3.Vec) r3.Vec {
	now := frame{input: l.reader.read(s), err: s.AttitudeError}
	now.linear = l.fit.predict(s.Step, &now.input)
	if l.trainer != nil {
		y := flight.Axes(l.net.Predict(now.input[:])).Vec()
		l.steady = flight.Toward(l.steady, y, filter.Approach(s.Step, steadyLag))
		now.nonlinear = l.scale.Times(r3.Sub(y, l.steady))
	}
	correction := r3.Add(l.linear.Weights().Times(now.linear), l.nonlinear.Weights().Times(now.nonlinear))
	correction = s.MomentLimit.Clamp(correction)
	now.applied = flight.Toward(r3.Scale(-1, others), correction, s.Share)

	l.saturation.follow(s)
	switch {
	// A flip or a race is flown at the motors' limits, where the loop that is inverted does not hold.
	case s.Yielding || s.Setpoint.Aerobatic || l.saturation.upset > 0:
		l.Interrupt()
		l.linear.Close(s.Step)
		l.nonlinear.Close(s.Step)
	case !s.Learn:
		l.Interrupt()
	default:
		l.gather(s, &now)
		if l.trainer != nil {
			l.trainer.Step()
		}
	}
	return correction
}

// Norms returns the Euclidean norms of the network's hidden weights and of its output weights.
func (l *Learner) Norms() (hidden, output float64) { return l.net.Norms() }

func (f *frame) add(share float64, other *frame) {
	for i, x := range other.input {
		f.input[i] += share * x
	}
	f.err, f.applied = flight.AddScaled(f.err, share, other.err), flight.AddScaled(f.applied, share, other.applied)
	f.linear, f.nonlinear = flight.AddScaled(f.linear, share, other.linear), flight.AddScaled(f.nonlinear, share, other.nonlinear)
}

func (l *Learner) ago(frames int) *frame { return &l.frames[(l.count-1-frames)&(keptFrames-1)] }

// gather adds a tick to the frame under way.
func (l *Learner) gather(s *law.Situation, tick *frame) {
	l.sum.add(s.Step, tick)
	if l.summed += s.Step; l.summed+s.Step/2 < l.inverse.period {
		return
	}
	l.count++
	l.unbroken++
	*l.ago(0) = frame{}
	l.ago(0).add(1/l.summed, &l.sum)
	l.sum, l.summed = frame{}, 0
	if l.inverse.ready && l.unbroken >= l.inverse.length() {
		l.label()
	}
}

// label gives a past frame its target, now that the errors which it caused have been seen, and learns
// from the change that ends in it. Only changes are fitted: what is steady is the integral's.
func (l *Learner) label() {
	dt, age, gap := l.inverse.period, l.inverse.frames(futureTime), l.inverse.frames(changeTime)
	now, before := l.ago(age), l.ago(age+gap)
	var lacking r3.Vec
	for k := range l.inverse.length() {
		lacking = r3.Sub(lacking, l.inverse.taps[k].Times(l.ago(k).err))
	}
	// At a limit more input changes nothing, so the error there would wind the weights up. No correction is wanted then.
	now.wanted = l.saturation.free().Times(r3.Add(now.applied, lacking))
	if l.unbroken < l.inverse.length()+gap {
		return
	}
	var moved input
	for i := range moved {
		moved[i] = now.input[i] - before.input[i]
	}
	l.labelled = min(regressionMemory, l.labelled+dt)
	change, fitted := flight.AxesOf(r3.Sub(now.wanted, before.wanted)), flight.AxesOf(l.fit.fitted.at(&moved))
	for axis := range change {
		left := change[axis] - fitted[axis]
		if l.labelled > futureTime {
			left = flight.Clamp(left, -outlier*l.scale[axis], outlier*l.scale[axis])
		}
		change[axis] = fitted[axis] + left
		l.square[axis] += dt / l.labelled * (left*left - l.square[axis])
		l.scale[axis] = math.Sqrt(l.square[axis]) + 1e-6
	}
	l.linear.Add(dt, change.Vec(), r3.Sub(now.linear, before.linear))
	l.nonlinear.Add(dt, r3.Sub(change.Vec(), fitted.Vec()), r3.Sub(now.nonlinear, before.nonlinear))
	l.fit.learn(dt, &moved, change, l.scale)
	if wanted := flight.AxesOf(now.wanted); l.trainer != nil {
		_ = l.trainer.Remember(now.input[:], wanted[:]) // it refuses only what is not finite, which is best forgotten
	}
}
