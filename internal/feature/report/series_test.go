package report

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/plot/plotter"

	"github.com/flightctl/flightctl/flight"
)

func TestASeriesKeepsSingleSamplePeaksInBoundedMemory(t *testing.T) {
	var s series
	peaks := map[int]float64{1: 7, 123_457: -9, 555_555: 4, 899_999: -3}
	for i := range 900_000 {
		s.add(float64(i)/250, math.Sin(float64(i))/2+peaks[i])
	}
	s.add(3600, math.NaN())
	s.add(3600, 1e300)
	if len(s.buckets) > maxBuckets {
		t.Errorf("%d buckets", len(s.buckets))
	}
	for _, count := range []int{maxBuckets, 100} {
		runs := s.runs(count)
		if len(runs) != 1 || len(runs[0]) > 2*count {
			t.Fatalf("%d runs, the first of %d points", len(runs), len(runs[0]))
		}
		if !slices.IsSortedFunc(runs[0], func(a, b plotter.XY) int { return int(math.Copysign(1, a.X-b.X)) }) {
			t.Error("time goes back")
		}
		for i, peak := range peaks {
			if want := (plotter.XY{X: float64(i) / 250, Y: math.Sin(float64(i))/2 + peak}); !slices.Contains(runs[0], want) {
				t.Errorf("%d buckets lose %v", count, want)
			}
		}
	}
}

func TestLinesBreakAndBandsEndAtASilence(t *testing.T) {
	var s series
	for _, at := range []float64{0, 1, 2, 3, 10, 11} {
		s.addFlag(at, at >= 2)
	}
	if runs := s.runs(maxBuckets); len(runs) != 2 || len(runs[0]) != 4 {
		t.Errorf("runs: %v", runs)
	}
	if spans := s.spans(); !slices.Equal(spans, []span{{2, 3}, {10, 11}}) {
		t.Errorf("spans: %v", spans)
	}
}

func TestTheSpectrumFindsAToneAndItsPowerDespiteJitter(t *testing.T) {
	const hz, amplitude = 7.0, 3.0
	s := newSpectrum(250)
	for i := range 5000 {
		at := (float64(i) + 0.3*math.Sin(float64(i*i))) / 250
		s.add(at, flight.Axes{5, amplitude * math.Sin(2*math.Pi*hz*at), 0})
	}
	density := s.density()
	var power float64
	for _, p := range density {
		power += p.Y * p.Y / spectrumWindow
	}
	peak := slices.MaxFunc(density, func(a, b plotter.XY) int { return int(math.Copysign(1, a.Y-b.Y)) })
	if math.Abs(peak.X-hz) > 1e-9 || math.Abs(power/(amplitude*amplitude/2)-1) > 0.02 {
		t.Errorf("a peak at %g Hz, and a mean square of %g", peak.X, power)
	}
}

func TestTheSpectrumStopsAtHalfTheRealSampleRate(t *testing.T) {
	s := newSpectrum(250)
	for i := range 1000 {
		s.add(float64(i)/50, flight.Axes{math.Sin(float64(i * i))})
	}
	if density := s.density(); density[len(density)-1].X > 25 || density[len(density)-1].X < 24 {
		t.Errorf("it reaches %g Hz", density[len(density)-1].X)
	}
}
