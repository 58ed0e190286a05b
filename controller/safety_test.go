package controller_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// harmful is a law whose attitude correction is whatever the test says.
type harmful func(*controller.Situation) r3.Vec

func (harmful) CorrectPosition(*controller.Situation) r3.Vec     { return r3.Vec{} }
func (h harmful) CorrectAttitude(s *controller.Situation) r3.Vec { return h(s) }

func (h harmful) config() controller.Config {
	return controller.Config{Law: "harmful", NewLaw: func(controller.Config) (controller.Law, error) { return h, nil }}
}

func TestAHarmfulCorrectionIsFadedAndReturnsOnceItIsNot(t *testing.T) {
	for reason, harm := range map[flight.Reason]harmful{
		flight.Oscillation:    func(s *controller.Situation) r3.Vec { return r3.Vec{X: -300 * s.RateError.X} },
		flight.PoorPrediction: func(*controller.Situation) r3.Vec { return r3.Vec{Y: 40} },
	} {
		harming := true
		r := newRig(t, harmful(func(s *controller.Situation) r3.Vec {
			if harming {
				return harm(s)
			}
			return r3.Vec{}
		}).config(), func(world *sim.Config) { world.Wind.Mean = 2 })
		states := []flight.Supervision{flight.Active}
		share := 1.0
		r.fly(20*time.Second, func() {
			if s := r.status; s.Supervision != states[len(states)-1] {
				states, harming = append(states, s.Supervision), harming && s.Supervision != flight.Baseline
				if s.Supervision == flight.Fading && s.Reason != reason {
					t.Errorf("faded for %v, not %v", s.Reason, reason)
				}
			}
			if math.Abs(r.status.Share-share) > 0.03 {
				t.Fatalf("the share stepped from %g to %g", share, r.status.Share)
			}
			share = r.status.Share
		})
		if want := []flight.Supervision{flight.Active, flight.Fading, flight.Baseline, flight.Returning, flight.Active}; !slices.Equal(states, want) {
			t.Errorf("%v led through %v", reason, states)
		}
	}
}

func TestLastingSaturationFadesTheCorrectionAndWindsNothingUp(t *testing.T) {
	r := newRig(t, controller.Config{}, nil)
	r.setpoint = flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.Level(), Thrust: 100}
	r.fly(20 * time.Second)
	if r.status.Supervision != flight.Baseline || r.status.Reason != flight.Saturation {
		t.Errorf("it is %v, for %v", r.status.Supervision, r.status.Reason)
	}
	r.setpoint.Thrust = 20
	r.fly(6 * time.Second)
	if tilt := r.vehicle.Truth().Attitude.Tilt() / flight.Degree; tilt > 0.5 || r.status.Supervision != flight.Active {
		t.Errorf("afterwards it is %v, with %.2f° of tilt", r.status.Supervision, tilt)
	}
}

func TestTheCorrectionIsLimited(t *testing.T) {
	for _, asked := range []float64{1e12, math.Inf(-1), math.NaN()} {
		r := newRig(t, harmful(func(*controller.Situation) r3.Vec { return r3.Vec{X: asked} }).config(), nil)
		r.fly(100 * time.Millisecond)
		// One side at full speed and the other at idle give 134 rad/s².
		if got := r.status.Correction.X; !(math.Abs(got) < 100) {
			t.Errorf("%g became %g", asked, got)
		}
	}
}

func TestHandsBackForGood(t *testing.T) {
	var frozen flight.State
	for name, c := range map[string]struct {
		tamper func(*flight.State)
		state  flight.Supervision
		reason flight.Reason
	}{
		"silence":     {func(s *flight.State) { frozen.Overdue += period; *s = frozen }, flight.HandBack, flight.StaleData},
		"NaN":         {func(s *flight.State) { s.Accel.X = math.NaN() }, flight.HandBack, flight.BadSensors},
		"frozen gyro": {func(s *flight.State) { s.Rate = frozen.Rate }, flight.HandBack, flight.BadSensors},
		"no position": {func(s *flight.State) { s.Valid &^= flight.HasPosition }, flight.HandBack, flight.InvalidPosition},
		"tilt":        {func(s *flight.State) { s.Attitude = flight.FromEuler(1.2, 0, 0) }, flight.HandBack, flight.TiltLimit},
		"fly-away":    {func(s *flight.State) { s.Position.X, s.Velocity.X = 10*(s.Time-frozen.Time).Seconds(), 10 }, flight.HandBack, flight.DistanceLimit},
		"pilot":       {func(s *flight.State) { s.Authority = flight.Theirs }, flight.Released, flight.PilotTakeover},
	} {
		limits := controller.Limits{HandBack: true, Tilt: 60 * flight.Degree, Distance: 2}
		r := newRig(t, controller.Config{Output: flight.BodyRates, Limits: limits}, nil)
		r.tamper = func(s *flight.State) { frozen = *s }
		r.fly(2 * time.Second)
		r.tamper = c.tamper
		r.fly(300 * time.Millisecond)
		r.tamper = nil
		r.fly(time.Second)
		if r.status.Supervision != c.state || r.status.Reason != c.reason {
			t.Errorf("%s: it is %v, for %v", name, r.status.Supervision, r.status.Reason)
		}
	}
}

func TestHandsBackFromAnOscillationThatNoFadeCalms(t *testing.T) {
	cfg := controller.Config{Output: flight.BodyRates, Limits: controller.Limits{HandBack: true}}
	r := newRig(t, cfg, func(world *sim.Config) {
		world.Outside = func(now time.Duration) (force, torque r3.Vec) {
			return r3.Vec{}, r3.Vec{X: min(2.5, now.Seconds()/4) * math.Sin(30*now.Seconds())}
		}
	})
	for !r.status.Supervision.Final() && r.vehicle.Time() < 30*time.Second {
		r.tick()
	}
	if r.status.Reason != flight.Unstable || r.vehicle.Truth().Grounded {
		t.Errorf("at %v it is %v, for %v", r.vehicle.Time(), r.status.Supervision, r.status.Reason)
	}
}

func TestAFlickeringLandedFlagNeverCutsThrust(t *testing.T) {
	r := newRig(t, controller.Config{Output: flight.BodyRates}, nil)
	r.fly(2 * time.Second)
	r.tamper = func(s *flight.State) { s.Airborne = s.Time/(1500*time.Millisecond)%2 == 0 }
	r.fly(10*time.Second, func() {
		if r.command.Throttle < 0.6 {
			t.Fatalf("at %v the throttle is %.2f", r.vehicle.Time(), r.command.Throttle)
		}
	})
}

func TestMotorsStayOffUntilThrustIsAskedFor(t *testing.T) {
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		for _, sp := range []flight.Setpoint{{}, {Hold: flight.HoldAttitude, Attitude: flight.FromEuler(0.5, 0, 1)}, {Hold: flight.HoldPosition, Yaw: math.NaN()}} {
			r := newRig(t, controller.Config{Output: output}, func(world *sim.Config) { world.Start = sim.Start{Slope: 0.2} })
			r.setpoint = sp
			r.fly(time.Second, func() {
				if r.command != (flight.Command{}) {
					t.Fatalf("%v output, setpoint %+v: got %+v", output, sp, r.command)
				}
			})
		}
	}
}

func TestLiftsOffAndFindsAnyHoverThrottle(t *testing.T) {
	for _, hover := range []float64{0.13, 0.3, 0.5, 0.77} {
		t.Run(fmt.Sprint(hover), func(t *testing.T) {
			cfg := controller.Config{Airframe: x500(), Output: flight.BodyRates}
			cfg.Airframe.Autopilot.HoverThrottle = 0.5
			r := newRig(t, cfg, func(world *sim.Config) {
				world.Start, world.Wind.Mean = sim.Start{Slope: 0.1}, 3
				plant := &world.Airframe
				plant.Rotors.MinSpeed, plant.Rotors.MaxThrust = 0, plant.Weight()/4/(hover*hover)
				if hover < 0.5 {
					// Strong motors do not follow a square law that far down.
					plant.Rotors.Curve, plant.Rotors.MaxThrust = 0, plant.Weight()/4/hover
				}
				// Such a vehicle's owner would have lowered PX4's gains to match.
				scale := min(1, hover/0.5)
				world.RateLoop.GainScale = flight.Axes{scale, scale, scale}
			})
			r.setpoint.Position.Z -= 2
			highest := 0.0
			r.fly(12*time.Second, func() { highest = max(highest, -r.vehicle.Truth().Position.Z) })
			off := r3.Norm(r3.Sub(r.vehicle.Truth().Position, r.setpoint.Position))
			if math.Abs(r.status.HoverThrottle/hover-1) > 0.05 || off > 0.1 || highest > 0.5-r.setpoint.Position.Z {
				t.Errorf("hover throttle %.3f; %.2f m off, after reaching %.2f m", r.status.HoverThrottle, off, highest)
			}
		})
	}
}

func TestTakesOverWithoutAStep(t *testing.T) {
	// pid stands in for the autopilot, whose MPC_THR_HOVER is far from the truth.
	theirs := newRig(t, controller.Config{Law: "pid", Output: flight.BodyRates}, nil)
	frame := x500()
	frame.Autopilot.HoverThrottle = 0.2
	ours := must(controller.New(controller.Config{Airframe: frame, Output: flight.BodyRates, NoProbe: true}))
	theirs.fly(8*time.Second, func() {
		state := theirs.vehicle.Sense()
		state.Authority, state.Throttle, state.Valid = flight.Theirs, theirs.command.Throttle, state.Valid|flight.HasThrottle
		ours.Step(state, flight.Setpoint{})
	})
	r := *theirs
	r.control = ours
	r.fly(period)
	r.fly(2*time.Second, func() {
		if math.Abs(r.command.Throttle-theirs.command.Throttle) > 0.06 || r3.Norm(r.vehicle.Truth().Rate) > 0.5 {
			t.Fatalf("at %v it turns at %.2f on a throttle of %.2f, after their %.2f", r.vehicle.Time(), r.vehicle.Truth().Rate, r.command.Throttle, theirs.command.Throttle)
		}
	})
}

func TestAnchorKeepsTheVehicleStillThroughAReset(t *testing.T) {
	r := newRig(t, controller.Config{Output: flight.BodyRates}, nil)
	var anchor estimate.Anchor
	hover := r.setpoint
	r.tamper = func(s *flight.State) {
		if s.Time > 3*time.Second {
			s.Attitude, s.Position = flight.FromEuler(0, 0, 12*flight.Degree).Mul(s.Attitude), r3.Add(s.Position, r3.Vec{X: 4, Z: -2})
		}
		if steady := anchor.Steady(*s); r3.Norm(r3.Sub(steady.Position, hover.Position)) > 0.5 {
			t.Fatalf("at %v the steady position is %.2f", s.Time, steady.Position)
		}
		r.setpoint = anchor.Move(hover)
	}
	r.fly(8 * time.Second)
	if yaw := r.vehicle.Truth().Attitude.Yaw() / flight.Degree; math.Abs(yaw) > 2 {
		t.Errorf("the vehicle turned by %.1f°", yaw)
	}
}

func TestNoInputGivesACommandOutOfRange(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 3))
	number := func() float64 {
		if random.IntN(300) == 0 {
			return []float64{math.NaN(), math.Inf(1), -1e300, 1e7, 5e-324}[random.IntN(5)]
		}
		return random.NormFloat64() * math.Pow(10, float64(random.IntN(4)-2))
	}
	vec := func() r3.Vec { return r3.Vec{X: number(), Y: number(), Z: number()} }
	for _, law := range controller.Laws() {
		for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
			control := must(controller.New(controller.Config{Airframe: x500(), Law: law, Output: output}))
			state, hold := flight.State{Attitude: flight.Level()}, flight.HoldPosition
			for i := range 20000 {
				if i%200 == 0 {
					hold, state.Valid = flight.Hold(random.IntN(5)), flight.Signals(random.IntN(128))
				}
				state.Time += []time.Duration{period, period, period, 1, 0, -period, 90 * time.Millisecond, time.Hour}[random.IntN(4+4*(i/1000%2))]
				state.Rate, state.Accel, state.Velocity, state.Airborne = vec(), vec(), vec(), i%3000 < 2800
				if i/500%2 == 0 {
					state.Attitude, state.Position = flight.Exp(vec()), vec()
				}
				sp := flight.Setpoint{
					Hold: hold, Attitude: flight.Exp(vec()), Rate: vec(), AngularAccel: vec(), Thrust: math.Abs(number()),
					Position: vec(), Velocity: vec(), Accel: vec(), Jerk: vec(), Snap: vec(), Yaw: number(), YawRate: number(),
				}
				if cmd, _ := control.Step(state, sp); !inRange(cmd) {
					t.Fatalf("%s, %v output, step %d: %+v from %+v and %+v", law, output, i, cmd, state, sp)
				}
			}
		}
	}
}
