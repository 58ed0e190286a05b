package controller

// actuator is what is known of one axis's actuator.
type actuator struct {
	gain       float64 // over the nominal
	lag, delay float64 // s
}

// identifier estimates an actuator in flight, by an extended Kalman filter on
// the error of the modelled angular acceleration.
//
// In a closed loop the commands echo the noise and the gusts, which biases a
// plain fit. The bias vanishes if the error is whitened first, so the whitening
// filter's bandwidth is fitted too: this is Ljung's prediction-error method.
type identifier struct {
	actuator
	nominal    actuator
	covariance [3][3]float64 // of gain, lag and delay
	prior      [3]float64    // their first variances

	model    response
	lagged   float64 // the model's rate of change, through its lag once more
	feedback float64 // through the model's lag

	bandwidth float64     // rad/s, of the whitening filter
	whitened  [4]bandPass // the error, then its slope along each parameter
	colour    smoothed    // what is left in the whitened error that its past could predict
	variance  float64
	trend     float64 // of the delay, s per s
}

func newIdentifier(lag, delay float64) identifier {
	nominal := actuator{gain: 1, lag: lag, delay: delay}
	id := identifier{actuator: nominal, nominal: nominal, bandwidth: 40, variance: 0.1}
	for i, spread := range [3]float64{0.3, lag / 2, 0.03} {
		id.prior[i] = spread * spread
		id.covariance[i][i] = id.prior[i]
	}
	return id
}

// explain returns the part of the measured acceleration that the actuator did
// not give, and learns from it. drive and feedback are as in [response.advance].
func (id *identifier) explain(dt, measured, drive, feedback float64, learn bool) float64 {
	id.model.lag, id.model.delay = id.lag, id.delay
	before, laggedBefore, share := id.model.output, id.lagged, approach(dt, id.lag)
	unit := id.model.advance(dt, drive, feedback)
	rate, feedbackRate := (id.model.output-before)/dt, share*(feedback-id.feedback)/dt
	id.lagged += share * (rate - id.lagged)
	id.feedback += dt * feedbackRate

	residual := measured - id.gain*unit
	if learn {
		// The feedback is not delayed, so it has no part in the slope along the delay.
		id.learn(dt, [4]float64{residual, unit, -id.gain * (laggedBefore + id.lagged) / 2, -id.gain * (rate + feedbackRate)})
	}
	return residual
}

func (id *identifier) learn(dt float64, signals [4]float64) {
	const (
		memory      = 100  // s, in which an estimate with no evidence becomes as unsure as at first
		correlation = 0.02 // s: samples closer than this tell little more than one does
	)
	filter := newBand(dt, id.bandwidth, 2)
	for i := range signals {
		signals[i] = id.whitened[i].pass(&filter, signals[i]) * 30 / id.bandwidth
	}
	miss, slopes := signals[0], signals[1:]
	id.variance += approach(dt, 0.3) * (miss*miss - id.variance)

	predictable := 1.4*id.colour.rate/id.bandwidth + 2*id.colour.value
	id.colour.follow(filter.secondOrder, miss)
	id.bandwidth = clamp(id.bandwidth*(1+5*dt*miss*predictable/(max(id.variance, miss*miss/4)+1e-6)), 5, 100)

	// A sudden large miss is a gust or a blow, not news of the actuator, so it counts for less.
	total := (max(id.variance, miss*miss) + 1e-4) * max(1, correlation/dt)
	p := &id.covariance
	var step [3]float64
	for i := range step {
		step[i] = p[i][0]*slopes[0] + p[i][1]*slopes[1] + p[i][2]*slopes[2]
		total += step[i] * slopes[i]
	}
	for i := range step {
		for j := range step {
			p[i][j] -= step[i] * step[j] / total
		}
		if p[i][i] < id.prior[i] {
			p[i][i] += id.prior[i] * dt / memory
		}
	}
	// An estimate that keeps moving one way was less sure than it thought.
	id.trend += approach(dt, 0.2) * (step[2]*miss/total/dt - id.trend)
	p[2][2] = min(id.prior[2], p[2][2]+id.trend*id.trend*dt)
	id.gain = clamp(id.gain+step[0]*miss/total, 0.3, 3)
	id.lag = clamp(id.lag+step[1]*miss/total, max(0.004, id.nominal.lag/4), 4*id.nominal.lag+0.03)
	id.delay = clamp(id.delay+step[2]*miss/total, 0, id.nominal.delay+0.15)
}
