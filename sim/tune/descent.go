package tune

import (
	"math"
	"math/rand/v2"
)

// Distances are in the logarithm of a knob.
const (
	// probe is how far either way each knob is tried. The search minimises the cost
	// averaged over that neighbourhood, and so keeps about this far from a cliff.
	probe      = 0.15
	firstStep  = 0.4 // the longest that a knob can take, at the start
	lastStep   = 0.06
	confidence = 2 // standard errors of slope, at which a knob takes 0.7 of that step
)

// descent is Spall's simultaneous perturbation, for a cost that is noisy and has cliffs.
// Every pair of probes has a direction of its own and shares all else, such as the
// vehicle and the wind, so that their difference is the knobs' doing alone.
type descent struct {
	at, low, high []float64
	steps, taken  int
	random        *rand.Rand

	directions [][]float64 // of the last probes
	scatter    float64     // running mean square of one pair's difference
	sum        []float64   // of the points in the last third, whose mean is the answer
	summed     float64
}

// newDescent starts at zero.
func newDescent(low, high []float64, steps int) *descent {
	return &descent{
		at: make([]float64, len(low)), sum: make([]float64, len(low)), low: low, high: high,
		steps: steps, random: rand.New(rand.NewPCG(1, 1)),
	}
}

// probes returns the points to try next, in pairs.
func (d *descent) probes(pairs int) (points [][]float64) {
	d.directions = d.directions[:0]
	for range pairs {
		direction := make([]float64, len(d.at))
		ahead, behind := make([]float64, len(d.at)), make([]float64, len(d.at))
		for i, x := range d.at {
			direction[i] = float64(2*d.random.IntN(2) - 1)
			ahead[i], behind[i] = x+probe*direction[i], x-probe*direction[i]
		}
		d.directions, points = append(d.directions, direction), append(points, ahead, behind)
	}
	return points
}

// step takes the costs of the last probes. A knob moves by how sure its slope is, not how
// steep, so that one that matters little stays put and one crash cannot throw any far.
func (d *descent) step(costs []float64) {
	const memory = 0.6 // of the scatter, from step to step
	pairs := float64(len(d.directions))
	slopes, scatter := make([]float64, len(d.at)), 0.0
	for pair, direction := range d.directions {
		rise := costs[2*pair] - costs[2*pair+1]
		scatter += rise * rise / pairs
		for i := range slopes {
			slopes[i] += rise * direction[i] / pairs
		}
	}
	if d.taken > 0 {
		scatter = memory*d.scatter + (1-memory)*scatter
	}
	d.scatter = scatter
	longest := firstStep * math.Pow(lastStep/firstStep, float64(d.taken)/float64(max(1, d.steps-1)))
	for i, slope := range slopes {
		if slope != 0 {
			move := longest * slope / math.Hypot(slope, confidence*math.Sqrt(scatter/pairs))
			d.at[i] = max(d.low[i], min(d.high[i], d.at[i]-move))
		}
	}
	d.taken++
	if 3*d.taken > 2*d.steps {
		for i, x := range d.at {
			d.sum[i] += x
		}
		d.summed++
	}
}

// answer is valid after the last step.
func (d *descent) answer() []float64 {
	mean := make([]float64, len(d.sum))
	for i, sum := range d.sum {
		mean[i] = sum / d.summed
	}
	return mean
}
