package score

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func rotors(t testing.TB) flight.Rotors {
	t.Helper()
	a, err := flight.BuiltIn("x500")
	if err != nil {
		t.Fatal(err)
	}
	return a.Rotors
}

// scoreOf scores ten seconds of a perfect hover, as change spoils each tick.
func scoreOf(t *testing.T, q Quantity, view View, change func(seconds float64, tick *flight.Tick)) Result {
	t.Helper()
	score := New(Config{On: q, View: view, Rotors: rotors(t)})
	for at := time.Duration(0); at <= 10*time.Second; at += 10 * time.Millisecond {
		tick := flight.Tick{
			State:    flight.State{Time: at, Attitude: flight.Level()},
			Setpoint: flight.Setpoint{Hold: flight.HoldPosition},
			Status:   flight.Status{Target: flight.Level()},
			Truth:    flight.Truth{Known: true, Attitude: flight.Level()},
			Scored:   at >= time.Second,
		}
		change(at.Seconds(), &tick)
		score.Add(&tick)
	}
	return score.Result()
}

func wantFigure(t *testing.T, name string, got Figure, want float64) {
	t.Helper()
	if !got.Known() || math.Abs(float64(got)-want) > 1e-6 {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestScoreOfKnownErrors(t *testing.T) {
	sign := 1.0
	change := func(seconds float64, tick *flight.Tick) {
		sign = -sign
		tick.Truth.Attitude = flight.FromEuler(3*flight.Degree, 0, 0)
		tick.State.Attitude = flight.FromEuler(0, 0, sign*2*flight.Degree)
		tick.Truth.Position = r3.Vec{X: 0.3, Z: 0.4}
		tick.Truth.Rate, tick.State.Rate = r3.Vec{X: sign * 3 * flight.Degree, Z: 4 * flight.Degree}, r3.Vec{Y: 1}
		speed := 0.5 + 0.001*sign
		tick.Command.Motors = flight.Motors{speed, speed, speed, speed}
		if seconds < 1 {
			tick.Truth.Position.X = 5
		}
		if seconds > 2 && seconds < 3 {
			tick.Status.Supervision = flight.Fading
		}
	}
	truth := scoreOf(t, Position, Truth, change)
	wantFigure(t, "attitude", truth.AttitudeDeg, 3)
	wantFigure(t, "tilt", truth.TiltDeg, 3)
	wantFigure(t, "yaw", truth.YawDeg, 0)
	wantFigure(t, "position", truth.Position, 0.5)
	wantFigure(t, "peak position", truth.PeakPosition, 0.5)
	wantFigure(t, "greatest tilt", truth.MaxTiltDeg, 3)
	wantFigure(t, "body rate", truth.BodyRateDeg, 5)
	wantFigure(t, "activity", truth.Activity, 2)
	if !truth.Outcome.Completed() || truth.ScoredSeconds != 9 || truth.Interventions != 1 || truth.TrueTiltDeg != truth.TiltDeg {
		t.Errorf("got %+v", truth)
	}

	estimate := scoreOf(t, Position, Estimate, change)
	wantFigure(t, "estimated yaw", estimate.YawDeg, 2)
	wantFigure(t, "estimated tilt", estimate.TiltDeg, 0)
	wantFigure(t, "true tilt", estimate.TrueTiltDeg, 3)
	wantFigure(t, "true position", estimate.TruePosition, 0.5)
	wantFigure(t, "true body rate", estimate.BodyRateDeg, 5)
	wantFigure(t, "estimated position", estimate.Position, 0)
}

func TestCrashes(t *testing.T) {
	for want, spoil := range map[string]func(*flight.Tick){
		"ground contact":          func(tick *flight.Tick) { tick.Truth.Grounded = true },
		"attitude error over 70°": func(tick *flight.Tick) { tick.Truth.Attitude = flight.FromEuler(0, 71*flight.Degree, 0) },
		"attitude error":          func(tick *flight.Tick) { tick.Truth.Attitude.Real = math.NaN() },
		"position error over 10":  func(tick *flight.Tick) { tick.Truth.Position.Y = 10.1 },
		"position error":          func(tick *flight.Tick) { tick.Setpoint.Hold, tick.Truth.Position.Z = flight.HoldHeight, -11 },
	} {
		r := scoreOf(t, Attitude, Truth, func(seconds float64, tick *flight.Tick) {
			if seconds == 5 {
				spoil(tick)
			}
		})
		if !r.Crashed || !strings.Contains(r.Outcome.String(), want) || r.ErrorOn(Attitude) != 70 || r.ErrorOn(Position) != 10 {
			t.Errorf("want a crash by %s, got %+v", want, r)
		}
		if _, err := json.Marshal(r); err != nil {
			t.Error(err)
		}
	}
	drifting := scoreOf(t, Attitude, Truth, func(_ float64, tick *flight.Tick) {
		tick.Setpoint.Hold, tick.Truth.Position.X = flight.HoldHeight, 200
		tick.Truth.Attitude = flight.FromEuler(69*flight.Degree, 0, 0)
	})
	if drifting.Crashed || drifting.Position.Known() {
		t.Errorf("drifting under a height hold gave %+v", drifting)
	}
}

func TestNothingScoredIsNullNotZero(t *testing.T) {
	text, err := json.Marshal(scoreOf(t, Position, Truth, func(_ float64, tick *flight.Tick) { tick.Scored = false }))
	if err != nil || !strings.Contains(string(text), `"attitude_rms_deg":null`) || strings.Contains(string(text), "position_rms_m") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestFlipVerdicts(t *testing.T) {
	for _, c := range []struct {
		turns, start, sink, distance float64
		want                         string
	}{
		{1, 2, 0.9, 0.25, "completed"},
		{0, 2, 0, 0, "turned 0°"},
		{2, 2, 0, 0, "turned 720°"},
		{-1, 2, 0, 0, "turned -360°"},
		{1, 2, 1.1, 0, "sank 1.10 m"},
		{1, 2, 0, 0.35, "still 0.35 m"},
		{1, 6, 0, 0, "ended less than 5 s"},
	} {
		r := scoreOf(t, Flip, Truth, func(seconds float64, tick *flight.Tick) {
			const heading = 2
			into := seconds - c.start
			tick.Setpoint.Yaw, tick.Setpoint.Aerobatic = heading, into > 0 && into < 1
			tick.Truth.Attitude = flight.FromEuler(0, 2*math.Pi*c.turns*max(0, min(1, into)), heading)
			tick.Status.Target = tick.Truth.Attitude
			switch {
			case into > 1 && into < 2:
				tick.Truth.Position.Z = c.sink
			case into > 2 && into < 6.1: // it is home by the end of the flight, but late
				tick.Truth.Position.X = c.distance
			}
		})
		if !strings.HasPrefix(r.Outcome.String(), c.want) {
			t.Errorf("%+v: the outcome is %q", c, r.Outcome)
		}
		wantFigure(t, "rotation", r.RotationDeg, 360*c.turns)
	}
}

func TestAnglesAgreeWithTheArctangent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		size := math.Pow(10, -4+4.5*random.Float64())
		q := flight.Exp(r3.Scale(size, r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()}))
		split := splitRotation(q)
		for want, square := range map[float64]float64{q.Angle(): split.squaredAngle(), q.Tilt(): split.squaredTilt(), math.Abs(q.Twist()): split.squaredTwist()} {
			if got := math.Sqrt(square); math.Abs(got-want) > 1e-10*want+1e-15 {
				t.Fatalf("an angle of %v is %v, want %v", q, got, want)
			}
		}
	}
}

func TestALostHeadingNeedNotBeACrash(t *testing.T) {
	tick := flight.Tick{Status: flight.Status{Target: flight.Level()}, Truth: flight.Truth{Known: true}}
	for _, c := range []struct {
		roll          float64
		free, crashed bool
	}{{0, false, true}, {69, true, false}, {71, true, true}} {
		score := New(Config{View: Truth, HeadingFree: c.free})
		tick.Truth.Attitude = flight.FromEuler(c.roll*flight.Degree, 0, 3)
		score.Add(&tick)
		if score.Crashed() != c.crashed {
			t.Errorf("%+v: %v", c, score.Result().Outcome)
		}
	}
}

func TestACrashOutranksOtherOutcomes(t *testing.T) {
	var r Result
	crash := flight.Crashed.Because("ground contact")
	for _, outcome := range []flight.Outcome{{Ending: flight.Interrupted}, crash, {Ending: flight.Failed}, {Ending: flight.Completed}} {
		r.End(outcome)
	}
	if r.Outcome != crash || !r.Crashed {
		t.Errorf("got %+v", r)
	}
}

func BenchmarkAdd(b *testing.B) {
	score := New(Config{View: Truth, Rotors: rotors(b)})
	tick := flight.Tick{
		Setpoint: flight.Setpoint{Hold: flight.HoldPosition}, Command: flight.Command{Motors: flight.Motors{0.5, 0.5, 0.5, 0.5}},
		Status: flight.Status{Target: flight.Level()}, Truth: flight.Truth{Known: true, Attitude: flight.FromEuler(0.01, 0.02, 0.03)}, Scored: true,
	}
	b.ReportAllocs()
	for b.Loop() {
		score.Add(&tick)
	}
}
