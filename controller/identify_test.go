package controller_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// firstVehicle is among those that the laws were designed on, so that mending a test leaves the reported ones unseen.
const firstVehicle = 201

var bothOutputs = []flight.Output{flight.Torque, flight.BodyRates}

// estimated flies cfg, and returns its controller.
func estimated(t *testing.T, cfg scenario.Config) (*controller.Controller, scenario.Result) {
	t.Helper()
	control := must(controller.New(cfg.ControllerConfig()))
	return control, must(scenario.FlyWith(t.Context(), cfg, control))
}

func brief(name string, d time.Duration) scenario.Scenario {
	return must(scenario.Named(name)).WithDuration(d)
}

// responseError returns how far a estimates's roll and pitch are from the truth at the top of the probe's band, over their size.
func responseError(s *estimate.Estimates, truth *sim.Config, output flight.Output) (worst float64) {
	frame := truth.Airframe
	frame.Loop.GyroCutoff = truth.Flaws.Link.GyroCutoff
	plant := must(estimate.NewPlant(&frame, output, s.Plant.Period, truth.Delay.Seconds()))
	exact := estimate.Estimates{Plant: s.Plant, Model: plant.Nominal, Flapping: s.Flapping}
	exact.Model.Gain = flight.AxesOf(s.Plant.Reach.Divide(plant.Reach.Vec()))
	low, high := s.Plant.ProbeBand()
	for axis := range 2 {
		ratio := s.Respond(axis, (low+high)/2).Rate / exact.Respond(axis, (low+high)/2).Rate
		worst = max(worst, cmplx.Abs(ratio-1))
	}
	return worst
}

// The motors are twice as strong as the law is told, so the same error must get less torque.
func TestOnMotorsEveryLawsGainsFollowTheActuatorsUnlessTheyAreGiven(t *testing.T) {
	stiffness := func(frame flight.Airframe, strength float64) (gain float64) {
		spy := &meddler{spoil: func(g *law.Gains) { gain = g.Axes[0].Attitude }}
		cfg := controller.Config{Airframe: frame, Law: "spy", NewLaw: func(controller.Config) (controller.Law, error) { return spy, nil }}
		newRig(t, cfg, func(world *sim.Config) {
			world.Airframe.Inertia = flight.AxesOf(r3.Scale(1/strength, frame.Inertia.Vec()))
		}).fly(7 * time.Second)
		return gain
	}
	given := x500()
	given.Gains.Attitude, given.Gains.Rate = flight.Axes{100, 100, 20}, flight.Axes{14, 14, 6}
	for want, frame := range map[float64]flight.Airframe{0.5: x500(), 1: given} {
		if got := stiffness(frame, 2) / stiffness(frame, 1); math.Abs(got/want-1) > 0.2 {
			t.Errorf("it gets %.2f times the torque, want %g", got, want)
		}
	}
}

func TestTheProbeFindsFleetVehiclesToldOrNot(t *testing.T) {
	const vehicles, near = 10, 0.3
	for _, output := range bothOutputs {
		for _, untold := range []bool{false, true} {
			found := 0
			for n := uint64(firstVehicle); n < firstVehicle+vehicles; n++ {
				cfg := scenario.FleetFlight(n, brief("hover", 4500*time.Millisecond), "indi-id", output)
				cfg.Controller.Untold = untold
				control, _ := estimated(t, cfg)
				if s := control.Estimates(); s.Identified && !s.Probing && responseError(&s, cfg.Vehicle, output) < near {
					found++
				}
			}
			if found < vehicles-2 {
				t.Errorf("%v output, untold %t: %d of %d vehicles were found", output, untold, found, vehicles)
			}
		}
	}
}

func TestTheProbeIsSmallAndCanBeLeftOut(t *testing.T) {
	for _, output := range bothOutputs {
		for noProbe, most := range map[bool]float64{false: 3, true: 2} {
			r := newRig(t, controller.Config{Output: output, NoProbe: noProbe}, func(world *sim.Config) { world.Wind.Mean = 0 })
			var tilt, moved float64
			r.fly(4*time.Second, func() {
				truth := r.vehicle.Truth()
				tilt, moved = max(tilt, truth.Attitude.Tilt()/flight.Degree), max(moved, r3.Norm(r3.Sub(truth.Position, r.setpoint.Position)))
			})
			if tilt > most || moved > 0.1 || r.status.Identified == noProbe || r.control.Estimates().Probing {
				t.Errorf("%v output, no probe %t: %.2f° and %.3f m, identified %t", output, noProbe, tilt, moved, r.status.Identified)
			}
		}
	}
}

func TestFindsTheSensorsFlaws(t *testing.T) {
	const age = 120 * time.Millisecond
	offset := r3.Vec{X: 0.04, Z: -0.06}
	var late float64
	control, result := estimated(t, scenario.Config{
		Scenario: brief("figure8", 12*time.Second), Controller: controller.Config{Airframe: x500(), Law: "indi"}, Seed: scenario.FirstSeed,
		Plant: func(world sim.Config) sim.Config {
			world.Flaws = sim.Flaws{IMUOffset: offset, AttitudeLag: 15 * time.Millisecond, Position: sim.PositionFlaws{Interval: 50 * time.Millisecond, Delay: age}}
			return world
		},
		Observe: func(tick *flight.Tick) {
			late = max(late, r3.Norm(r3.Sub(tick.State.Position, tick.Truth.Position)))
		},
	})
	s := control.Estimates()
	if math.Abs(s.PositionAge-age.Seconds()) > 0.01 || r3.Norm(r3.Sub(s.Lever, offset)) > 0.03 || float64(result.Position) > late/5 {
		t.Errorf("an age of %.3f s and an arm of %.3f; %.3f m off, with fixes up to %.2f m late", s.PositionAge, s.Lever, result.Position, late)
	}
}

func TestALateAttitudeCostsNextToNothing(t *testing.T) {
	var errors [2]scenario.Figure
	for i, lag := range []time.Duration{0, 20 * time.Millisecond} {
		errors[i] = flown(t, "attitude", scenario.Config{Plant: func(world sim.Config) sim.Config {
			world.Flaws.AttitudeLag, world.Flaws.GyroBias = lag, r3.Vec{X: 0.02}
			return world
		}}).TiltDeg
	}
	// Uncorrected, the lag would be worth 0.9°.
	if errors[1] > errors[0]+0.1 {
		t.Errorf("%.3f° on time, and %.3f° late", errors[0], errors[1])
	}
}

func TestVibrationAtMostDoublesTheMotorsActivity(t *testing.T) {
	for _, law := range []string{"indi-id", controller.DefaultLaw} {
		var activity [2]scenario.Figure
		for i, level := range []float64{0, 1} {
			activity[i] = flown(t, "attitude", scenario.Config{Controller: controller.Config{Law: law}, Plant: func(world sim.Config) sim.Config {
				world.Flaws.GyroVibration, world.Flaws.AccelVibration = r3.Scale(level, r3.Vec{X: 0.16, Y: 0.17, Z: 0.06}), r3.Scale(level, r3.Vec{X: 1.4, Y: 2, Z: 5.1})
				return world
			}}).Activity
		}
		if activity[1] > 2*activity[0] {
			t.Errorf("%s: %.1f rad/s, and %.1f with vibration", law, activity[0], activity[1])
		}
	}
}

func TestIdentifiesWhileAPilotFliesButNotFromGustsAlone(t *testing.T) {
	for stick, want := range map[float64]bool{0: false, 0.3: true} {
		t.Run(fmt.Sprint(stick), func(t *testing.T) {
			theirs := newRig(t, controller.Config{Law: "pd", Output: flight.BodyRates, NoProbe: true}, func(world *sim.Config) { world.Delay = 0 })
			guess := must(flight.Guess(x500().Rotors, flight.DefaultAutopilot()))
			ours := must(controller.New(controller.Config{Airframe: guess, Untold: true, Output: flight.BodyRates, NoProbe: true, RoundTrip: 10 * time.Millisecond}))
			random := rand.New(rand.NewPCG(1, 1))
			theirs.setpoint.Hold, theirs.setpoint.Attitude = flight.HoldHeight, flight.Level()
			var status flight.Status
			theirs.fly(12*time.Second, func() {
				if random.IntN(100) == 0 {
					theirs.setpoint.Attitude = flight.FromEuler(stick*(random.Float64()-0.5), stick*(random.Float64()-0.5), 0)
				}
				state := theirs.vehicle.Sense()
				state.Authority, state.Throttle, state.RateCommand = flight.Theirs, theirs.command.Throttle, theirs.command.Rate
				state.Valid |= flight.HasThrottle | flight.HasRateCommand
				_, status = ours.Step(state, flight.Setpoint{})
			})
			s := ours.Estimates()
			if miss := responseError(&s, &sim.Config{Airframe: x500()}, flight.BodyRates); status.Identified != want || want && miss > 0.25 {
				t.Errorf("identified %t, and %.0f%% off: %+v", status.Identified, 100*miss, s.Model)
			}
		})
	}
}

func TestWhatWasFoundFliesLikeTheVehicle(t *testing.T) {
	for _, output := range bothOutputs {
		cfg := scenario.FleetFlight(firstVehicle+1, brief("hover", 8*time.Second), controller.DefaultLaw, output)
		cfg.Controller.Untold = true
		control, _ := estimated(t, cfg)
		measured := responseError(new(control.Estimates()), cfg.Vehicle, output)
		found, ok := control.Found()
		cfg.Controller.Airframe, cfg.Controller.Untold = found, false
		s := must(controller.New(cfg.ControllerConfig())).Estimates()
		if miss := responseError(&s, cfg.Vehicle, output); !ok || miss > min(0.4, measured+0.1) {
			t.Errorf("%v output: found %t, and %.0f%% off, where the estimates were %.0f%%", output, ok, 100*miss, 100*measured)
		}
	}
}

// Behind a slew limit, full throttle for rotors that were only spinning up would leave these no torque.
func TestStoppedRotorsAreNotTakenForAHeavyVehicle(t *testing.T) {
	for _, n := range []uint64{1948, 2461, 2820} {
		cfg := scenario.FleetFlight(n, brief("hover", 3*time.Second), controller.DefaultLaw, flight.Torque)
		cfg.Controller.Untold = true
		cfg.Plant = func(world sim.Config) sim.Config {
			world.Start.Stopped = true
			return world
		}
		if _, result := estimated(t, cfg); result.Crashed {
			t.Errorf("vehicle %d: %v", n, result.Outcome)
		}
	}
}

func TestCatchesAnUnknownVehicleThatIsDropped(t *testing.T) {
	for n := uint64(firstVehicle); n < firstVehicle+8; n++ {
		cfg := scenario.FleetFlight(n, brief("hover", 6*time.Second), controller.DefaultLaw, flight.Torque)
		cfg.Controller.Untold, cfg.Scenario.Unscored = true, 5*time.Second
		cfg.Plant = func(world sim.Config) sim.Config {
			world.Start.Stopped = true
			return world
		}
		if _, result := estimated(t, cfg); result.Crashed || result.Position > 0.5 {
			t.Errorf("vehicle %d: %v, %.2f m off", n, result.Outcome, result.Position)
		}
	}
}

func TestItTrailsSwingsThatASlewLimitForbids(t *testing.T) {
	for _, n := range []uint64{5, 11} {
		s := brief("agile", 15*time.Second)
		ours := must(scenario.Fly(t.Context(), scenario.FleetFlight(n, s, controller.DefaultLaw, flight.BodyRates)))
		stock := must(scenario.Fly(t.Context(), scenario.FleetFlight(n, s, scenario.StockLaw, flight.BodyRates)))
		if s.Harmed(&ours, &stock) {
			t.Errorf("vehicle %d: %v, %.1f° off against %.1f°", n, ours.Outcome, ours.ErrorOn(s.ScoredOn), stock.ErrorOn(s.ScoredOn))
		}
	}
}

func TestAnUnknownVehicleIsCaughtFromStoppedRotors(t *testing.T) {
	const overAgile = 6112 // 40 g behind 28 ms: it rings until it is identified, so it may fade
	for why, vehicle := range map[string]uint64{
		"a slew limit holds its first torque for too long": 115, "it yaws three times as readily as the guess": 92,
		"its vibration passes for gain": 481, "a step in its collective leaves no torque": 1452,
		"it rings in yaw before that gain shows": overAgile,
	} {
		fades := 0
		for seed := range uint64(12) {
			cfg := scenario.FleetFlight(vehicle, brief("hover", 4*time.Second), controller.DefaultLaw, flight.Torque)
			cfg.Controller.Untold, cfg.Seed, cfg.Vehicle.Seed = true, seed+1, seed+1
			cfg.Plant = func(world sim.Config) sim.Config {
				world.Start.Stopped = true
				return world
			}
			r := must(scenario.Fly(t.Context(), cfg))
			if fades += r.Interventions; !r.Outcome.Completed() {
				t.Errorf("%s, seed %d: %v", why, seed+1, r.Outcome)
			}
		}
		if fades > 2 && vehicle != overAgile {
			t.Errorf("%s: %d fades in twelve falls", why, fades)
		}
	}
}

func TestTrailingAQuickSwingIsNoOscillation(t *testing.T) {
	const slewLimited = 224
	r := must(scenario.Fly(t.Context(), scenario.FleetFlight(slewLimited, brief("agile", 15*time.Second), controller.DefaultLaw, flight.BodyRates)))
	if !r.Outcome.Completed() || r.Interventions > 0 || r.AttitudeDeg < 5 {
		t.Errorf("%v after %d fades, %.1f° off", r.Outcome, r.Interventions, r.AttitudeDeg)
	}
}
