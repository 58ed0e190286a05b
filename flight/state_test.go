package flight

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

func TestStateCheck(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		change func(*State)
		want   error
	}{
		"good":            {func(*State) {}, nil},
		"zero quaternion": {func(s *State) { s.Attitude = Rotation{} }, errAttitude},
		"NaN quaternion":  {func(s *State) { s.Attitude.Jmag = nan }, errAttitude},
		"rate in degrees": {func(s *State) { s.Rate.Y = -360 }, errRate},
		"infinite accel":  {func(s *State) { s.Accel.Z = math.Inf(-1) }, errAccel},
		"NaN height":      {func(s *State) { s.Position.Z = nan }, errPosition},
		"supersonic":      {func(s *State) { s.Velocity.X = 600 }, errVelocity},
		"NaN throttle":    {func(s *State) { s.Throttle = nan }, errThrottle},
		"NaN where nothing is claimed": {func(s *State) {
			s.Valid, s.Accel.X, s.Position.X, s.Velocity.Z, s.Throttle = HasHeight, nan, nan, nan, nan
		}, nil},
	} {
		s := State{Attitude: Level(), Valid: HasAccel | HasNavigation | HasThrottle}
		c.change(&s)
		if err := s.Check(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if n := alloctest.Of(func() { _ = s.Check() }); n > 0 {
			t.Errorf("%s: Check allocates %d times", name, n)
		}
	}
}

func TestCleanedKeepsOnlyValidFields(t *testing.T) {
	junk := r3.Vec{X: math.NaN(), Y: 2, Z: 3}
	got := State{Attitude: Rotation{Real: 1.05}, Accel: junk, Position: junk, Velocity: junk, Valid: HasHeight}.Cleaned()
	if want := (State{Attitude: Level(), Position: r3.Vec{Z: 3}, Valid: HasHeight}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSetpointCheck(t *testing.T) {
	for name, c := range map[string]struct {
		setpoint Setpoint
		want     error
	}{
		"idle":                       {Setpoint{}, nil},
		"position needs no attitude": {Setpoint{Hold: HoldPosition}, nil},
		"height needs one":           {Setpoint{Hold: HoldHeight}, errSetpointAttitude},
		"unknown hold":               {Setpoint{Hold: 99}, errHold},
		"negative thrust":            {Setpoint{Hold: HoldAttitude, Attitude: Level(), Thrust: -1}, errSetpointThrust},
		"NaN thrust":                 {Setpoint{Hold: HoldAttitude, Attitude: Level(), Thrust: math.NaN()}, errSetpointThrust},
		"NaN snap":                   {Setpoint{Hold: HoldPosition, Snap: r3.Vec{Y: math.NaN()}}, errSetpointValue},
	} {
		if err := c.setpoint.Check(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestNamesSurviveNumbersFromANewerRecording(t *testing.T) {
	if got := HandBack.String() + ", " + PilotTakeover.String(); got != "hand-back, the pilot or the autopilot took over" {
		t.Errorf("got %q", got)
	}
	if got := Supervision(200).String() + Reason(200).String(); got != "unknownunknown" {
		t.Errorf("got %q", got)
	}
}
