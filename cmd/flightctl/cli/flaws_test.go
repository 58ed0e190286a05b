package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func flawsPath(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my flaws.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFlawsFileReachesTheFlightOrIsRefused(t *testing.T) {
	lost := flawsPath(t, "[[fault]]\nat_s = 2\nrotor = 1\nthrust_loss = 1\n")
	if got := simFigures(t, exitFailed, "--law", "pd", "--flaws", lost); got["crashed"] != true {
		t.Errorf("a quadrotor on three rotors gave %v", got)
	}
	if _, stderr := expectExit(t, exitFailed, "sim", "--duration", "1s", "--flaws", lost); !strings.Contains(stderr, "would never meet") {
		t.Errorf("got %q", stderr)
	}
}

func TestSimRehearsesATrajectoryFromItsOwnHeadingAndHighEnough(t *testing.T) {
	path := flawsPath(t, "time,sp_pos_x,sp_pos_y,sp_pos_z,sp_yaw\n0,5,5,-2,3\n12,7,5,10,3\n")
	if got := simFigures(t, exitDone, "--law", "pid", "--wind", "3", "--trajectory", path); got["attitude_peak_deg"].(float64) > 10 {
		t.Errorf("got %v", got)
	}
}

func TestAShortPayloadFlightSaysWhenThePayloadComes(t *testing.T) {
	if _, stderr := expectExit(t, exitDone, "sim", "payload", "--law", "pd", "--duration", "12s"); !strings.Contains(stderr, "at 6s, not at 15s") {
		t.Errorf("got %q", stderr)
	}
}

func TestTheFleetsReportGivesTheCommandForItsWorstVehicle(t *testing.T) {
	flaws, page := flawsPath(t, "link.loss = 0.05"), filepath.Join(t.TempDir(), "fleet.html")
	stdout, _ := expectExit(t, exitDone, "bench", "attitude", "--plants", "2", "--law", "pd,pid", "--body-rates", "--flaws", flaws, "--report", page)
	html, err := os.ReadFile(page)
	if err != nil || !strings.Contains(string(html), "How the ratio is spread") || !strings.Contains(string(html), "sim --random-plant") {
		t.Errorf("the page lacks the spread or the command: %v", err)
	}
	if want := "sim --random-plant --body-rates --flaws '" + flaws + "' attitude --seed 100"; !strings.Contains(stdout, want) {
		t.Errorf("got %s\nwant %s", stdout, want)
	}
}
