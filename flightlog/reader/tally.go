package reader

import (
	"fmt"
	"math"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// maxListed bounds each list in [Info], so that memory stays flat.
const maxListed = 10000

// tally sums up the samples that a [Reader] delivers.
type tally struct {
	segment   int
	intervals [flight.SignalCount]intervals
	armed     periods
	flights   flightFinder
}

type intervals struct {
	started       bool // in this segment
	last          time.Duration
	short, long   time.Duration // sums
	shorts, longs int
}

func (v *intervals) add(at time.Duration, info *SignalInfo) {
	if step := at - v.last; v.started && step > 0 {
		info.MaxGap = max(info.MaxGap, step)
		if step < time.Second {
			v.short, v.shorts = v.short+step, v.shorts+1
		} else {
			v.long, v.longs = v.long+step, v.longs+1
		}
	}
	v.started, v.last = true, at
	info.Count++
}

func (v *intervals) rate() float64 {
	switch {
	case v.shorts > v.longs:
		return float64(v.shorts) / v.short.Seconds()
	case v.longs > 0:
		return float64(v.shorts+v.longs) / (v.short + v.long).Seconds()
	}
	return 0
}

// periods collects the spans in which something was on.
type periods struct {
	known bool
	on    bool
	since time.Duration
	total time.Duration
	spans []Span
}

func (p *periods) set(on bool, segment int, at time.Duration) {
	switch {
	case on && !p.on:
		p.since = at
	case p.on && !on:
		p.total += at - p.since
		if len(p.spans) < maxListed {
			p.spans = append(p.spans, Span{Segment: segment, Start: p.since, End: at})
		}
	}
	p.on, p.known = on, true
}

// end closes a span that was still open when its segment ended.
func (p *periods) end(segment Span) {
	if p.on {
		p.set(false, segment.Segment, segment.End)
	}
}

func (t *tally) add(s *Sample, info *Info) {
	if s.Held {
		return
	}
	t.intervals[s.Signal].add(s.Time, &info.Signals[s.Signal])
	if s.Signal.Spec().Frame == flight.EachRotor {
		for rotor := info.Rotors; rotor < flight.MaxRotors; rotor++ {
			if !math.IsNaN(s.Value[rotor]) {
				info.Rotors = rotor + 1
			}
		}
	}
	if s.Signal == flight.SignalArmed {
		t.armed.set(s.On(), s.Segment, s.Time)
	}
	t.flights.add(s, info)
}

func (t *tally) endSegment(span Span) {
	t.armed.end(span)
	t.flights.endSegment(span)
	for i := range t.intervals {
		t.intervals[i].started = false
	}
	t.segment = span.Segment + 1
}

func (t *tally) report(info *Info) {
	for i := range t.intervals {
		info.Signals[i].Rate = t.intervals[i].rate()
	}
	info.Armed = t.armed.total
	if held := t.flights.report(info); held > 0 {
		info.Warnings = append(info.Warnings, fmt.Sprintf("%.1f s under power are not counted as flight: %s", held.Seconds(), HeldReason))
		info.Held = held
	}
}
