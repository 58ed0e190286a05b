package px4

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// MaxRoundTrip is about the most delay that a small vehicle's attitude loop survives.
const MaxRoundTrip = 50 * time.Millisecond

// ErrLinkUnfit is wrapped by the error for a link that has become too slow in flight.
var ErrLinkUnfit = errors.New("the link has become too slow")

const (
	// A stream is slowed if it falls framesOwed behind this share of its rate, which a lossy link still delivers.
	keptShare  = 0.65
	framesOwed = 6
	// samplesOwed behind that share of [MinRate] are a third of a second at 10 Hz: time to have asked again.
	samplesOwed = 8
	// longestGap is what one gap can count for. Silence is the supervisor's to judge.
	longestGap = 100 * time.Millisecond
)

// Watchdog returns an error if the link is no longer fit to control on. It is cheap enough for every tick.
func (v *Vehicle) Watchdog() error {
	delay := v.Delay()
	if v.OwnTime() {
		delay, _ = v.RoundTrip() // a busy computer holds up a few probes now and then
	}
	// The margin keeps a link that was just good enough from failing on its jitter.
	if delay > MaxRoundTrip*3/2 {
		return fmt.Errorf("%w: its round trip grew to %d ms", ErrLinkUnfit, delay.Milliseconds())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.keeper.starved > samplesOwed {
		return fmt.Errorf("%w: the samples fell well under %d a second, and asking again did not help", ErrLinkUnfit, MinRate)
	}
	return nil
}

// keeper notices vital streams that fall behind. PX4 keeps one rate for each
// link, and any program that shares it can set that.
type keeper struct {
	kept    []keptStream
	at      time.Duration
	starved float64 // samples owed
}

type keptStream struct {
	*stream
	rate float64 // Hz, as measured
	owed float64 // frames
}

// keep watches the vital streams of p, which were measured at rates.
func (v *Vehicle) keep(p plan, rates map[uint32]float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.keeper = keeper{at: v.status.Time}
	for _, d := range p {
		if d.vital {
			// One that has yet to start, as the position may, is expected once it has.
			v.keeper.kept = append(v.keeper.kept, keptStream{stream: v.streams[d.id], rate: min(rates[d.id], d.rate)})
		}
	}
}

func (k *keeper) heard(id uint32) {
	for i := range k.kept {
		if s := &k.kept[i]; s.id == id {
			s.owed, s.rate = max(0, s.owed-1), cmp.Or(s.rate, keptShare/s.Ours.Seconds())
		}
	}
}

func (k *keeper) sampled(gap time.Duration) {
	k.starved = flight.Clamp(k.starved+keptShare*MinRate*min(gap, longestGap).Seconds()-1, 0, 2*samplesOwed)
}

// slowed returns a stream that is to be asked for again, if there is one.
func (k *keeper) slowed(now time.Duration) *stream {
	dt := max(0, min(now-k.at, longestGap)).Seconds()
	k.at = now
	var behind *keptStream
	for i := range k.kept {
		s := &k.kept[i]
		s.owed += keptShare * s.rate * dt
		if s.owed > framesOwed && (behind == nil || s.owed > behind.owed) {
			behind = s
		}
	}
	if behind == nil {
		return nil
	}
	behind.owed, behind.changed = 0, true
	return behind.stream
}
