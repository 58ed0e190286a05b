package aero

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/ann/lsq"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// kalman is an extended Kalman filter whose last states are weights. The states
// themselves live in the model: measurements add up to a step, which the caller applies.
type kalman struct {
	lsq.Covariance
	firstWeight int
	step        []float64
}

func newKalman(stdDevs []float64, firstWeight int) kalman {
	n := len(stdDevs)
	return kalman{lsq.NewCovariance(floats.MulTo(make([]float64, n), stdDevs, stdDevs)), firstWeight, make([]float64, n)}
}

// begin starts a new step, dt seconds after the last.
func (k *kalman) begin(dt float64) {
	clear(k.step)
	for i := k.firstWeight; i < k.Size(); i++ {
		k.Drift(i, k.Prior(i)*dt/weightLife)
	}
}

// measure takes one measurement's slopes by state, its miss and its noise variance. The weights take only a share of their step.
func (k *kalman) measure(slopes []float64, miss, noise, share float64) {
	miss -= floats.Dot(slopes, k.step)
	total := noise + max(0, k.Variance(slopes))
	total = max(total, math.Abs(miss)*math.Sqrt(total)/outlier)
	floats.AddScaled(k.step, miss, k.Measure(total, k.firstWeight, share))
}

// innovation keeps the statistics of one output's miss.
type innovation struct {
	variance float64
	mean     float64 // of the last few
	age      float64 // s
}

// add returns the variance, with that of least on top.
func (m *innovation) add(dt, miss, least float64) float64 {
	if m.age == noiseMemory {
		bound := impulse * math.Sqrt(m.variance+least*least)
		miss = flight.Clamp(miss, m.mean-bound, m.mean+bound)
	}
	m.mean += filter.Approach(dt, shiftMemory) * (miss - m.mean)
	m.age = min(noiseMemory, m.age+dt)
	m.variance += dt / m.age * ((miss-m.mean)*(miss-m.mean) - m.variance)
	return m.variance + least*least
}

// shift returns the square of a lasting miss, beyond what noise explains.
func (m *innovation) shift() float64 { return max(0, m.mean*m.mean-m.variance) }
