package px4

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/mavlink"
)

// StreamInterval is a stream that we need at some rate, or have slowed.
type StreamInterval struct {
	Ours   time.Duration // the interval that we ask for
	Before time.Duration // the one that it had; zero if it was off
}

type stream struct {
	StreamInterval
	id          uint32
	eventDriven bool // it came, though it had no interval
	changed     bool
}

// StreamIntervals returns the streams that we depend on or have changed, by message id.
func (v *Vehicle) StreamIntervals() map[uint32]StreamInterval {
	v.mu.Lock()
	defer v.mu.Unlock()
	all := map[uint32]StreamInterval{}
	for id, s := range v.streams {
		all[id] = s.StreamInterval
	}
	return all
}

// IntervalChanges changes whenever [Vehicle.StreamIntervals] does.
func (v *Vehicle) IntervalChanges() int64 { return v.intervalChanges.Load() }

// Stream asks for a message at least every interval, until [Vehicle.Close].
func (v *Vehicle) Stream(ctx context.Context, id uint32, interval time.Duration) error {
	return v.setInterval(ctx, id, interval, false)
}

// setInterval sets a stream's interval. Unless told exactly, it leaves a faster one alone.
func (v *Vehicle) setInterval(ctx context.Context, id uint32, interval time.Duration, exactly bool) error {
	now, err := v.Interval(ctx, id)
	if err != nil {
		return orNoAnswer(err)
	}
	interval = interval.Round(time.Microsecond)
	needed := now == 0 || now > interval || exactly && now != interval
	v.mu.Lock()
	s := v.streams[id]
	if s == nil {
		s = &stream{id: id, StreamInterval: StreamInterval{Before: now}, eventDriven: now == 0 && v.traffic.frames[id] > 0}
		v.streams[id] = s
	}
	s.Ours, s.changed = interval, s.changed || needed
	v.intervalChanges.Add(1)
	v.mu.Unlock()
	if !needed {
		return nil
	}
	for range mavlink.Attempts / 2 {
		if err = v.RetryCommand(ctx, IntervalCommand(id, interval), mavlink.Attempts, nil); err != nil || !v.Lossy() {
			break
		}
		// An acknowledgement does not name its stream, so a late one may have passed for that of a lost request.
		was := now
		if now, err = v.Interval(ctx, id); err != nil || now != was {
			break
		}
	}
	if errors.Is(err, mavlink.ErrRefused) {
		return nil // a firmware refuses streams that it lacks, and the measurement shows whether that matters
	}
	return orNoAnswer(err)
}

// The intervals that have a meaning of their own.
const (
	streamOff     = -time.Microsecond
	streamBuiltIn = 0 // the rate of the link's mode, whatever had been set since
)

func (v *Vehicle) restoreStreams() {
	defer v.intervalChanges.Add(1)
	v.monitor(nil, nil)
	var commands []mavlink.Command
	v.mu.Lock()
	for _, id := range slices.Sorted(maps.Keys(v.streams)) {
		switch s := v.streams[id]; {
		case !s.changed:
		case s.eventDriven:
			commands = append(commands, IntervalCommand(id, streamBuiltIn))
		default:
			commands = append(commands, IntervalCommand(id, cmp.Or(s.Before, streamOff)))
		}
	}
	clear(v.streams)
	// An autopilot that has gone must not hold up the exit, but a lossy link needs more.
	tries := 1
	if v.Lossy() {
		tries = mavlink.Attempts / 2
	}
	v.mu.Unlock()
	answering := true
	for _, cmd := range commands {
		if answering {
			err := v.RetryCommand(context.Background(), cmd, tries, nil)
			answering = err == nil || errors.Is(err, mavlink.ErrRefused)
		} else {
			v.SendCommand(cmd)
		}
	}
}

// IntervalCommand asks for a message every interval. Zero restores its default, and less stops it.
func IntervalCommand(id uint32, interval time.Duration) mavlink.Command {
	return mavlink.Command{Command: common.MAV_CMD_SET_MESSAGE_INTERVAL, Param1: float32(id), Param2: float32(interval.Microseconds())}
}
