package report

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot/plotter"

	"github.com/flightctl/flightctl/flight"
)

const (
	spectrumWindow = 4.0 // s
	spectrumGap    = 0.5 // s: no window spans a longer silence
)

// spectrum is Welch's estimate of a vector's spectral density, gathered as the
// samples come. They are put on an even grid first, since real ones jitter.
type spectrum struct {
	rate  float64 // Hz, of the grid
	fft   *fourier.FFT
	taper window.Values

	pending [3][]float64 // on the grid, and not yet a whole window
	last    flight.Axes
	lastAt  float64 // s
	next    float64 // s: the grid's next instant

	tapered      []float64
	coefficients []complex128

	power     []float64 // by frequency, summed over windows and axes
	windows   int
	intervals int
	covered   float64 // s, by those intervals
}

func newSpectrum(rate float64) *spectrum {
	rate = max(4, min(rate, 1000))
	n := 2 * int(math.Round(spectrumWindow*rate/2))
	return &spectrum{
		rate: rate, fft: fourier.NewFFT(n), taper: window.NewValues(window.Hann, n),
		tapered: make([]float64, n), coefficients: make([]complex128, n/2+1),
		lastAt: math.Inf(-1), power: make([]float64, n/2+1),
	}
}

func (s *spectrum) add(t float64, v flight.Axes) {
	step := t - s.lastAt
	if step <= 0 || !flight.Finite(v.Vec()) {
		return
	}
	if step > spectrumGap {
		s.pending, s.next = [3][]float64{}, t
	} else {
		s.intervals++
		s.covered += step
	}
	for ; s.next < t; s.next += 1 / s.rate {
		for axis := range v {
			s.pending[axis] = append(s.pending[axis], v[axis]+(s.last[axis]-v[axis])*(t-s.next)/step)
		}
		if len(s.pending[0]) == len(s.taper) {
			s.transform()
		}
	}
	s.last, s.lastAt = v, t
}

// transform takes in a whole window, and keeps its second half for the next.
func (s *spectrum) transform() {
	for axis, values := range s.pending {
		copy(s.tapered, values)
		floats.AddConst(-stat.Mean(values, nil), s.tapered)
		for i, c := range s.fft.Coefficients(s.coefficients, s.taper.Transform(s.tapered)) {
			s.power[i] += real(c * cmplx.Conj(c))
		}
		s.pending[axis] = append(values[:0], values[len(values)/2:]...)
	}
	s.windows++
}

// density returns the one-sided amplitude density, per √Hz, up to half the rate
// at which the samples really came. It is empty until a window is whole.
func (s *spectrum) density() plotter.XYs {
	if s.windows == 0 {
		return nil
	}
	highest := float64(s.intervals) / s.covered / 2
	scale := 2 / (s.rate * floats.Dot(s.taper, s.taper) * float64(s.windows))
	var points plotter.XYs
	for i := 1; i < len(s.power)-1; i++ {
		// What is smaller is rounding, and would stretch a logarithmic axis.
		if hz, amplitude := s.fft.Freq(i)*s.rate, math.Sqrt(scale*s.power[i]); hz < highest && amplitude > 1e-9 {
			points = append(points, plotter.XY{X: hz, Y: amplitude})
		}
	}
	return points
}
