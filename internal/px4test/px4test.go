// Package px4test starts real PX4 for a test. It builds nothing: PX4_BUILD names
// an existing SITL build, and without it the test is skipped.
//
// PX4 listens on every network interface, so on a shared network run the tests
// in a network namespace.
package px4test

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// PX4's airframes for SITL.
const (
	OutsideSimulator = 10016 // none_iris: connects to a simulator's TCP port
	OwnSimulator     = 10040 // SIH's quad X
)

// Config describes one run of PX4.
type Config struct {
	Airframe int                // SYS_AUTOSTART; OutsideSimulator if zero
	Params   map[string]float64 // set at start-up
	Speed    float64            // of SIH's clock over the wall's; 1 if zero
}

// PX4 is a running autopilot. It is stopped when the test ends.
type PX4 struct {
	Instance int    // its system id is one more, and its ports are offset by it
	Dir      string // its scratch folder, with its logs under log/
	Device   string // in HITL mode, the pseudo-terminal to connect to
}

// ControlURL is where a controller must listen for this autopilot.
func (p *PX4) ControlURL() string { return fmt.Sprintf("udp://127.0.0.1:%d", 14540+p.Instance) }

// SimulatorAddress is where a simulator must listen for it.
func (p *PX4) SimulatorAddress() string { return fmt.Sprintf("127.0.0.1:%d", 4560+p.Instance) }

// SITL starts the build that PX4_BUILD names.
func SITL(tb testing.TB, cfg Config) *PX4 {
	tb.Helper()
	return start(tb, "PX4_BUILD", cfg.Params, func(_ string, px4 []string) *exec.Cmd {
		cmd := exec.Command(px4[0], px4[1:]...)
		cmd.Env = []string{
			"PX4_SYS_AUTOSTART=" + strconv.Itoa(cmp.Or(cfg.Airframe, OutsideSimulator)),
		}
		if cfg.Speed != 0 {
			cmd.Env = append(cmd.Env, fmt.Sprint("PX4_SIM_SPEED_FACTOR=", cfg.Speed))
		}
		return cmd
	})
}

// start runs the build that an environment variable names on the first free
// instance. command wraps PX4's command line.
func start(tb testing.TB, variable string, params map[string]float64, command func(dir string, px4 []string) *exec.Cmd) *PX4 {
	tb.Helper()
	if os.Getenv(variable) == "" {
		tb.Skipf("set %s to a PX4 build folder to run this test", variable)
	}
	build, err := filepath.Abs(os.Getenv(variable))
	if err != nil {
		tb.Fatal(err)
	}
	// Instance 0 is left to the user, and those above 9 share one port.
	var console string
	for instance := 1; instance <= 9; instance++ {
		p := &PX4{Instance: instance, Dir: tb.TempDir()}
		if !p.portsFree() {
			continue
		}
		bin := filepath.Join(build, "bin")
		cmd := command(p.Dir, []string{filepath.Join(bin, "px4"), "-d", "-i", strconv.Itoa(instance), "-w", p.Dir, filepath.Join(build, "etc")})
		cmd.Dir = p.Dir
		cmd.Env = append(cmd.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		for name, value := range params {
			cmd.Env = append(cmd.Env, fmt.Sprintf("PX4_PARAM_%s=%g", name, value))
		}
		if p.run(tb, cmd) {
			return p
		}
		console = p.console()
	}
	tb.Fatalf("PX4 did not start as any of the instances 1 to 9. It last said:\n%s", console)
	return nil
}

func (p *PX4) portsFree() bool {
	udp, err := net.ListenPacket("udp", strings.TrimPrefix(p.ControlURL(), "udp://"))
	if err != nil {
		return false
	}
	defer udp.Close()
	tcp, err := net.Listen("tcp", p.SimulatorAddress())
	return err == nil && tcp.Close() == nil
}

// run reports whether PX4 stays up. It exits at once if its instance is taken.
func (p *PX4) run(tb testing.TB, cmd *exec.Cmd) bool {
	tb.Helper()
	console, err := os.Create(filepath.Join(p.Dir, "console.txt"))
	if err != nil {
		tb.Fatal(err)
	}
	defer console.Close()
	cmd.Stdout, cmd.Stderr = console, console
	kill := isolate(cmd)
	if err := cmd.Start(); err != nil {
		tb.Fatalf("starting PX4: %v", err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(exited)
	}()
	for !strings.Contains(p.console(), "startup script") {
		select {
		case <-exited:
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	tb.Cleanup(func() {
		kill()
		<-exited
		if tb.Failed() {
			lines := strings.Split(p.console(), "\n")
			tb.Logf("PX4 last said:\n%s", strings.Join(lines[max(0, len(lines)-30):], "\n"))
		}
	})
	return true
}

func (p *PX4) console() string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, "console.txt")) // missing is the same as empty
	return string(text)
}
