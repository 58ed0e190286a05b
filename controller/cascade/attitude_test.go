package cascade

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

const dt = 0.004 // s

// rigidBody is a sphere with ideal actuators under the attitude loop.
type rigidBody struct {
	loop     Attitude
	gains    AttitudeGains
	input    Input
	attitude flight.Rotation
	rate     r3.Vec
	moment   r3.Vec // rad/s², from outside
	clamped  bool   // it cannot turn
}

const integralLimit = 30 // rad/s²

func newRigidBody() *rigidBody {
	g := law.AxisGains{Integral: 200, Attitude: 100, Rate: 20, Cutoff: 300, Damping: 0.7, Rolloff: 500}
	return &rigidBody{gains: AttitudeGains{Axes: [3]law.AxisGains{g, g, g}}, input: Input{Free: true, Trusted: true}, attitude: flight.Level()}
}

func (b *rigidBody) step(target Target) (Tracking, Demand) {
	v := Vehicle{
		Plant: &estimate.Plant{}, Model: &estimate.Model{Gain: flight.Axes{1, 1, 1}},
		Inertia: flight.Axes{1, 1, 1}, Limit: flight.Axes{integralLimit, integralLimit, integralLimit},
	}
	k := b.loop.Track(dt, &target, &Measurement{Attitude: b.attitude, Rate: b.rate, Residual: b.moment, Trusted: b.input.Trusted}, &b.gains, &v)
	d := b.loop.Control(dt, &k, &b.input, &b.gains, &v)
	if !b.clamped {
		b.rate = flight.AddScaled(b.rate, dt, r3.Add(d.Accel, b.moment))
		b.attitude = b.attitude.Mul(flight.Exp(r3.Scale(dt, b.rate)))
	}
	return k, d
}

func (b *rigidBody) hold(target flight.Rotation, seconds float64) (k Tracking, d Demand) {
	for range int(seconds / dt) {
		k, d = b.step(Target{Attitude: target})
	}
	return k, d
}

func TestAHeadingErrorDoesNotTurnTheThrust(t *testing.T) {
	for _, yaw := range []float64{0, 1, -2, 3.1} {
		tilted := flight.Exp(r3.Vec{X: 0.3})
		err := attitudeError(tilted.To(flight.Exp(r3.Vec{Z: yaw})))
		if math.Abs(err.X-0.3) > 1e-9 || math.Abs(err.Y) > 1e-9 || math.Abs(err.Z+yaw) > 1e-9 {
			t.Errorf("a roll of 0.3 rad, %g rad from the heading, is an error of %.3f", yaw, err)
		}
	}
}

func TestFeedForwardFollowsASwingThatFeedbackWouldLag(t *testing.T) {
	const size, w = 0.3, 8.0 // rad and rad/s
	b, worst := newRigidBody(), 0.0
	for i := range 1500 {
		sin, cos := math.Sincos(w * dt * float64(i))
		k, _ := b.step(Target{Attitude: flight.Exp(r3.Vec{Y: size * sin}), Rate: r3.Vec{Y: size * w * cos}, Accel: r3.Vec{Y: -size * w * w * sin}})
		if i > 1000 {
			worst = max(worst, flight.Length(k.Error))
		}
	}
	if worst > size/30 {
		t.Errorf("it misses a swing of %g rad by %.4f", size, worst)
	}
}

func TestTheIntegralTrimsASteadyMomentAndTheObserverDoesSoSooner(t *testing.T) {
	var left [2]float64
	for i, observer := range []float64{0, 8} {
		b := newRigidBody()
		b.moment.X, b.gains.Observer[0] = 10, observer
		k, _ := b.hold(flight.Level(), 0.7)
		left[i] = math.Abs(k.Error.X)
		if k, _ = b.hold(flight.Level(), 5); math.Abs(k.Error.X) > 1e-4 {
			t.Errorf("observer %g: %.5f rad is left", observer, k.Error.X)
		}
	}
	if left[1] > left[0]/2 {
		t.Errorf("after 0.7 s the error is %.4f rad, and %.4f with the observer", left[0], left[1])
	}
}

func TestTheIntegralDoesNotWindUp(t *testing.T) {
	for name, c := range map[string]struct {
		input Input
		want  float64
	}{
		"saturated":     {Input{Free: true, Trusted: true, Saturated: [3]bool{true}}, 0},
		"on the ground": {Input{Trusted: true}, 0},
		"bad sensors":   {Input{Free: true}, 0},
		"held":          {Input{Free: true, Trusted: true}, integralLimit},
	} {
		b := newRigidBody()
		b.clamped, b.input = true, c.input
		b.hold(flight.Exp(r3.Vec{X: 0.2}), 3)
		if _, d := b.hold(flight.Level(), 0.1); math.Abs(d.Accel.X-c.want) > 1e-6 {
			t.Errorf("%s: with no error left it asks for %.1f rad/s², not %g", name, d.Accel.X, c.want)
		}
	}
}

func TestASaturatedIntegralStillUnwinds(t *testing.T) {
	b := newRigidBody()
	b.clamped = true
	b.hold(flight.Exp(r3.Vec{X: 0.2}), 3)
	b.input.Saturated[0] = true
	b.hold(flight.Exp(r3.Vec{X: -0.2}), 3)
	if _, d := b.hold(flight.Level(), 0.1); math.Abs(d.Accel.X) > 1 {
		t.Errorf("it still holds %.1f rad/s²", d.Accel.X)
	}
}

func TestATransferStartsFromTheOldTargetAndEndsOnTheNew(t *testing.T) {
	from, next := Target{Attitude: flight.FromEuler(0.3, -0.2, 1), Thrust: 8}, Target{Attitude: flight.Level(), Thrust: 10}
	var b Transfer
	b.Begin(&next, &from)
	got := b.Step(dt, next)
	if got.Attitude.To(from.Attitude).Angle() > 1e-9 || got.Thrust != from.Thrust {
		t.Errorf("it starts at %+v", got)
	}
	for range 1000 {
		got = b.Step(dt, next)
	}
	if got != next {
		t.Errorf("it ends at %+v", got)
	}
}
