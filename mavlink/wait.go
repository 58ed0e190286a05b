package mavlink

import (
	"context"
	"time"
)

// Wait reports whether the status came to satisfy done within limit.
func (v *Vehicle) Wait(ctx context.Context, limit time.Duration, done func(Status) bool) (bool, error) {
	return v.watch(ctx, limit, func() bool { return done(v.Status()) })
}

// Sleep waits for d.
func (v *Vehicle) Sleep(ctx context.Context, d time.Duration) error {
	_, err := v.watch(ctx, d, func() bool { return false })
	return err
}

// until is watch for a condition that needs v.mu.
func (v *Vehicle) until(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	return v.watch(ctx, limit, func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		return done()
	})
}

// watch asks done after each read, until the autopilot's clock has advanced by
// limit, counting as such the wall time since that clock last moved.
func (v *Vehicle) watch(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	stopped := time.NewTimer(limit)
	defer stopped.Stop()
	_, last := v.news()
	for {
		changed, now := v.news()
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
			return done(), nil
		case <-v.stop:
			return false, errClosed
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// news returns a channel that closes after the next read, and the autopilot's clock.
func (v *Vehicle) news() (<-chan struct{}, time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.changed, v.status.Time
}
