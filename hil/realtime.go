package hil

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flightctl/flightctl/internal/realtime"
	"github.com/flightctl/flightctl/mavlink"
)

// maxCatchUp is the longest stall that is flown. The board's clock does not
// stop for ours, so a short one is; after a long one the vehicle would only
// have crashed on its last motor command.
const maxCatchUp = 100 * time.Millisecond

// Timing says how well the simulator kept real time for a board, which stamps
// each sample as it arrives.
type Timing struct {
	Steps    int
	Missed   int           // samples that were not sent, as the next was already due
	P99, Max time.Duration // of the lateness of those that were
}

func (t Timing) String() string {
	return fmt.Sprintf("simulator: %d steps, %d missed; late by p99 %v, max %v",
		t.Steps, t.Missed, t.P99.Round(time.Microsecond), t.Max.Round(time.Microsecond))
}

// runRealTime is HITL's clock.
func (s *simulator) runRealTime(ctx context.Context, ownThread bool) (timing Timing, err error) {
	var wait func() (time.Time, error) // until the next step; it returns when that was due
	if ownThread {
		defer realtime.Enter().Leave()
		ticker, err := realtime.NewTicker(Step)
		if err != nil {
			return timing, err
		}
		defer ticker.Close()
		wait = ticker.Wait
	} else {
		ticker := time.NewTicker(Step)
		defer ticker.Stop()
		wait = func() (time.Time, error) { return <-ticker.C, nil }
	}
	var lateness realtime.Histogram
	last, err := wait()
	for err == nil && ctx.Err() == nil {
		var due time.Time
		if due, err = wait(); err != nil {
			break
		}
		lateness.Add(time.Since(due))
		steps := max(1, int(due.Sub(last).Round(Step)/Step))
		last, timing.Steps, timing.Missed = due, timing.Steps+steps, timing.Missed+steps-1

		if a, err := s.world.NextActuators(0); err == nil {
			s.actuate(a)
		}
		s.watchActuators()
		// A link that is stalled may come back, and the control loop judges whether in time.
		err = s.advance(min(steps, int(maxCatchUp/Step)))
		if errors.Is(err, mavlink.ErrStalled) {
			err = nil
		}
	}
	late := lateness.Percentiles()
	timing.P99, timing.Max = late.P99, late.Max
	return timing, err
}
