package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// LongGap is a time between samples, s, over which nothing can be followed.
const LongGap = 0.15

// Jump is a step in the estimate that the vehicle did not make.
type Jump struct {
	Turn     r3.Vec // rad, body: how far the attitude moved, beyond what the gyro says
	Shift    r3.Vec // m, world: the same for position and velocity
	Attitude bool   // turn is too large to be noise
	Position bool
}

// FindJump compares two samples dt apart. The attitude message has no reset
// counter, so a reset must be recognised by its size.
func FindJump(dt float64, before, now *flight.State) Jump {
	const (
		leastTurn   = 2 * flight.Degree // far above an estimate's noise
		leastShift  = 0.25              // m, likewise
		attitudeLag = 0.01              // s by which an attitude may trail the gyro
		slowestFix  = 0.3               // s for which a position may be held
	)
	rate := flight.Toward(before.Rate, now.Rate, 0.5)
	step := before.Attitude.Mul(flight.Exp(r3.Scale(dt, rate))).To(now.Attitude)
	var j Jump
	j.Turn = r3.Scale(math.Copysign(2, step.Real), r3.Vec{X: step.Imag, Y: step.Jmag, Z: step.Kmag})
	j.Attitude = flight.Length(j.Turn) > leastTurn+flight.Length(rate)*(dt+attitudeLag)
	j.Shift = flight.AddScaled(r3.Sub(now.Position, before.Position), -dt, now.Velocity)
	j.Position = flight.Length(j.Shift) > leastShift+flight.Length(now.Velocity)*(dt+slowestFix) && (now.Valid^before.Valid)&flight.HasNavigation == 0
	return j
}

// SampleWatch notices samples that look valid but must not be learned from.
type SampleWatch struct {
	distrust  float64 // s left without learning
	frozen    float64 // s for which the gyro has not changed at all
	disagreed r3.Vec  // rad, body: attitude change less the gyro's, lately
}

// Inspect reports whether the sample can be learned from, and whether the
// sensors have failed outright.
func (w *SampleWatch) Inspect(dt float64, before, now *flight.State, j *Jump) (trusted, failed bool) {
	const (
		clipping  = 12 * flight.Gravity // m/s²: near the range of a usual accelerometer
		wildAccel = 3000                // rad/s²: more than any motors give
		jitter    = 0.002               // s, of a sample's time
		memory    = 0.5                 // s, of the disagreement
		usableLag = 0.05                // s: an estimate that lags by this much is still of use

		// How long a gyro may repeat itself, s, and how far it may disagree with the attitude, before it is suspect, and before it has failed.
		suspectFreeze = 0.03
		failedFreeze  = 0.1
		suspectTurn   = 8 * flight.Degree
		failedTurn    = 20 * flight.Degree

		afterJump  = 0.1  // s without learning, in which the filters forget it
		afterFault = 0.02 // s, likewise
	)
	w.frozen += dt
	// An ideal simulator at rest reads exactly zero; a real gyro never repeats itself.
	if now.Rate != before.Rate || now.Rate == (r3.Vec{}) {
		w.frozen = 0
	}
	if !j.Attitude {
		w.disagreed = flight.AddScaled(j.Turn, 1-filter.Approach(dt, memory), w.disagreed)
	}
	disagreement := flight.Length(w.disagreed) - usableLag*flight.Length(now.Rate)

	w.distrust -= dt
	switch {
	case j.Attitude, j.Position, now.Resets != before.Resets, dt > LongGap:
		w.distrust = afterJump
	case w.frozen > suspectFreeze, disagreement > suspectTurn, flight.Length(now.Accel) > clipping,
		flight.Length(r3.Sub(now.Rate, before.Rate)) > wildAccel*(dt+jitter):
		w.distrust = max(w.distrust, afterFault)
	}
	return w.distrust <= 0, w.frozen > failedFreeze || disagreement > failedTurn
}
