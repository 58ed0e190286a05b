package report

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

// roomFlight follows a path with an error that halves in each lap's time, through a jet of which it has learned half.
func roomFlight(path trajectory.Trajectory) *Flight {
	return noisyFlight(header("adaptive"), 5*trajectory.RoomLapTime, 20*time.Millisecond, func(tick *flight.Tick) {
		tick.Setpoint = path(tick.State.Time)
		tick.State.Position = r3.Add(tick.Setpoint.Position, r3.Vec{Z: math.Ldexp(0.08, -int(tick.State.Time/trajectory.RoomLapTime))})
		tick.Truth.AirForce = r3.Vec{X: 5, Y: 2 * math.Exp(-math.Abs(tick.State.Position.X-1))}
		tick.Status.LearnedForce, tick.Status.MapWeight = r3.Vec{Y: tick.Truth.AirForce.Y / 2}, 1
	})
}

func TestLapsAreFoundFromTheSetpointsAlone(t *testing.T) {
	found := roomFlight(trajectory.RoomLap()).laps
	if math.Abs(found.period-trajectory.RoomLapTime.Seconds()) > 0.01 || len(found.done) != 5 {
		t.Fatalf("%d laps of %.3f s", len(found.done), found.period)
	}
	for i, lap := range found.done {
		if want := math.Ldexp(0.08, -i); math.Abs(lap.rms()/want-1) > 0.05 {
			t.Errorf("lap %d has an error of %.4f m, want %.4f", i+1, lap.rms(), want)
		}
	}
	if found := roomFlight(trajectory.RoomWander(1)).laps; found.period != 0 {
		t.Errorf("a path that never repeats has laps of %.1f s", found.period)
	}
}

func TestTheLearnedFieldIsDrawnBesideTheTruth(t *testing.T) {
	f := roomFlight(trajectory.RoomLap())
	p := Flights(f)
	i := slices.IndexFunc(p.Sections, func(s section) bool { return s.Title == "Place" })
	if i < 0 || len(p.Sections[i].Charts) != 3 || !strings.Contains(render(t, p, "a.svg"), "RMS of each lap") {
		t.Fatal("the field, the truth or the laps are missing")
	}
	var longest [2]float64
	for k := range longest {
		for _, stroke := range p.Sections[i].Charts[k].panels[0].curves[1].runs {
			if east := stroke[1].X - stroke[0].X; east > longest[k] {
				longest[k] = east
			}
			if math.Abs(stroke[1].Y-stroke[0].Y) > 1e-9 {
				t.Fatalf("an arrow has a part northwards, where the force is steady: %v", stroke)
			}
		}
	}
	if math.Abs(longest[0]/longest[1]-0.5) > 0.01 {
		t.Errorf("the longest arrows are %.2f m, though half was learned", longest)
	}
}
