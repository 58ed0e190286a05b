package mavlink

import (
	"context"
	"time"
)

// Clock returns the newest reading of the autopilot's clock.
func (l *Link) Clock() time.Duration { return time.Duration(l.clock.Load()) }

// SetClock is for the listener, which knows the messages that tell the time.
func (l *Link) SetClock(now time.Duration) {
	if before := time.Duration(l.clock.Swap(int64(now))); before == 0 || now < before {
		l.firstClock.Store(int64(now))
	}
}

// mayBeStarting counts from when the autopilot was first heard. Its uptime says
// nothing, since a simulator's clock may race far ahead of its start-up script.
func (l *Link) mayBeStarting() bool {
	const longest = 25 * time.Second // PX4 answers 20 s after its link starts, even if that script never ends
	return l.Clock()-time.Duration(l.firstClock.Load()) < longest
}

// SetLockstep says whether the autopilot's clock is one that waits for us. No time passes while such a clock stands still.
func (l *Link) SetLockstep(on bool) { l.lockstep.Store(on) }

// Sleep waits for d.
func (l *Link) Sleep(ctx context.Context, d time.Duration) error {
	_, err := l.Watch(ctx, d, func() bool { return false })
	return err
}

// until is Watch for a condition that needs l.mu.
func (l *Link) until(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return l.Watch(ctx, limit, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return done()
	})
}

// Watch asks done after each read, until the autopilot's clock has advanced by
// limit, counting as such, unless it is a simulator's, the wall time since that clock last moved.
func (l *Link) Watch(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	stopped := time.NewTimer(limit)
	defer stopped.Stop()
	_, last := l.nextRead()
	for {
		changed, now := l.nextRead()
		if done() {
			return true, nil
		}
		if now != last {
			if last > 0 && now > last {
				limit -= now - last
			}
			last = now
			if limit <= 0 {
				return false, nil
			}
			// A slow simulation's clock stands still between steps, and is not to be outrun.
			stopped.Reset(max(limit, stallTimeout))
		}
		select {
		case <-changed:
		case <-stopped.C:
			if !l.lockstep.Load() && !l.OwnTime() {
				return done(), nil
			}
			stopped.Reset(stallTimeout)
		case <-l.stop:
			return false, errClosed
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// nextRead returns a channel that closes after the next read, and the autopilot's clock.
func (l *Link) nextRead() (<-chan struct{}, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.changed, l.Clock()
}
