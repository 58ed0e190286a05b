package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// longGap is a time between samples, s, over which nothing can be followed.
const longGap = 0.15

// jump is a step in the estimate that the vehicle did not make.
type jump struct {
	turn     r3.Vec // rad, body: how far the attitude moved, beyond what the gyro says
	shift    r3.Vec // m, world: the same for position and velocity
	attitude bool   // turn is too large to be noise
	position bool
}

// findJump compares two samples dt apart. The attitude message has no reset
// counter, so a reset must be recognised by its size.
func findJump(dt float64, before, now *flight.State) jump {
	rate := toward(before.Rate, now.Rate, 0.5)
	step := before.Attitude.Mul(flight.Exp(r3.Scale(dt, rate))).To(now.Attitude)
	var j jump
	j.turn = r3.Scale(math.Copysign(2, step.Real), r3.Vec{X: step.Imag, Y: step.Jmag, Z: step.Kmag})
	j.attitude = length(j.turn) > 2*flight.Degree+length(rate)*(dt+0.01)
	j.shift = addScaled(r3.Sub(now.Position, before.Position), -dt, now.Velocity)
	// Positions come less often than attitudes, and are held in between.
	j.position = length(j.shift) > 0.25+length(now.Velocity)*(dt+0.1) && now.Valid == before.Valid
	return j
}

// sampleWatch notices samples that look valid but must not be learned from.
type sampleWatch struct {
	distrust  float64 // s left without learning
	frozen    float64 // s for which the gyro has not changed at all
	disagreed r3.Vec  // rad, body: attitude change less the gyro's, over the last half second
}

// inspect reports whether the sample can be learned from, and whether the
// sensors have failed outright.
func (w *sampleWatch) inspect(dt float64, before, now *flight.State, j *jump) (trusted, failed bool) {
	const (
		clipping  = 12 * flight.Gravity // m/s²: near the range of a usual accelerometer
		wildAccel = 3000                // rad/s²
	)
	w.frozen += dt
	// An ideal simulator at rest reads exactly zero; a real gyro never repeats itself.
	if now.Rate != before.Rate || now.Rate == (r3.Vec{}) {
		w.frozen = 0
	}
	if !j.attitude {
		w.disagreed = addScaled(j.turn, 1-approach(dt, 0.5), w.disagreed)
	}
	// An estimate that lags by 50 ms is still of use.
	disagreement := length(w.disagreed) - 0.05*length(now.Rate)

	w.distrust -= dt
	switch {
	case j.attitude, j.position, now.Resets != before.Resets, dt > longGap:
		w.distrust = 0.1
	case w.frozen > 0.03, disagreement > 8*flight.Degree, length(now.Accel) > clipping,
		length(r3.Sub(now.Rate, before.Rate)) > wildAccel*(dt+0.002):
		w.distrust = max(w.distrust, 0.02)
	}
	return w.distrust <= 0, w.frozen > 0.1 || disagreement > 20*flight.Degree
}
