package realtime

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// priority is below the kernel's interrupt threads, at 50, which bring us our samples.
const priority = 49

func (t *Thread) elevate() {
	// An ordinary thread is woken up to 50 µs late on purpose.
	if slack, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil && setTimerSlack(1) == nil {
		t.undo = append(t.undo, func() { _ = setTimerSlack(slack) })
	}
	if before, err := unix.SchedGetAttr(0, 0); err == nil {
		fifo := unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: priority}
		// A priority that the user gave with chrt stays.
		t.Priority = before.Priority > 0 || unix.SchedSetAttr(0, &fifo, 0) == nil
		t.undo = append(t.undo, func() { _ = unix.SchedSetAttr(0, before, 0) })
	}
	t.LockedMemory = lockMemory()
}

func setTimerSlack(nanoseconds int) error {
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}

// lockMemory is for the whole process, so it is done once and not undone.
var lockMemory = sync.OnceValue(func() bool {
	// Locking future memory under a limit would turn reaching it into a crash.
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil || (limit.Cur != unix.RLIM_INFINITY && unix.Geteuid() != 0) {
		return false
	}
	// Without MCL_ONFAULT, all that the runtime has only reserved would become resident.
	return unix.Mlockall(unix.MCL_CURRENT|unix.MCL_FUTURE|unix.MCL_ONFAULT) == nil
})

func sleepUntil(due time.Time) {
	// Read in this order, a pre-emption between the two clocks cannot wake us early.
	left := time.Until(due)
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) != nil {
		time.Sleep(left)
		return
	}
	wake := unix.NsecToTimespec(now.Nano() + left.Nanoseconds())
	for interrupted := left > 0; interrupted; {
		interrupted = errors.Is(unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &wake, nil), unix.EINTR)
	}
}
