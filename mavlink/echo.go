package mavlink

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

const tripsKept = 19

// echoes are the autopilot's answers to TIMESYNC.
type echoes struct {
	probed            time.Duration   // the time of the newest probe
	trips             []time.Duration // the latest round trips
	barriers, barrier int64           // the last sent, and the last echoed
}

func (e *echoes) note(msg *common.MessageTimesync, system uint8) {
	switch {
	case !forUs(msg.TargetSystem, msg.TargetComponent, system):
	case msg.Ts1 < 0:
		e.barrier = max(e.barrier, -msg.Ts1)
	case msg.Ts1 > 0 && msg.Ts1 <= int64(e.probed) && msg.Tc1 >= msg.Ts1:
		e.trips = append(e.trips[max(0, len(e.trips)+1-tripsKept):], time.Duration(msg.Tc1-msg.Ts1))
	}
}

// Probe measures the round trip from the sample of this time. The answer carries
// the autopilot's clock at the probe's arrival, and so the whole delay of a command.
func (l *Link) Probe(sampled time.Duration) {
	l.mu.Lock()
	l.echoes.probed = sampled
	msg := &common.MessageTimesync{Ts1: int64(sampled), TargetSystem: l.peer.System, TargetComponent: l.peer.Component}
	l.mu.Unlock()
	l.Say(msg)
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
// a simulator in lockstep must know before it steps. After patience it returns
// os.ErrDeadlineExceeded.
func (l *Link) Barrier(patience time.Duration) error {
	l.mu.Lock()
	l.echoes.barriers++
	// Negative, to be told from the probes that measure the round trip.
	msg := &common.MessageTimesync{Ts1: -l.echoes.barriers, TargetSystem: l.peer.System, TargetComponent: l.peer.Component}
	l.mu.Unlock()
	l.Say(msg)
	passed, err := l.until(context.Background(), patience, func() bool { return l.echoes.barrier >= -msg.Ts1 })
	if !passed && err == nil {
		return os.ErrDeadlineExceeded
	}
	return err
}
