package pipe

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// maxTimeStep is the step in time, beyond what bad lines explain, that is accepted
	// without a second line. One garbled time would make every true one seem old.
	maxTimeStep = time.Second
	// longestPause is the most that a confirmed leap adds to the flight's time. A
	// longer one is taken for a clock that was set, during which no time passed.
	longestPause = time.Minute
)

// clock turns the peer's time column, which may wrap, restart or be garbled,
// into a flight's time, which only ever advances.
type clock struct {
	started bool
	now     time.Duration // the flight's time of the last line that was flown
	unflown int           // lines since that one

	accepted  reading
	offset    time.Duration // from the accepted clock to the flight's time
	candidate *reading      // since then, and perhaps the first of a new clock
	unusable  int           // lines since the accepted one whose time was of no use

	assumed time.Duration    // the interval until one is seen
	gaps    [5]time.Duration // the latest intervals between lines, newest first
	seen    int
}

// reading is a value of the time column.
type reading struct {
	at    time.Duration
	lines int // that have come since
}

// count notes that lines have come, whatever they hold.
func (c *clock) count(lines int) {
	c.unflown += lines
	c.accepted.lines += lines
	if c.candidate != nil {
		c.candidate.lines += lines
	}
}

// read takes the time of the line last counted, and returns the flight's time.
// If that time cannot be accepted, the error says why, and [clock.guess] may stand in.
func (c *clock) read(at time.Duration, unreadable error) (time.Duration, error) {
	switch {
	case unreadable != nil:
		c.unusable++
		return 0, unreadable
	case !c.started:
		c.started, c.now = true, at
	case c.follows(&c.accepted, at):
		c.learnInterval(&c.accepted, at)
		c.now = max(at+c.offset, c.now+1)
	case c.candidate != nil && c.follows(c.candidate, at):
		c.learnInterval(c.candidate, at)
		pause := at - c.accepted.at
		if pause <= 0 || pause > longestPause {
			pause = 0
		}
		c.now = max(c.accepted.at+c.offset+pause, c.now+c.elapsed())
	default:
		c.candidate = &reading{at: at}
		c.unusable++
		return 0, c.explain(at)
	}
	c.accepted, c.offset, c.candidate, c.unusable, c.unflown = reading{at: at}, c.now-at, nil, 0, 0
	return c.now, nil
}

// guess returns the flight's time of a line whose own is of no use, from the number of lines.
func (c *clock) guess() time.Duration {
	c.now, c.unflown = c.now+c.elapsed(), 0
	return c.now
}

func (c *clock) elapsed() time.Duration { return time.Duration(c.unflown) * c.interval() }

func (c *clock) follows(before *reading, at time.Duration) bool {
	step := at - before.at
	return step > 0 && step-time.Duration(before.lines-1)*c.interval() <= maxTimeStep
}

func (c *clock) explain(at time.Duration) error {
	if at <= c.accepted.at {
		return fmt.Errorf("time is %v s, which is not after %v s", at.Seconds(), c.accepted.at.Seconds())
	}
	return fmt.Errorf("time leaps from %v s to %v s: it must be in seconds, and the next line must follow on from a gap of over %v",
		c.accepted.at.Seconds(), at.Seconds(), maxTimeStep)
}

var errNoClock = errors.New("no line's time followed on from another's, so they were flown at --rate: time must be in seconds, and advance")

// check names a time column that never worked, as one in milliseconds.
func (c *clock) check() error {
	if c.seen == 0 && c.unusable > 1 {
		return errNoClock
	}
	return nil
}

func (c *clock) learnInterval(before *reading, at time.Duration) {
	copy(c.gaps[1:], c.gaps[:])
	c.gaps[0], c.seen = max(1, (at-before.at)/time.Duration(before.lines)), min(len(c.gaps), c.seen+1)
}

// interval returns the usual time between lines.
func (c *clock) interval() time.Duration {
	if c.seen == 0 {
		return c.assumed
	}
	gaps := c.gaps
	slices.Sort(gaps[:c.seen])
	return gaps[(c.seen-1)/2]
}
