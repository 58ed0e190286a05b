package controller_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// witnessed is a flight, with each cause that its law yielded to, in turn.
type witnessed struct {
	scenario.Result
	yields []flight.Yield
	last   flight.Tick
}

// witness flies a scenario on the x500, or on whatever change makes of it.
func witness(t *testing.T, s scenario.Scenario, name string, output flight.Output, change func(sim.Config) sim.Config) (w witnessed) {
	t.Helper()
	cfg := scenario.Config{Scenario: s, Controller: controller.Config{Airframe: x500(), Law: name, Output: output}, Seed: scenario.FirstSeed, Plant: change}
	cfg.Observe = func(tick *flight.Tick) {
		if cause := tick.Status.Yield; cause != w.last.Status.Yield && cause != flight.NotYielding {
			w.yields = append(w.yields, cause)
		}
		w.last = *tick
	}
	w.Result = must(scenario.Fly(t.Context(), cfg))
	return w
}

func besideStock(t *testing.T, s scenario.Scenario, change func(sim.Config) sim.Config, check func(t *testing.T, ours, stock *witnessed)) {
	stock := witness(t, s, scenario.StockLaw, flight.BodyRates, change)
	for _, output := range bothOutputs {
		t.Run(fmt.Sprint(output), func(t *testing.T) { check(t, new(witness(t, s, controller.DefaultLaw, output, change)), &stock) })
	}
}

func TestItLeansOnAWallAsPX4DoesAndStiffensOnceItHasGone(t *testing.T) {
	for _, wind := range []float64{0, 5} {
		besideStock(t, must(scenario.Named("wall")).WithWind(wind), nil, func(t *testing.T, ours, stock *witnessed) {
			left := r3.Norm(r3.Sub(ours.last.Truth.Position, ours.last.Setpoint.Position))
			if !ours.Outcome.Completed() || !slices.Equal(ours.yields, []flight.Yield{flight.Contact}) || ours.Interventions > 0 ||
				ours.MaxTiltDeg > stock.MaxTiltDeg+10 || ours.Contact > 1.5*stock.Contact || ours.last.Status.Gains.Yield != 1 || left > 0.05 {
				t.Errorf("in %g m/s: %v, %v; %.0f° and %.1f N, against %.0f° and %.1f N; %.2f m off at the end",
					wind, ours.Outcome, ours.yields, ours.MaxTiltDeg, ours.Contact, stock.MaxTiltDeg, stock.Contact, left)
			}
		})
	}
}

func TestAWallThatComesAtOnceIsNotTakenForTheWind(t *testing.T) {
	besideStock(t, brief("hover", 10*time.Second).WithWind(0), func(world sim.Config) sim.Config {
		world.Walls = []sim.Wall{{Approach: sim.Approach{Clearance: -0.3, At: 1300 * time.Millisecond}, Friction: sim.UsualFriction}}
		return world
	}, func(t *testing.T, ours, stock *witnessed) {
		if !ours.Outcome.Completed() || ours.MaxTiltDeg > stock.MaxTiltDeg+15 {
			t.Errorf("%v, at %.0f° against %.0f°", ours.Outcome, ours.MaxTiltDeg, stock.MaxTiltDeg)
		}
	})
}

func TestAWallThatIsGrazedAtSpeedIsNoticed(t *testing.T) {
	besideStock(t, scenario.Following("room", trajectory.RoomLap(), 18*time.Second).WithWind(4), func(world sim.Config) sim.Config {
		world.Walls = []sim.Wall{{Approach: sim.Approach{Clearance: 2.7}, Friction: sim.UsualFriction}}
		return world
	}, func(t *testing.T, ours, stock *witnessed) {
		if !ours.Outcome.Completed() || !slices.Contains(ours.yields, flight.Contact) || ours.MaxTiltDeg > stock.MaxTiltDeg+10 {
			t.Errorf("%v, %v; %.0f° against %.0f°", ours.Outcome, ours.yields, ours.MaxTiltDeg, stock.MaxTiltDeg)
		}
	})
}

func TestGainsStayLowUntilTheErrorOfAContactHasClosed(t *testing.T) {
	cfg := scenario.Config{Scenario: brief("hover", 12*time.Second).WithWind(0), Controller: controller.Config{Airframe: x500(), Output: flight.BodyRates}}
	cfg.Plant = func(world sim.Config) sim.Config {
		world.Outside = func(now time.Duration) (force, torque r3.Vec) {
			if now > 6*time.Second {
				force.X = 4 * world.Airframe.Mass
			}
			return force, torque
		}
		return world
	}
	far := 0
	cfg.Observe = func(tick *flight.Tick) {
		if off := tick.Truth.Position.X - tick.Setpoint.Position.X; off > 0.5 && tick.Status.Yield == flight.NotYielding {
			if far++; tick.Status.Gains.Yield > 0.2 {
				t.Fatalf("%.2f m off, it flies %.2f of its own gains", off, tick.Status.Gains.Yield)
			}
		}
	}
	if r := must(scenario.Fly(t.Context(), cfg)); far == 0 || !r.Outcome.Completed() {
		t.Errorf("%v, with %d ticks far off after the contact", r.Outcome, far)
	}
}

func TestItDampsALoadAsPX4DoesAndHoldsItsPlaceBetter(t *testing.T) {
	for name, load := range map[string]sim.Load{
		"a long rope":  {Mass: 0.8, Length: 2, Hook: sim.UsualHook},
		"a short rope": {Mass: 0.8, Length: 0.3, Hook: sim.UsualHook},
		"a liquid":     {Mass: 0.5, Length: sim.SloshLength(1.5), Damping: sim.SloshDamping, Liquid: true},
	} {
		t.Run(name, func(t *testing.T) {
			load.Kick, load.KickAt = 25*flight.Degree, 8*time.Second
			besideStock(t, brief("hover", 26*time.Second).WithWind(4), func(world sim.Config) sim.Config {
				world.Airframe.Mass, world.Loads = world.Airframe.Mass-load.Mass/2, []sim.Load{load}
				return world
			}, func(t *testing.T, ours, stock *witnessed) {
				// A quick swing may have died before it is heard.
				if !ours.Outcome.Completed() || load.Length > 1 && !slices.Contains(ours.yields, flight.Load) || ours.SwingDeg > stock.SwingDeg+2 || ours.Position > stock.Position {
					t.Errorf("%v, %v; a swing of %.1f° and %.2f m off, against %.1f° and %.2f m", ours.Outcome, ours.yields, ours.SwingDeg, ours.Position, stock.SwingDeg, stock.Position)
				}
			})
		})
	}
}

func TestASoftAttitudeLoopDoesNotPumpALoad(t *testing.T) {
	// 193 has slow motors behind a long delay, so the rope tilts it by a third of its own angle.
	// The others fail unless the attitude loop's integral is kept slower than the swing.
	for _, vehicle := range []uint64{193, 293, 314} {
		r := must(scenario.Fly(t.Context(), scenario.FleetFlight(vehicle, must(scenario.Named("slung")), controller.DefaultLaw, flight.Torque)))
		if r.Failed() {
			t.Errorf("vehicle %d: %v, with a swing of %.0f°", vehicle, r.Outcome, r.SwingDeg)
		}
	}
}

func TestItDoesNotReturnToGainsThatHaveRung(t *testing.T) {
	hot := &meddler{spoil: func(g *law.Gains) {
		g.Axes[0].Attitude, g.Axes[0].Rate, g.Axes[0].Accel, g.Axes[0].Cutoff = 1500, 160, 0, 150
	}}
	r := newRig(t, controller.Config{Law: "hot", Output: flight.BodyRates, NewLaw: func(controller.Config) (controller.Law, error) { return hot, nil }}, nil)
	fades, before := 0, flight.Active
	r.fly(30*time.Second, func() {
		if r.status.Supervision == flight.Fading && before != flight.Fading {
			fades++
		}
		before = r.status.Supervision
	})
	if s := r.status; fades != 1 || s.Supervision != flight.Active || s.Yield != flight.Resonance || s.Gains.Resonance > 0.5 || s.Failure != flight.NoReason {
		t.Errorf("after %d fades it is %v and %v, on %+v", fades, s.Supervision, s.Yield, s.Gains)
	}
}

func TestGustsAndJetsAreNoLoad(t *testing.T) {
	for _, name := range []string{"hover", "figure8", "tunnel", "fan-wander"} {
		if w := witness(t, brief(name, 30*time.Second), controller.DefaultLaw, flight.BodyRates, nil); len(w.yields) > 0 {
			t.Errorf("%s: %v", name, w.yields)
		}
	}
}

func TestASwingThatGrowsSlowlyIsHarmAndTheFlightIsNotCompleted(t *testing.T) {
	cfg := scenario.Config{Scenario: brief("hover", 50*time.Second).WithWind(0), Controller: controller.Config{Airframe: x500(), Law: "indi"}, Seed: scenario.FirstSeed}
	cfg.Plant = func(world sim.Config) sim.Config {
		world.Outside = func(now time.Duration) (force, torque r3.Vec) {
			return r3.Vec{X: 0.4 * math.Exp(0.05*now.Seconds()) * math.Sin(3.5*now.Seconds())}, torque
		}
		return world
	}
	if r := must(scenario.Fly(t.Context(), cfg)); r.Outcome != flight.Missed.Because(flight.LastingOscillation.String()) || r.Interventions == 0 {
		t.Errorf("%v, after %d fades", r.Outcome, r.Interventions)
	}
}

func TestEveryLoopKeepsItsMargin(t *testing.T) {
	for n := uint64(firstVehicle); n < firstVehicle+3; n++ {
		for _, name := range []string{"level", "hover"} {
			_, margins, err := scenario.Measure(t.Context(), scenario.FleetFlight(n, brief(name, 18*time.Second), controller.DefaultLaw, flight.BodyRates))
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range margins {
				if !m.Sound() || m.Peak < 1.2 {
					t.Errorf("vehicle %d, %s: a peak of %.2f at %.0f rad/s", n, m.Loop, m.Peak, m.PeakAt)
				}
			}
		}
	}
}
