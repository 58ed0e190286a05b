package sim

import (
	"math"
	"math/cmplx"
	"testing"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

// Dryden's intensities, m/s, and scale lengths, m, at 10 m in 10 m/s, worked out by hand.
var (
	gustSigma  = flight.Axes{1.889, 1.889, 1}
	gustLength = flight.Axes{67.37, 67.37, 10}
)

// gusts returns the turbulence downwind, across and down.
func (f *windField) gusts(now time.Duration) flight.Axes {
	air := f.at(now)
	return flight.Axes{r3.Dot(air, f.downwind) - f.Mean, r3.Dot(air, f.across), air.Z}
}

func TestGustsHaveDrydensVarianceFromTheStart(t *testing.T) {
	for _, when := range []time.Duration{0, 5 * time.Second} {
		var samples [3][]float64
		for seed := range uint64(2000) {
			field := newWindField(Wind{Mean: 10, Turbulent: true}, seed)
			for axis, gust := range field.gusts(when) {
				samples[axis] = append(samples[axis], gust)
			}
		}
		for axis, sigma := range gustSigma {
			mean, deviation := stat.MeanStdDev(samples[axis], nil)
			near(t, "mean gust", mean, 0, 0.08*sigma)
			near(t, "gust deviation", deviation, sigma, 0.05*sigma)
		}
	}
}

func TestGustsHaveDrydensSpectrum(t *testing.T) {
	const (
		length, segments = 2048, 60
		interval         = 0.048 // s
		speed            = 10.0
	)
	field, fft := newWindField(Wind{Mean: speed, Turbulent: true}, 1), fourier.NewFFT(length)
	var power [3][length/2 + 1]float64
	for segment := range segments {
		var series [3][length]float64
		for i := range length {
			for axis, gust := range field.gusts(time.Duration(segment*length+i) * 48 * time.Millisecond) {
				series[axis][i] = gust
			}
		}
		for axis := range series {
			for bin, c := range fft.Coefficients(nil, window.Hann(series[axis][:])) {
				const hannPower = 3.0 / 8
				power[axis][bin] += math.Pow(cmplx.Abs(c), 2) * interval / (math.Pi * length * hannPower * segments)
			}
		}
	}
	for axis, sigma := range gustSigma {
		for first := 3; first < 150; first *= 2 { // octaves from 0.03 to 2 Hz
			var ratio float64
			for bin := first; bin < 2*first; bin++ {
				x := math.Pow(gustLength[axis]/speed*2*math.Pi*fft.Freq(bin)/interval, 2)
				shape := (1 + 3*x) / ((1 + x) * (1 + x))
				if axis == 0 {
					shape = 2 / (1 + x)
				}
				ratio += power[axis][bin] / (sigma * sigma * gustLength[axis] / (math.Pi * speed) * shape) / float64(first)
			}
			near(t, "power over Dryden's", ratio, 1, 0.03+0.45/math.Sqrt(float64(first)))
		}
	}
}

func TestTheWindDependsOnlyOnTheSeed(t *testing.T) {
	wind := func(change func(*Config)) r3.Vec {
		cfg := hovering(t)
		cfg.Wind, cfg.Seed = Wind{Mean: 10, Turbulent: true, Gust: 1}, 5
		change(&cfg)
		v := start(t, cfg)
		v.hold(all(0.7), time.Second)
		return v.Truth().Wind
	}
	want := wind(func(*Config) {})
	for name, change := range map[string]func(*Config){
		"a shorter period": func(c *Config) { c.Period = 2500 * time.Microsecond },
		"a longer period":  func(c *Config) { c.Period = 20 * time.Millisecond },
		"noise":            func(c *Config) { c.Noise = nil },
		"another plant":    func(c *Config) { *c = Randomise(*c) },
		"the ground":       func(c *Config) { c.Start.Height = 0 },
	} {
		if got := wind(change); got != want {
			t.Errorf("%s changes the wind from %v to %v", name, want, got)
		}
	}
	if wind(func(c *Config) { c.Seed++ }) == want {
		t.Error("another seed gives the same wind")
	}
}

func TestWindComesFromEveryDirection(t *testing.T) {
	var sum r3.Vec
	for seed := range uint64(400) {
		field := newWindField(Wind{Mean: 1}, seed)
		near(t, "speed", r3.Norm(field.at(time.Second)), 1, 1e-12)
		sum = r3.Add(sum, field.at(time.Second))
	}
	nearVec(t, "mean direction", r3.Scale(1.0/400, sum), r3.Vec{}, 0.12)
}

func TestTheGustIsASine(t *testing.T) {
	field := newWindField(Wind{Mean: 8.5, Gust: 2.4}, 1)
	for now := time.Duration(0); now < time.Minute; now += 777 * time.Millisecond {
		near(t, "speed", r3.Norm(field.at(now)), 8.5+2.4*math.Sin(now.Seconds()), 1e-5)
	}
}
