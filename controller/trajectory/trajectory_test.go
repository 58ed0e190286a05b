package trajectory

import (
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

const tick = 4 * time.Millisecond

// doubled, after a quadrotor's name, makes it a coaxial octocopter.
const doubled = " coaxial"

func backflipOf(t *testing.T, name string) (flight.Airframe, Trajectory) {
	t.Helper()
	a, err := flight.BuiltIn(strings.TrimSuffix(name, doubled))
	if err != nil {
		t.Fatal(err)
	}
	if r := &a.Rotors; strings.HasSuffix(name, doubled) {
		for i := range r.Count {
			r.Positions[r.Count+i], r.Spins[r.Count+i] = r.Positions[i], -r.Spins[i]
		}
		r.Count, r.MaxThrust = 2*r.Count, r.MaxThrust/2
	}
	flip, err := Backflip(&a)
	if err != nil {
		t.Fatal(err)
	}
	return a, flip
}

func every(t *testing.T) map[string]Trajectory {
	move, _ := Move(Pose{}, Pose{r3.Vec{X: 3, Y: -4, Z: -2}, 2}, 2)
	all := map[string]Trajectory{
		"hover": Hover(), "level": Level(), "move": move,
		"sines": MultiSine(1, 0.35, 0.1, 7), "eight": FigureEight(2.5, 1.5, 6*time.Second),
	}
	all["square"], _ = Through(square(), DefaultLimits())
	all["stop and go"], _ = Through(stopAndGo(), DefaultLimits())
	for _, name := range flight.AirframeNames() {
		_, all[name+" flip"] = backflipOf(t, name)
	}
	return all
}

func TestDerivativesMatchDifferences(t *testing.T) {
	const h = 20 * time.Microsecond
	for name, tr := range every(t) {
		tr = tr.Place(r3.Vec{X: 5, Y: 6, Z: -7}, 2)
		for at := tick; at < 10*time.Second; at += tick {
			before, now, after := tr(at-h), tr(at), tr(at+h)
			check := func(what string, change, want r3.Vec) {
				if got := r3.Scale(1/(2*h).Seconds(), change); r3.Norm(r3.Sub(got, want)) > 1e-3*(1+r3.Norm(want)) {
					t.Fatalf("%s at %v: %s is %v, but differences give %v", name, at, what, want, got)
				}
			}
			check("velocity", r3.Sub(after.Position, before.Position), now.Velocity)
			check("acceleration", r3.Sub(after.Velocity, before.Velocity), now.Accel)
			check("jerk", r3.Sub(after.Accel, before.Accel), now.Jerk)
			check("snap", r3.Sub(after.Jerk, before.Jerk), now.Snap)
			check("yaw rate", r3.Vec{Z: after.Yaw - before.Yaw}, r3.Vec{Z: now.YawRate})
			check("rate", before.Attitude.To(after.Attitude).Log(), now.Rate)
			check("angular acceleration", r3.Sub(after.Rate, before.Rate), now.AngularAccel)
			check("angular jerk", r3.Sub(after.AngularAccel, before.AngularAccel), now.AngularJerk)

			// A jump between two probes would escape those checks.
			earlier := tr(at - tick)
			if r3.Norm(r3.Sub(now.Position, earlier.Position)) > 0.03 || r3.Norm(r3.Sub(now.Velocity, earlier.Velocity)) > 0.15 {
				t.Fatalf("%s jumps at %v", name, at)
			}
			if err := now.Check(); err != nil {
				t.Fatalf("%s at %v: %v", name, at, err)
			}
		}
	}
}

func TestEachStartsAtRestWherePlaced(t *testing.T) {
	origin := r3.Vec{X: 1, Y: 2, Z: -3}
	for name, tr := range every(t) {
		placed := tr.Place(origin, 1)
		got := placed(0)
		if want := (flight.Setpoint{Hold: got.Hold, Attitude: flight.FromEuler(0, 0, 1), Position: origin, Yaw: 1}); got != want {
			t.Errorf("%s starts at %+v", name, got)
		}
		if n := alloctest.Of(func() { placed(3500 * time.Millisecond) }); n > 0 {
			t.Errorf("%s allocates %d times", name, n)
		}
	}
}

func TestMultiSineReachesItsPeaks(t *testing.T) {
	tr, want := MultiSine(0.5, 0.35, 0.1, 3), flight.Axes{0.35, 0.35, 0.1}
	var peaks flight.Axes
	for at := time.Duration(0); at < 2*time.Minute; at += 5 * tick {
		roll, pitch, yaw := tr(at).Attitude.Euler()
		peaks = flight.Axes{max(peaks[0], math.Abs(roll)), max(peaks[1], math.Abs(pitch)), max(peaks[2], math.Abs(yaw))}
	}
	for axis, peak := range peaks {
		if peak > want[axis] || peak < 0.9*want[axis] {
			t.Errorf("axis %d peaks at %g, want %g", axis, peak, want[axis])
		}
	}
	if tr(5*time.Second) == MultiSine(0.5, 0.35, 0.1, 4)(5*time.Second) {
		t.Error("two seeds gave the same phases")
	}
	if tr.OnStation()(0).Hold != flight.HoldStation || Hover().OnStation()(0).Hold != flight.HoldPosition {
		t.Error("OnStation must change a height hold, and nothing else")
	}
}

func TestFigureEightHasItsSize(t *testing.T) {
	tr := FigureEight(2.5, 1.5, 8*time.Second)
	if side, top := tr(10*time.Second).Position, tr(9*time.Second).Position; math.Abs(side.Y-1.25) > 1e-9 || math.Abs(top.Z+0.75) > 1e-9 || side.X != 0 {
		t.Errorf("the side is at %v and the top at %v", side, top)
	}
}

func TestMoveKeepsItsLimitsAndTurnsTheShortWay(t *testing.T) {
	for _, metres := range []float64{0, 0.5, 30} {
		to := Pose{r3.Vec{Y: metres}, -3}
		move, takes := Move(Pose{Yaw: 3}, to, 2)
		for at := time.Duration(0); at < takes; at += tick {
			if sp := move(at); r3.Norm(sp.Velocity) > 2.001 || r3.Norm(sp.Accel) > 2.001 || sp.YawRate < 0 {
				t.Fatalf("%g m at %v: %+v", metres, at, sp)
			}
		}
		if end := move(takes + tick); end.Position != to.Position || math.Abs(end.Yaw-(2*math.Pi-3)) > 1e-12 {
			t.Errorf("%g m: it ends at %v, heading %g", metres, end.Position, end.Yaw)
		}
	}
}

func TestBackflipObeysNewtonAndTheRotors(t *testing.T) {
	for _, name := range append(flight.AirframeNames(), "x500"+doubled) {
		a, flip := backflipOf(t, name)
		turned := 0.0
		for at := time.Duration(0); at < 10*time.Second; at += tick {
			sp := flip(at)
			if sp.Position.Z > 0 || sp.Aerobatic != (sp.Hold == flight.HoldAttitude) {
				t.Fatalf("%s at %v: %+v", name, at, sp)
			}
			if !sp.Aerobatic {
				continue
			}
			turned += sp.Rate.Y * tick.Seconds()
			accel := r3.Sub(r3.Vec{Z: flight.Gravity}, r3.Scale(sp.Thrust/a.Mass, sp.Attitude.Down()))
			if r3.Norm(r3.Sub(accel, sp.Accel)) > 1e-9 {
				t.Fatalf("%s at %v: thrust gives %v, not %v", name, at, accel, sp.Accel)
			}
			mixer, _ := a.Rotors.Mixer()
			for i, mix := range mixer[:a.Rotors.Count] {
				need := mix.Thrust*sp.Thrust + mix.Pitch*a.Inertia[1]*sp.AngularAccel.Y
				if need > a.Rotors.MaxThrust || need < a.Rotors.Thrust(a.Rotors.MinSpeed/a.Rotors.MaxSpeed) {
					t.Fatalf("%s at %v: rotor %d needs %g N", name, at, i+1, need)
				}
			}
		}
		if end := flip(10 * time.Second); math.Abs(turned-2*math.Pi) > 1e-3 || end != Hover()(0) {
			t.Errorf("%s turns %g rad and ends at %+v", name, turned, end)
		}
	}
}

func TestBackflipRefusesAWeakAirframe(t *testing.T) {
	a, _ := backflipOf(t, "x500")
	a.Mass *= 1.55
	if _, err := Backflip(&a); err == nil || !strings.Contains(err.Error(), "cannot fly a backflip") {
		t.Errorf("got %v", err)
	}
}
