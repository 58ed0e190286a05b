package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/plot/plotter"

	"github.com/flightctl/flightctl/flight"
)

const (
	maxBuckets = 1024 // of a series: about one for each pixel across the page
	maxTrack   = 3000 // points of a path
	longestGap = 2.0  // s: a line breaks where its signal is silent for longer
)

// drawable is false for NaN, and for a damaged value that no axis could hold.
func drawable(v float64) bool { return math.Abs(v) < 1e9 }

// series is a signal of any length in bounded memory. It cuts time into buckets
// that grow with the flight, and keeps the lowest and highest sample of each,
// so that no peak is lost. The zero value is empty.
type series struct {
	buckets   []bucket
	doublings int // of the buckets' width, from about a millisecond
}

type bucket struct {
	first, last float64 // s
	low, high   plotter.XY
}

// add takes a sample. Time, s, starts from zero and never goes back.
func (s *series) add(t, v float64) {
	if !drawable(v) {
		return
	}
	s.fit(t, maxBuckets)
	s.put(bucket{t, t, plotter.XY{X: t, Y: v}, plotter.XY{X: t, Y: v}})
}

func (s *series) addFlag(t float64, on bool) {
	if on {
		s.add(t, 1)
	} else {
		s.add(t, 0)
	}
}

func (s *series) index(t float64) float64 { return math.Floor(math.Ldexp(t, 10-s.doublings)) }

// fit widens the buckets until count of them reach to time t.
func (s *series) fit(t float64, count int) {
	for s.index(t) >= float64(count) {
		s.doublings++
		narrow := s.buckets
		s.buckets = s.buckets[:0]
		for _, b := range narrow {
			s.put(b)
		}
	}
}

func (s *series) put(b bucket) {
	n := len(s.buckets)
	if n == 0 || s.index(s.buckets[n-1].first) != s.index(b.first) {
		s.buckets = append(s.buckets, b)
		return
	}
	open := &s.buckets[n-1]
	open.last = b.last
	if b.low.Y < open.low.Y {
		open.low = b.low
	}
	if b.high.Y > open.high.Y {
		open.high = b.high
	}
}

// silent reports whether the series is empty or zero throughout.
func (s *series) silent() bool {
	return !slices.ContainsFunc(s.buckets, func(b bucket) bool { return b.low.Y != 0 || b.high.Y != 0 })
}

// runs returns the unbroken stretches of the series, in at most count buckets.
func (s *series) runs(count int) []plotter.XYs {
	if len(s.buckets) == 0 {
		return nil
	}
	coarse := series{slices.Clone(s.buckets), s.doublings}
	coarse.fit(s.buckets[len(s.buckets)-1].last, count)
	var runs []plotter.XYs
	for i, b := range coarse.buckets {
		if i == 0 || b.first-coarse.buckets[i-1].last > longestGap {
			runs = append(runs, nil)
		}
		run := &runs[len(runs)-1]
		switch {
		case b.low == b.high:
			*run = append(*run, b.low)
		case b.low.X < b.high.X:
			*run = append(*run, b.low, b.high)
		default:
			*run = append(*run, b.high, b.low)
		}
	}
	return runs
}

type span struct{ from, to float64 }

// extend makes a's range hold the series, but for buckets wholly inside the given spans.
func (s *series) extend(a *axis, except []span) {
	for _, b := range s.buckets {
		if !slices.ContainsFunc(except, func(e span) bool { return (b.first > e.from || e.from == 0) && b.last < e.to }) {
			a.include(b.low.Y, b.high.Y)
		}
	}
}

// spans returns the times at which a flag was on.
func (s *series) spans() []span {
	var spans []span
	for i, b := range s.buckets {
		switch {
		case b.high.Y == 0:
		case i > 0 && s.buckets[i-1].high.Y != 0 && b.first-s.buckets[i-1].last <= longestGap:
			spans[len(spans)-1].to = b.last
		default:
			spans = append(spans, span{b.first, b.last})
		}
	}
	return spans
}

// track is a path, thinned evenly as it grows.
type track struct {
	points   []flight.Axes // m: north, east and up, which may be NaN
	seen     int
	halvings int
}

func (t *track) add(position r3.Vec) {
	if !drawable(position.X) || !drawable(position.Y) {
		return
	}
	if len(t.points) == maxTrack {
		for i := range maxTrack / 2 {
			t.points[i] = t.points[2*i]
		}
		t.points = t.points[:maxTrack/2]
		t.halvings++
	}
	if t.seen%(1<<t.halvings) == 0 {
		t.points = append(t.points, flight.Axes{position.X, position.Y, -position.Z})
	}
	t.seen++
}

// view returns the path as seen with those two of its axes across and up.
func (t *track) view(across, up int) []plotter.XYs {
	var run plotter.XYs
	for _, p := range t.points {
		if drawable(p[up]) {
			run = append(run, plotter.XY{X: p[across], Y: p[up]})
		}
	}
	if run == nil {
		return nil
	}
	return []plotter.XYs{run}
}
