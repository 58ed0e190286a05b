//go:build !linux

package px4test

import "os/exec"

func isolate(cmd *exec.Cmd) (kill func()) { return func() { _ = cmd.Process.Kill() } }
