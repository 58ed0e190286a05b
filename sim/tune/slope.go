package tune

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// trend follows one figure of the flights through a search: its slope along each
// knob, by least squares over the recent pairs of probes, and the values that it takes.
type trend struct {
	pairs []pair // the newest last
	slope []float64
}

// pair is two flights of one vehicle, at a point plus and minus [probe] times a direction.
type pair struct {
	at, direction []float64
	mean, rise    float64 // of the figure; its rise is per unit of the direction
	weight        float64
}

const (
	slopeMemory = 4   // pairs for each knob, after which one counts 1/e
	slopeDoubt  = 4   // pairs' worth of belief that a knob does nothing
	leastLevel  = 20  // pairs from which a quantile is taken,
	levelMemory = 200 // and the most
)

// fit finds the slope.
func (t *trend) fit() {
	knobs := len(t.pairs[0].direction)
	normal, moments, fade := mat.NewSymDense(knobs, nil), mat.NewVecDense(knobs, nil), 1.0
	for i := range knobs {
		normal.SetSym(i, i, slopeDoubt)
	}
	for _, p := range slices.Backward(t.pairs[max(0, len(t.pairs)-4*slopeMemory*knobs):]) {
		direction := mat.NewVecDense(knobs, p.direction)
		normal.SymRankOne(normal, fade*p.weight, direction)
		moments.AddScaledVec(moments, fade*p.weight*p.rise, direction)
		fade *= 1 - 1/float64(slopeMemory*knobs)
	}
	var factors mat.Cholesky
	factors.Factorize(normal) // the doubt makes it positive definite
	t.slope = make([]float64, knobs)
	_ = factors.SolveVecTo(mat.NewVecDense(knobs, t.slope), moments)
}

// level returns a quantile of the figure over the vehicles, as the slope says that they would fly at a point.
func (t *trend) level(quantile float64, at []float64) float64 {
	var values []float64
	// Early pairs were flown far from here.
	for _, p := range t.pairs[max(len(t.pairs)*2/3-leastLevel, len(t.pairs)-levelMemory, 0):] {
		values = append(values, p.mean+floats.Dot(t.slope, at)-floats.Dot(t.slope, p.at))
	}
	slices.Sort(values)
	return stat.Quantile(quantile, stat.LinInterp, values, nil)
}
