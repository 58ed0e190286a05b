package controller_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

func TestTurnsFromAnyAttitudeToAnyOther(t *testing.T) {
	attitudes := []flight.Rotation{
		flight.Level(), {Imag: 1}, {Jmag: 1}, {Kmag: 1}, flight.FromEuler(0, math.Pi/2, 0),
		flight.FromEuler(2, -1, 3), flight.FromEuler(-0.3, 0.2, -2), flight.FromEuler(3, 0.1, 1),
	}
	frame := x500()
	for _, law := range []string{"pd", "adaptive"} {
		for _, start := range attitudes {
			for _, goal := range attitudes {
				control := must(controller.New(controller.Config{Airframe: frame, Law: law}))
				state := flight.State{Attitude: start}
				var torque r3.Vec
				for range 1750 {
					cmd, _ := control.Step(state, flight.Setpoint{Hold: flight.HoldAttitude, Attitude: goal, Thrust: frame.Weight()})
					torque = r3.Add(torque, r3.Scale(0.18, r3.Sub(cmd.Torque, torque)))
					spin := r3.Cross(state.Rate, frame.Inertia.Times(state.Rate))
					state.Rate = r3.Add(state.Rate, r3.Scale(period.Seconds(), frame.Inertia.Divide(r3.Sub(torque, spin))))
					// q and −q are the same attitude, and an estimator may give either.
					state.Attitude = state.Attitude.Mul(flight.Exp(r3.Scale(period.Seconds(), state.Rate))).Mul(flight.Rotation{Real: -1})
					state.Time += period
				}
				if left := state.Attitude.To(goal).Angle(); left > 0.2*flight.Degree {
					t.Errorf("%s from %.2f to %.2f: %.2f° left after 7 s", law, start, goal, left/flight.Degree)
				}
			}
		}
	}
}

// A few vehicles of the design fleet stand for it. bench --plants gives the figures.
func TestAdaptiveLeadsOnTheFleet(t *testing.T) {
	const vehicles = 6
	bars := map[string]struct{ stock, rival float64 }{"attitude": {0.1, 0.9}, "hover": {0.3, 1}}
	for _, output := range bothOutputs {
		for name, bar := range bars {
			t.Run(fmt.Sprint(output, " ", name), func(t *testing.T) {
				t.Parallel()
				errorOf := func(law string, output flight.Output) float64 {
					errors := make([]float64, vehicles)
					for i := range errors {
						cfg := scenario.FleetFlight(firstVehicle+uint64(i), brief(name, 12*time.Second), law, output)
						result := must(scenario.Fly(t.Context(), cfg))
						if errors[i] = result.ErrorOn(cfg.Scenario.ScoredOn); result.Crashed {
							errors[i] = math.Inf(1)
						}
					}
					return stat.GeometricMean(errors, nil)
				}
				ours := errorOf(controller.DefaultLaw, output)
				if stock := errorOf(scenario.StockLaw, flight.BodyRates); !(ours < bar.stock*stock) {
					t.Errorf("stock PX4 %.4f, adaptive %.4f", stock, ours)
				}
				for _, law := range []string{"pd", "pid", "mrac", "indi", "indi-id", "l1"} {
					if rival := errorOf(law, output); !(ours < bar.rival*rival) {
						t.Errorf("%s %.4f, adaptive %.4f", law, rival, ours)
					}
				}
			})
		}
	}
}

// The bound is 1.2 times pd's error plus 0.05°.
func TestAdaptiveIsNeverMuchWorseThanNoLearning(t *testing.T) {
	compare := func(t *testing.T, name string, cfg scenario.Config) (pdSurvived bool) {
		cfg.Controller.Law = "pd"
		pd := flown(t, name, cfg)
		if pd.Crashed {
			return false
		}
		cfg.Controller.Law = "adaptive"
		if ours := flown(t, name, cfg); ours.Crashed || ours.AttitudeDeg > 1.2*pd.AttitudeDeg+0.05 {
			t.Errorf("%s with %v more delay: %s with %.3f°, where pd has %.3f°", name, cfg.Delay, ours.Outcome, ours.AttitudeDeg, pd.AttitudeDeg)
		}
		return true
	}
	if testing.Short() {
		t.Skip("flies a hundred flights")
	}
	const step, longest = 20 * time.Millisecond, 60 * time.Millisecond
	for _, name := range flight.AirframeNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := scenario.Config{Controller: controller.Config{Airframe: must(flight.BuiltIn(name))}}
			for cfg.Delay <= longest && compare(t, "attitude", cfg) {
				cfg.Delay += step
			}
			if cfg.Delay <= step {
				t.Errorf("pd itself crashes with %v more delay", cfg.Delay)
			}
		})
	}
	for _, scale := range []float64{0.5, 2} {
		t.Run(fmt.Sprint("rate gains times ", scale), func(t *testing.T) {
			t.Parallel()
			cfg := scenario.Config{Controller: controller.Config{Output: flight.BodyRates}}
			cfg.RateLoop.GainScale = flight.Axes{scale, scale, scale}
			for ; cfg.Delay < 50*time.Millisecond; cfg.Delay += 2 * step {
				if !compare(t, "attitude", cfg) {
					t.Errorf("pd itself crashes with %v more delay", cfg.Delay)
				}
			}
		})
	}
}

func TestFindsTheDelayAndTheActuatorsGain(t *testing.T) {
	var last flight.Status
	flown(t, "attitude", scenario.Config{
		Delay: 16 * time.Millisecond,
		Plant: func(world sim.Config) sim.Config {
			world.Airframe.Inertia = flight.Axes{0.02167 / 0.7, 0.02167 / 1.25, 0.04}
			return world
		},
		Observe: func(tick *flight.Tick) { last = tick.Status },
	})
	if (last.Delay - 20*time.Millisecond).Abs() > 3*time.Millisecond {
		t.Errorf("the delay of 20 ms was taken for %v", last.Delay)
	}
	for axis, want := range []float64{0.7, 1.25} {
		if got := last.Response[axis]; math.Abs(got/want-1) > 0.15 {
			t.Errorf("axis %d has %.2f of the nominal gain, taken for %.2f", axis, want, got)
		}
	}
}

func TestFliesOnUnevenAndSlowSamples(t *testing.T) {
	for _, law := range []string{"pid", "adaptive"} {
		r := newRig(t, controller.Config{Law: law}, nil)
		random := rand.New(rand.NewPCG(1, 1))
		for r.vehicle.Time() < 15*time.Second {
			r.tick()
			for range random.IntN(5) {
				r.vehicle.Step(r.command.Motors)
			}
		}
		if off := r3.Norm(r3.Sub(r.vehicle.Truth().Position, r.setpoint.Position)); off > 0.1 || r.status.Supervision != flight.Active {
			t.Errorf("%s is %.2f m off, and %v", law, off, r.status.Supervision)
		}
	}
}

func TestHoldsAPositionWithoutAccelerometerOrVelocity(t *testing.T) {
	for _, missing := range []flight.Signals{flight.HasAccel, flight.HasVelocity | flight.HasClimbRate, flight.HasAccel | flight.HasVelocity | flight.HasClimbRate} {
		for _, law := range []string{"pid", "indi", "adaptive"} {
			r := newRig(t, controller.Config{Law: law}, nil)
			r.tamper = func(s *flight.State) { s.Valid &^= missing }
			r.fly(8 * time.Second)
			worst := 0.0
			r.fly(8*time.Second, func() { worst = max(worst, r3.Norm(r3.Sub(r.vehicle.Truth().Position, r.setpoint.Position))) })
			if worst > 0.15 {
				t.Errorf("%s without signals %07b strays by %.2f m", law, missing, worst)
			}
		}
	}
}

func TestSettlesAfterALargeStepInPosition(t *testing.T) {
	for _, law := range controller.Laws() {
		for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
			for _, step := range []r3.Vec{{X: 1}, {X: -4, Y: 3, Z: -2}} {
				r := newRig(t, controller.Config{Law: law, Output: output}, func(world *sim.Config) { world.Wind.Turbulent = false })
				r.fly(4 * time.Second)
				r.setpoint.Position = r3.Add(r.setpoint.Position, step)
				settling := 8 * time.Second
				if law == "mrac" { // the climb winds its integral up
					settling = 12 * time.Second
				}
				r.fly(settling)
				fastest := 0.0
				r.fly(2*time.Second, func() { fastest = max(fastest, r3.Norm(r.vehicle.Truth().Velocity)) })
				if fastest > 0.1 || r.status.Supervision != flight.Active {
					t.Errorf("%s with %v output, %v after a step of %v: %.2f m/s, and %v", law, output, settling, step, fastest, r.status.Supervision)
				}
			}
		}
	}
}

func TestStepAllocatesNothing(t *testing.T) {
	for _, law := range controller.Laws() {
		for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
			n := alloctest.Count(func() func() {
				r := newRig(t, controller.Config{Law: law, Output: output}, nil)
				return func() { // long enough to hold the probe and the design
					for range 200 {
						cmd, _ := r.control.Step(r.vehicle.Sense(), r.setpoint)
						_ = r.vehicle.Send(cmd)
					}
				}
			})
			if n != 0 {
				t.Errorf("%s with %v output allocates %v times", law, output, n)
			}
		}
	}
}

// BenchmarkStep times the controller alone, on the ticks of a simulated flight:
// attitude runs one network and figure8 both, learning throughout.
func BenchmarkStep(b *testing.B) {
	for _, name := range []string{"attitude", "figure8"} {
		for _, law := range []string{"pd", "indi", "adaptive"} {
			var ticks []flight.Tick
			cfg := scenario.Config{
				Scenario: must(scenario.Named(name)), Controller: controller.Config{Airframe: x500(), Law: law}, Seed: scenario.FirstSeed,
				Observe: func(tick *flight.Tick) { ticks = append(ticks, *tick) },
			}
			must(scenario.Fly(b.Context(), cfg))
			b.Run(name+"/"+law, func(b *testing.B) {
				b.ReportAllocs()
				var control *controller.Controller
				for i := 0; b.Loop(); i = (i + 1) % len(ticks) {
					if i == 0 {
						b.StopTimer()
						control = must(controller.New(cfg.ControllerConfig()))
						b.StartTimer()
					}
					control.Step(ticks[i].State, ticks[i].Setpoint)
				}
			})
		}
	}
}
