package cli

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/params"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/gains"
)

func saveParameters(t *testing.T, path string, f params.File) string {
	t.Helper()
	if err := fill(logtest.Succeed(createNew("", path))(t), f.Write); err != nil {
		t.Fatal(err)
	}
	return path
}

// answering runs a command line whose question gets an answer.
func answering(t *testing.T, answer io.Reader, code int, args ...string) string {
	t.Helper()
	var said strings.Builder
	if got := run(t.Context(), args, answer, &said, &said); got != code {
		t.Fatalf("flightctl %s: exit %d, want %d\n%s", strings.Join(args, " "), got, code, &said)
	}
	return said.String()
}

func yes() io.Reader { return strings.NewReader("y\n") }

func TestGainsFromALogAndItsParameters(t *testing.T) {
	t.Chdir(t.TempDir())
	world := sim.FleetVehicle(2).World
	log, present := logtest.Rocked(t, world, 20*flight.Degree, 15*time.Second), logtest.ParametersOf(&world.Airframe)
	present["MAV_SYS_ID"] = 9
	saved := saveParameters(t, "saved.params", params.File{System: 9, Values: present})
	if _, stderr := expectExit(t, exitFailed, "gains", log); !strings.Contains(stderr, "add --params") {
		t.Errorf("it said %s", stderr)
	}
	stdout, _ := expectExit(t, exitDone, "gains", log, "--params", saved, "-o", "new.params", "--report", "gains.html", "--require", "proposed.sensitivity_peak<=2")
	expectReport(t, "gains.html", "Step response: position", "Frequency response: rate", "MPC_XY_VEL_P_ACC")
	got := decodeOutput[struct{ Changes []gains.Change }](t, stdout)
	file := logtest.Succeed(params.Load("new.params"))(t)
	for _, c := range got.Changes {
		if file.Values[c.Name] != c.Proposed || !params.Same(present[c.Name], c.Present) {
			t.Errorf("%+v is %g in the file", c, file.Values[c.Name])
		}
	}
	if len(got.Changes) < 10 || file.System != 9 || file.Expected["MAV_SYS_ID"] != 9 || !params.Same(file.Expected["MC_ROLLRATE_P"], present["MC_ROLLRATE_P"]) {
		t.Errorf("it wrote %+v", file)
	}

	if stdout, _ := expectExit(t, exitDone, "identify", log, "--params", saved, "--json"); !strings.Contains(stdout, `"layout_from": "parameters"`) {
		t.Errorf("identify gave %s", stdout)
	}
	stdout, _ = expectExit(t, exitDone, "airframe", saved)
	if err := os.WriteFile("mine.toml", []byte(stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	a, truth := logtest.Succeed(flight.LoadAirframe("mine.toml"))(t), &world.Airframe
	if a.Rotors.Count != truth.Rotors.Count || a.Rotors.Spins != truth.Rotors.Spins || !params.Same(a.Autopilot.RateD[1], truth.Autopilot.RateD[1]) {
		t.Errorf("airframe gave %s", stdout)
	}
}

func TestGainsRefusesWrongUsage(t *testing.T) {
	for _, args := range []string{"", "a.params", "a.ulg --apply a.params", "a.ulg --connect udp://127.0.0.1:1", "--apply a.params -o b.params", "a.ulg --wall 0"} {
		expectExit(t, exitUsage, strings.Fields("gains "+args)...)
	}
}

// arming is an answer that comes after the vehicle has been armed.
type arming struct {
	io.Reader
	arm func()
}

func (a arming) Read(p []byte) (int, error) {
	a.arm()
	return a.Reader.Read(p)
}

func TestGainsApplyAsksSavesAndUndoes(t *testing.T) {
	autopilot, link := onLoopback(t, standin.Config{Speed: 20, Faults: standin.Faults{Loss: 0.05}})
	apply := func(answer io.Reader, code int, file string, more ...string) string {
		t.Helper()
		return answering(t, answer, code, append(append([]string{"gains", "--apply", file}, link...), more...)...)
	}
	if stdout, _ := expectExit(t, exitDone, "gains", "--airframe", "x500", "-o", "new.params"); !strings.Contains(stdout, "forward position") {
		t.Errorf("it printed %s", stdout)
	}
	other := *logtest.Succeed(params.Load("new.params"))(t)
	other.Expected = maps.Clone(other.Expected)
	other.Expected["CA_ROTOR_COUNT"] = 6
	if said := apply(yes(), exitFailed, saveParameters(t, "other.params", other)); !strings.Contains(said, "CA_ROTOR_COUNT is 4, and the file expects 6") {
		t.Errorf("it said %s", said)
	}
	said := apply(strings.NewReader("\n"), exitFailed, "new.params")
	if left, _ := filepath.Glob("*undo*"); !strings.Contains(said, "MPC_XY_VEL_P_ACC") || autopilot.Status().ParamSets > 0 || left != nil {
		t.Fatalf("without a yes it left %v, and said %s", left, said)
	}

	apply(yes(), exitDone, "new.params")
	if said := apply(yes(), exitDone, "new.params", "--undo", "none.params"); !strings.Contains(said, "already") {
		t.Errorf("the second time it said %s", said)
	}
	undo, _ := filepath.Glob("new-undo-*.params")
	if len(undo) != 1 {
		t.Fatalf("it saved %v", undo)
	}
	back := apply(yes(), exitDone, undo[0], "--json")
	if !strings.Contains(back, `"proposed": 1.8`) || !strings.Contains(apply(yes(), exitDone, undo[0], "--undo", "none.params"), "already") {
		t.Errorf("the undoing said %s", back)
	}
}

func TestGainsApplyLeavesAnArmedVehicleAlone(t *testing.T) {
	autopilot, link := onLoopback(t, standin.Config{Speed: 5, Params: map[string]float64{"COM_DISARM_PRFLT": -1}})
	args := append([]string{"gains", "--apply", saveParameters(t, "new.params", params.File{System: 1, Values: map[string]float64{"MPC_XY_P": 1.5}})}, link...)
	said := answering(t, arming{yes(), func() {
		autopilot.Do(func(v *standin.Vehicle) { v.Arm() })
	}}, exitFailed, args...)
	if again := answering(t, yes(), exitFailed, args...); !strings.Contains(said, "is armed") || strings.Contains(again, "[y/N]") || autopilot.Status().ParamSets > 0 {
		t.Errorf("it said %s\nand then %s", said, again)
	}
}
