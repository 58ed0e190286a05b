package hil_test

import (
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

func TestSITLIsSetUpForTheVehicleAndPutBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := map[string]float64{"CA_ROTOR_COUNT": 4, "MC_ROLLRATE_K": 1.25, "CA_R5_SLEW": 0, "MC_YAW_P": 2.5, "MPC_THR_HOVER": 0.5}
		_, conn, link := sitlStandIn(t, standin.Config{Params: before})
		cfg := withAirframe(t, config(t, "level", "pd", time.Second), "hexa")
		cfg.Parameters = map[string]float64{"MC_YAW_P": 3}
		cfg.Plant = func(world sim.Config) sim.Config {
			world.Flaws.Slew = 125 * time.Millisecond
			return world
		}
		f, err := hil.SITL(t.Context(), conn, link, cfg)
		if err != nil {
			t.Fatal(err)
		}
		read := func() map[string]float64 {
			values, err := link.Parameters(t.Context(), "CA_ROTOR_COUNT", "MC_ROLLRATE_K", "CA_R5_SLEW", "MC_YAW_P", "MPC_THR_HOVER")
			if err != nil {
				t.Error(err)
			}
			return values
		}
		hover := float64(float32(cfg.Controller.Airframe.HoverSpeed()))
		want := map[string]float64{"CA_ROTOR_COUNT": 6, "MC_ROLLRATE_K": 1.25, "CA_R5_SLEW": 0.125, "MC_YAW_P": 3, "MPC_THR_HOVER": hover}
		if got := read(); !maps.Equal(got, want) {
			t.Errorf("for the flight PX4 has %v, want %v", got, want)
		}
		var sixth float64
		r, err := f.Fly(t.Context(), func(tick *flight.Tick) { sixth = max(sixth, tick.Truth.Motors[5]) })
		defer f.Close()
		if (outcome{r, err}).completed(t); sixth < hover {
			t.Errorf("the sixth motor reached %.2f", sixth)
		}
		if got := read(); !maps.Equal(got, before) {
			t.Errorf("afterwards PX4 has %v, want %v", got, before)
		}
	})
}

func TestParametersThatCannotBeSetAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		board bool
		spoil func(*testing.T, *hil.Config)
	}{
		"CA_ROTOR_COUNT=6": {true, func(t *testing.T, c *hil.Config) { *c = withAirframe(t, *c, "hexa") }},
		"MPC_XY_P=1.8":     {true, func(_ *testing.T, c *hil.Config) { c.Controller.Law = scenario.RaisedLaw }},
		"NO_SUCH":          {false, func(_ *testing.T, c *hil.Config) { c.Parameters = map[string]float64{"NO_SUCH": 1} }},
		"other rotors":     {false, func(t *testing.T, c *hil.Config) { *c = withAirframe(t, *c, "hexa"); c.KeepParameters = true }},
	} {
		synctest.Test(t, func(t *testing.T) {
			cfg := config(t, "level", "pd", 0)
			c.spoil(t, &cfg)
			var autopilot *standin.Autopilot
			var got outcome
			if c.board {
				board, link := connect(t, standin.Config{HITL: true})
				autopilot, got = board, flyHITL(t, link, cfg)
			} else {
				sitl, conn, link := sitlStandIn(t, standin.Config{})
				autopilot, got = sitl, flySITL(t, conn, link, cfg, nil)
			}
			if untouched(t, autopilot); got.err == nil || !strings.Contains(got.err.Error(), want) {
				t.Errorf("want an error with %q, got %v", want, got.err)
			}
		})
	}
}

// The link's delay is the vehicle's, and the law learns of it as it would in flight.
// Drift moves the vehicle while the estimate shows it on its setpoint.
func TestFlawsOfTheLinkAndThePosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 20 * time.Millisecond
		_, conn, link := sitlStandIn(t, standin.Config{})
		cfg := config(t, "hover", "pid", 6*time.Second)
		cfg.Scenario, cfg.Positioning = cfg.Scenario.WithWind(0), hil.Drifting
		cfg.Plant = func(world sim.Config) sim.Config {
			world.Delay, world.Flaws.Link.Loss = delay, 0.01
			return world
		}
		f, err := hil.SITL(t.Context(), conn, link, cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if trip := f.Controller.RoundTrip; (trip - delay).Abs() > hil.Step {
			t.Errorf("the round trip is %v", trip)
		}
		r, err := f.Fly(t.Context(), nil)
		if (outcome{r, err}).completed(t); r.TruePosition < 3*r.Position || r.PositionSource != "drifting satellite" {
			t.Errorf("the position was by %s", r.PositionSource)
		}
	})
}
