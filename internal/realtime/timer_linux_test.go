package realtime

import (
	"regexp"
	"runtime"
	"testing"
	"time"
)

// A goroutine in a system call keeps its processor, and one that waits in the poller does not.
func TestAWaitingTickerLeavesItsProcessorToTheLink(t *testing.T) {
	ticker := newTicker(t, time.Hour)
	go func() { _, _ = ticker.Wait() }() // until the ticker is closed
	parked := regexp.MustCompile(`\[IO wait\]:\n(.+\n)*.*\(\*Ticker\)\.Wait`)
	stacks := make([]byte, 1<<16)
	for range 5000 {
		if parked.Match(stacks[:runtime.Stack(stacks, true)]) {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Errorf("it never waits in the poller:\n%s", stacks[:runtime.Stack(stacks, true)])
}
