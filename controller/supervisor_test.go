package controller

import (
	"math"
	"testing"

	"github.com/flightctl/flightctl/flight"
)

func TestEveryEventInEveryState(t *testing.T) {
	const (
		s, a, f, b = flight.Standby, flight.Active, flight.Fading, flight.Baseline
		r, h, p    = flight.Returning, flight.HandBack, flight.Released
	)
	// Columns: engaged, harmed, fadedOut, settled, restored, exceeded, lost.
	for from, row := range map[flight.Supervision][7]flight.Supervision{
		s: {a, s, s, s, s, s, s},
		a: {a, f, a, a, a, h, p},
		f: {f, f, b, f, f, h, p},
		b: {b, b, b, r, b, h, p},
		r: {r, f, r, r, a, h, p},
		h: {h, h, h, h, h, h, h},
		p: {p, p, p, p, p, p, p},
	} {
		for e, want := range row {
			sup := supervisor{state: from}
			if sup.fire(event(e), flight.NoReason); sup.state != want {
				t.Errorf("event %d leads from %v to %v, not %v", e, from, sup.state, want)
			}
		}
	}
}

func TestEachFadeDoublesTheWait(t *testing.T) {
	const dt = 0.01
	var sup supervisor
	sup.obeyed(true)
	for _, want := range []float64{1, 2, 4, 8, 16, 32, 64, 64} {
		sup.advance(dt, flight.Oscillation)
		waited := 0.0
		for ; sup.state != flight.Returning; waited += dt {
			sup.advance(dt, flight.NoReason)
		}
		if math.Abs(waited-want) > 2*dt {
			t.Errorf("it waited %.2f s, not %g", waited, want)
		}
	}
}

func TestTheThirdFadeForAnOscillationFailsTheFlight(t *testing.T) {
	const dt = 0.01
	var sup supervisor
	sup.obeyed(true)
	for fade, want := range []flight.Reason{flight.NoReason, flight.NoReason, flight.LastingOscillation} {
		sup.advance(dt, flight.Oscillation)
		for sup.state != flight.Active {
			sup.advance(dt, flight.NoReason)
		}
		if sup.failure != want {
			t.Errorf("after fade %d the failure is %v, not %v", fade+1, sup.failure, want)
		}
	}
}
