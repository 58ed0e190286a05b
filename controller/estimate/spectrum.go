package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Bands is the number of bands in a [Spectrum]. At 250 Hz they are an octave apart.
const Bands = 9

// Spectrum is a vector's power spectral density, on one side and per rad/s, from the highest band down.
type Spectrum struct {
	Frequency [Bands]float64 // rad/s
	Density   [Bands]flight.Axes
}

// At interpolates the density of one axis at a frequency, rad/s.
func (s *Spectrum) At(axis int, frequency float64) float64 {
	for i := 1; i < Bands; i++ {
		if low, high := s.Frequency[i], s.Frequency[i-1]; frequency >= low {
			share := min(1, (frequency-low)/(high-low))
			return s.Density[i][axis] + share*(s.Density[i-1][axis]-s.Density[i][axis])
		}
	}
	// Below the bands lie the gusts, whose density falls with the square of the frequency.
	slower := s.Frequency[Bands-1] / frequency
	return s.Density[Bands-1][axis] * slower * slower
}

// Analyser keeps a running [Spectrum]. Each band is the rate of a low-pass filter
// that is fed by the one above, so strong vibration does not leak into the low bands.
type Analyser struct {
	stages  [Bands]filter.SmoothedVec
	steps   [Bands]filter.SecondOrder
	step    float64 // s, for which steps were made
	watched float64 // s
}

// NewSpectrum returns an empty spectrum for samples a period apart, s.
func NewSpectrum(period float64) (s Spectrum) {
	const lowest = 1.5 // rad/s: anything slower is a trim
	highest := max(2*lowest, math.Pi/2/period)
	for i := range s.Frequency {
		s.Frequency[i] = highest * math.Pow(lowest/highest, float64(i)/(Bands-1))
	}
	return s
}

// Add takes the next sample into s.
func (a *Analyser) Add(s *Spectrum, dt float64, sample r3.Vec) {
	const (
		memory = 4   // s: a few periods of the lowest band
		width  = 1.4 // of a band, over its frequency
	)
	if dt != a.step {
		a.step = dt
		for i, frequency := range s.Frequency {
			a.steps[i] = filter.NewSecondOrder(dt, frequency, filter.Butterworth)
		}
	}
	// The memory starts short, so that the jolt of the first moments is soon forgotten.
	a.watched = min(memory, a.watched+dt/3)
	share := filter.Approach(dt, a.watched)
	for i := range a.stages {
		stage, frequency := &a.stages[i], s.Frequency[i]
		stage.Follow(a.steps[i], sample)
		sample = stage.Value()
		scale := 2 / (width * frequency * frequency * frequency)
		for axis := range stage {
			density := &s.Density[i][axis]
			*density += share * (scale*stage[axis].Rate*stage[axis].Rate - *density)
		}
	}
}
