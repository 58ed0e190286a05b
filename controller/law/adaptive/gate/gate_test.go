package gate_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law/adaptive/gate"
)

const dt = 0.02 // s

// show gives g a forecast of which a share comes true, in noise as large as the forecast.
func show(g *gate.Gate, seconds, share float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for t := 0.0; t < seconds; t += dt {
		predicted := math.Sin(3 * t)
		g.Add(dt, r3.Vec{X: share*predicted + 0.7*rng.NormFloat64()}, r3.Vec{X: predicted})
	}
}

func TestOnlyAForecastThatBeatsNoneIsFlown(t *testing.T) {
	for share, want := range map[float64]float64{2: 1, 1: 1, 0.3: 0, 0: 0, -1: 0} {
		var g gate.Gate
		if show(&g, 5, share); math.Abs(g.Weight()-want) > 0.05 {
			t.Errorf("%g of it came true: its weight is %.2f, want %g", share, g.Weight(), want)
		}
	}
}

func TestALongRecordDoesNotExcuseHarm(t *testing.T) {
	var g gate.Gate
	show(&g, 600, 1)
	if show(&g, 4, -1); g.Weight() > 0.05 {
		t.Errorf("its weight is still %.2f", g.Weight())
	}
}

func TestAClosedGateNeedsNewEvidence(t *testing.T) {
	var g gate.Gate
	show(&g, 60, 1)
	for range 11 {
		g.Close(dt)
	}
	if g.Add(dt, r3.Vec{}, r3.Vec{}); g.Weight() != 0 {
		t.Errorf("its weight is %g", g.Weight())
	}
}
