package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// buildExample builds a module under examples. It lends that module our own
// requirements, which are already on this machine, so that it needs no network.
func buildExample(t *testing.T, name string) (program string) {
	t.Helper()
	const root, ours = "../../../", "github.com/flightctl/flightctl"
	dir := t.TempDir()
	for _, file := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(root + file)
		if err != nil {
			t.Fatal(err)
		}
		text := strings.Replace(string(content), "module "+ours, "module example.com/"+name+"\nrequire "+ours+" v0.0.0\nreplace "+ours+" => ../..", 1)
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	program = filepath.Join(dir, name+".exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-modfile", filepath.Join(dir, "go.mod"), "-o", program)
	build.Dir, build.Env = root+"examples/"+name, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return program
}

func TestALawOfAnotherModuleRunsInEveryCommand(t *testing.T) {
	if testing.Short() {
		t.Skip("it links the whole program")
	}
	program := buildExample(t, "law")
	observe := func(t *testing.T, args ...string) (string, error) {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), program, append(args, "--law", "observer")...)
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		t.Log(&stderr)
		return string(stdout), err
	}
	expect := func(t *testing.T, args ...string) {
		t.Helper()
		if stdout, err := observe(t, args...); err != nil {
			t.Fatalf("%v\n%s", err, stdout)
		}
	}
	flown := []string{"--duration", "2s", "--require", "law=observer", "--require", "outcome=completed"}

	t.Run("sim", func(t *testing.T) { expect(t, append([]string{"sim", "hover"}, flown...)...) })
	t.Run("bench", func(t *testing.T) {
		expect(t, "bench", "level", "--seeds", "2", "--law", "pd", "--require", "results[law=observer].crashes=0", "--require", "ratios.mean<1")
	})
	t.Run("tune", func(t *testing.T) {
		// So small a budget may find nothing within the limits, and the closest is then written.
		stdout, _ := observe(t, "tune", "--loop", "attitude", "--budget", "1", "--seeds", "5")
		tuned, err := flight.ParseAirframe([]byte(stdout))
		if err != nil || tuned.Tuning.Motors["observer"]["moment_bandwidth_rad_s"] == 0 {
			t.Errorf("%v\n%s", err, stdout)
		}
	})
	t.Run("hil", func(t *testing.T) {
		simulator, control, args := sitlPorts(t)
		standin.Start(t, standin.Config{Simulator: newSITLClient(simulator)}, standin.DialUDP(t, control))
		expect(t, append(append(args, "--height", "3", "--wind", "3"), flown...)...)
	})
	t.Run("fly", func(t *testing.T) {
		_, link := onLoopback(t, standin.Config{})
		expect(t, append(flyArgs(link, "hover", "--airframe", "x500", "--arm", "--height", "3"), flown...)...)
	})
}
