package cli

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
)

func decodeOutput[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func simFigures(t *testing.T, code int, args ...string) map[string]any {
	t.Helper()
	stdout, _ := expectExit(t, code, append([]string{"sim", "--json"}, args...)...)
	return decodeOutput[map[string]any](t, stdout)
}

func TestSimComparesPIDAndAdaptive(t *testing.T) {
	stdout, stderr := expectExit(t, exitDone, "sim")
	if !strings.Contains(stdout, "of pid's attitude error") || strings.ContainsAny(stdout+stderr, "\x1b\r") {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	stdout, _ = expectExit(t, exitDone, "sim", "--json")
	flights := decodeOutput[[]struct {
		Law      string
		Error    float64 `json:"attitude_rms_deg"`
		Activity float64 `json:"motor_activity"`
	}](t, stdout)
	if len(flights) != 2 || flights[0].Law != "pid" || flights[1].Law != "adaptive" {
		t.Fatalf("got %+v", flights)
	}
	if pid, ours := flights[0], flights[1]; ours.Error > 0.7*pid.Error || ours.Activity > 0.7*pid.Activity {
		t.Errorf("got %+v", flights)
	}
}

func TestSimJSONHasThePromisedFields(t *testing.T) {
	always := []string{"attitude_rms_deg", "tilt_rms_deg", "motor_activity"}
	for name, more := range map[string][]string{
		"level":    nil,
		"hover":    {"position_rms_m"},
		"backflip": {"position_rms_m", "rotation_deg", "height_lost_m", "final_position_error_m"},
	} {
		got := simFigures(t, exitDone, name, "--law", "adaptive", "--duration", "17s")
		if got["scenario"] != name || got["law"] != "adaptive" || got["outcome"] != "completed" || (got["position_rms_m"] == nil) != (more == nil) {
			t.Errorf("got %v", got)
		}
		for _, field := range append(more, always...) {
			if _, ok := got[field].(float64); !ok {
				t.Errorf("%s: %s is %v", name, field, got[field])
			}
		}
	}
}

func TestSimPrintsAFailedFlight(t *testing.T) {
	got := simFigures(t, exitFailed, "--law", "pd", "--delay", "300ms")
	if _, printed := got["attitude_rms_deg"]; !printed || !strings.HasPrefix(got["outcome"].(string), "crashed") {
		t.Errorf("got %v", got)
	}
}

func TestEachSimFlagChangesTheFlight(t *testing.T) {
	errorWith := func(flags string) any {
		return simFigures(t, exitDone, strings.Fields("--law pd --duration 2s "+flags)...)["attitude_rms_deg"]
	}
	plain := errorWith("")
	if again := errorWith("--wind 10 --seed 101 --rate 250 --delay 0s --airframe x500"); again != plain {
		t.Errorf("the defaults, spelled out, gave %v in place of %v", again, plain)
	}
	for _, flags := range []string{
		"--wind 0", "--seed 7", "--rate 400", "--delay 10ms", "--airframe sih", "--duration 3s", "--body-rates", "--random-plant", "--untold",
	} {
		if errorWith(flags) == plain {
			t.Errorf("%s changed nothing", flags)
		}
	}
}

func TestAPrintedAirframeFliesAndItsTyposAreNamed(t *testing.T) {
	text, _ := expectExit(t, exitDone, "airframe", "sih")
	path := filepath.Join(t.TempDir(), "my quad.toml")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(text)
	fromFile, _ := expectExit(t, exitDone, "sim", "--duration", "2s", "--airframe", path)
	if builtIn, _ := expectExit(t, exitDone, "sim", "--duration", "2s", "--airframe", "sih"); fromFile != builtIn {
		t.Errorf("the file gave\n%s\nand the name\n%s", fromFile, builtIn)
	}
	save(strings.Replace(text, "mass_kg", "mass_kgs", 1))
	if _, stderr := expectExit(t, exitFailed, "sim", "--airframe", path); !strings.Contains(stderr, "did you mean mass_kg?") {
		t.Errorf("got %q", stderr)
	}
}

func TestBenchPrintsTablesOrJSON(t *testing.T) {
	stdout, stderr := expectExit(t, exitDone, "bench", "level", "--law", "pid,pd", "--seeds", "2")
	if !strings.Contains(stdout, "seeds 100001 to 100002") || !strings.Contains(stdout, "pid's error over the best rival's") || stderr != "" {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	stdout, _ = expectExit(t, exitDone, "bench", "attitude", "--plants", "1", "--seed", "107", "--law", "pid", "--json")
	cells := decodeOutput[struct {
		Results []struct{ Error struct{ Mean float64 } }
	}](t, stdout).Results
	// The same flight can be flown alone, to look into it.
	if alone := simFigures(t, exitDone, "--random-plant", "--seed", "107", "--law", "pid"); len(cells) != 2 || math.Abs(cells[1].Error.Mean/alone["attitude_rms_deg"].(float64)-1) > 1e-12 {
		t.Errorf("bench gave %v, and sim %v", cells, alone)
	}
}

func TestBenchExpandsAScenarioIntoItsWinds(t *testing.T) {
	cases, err := chooseCases([]string{"figure8", "attitude"})
	var names []string
	for _, s := range cases {
		names = append(names, s.Name)
	}
	if got := strings.Join(names, " "); err != nil || got != "attitude figure8@0 figure8@4.2 figure8@8.5 figure8@12.1" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTuneWritesANewFileOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tuned.toml")
	args := strings.Fields("tune --airframe sih --law pid --loop attitude --budget 2 --seeds 5 --output")
	var diagnostics strings.Builder
	code := run(t.Context(), append(args, path), strings.NewReader(""), &strings.Builder{}, &diagnostics)
	stderr := diagnostics.String()
	// So small a budget may find nothing within the limits, and the closest is then written.
	if (code == exitFailed) != strings.Contains(stderr, "the closest were written") {
		t.Errorf("exit %d after %q", code, stderr)
	}
	tuned, err := flight.LoadAirframe(path)
	if err != nil || tuned.Name != "sih" || !strings.Contains(stderr, "pid, attitude loop") {
		t.Fatalf("got %+v, %v, %q", tuned, err, stderr)
	}
	_, stderr = expectExit(t, exitFailed, append(args, path, "--airframe", "x500")...)
	if kept, err := flight.LoadAirframe(path); err != nil || !reflect.DeepEqual(kept, tuned) || !strings.Contains(stderr, "never overwritten") {
		t.Errorf("a second run left %+v, %v, %q", kept, err, stderr)
	}
}
