package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// x500With saves the x500's file, edited, with more at its end.
func x500With(t *testing.T, edit *strings.Replacer, more string) string {
	t.Helper()
	text, _ := expectExit(t, exitDone, "airframe", "x500")
	path := filepath.Join(t.TempDir(), "mine.toml")
	if err := os.WriteFile(path, []byte(edit.Replace(text)+more), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestValuesThatNoLongerMeanWhatTheyDidAreKeptAndNotFlown(t *testing.T) {
	const slow = "\n[laws.pid]\nbaseline_attitude_per_s = 1.0\n"
	fly := func(path string) (result, notes string) {
		return expectExit(t, exitDone, "sim", "--duration", "2s", "--law", "pid", "--json", "--airframe", path)
	}
	usual, _ := fly("x500")
	for name, c := range map[string]struct{ path, note string }{
		"present":          {x500With(t, strings.NewReplacer(), slow), ""},
		"clean":            {x500With(t, strings.NewReplacer(), strings.Replace(slow, "[", "[clean.", 1)), ""},
		"format 2":         {x500With(t, strings.NewReplacer("format = 3", "format = 2", "tuning_revision = 3", ""), slow), "another release's laws"},
		"a later revision": {x500With(t, strings.NewReplacer("tuning_revision = 3", "tuning_revision = 4"), slow), "another release's laws"},
		"another law's":    {x500With(t, strings.NewReplacer(), strings.Replace(slow, "pid", "observer", 1)), `"observer" are not flown`},
	} {
		result, notes := fly(c.path)
		if (result == usual) != (c.note != "") || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: flew the defaults: %v, and said %q", name, result == usual, notes)
		}
		a, _ := flight.LoadAirframe(c.path)
		text, _ := a.Marshal()
		if again, err := flight.ParseAirframe(text); err != nil || !reflect.DeepEqual(again, a) || !strings.Contains(string(text), "baseline_attitude_per_s = 1.0") {
			t.Errorf("%s: saved again, it is %s, %v", name, text, err)
		}
	}
}

func TestTheFirstReleasesCrazyflieFliesAgain(t *testing.T) {
	_, notes := expectExit(t, exitDone, "sim", "hover", "--airframe", "testdata/crazyflie_v1.toml", "--law", "pid", "--require", "position_rms_m<0.1")
	if !strings.Contains(notes, "are not flown") {
		t.Errorf("it said %q", notes)
	}
}

func TestCleanValuesNeverReachAController(t *testing.T) {
	path := x500With(t, strings.NewReplacer(), "\n[clean.laws.pid]\nbaseline_attitude_per_s = 55.0\n")
	a, _ := flight.LoadAirframe(path)
	if values, err := controller.Values(controller.Config{Airframe: a, Law: "pid"}); err != nil || values[law.BaselineAttitude] == 55 {
		t.Errorf("got %v, %v", values, err)
	}
	var notes strings.Builder
	if run(t.Context(), []string{"pipe", "--airframe", path}, strings.NewReader(""), &strings.Builder{}, &notes); !strings.Contains(notes.String(), "tune --clean are not flown") {
		t.Errorf("pipe said %q", &notes)
	}
}
