package estimate

import (
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Actuator is what is known of one axis's actuator.
type Actuator struct {
	Gain       float64 // over the nominal
	Lag, Delay float64 // s
}

// Identifier estimates an actuator in flight, by an extended Kalman filter on
// the error of the modelled angular acceleration.
//
// In a closed loop the commands echo the noise and the gusts, which biases a
// plain fit. The bias vanishes if the error is whitened first, so the whitening
// filter's bandwidth is fitted too: this is Ljung's prediction-error method.
type Identifier struct {
	Actuator
	Nominal    Actuator
	covariance [3][3]float64 // of gain, lag and delay
	prior      [3]float64    // their first variances

	model    Response
	lagged   float64 // the model's rate of change, through its lag once more
	feedback float64 // through the model's lag

	bandwidth float64            // rad/s, of the whitening filter
	whitened  [4]filter.BandPass // the error, then its slope along each parameter
	colour    filter.Smoothed    // what is left in the whitened error that its past could predict
	variance  float64
	trend     float64 // of the delay, s per s
}

func NewIdentifier(lag, delay float64) Identifier {
	nominal := Actuator{Gain: 1, Lag: lag, Delay: delay}
	id := Identifier{Actuator: nominal, Nominal: nominal, bandwidth: 40, variance: 0.1}
	for i, spread := range [3]float64{0.3, lag / 2, 0.03} {
		id.prior[i] = spread * spread
		id.covariance[i][i] = id.prior[i]
	}
	return id
}

// Explain returns the part of the measured acceleration that the actuator did
// not give, and learns from it. drive and feedback are as in [Response.Advance].
func (id *Identifier) Explain(dt, measured, drive, feedback float64, learn bool) float64 {
	id.model.Lag, id.model.Delay = id.Lag, id.Delay
	before, laggedBefore, share := id.model.Output, id.lagged, filter.Approach(dt, id.Lag)
	unit := id.model.Advance(dt, drive, feedback)
	rate, feedbackRate := (id.model.Output-before)/dt, share*(feedback-id.feedback)/dt
	id.lagged += share * (rate - id.lagged)
	id.feedback += dt * feedbackRate

	residual := measured - id.Gain*unit
	if learn {
		// The feedback is not delayed, so it has no part in the slope along the delay.
		id.learn(dt, [4]float64{residual, unit, -id.Gain * (laggedBefore + id.lagged) / 2, -id.Gain * (rate + feedbackRate)})
	}
	return residual
}

func (id *Identifier) learn(dt float64, signals [4]float64) {
	const (
		memory      = 100  // s, in which an estimate with no evidence becomes as unsure as at first
		correlation = 0.02 // s: samples closer than this tell little more than one does
	)
	band := filter.NewBand(dt, id.bandwidth, 2)
	for i := range signals {
		signals[i] = id.whitened[i].Pass(&band, signals[i]) * 30 / id.bandwidth
	}
	miss, slopes := signals[0], signals[1:]
	id.variance += filter.Approach(dt, 0.3) * (miss*miss - id.variance)

	predictable := 1.4*id.colour.Rate/id.bandwidth + 2*id.colour.Value
	id.colour.Follow(band.SecondOrder, miss)
	id.bandwidth = flight.Clamp(id.bandwidth*(1+5*dt*miss*predictable/(max(id.variance, miss*miss/4)+1e-6)), 5, 100)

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
	id.trend += filter.Approach(dt, 0.2) * (step[2]*miss/total/dt - id.trend)
	p[2][2] = min(id.prior[2], p[2][2]+id.trend*id.trend*dt)
	id.Gain = flight.Clamp(id.Gain+step[0]*miss/total, 0.3, 3)
	id.Lag = flight.Clamp(id.Lag+step[1]*miss/total, max(0.004, id.Nominal.Lag/4), 4*id.Nominal.Lag+0.03)
	id.Delay = flight.Clamp(id.Delay+step[2]*miss/total, 0, id.Nominal.Delay+0.15)
}
