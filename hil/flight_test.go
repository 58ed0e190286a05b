package hil_test

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

func TestSITLRanksTheLaws(t *testing.T) {
	if testing.Short() {
		t.Skip("three whole flights")
	}
	results := map[string]hil.Result{}
	for _, law := range []string{"adaptive", "pd", scenario.StockLaw} {
		synctest.Test(t, func(t *testing.T) {
			autopilot, conn, link := sitlStandIn(t, standin.Config{ReadyAt: 6 * time.Second})
			results[law] = flySITL(t, conn, link, config(t, "attitude", law, 8*time.Second), nil).completed(t)
			if s := autopilot.Status(); s.Armed || s.Failsafes > 0 || s.BadSetpoints > 0 {
				t.Errorf("armed %t, %d failsafes, %d bad setpoints", s.Armed, s.Failsafes, s.BadSetpoints)
			}
		})
	}
	adaptive, pd, px4 := results["adaptive"], results["pd"], results[scenario.StockLaw]
	// The stand-in's estimator is too rough for the laws to differ much in tilt.
	if adaptive.AttitudeDeg > 1.2*pd.AttitudeDeg+0.05 || adaptive.TiltDeg > 0.1*px4.TiltDeg {
		t.Errorf("attitude error: adaptive %.3f°, pd %.3f°, px4 %.3f°", adaptive.AttitudeDeg, pd.AttitudeDeg, px4.AttitudeDeg)
	}
	if math.Abs(float64(px4.TrueTiltDeg-px4.TiltDeg)) > 1 || px4.TrueTiltDeg == px4.TiltDeg || !px4.Activity.Known() {
		t.Errorf("px4: tilt %.3f°, true tilt %.3f°, activity %.2f", px4.TiltDeg, px4.TrueTiltDeg, px4.Activity)
	}
}

// A controller that takes 25 steps' worth of time over some ticks must still
// see every sample, and have its answer flown in the next step.
func TestLockstepWaitsForTheController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var late int
		var scoring atomic.Bool
		_, conn, link := sitlStandIn(t, standin.Config{Script: func(v *standin.Vehicle) {
			if v.Mode == standin.Offboard && scoring.Load() && v.Time-v.LastSetpoint > hil.Step {
				late++
			}
		}})
		var last time.Duration
		var ticks, gaps int
		flySITL(t, conn, link, config(t, "level", "pd", 2*time.Second), func(tick *flight.Tick) {
			scoring.Store(tick.Scored)
			if tick.State.Authority == flight.Ours && tick.State.Time-last != hil.Step {
				gaps++
			}
			if last, ticks = tick.State.Time, ticks+1; ticks%10 == 0 {
				time.Sleep(25 * hil.Step)
			}
		}).completed(t)
		if gaps > 0 || late > 0 {
			t.Errorf("of %d ticks, %d followed a gap and %d were flown late", ticks, gaps, late)
		}
	})
}

func TestSpeedLimitsTheClockAndRateThinsTheTicks(t *testing.T) {
	if testing.Short() {
		t.Skip("a long flight")
	}
	synctest.Test(t, func(t *testing.T) {
		autopilot, conn, link := sitlStandIn(t, standin.Config{})
		cfg := config(t, "level", "pd", 2*time.Second)
		cfg.Speed, cfg.Controller.Period = 1.5, 12*time.Millisecond
		start := time.Now() // the bubble's clock, which computing does not move
		var scored int
		flySITL(t, conn, link, cfg, func(tick *flight.Tick) {
			if tick.Scored {
				scored++
			}
		}).completed(t)
		if speed := float64(autopilot.Status().Time) / float64(time.Since(start)); speed < 1.35 || speed > 1.52 {
			t.Errorf("it ran at %.2f times real time", speed)
		}
		if want := int((cfg.Scenario.Duration - cfg.Scenario.Unscored) / cfg.Controller.Period); scored < want-3 || scored > want+3 {
			t.Errorf("%d scored ticks, want %d", scored, want)
		}
	})
}

// However long PX4 takes to get ready, the scenario meets the gusts and the
// faults that it meets in the simulator alone.
func TestWindAndFaultsCountFromTheScenario(t *testing.T) {
	if testing.Short() {
		t.Skip("a long flight")
	}
	synctest.Test(t, func(t *testing.T) {
		const faultAt = 3 * time.Second
		cfg := config(t, "level", "pd", 4*time.Second)
		cfg.Scenario.Unscored = 0
		cfg.Scenario.Plant = func(c sim.Config) sim.Config {
			c.Faults = append(c.Faults, sim.Fault{At: faultAt, GyroBias: r3.Vec{Z: 0.1}})
			return c
		}
		alone, err := sim.New(cfg.Scenario.World(&cfg.Controller.Airframe, cfg.Seed))
		if err != nil {
			t.Fatal(err)
		}
		var windSlip float64
		var biasedAt time.Duration
		_, conn, link := sitlStandIn(t, standin.Config{ReadyAt: 7 * time.Second})
		flySITL(t, conn, link, cfg, func(tick *flight.Tick) {
			if !tick.Scored {
				return
			}
			windSlip = max(windSlip, r3.Norm(r3.Sub(tick.Truth.Wind, alone.Truth().Wind)))
			if biasedAt == 0 && tick.State.Rate.Z-tick.Truth.Rate.Z > 0.06 {
				biasedAt = alone.Time()
			}
			alone.Step(flight.Motors{})
		}).completed(t)
		if windSlip > 1e-9 || biasedAt != faultAt {
			t.Errorf("the wind differs by %.3g m/s, and the fault of %v came at %v", windSlip, faultAt, biasedAt)
		}
	})
}

func TestHITLFlies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, link := connect(t, standin.Config{HITL: true, Uptime: time.Hour, DataRate: 80000})
		r := flyHITL(t, link, config(t, "figure8", "adaptive", 7*time.Second)).completed(t)
		if r.Position > 0.3 || r.TrueTiltDeg > 5 || r.Simulator.Steps == 0 || r.Simulator.Missed > 0 {
			t.Errorf("position error %.2f m, true tilt error %.2f°; %v", r.Position, r.TrueTiltDeg, r.Simulator)
		}
	})
}

func TestSaysWhatToSetWhenMotorsDoNotTurn(t *testing.T) {
	for name, test := range map[string]struct {
		faults standin.Faults
		remedy string
	}{
		"no messages": {standin.Faults{NoActuators: true}, "MAV_n_RATE"},
		"only zeros":  {standin.Faults{ZeroActuators: true}, "HIL_ACT_FUNC1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				autopilot, link := connect(t, standin.Config{HITL: true, Faults: test.faults})
				got := flyHITL(t, link, config(t, "level", "pd", 0))
				if got.err == nil || !strings.Contains(got.err.Error(), test.remedy) {
					t.Errorf("the error does not name %s: %v", test.remedy, got.err)
				}
				if s := autopilot.Status(); s.Armed || s.Time > 25*time.Second {
					t.Errorf("at %v, armed is %t", s.Time, s.Armed)
				}
			})
		})
	}
}

func TestInterruptHandsBackInALiveWorld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		autopilot, conn, link := sitlStandIn(t, standin.Config{})
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		f, err := hil.SITL(ctx, conn, link, config(t, "attitude", "adaptive", 4*time.Second))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		r, err := f.Fly(ctx, func(tick *flight.Tick) {
			if tick.Scored {
				interrupt()
			}
		})
		if s := autopilot.Status(); err != nil || r.Outcome.Ending != flight.Interrupted || s.Mode != standin.Hold || s.Failsafes > 0 {
			t.Errorf("outcome %q, error %v; PX4 is in %v after %d failsafes", r.Outcome, err, s.Mode, s.Failsafes)
		}
	})
}

func TestSITLThatDiesEndsTheFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		autopilot, conn, link := sitlStandIn(t, standin.Config{})
		got := flySITL(t, conn, link, config(t, "level", "pd", 0), func(tick *flight.Tick) {
			if tick.Truth.Position.Z < -1 {
				autopilot.Close()
			}
		})
		if got.err == nil || !strings.Contains(got.Outcome.String(), "simulator") {
			t.Errorf("outcome %q, error %v", got.Outcome, got.err)
		}
	})
}

func TestValidateNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*hil.Config){
		"no scenario": func(c *hil.Config) { c.Scenario.Reference = nil },
		"period":      func(c *hil.Config) { c.Controller.Period = time.Millisecond },
		"stars":       func(c *hil.Config) { c.Positioning = "stars" },
		"finite":      func(c *hil.Config) { c.Parameters = map[string]float64{"CA_R0_SLEW": math.Inf(1)} },
		"speed":       func(c *hil.Config) { c.Speed = math.NaN() },
	} {
		cfg := config(t, "level", "pd", 0)
		spoil(&cfg)
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestSITLThatSendsNoSampleEndsTheFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		autopilot, conn, link := sitlStandIn(t, standin.Config{})
		got := flySITL(t, conn, link, config(t, "level", "pd", 0), func(tick *flight.Tick) {
			if tick.Truth.Position.Z < -1 {
				autopilot.Do(func(v *standin.Vehicle) { v.Faults.Silent = true })
			}
		})
		if got.err == nil || got.Outcome.Ending != flight.Failed || !strings.Contains(got.Outcome.String(), "has sent no sample") {
			t.Errorf("outcome %q, error %v", got.Outcome, got.err)
		}
	})
}
