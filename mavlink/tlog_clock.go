package mavlink

import (
	"bytes"
	"hash/maphash"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

const (
	// reordering is how far a message may be stamped before another of its kind, without a reboot.
	reordering = 2 * time.Second
	// A recorder's stamps go back, or leap, by more than these only across a gap or a step of its clock.
	maxStepBack    = 250 * time.Millisecond
	maxStepForward = 2 * time.Second
	// longestStall is how long a radio may hold messages back, which looks like a step.
	longestStall = 4 * time.Second
)

// uptimeOf returns when a message of the vehicle's state was made, on the vehicle's clock, or zero.
func uptimeOf(m message.Message) time.Duration {
	var ms uint32
	switch m := m.(type) {
	case *common.MessageAttitude:
		ms = m.TimeBootMs
	case *common.MessageAttitudeQuaternion:
		ms = m.TimeBootMs
	case *common.MessageScaledImu:
		ms = m.TimeBootMs
	case *common.MessageLocalPositionNed:
		ms = m.TimeBootMs
	case *common.MessageGlobalPositionInt:
		ms = m.TimeBootMs
	}
	return time.Duration(ms) * time.Millisecond
}

// tlogClock takes the steps out of a recorder's clock, such as a time server
// makes, by comparing it with the vehicle's. It also finds reboots.
type tlogClock struct {
	now, shift time.Duration // the last time given, and what was added to its stamp
	steps      int

	uptimes          map[uint32]time.Duration // by message, since some are stamped long before they are sent
	uptime, uptimeAt time.Duration            // the latest, and when it came

	// A jump is taken out until an uptime shows whether it was a gap or a step.
	jumpPending bool
	closed      time.Duration
}

// read returns the time of a message with a stamp and an uptime, which is zero if it has none.
func (c *tlogClock) read(stamp time.Duration, id uint32, uptime time.Duration) (now time.Duration, rebooted bool) {
	if jump := stamp + c.shift - c.now; c.uptime != 0 && (jump > maxStepForward || jump < -maxStepBack) {
		c.jumpPending, c.closed = true, c.closed+jump
		c.shift -= jump
	}
	if uptime != 0 {
		rebooted = uptime < c.uptimes[id]-reordering
		if c.uptimes == nil || rebooted {
			c.uptimes = map[uint32]time.Duration{}
		}
		if c.jumpPending {
			c.settle(stamp, uptime, rebooted)
		}
		c.uptimes[id], c.uptime, c.uptimeAt = uptime, uptime, stamp+c.shift
	}
	c.now = stamp + c.shift
	return c.now, rebooted
}

func (c *tlogClock) settle(stamp, uptime time.Duration, rebooted bool) {
	recorded, expected := stamp+c.shift+c.closed, c.uptimeAt+uptime-c.uptime
	switch off := recorded - expected; {
	case rebooted, off < longestStall && (off > -longestStall && c.closed > 0 || off > -maxStepBack):
		c.shift += c.closed
	default:
		c.shift, c.steps = expected-stamp, c.steps+1
	}
	c.jumpPending, c.closed = false, 0
}

// duplicateFilter finds frames that were recorded twice, as when a router or two radios both pass them on.
type duplicateFilter struct {
	seed          maphash.Seed
	recent, older map[uint64]bool
	since         time.Duration
}

// repeats reports whether the same frame came in the last second or two. One that
// is dated by the vehicle is the same under any sequence number, since each link counts its own.
func (f *duplicateFilter) repeats(p *packet, stamp time.Duration, dated bool) bool {
	const (
		memory = time.Second
		most   = 1 << 14 // frames
	)
	if f.recent == nil {
		f.seed, f.recent, f.older = maphash.MakeSeed(), map[uint64]bool{}, map[uint64]bool{}
	}
	if (stamp-f.since).Abs() > memory || len(f.recent) == most {
		f.recent, f.older, f.since = f.older, f.recent, stamp
		clear(f.recent)
	}
	key := maphash.Bytes(f.seed, bytes.TrimRight(p.payload, "\x00")) ^ uint64(p.id)
	if !dated {
		key ^= uint64(p.sequence) << 32
	}
	if f.recent[key] || f.older[key] {
		return true
	}
	f.recent[key] = true
	return false
}
