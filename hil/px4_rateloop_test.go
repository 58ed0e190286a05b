package hil_test

import (
	"math"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/sim"
)

// racing is how PX4's airframe 4050 sets up a five-inch quadrotor.
func racing(a *flight.Autopilot) {
	a.RateP, a.RateI, a.RateD = flight.Axes{0.08, 0.08, 0.2}, flight.Axes{0.25, 0.2, 0.1}, flight.Axes{0.001, 0.001, 0}
	a.GyroCutoff, a.DerivativeCutoff, a.ThrustCurve = 90, 50, 0.3
}

// The simulator's rate loop is given the setpoints and the gyro that real PX4 had in
// a flight, and must ask the same of the motors.
func TestRealSITLRateLoopIsAsModelled(t *testing.T) {
	px4test.Build(t)
	for name, c := range map[string]struct {
		airframe string
		tune     func(*flight.Autopilot)
	}{
		"x500":           {"x500", func(*flight.Autopilot) {}},
		"slew and curve": {"x500", func(a *flight.Autopilot) { a.Slew, a.ThrustCurve = 0.5, 0.7 }},
		"low cut-offs":   {"x500", func(a *flight.Autopilot) { a.GyroCutoff, a.DerivativeCutoff, a.RateFF[0] = 25, 10, 0.02 }},
		"hexa":           {"hexa", func(*flight.Autopilot) {}},
		"lifter":         {"testdata/lifter.toml", func(*flight.Autopilot) {}},
		"five-inch":      {"testdata/five_inch.toml", racing},
	} {
		t.Run(name, func(t *testing.T) {
			// Brisk swings, since a gentle flight hardly moves the motors.
			cfg := withAirframe(t, config(t, "agile", "pd", 8*time.Second), c.airframe)
			a := &cfg.Controller.Airframe
			a.Autopilot = flight.DefaultAutopilot()
			c.tune(&a.Autopilot)
			// With next to no noise, the true rate is what the gyro read. With less, PX4 calls a resting gyro stale.
			cfg.Plant = func(world sim.Config) sim.Config {
				world.Noise = new(sim.BenchmarkNoise())
				world.Noise.Gyro = 0.0007
				return world
			}
			f, err := hil.Launch(t.Context(), px4test.Build(t), cfg)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			var ticks []flight.Tick
			if _, err := f.Fly(t.Context(), func(tick *flight.Tick) {
				if tick.State.Authority == flight.Ours && !tick.Truth.Grounded && tick.State.Airborne {
					ticks = append(ticks, *tick)
				}
			}); err != nil {
				t.Fatal(err)
			}
			model := sim.RateLoopConfig{Rotors: a.Rotors, Autopilot: f.Controller.Airframe.Autopilot}
			miss := modelMiss(t, model, ticks)
			// The same check must tell a wrong model from the right one.
			model.GainScale = flight.Axes{1.3, 1.3, 1.3}
			wrong := modelMiss(t, model, ticks)
			if t.Logf("the model misses by %.3f, and by %.3f with gains 30%% high", miss, wrong); miss > 0.1 || wrong < 1.5*miss {
				t.Fail()
			}
		})
	}
}

// modelMiss returns the model's RMS error in how the motors differ from each other,
// over the RMS of that. It compares changes over a short span, since an integrator
// that is not in the loop drifts with the least bias.
func modelMiss(t *testing.T, cfg sim.RateLoopConfig, ticks []flight.Tick) float64 {
	t.Helper()
	const settling, span = 250, 25 // steps
	loop, err := sim.NewRateLoop(cfg)
	if err != nil || len(ticks) < 3*settling {
		t.Fatalf("%d ticks in the air, error %v", len(ticks), err)
	}
	var modelled, flown []flight.Motors
	// A command is obeyed at the next sample, and the truth shows that at the one after.
	for i := range ticks[2:] {
		command := &ticks[i].Command
		modelled = append(modelled, loop.Step(command.Rate, command.Throttle, ticks[i+1].Truth.Rate, false))
		flown = append(flown, ticks[i+2].Truth.Motors)
	}
	var miss, size float64
	for i := settling; i < len(flown); i++ {
		for motor := 1; motor < cfg.Rotors.Count; motor++ {
			change := func(m []flight.Motors) float64 { return m[i][motor] - m[i][0] - m[i-span][motor] + m[i-span][0] }
			off := change(modelled) - change(flown)
			miss, size = miss+off*off, size+change(flown)*change(flown)
		}
	}
	return math.Sqrt(miss / size)
}
