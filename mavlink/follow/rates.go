package follow

import (
	"cmp"
	"math"
	"time"

	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// never is the interval of a stream that the program has stopped.
const never = time.Duration(math.MaxInt64)

// rates keeps the program's rate for each stream apart from ours. PX4 has one
// rate for each link, so it is asked for the faster, and the program's share is
// thinned here. A script that reads slowly would fall behind on all of ours.
type rates struct {
	shared map[uint32]*sharedStream
	seen   map[uint32]*seenStream
	extra  map[uint32]float64 // bytes a second that the program has added
	spare  float64            // that it may add in all
}

type sharedStream struct {
	px4.StreamInterval
	wanted time.Duration // by the program
	due    time.Duration // on the vehicle's clock
	once   bool          // the program has requested one
}

// seenStream is a message as it comes from PX4.
type seenStream struct {
	size        int // bytes in its last frame
	frames      int
	first, last time.Duration
	changed     bool // by the program, so the count has stopped
}

// rate returns the one that the stream had before the program changed it, Hz.
func (s *seenStream) rate() float64 {
	if s == nil || s.last <= s.first {
		return 0
	}
	return float64(s.frames-1) / (s.last - s.first).Seconds()
}

func newRates() rates {
	const beat = time.Second // PX4's own; the answers to our polls come ten times as often
	return rates{
		shared: map[uint32]*sharedStream{heartbeatID: {StreamInterval: px4.StreamInterval{Ours: beat / 10, Before: beat}, wanted: beat}},
		seen:   map[uint32]*seenStream{}, extra: map[uint32]float64{}, spare: math.Inf(1),
	}
}

// share takes the streams that we now depend on. It returns the program's intervals for those that we have let go.
func (r *rates) share(ours map[uint32]px4.StreamInterval) map[uint32]time.Duration {
	// A stream that was off may be one that PX4 sends when it changes, so some of it goes on.
	const eventInterval = 100 * time.Millisecond
	own := map[uint32]time.Duration{}
	for id, s := range r.shared {
		if _, still := ours[id]; !still && id != heartbeatID {
			if s.wanted != s.Before {
				own[id] = s.wanted
			}
			delete(r.shared, id)
			delete(r.seen, id)
		}
	}
	for id, interval := range ours {
		if s := r.shared[id]; s != nil {
			s.Ours = interval.Ours
			continue
		}
		interval.Before = cmp.Or(interval.Before, eventInterval)
		r.shared[id] = &sharedStream{StreamInterval: interval, wanted: interval.Before}
	}
	return own
}

// setBudget limits what the program may add from now on, in bytes a second.
func (r *rates) setBudget(spare float64) {
	r.spare = spare
	clear(r.extra)
}

// spareBytes returns how many more a second a link may be asked for. Beyond its
// cap PX4 slows every stream alike, ours too.
func spareBytes(baud int, used float64) float64 {
	if baud == 0 {
		return math.Inf(1)
	}
	// The cap is half of the line unless it has been raised, as a much busier line shows.
	const (
		usual  = 0.5 // of the line: PX4's default MAV_n_RATE
		busier = 0.6
		raised = 0.85 // as check --fix sets it
	)
	// PX4 reckons with whole messages, and with streams that have nothing to send.
	const margin = 0.5
	line, share := float64(baud)/mavlink.BitsPerByte, usual
	if used > busier*line {
		share = raised
	}
	return margin * max(0, share*line-used)
}

// rateCheck counts our samples after the program has been granted more. The
// link's cap is not known for sure, and this is what shows it.
type rateCheck struct {
	expected    float64 // samples a second
	from, until time.Duration
	samples     int
}

// failed takes each of our samples, and reports whether they have slowed.
func (p *rateCheck) failed(now time.Duration) bool {
	const (
		window = 400 * time.Millisecond
		kept   = 0.85 // of the rate
	)
	p.samples++
	if now-p.from < window {
		return false
	}
	slowed := p.from < p.until && float64(p.samples) < kept*p.expected*(now-p.from).Seconds()
	p.from, p.samples = now, 0
	return slowed
}

func (p *rateCheck) begin(now time.Duration) { p.from, p.until, p.samples = now, now+time.Second, 0 }

// revoke takes back all that the program has been granted, for good, and returns the interval for each such stream.
func (r *rates) revoke() map[uint32]time.Duration {
	intervals := map[uint32]time.Duration{}
	for id := range r.extra {
		intervals[id] = 0 // PX4's own
		if s := r.shared[id]; s != nil {
			intervals[id] = s.Ours
		}
	}
	clear(r.extra)
	r.spare = 0
	return intervals
}

// due reports whether the program is to get this frame.
func (r *rates) due(id uint32, size int, now time.Duration) bool {
	seen := r.seen[id]
	if seen == nil || now < seen.last {
		seen = &seenStream{first: now}
		r.seen[id] = seen
	}
	if seen.size = size; !seen.changed {
		seen.frames, seen.last = seen.frames+1, now
	}
	s := r.shared[id]
	switch {
	case s == nil || s.wanted <= s.Ours:
		return true
	case s.once:
		s.once = false
		return true
	case s.wanted == never || now < s.due:
		return false
	}
	s.due = max(s.due, now-s.wanted/2) + s.wanted
	return true
}

func (r *rates) request(id uint32) {
	if s := r.shared[id]; s != nil {
		s.once = true
	}
}

// set takes SET_MESSAGE_INTERVAL's value: below zero stops a stream, and zero
// restores it. It returns what PX4 is to be asked for, if that may differ.
func (r *rates) set(id uint32, microseconds float64) (granted time.Duration, changed bool) {
	const (
		usualSize      = 100         // bytes, of a message that has not been seen
		measured       = 0.9         // of a rate: what comes of it, with its jitter
		longestGranted = time.Second // is granted on any link
	)
	s, seen, wanted := r.shared[id], r.seen[id], never
	already, size := seen.rate(), float64(usualSize)
	if seen != nil {
		seen.changed, size = true, float64(seen.size)
	}
	if microseconds > 0 {
		wanted = time.Duration(min(max(1, microseconds), 1e12)) * time.Microsecond
	}
	if s != nil {
		if !(microseconds > 0 || microseconds < 0) {
			wanted = s.Before
		}
		s.wanted, s.due, already = wanted, 0, max(already, 1/s.Ours.Seconds())
	}
	delete(r.extra, id)
	left := r.spare
	for _, bytes := range r.extra {
		left -= bytes
	}
	granted = wanted
	if most := max(already+max(0, left)/size, 1/longestGranted.Seconds()); wanted.Seconds()*most < measured {
		granted = time.Duration(float64(time.Second) / most)
	}
	if s != nil {
		granted = min(granted, s.Ours)
	}
	added := size * (1/granted.Seconds() - already)
	if granted != never && added > 0 {
		r.extra[id] = added
	}
	return granted, s != nil || granted != wanted
}

// messageID rounds as PX4 does, which also keeps only 16 bits.
func messageID(param float32) uint32 { return uint32(uint16(int64(math.Round(float64(param))))) }
