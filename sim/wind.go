package sim

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Wind is a level wind from a seeded direction. The zero value is still air.
type Wind struct {
	Mean      float64 // m/s
	Turbulent bool    // adds Dryden turbulence, as it is 10 m above the ground
	Gust      float64 // m/s: the amplitude of a sine of 1 rad/s that is added to Mean
}

const maxWind = 60 // m/s

func (w Wind) validate() error {
	switch {
	case !flight.Between(w.Mean, 0, maxWind):
		return fmt.Errorf("the wind is %g m/s: it must be from 0 to %d", w.Mean, maxWind)
	case !flight.Between(w.Gust, 0, maxWind):
		return fmt.Errorf("the gust is %g m/s: it must be from 0 to %d", w.Gust, maxWind)
	}
	return nil
}

const (
	// The wind is drawn at this interval whatever the vehicle's period, so that
	// a seed gives the same gusts at every control rate.
	windInterval = 4 * time.Millisecond

	turbulenceHeight = 10 // m
	metresPerFoot    = 0.3048
)

// windField is a [Wind] over time.
type windField struct {
	Wind
	random           *rand.Rand
	downwind, across r3.Vec     // world, unit
	u, v, w          dryden     // downwind, across and down
	gust, gustTurn   complex128 // the sine's phasor, and its turn in an interval

	drawn          time.Duration // the time of latest
	before, latest r3.Vec
}

func newWindField(wind Wind, seed uint64) windField {
	f := windField{Wind: wind, random: windStream.random(seed), gust: 1}
	sin, cos := math.Sincos(2 * math.Pi * f.random.Float64())
	f.downwind, f.across = r3.Vec{X: cos, Y: sin}, r3.Vec{X: -sin, Y: cos}
	f.gustTurn = cmplx.Rect(1, windInterval.Seconds())
	f.Turbulent = wind.Turbulent && wind.Mean > 0
	if f.Turbulent {
		// MIL-F-8785C below 1000 ft, with the mean wind as both W₂₀ and the airspeed.
		k := 0.177 + 0.000823*turbulenceHeight/metresPerFoot
		sigmaW, travel := 0.1*wind.Mean, wind.Mean*windInterval.Seconds()
		sigmaU, lengthU := sigmaW/math.Pow(k, 0.4), turbulenceHeight/math.Pow(k, 1.2)
		f.u = newDryden(sigmaU, travel/lengthU, f.random)
		f.v = newDryden(sigmaU, travel/lengthU, f.random)
		f.w = newDryden(sigmaW, travel/turbulenceHeight, f.random)
	}
	f.latest = f.velocity()
	return f
}

// at returns the air's velocity, m/s, in the world frame. Time must not go back.
func (f *windField) at(now time.Duration) r3.Vec {
	for f.drawn < now {
		f.gust *= f.gustTurn
		if f.Turbulent {
			f.u.advance(f.random.NormFloat64(), 0) // its second state goes unread
			f.v.advance(f.random.NormFloat64(), f.random.NormFloat64())
			f.w.advance(f.random.NormFloat64(), f.random.NormFloat64())
		}
		f.drawn, f.before, f.latest = f.drawn+windInterval, f.latest, f.velocity()
	}
	return flight.AddScaled(f.latest, float64(f.drawn-now)/float64(windInterval), r3.Sub(f.before, f.latest))
}

func (f *windField) velocity() r3.Vec {
	speed := f.Mean + f.Gust*imag(f.gust) + f.u.longitudinal()
	return flight.AddScaled(flight.AddScaled(r3.Vec{Z: f.w.transverse()}, speed, f.downwind), f.v.transverse(), f.across)
}

// dryden is white noise through two equal lags in series, sampled exactly. The
// first lag is the longitudinal filter, and a blend of both the transverse one.
// With σ = 1 their steady covariance is [1 ½; ½ ½].
type dryden struct {
	first, second float64 // m/s
	decay, feed   float64 // the transition matrix is [decay 0; feed decay]
	n11, n21, n22 float64 // the Cholesky factor of the noise that keeps that covariance
}

// newDryden starts in the steady state. travel is an interval's share of the scale length.
func newDryden(sigma, travel float64, random *rand.Rand) dryden {
	d := dryden{decay: math.Exp(-travel), first: sigma * random.NormFloat64()}
	d.feed, d.second = travel*d.decay, (d.first+sigma*random.NormFloat64())/2
	kept, lost := d.decay*d.decay, -math.Expm1(-2*travel)
	n11 := math.Sqrt(lost)
	n21 := (lost/2 - travel*kept) / n11
	n22 := math.Sqrt(max(0, lost/2-kept*travel*(travel+1)-n21*n21))
	d.n11, d.n21, d.n22 = sigma*n11, sigma*n21, sigma*n22
	return d
}

func (d *dryden) advance(a, b float64) {
	d.first, d.second = d.decay*d.first+d.n11*a, d.feed*d.first+d.decay*d.second+d.n21*a+d.n22*b
}

func (d *dryden) longitudinal() float64 { return d.first }

func (d *dryden) transverse() float64 {
	const sqrt3 = 1.7320508075688772
	return sqrt3/math.Sqrt2*d.first + (1-sqrt3)/math.Sqrt2*d.second
}
