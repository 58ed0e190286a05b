package px4test

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/flightctl/flightctl/hil/sitl"
	"github.com/flightctl/flightctl/internal/testkit/standin"
)

//go:embed hitl.rc
var hitlScript []byte

// HITL starts the build that PX4_HITL_BUILD names, which must be one without
// lockstep, as a board starts in HITL mode. Its only link is [PX4.Device], which
// is paced at 921600 baud. It needs unshare, from util-linux.
func HITL(tb testing.TB, params map[string]float64) *PX4 {
	tb.Helper()
	build := named(tb, "PX4_HITL_BUILD")
	board, boardDevice := standin.Terminal(tb)
	host, hostDevice := standin.Terminal(tb)
	line := standin.Throttled(board, 921600)
	// Both copies end when the test closes the terminals.
	go func() { _, _ = io.Copy(line, host) }()
	go func() { _, _ = io.Copy(host, line) }()

	command := func(dir string, px4 []string) *exec.Cmd {
		script := filepath.Join(dir, "hitl.rc")
		var uptime unix.Timespec
		if err := os.WriteFile(script, hitlScript, 0o600); err != nil {
			tb.Fatal(err)
		} else if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime); err != nil {
			tb.Fatal(err)
		}
		// The estimator waits for a share of the uptime, so the board is given a clock that has just started.
		args := []string{"--time", fmt.Sprint("--monotonic=", 1-uptime.Sec), px4[0], "-s", script}
		if os.Geteuid() != 0 {
			args = append([]string{"--map-root-user"}, args...) // root would lose PX4's real-time priorities by it
		}
		cmd := exec.Command("unshare", append(args, px4[1:]...)...)
		cmd.Env = []string{"HITL_DEVICE=" + boardDevice, "HITL_PARAMS=" + setting(params)}
		return cmd
	}
	p := start(tb, sitl.Config{Build: build, Command: command})
	p.Device = hostDevice
	return p
}
