// Package realtime wakes a thread on time, and measures how well that went.
//
// On Linux it sleeps on a kernel timer, and takes SCHED_FIFO and locked memory
// where they are permitted. The process's other threads then share that priority,
// so they should have little to compute; with one processor, none takes it.
// Elsewhere it has a locked thread and Go's timers.
package realtime

import (
	"runtime"
	"time"
)

// Thread is a goroutine's hold on its operating-system thread.
type Thread struct {
	Priority     bool // the process runs before every ordinary one
	LockedMemory bool // the process cannot be paged out
}

// Enter locks the calling goroutine to its thread, and gives that what the
// system permits. The same goroutine must call [Thread.Leave].
func Enter() *Thread {
	runtime.LockOSThread()
	t := &Thread{}
	t.elevate()
	return t
}

// Leave undoes [Enter].
func (t *Thread) Leave() {
	t.restore()
	runtime.UnlockOSThread()
}

// Ticker wakes on a fixed grid, so that lateness does not add up.
type Ticker struct {
	period time.Duration
	due    time.Time
	missed int
	timer  timer
}

// NewTicker returns a ticker whose first tick is one period from now.
func NewTicker(period time.Duration) (*Ticker, error) {
	t := &Ticker{period: period, due: time.Now()}
	return t, t.timer.open()
}

// Close frees the ticker's timer.
func (t *Ticker) Close() { t.timer.close() }

// Wait sleeps until the next tick, and returns when that was due. Ticks that
// are already a whole period old are dropped, not made up in a burst.
func (t *Ticker) Wait() (time.Time, error) {
	due := t.advance(time.Now())
	return due, t.timer.sleep(time.Until(due))
}

func (t *Ticker) advance(now time.Time) time.Time {
	periods := max(1, now.Sub(t.due)/t.period)
	t.missed += int(periods) - 1
	t.due = t.due.Add(periods * t.period)
	return t.due
}

// Missed returns how many ticks have been dropped.
func (t *Ticker) Missed() int { return t.missed }
