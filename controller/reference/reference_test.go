package reference_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/reference"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

const hover = 0.5 // throttle: with a square thrust curve, full thrust is four weights

// perfect is a vehicle that is wherever its reference is.
type perfect struct {
	reference.Model
	ideal reference.Vehicle
	state flight.State
	sp    flight.Setpoint
	wind  r3.Vec // m/s², that its thrust spends against the air
	stuck bool

	fastest, steepest, shaking float64 // m/s; rad; the mean square of the jerk
}

func newPerfect(parameters map[string]float64) *perfect {
	a, _ := flight.BuiltIn("x500")
	a.Autopilot = flight.DefaultAutopilot()
	return &perfect{ideal: reference.Describe(px4loop.From(parameters), &a, reference.Measured{Authority: a.RateAuthority(), Hover: hover}), state: flight.State{Attitude: flight.Level()}}
}

// fly asks program for a goal so many times a second, with the seconds since this call.
func (p *perfect) fly(seconds, hertz float64, program func(t float64) flight.Target) {
	const dt = flight.DefaultPeriod
	ticks := int(seconds / dt.Seconds())
	p.shaking = 0
	for i := range ticks {
		p.state.Time += dt
		if i%int(1/hertz/dt.Seconds()) == 0 {
			p.Aim(p.state.Time, program(float64(i)*dt.Seconds()))
		}
		p.sp = p.Step(&p.ideal, &p.state)
		p.shaking += r3.Norm2(p.sp.Jerk) / float64(ticks)
		switch s := &p.state; {
		case p.stuck:
		case p.sp.Hold == flight.HoldAttitude:
			s.Attitude, s.Rate = p.sp.Attitude, p.sp.Rate
		default:
			s.Position, s.Velocity = p.sp.Position, p.sp.Velocity
			s.Attitude = px4loop.Pointing(r3.Add(p.sp.Accel, r3.Add(p.wind, r3.Vec{Z: -flight.Gravity})), p.sp.Yaw)
		}
		p.fastest, p.steepest = max(p.fastest, r3.Norm(p.state.Velocity)), max(p.steepest, p.state.Attitude.Tilt())
	}
}

func (p *perfect) keep(seconds float64, goal flight.Target) {
	p.fly(seconds, 50, func(float64) flight.Target { return goal })
}

// goalOf takes a position, a velocity and an acceleration, or the first of them.
func goalOf(vectors ...r3.Vec) flight.Target {
	goal := px4loop.Free()
	for i, field := range []*r3.Vec{&goal.Position, &goal.Velocity, &goal.Accel}[:len(vectors)] {
		*field = vectors[i]
	}
	return goal
}

var free = px4loop.Free().Position

func TestASetpointKeptAheadGivesTheSpeedOfPX4sGain(t *testing.T) {
	for _, gain := range []float64{0.95, 2} {
		for name, rest := range map[string][]r3.Vec{"alone": nil, "with zeros for its derivatives": {{}, {}}} {
			p := newPerfect(map[string]float64{"MPC_XY_P": gain})
			p.fly(15, 50, func(float64) flight.Target {
				return goalOf(append([]r3.Vec{r3.Add(p.state.Position, r3.Vec{X: 0.5})}, rest...)...)
			})
			if math.Abs(p.state.Velocity.X-gain/2) > 0.03*gain || p.fastest > 0.55*gain {
				t.Errorf("%s, at a gain of %g: %.2f m/s, and %.2f at most", name, gain, p.state.Velocity.X, p.fastest)
			}
		}
	}
}

func TestThePresentPositionStopsTheVehicle(t *testing.T) {
	p := newPerfect(nil)
	p.keep(5, goalOf(free, r3.Vec{X: 2}))
	start := p.state.Position.X
	p.fly(8, 20, func(float64) flight.Target { return goalOf(p.state.Position) })
	if run := p.state.Position.X - start; run > 1.5 || r3.Norm(p.state.Velocity) > 0.01 {
		t.Errorf("it ran on for %.1f m, and moves at %.2f", run, p.state.Velocity)
	}
}

func TestAStopUsesAllTheTiltThatTheWindLeaves(t *testing.T) {
	for _, wind := range []float64{0, -3} {
		p := newPerfect(map[string]float64{"MPC_TILTMAX_AIR": 35})
		p.wind.X = wind
		p.keep(8, goalOf(free, r3.Vec{X: 10}))
		p.steepest = 0
		p.keep(5, goalOf(free, r3.Vec{}))
		if tilt := p.steepest / flight.Degree; tilt < 33 || tilt > 36 {
			t.Errorf("against %g m/s² it braked at %.1f°", wind, tilt)
		}
	}
}

func TestAStepInHeightLeavesTheTiltAgainstTheWind(t *testing.T) {
	p := newPerfect(nil)
	p.wind.X = 3
	p.keep(5, goalOf(r3.Vec{}))
	before := p.state.Attitude.Tilt()
	p.keep(0.1, goalOf(r3.Vec{Z: 3}))
	if change := (p.state.Attitude.Tilt() - before) / flight.Degree; p.sp.Accel.Z < 4 || math.Abs(change) > 1 {
		t.Errorf("sinking at %.1f m/s², the tilt changed by %.0f°", p.sp.Accel.Z, change)
	}
}

func TestAFallIsCaughtAtFullThrust(t *testing.T) {
	p := newPerfect(nil)
	p.state.Velocity.Z = 8
	p.keep(0.12, goalOf(r3.Vec{}))
	if load := 1 - p.sp.Accel.Z/flight.Gravity; load < 3.7 || load > 4.1 {
		t.Errorf("the thrust is %.1f weights of 4", load)
	}
}

func TestNoAccelerationLetsTheAirStopTheVehicle(t *testing.T) {
	p := newPerfect(nil)
	p.keep(4, goalOf(free, r3.Vec{X: 3}))
	p.keep(10, goalOf(free, free, r3.Vec{}))
	if speed := r3.Norm(p.state.Velocity); speed > 0.3 {
		t.Errorf("it coasts on at %.1f m/s", speed)
	}
}

func TestOnlyAWholePlanIsFlownWithNoLag(t *testing.T) {
	circle := func(t float64) []r3.Vec {
		sin, cos := math.Sincos(1.2 * t)
		return []r3.Vec{{X: 2 - 2*cos, Y: 2 * sin}, {X: 2.4 * sin, Y: 2.4 * cos}, {X: 2.88 * cos, Y: -2.88 * sin}}
	}
	for _, c := range []struct {
		stated             int
		hertz, least, most float64
	}{{3, 50, 0, 0.05}, {3, 10, 0, 0.12}, {3, 2, 0, 1.2}, {2, 50, 1.5, 2.5}} {
		p := newPerfect(nil)
		p.fly(16, c.hertz, func(t float64) flight.Target { return goalOf(circle(t)[:c.stated]...) })
		if miss := r3.Norm(r3.Sub(p.state.Position, circle(16 - 0.004)[0])); miss < c.least || miss > c.most {
			t.Errorf("%+v: it is %.3f m off", c, miss)
		}
		if planned := c.most < 0.2; p.sp.Leeway < 0.1 != planned {
			t.Errorf("%+v: the leeway is %.2f", c, p.sp.Leeway)
		}
	}
}

func TestANoisyAccelerationIsNotLed(t *testing.T) {
	shaking := func(position r3.Vec) float64 {
		p, rng := newPerfect(nil), rand.New(rand.NewPCG(1, 1))
		p.fly(20, 25, func(float64) flight.Target { return goalOf(position, r3.Vec{}, r3.Vec{X: rng.NormFloat64()}) })
		return math.Sqrt(p.shaking)
	}
	if ratio := shaking(r3.Vec{}) / shaking(free); ratio > 1.3 {
		t.Errorf("beside a position and a velocity, it shakes %.1f times as much", ratio)
	}
}

func TestFeedbackIsNotTakenForAPlan(t *testing.T) {
	// Each would ring for good, were its acceleration led.
	for name, state := range map[string]func(s *flight.State) (r3.Vec, r3.Vec){
		"beside the goal":           func(*flight.State) (r3.Vec, r3.Vec) { return r3.Vec{X: 2}, r3.Vec{} },
		"beside the measured state": func(s *flight.State) (r3.Vec, r3.Vec) { return s.Position, s.Velocity },
	} {
		p := newPerfect(nil)
		feedback := func(float64) flight.Target {
			position, velocity := state(&p.state)
			return goalOf(position, velocity, flight.AddScaled(r3.Scale(6, r3.Sub(r3.Vec{X: 2}, p.state.Position)), -4.5, p.state.Velocity))
		}
		p.fly(10, 6, feedback)
		if p.fly(2, 6, feedback); math.Sqrt(p.shaking) > 0.3 || math.Abs(p.state.Position.X-2) > 0.05 {
			t.Errorf("%s: it is at %.2f m, with a jerk of %.1f m/s³", name, p.state.Position.X, math.Sqrt(p.shaking))
		}
	}
}

func TestAnAttitudeIsReachedAtPX4sPace(t *testing.T) {
	for _, gain := range []float64{4, 6.5} {
		p := newPerfect(map[string]float64{"MC_ROLL_P": gain})
		p.keep(1.1/gain, flight.Target{Hold: flight.HoldAttitude, Attitude: flight.FromEuler(0.3, 0, 0)})
		if done := p.sp.Attitude.Tilt() / 0.3; done < 0.5 || done > 0.75 {
			t.Errorf("at a gain of %g, %.2f of the way is done in one time constant", gain, done)
		}
	}
}

func TestAHeadingKeptAheadTurnsAtPX4sPace(t *testing.T) {
	p := newPerfect(nil)
	p.fly(6, 50, func(float64) flight.Target {
		goal := goalOf(r3.Vec{})
		goal.Yaw = p.state.Attitude.Yaw() + 0.2
		return goal
	})
	if math.Abs(p.sp.YawRate-2.8*0.2) > 0.04 {
		t.Errorf("it turns at %.2f rad/s", p.sp.YawRate)
	}
}

func TestTheReferenceStaysNearAVehicleThatCannotFollow(t *testing.T) {
	p, goal := newPerfect(nil), goalOf(free, r3.Vec{Z: -2})
	p.stuck, goal.YawRate = true, 1
	p.keep(5, goal)
	if p.sp.Position.Z < -0.7 || math.Abs(p.sp.Yaw) > 0.4 || p.PulledBack() < 1 {
		t.Errorf("it is at %.1f m and %.1f rad, and was dragged %.1f m", p.sp.Position.Z, p.sp.Yaw, p.PulledBack())
	}
}

func TestStepAllocatesNothing(t *testing.T) {
	p := newPerfect(nil)
	p.Aim(0, goalOf(r3.Vec{X: 1}, r3.Vec{}, r3.Vec{}))
	if n := testing.AllocsPerRun(1000, func() {
		p.state.Time += 4 * time.Millisecond
		p.Step(&p.ideal, &p.state)
	}); n > 0 {
		t.Errorf("%g allocations a step", n)
	}
}
