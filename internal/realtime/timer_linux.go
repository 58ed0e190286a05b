package realtime

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timer is a timerfd, waited for in Go's poller. Go's own timers wake up to a millisecond
// late. A thread that sleeps in a system call keeps its processor from other goroutines for
// up to 20 ms; a serial port's reader does so too, and on two cores the link would stall.
type timer struct {
	fd       int
	file     *os.File
	expiries [8]byte
}

func (t *timer) open() (err error) {
	if t.fd, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err == nil {
		t.file = os.NewFile(uintptr(t.fd), "timer")
	}
	return os.NewSyscallError("timerfd_create", err)
}

func (t *timer) sleep(d time.Duration) error {
	if d <= 0 { // which would stop the timer
		return nil
	}
	if err := unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}, nil); err != nil {
		return os.NewSyscallError("timerfd_settime", err)
	}
	_, err := t.file.Read(t.expiries[:])
	return err
}

func (t *timer) close() { _ = t.file.Close() }
