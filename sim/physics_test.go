package sim

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const tick = 4 * time.Millisecond

func builtIn(t testing.TB, name string) flight.Airframe {
	t.Helper()
	a, err := flight.BuiltIn(name)
	if err != nil {
		t.Fatal(err)
	}
	a.Aero.BuffetMoment, a.Aero.BuffetForce = 0, 0 // the physics is checked exactly
	return a
}

// hovering describes an x500 high up in still air, with perfect sensors.
func hovering(t testing.TB) Config {
	return Config{Airframe: builtIn(t, "x500"), Noise: &Noise{}, Start: Start{Height: 1000}}
}

func start(t testing.TB, cfg Config) *Vehicle {
	t.Helper()
	v, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (v *Vehicle) hold(command flight.Motors, d time.Duration) {
	for end := v.now + d; v.now < end; {
		v.Step(command)
	}
}

// throw sets the motion at once.
func (v *Vehicle) throw(velocity, rate r3.Vec) {
	v.body.velocity, v.body.rate = velocity, rate
	v.accel = v.accelerate(&v.body, &v.motors.speed, v.air)
}

func all(speed float64) flight.Motors { return flight.Motors{speed, speed, speed, speed} }

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !flight.Between(got, want-tolerance, want+tolerance) {
		t.Errorf("%s is %.6g, want %.6g ± %.2g", name, got, want, tolerance)
	}
}

func nearVec(t *testing.T, name string, got, want r3.Vec, tolerance float64) {
	t.Helper()
	if !flight.Between(r3.Norm(r3.Sub(got, want)), 0, tolerance) {
		t.Errorf("%s is %.6g, want %.6g ± %.2g", name, got, want, tolerance)
	}
}

func TestATrimmedHoverStaysPut(t *testing.T) {
	for _, name := range flight.AirframeNames() {
		v := start(t, Config{Airframe: builtIn(t, name), Noise: &Noise{}, Delay: 6 * time.Millisecond, Start: Start{Height: 5, Yaw: 1}})
		v.hold(v.Truth().Motors, 10*time.Second)
		s := v.Sense()
		nearVec(t, name+" position", s.Position, r3.Vec{Z: -5}, 1e-9)
		nearVec(t, name+" accelerometer", s.Accel, r3.Vec{Z: -flight.Gravity}, 1e-9)
		near(t, name+" yaw", s.Attitude.Yaw(), 1, 1e-9)
		if !s.Airborne || s.Time != 10*time.Second {
			t.Errorf("%s: airborne %v at %v", name, s.Airborne, s.Time)
		}
	}
}

func TestATumbleInAVacuumConservesEnergyAndMomentum(t *testing.T) {
	cfg := hovering(t)
	cfg.Airframe.Aero = flight.Aero{}
	cfg.Faults = []Fault{{Payload: Payload{Mass: 0.5, Position: r3.Vec{X: 0.1, Y: -0.05, Z: 0.08}}}} // a full tensor
	v := start(t, cfg)
	v.motors.fill(0)
	v.throw(r3.Vec{X: 3, Z: -20}, r3.Vec{X: 4, Y: -3, Z: 2})
	measure := func() (linear, rotational float64, momentum r3.Vec) {
		b, spin := v.body, v.plant.inertia.times(v.body.rate)
		return r3.Norm2(b.velocity)/2 - flight.Gravity*b.position.Z, r3.Dot(b.rate, spin) / 2, b.attitude.ToWorld(spin)
	}
	linear, rotational, momentum := measure()
	v.hold(flight.Motors{}, 10*time.Second)
	linearAfter, rotationalAfter, momentumAfter := measure()
	near(t, "kinetic and potential energy", linearAfter, linear, 1e-10*linear)
	near(t, "rotational energy", rotationalAfter, rotational, 1e-5*rotational)
	nearVec(t, "angular momentum", momentumAfter, momentum, 1e-3*r3.Norm(momentum))
	near(t, "northward speed", v.body.velocity.X, 3, 1e-12)
	near(t, "quaternion length", v.body.attitude.Norm(), 1, 1e-12)
}

func TestTheErrorFallsWithTheSquareOfTheStep(t *testing.T) {
	fly := func(period time.Duration) flight.Truth {
		cfg := hovering(t)
		cfg.Period, cfg.Wind, cfg.Seed = period, Wind{Mean: 10, Turbulent: true}, 3
		v := start(t, cfg)
		for i := range 10 {
			swing := 0.1 * math.Cos(float64(2*i))
			v.hold(flight.Motors{0.77 + swing, 0.77 - swing, 0.8, 0.75}, 100*time.Millisecond)
		}
		return v.Truth()
	}
	exact := fly(20 * time.Microsecond)
	var before [2]float64
	for _, period := range []time.Duration{tick, tick / 2, tick / 4} {
		got := fly(period)
		miss := [2]float64{got.Attitude.To(exact.Attitude).Angle(), r3.Norm(r3.Sub(got.Position, exact.Position))}
		if period == tick {
			near(t, "attitude error after 1 s of wild commands, rad", miss[0], 0, 0.1*flight.Degree)
			near(t, "position error, m", miss[1], 0, 0.002)
		} else {
			near(t, "attitude error's fall", before[0]/miss[0], 4, 0.6)
			near(t, "position error's fall", before[1]/miss[1], 4, 0.6)
		}
		before = miss
	}
}

func TestEachMotorTurnsTheBodyItsOwnWay(t *testing.T) {
	for motor, want := range []r3.Vec{{X: -1, Y: 1, Z: 1}, {X: 1, Y: -1, Z: 1}, {X: 1, Y: 1, Z: -1}, {X: -1, Y: -1, Z: -1}} {
		v := start(t, hovering(t))
		command := v.Truth().Motors
		command[motor] += 0.1
		v.hold(command, 40*time.Millisecond)
		if rate := v.Truth().Rate; rate.X*want.X <= 0 || rate.Y*want.Y <= 0 || rate.Z*want.Z <= 0 {
			t.Errorf("motor %d gives the rate %.3g, want the signs %v", motor+1, rate, want)
		}
	}
}

func TestCrosswindTipsTheVehicleAway(t *testing.T) {
	// A wind from the north is a flight to the north, and lifts the nose.
	p := start(t, hovering(t)).plant
	hover := all(p.rotors.Speed(p.mass * flight.Gravity / 4))
	force, torque := p.wrench(&hover, r3.Vec{X: 1}, r3.Vec{})
	nearVec(t, "torque in 1 m/s from ahead", torque, r3.Vec{Y: 0.027}, 0.001)
	near(t, "drag", force.X, -(4*8.06e-5*1000*hover[0] + 0.025), 1e-9)
	near(t, "edgewise lift", -force.Z-p.mass*flight.Gravity, 4*4e-6*1000*hover[0], 1e-9)
	_, torque = p.wrench(&hover, r3.Vec{Y: 10}, r3.Vec{})
	nearVec(t, "torque in 10 m/s from the right", torque, r3.Vec{X: -0.297}, 0.002)
	force, _ = p.wrench(&hover, r3.Vec{Z: -2}, r3.Vec{})
	near(t, "thrust lost in a climb", force.Z+p.mass*flight.Gravity, 4*1.2e-4*1000*hover[0]*2+0.035*4, 1e-9)
	_, torque = p.wrench(&hover, r3.Vec{}, r3.Vec{X: 1, Y: 1, Z: 1})
	if torque.X >= 0 || torque.Y >= 0 || torque.Z >= 0 {
		t.Errorf("the air must damp every rotation, but gives %.3g", torque)
	}

	for name, tips := range map[string]bool{"x500": true, "crazyflie": true, "sih": false} {
		v := start(t, Config{Airframe: builtIn(t, name), Wind: Wind{Mean: 5}, Seed: 7, Start: Start{Height: 10}})
		v.hold(v.Truth().Motors, 100*time.Millisecond)
		truth := v.Truth()
		if tilt := -r3.Dot(truth.Attitude.Down(), r3.Unit(truth.Wind)); (tilt > 0.01) != tips || tilt < -1e-9 {
			t.Errorf("%s tilts %.3g downwind", name, tilt)
		}
		if r3.Dot(truth.Velocity, truth.Wind) <= 0 {
			t.Errorf("%s does not drift downwind", name)
		}
	}
}

func TestMotorsFollowAfterTheDelayWithTheirLag(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Millisecond, tick, 9500 * time.Microsecond, 20 * time.Millisecond} {
		cfg := hovering(t)
		cfg.Delay = delay
		v := start(t, cfg)
		hover := v.motors.speed[0]
		for range 12 {
			v.Step(flight.Motors{0.9, 0.5, 7, 0.01})
			since := max(0, v.now-delay).Seconds()
			for i, motor := range []struct{ target, lag float64 }{{0.9, 0.0125}, {0.5, 0.025}, {1, 0.0125}, {0.15, 0.025}} {
				near(t, "speed behind "+delay.String(), v.motors.speed[i], motor.target+(hover-motor.target)*math.Exp(-since/motor.lag), 1e-12)
			}
		}
	}
}

func TestZeroOrNaNStopsTheMotors(t *testing.T) {
	for _, off := range []flight.Motors{{}, all(math.NaN()), all(-1)} {
		v := start(t, hovering(t))
		v.hold(off, time.Second)
		if s := v.Sense(); v.motors.speed != (flight.Motors{}) || s.Check() != nil || s.Velocity.Z < 8 {
			t.Errorf("%v leaves speeds %v and a fall of %.3g m/s", off, v.motors.speed, s.Velocity.Z)
		}
	}
}

func TestAParkedVehicleRestsOnASlopeInWind(t *testing.T) {
	for _, name := range flight.AirframeNames() {
		for _, slope := range []float64{0, 15 * flight.Degree} {
			v := start(t, Config{Airframe: builtIn(t, name), Noise: &Noise{}, Wind: Wind{Mean: 3}, Start: Start{Slope: slope, Yaw: 2}})
			first := v.Sense()
			v.hold(all(0.1), 10*time.Second)
			s := v.Sense()
			nearVec(t, name+" position", s.Position, first.Position, 0.001)
			nearVec(t, name+" rate", s.Rate, r3.Vec{}, 1e-6)
			near(t, name+" tilt", s.Attitude.Tilt(), slope, 0.2*flight.Degree)
			for _, s := range []flight.State{first, s} {
				nearVec(t, name+" accelerometer", s.Attitude.ToWorld(s.Accel), r3.Vec{Z: -flight.Gravity}, 1e-3)
			}
			if s.Airborne || !v.Truth().Grounded {
				t.Errorf("%s is not on the ground", name)
			}
		}
	}
}

func TestTakeOffAndHardLanding(t *testing.T) {
	for _, name := range flight.AirframeNames() {
		a := builtIn(t, name)
		v := start(t, Config{Airframe: a, Noise: &Noise{}})
		v.hold(all(a.Rotors.Speed(0.95*a.Weight()/4)), time.Second)
		if !v.Truth().Grounded {
			t.Errorf("%s lifts off below its weight", name)
		}
		v.hold(all(a.Rotors.Speed(1.2*a.Weight()/4)), time.Second)
		if truth := v.Truth(); truth.Grounded || truth.Position.Z > -0.5 {
			t.Errorf("%s is at %.3g m after a second's climb", name, -truth.Position.Z)
		}
		v.throw(r3.Vec{X: 2}, r3.Vec{X: 0.3, Z: 1})
		v.hold(flight.Motors{}, 4*time.Second)
		s := v.Sense()
		near(t, name+" height", s.Position.Z, 0, 1e-4)
		nearVec(t, name+" velocity", s.Velocity, r3.Vec{}, 1e-4)
		nearVec(t, name+" accelerometer", s.Accel, r3.Vec{Z: -flight.Gravity}, 1e-3)
	}
}

func TestACrashComesToRest(t *testing.T) {
	cfg := hovering(t)
	cfg.Start.Height = 30
	v := start(t, cfg)
	v.throw(r3.Vec{X: 10, Z: 10}, r3.Vec{X: 9, Y: 5, Z: -3})
	v.hold(flight.Motors{}, 20*time.Second)
	truth := v.Truth()
	near(t, "height", truth.Position.Z, 0, 0.01)
	nearVec(t, "rate", truth.Rate, r3.Vec{}, 1e-3)
}

func TestTheAccelerometerIntegratesToTheVelocity(t *testing.T) {
	cfg := hovering(t)
	cfg.Period, cfg.Wind = time.Millisecond, Wind{Mean: 8, Turbulent: true}
	cfg.Faults = []Fault{{CentreShift: r3.Vec{X: 0.02, Z: 0.05}}}
	v := start(t, cfg)
	var velocity r3.Vec
	for range 500 {
		before := v.Sense()
		v.Step(flight.Motors{0.9, 0.7, 0.8, 0.8})
		s := v.Sense()
		velocity = flight.AddScaled(velocity, 0.0005, r3.Add(before.Attitude.ToWorld(before.Accel), s.Attitude.ToWorld(s.Accel)))
		velocity.Z += 0.001 * flight.Gravity
	}
	nearVec(t, "integrated velocity", velocity, v.Truth().Velocity, 1e-3)
}

func TestAnOutsideWrenchActsInTheBodyFrame(t *testing.T) {
	cfg := hovering(t)
	cfg.Airframe.Aero, cfg.Start.Yaw = flight.Aero{}, math.Pi/2
	cfg.Outside = func(now time.Duration) (force, torque r3.Vec) {
		if now < time.Second {
			return r3.Vec{X: cfg.Airframe.Mass}, r3.Vec{}
		}
		return r3.Vec{}, r3.Vec{Z: cfg.Airframe.Inertia[2]}
	}
	v := start(t, cfg)
	v.hold(v.Truth().Motors, 3*time.Second)
	nearVec(t, "velocity", v.Truth().Velocity, r3.Vec{Y: 1}, 1e-9)
	nearVec(t, "rate", v.Truth().Rate, r3.Vec{Z: 2}, 1e-9)
}
