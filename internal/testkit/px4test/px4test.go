// Package px4test starts real PX4 for a test. It builds nothing: PX4_BUILD names
// an existing SITL build, and without it the test is skipped.
package px4test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/hil/sitl"
)

// PX4's airframes for SITL.
const (
	OutsideSimulator = sitl.OutsideSimulator
	OwnSimulator     = sitl.OwnSimulator
)

// Config describes one run of PX4.
type Config struct {
	Airframe int                // SYS_AUTOSTART; OutsideSimulator if zero
	Params   map[string]float64 // set at start-up
	Speed    float64            // of SIH's clock over the wall's; 1 if zero
	Minimal  bool               // as in [sitl.Config]
}

// PX4 is a running autopilot. It is stopped when the test ends.
type PX4 struct {
	*sitl.Process
	Device string // in HITL mode, the pseudo-terminal to connect to
}

// Build returns the folder that PX4_BUILD names, or skips the test.
func Build(tb testing.TB) string {
	tb.Helper()
	return named(tb, "PX4_BUILD")
}

func named(tb testing.TB, variable string) string {
	tb.Helper()
	if os.Getenv(variable) == "" {
		tb.Skipf("set %s to a PX4 build folder to run this test", variable)
	}
	return os.Getenv(variable)
}

// SITL starts the build that PX4_BUILD names.
func SITL(tb testing.TB, cfg Config) *PX4 {
	tb.Helper()
	return start(tb, sitl.Config{
		Build: Build(tb), Airframe: cfg.Airframe, Startup: setting(cfg.Params), Minimal: cfg.Minimal,
		Command: func(_ string, px4 []string) *exec.Cmd {
			cmd := exec.Command(px4[0], px4[1:]...)
			if cfg.Speed != 0 {
				cmd.Env = []string{fmt.Sprint("PX4_SIM_SPEED_FACTOR=", cfg.Speed)}
			}
			return cmd
		},
	})
}

// Gazebo starts the build that PX4_GAZEBO_BUILD names as gz_x500, in one of PX4's
// worlds. Gazebo has no window, and speaks only on loopback, to this PX4 alone.
func Gazebo(tb testing.TB, world string, cfg Config) *PX4 {
	tb.Helper()
	const x500 = 4001
	build, err := sitl.FindBuild(named(tb, "PX4_GAZEBO_BUILD"))
	if err != nil {
		tb.Fatal(err)
	}
	return start(tb, sitl.Config{
		Build: build, Airframe: x500, Startup: setting(cfg.Params), Minimal: cfg.Minimal,
		Command: func(dir string, px4 []string) *exec.Cmd {
			// PX4 looks for this in its working folder.
			if err := os.Symlink(filepath.Join(build, "rootfs", "gz_env.sh"), filepath.Join(dir, "gz_env.sh")); err != nil {
				tb.Fatal(err)
			}
			cmd := exec.Command(px4[0], px4[1:]...)
			cmd.Env = append(gazeboEnvironment(dir), "HEADLESS=1", "PX4_GZ_NO_FOLLOW=1", "PX4_GZ_WORLD="+world, "PX4_SIM_MODEL=gz_x500")
			return cmd
		},
	})
}

func gazeboEnvironment(dir string) []string {
	env := []string{"HOME=" + dir, "GZ_IP=127.0.0.1", "GZ_PARTITION=" + filepath.Base(dir)}
	if path := os.Getenv("GZ_CONFIG_PATH"); path != "" { // where gz finds its commands, if not in the usual place
		env = append(env, "GZ_CONFIG_PATH="+path)
	}
	return env
}

// PauseGazebo presses the pause or the play button of the world that [Gazebo] started.
func (p *PX4) PauseGazebo(world string, paused bool) error {
	cmd := exec.Command("gz", "service", "-s", "/world/"+world+"/control", "--timeout", "20000",
		"--reqtype", "gz.msgs.WorldControl", "--reptype", "gz.msgs.Boolean", "--req", fmt.Sprint("pause: ", paused))
	cmd.Env = append(gazeboEnvironment(p.Dir), "PATH="+os.Getenv("PATH"))
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}

// setting returns the commands of PX4's shell that set params.
func setting(params map[string]float64) string {
	var commands strings.Builder
	for name, value := range params {
		fmt.Fprintf(&commands, "param set %s %.9g\n", name, value)
	}
	return commands.String()
}

func start(tb testing.TB, cfg sitl.Config) *PX4 {
	tb.Helper()
	process, err := sitl.Start(cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("PX4 last said:\n%s", process.ConsoleTail())
		}
		if err := process.Close(); err != nil {
			tb.Error(err)
		}
	})
	return &PX4{Process: process}
}
