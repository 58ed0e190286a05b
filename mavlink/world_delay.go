package mavlink

import (
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// delayLine holds setpoints, and the probes that measure their delay, in simulated time.
type delayLine struct {
	mu      sync.Mutex
	arrival func() (at time.Duration, lost bool) // nil on a link without flaws
	waiting []delayedMessage
}

type delayedMessage struct {
	lane    lane
	msg     message.Message
	arrival time.Duration
}

// Impair makes the vehicle's own link slow or lossy. From now on arrival is asked
// when each setpoint or probe is to arrive, and it waits for [World.Deliver].
func (w *World) Impair(arrival func() (at time.Duration, lost bool)) {
	w.delays.mu.Lock()
	defer w.delays.mu.Unlock()
	w.delays.arrival = arrival
}

// Deliver sends what has arrived by now. No message overtakes another.
func (w *World) Deliver(now time.Duration) {
	d := &w.delays
	d.mu.Lock()
	defer d.mu.Unlock()
	sent := 0
	for ; sent < len(d.waiting) && d.waiting[sent].arrival <= now; sent++ {
		_ = w.link.send(d.waiting[sent].lane, d.waiting[sent].msg) // the link counts what it cannot send
	}
	d.waiting = slices.Delete(d.waiting, 0, sent)
}

// carry sends a message whose timing matters, at once unless the link is impaired.
func (w *World) carry(l lane, msg message.Message) error {
	d := &w.delays
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.arrival == nil {
		return w.link.send(l, msg)
	}
	if at, lost := d.arrival(); !lost {
		d.waiting = append(d.waiting, delayedMessage{l, msg, at})
	}
	return nil
}
