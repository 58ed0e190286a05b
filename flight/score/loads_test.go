package score

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestSwingContactAndHeatAreTakenOverTheirOwnTimes(t *testing.T) {
	s := New(Config{On: Position, View: Truth})
	for now := time.Duration(0); now < 40*time.Second; now += flight.DefaultPeriod {
		at := now.Seconds()
		truth := flight.Truth{Known: true, Attitude: flight.Level(), Heat: 7 + 1.5*at, Kicked: at >= 8}
		// The wind holds the load 10° aside. It swings by 30°, then by 8° from 13 to 18 s, and by 24° in the end.
		amplitude := map[bool]float64{true: 8, false: 30}[at >= 13 && at < 18]
		if at >= 30 {
			amplitude = 24
		}
		sin, cos := math.Sincos((10 + amplitude*math.Sin(2*math.Pi*at)) * flight.Degree)
		truth.Load = r3.Vec{X: sin, Z: cos}
		if at >= 10 && at < 12 || at >= 16 && at < 18 {
			truth.Contact = 4
		}
		s.Add(&flight.Tick{State: flight.State{Time: now}, Truth: truth, Status: flight.Status{Target: flight.Level()}, Scored: at >= 5})
	}
	r := s.Result()
	for name, pair := range map[string][2]Figure{
		"heat": {r.Heat, 1.5}, "swing after the kick": {r.KickSwingDeg, 8 / math.Sqrt2}, "final swing": {r.SwingDeg, 24 / math.Sqrt2},
		"mean contact": {r.Contact, 2}, "peak contact": {r.PeakContact, 4},
	} {
		if !(math.Abs(float64(pair[0]/pair[1])-1) < 0.01) {
			t.Errorf("%s is %g, want %g", name, pair[0], pair[1])
		}
	}
	if !r.Failed() || r.Crashed {
		t.Errorf("a flight that ends in a swing of %.0f° has failed: %v, and crashed: %v", r.SwingDeg, r.Failed(), r.Crashed)
	}
}
