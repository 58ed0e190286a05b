package trajectory

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/alloctest"
)

// streamed smooths what a program sends every period, s, to a vehicle that starts as given.
func streamed(start flight.State, period, seconds float64, program func(t float64) Goal, see func(t float64, sp flight.Setpoint)) {
	s, next := NewSmoother(DefaultLimits()), 0.0
	for ; start.Time.Seconds() < seconds; start.Time += tick {
		for ; next <= start.Time.Seconds(); next += period {
			s.Aim(duration(next), program(next))
		}
		see(start.Time.Seconds(), s.Step(&start))
	}
}

func atRest() flight.State { return flight.State{Attitude: flight.Level()} }

func goalAt(p r3.Vec) Goal {
	g := FreeGoal()
	g.Position = p
	return g
}

func distance(a, b r3.Vec) float64 { return flight.Length(r3.Sub(a, b)) }

func checkLimits(t *testing.T, at float64, sp *flight.Setpoint) {
	t.Helper()
	l := DefaultLimits()
	across := func(v r3.Vec) float64 { return math.Hypot(v.X, v.Y) }
	// The speed is steered to its limit, where the others are clipped to theirs.
	const speedSlack, slack = 1.05, 1.01
	if across(sp.Velocity) > speedSlack*l.Speed || sp.Velocity.Z > speedSlack*l.SpeedDown || -sp.Velocity.Z > speedSlack*l.SpeedUp ||
		across(sp.Accel) > slack*l.Accel || sp.Accel.Z > slack*l.AccelDown || -sp.Accel.Z > slack*l.AccelUp ||
		math.Abs(sp.YawRate) > speedSlack*l.YawRate || sp.Check() != nil {
		t.Fatalf("at %.3f s the reference is beyond the limits: %+v", at, *sp)
	}
}

func TestSmootherReachesWaypointsQuicklyWithoutOvershoot(t *testing.T) {
	// The least times are those of bang-bang jerk within the same limits.
	for _, c := range []struct {
		to    r3.Vec
		least float64
	}{{r3.Vec{X: 1}, 1.59}, {r3.Vec{X: 3, Y: -4}, 2.72}, {r3.Vec{Y: 100}, 11.36}, {r3.Vec{Z: -5}, 2.92}, {r3.Vec{Z: 5}, 4.2}} {
		way := r3.Unit(c.to)
		streamed(atRest(), 0.05, c.least+3, func(float64) Goal { return goalAt(c.to) }, func(at float64, sp flight.Setpoint) {
			checkLimits(t, at, &sp)
			miss := r3.Sub(sp.Position, c.to)
			switch {
			case r3.Dot(miss, way) > 0.01, flight.Length(r3.Cross(miss, way)) > 1e-6:
				t.Fatalf("to %v: it is off the line, at %v", c.to, sp.Position)
			case at > c.least+0.6 && flight.Length(miss) > 0.02:
				t.Fatalf("to %v: it is still at %v after %.2f s", c.to, sp.Position, at)
			case flight.Length(sp.Jerk) > 1.01*DefaultLimits().Jerk:
				t.Fatalf("to %v: the jerk is %v", c.to, sp.Jerk)
			}
		})
	}
}

func TestSmootherAddsNextToNoLagToASmoothStream(t *testing.T) {
	const speed, radius = 2, 2 // m/s, m
	circle := func(t float64) flight.Setpoint {
		sp := positionSetpoint(sine{radius, speed / radius, 0}.at(t), sine{radius, speed / radius, math.Pi / 2}.at(t), jet{})
		sp.Yaw = math.Remainder(t, 2*math.Pi)
		return sp
	}
	for name, c := range map[string]struct {
		high    int
		period  float64 // s
		repeats bool    // each setpoint is sent twice, as by MAVSDK
		lag     float64 // s
	}{
		"positions at 100 Hz": {position, 0.01, false, 0.015},
		"positions, repeated": {position, 0.05, true, 0.035},
		"velocities too":      {velocity, 0.05, false, 0.005},
		"everything at 50 Hz": {acceleration, 0.02, false, 0.001},
		"everything at 2 Hz":  {acceleration, 0.5, false, 0.02},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var g Goal
		var sent int
		var squares, count float64
		streamed(atRest(), c.period, 16, func(at float64) Goal {
			if sent++; c.repeats && sent%2 == 0 {
				return g
			}
			sp := circle(at + 0.001*random.NormFloat64())
			g = goalAt(sp.Position)
			g.Yaw = sp.Yaw
			// Derivatives that the program does not know are left at zero, as with MAVROS.
			g.Velocity, g.Accel = r3.Scale(float64(min(1, c.high)), sp.Velocity), r3.Scale(float64(c.high/2), sp.Accel)
			return g
		}, func(at float64, sp flight.Setpoint) {
			checkLimits(t, at, &sp)
			if want := circle(at); at > 8 {
				squares, count = squares+math.Pow(distance(sp.Position, want.Position), 2), count+1
				if distance(sp.Accel, want.Accel) > 1 || math.Abs(math.Remainder(sp.Yaw-want.Yaw, 2*math.Pi)) > 0.03 {
					t.Fatalf("%s at %.2f s: got %+v, want %+v", name, at, sp, want)
				}
			}
		})
		if lag := math.Sqrt(squares/count) / speed; lag > c.lag {
			t.Errorf("%s: the error is that of %.1f ms of lag", name, 1e3*lag)
		}
	}
}

func TestSmootherDoesNotOvershootAStraightRunThatStopsDead(t *testing.T) {
	for _, period := range []float64{0.01, 0.1, 0.5} {
		streamed(atRest(), period, 8, func(at float64) Goal { return goalAt(r3.Vec{X: min(3*at, 12)}) }, func(at float64, sp flight.Setpoint) {
			if sp.Position.X > 12.02 || at > 7 && sp.Position.X < 11.98 {
				t.Fatalf("every %g s: at %.2f s it is at %v", period, at, sp.Position)
			}
		})
	}
}

func TestSmootherMixesKindsByAxis(t *testing.T) {
	free := math.NaN()
	g := FreeGoal()
	g.Velocity, g.Position.Z, g.YawRate = r3.Vec{X: 30, Y: 40, Z: free}, -2, 1
	streamed(atRest(), 0.1, 6, func(float64) Goal { return g }, func(at float64, sp flight.Setpoint) {
		checkLimits(t, at, &sp)
		if at > 5 && distance(sp.Velocity, r3.Vec{X: 7.2, Y: 9.6})+math.Abs(sp.Position.Z+2)+math.Abs(sp.YawRate-1) > 0.01 {
			t.Fatalf("at %.2f s: %+v", at, sp)
		}
	})
	g = FreeGoal()
	g.Accel = r3.Vec{X: 1, Z: -0.5}
	streamed(atRest(), 0.1, 2, func(float64) Goal { return g }, func(at float64, sp flight.Setpoint) {
		if at > 1 && distance(sp.Accel, g.Accel) > 0.01 {
			t.Fatalf("at %.2f s: %+v", at, sp)
		}
	})
}

func TestSmootherStartsFromTheVehicleAndTurnsTheShortWay(t *testing.T) {
	state := flight.State{Attitude: flight.FromEuler(0.2, 0, 3), Position: r3.Vec{X: 5, Z: -3}, Velocity: r3.Vec{Y: 4, Z: -1}}
	g := goalAt(r3.Vec{})
	g.Yaw = -3
	streamed(state, 0.1, 8, func(float64) Goal { return g }, func(at float64, sp flight.Setpoint) {
		if at == 0 && (sp.Position != state.Position || sp.Velocity != state.Velocity || sp.Accel != r3.Vec{}) ||
			math.Abs(sp.Yaw) < 2.99 || at > 7 && flight.Length(sp.Position)+math.Abs(sp.Yaw+3) > 0.01 {
			t.Fatalf("at %.2f s: %+v", at, sp)
		}
	})
}

func TestSmootherOfAttitudes(t *testing.T) {
	goal := func(roll float64) Goal {
		g := FreeGoal()
		g.Attitude = flight.FromEuler(roll, 0, 0)
		return g
	}
	limits := DefaultLimits()
	streamed(atRest(), 0.02, 1, func(float64) Goal { return goal(1.2) }, func(at float64, sp flight.Setpoint) {
		tilt := sp.Attitude.Tilt()
		if sp.Hold != flight.HoldAttitude || tilt > limits.Tilt+0.01 || at > 0.5 && tilt < limits.Tilt-0.01 || flight.Length(sp.Rate) > 1.03*limits.TiltRate {
			t.Fatalf("a step, at %.2f s: %+v", at, sp)
		}
	})
	streamed(atRest(), 0.02, 4, func(at float64) Goal { return goal(0.3 * math.Sin(4*at)) }, func(at float64, sp flight.Setpoint) {
		if miss := sp.Attitude.To(goal(0.3 * math.Sin(4*at)).Attitude).Angle(); at > 1 && miss > flight.Degree {
			t.Fatalf("a sine, at %.2f s: it misses by %.1f°", at, miss/flight.Degree)
		}
	})
}

// Whatever comes, the reference keeps its limits and each derivative is that of the one before.
func TestSmootherUnderRandomGoals(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 7))
		scale := math.Pow(10, float64(seed%4)-1)
		value := func() float64 { return scale * random.NormFloat64() }
		vector := func() r3.Vec {
			if random.IntN(3) == 0 {
				return FreeGoal().Position
			}
			return r3.Vec{X: value(), Y: value(), Z: value()}
		}
		var g Goal
		var before flight.Setpoint
		streamed(atRest(), 0.02, 15, func(at float64) Goal {
			if at == 0 || random.IntN(1+int(seed)*10) == 0 {
				g = Goal{Position: vector(), Velocity: vector(), Accel: vector(), Yaw: vector().X, YawRate: vector().X}
			}
			return g
		}, func(at float64, sp flight.Setpoint) {
			checkLimits(t, at, &sp)
			series := func(s *flight.Setpoint) [5]r3.Vec { return [5]r3.Vec{s.Position, s.Velocity, s.Accel, s.Jerk, s.Snap} }
			then, now := series(&before), series(&sp)
			for order, tolerance := range [...]float64{1e-6, 1e-5, 1e-3, 0.05} {
				if want := flight.AddScaled(then[order], tick.Seconds()/2, r3.Add(then[order+1], now[order+1])); distance(now[order], want) > tolerance {
					t.Fatalf("seed %d at %.3f s: derivative %d is %v, and the next integrates to %v", seed, at, order, now[order], want)
				}
			}
			before = sp
		})
	}
}

func TestSmootherKeepsAWeakVehicleWithinItsThrustAndTilt(t *testing.T) {
	limits := DefaultLimits().ForThrust(1.3)
	limits.Tilt = 12 * flight.Degree
	s, state := NewSmoother(limits), atRest()
	s.Aim(0, goalAt(r3.Vec{X: 20, Z: -10}))
	for ; state.Time < 12*time.Second; state.Time += tick {
		force := r3.Sub(r3.Vec{Z: flight.Gravity}, s.Step(&state).Accel)
		if flight.Length(force) > 1.3*flight.Gravity || math.Atan2(math.Abs(force.X), force.Z) > 1.01*limits.Tilt {
			t.Fatalf("at %v it needs %v", state.Time, force)
		}
	}
	if !s.Settled() {
		t.Error("it has not arrived")
	}
}

func smoothOneTick(s *Smoother, state *flight.State) {
	state.Time += tick
	if state.Time%(5*tick) == 0 {
		sin, cos := math.Sincos(state.Time.Seconds())
		s.Aim(state.Time, goalAt(r3.Vec{X: sin, Y: cos, Z: sin}))
	}
	s.Step(state)
}

func TestSmootherAllocatesNothing(t *testing.T) {
	s, state := NewSmoother(DefaultLimits()), atRest()
	if n := alloctest.Of(func() {
		for range 20 {
			smoothOneTick(&s, &state)
		}
	}); n > 0 {
		t.Errorf("it allocates %d times", n)
	}
}

func BenchmarkSmoother(b *testing.B) {
	s, state := NewSmoother(DefaultLimits()), atRest()
	for b.Loop() {
		smoothOneTick(&s, &state)
	}
}
