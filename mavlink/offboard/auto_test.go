package offboard_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func builtIn(t *testing.T, name string) flight.Airframe {
	t.Helper()
	airframe, err := flight.BuiltIn(name)
	if err != nil {
		t.Fatal(err)
	}
	return airframe
}

// The stand-in's heartbeat calls it a quadrotor, as SIH's does.
func TestUnknownHexacopterIsFoundOut(t *testing.T) {
	skipIfShort(t)
	hexa := builtIn(t, "hexa")
	var unidentified int
	tr := trial{vehicle: standin.Config{Airframe: hexa, Wind: 3}, mission: offboard.Config{Arm: true, Height: 2}, observe: func(tick *flight.Tick) {
		if tick.Scored && !tick.Status.Identified {
			unidentified++
		}
	}}
	tr.mission.Controller.Airframe = x500(t)
	end := tr.fly(t)
	end.expectLanding(t)
	if !strings.Contains(end.said, "airframe x500 is wrong: it has 4 rotors") || !strings.Contains(end.said, "has been identified") || unidentified > 0 {
		t.Errorf("%d ticks were flown unidentified, and it said:\n%s", unidentified, end.said)
	}
	if ratio := end.found.RateAuthority()[0] / hexa.RateAuthority()[0]; end.found.Rotors.Count != 6 || math.Abs(ratio-1) > 0.3 {
		t.Errorf("it found %d rotors, and %.2f times the true authority in roll", end.found.Rotors.Count, ratio)
	}
}

func TestWrongAirframeIsNamed(t *testing.T) {
	tr := trial{vehicle: standin.Config{Height: 10}, pilot: handsOver}
	told := x500(t)
	told.Inertia, told.Autopilot = flight.AxesOf(r3.Scale(3, told.Inertia.Vec())), flight.DefaultAutopilot()
	told.Autopilot.RateD[0] = 0.001
	told.DeriveLoops()
	tr.mission.Controller.Airframe = told
	end := tr.fly(t)
	end.expect(t, "completed", standin.Hold, true)
	for _, want := range []string{"MC_ROLLRATE_D is 0.003, not 0.001", "times as strongly in roll"} {
		if !strings.Contains(end.said, want) {
			t.Errorf("no %q in:\n%s", want, end.said)
		}
	}
}
