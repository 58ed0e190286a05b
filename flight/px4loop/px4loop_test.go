package px4loop_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

const (
	step  = 0.004 // s
	hover = 0.5
)

func near(a, b r3.Vec, tolerance float64) bool { return r3.Norm(r3.Sub(a, b)) < tolerance }

// fly returns where a point mass is after some seconds, and the most that it did on the way.
func fly(g *px4loop.Gains, goal flight.Target, push r3.Vec, seconds float64) (position r3.Vec, fastest, steepest float64) {
	var loop px4loop.Position
	var velocity r3.Vec
	for range int(seconds / step) {
		thrust := loop.Step(g, step, &goal, position, velocity, hover)
		accel := r3.Add(r3.Scale(flight.Gravity/hover, thrust), r3.Add(push, r3.Vec{Z: flight.Gravity}))
		velocity = flight.AddScaled(velocity, step, accel)
		position = flight.AddScaled(position, step, velocity)
		fastest, steepest = max(fastest, r3.Norm(velocity)), max(steepest, px4loop.Pointing(thrust, 0).Tilt())
	}
	return position, fastest, steepest
}

func TestAFarGoalIsReachedWithinTheLimitsAgainstASteadyForce(t *testing.T) {
	g, goal := px4loop.From(map[string]float64{"MPC_XY_VEL_MAX": 4, "MPC_TILTMAX_AIR": 20}), px4loop.Free()
	goal.Position = r3.Vec{X: 60, Y: -30}
	end, fastest, steepest := fly(&g, goal, r3.Vec{X: -1, Z: 1}, 50)
	if !near(end, goal.Position, 0.01) || fastest > 4.2 || fastest < 3.8 || math.Abs(steepest-20*flight.Degree) > 1e-6 {
		t.Errorf("ended at %v, after %.2f m/s and %.1f°", end, fastest, steepest/flight.Degree)
	}
}

func TestAnAccelerationAloneGetsNoFeedback(t *testing.T) {
	g, goal := px4loop.Default(), px4loop.Free()
	goal.Accel, goal.Position.Z = r3.Vec{X: 1, Z: math.NaN()}, 0
	if end, _, _ := fly(&g, goal, r3.Vec{Y: 0.5}, 2); !near(end, r3.Vec{X: 2, Y: 1}, 0.01) {
		t.Errorf("ended at %v", end)
	}
}

func TestAClimbLeavesTheHorizontalItsMargin(t *testing.T) {
	g, goal := px4loop.Default(), px4loop.Free()
	goal.Accel = r3.Vec{X: 50, Z: -50}
	thrust := new(px4loop.Position).Step(&g, step, &goal, r3.Vec{}, r3.Vec{}, hover)
	if !near(thrust, r3.Vec{X: 0.3, Z: -math.Sqrt(1 - 0.09)}, 1e-9) {
		t.Errorf("the thrust is %v", thrust)
	}
}

func TestANewHoverThrottleMakesNoStep(t *testing.T) {
	g, goal := px4loop.Default(), px4loop.Free()
	goal.Position = r3.Vec{}
	var loop px4loop.Position
	before := loop.Step(&g, step, &goal, r3.Vec{}, r3.Vec{}, 0.5)
	if after := loop.Step(&g, step, &goal, r3.Vec{}, r3.Vec{}, 0.6); !near(before, after, 1e-9) {
		t.Errorf("the thrust went from %v to %v", before, after)
	}
}

func TestPointingHasTheThrustAndTheHeading(t *testing.T) {
	thrust := r3.Unit(r3.Vec{X: 0.3, Y: -0.4, Z: -0.7})
	if q := px4loop.Pointing(thrust, 2); !near(q.Down(), r3.Scale(-1, thrust), 1e-12) || math.Abs(q.Yaw()-2) > 1e-12 {
		t.Errorf("down is %v and the heading %v", q.Down(), q.Yaw())
	}
}

func TestTheAttitudeLoopConvergesFromAnywhere(t *testing.T) {
	g, rng := px4loop.Default(), rand.New(rand.NewPCG(1, 2))
	draw := func() flight.Rotation {
		return flight.Rotation{Real: rng.NormFloat64(), Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64()}.Unit()
	}
	for range 64 {
		q, target := draw(), draw()
		for range int(5 / step) {
			q = q.Mul(flight.Exp(r3.Scale(step, g.Rate(q, target, math.NaN())))).Mul(flight.Rotation{Real: -1})
		}
		if miss := q.To(target).Angle(); miss > 1e-3 {
			t.Fatalf("%.3f rad from %v", miss, target)
		}
	}
}

func TestSmallAttitudeErrorsGetTheirGains(t *testing.T) {
	g, miss := px4loop.Default(), r3.Vec{X: 1e-3, Y: -2e-3, Z: 3e-3}
	if rate := g.Rate(flight.Level(), flight.Exp(miss), 0.5); !near(rate, r3.Add(g.Attitude.Times(miss), r3.Vec{Z: 0.5}), 1e-4) {
		t.Errorf("the rate is %v", rate)
	}
}

func TestParametersComeBackAsTheyWent(t *testing.T) {
	values := px4loop.Default().Parameters()
	for i, name := range px4loop.Parameters() {
		values[name] = float64(i + 2)
	}
	values["MPC_ACC_DECOUPLE"] = 0
	for name, got := range px4loop.From(values).Parameters() {
		if math.Abs(got-values[name]) > 1e-9 {
			t.Errorf("%s is %v, not %v", name, got, values[name])
		}
	}
}
