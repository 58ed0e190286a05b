package estimate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// fixes follows one kind of fix. Each is held until the next, so a new one shows only as a change.
type fixes struct {
	last           r3.Vec
	held, interval float64     // s
	noise          [2]float64  // variance, level and down
	left           flight.Axes // what the last fix left of its innovation
	least          float64

	// How fast the source strays by itself, smoothly and in steps: variance a second.
	wander, steps float64

	count float64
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
	const (
		memory  = 3  // s
		outlier = 25 // times the variance
	)
	noise, change := &f.noise[axis/2], innovation-f.left[axis]
	share := max(1/(f.count+4), filter.Approach(f.interval, memory)) / 2
	*noise = max(f.least, *noise+share*(min(outlier**noise, change*change/2)-*noise))
	f.left[axis] = left
}

// stepped takes the square of a step of the source, which is zero on most fixes.
func (f *fixes) stepped(square float64) {
	const memory = 5 // s
	f.steps += (square - f.steps*min(f.interval, memory)) / memory
}

// judge takes a fix's squared innovation over its expected value.
func (f *fixes) judge(surprise float64) {
	const (
		least = 1e-7 // variance a second: a factor cannot raise it from zero
		most  = 1    // likewise: a source that strays more is of no use
	)
	f.wander = flight.Clamp(f.wander*surpriseFactor(f.interval, surprise), least, most)
}

// surpriseFactor returns by how much to raise a noise that leaves this surprise, or to lower it.
func surpriseFactor(interval, surprise float64) float64 {
	const (
		rate     = 2   // 1/s
		usual    = 1.3 // the surprise that is no news
		largest  = 10  // the most that counts
		mostStep = 0.3 // of the surprise, in one fix
	)
	return 1 + min(mostStep, rate*interval)*(min(surprise, largest)-usual)
}

// IMUInterval is the time, s, over which an IMU averages. Samples further apart fold vibration down to any frequency.
const IMUInterval = 0.005

// accelNoise measures the accelerometer's noise where a loop would feel it.
type accelNoise struct {
	band          filter.SmoothedVec
	last          r3.Vec
	inBand, rapid float64 // mean squares
	scale         float64 // how much noisier the fixes have shown it to be
	folds         bool    // its vibration is folded down
	watched       float64 // s
}

// density returns the noise's variance times the time over which it is averaged, (m/s²)²·s.
func (s *accelNoise) density(dt, period float64, residual r3.Vec) float64 {
	const (
		centre       = 25   // rad/s: above the gusts
		memory       = 2    // s
		least        = 2e-5 // that of a quiet IMU
		rough        = 0.04 // and of a rough one
		strong       = 1    // m/s²: of such a vibration, even the little that is folded down matters
		violent      = 8    // m/s², RMS
		firstSamples = 0.04 // s
		settling     = 0.4  // s
	)
	if s.watched == 0 {
		s.last = residual
	}
	s.watched = min(memory, s.watched+dt)
	share := filter.Approach(dt, s.watched)
	first := s.watched < firstSamples+dt
	if first {
		s.band.Rest(flight.Toward(s.band.Value(), residual, dt/s.watched))
	}
	s.band.Follow(filter.NewSecondOrder(dt, centre, filter.Butterworth), residual)
	s.inBand += share * (r3.Norm2(s.band.Rate())/3 - s.inBand)
	s.rapid += share * (r3.Norm2(r3.Sub(residual, s.last))/6 - s.rapid)
	s.last = residual
	folded := s.rapid * max(0, period-IMUInterval) / 2
	// Until it has been measured, the noise is taken for that of a rough vehicle.
	unmeasured := rough * max(0, 1-s.watched/settling)
	s.folds = folded > least || s.rapid > strong*strong
	if first {
		// One sample of such a vehicle may be off by more than gravity, and only later ones cancel that.
		return violent * violent * dt
	}
	return max(least, folded, unmeasured*unmeasured/rough, s.inBand*4*filter.Butterworth/(centre*centre*centre)) * s.scale
}

// explains takes a fix's squared innovation over its expected value, and reports whether vibration
// may be the cause. A rotor's tone that is folded down to almost nothing looks like motion.
func (s *accelNoise) explains(interval, surprise float64) bool {
	const most = 30
	if !s.folds {
		s.scale = 1
		return false
	}
	s.scale = flight.Clamp(s.scale*surpriseFactor(interval, surprise), 1, most)
	return s.scale > 1 && s.scale < most
}
