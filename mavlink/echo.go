package mavlink

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

const (
	tripsKept  = 19
	probesKept = 32 // unanswered: over a second's worth
	// pingAfter is how many probes may go unanswered before PING is tried too.
	pingAfter = 3
)

// echoes are the autopilot's answers to our probes. They are known by the time
// that they repeat, since PX4 up to v1.16 leaves their target ids uninitialised.
type echoes struct {
	probes            []time.Duration // that have not been answered
	unsynced          int             // probes since the last answer to TIMESYNC
	trips             []time.Duration // the latest round trips
	barriers, barrier int64           // the last sent, and the last echoed
}

func (e *echoes) timesync(msg *common.MessageTimesync) {
	switch {
	case msg.Ts1 < 0 && msg.Ts1 >= -e.barriers:
		e.barrier = max(e.barrier, -msg.Ts1)
	case e.answered(time.Duration(msg.Ts1), time.Duration(msg.Tc1)):
		e.unsynced = 0
	}
}

// answered reports whether the probe of this time was waiting for its answer.
func (e *echoes) answered(probe, arrived time.Duration) bool {
	i := slices.Index(e.probes, probe)
	if i < 0 || arrived < probe {
		return false
	}
	e.probes = slices.Delete(e.probes, i, i+1)
	e.trips = keepLast(e.trips, arrived-probe, tripsKept)
	return true
}

func keepLast[T any](values []T, value T, n int) []T {
	return append(slices.Delete(values, 0, max(0, len(values)+1-n)), value)
}

// Probe measures the round trip from the sample of this time. TIMESYNC's answer
// carries the autopilot's clock at the probe's arrival, and so the whole delay of
// a command. Routers drop the answers of PX4 up to v1.16, and PING then stands in:
// the samples that come with its answer tell the same time, to within one of them.
func (l *Link) Probe(sampled time.Duration) {
	sampled = sampled.Truncate(time.Microsecond)
	l.mu.Lock()
	e, peer := &l.echoes, l.peer
	e.probes, e.unsynced = keepLast(e.probes, sampled, probesKept), e.unsynced+1
	ping := e.unsynced > pingAfter
	l.mu.Unlock()
	// If these fail, the next probe will do.
	_ = l.world.carry(queuedLane, &common.MessageTimesync{Ts1: int64(sampled), TargetSystem: peer.System, TargetComponent: peer.Component})
	if ping {
		_ = l.world.carry(queuedLane, &common.MessagePing{TimeUsec: uint64(sampled.Microseconds())})
	}
}

// askTime has the autopilot tell its clock, which it does even while that stands still.
func (l *Link) askTime() {
	peer := l.Peer()
	l.SendMessage(&common.MessageTimesync{TargetSystem: peer.System, TargetComponent: peer.Component})
	l.SendMessage(&common.MessagePing{}) // a sign of life that routers pass
}

// RoundTrip returns the median of the latest probes, and how many they are.
func (l *Link) RoundTrip() (median time.Duration, probes int) {
	var sorted [tripsKept]time.Duration
	l.mu.Lock()
	probes = copy(sorted[:], l.echoes.trips)
	l.mu.Unlock()
	slices.Sort(sorted[:probes])
	return sorted[probes/2], probes
}

// Delay returns the shorter of the last two round trips. It shows a lasting rise
// sooner than [Link.RoundTrip] does.
func (l *Link) Delay() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	trips := l.echoes.trips
	if len(trips) < 2 {
		return 0
	}
	return slices.Min(trips[len(trips)-2:])
}

// Barrier returns once the autopilot has read all that was sent before it, which
// a simulator in lockstep must know before it steps. After timeout it returns
// os.ErrDeadlineExceeded.
func (l *Link) Barrier(timeout time.Duration) error {
	l.mu.Lock()
	l.echoes.barriers++
	// Negative, to be told from the probes that measure the round trip.
	msg := &common.MessageTimesync{Ts1: -l.echoes.barriers, TargetSystem: l.peer.System, TargetComponent: l.peer.Component}
	l.mu.Unlock()
	l.SendMessage(msg)
	// The caller is the one that moves a clock in lockstep, so this wait is on the wall's.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	passed, err := l.until(ctx, timeout, func() bool { return l.echoes.barrier >= -msg.Ts1 })
	if !passed && (err == nil || ctx.Err() != nil) {
		return os.ErrDeadlineExceeded
	}
	return err
}
