package trajectory

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// trend finds the derivatives of a signal from samples at any spacing. It is a
// Kalman filter whose fourth derivative is white noise, so it follows a cubic
// without lag. Both axes share one covariance, in units of the samples' noise.
type trend struct {
	motion
	covariance [4][4]float64
	bandwidth  float64 // rad/s, with samples at 50 Hz
}

// restart forgets all but one sample.
func (t *trend) restart(value r2.Vec) {
	// Wide enough for any first slope, and narrow enough that three noisy samples imply no sharp bend.
	w := t.bandwidth
	spread := [4]float64{1, 200 * w, 15 * w * w, 3 * w * w * w}
	t.motion, t.covariance = motion{value}, [4][4]float64{}
	for i, s := range spread {
		t.covariance[i][i] = s * s
	}
}

// predict moves on by dt seconds, and returns how far the next sample may be
// expected to fall from the estimate, in units of the samples' noise.
func (t *trend) predict(dt float64) float64 {
	const nominalSpacing = 0.02 // s
	t.motion = t.after(dt, r2.Vec{})
	taylor := [4]float64{1, dt, dt * dt / 2, dt * dt * dt / 6}
	density := nominalSpacing * math.Pow(t.bandwidth, 8)
	var next [4][4]float64
	for i := range next {
		for j := range next {
			next[i][j] = density * taylor[3-i] * taylor[3-j] * dt / float64(7-i-j)
			for k := i; k < len(next); k++ {
				for l := j; l < len(next); l++ {
					next[i][j] += taylor[k-i] * t.covariance[k][l] * taylor[l-j]
				}
			}
		}
	}
	t.covariance = next
	return math.Sqrt(next[0][0] + 1)
}

// correct takes a sample of the instant that was predicted.
func (t *trend) correct(value r2.Vec) {
	surprise, first := r2.Sub(value, t.motion[position]), t.covariance[0]
	for i := range first {
		gain := first[i] / (first[0] + 1)
		t.motion[i] = addScaled(t.motion[i], gain, surprise)
		for j := range first {
			t.covariance[i][j] -= gain * first[j]
		}
	}
}
