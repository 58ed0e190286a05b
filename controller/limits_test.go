package controller_test

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// onAStand steps a controller whose vehicle reports the same state whatever it is told.
func onAStand(control *controller.Controller, state flight.State, sp flight.Setpoint, from, to time.Duration) (cmd flight.Command, status flight.Status) {
	rate := state.Rate
	for state.Time = from; state.Time < to; state.Time += period {
		state.Rate.X = rate.X + 1e-6*math.Sin(float64(state.Time)) // a gyro that repeats itself has failed
		cmd, status = control.Step(state, sp)
	}
	return cmd, status
}

func hovering() flight.State {
	return flight.State{
		Attitude: flight.Level(), Accel: r3.Vec{Z: -flight.Gravity}, Airborne: true,
		Valid: flight.HasAccel | flight.HasNavigation | flight.HasAirborne,
	}
}

func underAnAutopilot(limits controller.Limits) *controller.Controller {
	limits.HandBack = true
	return must(controller.New(controller.Config{Airframe: x500(), Output: flight.BodyRates, NoProbe: true, Limits: limits}))
}

func TestHandsBackFarFromTheSetpoint(t *testing.T) {
	for off, want := range map[float64]flight.Reason{4.9: flight.NoReason, 5.1: flight.Strayed} {
		sp := flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Vec{Y: off}}
		if _, status := onAStand(underAnAutopilot(controller.Limits{Stray: 5}), hovering(), sp, 0, 100*time.Millisecond); status.Reason != want {
			t.Errorf("%g m off it is %v, for %v", off, status.Supervision, status.Reason)
		}
	}
}

func TestHandsBackAVehicleThatTheBaselineCannotLevel(t *testing.T) {
	for degrees, want := range map[float64]flight.Supervision{10: flight.Baseline, 16: flight.HandBack} {
		// More thrust than there is fades the law, with no oscillation to count.
		sp := flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.FromEuler(degrees*flight.Degree, 0, 0), Thrust: 100}
		_, status := onAStand(underAnAutopilot(controller.Limits{}), hovering(), sp, 0, 10*time.Second)
		if status.Supervision != want || want == flight.HandBack && status.Reason != flight.Unstable {
			t.Errorf("%g° off it is %v, for %v", degrees, status.Supervision, status.Reason)
		}
	}
}

func TestAGyroAndAnAttitudeThatDisagreeAreASensorFailure(t *testing.T) {
	for rate, want := range map[float64]flight.Reason{0.2: flight.NoReason, 1.2: flight.BadSensors} {
		state := hovering()
		state.Rate.Z = rate
		if _, status := onAStand(underAnAutopilot(controller.Limits{}), state, flight.Setpoint{Hold: flight.HoldPosition}, 0, time.Second); status.Reason != want {
			t.Errorf("a gyro at %g rad/s on a still attitude: %v, for %v", rate, status.Supervision, status.Reason)
		}
	}
}

func TestASaturatedOutputWindsNothingUp(t *testing.T) {
	frame := x500()
	frame.Autopilot = flight.DefaultAutopilot()
	frame.Autopilot.RateLimit[2] = 0.1
	for output, thrust := range map[flight.Output]float64{flight.Torque: 100, flight.BodyRates: frame.Weight()} {
		control := must(controller.New(controller.Config{Airframe: frame, Output: output, NoProbe: true, Unsupervised: true}))
		// At full thrust, or behind that limit, neither output can answer an error of the heading.
		sp := flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.FromEuler(0, 0, 0.3), Thrust: thrust}
		onAStand(control, hovering(), sp, 0, 4*time.Second)
		sp.Attitude, sp.Thrust = flight.Level(), frame.Weight()
		cmd, _ := onAStand(control, hovering(), sp, 4*time.Second, 4*time.Second+5*period)
		if math.Abs(cmd.Rate.Z) > 0.05 || math.Abs(cmd.Torque.Z) > 0.01 {
			t.Errorf("%v output: with no error left it asks for %.3f rad/s and %.3f N·m", output, cmd.Rate.Z, cmd.Torque.Z)
		}
	}
}

func TestTheThrottleLeavesTheAutopilotSomeTorqueInTheAir(t *testing.T) {
	frame := x500()
	frame.Autopilot = flight.DefaultAutopilot()
	frame.Autopilot.MinThrottle = 0.45
	control := must(controller.New(controller.Config{Airframe: frame, Output: flight.BodyRates, NoProbe: true}))
	state := hovering()
	state.Valid &^= flight.HasAccel
	diving := flight.Setpoint{Hold: flight.HoldPosition, Accel: r3.Vec{Z: 2 * flight.Gravity}}
	for now := time.Duration(0); now < time.Second; now += period {
		cmd, status := onAStand(control, state, diving, now, now+period)
		// It never holds more than half the weight by that.
		if least := min(0.45, status.HoverThrottle*math.Sqrt(0.5)); cmd.Throttle < least-1e-9 {
			t.Fatalf("at %v the throttle is %.3f, under %.3f", now, cmd.Throttle, least)
		}
	}
}

// meddler sets the gains and the plan that the test says.
type meddler struct {
	law.NoCorrection
	spoil func(*law.Gains)
	plan  law.Plan
}

func (m *meddler) Schedule(_ *law.Situation, _ *estimate.Estimates, g *law.Gains) { m.spoil(g) }
func (m *meddler) Plan(*law.Situation) law.Plan                                   { return m.plan }

// commandOf returns the last command of a short flight under a law.
func commandOf(t *testing.T, l controller.Law) flight.Command {
	r := newRig(t, controller.Config{Law: "mine", NewLaw: func(controller.Config) (controller.Law, error) { return l, nil }}, nil)
	r.fly(200 * time.Millisecond)
	return r.command
}

func TestALawsInvalidGainsAreRefused(t *testing.T) {
	want := commandOf(t, law.NoCorrection{})
	for name, spoil := range map[string]func(*law.Gains){
		"a negative rate gain": func(g *law.Gains) { g.Axes[1].Rate = -5 },
		"no attitude gain":     func(g *law.Gains) { g.Axes[0].Attitude = 0 },
		"a negative integral":  func(g *law.Gains) { g.Axes[0].Integral = -100 },
		"a vast position gain": func(g *law.Gains) { g.Position[0] = 1e9 },
		"no velocity gain":     func(g *law.Gains) { g.Velocity[2] = 0 },
		"a negative filter":    func(g *law.Gains) { g.TiltFilter = -1 },
	} {
		if got := commandOf(t, &meddler{spoil: spoil}); got != want {
			t.Errorf("%s was flown: %.3f, not %.3f", name, got.Motors, want.Motors)
		}
	}
	if commandOf(t, &meddler{spoil: func(g *law.Gains) { g.Axes[1].Rate /= 2 }}) == want {
		t.Error("valid gains were not flown")
	}
}

func TestALawsPlanIsLimited(t *testing.T) {
	for name, plan := range map[string]func(size float64) law.Plan{
		"force":             func(size float64) law.Plan { return law.Plan{Force: r3.Vec{X: size}} },
		"its rate":          func(size float64) law.Plan { return law.Plan{ForceRate: r3.Vec{Y: size}} },
		"its acceleration":  func(size float64) law.Plan { return law.Plan{ForceAccel: r3.Vec{Y: size}} },
		"moment":            func(size float64) law.Plan { return law.Plan{Moment: r3.Vec{X: size}} },
		"force along z too": func(size float64) law.Plan { return law.Plan{Sink: size} },
	} {
		flown := func(size float64) flight.Command {
			return commandOf(t, &meddler{spoil: func(*law.Gains) {}, plan: plan(size)})
		}
		if large := flown(1e4); large != flown(1e9) || large == flown(0) {
			t.Errorf("%s: a plan of 10⁴ and one of 10⁹ fly differently, or as none", name)
		}
	}
}

func TestALawThatReturnsNaNIsNamedAndHandedBack(t *testing.T) {
	nan := r3.Vec{Y: math.NaN()}
	for name, l := range map[string]controller.Law{
		"a correction": harmful(func(*controller.Situation) r3.Vec { return nan }),
		"a plan":       &meddler{spoil: func(*law.Gains) {}, plan: law.Plan{Force: nan}},
		"a gain":       &meddler{spoil: func(g *law.Gains) { g.TiltFilter = nan.Y }},
		"a command":    &policy{command: flight.Command{Rate: nan}, ok: true},
	} {
		for handBack, want := range map[bool]flight.Supervision{false: flight.Baseline, true: flight.HandBack} {
			r := newRig(t, controller.Config{
				Law: "mine", NewLaw: func(controller.Config) (controller.Law, error) { return l, nil },
				Output: flight.BodyRates, Limits: controller.Limits{HandBack: handBack},
			}, nil)
			r.fly(200 * time.Millisecond)
			if s := r.status; s.Supervision != want || s.Reason != flight.NotFinite || s.Failure != flight.NotFinite {
				t.Errorf("%s: it is %v, for %v, and its failure is %v", name, s.Supervision, s.Reason, s.Failure)
			}
		}
	}
}

func TestALawThatReturnsZeroFliesAsPD(t *testing.T) {
	tuned := x500()
	tuned.Tuning = tuned.Tuning.With(flight.Torque, "pd", flight.Values{law.BaselineRate: 20})
	for _, frame := range []flight.Airframe{x500(), tuned} {
		for _, output := range bothOutputs {
			pd := newRig(t, controller.Config{Airframe: frame, Law: "pd", Output: output}, nil)
			zero := newRig(t, controller.Config{Airframe: frame, Law: "zero", Output: output, NewLaw: func(controller.Config) (controller.Law, error) {
				return law.NoCorrection{}, nil
			}}, nil)
			pd.fly(time.Second)
			if zero.fly(time.Second); zero.command != pd.command {
				t.Errorf("%v output: %+v, where pd has %+v", output, zero.command, pd.command)
			}
		}
	}
}

func TestAPlanThatIsWorseThanNoneIsFaded(t *testing.T) {
	for name, plan := range map[string]law.Plan{"moment": {Moment: r3.Vec{Y: 40}}, "force": {Force: r3.Vec{X: 5}}} {
		r := newRig(t, controller.Config{Law: "mine", NewLaw: func(controller.Config) (controller.Law, error) {
			return &meddler{spoil: func(*law.Gains) {}, plan: plan}, nil
		}}, func(world *sim.Config) { world.Wind.Mean = 2 })
		r.fly(4 * time.Second)
		if r.status.Supervision != flight.Baseline || r.status.Reason != flight.PoorPrediction {
			t.Errorf("%s: it is %v, for %v", name, r.status.Supervision, r.status.Reason)
		}
	}
}

func TestATakeOverInAStrongWindDoesNotLurch(t *testing.T) {
	for _, untold := range []bool{false, true} {
		theirs := newRig(t, controller.Config{Law: "pid", Output: flight.BodyRates}, func(world *sim.Config) { world.Wind = sim.Wind{Mean: 19} })
		cfg := controller.Config{Airframe: x500(), Output: flight.BodyRates, Untold: untold}
		if untold {
			cfg.Airframe = must(flight.Guess(cfg.Airframe.Rotors, flight.DefaultAutopilot()))
		}
		ours := must(controller.New(cfg))
		theirs.fly(10*time.Second, func() {
			state := theirs.vehicle.Sense()
			state.Authority, state.Throttle, state.Valid = flight.Theirs, theirs.command.Throttle, state.Valid|flight.HasThrottle
			ours.Step(state, flight.Setpoint{})
		})
		r, before := *theirs, theirs.vehicle.Truth().Attitude
		r.control = ours
		r.fly(3*time.Second, func() {
			if moved := before.To(r.vehicle.Truth().Attitude).Tilt() / flight.Degree; moved > 5 || before.Tilt() < 30*flight.Degree {
				t.Fatalf("untold %t: at %v it is %.0f° from a tilt of %.0f°", untold, r.vehicle.Time(), moved, before.Tilt()/flight.Degree)
			}
		})
	}
}
