package hil_test

import (
	"fmt"
	"maps"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/sim/scenario"
)

// flyRealSITL flies a fresh PX4 from arming to landing, or as far as it gets.
func flyRealSITL(t *testing.T, cfg hil.Config, observe func(*flight.Tick)) outcome {
	t.Helper()
	result, err := hil.FlyFresh(t.Context(), px4test.Build(t), cfg, observe)
	return outcome{result, err}
}

func withLaw(cfg hil.Config, law string) hil.Config {
	cfg.Controller.Law = law
	return cfg
}

func withAirframe(t *testing.T, cfg hil.Config, nameOrPath string) hil.Config {
	t.Helper()
	var err error
	if cfg.Controller.Airframe, err = flight.LoadAirframe(nameOrPath); err != nil {
		t.Fatal(err)
	}
	return cfg
}

// clearlyBetter compares true errors with stock PX4's: in position where that is scored, and else in tilt.
func clearlyBetter(t *testing.T, ours, px4 hil.Result) {
	t.Helper()
	unit, got, theirs, most := " m", ours.TruePosition, px4.TruePosition, 0.2
	if math.IsNaN(float64(theirs)) {
		unit, got, theirs, most = "°", ours.TrueTiltDeg, px4.TrueTiltDeg, 0.1
	}
	if t.Logf("true error: %.3f%s, against stock PX4's %.3f%s", got, unit, theirs, unit); !(float64(got/theirs) <= most) {
		t.Errorf("that is over %g of it", most)
	}
}

func TestRealSITLRanksTheLaws(t *testing.T) {
	px4test.Build(t)
	for seed := uint64(101); seed <= 103; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			cfg := config(t, "attitude", "", 0)
			cfg.Seed = seed
			fly := func(law string) hil.Result { return flyRealSITL(t, withLaw(cfg, law), nil).completed(t) }
			clearlyBetter(t, fly(controller.DefaultLaw), fly(scenario.StockLaw))
		})
	}
}

func TestRealSITLBackflip(t *testing.T) {
	r := flyRealSITL(t, config(t, "backflip", controller.DefaultLaw, 0), nil).completed(t)
	t.Logf("turned %.0f°, lost %.2f m, ended %.2f m off", r.RotationDeg, r.HeightLost, r.FinalError)
}

// A PX4 that the user started flies as a hexacopter, keeps what the user set, and is a quadrotor again afterwards.
func TestRealSITLIsSetUpAndPutBack(t *testing.T) {
	px4 := px4test.SITL(t, px4test.Config{Params: map[string]float64{"CA_R0_SLEW": 0.125}, Minimal: true})
	link := open(t, px4.ControlURL(), mavlink.Options{})
	conn, err := hil.Accept(t.Context(), px4.SimulatorAddress(), hil.BootTimeout)
	if err != nil {
		t.Fatal(err)
	}
	f, err := hil.SITL(t.Context(), conn, link, withAirframe(t, config(t, "attitude", "pd", 6*time.Second), "hexa"))
	if err != nil {
		t.Fatal(err)
	}
	if slew := f.Controller.Airframe.Autopilot.Slew; slew != 0.125 {
		t.Errorf("the user's slew limit became %g s", slew)
	}
	var sixth float64
	r, err := f.Fly(t.Context(), func(tick *flight.Tick) { sixth = max(sixth, tick.Truth.Motors[5]) })
	defer f.Close()
	if (outcome{r, err}).completed(t); sixth < 0.3 {
		t.Errorf("the sixth motor reached %.2f", sixth)
	}
	// PX4 answers these with its clock stopped.
	after, err := link.Parameters(t.Context(), "CA_ROTOR_COUNT", "PWM_MAIN_FUNC6", "MPC_THR_HOVER")
	if want := map[string]float64{"CA_ROTOR_COUNT": 4, "PWM_MAIN_FUNC6": 0, "MPC_THR_HOVER": 0.5}; err != nil || !maps.Equal(after, want) {
		t.Errorf("afterwards PX4 has %v, error %v", after, err)
	}
}

// Drift is an error that the estimate cannot show, and motion capture leaves almost none.
func TestRealSITLSourcesOfPosition(t *testing.T) {
	px4test.Build(t)
	for source, want := range map[hil.Positioning]struct{ least, most float64 }{
		hil.MotionCapture: {0, 0.04}, hil.Satellite: {0, 0.08}, hil.Drifting: {0.1, 2},
	} {
		t.Run(string(source), func(t *testing.T) {
			cfg := config(t, "hover", "pid", 15*time.Second)
			cfg.Positioning = source
			var unseen float64 // m
			r := flyRealSITL(t, cfg, func(tick *flight.Tick) {
				if tick.Scored {
					unseen = max(unseen, r3.Norm(r3.Sub(tick.State.Position, tick.Truth.Position)))
				}
			}).completed(t)
			if t.Logf("the estimate was up to %.3f m off", unseen); unseen < want.least || unseen > want.most || r.PositionSource == "" {
				t.Errorf("want %g to %g m, from %q", want.least, want.most, r.PositionSource)
			}
		})
	}
}

// neverMuchWorse flies both laws, and holds ours to 1.2 times pd's error plus 0.05°.
func neverMuchWorse(t *testing.T, cfg hil.Config) {
	t.Helper()
	pd := flyRealSITL(t, withLaw(cfg, "pd"), nil).completed(t)
	if ours := flyRealSITL(t, withLaw(cfg, controller.DefaultLaw), nil).completed(t); ours.AttitudeDeg > 1.2*pd.AttitudeDeg+0.05 {
		t.Errorf("attitude error: %.3f° against pd's %.3f°", ours.AttitudeDeg, pd.AttitudeDeg)
	}
}

func rateGains(k float64) map[string]float64 {
	return map[string]float64{"MC_ROLLRATE_K": k, "MC_PITCHRATE_K": k, "MC_YAWRATE_K": k}
}

func TestRealSITLRateGains(t *testing.T) {
	px4test.Build(t)
	for _, k := range []float64{0.5, 2} {
		t.Run(fmt.Sprint(k), func(t *testing.T) {
			cfg := config(t, "attitude", "", 0)
			cfg.Parameters = rateGains(k)
			neverMuchWorse(t, cfg)
		})
	}
}

// hoveringAt gives an airframe the rotors to hover at a throttle, and returns
// the parameters that its builder would set: a thrust curve, rate gains that make up for the
// stronger rotors, and a least throttle on which PX4 can land in wind. MPC_THR_HOVER is left at its wrong default.
func hoveringAt(a *flight.Airframe, throttle float64) map[string]float64 {
	slope := 2 * a.HoverSpeed() * a.Rotors.MaxThrust // N per throttle, with no curve set
	a.Rotors.MaxThrust = a.Weight() / float64(a.Rotors.Count) / throttle
	params := rateGains(slope / a.Rotors.MaxThrust)
	params["THR_MDL_FAC"], params["MPC_THR_MIN"], params["MPC_THR_HOVER"] = a.Rotors.Curve, 0.04, 0.5
	a.Loop = flight.Loop{Delay: a.Loop.Delay}
	a.DeriveLoops()
	return params
}

// The stock x500 hovers at 0.77.
func TestRealSITLHoverThrottle(t *testing.T) {
	px4test.Build(t)
	for _, throttle := range []float64{0.13, 0.35} {
		t.Run(fmt.Sprint(throttle), func(t *testing.T) {
			cfg := config(t, "attitude", "", 0)
			cfg.Parameters = hoveringAt(&cfg.Controller.Airframe, throttle)
			neverMuchWorse(t, cfg)
		})
	}
}
