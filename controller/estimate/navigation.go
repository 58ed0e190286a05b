package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Navigation brings position and velocity up to the present, and takes their noise
// out at no cost in lag. It is a Kalman filter that flies the modelled thrust, and
// estimates what else pushes the vehicle from the accelerometer and the fixes.
// It finds out how noisy each of them is, and how old a fix is when it arrives.
type Navigation struct {
	Age float64 // s, of a fix when it arrives

	axes        [3]navigationAxis
	level, down kalman // the covariance that north and east share, and that of height
	ageVariance float64
	past        track

	position, velocity fixes
	shaking            shaking
	period             float64 // s
}

// The states of one world axis.
const (
	position = iota
	velocity
	force // m/s²: all but gravity and the modelled thrust
	bias  // m/s²: of the accelerometer
	states
)

type navigationAxis struct {
	state [states]float64
	slope [states]float64 // of the state along the age, which is how the two are kept consistent
}

const (
	// How fast the force wanders, (m/s²)² a second: gusts, and the drag of changing speed.
	forceWander = 0.3
	biasWander  = 1e-3
	// A position that has not changed for this long, s, is taken for a new fix of the same place.
	longestHold = 0.6

	firstAge, firstAgeDoubt, oldest = 0.015, 0.06, 0.4 // s
)

// NewNavigation takes the time between samples, s.
func NewNavigation(period float64) Navigation {
	return Navigation{
		Age: firstAge, ageVariance: firstAgeDoubt * firstAgeDoubt, period: period, shaking: shaking{scale: 1},
		position: newFixes(0.02, 0.001), velocity: newFixes(0.06, 0.005),
	}
}

// Begin starts from a sample, as after a jump. The force, the age and the noises are kept.
func (n *Navigation) Begin(s *flight.State) {
	p, v := flight.AxesOf(s.Position), flight.AxesOf(s.Velocity)
	for i := range n.axes {
		a := &n.axes[i]
		a.state[position], a.state[velocity], a.slope = p[i]+n.Age*v[i], v[i], [states]float64{position: v[i]}
	}
	n.level = kalman{position: {position: 0.01}, velocity: {velocity: 0.1}, force: {force: 4}, bias: {bias: 0.01}}
	n.down = n.level
	n.position.last, n.velocity.last = s.Position, s.Velocity
}

// Turn takes a jump of the estimated heading, which turns what the accelerometer feels in the world.
func (n *Navigation) Turn(by flight.Rotation) {
	for i, part := range flight.AxesOf(by.ToWorld(n.Force())) {
		n.axes[i].state[force] = part
	}
}

// Position returns the estimate, m in the world frame.
func (n *Navigation) Position() r3.Vec { return n.estimate(position) }

// Velocity returns the estimate, m/s in the world frame.
func (n *Navigation) Velocity() r3.Vec { return n.estimate(velocity) }

// Force returns the acceleration that is neither gravity nor the modelled thrust, m/s² in the world frame.
func (n *Navigation) Force() r3.Vec { return n.estimate(force) }

// Bias returns what the accelerometer and the attitude get wrong of it.
func (n *Navigation) Bias() r3.Vec { return n.estimate(bias) }

// AgeDoubt returns the standard deviation of Age, s.
func (n *Navigation) AgeDoubt() float64 { return math.Sqrt(n.ageVariance) }

func (n *Navigation) estimate(state int) r3.Vec {
	return r3.Vec{X: n.axes[0].state[state], Y: n.axes[1].state[state], Z: n.axes[2].state[state]}
}

// Advance takes a sample, the modelled acceleration since the last, and what the
// accelerometer felt beyond it, both m/s² in the world frame.
func (n *Navigation) Advance(dt float64, s *flight.State, modelled, residual r3.Vec) {
	before := n.Velocity()
	for i, accel := range flight.AxesOf(modelled) {
		a := &n.axes[i]
		reckon(&a.state, dt, accel)
		reckon(&a.slope, dt, 0)
	}
	n.level.reckon(dt)
	n.down.reckon(dt)
	if s.Valid.Has(flight.HasAccel) {
		variance := n.shaking.density(dt, n.period, residual) / dt
		n.feel(&n.level, n.axes[:2], []float64{residual.X, residual.Y}, variance)
		n.feel(&n.down, n.axes[2:], []float64{residual.Z}, variance)
	}
	n.past.add(dt, r3.Sub(n.Velocity(), before))

	if n.velocity.fresh(dt, s.Velocity) {
		n.fix(velocity, &n.velocity, s.Valid.Has(flight.HasVelocity), s.Valid.Has(flight.HasClimbRate))
	}
	if n.position.fresh(dt, s.Position) {
		n.fix(position, &n.position, s.Valid.Has(flight.HasPosition), s.Valid.Has(flight.HasHeight))
	}
}

func reckon(x *[states]float64, dt, accel float64) {
	accel += x[force]
	x[position] += dt * (x[velocity] + dt/2*accel)
	x[velocity] += dt * accel
}

// feel takes the accelerometer's residual.
func (n *Navigation) feel(k *kalman, axes []navigationAxis, residuals []float64, variance float64) {
	gain, _ := k.measure(&[states]float64{force: 1, bias: 1}, variance)
	for i := range axes {
		a := &axes[i]
		a.correct(&gain, residuals[i]-a.state[force]-a.state[bias], a.slope[force]+a.slope[bias])
	}
}

// correct takes an innovation, and the slope of its prediction along the age.
func (a *navigationAxis) correct(gain *[states]float64, innovation, slope float64) {
	for i, k := range gain {
		a.state[i] += k * innovation
		a.slope[i] -= k * slope
	}
}

// fix takes a position or a velocity, which was measured Age ago.
func (n *Navigation) fix(kind int, f *fixes, level, down bool) {
	const (
		// Errors of the model last for several fixes, so each tells less of the age than its noise suggests.
		correlated = 4
		settled    = 0.6  // s, before which the thrust is known too poorly to tell
		ageWander  = 1e-6 // s² a second
	)
	age := n.Age
	moved, sped, accel := n.past.since(age)
	observes := [states]float64{velocity: 1, force: -age}
	if kind == position {
		observes = [states]float64{position: 1, velocity: -age, force: age * age / 2}
	}
	var evidence, information, surprise, count float64
	var gain [states]float64
	var variance float64
	for i, measured := range flight.AxesOf(f.last) {
		if i < 2 && !level || i == 2 && !down {
			continue
		}
		a := &n.axes[i]
		predicted, slope := a.state[velocity]-sped[i], -accel[i]
		if kind == position {
			predicted, slope = a.state[position]-age*a.state[velocity]+moved[i], -predicted
		}
		for j, h := range observes {
			slope += h * a.slope[j]
		}
		noise := &f.noise[i/2]
		switch i {
		case 0:
			gain, variance = n.level.measure(&observes, *noise)
		case 2:
			gain, variance = n.down.measure(&observes, *noise)
		}
		innovation := measured - predicted
		a.correct(&gain, innovation, slope)
		evidence, information = evidence+slope*innovation/variance, information+slope*slope/variance
		surprise += innovation * innovation / variance
		count++
		f.learn(i, innovation, innovation**noise/variance)
	}

	if count > 0 {
		n.shaking.judge(f.interval, surprise/count)
	}
	if n.past.now.time < settled {
		return
	}
	n.ageVariance = 1/(1/n.ageVariance+information/correlated) + ageWander*f.interval
	n.Age = flight.Clamp(age+n.ageVariance*evidence/correlated, 0, oldest)
	for i := range n.axes {
		for j, slope := range n.axes[i].slope {
			n.axes[i].state[j] += slope * (n.Age - age)
		}
	}
}

// fixes follows one kind of fix. Each is held until the next, so a new one shows only as a change.
type fixes struct {
	last           r3.Vec
	held, interval float64     // s
	noise          [2]float64  // variance, level and down
	left           flight.Axes // what the last fix left of its innovation
	least          float64
	count          float64
}

// newFixes takes the standard deviation that is assumed at first, and the least that is ever believed.
func newFixes(first, least float64) fixes {
	return fixes{noise: [2]float64{first * first, first * first}, least: least * least}
}

func (f *fixes) fresh(dt float64, value r3.Vec) bool {
	f.held += dt
	if value == f.last && f.held < longestHold {
		return false
	}
	f.last, f.held, f.interval = value, 0, f.held
	f.count++
	return true
}

// learn takes an innovation, and what is left of it after the fix. The estimate's
// own error changes little from one fix to the next, so their difference is noise alone.
func (f *fixes) learn(axis int, innovation, left float64) {
	const memory, outlier = 3, 25 // s, and times the variance
	noise, change := &f.noise[axis/2], innovation-f.left[axis]
	share := max(1/(f.count+4), filter.Approach(f.interval, memory)) / 2
	*noise = max(f.least, *noise+share*(min(outlier**noise, change*change/2)-*noise))
	f.left[axis] = left
}

// shaking measures the accelerometer's noise where a loop would feel it.
type shaking struct {
	band          filter.SmoothedVec
	last          r3.Vec
	inBand, rapid float64 // mean squares
	scale         float64 // how much noisier the fixes have shown it to be
	watched       float64 // s
}

// density returns the noise's variance times the time over which it is averaged, (m/s²)²·s.
func (s *shaking) density(dt, period float64, residual r3.Vec) float64 {
	const (
		centre   = 25    // rad/s: above the gusts
		memory   = 2     // s
		least    = 2e-5  // that of a quiet IMU
		rough    = 0.04  // and of a rough one
		settling = 0.4   // s
		sampled  = 0.005 // s: an IMU averages over this. Samples further apart fold vibration down to any frequency
	)
	if s.watched == 0 {
		s.band.Rest(residual)
		s.last = residual
	}
	s.watched = min(memory, s.watched+dt)
	share := filter.Approach(dt, s.watched)
	s.band.Follow(filter.NewSecondOrder(dt, centre, filter.Butterworth), residual)
	s.inBand += share * (r3.Norm2(s.band.Rate())/3 - s.inBand)
	s.rapid += share * (r3.Norm2(r3.Sub(residual, s.last))/6 - s.rapid)
	s.last = residual
	folded := s.rapid * max(0, period-sampled) / 2
	// Until it has been measured, the noise is taken for that of a rough vehicle.
	unmeasured := rough * max(0, 1-s.watched/settling)
	return max(least, folded, unmeasured*unmeasured/rough, s.inBand*4*filter.Butterworth/(centre*centre*centre)) * s.scale
}

// judge takes a fix's squared innovation over its expected value. A rotor's tone that
// is folded down to almost nothing looks like motion, and only the fixes can tell.
func (s *shaking) judge(interval, surprise float64) {
	const rate, usual, most = 1.5, 1.3, 300 // 1/s; the surprise that is no news; the largest scale
	s.scale = flight.Clamp(s.scale*(1+min(0.3, rate*interval)*(min(surprise, 6)-usual)), 1, most)
}
