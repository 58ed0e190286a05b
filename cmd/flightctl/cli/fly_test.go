package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// onLoopback starts a stand-in, and returns it with the flags that reach it.
func onLoopback(t *testing.T, cfg standin.Config) (*standin.Autopilot, []string) {
	t.Helper()
	t.Chdir(t.TempDir())
	address := standin.FreeAddress(t, "udp")
	cfg.Lockstep = true
	return standin.Start(t, cfg, standin.DialUDP(t, address)), []string{"--connect", "udp://" + address, "--wait", "30s"}
}

// flyArgs lets a loaded machine stall without that ending the flight.
func flyArgs(link []string, args ...string) []string {
	return slices.Concat([]string{"fly", "--json", "--max-silence", "10s"}, args, link)
}

func TestFlyLandsAndRecords(t *testing.T) {
	autopilot, link := onLoopback(t, standin.Config{Wind: 3, SystemID: 42})
	stdout, _ := expectExit(t, 0, flyArgs(link, "attitude", "--save-airframe", "found.toml", "--arm", "--duration", "4s", "--height", "3", "--shadow", "--report", "fly.html")...)
	expectReport(t, "fly.html", "adaptive completed the flight", "from sample to command")
	result, vehicle := decodeOutput[map[string]any](t, stdout), autopilot.Status()
	if tilt, _ := result["tilt_rms_deg"].(float64); result["outcome"] != "completed" || result["landed"] != true || tilt <= 0 || tilt > 5 ||
		result["shadow"] == nil || result["timing"] == nil {
		t.Errorf("got %s", stdout)
	}
	if vehicle.Armed || r3.Norm(vehicle.Truth.Position) > 1 {
		t.Errorf("armed is %v at %v", vehicle.Armed, vehicle.Truth.Position)
	}
	expectExit(t, 0, "sim", "hover", "--airframe", "found.toml", "--body-rates", "--law", "adaptive", "--duration", "3s")
	path, _ := result["recording"].(string)
	recording, err := flightlog.OpenRecording(path)
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	if h := recording.Header; h.Scenario != "attitude" || !h.Config.Shadow || h.Config.Limits.Distance != 30 {
		t.Errorf("recorded %+v", h)
	}
}

// onText calls act when a line that holds text is written.
type onText struct {
	text string
	act  func()
}

func (o onText) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(o.text)) {
		o.act()
	}
	return len(line), nil
}

func TestFlyTakesOverAndCtrlCHandsBack(t *testing.T) {
	autopilot, link := onLoopback(t, standin.Config{Height: 10, Script: func(v *standin.Vehicle) {
		if v.Setpoints > 50 && !slices.Contains(v.Modes, standin.Offboard) {
			v.SetMode(standin.Offboard)
		}
	}})
	if err := os.WriteFile("path.csv", []byte("time,sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0,-20\n3000,5,0,-20\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stdout bytes.Buffer
	code := run(ctx, flyArgs(link, "--airframe", "x500", "--trajectory", "path.csv", "--no-record"), nil, &stdout, onText{"flying the scenario", interrupt})
	result, vehicle := decodeOutput[map[string]any](t, stdout.String()), autopilot.Status()
	if code != 1 || result["outcome"] != "interrupted" || result["scenario"] != "path.csv" || result["px4_mode"] != "Hold" || vehicle.Mode != standin.Hold {
		t.Errorf("exit %d in %v with %s", code, vehicle.Mode, &stdout)
	}
	if kept, _ := filepath.Glob("*.ulg"); len(kept) > 0 {
		t.Errorf("recorded %v", kept)
	}
}

func TestFlyRefusesBeforeConnecting(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("far.csv", []byte("time,sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0,0\n60,50,0,0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	taken, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for _, c := range []struct {
		code       int
		args, want string
	}{
		{1, "backflip --aerobatics", "needs an --airframe"},
		{1, "--save-airframe far.csv", "never overwritten"},
		{2, "backflip --airframe x500", "--aerobatics"},
		{2, "agile --airframe x500", "--aerobatics"},
		{2, "hover --airframe x500 --trajectory far.csv", "not both"},
		{2, "--airframe x500 --max-tilt NaN", "--max-tilt"},
		{2, "--airframe x500 --connect 14540", "udp://HOST:PORT"},
		{1, "--airframe x500 --trajectory far.csv", "--max-distance"},
		{1, "attitude --airframe x500 --max-tilt 10", "--max-tilt"},
		{1, "--airframe x500 --key far.csv", "no signing key"},
		{1, "--airframe x500", "close the program that has the port"},
		{1, "--airframe x500 --connect udp://127.0.0.1:0 --wait 50ms", "no autopilot"},
	} {
		args := append([]string{"fly", "--connect", "udp://" + taken.LocalAddr().String()}, strings.Fields(c.args)...)
		if _, stderr := expectExit(t, c.code, args...); !strings.Contains(stderr, c.want) {
			t.Errorf("fly %s: got %q, want %q", c.args, stderr, c.want)
		}
	}
	if files, _ := filepath.Glob("*"); len(files) != 1 {
		t.Errorf("left %v", files)
	}
}

func TestCheckChangesNothing(t *testing.T) {
	autopilot, link := onLoopback(t, standin.Config{Params: map[string]float64{"RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2, "MC_ROLLRATE_K": 2}})
	stdout, _ := expectExit(t, 0, append([]string{"check"}, link...)...)
	for _, want := range []string{"quadrotor", "PX4", "Hold, disarmed", "Hz", "round trip", "roll 2.00", "with the mode switch", "\ngo\n"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in:\n%s", want, stdout)
		}
	}
	vehicle := autopilot.Status()
	acted := slices.DeleteFunc(vehicle.Commands, func(c common.MAV_CMD) bool {
		return c == common.MAV_CMD_SET_MESSAGE_INTERVAL || c == common.MAV_CMD_GET_MESSAGE_INTERVAL || c == common.MAV_CMD_REQUEST_MESSAGE
	})
	if len(acted) > 0 || vehicle.ParamSets > 0 || vehicle.Setpoints > 0 {
		t.Errorf("sent the commands %v, %d parameters and %d setpoints", acted, vehicle.ParamSets, vehicle.Setpoints)
	}
}

func TestCheckFixAsksFirst(t *testing.T) {
	for answer, want := range map[string]int{"": 1, "y\n": 0} {
		autopilot, link := onLoopback(t, standin.Config{Board: true, Speed: 4})
		var stdout, stderr bytes.Buffer
		code := run(t.Context(), append([]string{"check", "--fix"}, link...), strings.NewReader(answer), &stdout, &stderr)
		if changed := autopilot.Status().ParamSets > 0; code != want || changed != (want == 0) || !strings.Contains(stderr.String(), "1 → 0.15") {
			t.Errorf("answering %q gave exit %d, changed %t:\n%s%s", answer, code, changed, &stderr, &stdout)
		}
		autopilot.Close()
	}
}

func TestCheckNoGo(t *testing.T) {
	_, link := onLoopback(t, standin.Config{Type: common.MAV_TYPE_GROUND_ROVER})
	stdout, stderr := expectExit(t, 1, append([]string{"check", "--json"}, link...)...)
	if report := decodeOutput[map[string]any](t, stdout); report["go"] != false || !strings.Contains(stderr, "not a multicopter") {
		t.Errorf("got %s%s", stdout, stderr)
	}
}

func TestFlyOnPX4(t *testing.T) {
	for _, name := range []string{"hover", "attitude"} {
		t.Run(name, func(t *testing.T) {
			link := []string{"--connect", px4test.SITL(t, px4test.Config{Airframe: px4test.OwnSimulator}).ControlURL(), "--wait", "60s"}
			t.Chdir(t.TempDir())
			expectExit(t, 0, append([]string{"check"}, link...)...)
			stdout, _ := expectExit(t, 0, flyArgs(link, name, "--arm", "--duration", "10s", "--record", "flight.ulg")...)
			if result := decodeOutput[map[string]any](t, stdout); result["landed"] != true {
				t.Errorf("got %s", stdout)
			}
			if away := recordedDisplacement(t, "flight.ulg"); away > 1 {
				t.Errorf("landed %.2f m from where it took off", away)
			}
		})
	}
}

// recordedDisplacement returns how far a flight ended from its start over the ground, m.
func recordedDisplacement(t *testing.T, path string) float64 {
	t.Helper()
	recording, err := flightlog.OpenRecording(path)
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	var positions []r3.Vec
	for {
		tick, err := recording.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		positions = append(positions, r3.Vec{X: tick.State.Position.X, Y: tick.State.Position.Y})
	}
	return r3.Norm(r3.Sub(positions[len(positions)-1], positions[0]))
}

func TestCheckShowsPX4sReason(t *testing.T) {
	px4 := px4test.SITL(t, px4test.Config{Airframe: px4test.OwnSimulator, Params: map[string]float64{"SYS_HAS_MAG": 3}})
	if _, stderr := expectExit(t, 1, "check", "--connect", px4.ControlURL(), "--wait", "15s"); !strings.Contains(stderr, "Preflight Fail") {
		t.Errorf("got %s", stderr)
	}
}
