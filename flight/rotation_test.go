package flight

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"
)

func near(a, b r3.Vec) bool { return r3.Norm(r3.Sub(a, b)) < 1e-12 }

// turns returns rotation vectors from a microradian to nearly half a turn.
func turns() []r3.Vec {
	random := rand.New(rand.NewPCG(1, 2))
	vectors := make([]r3.Vec, 500)
	for i := range vectors {
		axis := r3.Unit(r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()})
		vectors[i] = r3.Scale(3.14*math.Pow(1e-6, math.Pow(random.Float64(), 3)), axis)
	}
	return vectors
}

func TestExpAgreesWithGonum(t *testing.T) {
	probe := r3.Vec{X: 1, Y: -2, Z: 3}
	for _, v := range turns() {
		q, want := Exp(v), r3.NewRotation(r3.Norm(v), v)
		if !near(q.ToWorld(probe), want.Rotate(probe)) || !near(q.Down(), want.Rotate(r3.Vec{Z: 1})) {
			t.Fatalf("Exp(%v) turns %v to %v, want %v", v, probe, q.ToWorld(probe), want.Rotate(probe))
		}
		if back := q.ToBody(q.ToWorld(probe)); !near(back, probe) {
			t.Fatalf("ToBody after ToWorld gave %v for %v", back, v)
		}
	}
}

func TestLogInvertsExpForEitherSign(t *testing.T) {
	for _, v := range append(turns(), r3.Vec{}) {
		q := Exp(v)
		for _, q := range []Rotation{q, {-q.Real, -q.Imag, -q.Jmag, -q.Kmag}} {
			if !near(q.Log(), v) || math.Abs(q.Angle()-r3.Norm(v)) > 1e-12 {
				t.Fatalf("Log = %v and Angle = %g for %v", q.Log(), q.Angle(), v)
			}
		}
	}
	if got := r3.Norm(Rotation{Imag: 1}.Log()); got != math.Pi {
		t.Errorf("|Log| of half a turn = %g", got)
	}
}

func TestEulerAnglesFollowTheAircraftConvention(t *testing.T) {
	nose, rightWing := r3.Vec{X: 1}, r3.Vec{Y: 1}
	if got := FromEuler(0, 0, math.Pi/2).ToWorld(nose); !near(got, r3.Vec{Y: 1}) {
		t.Errorf("yawed 90°, the nose points to %v, want east", got)
	}
	if got := FromEuler(0, math.Pi/2, 1).ToWorld(nose); !near(got, r3.Vec{Z: -1}) {
		t.Errorf("pitched 90°, the nose points to %v, want up", got)
	}
	if got := FromEuler(math.Pi/2, 0, 1).ToWorld(rightWing); !near(got, r3.Vec{Z: 1}) {
		t.Errorf("rolled 90°, the right wing points to %v, want down", got)
	}
	roll, pitch, yaw := FromEuler(-2.5, 1.2, 3).Euler()
	if got := (r3.Vec{X: roll, Y: pitch, Z: yaw}); !near(got, r3.Vec{X: -2.5, Y: 1.2, Z: 3}) {
		t.Errorf("Euler = %v", got)
	}
}

func TestErrorSplitsIntoTiltAndTwist(t *testing.T) {
	for _, v := range turns() {
		from := Exp(v)
		to := from.Mul(Exp(r3.Vec{X: 0.3, Y: 0.4})).Mul(Exp(r3.Vec{Z: -2}))
		off := from.To(to)
		if math.Abs(off.Tilt()-0.5) > 1e-12 || math.Abs(off.Twist()+2) > 1e-12 {
			t.Fatalf("from %v: tilt %g and twist %g, want 0.5 and -2", v, off.Tilt(), off.Twist())
		}
	}
}
