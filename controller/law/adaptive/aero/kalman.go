package aero

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// kalman is the covariance of an extended Kalman filter whose last states are
// weights. The states themselves live in the model: measurements add up to a
// step, which the caller applies.
type kalman struct {
	size, firstWeight int
	prior             []float64 // variances
	covariance        []float64 // row-major
	gain, step        []float64
}

func newKalman(stdDevs []float64, firstWeight int) kalman {
	n := len(stdDevs)
	k := kalman{
		size: n, firstWeight: firstWeight, prior: floats.MulTo(make([]float64, n), stdDevs, stdDevs),
		covariance: make([]float64, n*n), gain: make([]float64, n), step: make([]float64, n),
	}
	k.reset(0, n, 1)
	return k
}

func (k *kalman) row(i int) []float64 { return k.covariance[i*k.size:][:k.size] }

// reset forgets what is known of the states from first up to end, and gives them a share of their prior standard deviation.
func (k *kalman) reset(first, end int, share float64) {
	for i := first; i < end; i++ {
		k.decay(i, 0)
		k.row(i)[i] = share * share * k.prior[i]
	}
}

// decay follows a state that was multiplied by keep.
func (k *kalman) decay(i int, keep float64) {
	floats.Scale(keep, k.row(i))
	for j := i; j < len(k.covariance); j += k.size {
		k.covariance[j] *= keep
	}
}

// drift adds to a state's variance, but not past its prior, so that it cannot wind up where the data say nothing.
func (k *kalman) drift(i int, variance float64) {
	if v := &k.row(i)[i]; *v < k.prior[i] {
		*v += min(variance, k.prior[i]-*v)
	}
}

// begin starts a new step, dt seconds after the last.
func (k *kalman) begin(dt float64) {
	clear(k.step)
	for i := k.firstWeight; i < k.size; i++ {
		k.drift(i, k.prior[i]*dt/weightLife)
	}
}

// covary writes to k.gain each state's covariance with a weighted sum of the states.
func (k *kalman) covary(shares []float64) {
	clear(k.gain)
	for i, share := range shares {
		if share != 0 {
			floats.AddScaled(k.gain, share, k.row(i))
		}
	}
}

// mix follows a state's error that gains a weighted sum of all the errors.
func (k *kalman) mix(i int, shares []float64) {
	k.covary(shares)
	row := k.row(i)
	floats.Add(row, k.gain)
	row[i] += k.gain[i] + floats.Dot(shares, k.gain)
	for j, v := range row {
		k.covariance[j*k.size+i] = v
	}
}

// measure takes one measurement's slopes by state, its miss and its noise
// variance. The weights take only a share of their step, and stay as
// uncertain as that leaves them: Brink's partial-update Schmidt filter (2017).
func (k *kalman) measure(slopes []float64, miss, noise, share float64) {
	k.covary(slopes)
	miss -= floats.Dot(slopes, k.step)
	total := noise + max(0, floats.Dot(slopes, k.gain))
	total = max(total, math.Abs(miss)*math.Sqrt(total)/outlier)

	// A vector's product with itself keeps the matrix symmetric to the last bit.
	root := 1 / math.Sqrt(total)
	floats.Scale(root, k.gain)
	others, weights := k.gain[:k.firstWeight], k.gain[k.firstWeight:]
	floats.AddScaled(k.step[:k.firstWeight], miss*root, others)
	floats.AddScaled(k.step[k.firstWeight:], share*miss*root, weights)
	for i, g := range others {
		row := k.row(i)
		floats.AddScaled(row, -g, k.gain)
		for j := k.firstWeight; j < k.size; j++ {
			k.covariance[j*k.size+i] = row[j]
		}
	}
	floats.Scale(math.Sqrt(share*(2-share)), weights)
	for i, g := range weights {
		floats.AddScaled(k.row(k.firstWeight + i)[k.firstWeight:], -g, weights)
	}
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
