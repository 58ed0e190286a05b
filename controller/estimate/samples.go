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
	rate := flight.Toward(before.Rate, now.Rate, 0.5)
	step := before.Attitude.Mul(flight.Exp(r3.Scale(dt, rate))).To(now.Attitude)
	var j Jump
	j.Turn = r3.Scale(math.Copysign(2, step.Real), r3.Vec{X: step.Imag, Y: step.Jmag, Z: step.Kmag})
	j.Attitude = flight.Length(j.Turn) > 2*flight.Degree+flight.Length(rate)*(dt+0.01)
	j.Shift = flight.AddScaled(r3.Sub(now.Position, before.Position), -dt, now.Velocity)
	// Positions come less often than attitudes, and are held in between.
	const slowestFix = 0.3 // s
	j.Position = flight.Length(j.Shift) > 0.25+flight.Length(now.Velocity)*(dt+slowestFix) && (now.Valid^before.Valid)&flight.HasNavigation == 0
	return j
}

// SampleWatch notices samples that look valid but must not be learned from.
type SampleWatch struct {
	distrust  float64 // s left without learning
	frozen    float64 // s for which the gyro has not changed at all
	disagreed r3.Vec  // rad, body: attitude change less the gyro's, over the last half second
}

// Inspect reports whether the sample can be learned from, and whether the
// sensors have failed outright.
func (w *SampleWatch) Inspect(dt float64, before, now *flight.State, j *Jump) (trusted, failed bool) {
	const (
		clipping  = 12 * flight.Gravity // m/s²: near the range of a usual accelerometer
		wildAccel = 3000                // rad/s²
	)
	w.frozen += dt
	// An ideal simulator at rest reads exactly zero; a real gyro never repeats itself.
	if now.Rate != before.Rate || now.Rate == (r3.Vec{}) {
		w.frozen = 0
	}
	if !j.Attitude {
		w.disagreed = flight.AddScaled(j.Turn, 1-filter.Approach(dt, 0.5), w.disagreed)
	}
	// An estimate that lags by 50 ms is still of use.
	disagreement := flight.Length(w.disagreed) - 0.05*flight.Length(now.Rate)

	w.distrust -= dt
	switch {
	case j.Attitude, j.Position, now.Resets != before.Resets, dt > LongGap:
		w.distrust = 0.1
	case w.frozen > 0.03, disagreement > 8*flight.Degree, flight.Length(now.Accel) > clipping,
		flight.Length(r3.Sub(now.Rate, before.Rate)) > wildAccel*(dt+0.002):
		w.distrust = max(w.distrust, 0.02)
	}
	return w.distrust <= 0, w.frozen > 0.1 || disagreement > 20*flight.Degree
}
