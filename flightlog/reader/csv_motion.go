package reader

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/flightctl/flightctl/flight"
)

const (
	// windowLength is long enough to average out a sensor's noise and a few samples' delay, and short enough to follow a manoeuvre.
	windowLength = 200 * time.Millisecond
	maxWindows   = 4096 // that are kept, evenly spread
	minWindows   = 5    // from which anything is concluded
)

// window is how a vehicle moved for a moment, by each signal that tells. What the log lacks is NaN.
type window struct {
	from, to flight.Rotation
	seconds  float64 // between those
	setpoint flight.Rotation

	gyro, force r3.Vec // means, body
	velocity    r3.Vec // mean, world
	travel      r3.Vec // the position's rate of change
	accel       r3.Vec // the velocity's, or else that of travel
}

// motionRecord samples a log's motion, in bounded memory, so that its signals can be checked against each other.
type motionRecord struct {
	windows     []window
	seen, every int // windows; one in every+1 is kept
	start       time.Duration
	signals     [flight.SignalAttitudeSetpoint + 1]struct {
		opening, last Sample
		sum           r3.Vec
		count         float64
		known         bool // at the opening
	}
	lastTravel r3.Vec
}

func (m *motionRecord) add(s *Sample) {
	if int(s.Signal) >= len(m.signals) {
		return
	}
	if (s.Time - m.start).Abs() >= windowLength {
		m.close()
		m.start = s.Time
	}
	track := &m.signals[s.Signal]
	track.last, track.sum, track.count = *s, r3.Add(track.sum, s.Vec()), track.count+1
}

func (m *motionRecord) close() {
	mean := func(signal flight.Signal) r3.Vec { return r3.Scale(1/m.signals[signal].count, m.signals[signal].sum) }
	span := func(signal flight.Signal) float64 {
		track := &m.signals[signal]
		if !track.known || track.last.Time <= track.opening.Time {
			return math.NaN()
		}
		return (track.last.Time - track.opening.Time).Seconds()
	}
	slope := func(signal flight.Signal) r3.Vec {
		return r3.Scale(1/span(signal), r3.Sub(m.signals[signal].last.Vec(), m.signals[signal].opening.Vec()))
	}
	attitude := &m.signals[flight.SignalAttitude]
	s := window{
		from: attitude.opening.Rotation().Unit(), to: attitude.last.Rotation().Unit(), seconds: span(flight.SignalAttitude),
		setpoint: m.signals[flight.SignalAttitudeSetpoint].last.Rotation().Unit(),
		gyro:     mean(flight.SignalGyro), force: mean(flight.SignalAccel), velocity: mean(flight.SignalVelocity),
		travel: slope(flight.SignalPosition), accel: slope(flight.SignalVelocity),
	}
	if !flight.Finite(s.gyro) {
		s.gyro = mean(flight.SignalRate)
	}
	if !flight.Finite(s.accel) {
		s.accel = r3.Scale(1/span(flight.SignalPosition), r3.Sub(s.travel, m.lastTravel))
	}
	m.lastTravel = s.travel
	for i := range m.signals {
		track := &m.signals[i]
		track.opening, track.known, track.sum, track.count = track.last, track.known || track.count > 0, r3.Vec{}, 0
	}
	m.keep(&s)
}

func (m *motionRecord) keep(s *window) {
	m.seen++
	if m.seen%(m.every+1) != 0 {
		return
	}
	m.windows = append(m.windows, *s)
	if len(m.windows) == maxWindows {
		for i := range maxWindows / 2 {
			m.windows[i] = m.windows[2*i+1]
		}
		m.windows, m.every = m.windows[:maxWindows/2], 2*m.every+1
	}
}

// pair is one quantity, as it is expected from other signals and as a signal gives it.
type pair struct{ expected, given r3.Vec }

// pairsOf returns the pairs that are known.
func pairsOf(windows []window, of func(*window) (expected, given r3.Vec)) (pairs []pair) {
	for i := range windows {
		if expected, given := of(&windows[i]); flight.Finite(expected) && flight.Finite(given) {
			pairs = append(pairs, pair{expected, given})
		}
	}
	return pairs
}

// axisOrder gives, for each axis, the one that it should be taken from: counted from 1, and negative if reversed.
type axisOrder [3]int

var sameAxes = axisOrder{1, 2, 3}

func (o axisOrder) apply(v r3.Vec) r3.Vec {
	from := flight.AxesOf(v)
	var to flight.Axes
	for axis, source := range o {
		to[axis] = math.Copysign(1, float64(source)) * from[max(source, -source)-1]
	}
	return to.Vec()
}

// relation says how a signal compares with what is expected of it. A misfit is 0
// for the same shape, about 1 for none in common, and 2 for the opposite.
type relation struct {
	scale     float64 // given over expected
	misfit    float64 // as the axes are
	order     axisOrder
	reordered float64 // the misfit in that order, which is the best
}

// relate compares the pairs in which most happens. It reports false if less than least does.
func relate(pairs []pair, least float64) (relation, bool) {
	const (
		peak    = 0.98 // the quantile that stands for the largest, which may be a glitch
		excited = 0.3  // of the peak
		// An axis on which nothing happens fits any way round, so each change must improve the fit by this much.
		changeCost = 0.01
	)
	size := func(p pair) float64 { return flight.Length(p.expected) }
	floor := max(least, excited*quantile(pairs, peak, size))
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return size(p) < floor })
	r := relation{scale: quantile(pairs, 0.5, func(p pair) float64 { return flight.Length(p.given) / size(p) }), reordered: math.Inf(1)}
	if len(pairs) < minWindows || r.scale == 0 {
		return r, false
	}
	var agreement [3][3]float64
	for _, p := range pairs {
		given := r3.Scale(1/r.scale, p.given)
		weight := 2 / (r3.Norm2(p.expected) + r3.Norm2(given)) / float64(len(pairs))
		for i, a := range flight.AxesOf(p.expected) {
			for j, b := range flight.AxesOf(given) {
				agreement[i][j] += weight * a * b
			}
		}
	}
	r.misfit = 1 - agreement[0][0] - agreement[1][1] - agreement[2][2]
	for _, sources := range combin.Permutations(3, 3) {
		order, misfit := axisOrder{}, 1.0
		for axis, source := range sources {
			order[axis] = source + 1
			if agreement[axis][source] < -changeCost {
				order[axis] = -order[axis]
			}
			misfit -= math.Copysign(1, float64(order[axis])) * agreement[axis][source]
			if order[axis] != sameAxes[axis] {
				misfit += changeCost
			}
		}
		if misfit < r.reordered {
			r.order, r.reordered = order, misfit
		}
	}
	return r, true
}

// quantile returns NaN if there are no items.
func quantile[T any](items []T, share float64, of func(T) float64) float64 {
	var values []float64
	for _, item := range items {
		if value := of(item); !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return stat.Quantile(share, stat.Empirical, values, nil)
}
