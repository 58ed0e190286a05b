package trajectory

import (
	"sort"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// point is a jet for each axis of the world.
type point [3]jet

// derivative returns the vector of one order.
func (p *point) derivative(order int) r3.Vec {
	return r3.Vec{X: p[0][order], Y: p[1][order], Z: p[2][order]}
}

// add adds a vector times a function of time.
func (p *point) add(v r3.Vec, times jet) {
	for axis, size := range flight.AxesOf(v) {
		p[axis] = p[axis].add(times.scale(size))
	}
}

// sample is a position, with its derivatives up to the order high.
type sample struct {
	time  float64 // s
	value [3]r3.Vec
	high  int
}

// piece is a polynomial in the time since its start.
type piece struct {
	start float64 // s
	terms [6]r3.Vec
}

// join returns the piece of least degree that meets all that both samples state.
func join(a, b *sample) piece {
	high, span := min(a.high, b.high), b.time-a.time
	p := piece{start: a.time}
	copy(p.terms[:high+1], a.value[:])
	p.terms[acceleration] = r3.Scale(0.5, p.terms[acceleration])

	// The upper terms make up what the lower miss at the far end (Hermite).
	weights := [...][3][3]float64{
		position:     {{1}},
		velocity:     {{3, -1}, {-2, 1}},
		acceleration: {{10, -4, 0.5}, {-15, 7, -1}, {6, -3, 0.5}},
	}[high]
	end := p.at(b.time)
	powers := [6]float64{1}
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * span
	}
	for order := range high + 1 {
		miss := r3.Sub(b.value[order], end.derivative(order))
		for i := range high + 1 {
			term := high + 1 + i
			p.terms[term] = flight.AddScaled(p.terms[term], weights[i][order]*powers[order]/powers[term], miss)
		}
	}
	return p
}

func (p *piece) at(t float64) (value point) {
	t -= p.start
	for i := len(p.terms) - 1; i >= 0; i-- {
		for axis, term := range flight.AxesOf(p.terms[i]) {
			// Horner's rule, and its derivatives.
			j := &value[axis]
			*j = jet{j[0]*t + term, j[1]*t + j[0], j[2]*t + 2*j[1], j[3]*t + 3*j[2], j[4]*t + 4*j[3]}
		}
	}
	return value
}

// joinAll appends the pieces that join the samples. Where they are dense it passes over those that the
// pieces meet anyway, since their rounding would swamp the higher derivatives.
func joinAll(pieces []piece, samples []sample) []piece {
	const (
		rounding = 0.01 // m or rad, as in a file written with two decimals
		// The longest pieces, s, that keep within a millimetre of an agile flight.
		straight = 0.04
		curved   = 0.25
	)
	for len(samples) > 1 {
		from, longest := &samples[0], curved
		if from.high == position {
			longest = straight
		}
		to := max(1, sort.Search(len(samples), func(i int) bool { return samples[i].time > from.time+longest })-1)
		p := join(from, &samples[to])
		for !p.meets(samples[1:to], rounding) {
			to /= 2
			p = join(from, &samples[to])
		}
		pieces, samples = append(pieces, p), samples[to:]
	}
	return pieces
}

func (p *piece) meets(samples []sample, tolerance float64) bool {
	for i := range samples {
		at := p.at(samples[i].time)
		if flight.Length(r3.Sub(at.derivative(position), samples[i].value[position])) > tolerance {
			return false
		}
	}
	return true
}
