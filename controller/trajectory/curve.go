package trajectory

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	// Slight corners are all rounded over this time, which makes that a convolution:
	// it recovers the smooth curve under dense rows, to 1.4 mm for each m/s².
	slightWidth = 0.35 // s
	// A corner is slight if the velocity changes by less than rounding to centimetres could explain.
	slightCorner = 0.2 // m/s, or rad/s
	// A blend of this width, s, takes a step of 1 m/s² with a jerk of 1 m/s³.
	blendWidth = 7.4
)

// curve is a chain of polynomials whose joints are smoothed. The first piece
// extends to all earlier times and the last to all later ones.
type curve struct {
	pieces        []piece
	blends        []blend // at the start of each piece
	slight, sharp corners
	start, end    float64 // s: it is at rest outside these, or as good as
}

// blend fades from one piece's acceleration and jerk to the next's.
type blend struct {
	width       float64 // s, within both pieces; zero for no blend
	accel, jerk r3.Vec  // the steps
}

// corner is a step in velocity, which is spread evenly about its time. The path
// then cuts the corner, and never leaves the hull of its waypoints.
type corner struct {
	time, width float64 // s
	change      r3.Vec  // m/s
}

type corners struct {
	list   []corner // in order of time
	widest float64  // s
}

// newCurve takes samples whose times start at zero. Without rest at an end, the
// motion there runs on, as into a part of the flight that holds an attitude.
func newCurve(samples []sample, across, down bounds, fromRest, toRest bool) *curve {
	first, last := &samples[0], &samples[len(samples)-1]
	c := &curve{end: last.time, pieces: make([]piece, 0, len(samples)+1)}
	if fromRest {
		c.pieces = append(c.pieces, piece{start: first.time - 2*blendWidth, terms: [6]r3.Vec{first.value[position]}})
	}
	c.pieces = joinAll(c.pieces, samples)
	c.pieces = append(c.pieces, piece{start: last.time, terms: [6]r3.Vec{last.value[position]}})
	c.blends = make([]blend, len(c.pieces))
	c.slight.list, c.sharp.list = make([]corner, 0, len(c.pieces)), make([]corner, 0, len(c.pieces))
	for i := 1; i < len(c.pieces); i++ {
		if i < len(c.pieces)-1 || toRest {
			c.smoothJoint(i, &across, &down)
		}
	}
	return c
}

// smoothJoint smooths the start of piece i.
func (c *curve) smoothJoint(i int, across, down *bounds) {
	t := c.pieces[i].start
	before, after := c.pieces[i-1].at(t), c.pieces[i].at(t)
	change := func(order int) r3.Vec { return r3.Sub(after.derivative(order), before.derivative(order)) }

	b := blend{accel: change(acceleration), jerk: change(jerk)}
	if b != (blend{}) {
		b.width = min(max(slightWidth, blendWidth*flight.Length(b.accel)/across.jerk), t-c.pieces[i-1].start)
		if i+1 < len(c.pieces) {
			b.width = min(b.width, c.pieces[i+1].start-t)
		}
		c.blends[i] = b
	}

	const negligible = 1e-9 // m/s
	k := corner{time: t, width: slightWidth, change: change(velocity)}
	size, kind := flight.Length(k.change), &c.slight
	// A corner that falls between two dense rows is shared by them, and is judged whole.
	if whole := c.turnAt(t); flight.Length(whole) > slightCorner && size > flight.Length(whole)/5 {
		k.width, kind = max(k.width, across.easing(horizontal(whole)), down.easing(r2.Vec{X: whole.Z})), &c.sharp
	}
	if size > negligible {
		kind.list, kind.widest = append(kind.list, k), max(kind.widest, k.width)
	}
	if width := max(k.width, b.width); width > slightWidth {
		c.start, c.end = min(c.start, t-width/2), max(c.end, t+width/2)
	}
}

// turnAt returns the step in velocity around a time. Chords of two lengths tell
// it from a steady acceleration, and are too long for rounding to matter.
func (c *curve) turnAt(t float64) r3.Vec {
	const chord = 0.15 // s
	place := func(t float64) r3.Vec {
		p := c.pieces[c.index(t)].at(t)
		return p.derivative(position)
	}
	here := place(t)
	turn := func(h float64) r3.Vec {
		return r3.Scale(1/h, flight.AddScaled(r3.Add(place(t-h), place(t+h)), -2, here))
	}
	return r3.Sub(r3.Scale(2, turn(chord)), turn(2*chord))
}

// easing returns the least time in which a [step] changes the velocity by so much, s.
func (b *bounds) easing(change r2.Vec) float64 {
	size := r2.Norm(change)
	return max(stepSpeed*size/b.accel.towards(change), math.Sqrt(stepAccel*size/b.jerk))
}

func (c *curve) index(t float64) int {
	return max(0, sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].start > t })-1)
}

func (c *curve) at(t float64) point {
	i := c.index(t)
	p := c.pieces[i].at(t)
	for joint := i; joint < min(i+2, len(c.pieces)); joint++ {
		c.blends[joint].apply(t-c.pieces[joint].start, &p)
	}
	c.slight.round(t, &p)
	c.sharp.round(t, &p)
	return p
}

// apply takes the time since the joint.
func (b *blend) apply(t float64, p *point) {
	if math.Abs(t) >= b.width/2 {
		return
	}
	share := step(t+b.width/2, b.width)
	if t >= 0 {
		share[0]--
	}
	p.add(b.accel, share.mul(jet{t * t / 2, t, 1}))
	p.add(b.jerk, share.mul(jet{t * t * t / 6, t * t / 2, t, 1}))
}

func (c *corners) round(t float64, p *point) {
	first := sort.Search(len(c.list), func(i int) bool { return c.list[i].time > t-c.widest/2 })
	for _, k := range c.list[first:] {
		since := t - k.time
		if since <= -c.widest/2 {
			return
		}
		if math.Abs(since) >= k.width/2 {
			continue
		}
		eased := ramp(since+k.width/2, k.width)
		if since >= 0 {
			eased = eased.add(jet{-since, -1})
		}
		p.add(k.change, eased)
	}
}
