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
	age              float64 // s, in the row in hand; NaN if the file does not say
	seen             bool
	value            Value
	changed, sampled time.Duration // when it last did, and last counted as a sample
	usual            time.Duration // between changes; zero until there is one
	repeated         float64       // the share of recent rows that repeat it
}

// repeats reports whether s only repeats the last sample.
func (h *hold) repeats(s *Sample) bool {
	if h.dated() {
		return h.backdate(s)
	}
	const (
		recentChanges = 8 // that the usual interval is a mean of
		recentRows    = 32
	)
	same := h.seen && identical(&s.Value, &h.value)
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

// dated reports whether the row in hand says when its value was measured.
func (h *hold) dated() bool { return h.age >= 0 && h.age < 2*Stale.Seconds() }

// backdate gives a new sample its age, and reports whether it is only a repeat.
func (h *hold) backdate(s *Sample) bool {
	measured := s.Time - time.Duration(h.age*float64(time.Second)).Round(time.Microsecond)
	if h.seen && (measured-h.sampled).Abs() <= time.Microsecond && identical(&s.Value, &h.value) {
		return true
	}
	h.seen, h.value, h.sampled = true, s.Value, measured
	// These make rows when they become known, and the others wait for the next row.
	if slices.Contains(motionSignals, s.Signal) {
		s.Age = s.Time - measured
	} else {
		s.Time = measured
	}
	return false
}

// identical takes NaN to equal NaN.
func identical(a, b *Value) bool {
	for i := range a {
		if math.Float64bits(a[i]) != math.Float64bits(b[i]) {
			return false
		}
	}
	return true
}
