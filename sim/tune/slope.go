package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// limit bounds a quantile of a figure over the vehicles.
type limit struct {
	quantile float64
	most     float64
	width    float64 // of the figure: a vehicle this far from the limit counts 1/e for its slope
}

// trend follows one figure of the flights through a search: its slope along each knob, by
// least squares over the recent pairs of probes, and if it has a limit, its value in each case.
type trend struct {
	limit *limit // nil for a cost
	pairs []pair // the newest last
	slope []float64

	latest map[int]reading // by case
	level  float64         // the limited quantile, where the search last stood
}

// reading is a figure's range over the probes about a point.
type reading struct {
	at        []float64
	low, high float64
}

// pair is two flights of one case, at a point plus and minus [probe] times a direction.
type pair struct {
	reading
	direction []float64
	rise      float64 // of the figure, per unit of the direction
}

const (
	slopeMemory = 5    // pairs for each knob, after which one counts 1/e
	slopeRidge  = 3    // pairs' worth of belief that a knob does nothing
	leastWeight = 0.02 // of a pair, so that a limit that is still far off has a slope
	costRise    = 1    // the most across a pair: a crash shows the way, but must not drown the rest
	limitRise   = 3    // likewise, in widths of a limit
)

func newTrend(l *limit, knobs int) *trend {
	return &trend{limit: l, slope: make([]float64, knobs), latest: map[int]reading{}}
}

func (t *trend) addPair(id int, at, direction []float64, ahead, behind float64) {
	most := float64(costRise)
	if t.limit != nil {
		most = limitRise * t.limit.width
	}
	t.latest[id] = reading{at, min(ahead, behind), max(ahead, behind)}
	t.pairs = append(t.pairs, pair{t.latest[id], direction, max(-most, min(most, ahead-behind)) / (2 * probe)})
}

// relevance says how much a reading tells of the limited quantile, from 0 to 1. Vehicles well
// inside the limit do not decide it. Nor do the few that are lost whatever the knobs.
func (t *trend) relevance(r reading) float64 {
	if t.limit == nil {
		return 1
	}
	gap := max(0, t.limit.most-r.high, r.low-max(t.limit.most, t.level)) / t.limit.width
	return math.Exp(-gap * gap)
}

// fit finds the slope. Each knob's is shrunk by its standard error, or noise would walk the idle knobs far away.
func (t *trend) fit() {
	knobs := len(t.slope)
	normal, moments, fade := mat.NewSymDense(knobs, nil), mat.NewVecDense(knobs, nil), 1.0
	for i := range knobs {
		normal.SetSym(i, i, slopeRidge)
	}
	weights := make([]float64, len(t.pairs))
	for i, p := range slices.Backward(t.pairs) {
		direction, weight := mat.NewVecDense(knobs, p.direction), max(leastWeight, t.relevance(p.reading))
		weights[i] = fade * weight
		normal.SymRankOne(normal, weights[i], direction)
		moments.AddScaledVec(moments, weights[i]*p.rise, direction)
		fade *= 1 - weight/float64(slopeMemory*knobs)
	}
	var factors mat.Cholesky
	factors.Factorize(normal) // the ridge makes it positive definite
	_ = factors.SolveVecTo(mat.NewVecDense(knobs, t.slope), moments)

	variance := 0.0
	for i, p := range t.pairs {
		misfit := weights[i] * (p.rise - floats.Dot(t.slope, p.direction)) / normal.At(0, 0)
		variance += misfit * misfit
	}
	for i, slope := range t.slope {
		if slope != 0 {
			t.slope[i] *= max(0, 1-variance/(slope*slope))
		}
	}
}

// carried returns a reading as the slope says that it would be at another point.
func (t *trend) carried(r reading, to []float64) reading {
	rise := floats.Dot(t.slope, to) - floats.Dot(t.slope, r.at)
	return reading{to, r.low + rise, r.high + rise}
}

// findLevel sets the level for a point.
func (t *trend) findLevel(at []float64) {
	var values []float64
	for _, r := range t.latest {
		r = t.carried(r, at)
		values = append(values, (r.low+r.high)/2)
	}
	slices.Sort(values)
	t.level = stat.Quantile(t.limit.quantile, stat.Empirical, values, nil)
}
