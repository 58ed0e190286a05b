package sitl

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolate gives cmd a process group, and returns a function that kills it. PX4's
// start-up script runs in children, which would outlive it, and a program that is
// killed runs no clean-up.
func isolate(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// keepToCore moves this program, and so whatever it starts, to the nth of the
// cores that it may use. It only saves time, so it gives no error.
func keepToCore(n int) (release func()) {
	var allowed, one unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return func() {}
	}
	for core, skip := 0, n%allowed.Count(); skip >= 0; core++ {
		if allowed.IsSet(core) {
			one.Zero()
			one.Set(core)
			skip--
		}
	}
	procs := runtime.GOMAXPROCS(1)
	moveThreads(&one)
	return func() {
		moveThreads(&allowed)
		runtime.GOMAXPROCS(procs)
	}
}

func moveThreads(cores *unix.CPUSet) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = unix.SchedSetaffinity(id, cores) // it may have ended
		}
	}
}
