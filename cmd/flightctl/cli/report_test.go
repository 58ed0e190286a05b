package cli

import (
	"bytes"
	"fmt"
	"html"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/sim/scenario"
)

// expectReport requires each text in a report, and returns it.
func expectReport(t *testing.T, path string, texts ...string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := html.UnescapeString(string(content))
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("%s lacks %q", path, text)
		}
	}
	return page
}

func TestReportOfSeveralLawsShowsThePrintedFigures(t *testing.T) {
	t.Chdir(t.TempDir())
	line := strings.Fields("sim --duration 2s --law adaptive,indi,pid --json --report")
	stdout, _ := expectExit(t, exitDone, append(line, "laws.html")...)
	for _, r := range decodeOutput[[]struct {
		Law string
		RMS float64 `json:"attitude_rms_deg"`
	}](t, stdout) {
		expectReport(t, "laws.html", fmt.Sprintf("<b>%.3f°</b><span>%s: ", r.RMS, r.Law))
	}
	expectReport(t, "laws.html", "of pid's RMS attitude error and", "of indi's, in the same wind")

	expectExit(t, exitDone, append(line, "laws.svg")...)
	if plot := expectReport(t, "laws.svg", "indi: ", "attitude error (°)"); !strings.HasPrefix(plot, "<svg") {
		t.Errorf("the plot begins %.40q", plot)
	}
	expectExit(t, exitDone, append(line, "laws.PNG")...)
	content, _ := os.ReadFile("laws.PNG")
	if _, err := png.Decode(bytes.NewReader(content)); err != nil {
		t.Error(err)
	}
}

func TestReportsOfRecordingsAndTheirReplays(t *testing.T) {
	t.Chdir(t.TempDir())
	stdout, _ := expectExit(t, exitDone, strings.Fields("sim --duration 12s --law adaptive --json --record a.ulg")...)
	rms := fmt.Sprintf("%.3f°", decodeOutput[scenario.Result](t, stdout).AttitudeDeg)
	expectExit(t, exitDone, strings.Fields("sim --duration 12s --law pid --record p.ulg")...)
	expectExit(t, exitDone, strings.Fields("log export a.ulg --output a.csv")...)
	for i, c := range []struct{ line, want string }{
		{"report a.ulg --output", "RMS attitude error of " + rms},
		{"report p.ulg a.ulg --output", "of pid's RMS attitude error, in the same wind"},
		{"report a.csv a.ulg a.ulg --output", "3 logs side by side"},
		{"replay a.ulg --report", "gives the recorded commands on all 3001 ticks"},
		{"replay a.ulg --forecast --report", "best low-pass filter"},
		{"replay a.ulg --refly --report", "pid and adaptive · simulated"},
		{"bench backflip level --law pid,adaptive --seeds 1 --report", "Fly at least 10 seeds"},
	} {
		path := fmt.Sprint(i, ".html")
		expectExit(t, exitDone, append(strings.Fields(c.line), path)...)
		expectReport(t, path, c.want, "<svg")
	}
}

func TestAFailedFlightStillGetsItsReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crash.html")
	expectExit(t, exitFailed, "sim", "--law", "pd", "--delay", "500ms", "--report", path)
	expectReport(t, path, `"verdict bad"`, "pd did not complete the flight: crashed", "<svg")
}

func TestAReportsPathIsRefusedBeforeAnythingIsFlown(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("mine.html", []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	// None of these has a vehicle, a stream or a log to go on to.
	for _, line := range []string{
		"sim --record a.ulg --report", "fly --airframe sih --connect udp://127.0.0.1:0 --report", "hil --connect udp://127.0.0.1:0 --report",
		"pipe --report", "bench --report", "replay none.ulg --report", "report none.ulg --output",
	} {
		for path, want := range map[string]string{"mine.html": "never overwritten", "no/folder.html": "no/folder.html"} {
			if _, stderr := expectExit(t, exitFailed, append(strings.Fields(line), path)...); !strings.Contains(stderr, want) {
				t.Errorf("%s %s: %s", line, path, stderr)
			}
		}
		expectExit(t, exitUsage, append(strings.Fields(line), "")...)
	}
	if _, stderr := expectExit(t, exitFailed, "report", ".", "--output", "unused.html"); !strings.Contains(stderr, "not a plain file") {
		t.Error(stderr)
	}
	expectExit(t, exitUsage, "report", "none.ulg")
	expectExit(t, exitUsage, "sim", "loop", "--report", "unused.html")
	expectExit(t, exitFailed, "report", "mine.html", "--output", "unused.html")
	if files, _ := filepath.Glob("*"); len(files) != 1 || expectReport(t, "mine.html") != "mine" {
		t.Errorf("the folder holds %v", files)
	}
}

func TestReportsOfPublicLogs(t *testing.T) {
	folder := os.Getenv("FLIGHTCTL_LOGS")
	if folder == "" || testing.Short() {
		t.Skip("needs FLIGHTCTL_LOGS, and no -short")
	}
	for name, want := range map[string]string{
		"px4_v1.15beta_quad_outdoor_tumble.ulg": "turned over, to 112° of tilt",
		"px4_v1.9_quad_motorfail.ulg":           "outputs (driver's units)",
		"px4_2016_ground_handheld.ulg":          "never left the ground",
		"px4_v1.11.2_vtol_ground.ulg":           "not a multicopter",
		"apm_quad_dronekit.tlog":                "reboots",
	} {
		path := filepath.Join(t.TempDir(), "log.html")
		expectExit(t, exitDone, "report", filepath.Join(folder, name), "--output", path)
		expectReport(t, path, name, want, "roll (°)")
	}
}
