package identify

import (
	"math"
	"slices"
)

// waveform is a signal between its samples. Each value holds for a while, as a
// controller holds its command, and then ramps to the next in place of those
// that the logger skipped.
type waveform struct {
	times, values []float64
	hold          float64 // s
}

// means passes w through a delay and a first-order lag, both in seconds, and
// returns the exact mean of the result between each pair of rising edges.
func (w *waveform) means(edges []float64, delay, lag float64) []float64 {
	means := make([]float64, max(0, len(edges)-1))
	if len(w.times) == 0 || len(means) == 0 {
		return means
	}
	// The lag has forgotten whatever came long before the first edge.
	now := edges[0] - delay - 10*lag
	i, _ := slices.BinarySearch(w.times, now)
	i = max(0, i-1)
	lagged := w.values[i]
	for k, edge := range edges {
		before, area := lagged, 0.0
		for end := edge - delay; now < end; {
			for i+1 < len(w.times) && w.times[i+1] <= now {
				i++
			}
			value, slope, until := w.piece(i, now)
			next := min(until, end)
			dt := next - now
			area += (value + slope*dt/2) * dt
			if settled := value - slope*lag; lag > 0 {
				lagged = settled + slope*dt + (lagged-settled)*math.Exp(-dt/lag)
			}
			now = next
		}
		if k > 0 {
			means[k-1] = (area - lag*(lagged-before)) / (edge - edges[k-1])
		}
	}
	return means
}

// at returns w's values at rising times.
func (w *waveform) at(times []float64) []float64 {
	values := make([]float64, len(times))
	for k, now := range times {
		i, _ := slices.BinarySearch(w.times, now)
		values[k], _, _ = w.piece(max(0, i-1), now)
	}
	return values
}

// piece returns the straight piece of w that runs on from now, after sample i.
func (w *waveform) piece(i int, now float64) (value, slope, until float64) {
	if i+1 == len(w.times) {
		return w.values[i], 0, math.Inf(1)
	}
	ramp, next := w.times[i]+w.hold, w.times[i+1]
	if now < ramp {
		return w.values[i], 0, min(ramp, next)
	}
	slope = (w.values[i+1] - w.values[i]) / (next - ramp)
	return w.values[i] + slope*(now-ramp), slope, next
}
