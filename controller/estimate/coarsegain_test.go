package estimate

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestOnlyALargeSwingThatFollowsTheInputShowsMoreGain(t *testing.T) {
	const dt, frequency = 0.004, 50 // s and rad/s
	estimates := Estimates{Plant: Plant{Authority: flight.Axes{100, 100, 10}}, Model: Model{Gain: flight.Axes{1, 0.5, 1}}}
	for name, c := range map[string]struct{ input, gain, gusts, want float64 }{
		"a dropped load":          {input: 60, gain: 1.5, gusts: 10, want: 3},
		"a right model":           {input: 60, gain: 0.5, gusts: 10, want: 1},
		"a slew limit":            {input: 60, gain: 0.2, want: 1},
		"the echo of a vibration": {input: 10, gain: 3, want: 1},
		"a beating from the air":  {input: 60, gain: 1, gusts: 600, want: 1},
	} {
		var r CoarseGain
		rng := rand.New(rand.NewPCG(1, 2))
		for at := 0.0; at < 1; at += dt {
			input := c.input * math.Sin(frequency*at)
			r.Add(dt, r3.Vec{Y: c.gain*input + c.gusts*rng.NormFloat64()}, r3.Vec{Y: input})
		}
		if got := r.Excess(&estimates); math.Abs(got/c.want-1) > 0.05 {
			t.Errorf("%s: got %.2f, want %g", name, got, c.want)
		}
	}
}
