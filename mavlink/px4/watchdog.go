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
	// A stream is slowed if it falls maxFrameDeficit behind this share of its rate, which a lossy link still delivers.
	minRateShare    = 0.65
	maxFrameDeficit = 6
	// maxSampleDeficit behind that share of [MinRate] are a third of a second at 10 Hz: time to have asked again.
	maxSampleDeficit = 8
	// longestGap is what one gap can count for. The supervisor judges silence.
	longestGap = 100 * time.Millisecond
)

// Watchdog returns an error if the link is no longer fit to control on. It is cheap enough for every tick.
func (v *Vehicle) Watchdog() error {
	delay := v.Delay()
	if v.OwnTime() {
		delay, _ = v.RoundTrip() // a busy computer holds up a few probes now and then
	}
	const limit = MaxRoundTrip * 3 / 2 // so that a link that was just good enough does not fail on its jitter
	if delay > limit {
		return fmt.Errorf("%w: its round trip grew to %d ms", ErrLinkUnfit, delay.Milliseconds())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.rateMonitor.sampleDeficit > maxSampleDeficit {
		return fmt.Errorf("%w: the samples fell well under %d a second, and asking again did not help", ErrLinkUnfit, MinRate)
	}
	return nil
}

// rateMonitor notices essential streams that fall behind. PX4 keeps one rate for each
// link, and any program that shares it can set that.
type rateMonitor struct {
	monitored     []monitoredStream
	at            time.Duration
	sampleDeficit float64 // samples short of the least rate
}

type monitoredStream struct {
	*stream
	rate    float64 // Hz, as measured
	deficit float64 // frames
}

// monitor watches the essential streams of p, which were measured at rates.
func (v *Vehicle) monitor(p plan, rates map[uint32]float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.rateMonitor = rateMonitor{at: v.status.Time}
	for _, d := range p {
		if d.essential {
			// One that has yet to start, as the position may, is expected once it has.
			v.rateMonitor.monitored = append(v.rateMonitor.monitored, monitoredStream{stream: v.streams[d.id], rate: min(rates[d.id], d.rate)})
		}
	}
}

func (k *rateMonitor) heard(id uint32) {
	for i := range k.monitored {
		if s := &k.monitored[i]; s.id == id {
			s.deficit, s.rate = max(0, s.deficit-1), cmp.Or(s.rate, minRateShare/s.Ours.Seconds())
		}
	}
}

func (k *rateMonitor) sampled(gap time.Duration) {
	k.sampleDeficit = flight.Clamp(k.sampleDeficit+minRateShare*MinRate*min(gap, longestGap).Seconds()-1, 0, 2*maxSampleDeficit)
}

// slowed returns a stream that is to be asked for again, if there is one.
func (k *rateMonitor) slowed(now time.Duration) *stream {
	dt := max(0, min(now-k.at, longestGap)).Seconds()
	k.at = now
	var behind *monitoredStream
	for i := range k.monitored {
		s := &k.monitored[i]
		s.deficit += minRateShare * s.rate * dt
		if s.deficit > maxFrameDeficit && (behind == nil || s.deficit > behind.deficit) {
			behind = s
		}
	}
	if behind == nil {
		return nil
	}
	behind.deficit, behind.changed = 0, true
	return behind.stream
}
