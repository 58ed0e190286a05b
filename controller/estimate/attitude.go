package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Attitude brings a reported attitude up to the present. An estimate that is 10 ms
// late is half a degree wrong in gentle flight, and no feedback can see that. The
// gyro tells how late it is, and smooths it too.
type Attitude struct {
	Lag  float64 // s, by which the reported attitude trails the measured rate; it may lead
	Bias r3.Vec  // rad/s, body: of the gyro

	slip    r3.Vec // rad, body: how far the report has lately moved beyond the gyro's integral
	rate    r3.Vec // rad/s, body, low-passed alike
	slower  r3.Vec // and twice over
	watched float64

	// For the lag: the slip and the rate in the band of deliberate motion, and their running products.
	slips, rates  filter.SmoothedVec
	product, size float64
}

// Begin starts from a sample.
func (a *Attitude) Begin(s *flight.State) {
	a.slip, a.rate = r3.Vec{}, r3.Sub(s.Rate, a.Bias)
	a.slower = a.rate
	a.rates.Rest(s.Rate)
}

// Correct takes the next sample and how far it turned beyond what the gyro says,
// rad, and returns the attitude now. Above blend, rad/s, it follows the gyro, which is gyroLag late, s.
func (a *Attitude) Correct(dt float64, s *flight.State, slip r3.Vec, blend, gyroLag float64, learn bool) flight.Rotation {
	if learn {
		a.learn(dt, s.Rate, slip)
	}
	share := filter.Approach(dt, 1/blend)
	a.slip = r3.Scale(1-share, r3.Add(a.slip, flight.AddScaled(slip, dt, a.Bias)))
	a.rate = flight.Toward(a.rate, r3.Sub(s.Rate, a.Bias), share)
	a.slower = flight.Toward(a.slower, a.rate, share)
	// The rate that makes up for the lag is itself late, which tells while a turn quickens.
	late, accel := a.Lag+gyroLag, r3.Scale(blend, r3.Sub(a.rate, a.slower))
	turn := flight.AddScaled(r3.Scale(late, a.rate), gyroLag/blend-late*a.Lag, accel)
	return s.Attitude.Mul(flight.Exp(r3.Sub(turn, a.slip)))
}

// learn fits slip = −Lag·(the rate's change) − Bias·dt. The gyro's noise is in both
// the slip and the rate, but a quarter of a turn apart, so it biases nothing.
func (a *Attitude) learn(dt float64, rate, slip r3.Vec) {
	const (
		band       = 12   // rad/s: above it a rate is mostly vibration
		lagMemory  = 20   // s
		biasMemory = 5    // s
		prior      = 0.05 // (rad/s²)²·s: a motion too small to tell anything
		longestLag = 0.06 // s
		largest    = 0.1  // rad/s, of a bias
	)
	smooth := filter.NewSecondOrder(dt, band, filter.Butterworth)
	a.slips.Follow(smooth, r3.Scale(1/dt, slip))
	a.rates.Follow(smooth, rate)
	accel := a.rates.Rate()
	keep := 1 - dt/lagMemory
	a.product = keep*a.product - dt*r3.Dot(r3.Add(a.slips.Value(), a.Bias), accel)
	a.size = keep*a.size + dt*r3.Norm2(accel)
	a.Lag = flight.Clamp(a.product/(a.size+prior), -longestLag/3, longestLag)

	a.watched = math.Min(biasMemory, a.watched+dt)
	bias := flight.AddScaled(r3.Scale(-1, a.slips.Value()), -a.Lag, accel)
	a.Bias = flight.Shorten(flight.Toward(a.Bias, bias, filter.Approach(dt, a.watched+1.0/band)), largest)
}
