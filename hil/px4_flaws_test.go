package hil_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/sim/scenario"
)

// staysSteady holds our law to a peak tilt within 10° of the steadiest rival's, with no
// hand-back, wherever PX4's own loops can fly.
func staysSteady(t *testing.T, vehicle func(hil.Config) hil.Config) {
	t.Helper()
	const marginDeg = 10
	for _, name := range []string{"hover", "attitude"} {
		t.Run(name, func(t *testing.T) {
			cfg, leastTilt := vehicle(config(t, name, "", 0)), math.Inf(1)
			for _, law := range []string{scenario.StockLaw, "pd", "indi"} {
				rival := flyRealSITL(t, withLaw(cfg, law), nil)
				t.Logf("%s: %v, peak tilt %.1f°", law, rival.Outcome, rival.MaxTiltDeg)
				switch {
				case rival.Outcome.Completed():
					leastTilt = min(leastTilt, float64(rival.MaxTiltDeg))
				case law == scenario.StockLaw && rival.err == nil:
					t.Skip("PX4's own loops cannot fly it")
				}
			}
			ours := flyRealSITL(t, withLaw(cfg, controller.DefaultLaw), nil).completed(t)
			if t.Logf("%s: peak tilt %.1f°", ours.Law, ours.MaxTiltDeg); float64(ours.MaxTiltDeg) > leastTilt+marginDeg {
				t.Errorf("the steadiest rival's was %.1f°", leastTilt)
			}
		})
	}
}

func TestRealSITLSlewLimits(t *testing.T) {
	px4test.Build(t)
	for _, slew := range []float64{0.1, 0.3, 0.5, 1} {
		t.Run(fmt.Sprint(slew), func(t *testing.T) {
			staysSteady(t, func(cfg hil.Config) hil.Config {
				cfg.Controller.Airframe.Autopilot = cfg.Controller.Airframe.Autopilot.OrDefault()
				cfg.Controller.Airframe.Autopilot.Slew = slew
				return cfg
			})
		})
	}
}

func TestRealSITLLifter(t *testing.T) {
	px4test.Build(t)
	staysSteady(t, func(cfg hil.Config) hil.Config { return withAirframe(t, cfg, "testdata/lifter.toml") })
}
