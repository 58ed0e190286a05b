package refly

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// gridStep is the time, s, between a track's values. It is the simulator's usual
// tick, so that a flight only looks up what has been worked out once for all laws.
const gridStep = float64(flight.DefaultPeriod) / float64(time.Second)

// track is a signal on a grid that starts at time zero, with a slice for each of its parts.
type track struct {
	parts  [][]float64
	logged []bool // the value comes from samples close by, and not from across a gap

	longestStep float64 // s between samples: more is a gap
	hold        float64 // s that a sample lasts, before it ramps to the next
	lastAt      float64
	last        []float64
}

func newTrack(parts int, longestStep, hold float64) *track {
	return &track{parts: make([][]float64, parts), longestStep: longestStep, hold: hold}
}

func (t *track) len() int { return len(t.logged) }

// add extends the track to a sample, in a straight line from the one before.
func (t *track) add(at float64, values ...float64) {
	if t.last == nil {
		t.last, t.lastAt = slices.Clone(values), math.Inf(-1)
	}
	if at <= t.lastAt {
		return
	}
	ramp := t.lastAt + t.hold
	for now := float64(t.len()) * gridStep; now < at; now = float64(t.len()) * gridStep {
		var share float64
		if now > ramp && !math.IsInf(ramp, 0) {
			share = (now - ramp) / (at - ramp)
		}
		for i, value := range values {
			t.parts[i] = append(t.parts[i], t.last[i]+share*(value-t.last[i]))
		}
		t.logged = append(t.logged, at-t.lastAt <= t.longestStep)
	}
	t.lastAt = at
	copy(t.last, values)
}

// bridge replaces each gap with a line between the means on either side of it.
// One noisy sample would otherwise act for the whole gap.
func (t *track) bridge() {
	const reach = int(0.2 / gridStep)
	for from := 0; from < t.len(); from++ {
		if t.logged[from] {
			continue
		}
		to := from
		for to < t.len() && !t.logged[to] {
			to++
		}
		for _, part := range t.parts {
			before, after := t.mean(part, from-reach, from), t.mean(part, to, to+reach)
			for k := from; k < to; k++ {
				part[k] = before + (after-before)*float64(k-from)/float64(to-from)
			}
		}
		from = to
	}
}

// mean is that of the logged values in a range, or zero if there are none.
func (t *track) mean(part []float64, from, to int) float64 {
	var sum, count float64
	for k := max(0, from); k < min(to, t.len()); k++ {
		if t.logged[k] {
			sum, count = sum+part[k], count+1
		}
	}
	return sum / max(1, count)
}

// leadIn replaces what comes before a time with a ramp from rest, which starts a quarter of the way there.
func (t *track) leadIn(until float64, rest ...float64) {
	end := min(int(until/gridStep), t.len()-1)
	for i, part := range t.parts {
		for k := range end {
			part[k] = rest[i] + (part[end]-rest[i])*max(0, float64(4*k-end)/float64(3*end))
		}
	}
}

// smooth applies a Gaussian with a standard deviation in seconds, which shifts
// nothing in time and leaves every derivative continuous.
func (t *track) smooth(width float64) {
	const deviations = 5 // where the kernel is too small for its end to show in a third derivative
	reach := int(deviations * width / gridStep)
	kernel := make([]float64, 2*reach+1)
	for i := range kernel {
		z := float64(i-reach) * gridStep / width
		kernel[i] = math.Exp(-z * z / 2)
	}
	floats.Scale(1/floats.Sum(kernel), kernel)
	for _, part := range t.parts {
		padded := slices.Concat(slices.Repeat(part[:1], reach), part, slices.Repeat(part[len(part)-1:], reach))
		for k := range part {
			part[k] = floats.Dot(kernel, padded[k:k+len(kernel)])
		}
	}
}

// index returns the place on the grid that is nearest to a time. Beyond its ends a track holds still.
func (t *track) index(now time.Duration) int {
	return max(0, min(t.len()-1, int(math.Round(now.Seconds()/gridStep))))
}

func (t *track) vec(k int) r3.Vec {
	return r3.Vec{X: t.parts[0][k], Y: t.parts[1][k], Z: t.parts[2][k]}
}

func (t *track) rotation(k int) flight.Rotation {
	k = max(0, min(t.len()-1, k))
	return flight.Rotation{Real: t.parts[0][k], Imag: t.parts[1][k], Jmag: t.parts[2][k], Kmag: t.parts[3][k]}
}
