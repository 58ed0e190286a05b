package realtime

import (
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestLeaveGivesThePriorityBack(t *testing.T) {
	runtime.LockOSThread() // so that all three looks are at one thread
	defer runtime.UnlockOSThread()
	policy := func() uint32 {
		attr, err := unix.SchedGetAttr(0, 0)
		if err != nil {
			t.Skip(err)
		}
		return attr.Policy
	}
	before := policy()
	thread := Enter()
	during := policy()
	thread.Leave()
	if realTime := during == unix.SCHED_FIFO || during == unix.SCHED_RR; realTime != thread.Priority || policy() != before {
		t.Errorf("the policy went from %d to %d to %d, with Priority %v", before, during, policy(), thread.Priority)
	}
}

// One thread above the others would spin for them in Go's runtime, and starve them.
func TestAllThreadsShareThePriority(t *testing.T) {
	priorities := func() map[uint32]bool {
		found := map[uint32]bool{}
		ids, _ := threadIDs()
		for _, id := range ids {
			if attr, err := unix.SchedGetAttr(id, 0); err == nil {
				found[attr.Priority] = true
			}
		}
		return found
	}
	before := priorities()
	first := Enter()
	left := make(chan struct{})
	go func() {
		Enter().Leave()
		close(left)
	}()
	<-left
	during := priorities()
	first.Leave()
	if after := priorities(); len(during) != 1 || during[0] == first.Priority || !maps.Equal(after, before) {
		t.Errorf("the priorities went from %v to %v to %v, with Priority %v", before, during, after, first.Priority)
	}
}

// BenchmarkTimer wakes at 1 kHz. If cyclictest is installed and may run, it does
// the same at the same time and priority. Use -benchtime 30s.
func BenchmarkTimer(b *testing.B) {
	thread := Enter()
	defer thread.Leave()
	peer := exec.Command("cyclictest", "--quiet", "--mlockall", "--default-system", "--interval=1000", "--histogram=20000")
	if thread.Priority {
		peer.Args = append(peer.Args, fmt.Sprint("--priority=", priority))
	}
	var printed strings.Builder
	peer.Stdout = &printed
	peerErr := peer.Start()

	var lateness Histogram
	ticker := newTicker(b, time.Millisecond)
	for b.Loop() {
		due, err := ticker.Wait()
		if err != nil {
			b.Fatal(err)
		}
		lateness.Add(time.Since(due))
	}
	ours := lateness.Percentiles()
	b.ReportMetric(ours.P50.Seconds()*1e6, "p50-µs")
	b.ReportMetric(ours.P99.Seconds()*1e6, "p99-µs")
	b.ReportMetric(float64(ticker.Missed()), "missed")
	b.Logf("real-time priority: %v; locked memory: %v", thread.Priority, thread.LockedMemory)

	if peerErr == nil {
		_ = peer.Process.Signal(unix.SIGINT) // if it has already ended, Wait says why
		peerErr = peer.Wait()
	}
	if peerErr != nil {
		b.Logf("no comparison with cyclictest: %v", peerErr)
		return
	}
	theirs := readCyclictest(printed.String()).P99
	b.ReportMetric(theirs.Seconds()*1e6, "cyclictest-p99-µs")
	b.ReportMetric(ours.P99.Seconds()/theirs.Seconds(), "p99-ratio")
}

func readCyclictest(histogram string) Percentiles {
	var h Histogram
	for line := range strings.Lines(histogram) {
		var microseconds, count int
		// Its counts have leading zeros, which only %d reads as decimal.
		if _, err := fmt.Sscanf(line, "%d %d", &microseconds, &count); err != nil {
			if _, err := fmt.Sscanf(line, "# Histogram Overflows: %d", &count); err != nil {
				continue
			}
			microseconds = 20000
		}
		for range count {
			h.Add(time.Duration(microseconds) * time.Microsecond)
		}
	}
	return h.Percentiles()
}
