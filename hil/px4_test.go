package hil_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/px4test"
	"github.com/flightctl/flightctl/mavlink"
)

// flyRealSITL flies a fresh PX4 with airframe 10016, from arming to landing.
func flyRealSITL(t *testing.T, cfg hil.Config, params map[string]float64) (result hil.Result) {
	t.Helper()
	if !t.Run(cfg.Controller.Law, func(t *testing.T) {
		px4 := px4test.SITL(t, px4test.Config{Params: params})
		link := open(t, px4.ControlURL(), mavlink.Options{})
		listener, err := net.Listen("tcp", px4.SimulatorAddress())
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		defer time.AfterFunc(time.Minute, func() { _ = listener.Close() }).Stop()
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		result = flySITL(t, conn, link, cfg, nil).completed(t)
	}) {
		t.FailNow()
	}
	if result.Outcome.Ending == flight.NotFlown {
		t.Skip("it was not flown")
	}
	return result
}

func TestRealSITLAttitudeInTenWinds(t *testing.T) {
	for seed := uint64(101); seed <= 110; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			fly := func(law string) hil.Result {
				cfg := config(t, "attitude", law, 0)
				cfg.Seed = seed
				return flyRealSITL(t, cfg, nil)
			}
			adaptive, pd, px4 := fly("adaptive"), fly("pd"), fly(hil.PX4Law)
			if adaptive.TiltDeg > 0.5*pd.TiltDeg || adaptive.TiltDeg > 0.1*px4.TiltDeg {
				t.Errorf("tilt error: adaptive %.3f°, pd %.3f°, px4 %.3f°", adaptive.TiltDeg, pd.TiltDeg, px4.TiltDeg)
			}
			if adaptive.YawDeg > pd.YawDeg {
				t.Errorf("yaw error: adaptive %.3f°, pd %.3f°", adaptive.YawDeg, pd.YawDeg)
			}
		})
	}
}

func TestRealSITLBackflip(t *testing.T) {
	r := flyRealSITL(t, config(t, "backflip", "adaptive", 0), nil)
	t.Logf("turned %.0f°, lost %.2f m, ended %.2f m off", r.RotationDeg, r.HeightLost, r.FinalError)
}

// neverMuchWorse flies both laws, and holds adaptive to 1.2 times pd's error plus 0.05°.
func neverMuchWorse(t *testing.T, cfg hil.Config, fly func(hil.Config) hil.Result) {
	t.Helper()
	cfg.Controller.Law = "pd"
	pd := fly(cfg)
	cfg.Controller.Law = "adaptive"
	if adaptive := fly(cfg); adaptive.AttitudeDeg > 1.2*pd.AttitudeDeg+0.05 {
		t.Errorf("attitude error: adaptive %.3f°, pd %.3f°", adaptive.AttitudeDeg, pd.AttitudeDeg)
	}
}

func rateGains(k float64) map[string]float64 {
	return map[string]float64{"MC_ROLLRATE_K": k, "MC_PITCHRATE_K": k, "MC_YAWRATE_K": k}
}

func TestRealSITLRateGains(t *testing.T) {
	for _, k := range []float64{0.5, 2} {
		t.Run(fmt.Sprint(k), func(t *testing.T) {
			neverMuchWorse(t, config(t, "attitude", "", 0), func(cfg hil.Config) hil.Result { return flyRealSITL(t, cfg, rateGains(k)) })
		})
	}
}

// hoveringAt gives an airframe the rotors to hover at a throttle, and returns
// the parameters that its builder would set: a thrust curve, and rate gains that
// make up for the stronger rotors. MPC_THR_HOVER is left at its wrong default.
func hoveringAt(a *flight.Airframe, throttle float64) map[string]float64 {
	slope := 2 * a.Rotors.Speed(a.Weight()/4) * a.Rotors.MaxThrust // N per throttle, with no curve set
	a.Rotors.MaxThrust = a.Weight() / 4 / throttle
	params := rateGains(slope / a.Rotors.MaxThrust)
	params["THR_MDL_FAC"] = a.Rotors.Curve
	a.Loop.RateGain, a.Loop.RateLag = a.DefaultRateLoop()
	return params
}

// The stock x500 hovers at 0.77.
func TestRealSITLHoverThrottle(t *testing.T) {
	for _, throttle := range []float64{0.13, 0.35} {
		t.Run(fmt.Sprint(throttle), func(t *testing.T) {
			cfg := config(t, "attitude", "", 0)
			params := hoveringAt(&cfg.Controller.Airframe, throttle)
			neverMuchWorse(t, cfg, func(cfg hil.Config) hil.Result { return flyRealSITL(t, cfg, params) })
		})
	}
}
