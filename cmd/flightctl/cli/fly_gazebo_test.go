package cli

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// fixGazebo is a newcomer's first command.
func fixGazebo(t *testing.T, link []string) {
	t.Helper()
	var said bytes.Buffer
	code := run(t.Context(), append([]string{"check", "--fix"}, link...), strings.NewReader("y\n"), &said, &said)
	if text := said.String(); code != 0 || !strings.Contains(text, "NAV_DLL_ACT") || !strings.Contains(text, "110 → 0") {
		t.Fatalf("exit %d:\n%s", code, text)
	}
}

func TestFlyRaisedGainsOnAStandInForGazebo(t *testing.T) {
	raised, flown := px4loop.Raised()["MPC_XY_P"], 0.0
	autopilot, link := onLoopback(t, standin.Config{Gazebo: true, Speed: 10, Script: func(v *standin.Vehicle) {
		if v.Time == 35*time.Second {
			v.Stall(time.Second)
		}
		if v.Armed {
			flown = v.Param("MPC_XY_P")
		}
	}})
	fixGazebo(t, link)
	stdout, _ := expectExit(t, 0, append([]string{"fly", "--json", "--arm", "--law", "px4-raised", "--height", "2", "--duration", "3s"}, link...)...)
	if result := decodeOutput[map[string]any](t, stdout); result["law"] != "px4-raised" || result["true_position_rms_m"] == nil {
		t.Errorf("got %s", stdout)
	}
	autopilot.Do(func(v *standin.Vehicle) {
		if left := v.Param("MPC_XY_P"); float32(flown) != float32(raised) || left >= 1 {
			t.Errorf("MPC_XY_P was %g in flight, and is left at %g", flown, left)
		}
	})
}

func TestFlyOnGazebo(t *testing.T) {
	const world = "windy"
	px4 := px4test.Gazebo(t, world, px4test.Config{Minimal: true})
	link := []string{"--connect", px4.ControlURL(), "--wait", "40s"}
	t.Chdir(t.TempDir())
	fixGazebo(t, link)

	press := func(text string, paused bool) io.Writer {
		return onText{text, func() {
			if err := px4.PauseGazebo(world, paused); err != nil {
				t.Error(err)
			}
		}}
	}
	var stdout, stderr bytes.Buffer
	args := append([]string{"fly", "figure8", "--json", "--arm", "--airframe", "x500", "--duration", "20s", "--record", "flight.ulg"}, link...)
	code := run(t.Context(), args, nil, &stdout, io.MultiWriter(&stderr, press("flying the scenario", true), press("is paused", false)))
	if said := stderr.String(); code != 0 || !strings.Contains(said, "is paused") || strings.Contains(said, "warning") {
		t.Fatalf("exit %d:\n%s", code, said)
	}
	// With the GPS delay as it is shipped, the true error is over 0.15 m.
	result := decodeOutput[map[string]any](t, stdout.String())
	if miss, _ := result["true_position_rms_m"].(float64); miss <= 0 || miss > 0.1 || result["landed"] != true {
		t.Errorf("got %s", &stdout)
	}
	if found, _ := expectExit(t, 0, "identify", "flight.ulg"); !strings.Contains(found, "of flight at 250 Hz") {
		t.Errorf("the recording gives:\n%s", found)
	}
}
