package realtime

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// priority is below the kernel's interrupt threads, at 50, which bring us our samples.
const priority = 49

func (t *Thread) elevate() {
	t.Priority = process.raise()
	t.LockedMemory = lockMemory()
}

func (t *Thread) restore() {
	if t.Priority {
		process.lower()
	}
}

// process is the priority of every thread, which must be the same for all.
//
// Go's runtime waits for its own threads by spinning on sched_yield, for instance
// on return from a system call while the collector or the monitor is looking at
// the caller. That yields to no lower priority. So one real-time thread among
// ordinary ones now and then pre-empts the very thread that it must wait for, and
// freezes the program until the kernel steps in, a second later.
var process sharedPriority

type sharedPriority struct {
	mu      sync.Mutex
	holders int
	before  *unix.SchedAttr
}

// raise puts the calling thread under SCHED_FIFO, and the rest, which read and
// write its link, under SCHED_RR so that none of them can keep a processor.
func (p *sharedPriority) raise() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holders == 0 {
		// Some of the runtime's waits do not even yield, and end only if another processor is free.
		if runtime.NumCPU() < max(2, runtime.GOMAXPROCS(0)) {
			return false
		}
		var err error
		if p.before, err = unix.SchedGetAttr(0, 0); err != nil {
			return false
		}
	}
	// A priority that the user gave with chrt stays.
	if p.before.Priority == 0 {
		if p.holders == 0 && setAllThreads(unix.SchedAttr{Policy: unix.SCHED_RR, Priority: priority}) != nil {
			_ = setAllThreads(*p.before)
			return false
		}
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: priority}, 0) // SCHED_RR would do
	}
	p.holders++
	return true
}

func (p *sharedPriority) lower() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch p.holders--; {
	case p.before.Priority > 0:
	case p.holders > 0:
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_RR, Priority: priority}, 0)
	default:
		_ = setAllThreads(*p.before) // giving priority up needs no permission
	}
}

// setAllThreads goes on until it finds no new thread. Later ones inherit the setting.
func setAllThreads(attr unix.SchedAttr) error {
	done := map[int]bool{}
	for {
		ids, err := threadIDs()
		ids = slices.DeleteFunc(ids, func(id int) bool { return done[id] })
		if err != nil || len(ids) == 0 {
			return err
		}
		for _, id := range ids {
			if err := unix.SchedSetAttr(id, &attr, 0); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
			done[id] = true
		}
	}
}

func threadIDs() (ids []int, err error) {
	entries, err := os.ReadDir("/proc/self/task")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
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
