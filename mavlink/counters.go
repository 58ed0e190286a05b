package mavlink

import (
	"fmt"
	"sync"
)

// Counters account for everything that the link dropped.
type Counters struct {
	Frames     int `json:"frames"`     // received from the vehicle
	Corrupt    int `json:"corrupt"`    // failed the checksum, or were cut short
	Unsigned   int `json:"unsigned"`   // not signed with our key
	Replayed   int `json:"replayed"`   // signed, but their time did not advance
	Foreign    int `json:"foreign"`    // from another system or address
	Late       int `json:"late"`       // samples repeated or out of order
	Skipped    int `json:"skipped"`    // samples replaced by a newer one before they were used
	Unsent     int `json:"unsent"`     // replaced by a newer message, or refused by the link
	Reconnects int `json:"reconnects"` // of a TCP or serial link
}

// String lists the counters that are not zero.
func (c Counters) String() string {
	text := fmt.Sprintf("%d frames", c.Frames)
	for _, counter := range []struct {
		n    int
		what string
	}{
		{c.Corrupt, "corrupt"}, {c.Unsigned, "unsigned"}, {c.Replayed, "replayed"}, {c.Foreign, "from others"},
		{c.Late, "late"}, {c.Skipped, "samples skipped"}, {c.Unsent, "unsent"}, {c.Reconnects, "reconnections"},
	} {
		if counter.n > 0 {
			text += fmt.Sprintf(", %d %s", counter.n, counter.what)
		}
	}
	return text
}

// CountLate counts a sample that was repeated or out of order.
func (l *Link) CountLate() { l.tally.add(&l.tally.Late) }

// CountSkipped counts samples that were replaced before they were used.
func (l *Link) CountSkipped(n int) { l.tally.addMany(&l.tally.Skipped, n) }

// Lossy reports whether the link has been seen to lose frames.
func (l *Link) Lossy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answers.lossy
}

// tally is Counters that several goroutines add to.
type tally struct {
	mu sync.Mutex
	Counters
}

// add counts one in counter, which is a field of t.
func (t *tally) add(counter *int) { t.addMany(counter, 1) }

func (t *tally) addMany(counter *int, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*counter += n
}

func (t *tally) read() Counters {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Counters
}
