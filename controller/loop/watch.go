package loop

import (
	"fmt"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/realtime"
)

// Summary is the account of a finished loop.
type Summary struct {
	Ticks   int
	Overdue int // ticks on a deadline, for want of a sample
	Skipped int // samples that were not due, or did not advance the time
	Last    flight.Status

	// With a [LiveSource], on the wall clock.
	Latency  Percentiles // from a sample's arrival to its command's sending
	Lateness Percentiles // from a sample's arrival, or a deadline, to its tick's start
	Overruns int         // ticks that ended more than a period after they were due

	Priority bool // the system granted it to [Config.RealTime]
}

// Percentiles holds the median P50, the 99th percentile P99 and the Max of some durations.
type Percentiles = realtime.Percentiles

// Timing describes in one line how well a live loop kept time.
func (s Summary) Timing() string {
	priority := "ordinary"
	if s.Priority {
		priority = "real-time"
	}
	return fmt.Sprintf("%d ticks at %s priority, %d without a sample, %d overruns; sample to command %v; lateness %v",
		s.Ticks, priority, s.Overdue, s.Overruns, s.Latency, s.Lateness)
}

// watch is the loop's watchdog and stopwatch: all that it knows of the wall clock.
type watch struct {
	period       time.Duration
	first, again time.Duration // the waits before the first deadline tick, and before later ones
	wait         time.Duration // one of those two

	live              LiveSource // nil if the clock is not to be read
	arrived, due      time.Time  // of the last sample flown, and of the last tick
	latency, lateness *realtime.Histogram
	overruns          int
}

func newWatch(cfg *Config) watch {
	w := watch{period: cfg.Period, first: cfg.Timeout, again: max(cfg.Period, cfg.Timeout/2), wait: cfg.Timeout}
	if live, ok := cfg.Source.(LiveSource); ok {
		w.live, w.latency, w.lateness = live, &realtime.Histogram{}, &realtime.Histogram{}
		w.due = time.Now()
		w.arrived = w.due
	}
	return w
}

// timeout returns how long is left until the deadline.
func (w *watch) timeout() time.Duration {
	if w.live == nil {
		return w.wait
	}
	return max(0, w.wait-time.Since(w.due))
}

// sampled begins a tick on a sample.
func (w *watch) sampled(tick *flight.Tick) {
	w.wait = w.first
	if w.live != nil {
		w.arrived = w.live.Arrived()
		w.due, tick.Lateness = w.arrived, time.Since(w.arrived)
	}
}

// expired begins a tick on a deadline.
func (w *watch) expired(tick *flight.Tick) {
	if w.live == nil {
		tick.State.Overdue += w.wait
	} else {
		now := time.Now()
		w.due = w.due.Add(w.wait)
		tick.State.Overdue, tick.Lateness = now.Sub(w.arrived), now.Sub(w.due)
		// Deadlines that a stall let pass are not made up in a burst.
		w.due = w.due.Add(tick.Lateness.Truncate(w.again))
	}
	w.wait = w.again
}

// sent ends a tick.
func (w *watch) sent(tick *flight.Tick) {
	if w.live == nil {
		return
	}
	w.lateness.Add(tick.Lateness)
	tick.Latency = 0
	if tick.State.Overdue == 0 {
		tick.Latency = time.Since(w.arrived)
		w.latency.Add(tick.Latency)
	}
	if max(tick.Latency, tick.Lateness) > w.period {
		w.overruns++
	}
}

func (w *watch) report(s *Summary) {
	if w.live != nil {
		s.Latency, s.Lateness, s.Overruns = w.latency.Percentiles(), w.lateness.Percentiles(), w.overruns
	}
}
