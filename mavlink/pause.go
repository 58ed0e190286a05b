package mavlink

import (
	"errors"
	"fmt"
	"time"
)

const (
	// absenceLimit is how long a simulated autopilot may say nothing. A paused one still answers.
	absenceLimit = 15 * time.Second
	// hurriedPause is all that a pause may last once the user is waiting for the exit.
	hurriedPause = 2 * time.Second
	// noticeablePause is longer than a busy computer holds a simulator up.
	noticeablePause = 2 * time.Second
	// sampleLag is how far the autopilot's clock may be ahead of its last sample before the samples count as missing.
	sampleLag = 200 * time.Millisecond
)

// ErrStopped is wrapped by the error for a simulation that is no longer waited for.
var ErrStopped = errors.New("the simulation has stopped")

// pauses tells a simulation that is held up from one that has gone, and from an
// autopilot whose clock runs on while its samples fail. Link.mu guards it.
type pauses struct {
	simulated bool
	limit     time.Duration // of one pause, on the wall clock
	told      time.Duration // the autopilot's clock, in its last TIMESYNC
	say       func(string)  // nil until [Link.ReportPauses]

	// On the wall clock, in whole beats, so that a suspended computer adds nothing.
	still  time.Duration // since the last sample
	quiet  time.Duration // since the last frame
	frames int
}

// SetSimulated is for the listener, which knows whether the autopilot's clock is a simulator's.
func (l *Link) SetSimulated(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pauses.simulated = on
}

// ReportPauses has say called, from another goroutine, a few seconds into each pause.
func (l *Link) ReportPauses(say func(string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pauses.say = say
}

// Hurry cuts short what [Options.Pause] allows, from now on.
func (l *Link) Hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pauses.limit = min(l.pauses.limit, hurriedPause)
}

// OwnTime reports whether the autopilot's time is now a simulator's, so that none passes between its samples.
func (l *Link) OwnTime() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pausable() && l.pauses.still < l.pauses.limit && l.pauses.quiet < absenceLimit
}

func (l *Link) pausable() bool {
	p := &l.pauses
	return p.simulated && p.limit > 0 && p.told-l.Clock() <= sampleLag
}

// Stopped returns an error once a simulation has been held up for too long, and until it goes on.
func (l *Link) Stopped() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch p := &l.pauses; {
	case !l.pausable():
	case p.quiet >= absenceLimit:
		return fmt.Errorf("%w: PX4 has not answered for %v", ErrStopped, absenceLimit)
	case p.still >= p.limit:
		return fmt.Errorf("%w: PX4's clock has stood still for %v", ErrStopped, p.still)
	}
	return nil
}

// countPause takes each beat, and whether the clock has moved since the last.
func (l *Link) countPause(moved bool) {
	frames := l.Counters().Frames
	l.mu.Lock()
	p := &l.pauses
	p.still, p.quiet = p.still+beatEvery, p.quiet+beatEvery
	if moved {
		p.still = 0
	}
	if frames != p.frames {
		p.quiet, p.frames = 0, frames
	}
	ask := !moved && p.simulated && p.limit > 0
	noticed := p.still == noticeablePause && p.still < p.limit && l.pausable() && !l.lockstep.Load()
	say, limit := p.say, p.limit
	l.mu.Unlock()
	if ask {
		l.askTime()
	}
	// PX4 only follows its simulator's clock, so it cannot tell us which of the two has happened.
	if noticed && say != nil {
		say(fmt.Sprintf("the simulation is paused, or its simulator has been closed: waiting up to %v for it; if it was closed, press Ctrl-C and restart PX4", limit))
	}
}
