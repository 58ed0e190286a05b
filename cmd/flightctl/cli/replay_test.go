package cli

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/px4test"
)

const autopilotLog = "../../../testdata/px4-sitl-autopilot.ulg"

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, want := range words {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestWeightsGoFromFlightToFlightAndReplay(t *testing.T) {
	t.Chdir(t.TempDir())
	sim := func(code int, flags string) (stdout, stderr string) {
		t.Helper()
		return expectExit(t, code, strings.Fields("sim --law adaptive --duration 2s --json "+flags)...)
	}
	untrained, _ := sim(exitDone, "--save-weights w.json")
	if trained, _ := sim(exitDone, "--load-weights w.json --record second.ulg"); trained == untrained {
		t.Error("the weights changed nothing")
	}
	stdout, _ := expectExit(t, exitDone, "replay", "second.ulg")
	expectWords(t, stdout, "exactly the recorded commands on 501 ticks")

	for flags, want := range map[string]string{
		"--save-weights w.json --record new.ulg":                      "never overwritten",
		"--record second.ulg --save-weights new.json":                 "never overwrites",
		"--load-weights w.json --airframe crazyflie --record new.ulg": `learned on airframe "x500"`,
		"--load-weights second.ulg":                                   "not a weights file",
	} {
		_, stderr := sim(exitFailed, flags)
		expectWords(t, stderr, want)
	}
	sim(exitUsage, "--law pid --save-weights new.json")
	if left, _ := filepath.Glob("new.*"); len(left) > 0 {
		t.Errorf("refused flights left %q", left)
	}
}

func TestReplayOfAnAutopilotsLog(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits a whole flight several times")
	}
	stdout, _ := expectExit(t, exitDone, "replay", autopilotLog)
	expectWords(t, stdout, "no prediction", "best low-pass filter", "learner", "identified from the whole log")
	stdout, _ = expectExit(t, exitDone, "replay", autopilotLog, "--json", "--series")
	if got := decodeOutput[map[string]any](t, stdout); got["mode"] != "forecast" || got["series"] == nil || got["learner"] == nil {
		t.Errorf("got %.300s", stdout)
	}

	record := filepath.Join(t.TempDir(), "again.ulg")
	stdout, _ = expectExit(t, exitDone, "replay", autopilotLog, "--refly", "--law", "indi", "--record", record)
	expectWords(t, stdout, "A simulation, not a flight", "indi", "completed")
	stdout, _ = expectExit(t, exitDone, "replay", record, "--json")
	expectWords(t, stdout, `"matches": true`)

	for _, flags := range []string{"--law pid", "--refly --forecast", "--series", "--tolerance 0", "--refly --law px4"} {
		expectExit(t, exitUsage, append([]string{"replay", autopilotLog}, strings.Fields(flags)...)...)
	}
}

func TestIdentifyWritesAnAirframeThatFlies(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits a whole flight several times")
	}
	path := filepath.Join(t.TempDir(), "mine.toml")
	stdout, _ := expectExit(t, exitDone, "identify", autopilotLog, "--mass", "1.4", "-o", path)
	expectWords(t, stdout, "lag plus delay", "size (see --arm)")
	if a, err := flight.LoadAirframe(path); err != nil || a.Name != "mine" || a.Mass != 1.4 {
		t.Errorf("got %q of %g kg: %v", a.Name, a.Mass, err)
	}
	expectExit(t, exitDone, "sim", "--airframe", path, "--duration", "6s")
	expectExit(t, exitDone, "sim", "--airframe", path, "--duration", "6s", "--body-rates")
	_, stderr := expectExit(t, exitFailed, "identify", autopilotLog, "-o", path)
	expectWords(t, stderr, "never overwritten")
	expectExit(t, exitUsage, "identify", autopilotLog, "--mass", "1400")
}

func TestIdentifyOnPX4(t *testing.T) {
	px4 := px4test.SITL(t, px4test.Config{Params: map[string]float64{"SDLOG_PROFILE": 17}})
	t.Chdir(t.TempDir())
	expectExit(t, exitDone, "hil", "attitude", "--sitl", "--law", "px4", "--wait", "60s",
		"--simulator", px4.SimulatorAddress(), "--control", px4.ControlURL())
	logs, _ := filepath.Glob(filepath.Join(px4.Dir, "log", "*", "*.ulg"))
	if len(logs) == 0 {
		entries, _ := os.ReadDir(px4.Dir)
		t.Fatalf("PX4 left no log among %v", entries)
	}
	stdout, _ := expectExit(t, exitDone, "identify", logs[0], "-o", "found.toml")
	t.Log(stdout)
	found, err := flight.LoadAirframe("found.toml")
	truth, _ := flight.BuiltIn("x500")
	if err != nil {
		t.Fatal(err)
	}
	for axis, name := range axisNames[:2] {
		if ratio := found.Rotors.MaxThrust / found.Inertia[axis] / (truth.Rotors.MaxThrust / truth.Inertia[axis]); math.Abs(ratio-1) > 0.15 {
			t.Errorf("%s effectiveness is %.2f of the truth", name, ratio)
		}
	}
	if got, want := found.Rotors.Lag()+found.Loop.Delay, truth.Rotors.Lag()+truth.Loop.Delay; math.Abs(got-want) > 0.01 {
		t.Errorf("lag plus delay is %.4f s, want %.4f", got, want)
	}
}
