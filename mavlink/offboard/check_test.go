package offboard_test

import (
	"context"
	"maps"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// checked runs test on the report of a stand-in, and on a way to check it again.
func checked(t *testing.T, cfg standin.Config, baud int, test func(r offboard.Report, v *px4.Vehicle, again func() offboard.Report)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cable := standin.NewCable()
		autopilot := standin.Start(t, cfg, cable)
		v, err := px4.Connect(t.Context(), "stand-in", mavlink.Options{Dial: cable.Dial, Baud: baud})
		if err != nil {
			t.Fatal(err)
		}
		defer v.Close()
		check := func() offboard.Report {
			r, err := offboard.Check(t.Context(), v, offboard.Needs{Period: flight.DefaultPeriod, Timeout: 3 * time.Second, Ready: true})
			if err != nil {
				t.Fatal(err)
			}
			return r
		}
		test(check(), v, check)
		if autopilot.Status().Companion {
			t.Error("PX4 will report the loss of its mission computer")
		}
	})
}

// board is a real vehicle with every safety net, but for changes.
func board(changes map[string]float64) standin.Config {
	params := map[string]float64{"COM_OF_LOSS_T": 0.15, "COM_OBL_RC_ACT": 5, "RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2}
	maps.Copy(params, changes)
	return standin.Config{Board: true, Params: params}
}

func complaints(r *offboard.Report) (text string) {
	for _, f := range r.Findings {
		if f.Verdict != offboard.OK {
			text += string(f.Verdict) + ": " + f.String() + "\n"
		}
	}
	return text
}

func TestMissingNetsAreNoGosThatCanBeFixed(t *testing.T) {
	for want, changes := range map[string]map[string]float64{
		"for 1 s":                 {"COM_OF_LOSS_T": 1},
		"after only 0.01 s":       {"COM_OF_LOSS_T": 0.01},
		"stops the motors":        {"COM_OBL_RC_ACT": 7},
		"motors in the air":       {"COM_OBL_RC_ACT": 6},
		"stick drives the motors": {"COM_OBL_RC_ACT": 2},
		"no mode switch":          {"RC_MAP_FLTMODE": 0},
		"switch is set up":        {"COM_FLTMODE1": 7},
		"ignores all manual":      {"COM_RC_IN_MODE": 4},
		"discards every setpoint": {"MAV_FWDEXTSP": 0},
	} {
		t.Run(want, func(t *testing.T) {
			checked(t, board(changes), 0, func(r offboard.Report, v *px4.Vehicle, again func() offboard.Report) {
				if err := r.Err(); err == nil || !strings.Contains(err.Error(), want) || len(r.Fixes()) != 1 {
					t.Errorf("got %v, with the fixes %v", err, r.Fixes())
				}
				if err := v.SetParameters(context.Background(), r.Fixes()); err != nil {
					t.Fatal(err)
				}
				r = again()
				if complaints(&r) != "" {
					t.Errorf("after the fix:\n%s", complaints(&r))
				}
			})
		})
	}
}

func TestVerdicts(t *testing.T) {
	with := func(change func(*standin.Config)) standin.Config {
		cfg := board(nil)
		change(&cfg)
		return cfg
	}
	for name, c := range map[string]struct {
		cfg  standin.Config
		want string // among the complaints; there must be none if it is empty
	}{
		"healthy":          {board(nil), ""},
		"still starting":   {with(func(c *standin.Config) { c.StartedAt = 4 * time.Second }), ""},
		"starting late":    {with(func(c *standin.Config) { c.Uptime, c.StartedAt = 30*time.Second, 34*time.Second }), ""},
		"slow estimator":   {board(map[string]float64{"IMU_INTEG_RATE": 125}), ""},
		"indoors, in Hold": {with(func(c *standin.Config) { c.Indoors = true }), ""},
		"v1.14, routed":    {with(func(c *standin.Config) { c.Release, c.Faults.Routed = 14, true }), ""},
		"indoors, failing": {with(func(c *standin.Config) { c.Indoors, c.Faults.Preflight = true, "low battery" }), "low battery"},
		"no transmitter":   {with(func(c *standin.Config) { c.Faults.NoPilot = true }), "no-go: PX4 hears no transmitter"},
		"too old":          {with(func(c *standin.Config) { c.Release = 13 }), "no-go: this is PX4 1.13.0: flightctl supports"},
		"too new":          {with(func(c *standin.Config) { c.Release = 18 }), "no-go: this is PX4 1.18.0"},
		"upside down":      {with(func(c *standin.Config) { c.Faults.Overturned = true }), "no-go: the vehicle lies upside down"},
		"killed":           {with(func(c *standin.Config) { c.Script = func(v *standin.Vehicle) { v.Kill = true } }), "no-go: PX4 has its motors cut"},
		"stock simulation": {standin.Config{Faults: standin.Faults{NoPilot: true}}, "warning: PX4 hears no transmitter"},
		"stock board":      {standin.Config{Board: true}, "no-go: if the link fails"},
	} {
		t.Run(name, func(t *testing.T) {
			checked(t, c.cfg, 0, func(r offboard.Report, _ *px4.Vehicle, _ func() offboard.Report) {
				got := complaints(&r)
				if !strings.Contains(got, c.want) || c.want == "" && got != "" || strings.HasPrefix(c.want, "warning") && r.Err() != nil {
					t.Errorf("got:\n%s", got)
				}
			})
		})
	}
}

func TestCappedPortIsNamed(t *testing.T) {
	cfg := board(map[string]float64{"MAV_1_CONFIG": 102, "MAV_1_RATE": 1200})
	cfg.DataRate = 1200
	checked(t, cfg, 921600, func(r offboard.Report, _ *px4.Vehicle, _ func() offboard.Report) {
		if fixes := r.Fixes(); r.Err() == nil || len(fixes) != 1 || fixes["MAV_1_RATE"] < 50000 {
			t.Errorf("got %v, with the fixes %v", r.Err(), fixes)
		}
	})
}

func TestReadsTheLoopsAndTheRotors(t *testing.T) {
	cfg := standin.Config{Release: 15, Params: map[string]float64{"MC_ROLLRATE_D": 0.001, "CA_R4_SLEW": 0.5}, Faults: standin.Faults{Loss: 0.2}}
	var err error
	if cfg.Airframe, err = flight.BuiltIn("hexa"); err != nil {
		t.Fatal(err)
	}
	checked(t, cfg, 0, func(r offboard.Report, _ *px4.Vehicle, _ func() offboard.Report) {
		a := r.Autopilot()
		if math.Abs(a.RateD[0]-0.001) > 1e-9 || a.Slew != 0.5 || a.YawCutoff != 0 || r.Type() != "hexarotor" || r.Rotors.Spins != cfg.Airframe.Rotors.Spins {
			t.Errorf("read a %s with %+v and %+v", r.Type(), a, r.Rotors)
		}
	})
}

func TestAPortThatCostsOthersTheirStreamsIsNamed(t *testing.T) {
	cfg := board(map[string]float64{"MAV_1_CONFIG": 102})
	cfg.DataRate = 46080
	checked(t, cfg, 921600, func(r offboard.Report, _ *px4.Vehicle, _ func() offboard.Report) {
		if text := complaints(&r); !strings.Contains(text, "other streams are slowed") || r.Fixes()["MAV_1_RATE"] != 78336 {
			t.Errorf("got %s, with the fixes %v", text, r.Fixes())
		}
	})
}
