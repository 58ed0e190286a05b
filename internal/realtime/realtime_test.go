package realtime

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

func TestPercentilesAreCloseAndNeverTooLow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, scale := range []float64{10, 1e3, 1e5, 1e9, 1e15} {
		var h Histogram
		all := make([]time.Duration, 1000)
		for i := range all {
			all[i] = time.Duration(scale * random.ExpFloat64())
			h.Add(all[i])
		}
		slices.Sort(all)
		got := h.Percentiles()
		for _, c := range [][2]time.Duration{{got.P50, all[499]}, {got.P99, all[989]}, {got.Max, all[999]}} {
			if got, want := c[0], c[1]; got < want || got > want+want/32 {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func TestAHistogramTakesAnyDuration(t *testing.T) {
	var h Histogram
	if got := h.Percentiles(); got != (Percentiles{}) {
		t.Errorf("an empty histogram has %v", got)
	}
	if n := alloctest.Of(func() { h.Add(-time.Second); h.Add(math.MaxInt64) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	if got, want := h.Percentiles(), (Percentiles{0, math.MaxInt64, math.MaxInt64}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTicksKeepToTheGridAndAreNotMadeUp(t *testing.T) {
	const ms = time.Millisecond
	ticker := newTicker(t, 10*ms)
	start := ticker.due
	for _, c := range []struct {
		now, due time.Duration
		missed   int
	}{{0, 10 * ms, 0}, {13 * ms, 20 * ms, 0}, {39 * ms, 30 * ms, 0}, {75 * ms, 70 * ms, 3}, {76 * ms, 80 * ms, 3}} {
		if due := ticker.advance(start.Add(c.now)).Sub(start); due != c.due || ticker.Missed() != c.missed {
			t.Errorf("at %v: due at %v with %d missed, want %v with %d", c.now, due, ticker.Missed(), c.due, c.missed)
		}
	}
}

func TestWaitNeverWakesEarly(t *testing.T) {
	defer Enter().Leave()
	ticker := newTicker(t, time.Millisecond)
	for range 20 {
		if due, err := ticker.Wait(); err != nil || time.Until(due) > 0 {
			t.Fatalf("woke %v early, with the error %v", time.Until(due), err)
		}
	}
}

func newTicker(tb testing.TB, period time.Duration) *Ticker {
	tb.Helper()
	ticker, err := NewTicker(period)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(ticker.Close)
	return ticker
}
