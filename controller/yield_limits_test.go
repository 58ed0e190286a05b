package controller

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// pushAt returns the error, m, that the position gain answers in a contact at a depth, m, and an error in tilt, rad.
func pushAt(depth, tipped float64) float64 {
	y := yielding{held: true, given: 1, tipped: tipped}
	return depth * y.push(&Situation{PositionError: r3.Vec{X: depth}})
}

func TestADeepContactIsPushedNoHarder(t *testing.T) {
	if shallow, deep, deeper := pushAt(0.3, 0), pushAt(1, 0), pushAt(3, 0); shallow != 0.3 || math.Abs(deeper-deep) > 1e-9 {
		t.Errorf("it pushes for %.2f, %.2f and %.2f m", shallow, deep, deeper)
	}
}

func TestAVehicleThatTipsOnAWallPushesLess(t *testing.T) {
	if upright, tipping := pushAt(0.3, 0), pushAt(0.3, 6*flight.Degree); tipping > upright/2 {
		t.Errorf("it pushes for %.2f m while it tips, and for %.2f m upright", tipping, upright)
	}
}

func TestTheFallbacksIntegralDoesNotFollowASlowSwing(t *testing.T) {
	const (
		dt        = 0.004 // s
		frequency = 1.6   // rad/s: a rope of 4 m
		settled   = 20    // s
	)
	y := yielding{band: swingBand{frequency, frequency}}
	y.load.start(2 * settled)
	s, peak := Situation{Step: dt, Learn: true, ForceLimit: flight.Axes{10, 10, 10}}, 0.0
	for now := 0.0; now < 2*settled; now += dt {
		if y.followForce(&s, r3.Vec{X: math.Sin(frequency * now)}, &fallback{}); now > settled {
			peak = max(peak, y.force.X)
		}
	}
	if peak <= 0 || peak > 1.0/3 {
		t.Errorf("it follows %.2f of the swing's force", peak)
	}
}
