package sim

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// gyroFilter is PX4's second-order Butterworth low-pass, on three axes.
type gyroFilter struct {
	b0, b1, b2, a1, a2 float64

	started       bool
	first, second r3.Vec
}

// newGyroFilter takes the cut-off over the sample rate. At zero, and from a half up, it filters nothing.
func newGyroFilter(cutoff float64) gyroFilter {
	if cutoff == 0 || cutoff >= 0.5 {
		return gyroFilter{b0: 1}
	}
	k := math.Tan(math.Pi * cutoff)
	scale := 1 / (1 + math.Sqrt2*k + k*k)
	b := k * k * scale
	return gyroFilter{b0: b, b1: 2 * b, b2: b, a1: 2 * (k*k - 1) * scale, a2: (1 - math.Sqrt2*k + k*k) * scale}
}

// apply starts as if its first sample had always held.
func (f *gyroFilter) apply(x r3.Vec) r3.Vec {
	if !f.started {
		f.started, f.first, f.second = true, r3.Scale(1-f.b0, x), r3.Scale(f.b2-f.a2, x)
	}
	y := flight.AddScaled(f.first, f.b0, x)
	f.first = r3.Add(flight.AddScaled(r3.Scale(f.b1, x), -f.a1, y), f.second)
	f.second = flight.AddScaled(r3.Scale(f.b2, x), -f.a2, y)
	return y
}
