package controller

import "math"

// identifier estimates one axis's actuator in flight: its gain, lag and delay.
// It is an extended Kalman filter on the error of the modelled angular acceleration.
type identifier struct {
	model   response
	gain    float64
	nominal [3]float64 // gain, lag, delay

	covariance                    [3][3]float64
	prior                         [3]float64
	slope, feedback, feedbackRate float64
	whitened                      [4]band // the error, then its slope along each parameter
	variance                      float64
	fq, fw, corr, forget          float64
}

func newIdentifier(nominal response) identifier {
	id := identifier{model: nominal, gain: 1, nominal: [3]float64{1, nominal.lag, nominal.delay}, variance: 0.1,
		fq: x("idq", 40), fw: x("idw", 10), corr: x("idcorr", 0.02), forget: x("idforget", 100)}
	id.prior = [3]float64{x("pg", 0.3), x("pl", 0.5) * nominal.lag, x("pd", 0.015)}
	for i, spread := range id.prior {
		id.covariance[i][i] = spread * spread
	}
	return id
}

// explain returns the part of the measured acceleration that the actuator did not give.
func (id *identifier) explain(dt, measured, drive, feedback float64, learn bool) float64 {
	before := id.model.output
	unit := id.model.advance(dt, drive, feedback)
	residual := measured - id.gain*unit
	if !learn {
		return residual
	}
	rate := (id.model.output - before) / dt
	slopeBefore := id.slope
	id.slope += approach(dt, id.model.lag) * (rate - id.slope)
	id.feedbackLag(dt, feedback)
	raw := [4]float64{residual, unit, -id.gain * (slopeBefore + id.slope) / 2, -id.gain * (rate + id.feedbackRate)}
	f, wash := newSecondOrder(dt, id.fq, 0.7), approach(dt, 1/id.fw)
	for i := range raw {
		raw[i] = id.whitened[i].pass(f, wash, 1.4/id.fq, raw[i])
	}
	miss, slopes := raw[0], raw[1:]
	id.variance += approach(dt, 0.3) * (miss*miss - id.variance)

	p := &id.covariance
	var gain [3]float64
	total := (max(id.variance, miss*miss) + 1e-4) * max(1, id.corr/dt)
	for i := range 3 {
		gain[i] = p[i][0]*slopes[0] + p[i][1]*slopes[1] + p[i][2]*slopes[2]
		total += gain[i] * slopes[i]
	}
	for i := range 3 {
		for j := range 3 {
			p[i][j] -= gain[i] * gain[j] / total
		}
		if ceiling := id.prior[i] * id.prior[i]; p[i][i] < ceiling {
			p[i][i] += ceiling * dt / id.forget
		}
	}
	step := miss / total
	id.gain = clamp(id.gain+gain[0]*step, 0.3, 3)
	id.model.lag = clamp(id.model.lag+gain[1]*step, math.Max(0.003, id.nominal[1]/4), id.nominal[1]*4+0.03)
	id.model.delay = clamp(id.model.delay+gain[2]*step, 0, 0.15)
	return residual
}

func (id *identifier) feedbackLag(dt, feedback float64) {
	change := approach(dt, id.model.lag) * (feedback - id.feedback)
	id.feedback += change
	id.feedbackRate = change / dt
}
