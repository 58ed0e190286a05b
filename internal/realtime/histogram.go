package realtime

import (
	"fmt"
	"math/bits"
	"time"
)

// Each doubling of a duration is cut into 2^precision buckets.
const precision = 5

// Histogram counts durations in constant memory, to within about 3%. The zero
// value is empty.
type Histogram struct {
	counts  [(64 - precision) << precision]uint64
	total   uint64
	longest time.Duration
}

// Percentiles sums up a [Histogram].
type Percentiles struct{ P50, P99, Max time.Duration }

func (p Percentiles) String() string {
	const unit = time.Microsecond
	return fmt.Sprintf("p50 %v, p99 %v, max %v", p.P50.Round(unit), p.P99.Round(unit), p.Max.Round(unit))
}

// Add counts d, or zero if d is negative.
func (h *Histogram) Add(d time.Duration) {
	d = max(0, d)
	shift := max(0, bits.Len64(uint64(d))-precision-1)
	h.counts[shift<<precision+int(d>>shift)]++
	h.total++
	h.longest = max(h.longest, d)
}

// Percentiles never understates.
func (h *Histogram) Percentiles() Percentiles {
	return Percentiles{P50: h.percentile(50), P99: h.percentile(99), Max: h.longest}
}

func (h *Histogram) percentile(percent uint64) time.Duration {
	var seen uint64
	for bucket, count := range h.counts[:] {
		seen += count
		if 100*seen >= percent*h.total {
			shift := max(0, bucket>>precision-1)
			return min(h.longest, time.Duration(bucket-shift<<precision+1)<<shift-1)
		}
	}
	return h.longest
}
