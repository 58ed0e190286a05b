package reader

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// slowestHeld is the longest interval of a signal that is taken to be sampled. One that changes more rarely moves in steps.
	slowestHeld = 250 * time.Millisecond
	// longestHold, in a signal's usual intervals, is how long it repeats before it is taken to be constant.
	longestHold = 2.5
	// chanceRepeats is the share of rows on which a rounded number may come twice by chance.
	chanceRepeats = 0.1
	// A repeat that comes within this share of the usual interval is too early to be a sample.
	tooEarly = 0.9
)

// hold tells the samples of a signal from the rows that only repeat it, as they
// do wherever signals of several rates share a table.
type hold struct {
	seen             bool
	value            Value
	changed, sampled time.Duration // when it last did, and last counted as a sample
	usual            time.Duration // between changes; zero until there is one
	repeated         float64       // the share of recent rows that repeat it
}

func (h *hold) repeats(s *Sample) bool {
	const recentChanges, recentRows = 8, 32
	same := h.seen && slices.EqualFunc(s.Value[:], h.value[:], func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
	h.repeated += (flag(same) - h.repeated) / recentRows
	unchanged, unsampled, usual := s.Time-h.changed, s.Time-h.sampled, float64(h.usual)
	if same && unsampled >= 0 && (float64(unsampled) <= tooEarly*usual || h.repeated > chanceRepeats && float64(unchanged) < longestHold*usual) {
		return true
	}
	if !same {
		if h.seen && unchanged > 0 && unchanged < slowestHeld {
			h.usual = cmp.Or(h.usual, unchanged)
			h.usual += (unchanged - h.usual) / recentChanges
		}
		h.value, h.changed = s.Value, s.Time
	}
	h.seen, h.sampled = true, s.Time
	return false
}
