package cli

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
)

func TestAnIdentifiedAirframeFliesAndKeepsItsRanges(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits a whole flight twice")
	}
	path := filepath.Join(t.TempDir(), "mine.toml")
	stdout, _ := expectExit(t, exitDone, "identify", autopilotLog, "--mass", "1.4", "-o", path)
	expectWords(t, stdout, "lag plus delay", "size (see --arm)", "assumed", "the low end")
	if a, err := flight.LoadAirframe(path); err != nil || a.Name != "mine" || a.Mass != 1.4 {
		t.Errorf("got %q of %g kg: %v", a.Name, a.Mass, err)
	}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(stdout) {
		expectWords(t, string(text), strings.TrimSpace("# "+line))
	}
	expectExit(t, exitDone, "sim", "--airframe", path, "--duration", "6s")
	expectExit(t, exitDone, "sim", "--airframe", path, "--duration", "6s", "--body-rates")
	_, stderr := expectExit(t, exitFailed, "identify", autopilotLog, "-o", path)
	expectWords(t, stderr, "never overwritten")
	expectExit(t, exitUsage, "identify", autopilotLog, "--mass", "1400")
}

// PX4's own log and our recording of the same flight must both give the simulated vehicle.
func TestIdentifyAFlightOfRealPX4(t *testing.T) {
	px4 := px4test.SITL(t, px4test.Config{Params: map[string]float64{"SDLOG_PROFILE": 1}})
	t.Chdir(t.TempDir())
	expectExit(t, exitDone, "hil", "attitude", "--sitl", "--law", "pid", "--wait", "60s", "--record", "ours.ulg",
		"--simulator", px4.SimulatorAddress(), "--control", px4.ControlURL())
	logs, _ := filepath.Glob(filepath.Join(px4.Dir, "log", "*", "*.ulg"))
	if len(logs) == 0 {
		t.Fatal("PX4 left no log")
	}
	truth, _ := flight.BuiltIn("x500")
	r := &truth.Rotors
	want := 4 * math.Sqrt2 * r.Positions[0][0] * r.MaxThrust * truth.HoverSpeed() / truth.Inertia[0]
	for _, log := range []string{logs[len(logs)-1], "ours.ulg"} {
		stdout, _ := expectExit(t, exitDone, "identify", log, "--json")
		var id identify.Identification
		if err := json.Unmarshal([]byte(stdout), &id); err != nil {
			t.Fatal(err)
		}
		for axis, e := range id.TorqueEffectiveness[:2] {
			if math.Abs(e.Value/want-1) > 0.15 {
				t.Errorf("%s: %s effectiveness is %+v, want %.0f", log, axisNames[axis], e, want)
			}
		}
		if math.Abs(id.Lag.Value-r.Lag()) > 0.01 {
			t.Errorf("%s: the lag is %+v, want %.4f", log, id.Lag, r.Lag())
		}
	}
}
