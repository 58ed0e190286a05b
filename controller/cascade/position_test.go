package cascade

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// pointMass has at once the attitude and the thrust that the position loop asks for.
type pointMass struct {
	loop               Position
	gains              PositionGains
	input              PositionInput
	position, velocity r3.Vec
	force              r3.Vec // m/s², from outside
}

func newPointMass() *pointMass {
	m := &pointMass{
		gains: PositionGains{Position: flight.Axes{4, 4, 6}, Velocity: flight.Axes{3, 3, 5}, Tilt: 15, MaxThrust: 2 * flight.Gravity, MaxSnap: 1000},
		input: PositionInput{Attitude: flight.Level()},
	}
	m.loop.Begin(&Target{Attitude: flight.Level(), Thrust: flight.Gravity}, &PositionInput{Setpoint: &flight.Setpoint{}}, false)
	return m
}

func (m *pointMass) step(sp flight.Setpoint) (t Target, limited bool) {
	in := &m.input
	in.Setpoint, in.Error, in.VelocityError = &sp, r3.Sub(m.position, sp.Position), r3.Sub(m.velocity, sp.Velocity)
	t, limited = m.loop.Step(dt, in, &m.gains)
	in.Attitude = t.Attitude
	accel := flight.AddScaled(r3.Add(m.force, r3.Vec{Z: flight.Gravity}), -t.Thrust, t.Attitude.Down())
	m.position = flight.AddScaled(m.position, dt, flight.AddScaled(m.velocity, dt/2, accel))
	m.velocity = flight.AddScaled(m.velocity, dt, accel)
	return t, limited
}

func TestAFarSetpointIsReachedWithinTheLimits(t *testing.T) {
	m, sp := newPointMass(), flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Vec{X: 20, Y: -10, Z: -5}}
	wasLimited := false
	for range 4000 {
		target, limited := m.step(sp)
		wasLimited = wasLimited || limited
		tilt, speed := target.Attitude.Tilt()/flight.Degree, flight.Length(flight.Horizontal(m.velocity))
		if tilt > 53 || speed > 1.15*closingSpeed || target.Thrust > m.gains.MaxThrust || target.Thrust < MinLift/2 {
			t.Fatalf("%.0f° of tilt and %.1f m/s² of thrust, at %.1f m/s", tilt, target.Thrust, speed)
		}
	}
	if off := flight.Length(r3.Sub(m.position, sp.Position)); off > 1e-3 || !wasLimited {
		t.Errorf("it ends %.4f m off; limited on the way: %t", off, wasLimited)
	}
}

func TestASteepCircleIsFlownByFeedForward(t *testing.T) {
	const radius, w = 3, 2.2 // m and rad/s: 56° of tilt
	circle := func(time float64) flight.Setpoint {
		at := func(order float64) r3.Vec {
			sin, cos := math.Sincos(w*time + order*math.Pi/2)
			return r3.Scale(radius*math.Pow(w, order), r3.Vec{X: cos, Y: sin})
		}
		return flight.Setpoint{Hold: flight.HoldPosition, Position: at(0), Velocity: at(1), Accel: at(2), Jerk: at(3), Snap: at(4)}
	}
	m := newPointMass()
	m.position, m.velocity = circle(0).Position, circle(0).Velocity
	var last Target
	for i := range 2000 {
		target, _ := m.step(circle(dt * float64(i)))
		turned := r3.Scale(1/dt, last.Attitude.To(target.Attitude).Log())
		if miss := flight.Length(flight.Horizontal(r3.Sub(turned, target.Rate))); i > 500 && miss > 0.03 {
			t.Fatalf("the target turns at %.2f rad/s, and says %.2f", turned, target.Rate)
		}
		last = target
	}
	if off := flight.Length(m.input.Error); off > 0.03 {
		t.Errorf("it is %.3f m off", off)
	}
}

func TestACorrectionOrAForeseenForceCancelsThatForce(t *testing.T) {
	force := r3.Vec{X: 2, Z: 1}
	for name, c := range map[string]struct {
		input PositionInput
		want  r3.Vec
	}{
		"neither":    {PositionInput{}, r3.Vec{X: 2.0 / 4, Z: 1.0 / 6}},
		"correction": {PositionInput{Correction: r3.Scale(-1, force)}, r3.Vec{}},
		"foreseen":   {PositionInput{Foreseen: Motion{Accel: force}}, r3.Vec{}},
	} {
		m := newPointMass()
		m.force, m.input, m.input.Attitude = force, c.input, flight.Level()
		for range 2500 {
			m.step(flight.Setpoint{Hold: flight.HoldPosition})
		}
		if flight.Length(r3.Sub(m.position, c.want)) > 1e-3 {
			t.Errorf("%s: it settles at %.3f, not %.3f", name, m.position, c.want)
		}
	}
}

func TestHeightComesFirstWhenThrustIsShort(t *testing.T) {
	m := newPointMass()
	m.gains.MaxThrust = 1.1 * flight.Gravity
	for range 1000 {
		if m.step(flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Vec{X: 30}}); m.position.Z > 0.05 {
			t.Fatalf("it has sunk by %.2f m", m.position.Z)
		}
	}
}

func TestAVehicleThatAWallTipsGetsLessThrust(t *testing.T) {
	thrust := func(held bool) float64 {
		m := newPointMass()
		m.input.Held, m.input.Attitude = held, flight.FromEuler(20*flight.Degree, 0, 0)
		target, _ := m.step(flight.Setpoint{Hold: flight.HoldPosition})
		return target.Thrust / flight.Gravity
	}
	if free, held := thrust(false), thrust(true); free <= 1 || held > 0.7 {
		t.Errorf("it asks for %.2f g in free air, and %.2f g at a wall", free, held)
	}
}

func TestTheTiltStaysWithinTheSetpointsLimit(t *testing.T) {
	const limit = 35 * flight.Degree
	m, steepest := newPointMass(), 0.0
	m.force.X, m.input.Correction.X = -3, 3 // a head wind
	for i := range 500 {
		sp := flight.Setpoint{Hold: flight.HoldPosition, Position: m.position, Velocity: m.velocity, MaxTilt: limit}
		if i > 250 {
			sp.Accel.X = 6
		}
		target, _ := m.step(sp)
		steepest = max(steepest, target.Attitude.Tilt())
	}
	if math.Abs(steepest-limit) > 1e-6 {
		t.Errorf("it tilts by %.1f°", steepest/flight.Degree)
	}
}

func TestATakeOverKeepsASteepTiltAgainstTheWind(t *testing.T) {
	const tilt, lift = 36 * flight.Degree, 3 // and m/s², that the air gives
	m, theirs := newPointMass(), Target{Attitude: flight.FromEuler(0, -tilt, 0), Thrust: (flight.Gravity - lift) / math.Cos(tilt)}
	wind := (flight.Gravity - lift) * math.Tan(tilt)
	m.force.X, m.input.Attitude, m.input.Setpoint = -wind, theirs.Attitude, &flight.Setpoint{Hold: flight.HoldPosition}
	m.force.Z, m.input.Correction.Z = -lift, lift
	m.loop.Begin(&theirs, &m.input, true)
	for i := range 1000 {
		m.input.Correction.X = wind * min(1, float64(i)*dt/0.05) // a law takes a moment to find it
		if target, _ := m.step(flight.Setpoint{Hold: flight.HoldPosition}); target.Attitude.To(theirs.Attitude).Angle() > flight.Degree {
			t.Fatalf("after %.2f s it asks for %.1f° of tilt", float64(i)*dt, target.Attitude.Tilt()/flight.Degree)
		}
	}
}
