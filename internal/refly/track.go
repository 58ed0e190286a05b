package refly

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// track joins samples with straight lines, and smooths the result with a
// Gaussian, which shifts nothing in time and leaves every derivative continuous.
type track struct {
	width  float64   // s: the Gaussian's standard deviation
	times  []float64 // s, rising
	values [][]float64
}

func (t *track) add(at float64, values ...float64) {
	if len(t.times) == 0 || at > t.times[len(t.times)-1] {
		t.times, t.values = append(t.times, at), append(t.values, values)
	}
}

// steadyEnds replaces each sample beside a gap or an end with the mean of its
// neighbourhood. One noisy sample would otherwise act for the whole gap.
func (t *track) steadyEnds() {
	gap, reach := 2*t.width, 10*t.width
	steady := slices.Clone(t.values)
	for i, at := range t.times {
		if i > 0 && at-t.times[i-1] < gap && i+1 < len(t.times) && t.times[i+1]-at < gap {
			continue
		}
		from, _ := slices.BinarySearch(t.times, at-reach)
		to, _ := slices.BinarySearch(t.times, at+reach)
		steady[i] = make([]float64, len(t.values[i]))
		for _, values := range t.values[from:to] {
			floats.AddScaled(steady[i], 1/float64(to-from), values)
		}
	}
	t.values = steady
}

// leadIn starts the track from rest, a little after time zero.
func (t *track) leadIn(rest []float64) {
	t.times, t.values = slices.Insert(t.times, 0, t.times[0]/4), slices.Insert(t.values, 0, rest)
}

// at returns the smoothed values. Beyond its ends the track holds still.
func (t *track) at(now float64) []float64 {
	reach := 6 * t.width
	first, _ := slices.BinarySearch(t.times, now-reach)
	first = max(0, first-1)
	out := slices.Clone(t.values[first])
	for i := first; i+1 < len(t.times) && t.times[i] < now+reach; i++ {
		done := (t.ramp(now-t.times[i]) - t.ramp(now-t.times[i+1])) / (t.times[i+1] - t.times[i])
		for c := range out {
			out[c] += done * (t.values[i+1][c] - t.values[i][c])
		}
	}
	return out
}

// ramp is max(0, x), smoothed.
func (t *track) ramp(x float64) float64 {
	z := x / t.width
	return x*math.Erfc(-z/math.Sqrt2)/2 + t.width*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
}
