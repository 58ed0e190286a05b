//go:build !linux

package sitl

import "os/exec"

func isolate(cmd *exec.Cmd) (kill func()) { return func() { _ = cmd.Process.Kill() } }

func keepToCore(int) (release func()) { return func() {} }
