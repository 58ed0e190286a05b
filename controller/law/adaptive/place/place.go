// Package place learns the force and moment that depend on where a vehicle is, as
// in front of a fan or near the ground, and feeds them forward along the reference.
//
// A sigmoid network maps position to both. It is trained on the positions that were
// flown, but validated and read only on the reference's, so it closes no loop of its own.
// It learns how the air changes from place to place: what is steady is feedback's.
//
// A law calls [Learner.Learn] and then [Learner.Plan] at each tick. Neither allocates,
// and their work and memory are the same however far the vehicle travels.
package place

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law/adaptive/gate"
	"github.com/flightctl/flightctl/flight"
)

// Config describes a [Learner].
type Config struct {
	Period  float64 // s between ticks
	Agility float64 // rad/s²: the weight times the rotors' distance from the centre, over the roll inertia
	Seed    uint64
	Map     *Map // to start from; nil starts untrained

	NoHiddenLayer bool // leaves a map that is linear in position
	FrozenHidden  bool // leaves the hidden layers as they were drawn
}

// Air is what acts on a vehicle besides its thrust and any other model, in the world frame.
type Air struct {
	Force  r3.Vec // m/s²
	Moment r3.Vec // rad/s², about north and east
}

// Sample is one tick of free flight, unfiltered, over the step that just ended.
type Sample struct {
	Position  r3.Vec // m, world
	Reference r3.Vec // m, world: where the vehicle was to be
	Velocity  r3.Vec // m/s, world, of the reference
	Air
}

// outputs are the network's: the force, and then the moment in [Learner.momentUnit].
type outputs [5]float64

// parts returns what has a gate of its own: the level force, the vertical force and the moment.
func (y *outputs) parts() [3]r3.Vec {
	return [...]r3.Vec{{X: y[0], Y: y[1]}, {Z: y[2]}, {X: y[3], Y: y[4]}}
}

// frame is the mean of some ticks, in the map's frame.
type frame struct {
	position, reference, velocity r3.Vec
	air                           outputs
}

func (f *frame) add(share float64, other *frame) {
	f.position, f.reference = flight.AddScaled(f.position, share, other.position), flight.AddScaled(f.reference, share, other.reference)
	f.velocity = flight.AddScaled(f.velocity, share, other.velocity)
	for i, y := range other.air {
		f.air[i] += share * y
	}
}

// Learner holds the map, and the last minutes of flight that it is trained on.
type Learner struct {
	net        *ann.MLP
	trainer    *ann.Trainer
	units      units
	momentUnit float64 // rad/s² that count as 1 m/s²
	shift      r3.Vec  // m: how far the estimator's frame has jumped from the map's

	sum      frame   // of the frame under way, times seconds
	summed   float64 // s
	recent   [changeFrames + smoothedFrames]frame
	unbroken int // frames since the last interruption

	gates    [3]gate.Gate // of each part
	meanMiss outputs      // the mean size of each output's miss
	proven   bool         // the map has predicted well, so a failure means that the place has changed

	planner planner
}

// New returns a learner whose map is flat, or cfg's.
func New(cfg Config) (*Learner, error) {
	sizes := []int{3, firstUnits, secondUnits, len(outputs{})}
	// Adam's steps are a random walk, so at a slower tick each must be longer by the root.
	scale := math.Sqrt(cfg.Period / tunedPeriod)
	training := ann.TrainerConfig{
		Memory: memoryFrames, Recency: recency / framePeriod, HeldOut: heldOutFrames, Seed: cfg.Seed,
		Stretches: 1, Points: stretchPoints, MinStride: minStride, MaxStride: maxStride,
		FirstRate: scale * firstRate, Rate: scale * rate, Decay: decay, Averaging: min(1, cfg.Period/averagingLag), Frozen: cfg.FrozenHidden,
	}
	l := &Learner{momentUnit: momentShare * cfg.Agility, units: newUnits(cfg.Seed)}
	if cfg.NoHiddenLayer {
		sizes, training.FirstRate, l.units.absent = []int{3, len(outputs{})}, scale*linearRate, true
	}
	for i := range l.meanMiss {
		l.meanMiss[i] = usualMiss
	}
	var err error
	if l.net, err = ann.NewMLP(cfg.Seed, sizes...); err != nil {
		return nil, err
	}
	if cfg.Map != nil {
		return l, l.load(cfg.Map, training)
	}
	l.trainer, err = ann.NewTrainer(l.net, training)
	return l, err
}

// Learn takes a sample, dt seconds after the last, and one step of training.
func (l *Learner) Learn(dt float64, s *Sample) {
	speed := flight.Length(s.Velocity)
	if speed > fastest {
		l.Yield(dt)
		return
	}
	// In a hover the place changes only because a gust pushed, which a fit would take for the gust's cause.
	if !(speed >= slowest && dt > 0 && dt <= longestStep && r3.Norm2(s.Force)+r3.Norm2(s.Moment)/(l.momentUnit*l.momentUnit) < wildest*wildest) ||
		!flight.Finite(r3.Add(s.Position, s.Reference)) {
		l.Interrupt()
		return
	}
	l.sum.add(dt, &frame{
		r3.Sub(s.Position, l.shift), r3.Sub(s.Reference, l.shift), s.Velocity,
		outputs{s.Force.X, s.Force.Y, s.Force.Z, s.Moment.X / l.momentUnit, s.Moment.Y / l.momentUnit},
	})
	if l.summed += dt; l.summed+dt/2 >= framePeriod {
		newest := &l.recent[l.unbroken%len(l.recent)]
		*newest = frame{}
		newest.add(1/l.summed, &l.sum)
		l.unbroken++
		l.take(l.summed)
		l.sum, l.summed = frame{}, 0
	}
	l.trainer.Step()
}

// Interrupt says that the next sample will not follow from the last.
func (l *Learner) Interrupt() {
	l.sum, l.summed, l.unbroken = frame{}, 0, 0
	l.trainer.Interrupt()
}

// Shift says that the estimate of position has jumped, m, while the vehicle and the room have stayed where they were.
func (l *Learner) Shift(by r3.Vec) {
	l.shift = r3.Add(l.shift, by)
	l.Interrupt()
}

// Yield stands in for [Learner.Learn] while something other than air moves the vehicle. The map loses its weight.
func (l *Learner) Yield(dt float64) {
	l.Interrupt()
	for i := range l.gates {
		l.gates[i].Close(dt)
	}
}

// smoothed returns the mean of a few frames, the newest of which has an age. A velocity's noise is large in one.
func (l *Learner) smoothed(age int) (mean frame) {
	for i := range smoothedFrames {
		mean.add(1.0/smoothedFrames, &l.recent[(l.unbroken-1-age-i)%len(l.recent)])
	}
	return mean
}

// take validates the map on the change that ends in the newest frame, and then remembers that.
func (l *Learner) take(dt float64) {
	if l.unbroken < smoothedFrames {
		return
	}
	now := l.smoothed(0)
	if l.unbroken >= len(l.recent) {
		l.validate(dt, &now, new(l.smoothed(changeFrames)))
	}
	l.units.visit(dt, l.net, l.trainer, now.position, now.velocity)
	at := flight.AxesOf(now.position)
	_ = l.trainer.Remember(at[:], now.air[:]) // Learn has let only finite values through
}

func (l *Learner) validate(dt float64, now, then *frame) {
	to, from := l.predict(now.reference), l.predict(then.reference)
	var measured, predicted outputs
	for i := range measured {
		measured[i], predicted[i] = now.air[i]-then.air[i], to[i]-from[i]
		l.meanMiss[i] += dt / missMemory * (math.Abs(measured[i]-predicted[i]) + leastMiss - l.meanMiss[i])
		l.trainer.Weigh(i, (usualMiss+missFloor)/(l.meanMiss[i]+missFloor), outlier*l.meanMiss[i])
	}
	for i, part := range measured.parts() {
		l.gates[i].Add(dt, part, predicted.parts()[i])
	}
	// What was remembered before a fan was moved or switched off would go on teaching the old map.
	level := l.gates[0].Explained()
	if l.proven && level < disproof {
		l.proven = false
		l.trainer.Forget(keptFrames)
	}
	l.proven = l.proven || level > proof
}

func (l *Learner) predict(position r3.Vec) outputs {
	at := flight.AxesOf(position)
	return outputs(l.net.Predict(at[:]))
}

// At returns the map at a position, m in the world frame, each part by its weight. Only its differences mean anything.
func (l *Learner) At(position r3.Vec) Air {
	return l.weighted(new(l.predict(r3.Sub(position, l.shift))))
}

func (l *Learner) weighted(y *outputs) Air {
	parts, weights := y.parts(), l.Weights()
	return Air{flight.AddScaled(r3.Scale(weights.Level, parts[0]), weights.Vertical, parts[1]), r3.Scale(weights.Moment*l.momentUnit, parts[2])}
}

// Weights are the shares of the map that are flown, each from 0 to 1.
type Weights struct{ Level, Vertical, Moment float64 }

// Weights returns how much of the map is fed forward.
func (l *Learner) Weights() Weights {
	return Weights{l.gates[0].Weight(), l.gates[1].Weight(), l.gates[2].Weight()}
}
