package flightlog

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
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

// Estimate is a value that lies within ± Margin with 95% confidence, if the
// model behind it is right.
type Estimate struct {
	Value  float64 `json:"value"`
	Margin float64 `json:"margin"`
}

// within reports whether the margin is at most that fraction of the value.
func (e Estimate) within(fraction float64) bool {
	return e.Value > 0 && e.Margin <= fraction*e.Value
}

func (e *Estimate) widen(margin float64) { e.Margin = math.Hypot(e.Margin, margin) }

// combine averages two estimates of one quantity. Their disagreement widens the margin.
func combine(a, b Estimate, shareOfA float64) Estimate {
	shareOfB := 1 - shareOfA
	disagreement := math.Abs(a.Value-b.Value) * math.Sqrt(shareOfA*shareOfB)
	return Estimate{
		Value:  shareOfA*a.Value + shareOfB*b.Value,
		Margin: math.Hypot(math.Hypot(shareOfA*a.Margin, shareOfB*b.Margin), disagreement),
	}
}

// confidence returns how many standard errors make a margin, when they come from n blocks.
func confidence(n int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(n - 1)}.Quantile(0.975)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// lowPassed returns samples, step seconds apart, through a first-order filter with a cutoff in Hz.
func lowPassed(samples []float64, cutoff, step float64) []float64 {
	out, blend := make([]float64, len(samples)), 1-math.Exp(-2*math.Pi*cutoff*step)
	var state float64
	for k, x := range samples {
		state += blend * (x - state)
		out[k] = state
	}
	return out
}
