package hil_test

import (
	"testing"
	"time"

	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/sim/scenario"
)

// This is the whole serial path, and so the one flight that needs the wall clock.
// A flight that fails is flown again only if the host did not keep time.
func TestHITLThroughATerminal(t *testing.T) {
	if testing.Short() {
		t.Skip("20 s in real time")
	}
	const baud, attempts = 921600, 3
	for range attempts {
		end, device := standin.Terminal(t)
		board := standin.Start(t, standin.Config{HITL: true, DataRate: 80000}, standin.Throttled(end, baud))
		link := open(t, "serial://"+device+"?baud=921600", mavlink.Options{})
		cfg := config(t, "level", "adaptive", time.Second)
		cfg.RealTime, cfg.Height, cfg.Scenario = true, 1, cfg.Scenario.WithWind(4)

		stall := longestStall()
		got := flyHITL(t, link, cfg)
		stalled := stall()
		board.Close()
		if got.Outcome != scenario.Completed && stalled > 20*time.Millisecond {
			t.Logf("the host stalled for %v: %q, error %v", stalled, got.Outcome, got.err)
			continue
		}
		got.completed(t)
		if s := board.Status(); got.TrueTiltDeg > 5 || s.Armed || s.BadSetpoints > 0 || s.Failsafes > 0 {
			t.Errorf("true tilt error %.2f°, armed %t, %d bad setpoints, %d failsafes", got.TrueTiltDeg, s.Armed, s.BadSetpoints, s.Failsafes)
		}
		return
	}
	t.Skip("the host is too busy to fly in real time")
}

// longestStall watches an ordinary goroutine's lateness until the function that it returns is called.
func longestStall() func() time.Duration {
	const every = 5 * time.Millisecond
	result := make(chan time.Duration)
	go func() {
		var longest time.Duration
		for {
			start := time.Now()
			select {
			case result <- longest:
				return
			case <-time.After(every):
				longest = max(longest, time.Since(start)-every)
			}
		}
	}()
	return func() time.Duration { return <-result }
}
