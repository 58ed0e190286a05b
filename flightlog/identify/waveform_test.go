package identify

import (
	"math"
	"testing"
)

func TestWaveformMatchesAStepResponse(t *testing.T) {
	const delay, lag, step = 0.013, 0.03, 0.004
	w := waveform{times: []float64{0, 1}, values: []float64{0, 1}, hold: math.Inf(1)}
	var edges []float64
	for k := range 50 {
		edges = append(edges, 0.99+float64(k)*step)
	}
	area := func(at float64) float64 {
		since := max(0, at-1-delay)
		return since - lag*(1-math.Exp(-since/lag))
	}
	for k, got := range w.means(edges, delay, lag) {
		if want := (area(edges[k+1]) - area(edges[k])) / step; math.Abs(got-want) > 1e-9 {
			t.Fatalf("step %d: got %g, want %g", k, got, want)
		}
	}
}
