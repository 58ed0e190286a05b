package px4test

import (
	"os/exec"
	"syscall"
)

// isolate gives cmd a process group, and returns a function that kills it. PX4's
// start-up script runs in children, which would outlive it, and a test that times
// out runs no clean-up.
func isolate(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
