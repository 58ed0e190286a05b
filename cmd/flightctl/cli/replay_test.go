package cli

import (
	"path/filepath"
	"strings"
	"testing"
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

func TestFilesOfTheFirstReleaseSayWhatHasChanged(t *testing.T) {
	const v1 = "../../../testdata/v1/"
	_, stderr := expectExit(t, exitDone, "sim", "--law", "adaptive", "--duration", "1s", "--airframe", v1+"airframe.toml", "--load-weights", v1+"weights.json")
	expectWords(t, stderr, "the weights are of version 1")
	stdout, _ := expectExit(t, exitFailed, "replay", v1+"torque.ulg")
	expectWords(t, stdout, "The law has changed since the recording, from revision 1", "difference, RMS", "N·m")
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
