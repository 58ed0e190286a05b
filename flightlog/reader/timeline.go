package reader

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/flightctl/flightctl/flight"
)

const (
	// slack is how far a sample may lie behind the newest in the file, and so how long samples are held for sorting.
	slack = 2 * time.Second
	// maxStep is the longest step of the clock that is accepted without asking the samples after it.
	maxStep = 250 * time.Millisecond
	// loneGap is the least silence that makes a stamp at either end of a log an outlier.
	loneGap = 5 * time.Second

	// slowStart is the longest that a logger takes to write its definitions and parameters.
	slowStart = 10 * time.Second

	lookAhead    = 256     // samples that are read before a suspect stamp is judged
	votingStamps = 32      // distinct stamps among them that have a vote
	maxHeld      = 1 << 14 // samples that wait to be sorted
	never        = time.Duration(math.MinInt64)
)

// timeline turns samples in file order into samples in time order. A stamp that
// disagrees with the clock is a gap or a reboot if the stamps after it agree
// with it, and an outlier if they carry on as before.
type timeline struct {
	pending []Sample // in file order, behind a stamp that is not judged yet
	sorted  []Sample // from next on; those before ready are final
	next    int
	ready   int

	running  bool
	opened   time.Duration // when the file says that logging began, or never
	now      time.Duration // the newest stamp accepted
	last     [noteEnd]time.Duration
	floor    time.Duration // nothing earlier can still be put in order
	longest  time.Duration // step of the clock accepted so far
	spans    []Span        // one for each segment
	outliers int
	voters   []time.Duration
}

// add takes the next sample of the file.
func (t *timeline) add(s *Sample) {
	if len(t.pending) == 0 && t.fits(s) {
		t.accept(s)
		return
	}
	t.pending = append(t.pending, *s)
	t.settle(lookAhead)
}

// take returns the next final sample, or nil. It is valid until the next add.
func (t *timeline) take() *Sample {
	if t.next == t.ready {
		return nil
	}
	t.next++
	return &t.sorted[t.next-1]
}

// finish ends the segment at the end of the file or at a known reboot.
func (t *timeline) finish() {
	t.settle(1)
	t.stop()
}

func (t *timeline) stop() {
	t.ready, t.running, t.opened = len(t.sorted), false, never
}

func (t *timeline) fits(s *Sample) bool {
	return t.running && s.Time <= t.now+maxStep && s.Time >= t.floor && s.Time >= t.now-slack && !t.stepsBack(s)
}

func (t *timeline) stepsBack(s *Sample) bool {
	return s.Signal < flight.SignalCount && s.Time+maxStep < t.last[s.Signal]
}

// settle judges pending samples for as long as at least need of them are waiting.
func (t *timeline) settle(need int) {
	for len(t.pending) > 0 {
		s := &t.pending[0]
		switch {
		case t.fits(s):
			t.accept(s)
		case len(t.pending) < need:
			return
		case !t.running:
			t.start()
			continue
		case s.Time > t.now && t.isGap(s.Time):
			t.longest = max(t.longest, s.Time-t.now)
			t.accept(s)
		case s.Time < t.now && t.isReboot():
			t.stop()
			continue
		case lasting(s.Signal):
			// A state that was set long ago still holds, and a note is kept whatever its stamp.
			s.Time = t.now
			t.accept(s)
		case s.Time > t.now || t.last[s.Signal] != never:
			t.outliers++
		default:
			// A logger opens each topic with its last value, however old.
			t.last[s.Signal] = never + 1
		}
		t.pending = t.pending[1:]
	}
}

// stamps returns the first distinct stamps of samples.
func (t *timeline) stamps(samples []Sample) []time.Duration {
	t.voters = t.voters[:0]
	for i := 0; i < len(samples) && len(t.voters) < votingStamps; i++ {
		if s := &samples[i]; s.Signal < flight.SignalCount && !slices.Contains(t.voters, s.Time) {
			t.voters = append(t.voters, s.Time)
		}
	}
	return t.voters
}

// isGap reports whether the clock really went forward to the given time.
func (t *timeline) isGap(to time.Duration) bool {
	var with, against int
	for _, at := range t.stamps(t.pending) {
		switch {
		case at >= to-maxStep:
			with++
		case at >= t.now-slack:
			against++
		}
	}
	if with < 3 && to-t.now > max(loneGap, 3*t.longest) {
		return false
	}
	return with > against
}

// isReboot reports whether the clock really went back, at the first pending sample.
func (t *timeline) isReboot() bool {
	voters := t.stamps(t.pending)
	voters = voters[:min(len(voters), votingStamps/2)]
	var with int
	for _, at := range voters {
		if at < t.now-maxStep {
			with++
		}
	}
	if with < 3 || 4*with < 3*len(voters) {
		return false
	}
	// Signals that only lag behind the others have not started again.
	return slices.ContainsFunc(t.pending, func(s Sample) bool { return t.stepsBack(&s) })
}

// start sets the clock of a new segment from the pending samples.
func (t *timeline) start() {
	at := t.anchor()
	t.running, t.now, t.floor, t.longest = true, at, never, 0
	for i := range t.last {
		t.last[i] = never
	}
	t.spans = append(t.spans, Span{Segment: len(t.spans), Start: at, End: at})
}

// anchor returns the time that the file gives for its start if the samples bear
// it out, and otherwise the first stamp that has others near it.
func (t *timeline) anchor() time.Duration {
	voters := t.stamps(t.pending)
	if len(voters) == 0 {
		return max(t.opened, t.pending[0].Time)
	}
	ordered := slices.Sorted(slices.Values(voters))
	middle := len(ordered) / 2
	// A writer that does not know its start gives zero.
	if t.opened > 0 && ordered[middle] > t.opened-slack && ordered[middle] < t.opened+slowStart {
		return t.opened
	}
	step := ordered[middle] - ordered[max(middle-1, 0)]
	for _, at := range voters {
		near := 0
		for _, other := range voters {
			if apart := (other - at).Abs(); apart <= loneGap || apart/10 <= step {
				near++
			}
		}
		if near >= min(3, len(voters)) {
			return at
		}
	}
	return ordered[middle]
}

// before orders samples of one instant so that states, such as a reset, come
// before the measurements that they bear on.
func before(a, b *Sample) bool {
	if a.Time != b.Time {
		return a.Time < b.Time
	}
	if lasting(a.Signal) != lasting(b.Signal) {
		return lasting(a.Signal)
	}
	return a.Signal < b.Signal
}

func (t *timeline) accept(s *Sample) {
	span := &t.spans[len(t.spans)-1]
	if lasting(s.Signal) {
		s.Time = max(s.Time, span.Start, t.floor)
	}
	s.Segment, t.last[s.Signal], t.now = span.Segment, s.Time, max(t.now, s.Time)
	span.Start, span.End = min(span.Start, s.Time), t.now

	if len(t.sorted) == cap(t.sorted) && t.next > 3*len(t.sorted)/4 {
		t.sorted = t.sorted[:copy(t.sorted, t.sorted[t.next:])]
		t.next, t.ready = 0, t.ready-t.next
	}
	at := t.place(s)
	t.sorted = append(t.sorted, *s)
	if at < len(t.sorted)-1 {
		copy(t.sorted[at+1:], t.sorted[at:])
		t.sorted[at] = *s
	}
	for t.sorted[t.ready].Time < t.now-slack || len(t.sorted)-t.ready > maxHeld {
		t.floor = t.sorted[t.ready].Time
		t.ready++
		if t.ready == len(t.sorted) {
			break
		}
	}
}

// place returns where s belongs among the held samples: nearly always at or next to the end.
func (t *timeline) place(s *Sample) int {
	const nearby = 16
	at := len(t.sorted)
	for range nearby {
		if at == t.ready || !before(s, &t.sorted[at-1]) {
			return at
		}
		at--
	}
	return t.ready + sort.Search(at-t.ready, func(i int) bool { return before(s, &t.sorted[t.ready+i]) })
}
