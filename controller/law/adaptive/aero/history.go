package aero

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
)

// frame is the smoothed sample at one update of the filters.
type frame struct {
	Sample
	wind r3.Vec // m/s, world, as it was estimated before the update
}

// history holds the last frames of an unbroken flight.
type history struct {
	frames [64]frame
	count  int
}

func (h *history) add(f frame) {
	h.frames[h.count%len(h.frames)] = f
	h.count++
}

func (h *history) ago(frames int) *frame { return &h.frames[(h.count-1-frames)%len(h.frames)] }

// point is a frame as the network reads it.
type point struct {
	inputs [3]float64
	terms  [gatedOutputs * termCount]float64
}

// remember keeps the network's part of the latest change, for replay.
//
// Both ends take the earlier wind. The later one has been fitted to the model's
// errors, so replaying single frames would only teach the network its old self.
func (l *Learner) remember(noise *outputs, pace float64) {
	var scales, target [gatedOutputs]float64
	for i := range scales {
		scales[i] = 1 / (outlier * math.Sqrt(noise[i]))
		if i < 3 {
			scales[i] *= pace
		}
	}
	var from, to point
	earlier := l.past.ago(changeFrames)
	before, after := from.read(&l.model, &earlier.Sample, earlier.wind, &scales), to.read(&l.model, &l.past.ago(0).Sample, earlier.wind, &scales)
	for i := range target {
		target[i] = after[i] - before[i]
	}
	// It refuses only what is not finite, which is then best forgotten.
	_ = l.model.net.Remember(ann.Change{
		From:   ann.GatedPoint{Input: from.inputs[:], Terms: from.terms[:]},
		To:     ann.GatedPoint{Input: to.inputs[:], Terms: to.terms[:]},
		Target: target[:],
	})
}

// read fills p, and returns what the rest of the model leaves of the sample for the network to explain.
func (p *point) read(m *model, s *Sample, wind r3.Vec, scales *[gatedOutputs]float64) (left [gatedOutputs]float64) {
	f := s.flow(wind)
	p.inputs = f.inputs()
	measured, predicted, coefficients := s.outputs(), m.at(&f).outputs(), m.net.Coefficients(p.inputs[:])
	for i, terms := range m.terms(&f) {
		left[i] = scales[i] * (measured[i] - predicted[i])
		for k, term := range terms {
			p.terms[i*termCount+k] = scales[i] * term
			left[i] += scales[i] * term * coefficients[k]
		}
	}
	return left
}
