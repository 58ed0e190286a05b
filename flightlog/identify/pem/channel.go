package pem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// settling is how long, s, the whitening filter runs at the start of a run before its errors count.
const settling = 0.2

// channel is a [Channel] at the model that was last evaluated. Its rows are those of the runs, end to end.
type channel struct {
	*Channel
	problem *Problem
	runs    []Run // in its own rows
	noise   *whitener

	measured   []float64
	columns    [][]float64 // shaped, then fixed
	byShape    [][]float64 // the slope of the modelled signal along each parameter
	residual   []float64
	rowWeights []float64 // by which each row's error is multiplied
	innovation []float64 // the residual, whitened and weighted
	variance   float64   // of innovation
	counted    float64   // rows
	discount   float64   // of the log likelihood, for the rows whose weight is less than 1

	whitened [][]float64 // the slopes of the prediction along the parameters, the weights and the taps
	scratch  []float64
}

func newChannel(p *Problem, given *Channel) *channel {
	c := &channel{Channel: given, problem: p}
	counts := slices.Repeat([]float64{1}, len(given.Measured))
	for _, row := range p.Interpolated {
		clear(counts[row:min(len(counts), row+2+lags)])
	}
	for _, run := range p.Runs {
		clear(counts[run.From:min(run.To, run.From+int(settling/p.Step))])
		from := len(c.rowWeights)
		c.rowWeights = append(c.rowWeights, counts[run.From:run.To]...)
		c.runs = append(c.runs, Run{from, len(c.rowWeights)})
	}
	rows := len(c.rowWeights)
	c.counted, c.noise = floats.Sum(c.rowWeights), newWhitener(p.Step, c.runs, rows)
	c.columns, c.byShape = table(len(c.Priors), rows), table(len(p.Params), rows)
	c.whitened = append(table(len(p.Params)+len(c.Priors), rows), c.noise.past...)
	c.measured, c.residual, c.innovation, c.scratch = make([]float64, rows), make([]float64, rows), make([]float64, rows), make([]float64, rows)
	c.gather(c.measured, c.Measured)
	for j, column := range c.Fixed {
		c.gather(c.columns[len(c.Priors)-len(c.Fixed)+j], column)
	}
	return c
}

func table(columns, rows int) [][]float64 {
	t := make([][]float64, columns)
	for i := range t {
		t[i] = make([]float64, rows)
	}
	return t
}

// gather copies the runs out of a column. Each loses its mean, which is a trim.
func (c *channel) gather(into, column []float64) {
	for i, run := range c.problem.Runs {
		part := into[c.runs[i].From:c.runs[i].To]
		copy(part, column[run.From:run.To])
		floats.AddConst(-stat.Mean(part, nil), part)
	}
}

// evaluate returns the negative log posterior of the weights.
func (c *channel) evaluate(shaped [][]float64, weights []float64) (cost float64) {
	for j, column := range shaped {
		c.gather(c.columns[j], column)
	}
	copy(c.residual, c.measured)
	for j, weight := range weights {
		floats.AddScaled(c.residual, -weight, c.columns[j])
		cost += c.Priors[j].cost(weight)
	}
	c.noise.fit(c.innovation, c.residual, c.rowWeights)
	worth := c.counted / rowsPerSample
	c.variance = floats.Dot(c.innovation, c.innovation)/worth + math.SmallestNonzeroFloat32
	return cost + worth/2*math.Log(c.variance) + c.discount/rowsPerSample
}

// slopeAlong takes the shaped columns after a small change of one parameter.
func (c *channel) slopeAlong(param int, shaped [][]float64, weights []float64, delta float64) {
	slope := c.byShape[param]
	clear(slope)
	for j, column := range shaped {
		c.gather(c.scratch, column)
		floats.Sub(c.scratch, c.columns[j])
		floats.AddScaled(slope, weights[j]/delta, c.scratch)
	}
}

func (c *channel) slopes() [][]float64 {
	for j, column := range slices.Concat(c.byShape, c.columns) {
		c.noise.apply(c.whitened[j], column)
		floats.Mul(c.whitened[j], c.rowWeights)
	}
	return c.whitened
}

// reweigh makes a rough stretch, such as a knock or a tumble, count for less.
func (c *channel) reweigh() {
	const reach = 0.15 // s, either way
	c.noise.apply(c.scratch, c.residual)
	for k, rowWeights := range c.rowWeights {
		if rowWeights == 0 {
			c.scratch[k] = 0
		}
	}
	sums := make([]float64, len(c.scratch)+1)
	for k, miss := range c.scratch {
		sums[k+1] = sums[k] + miss*miss
	}
	roughness, half := c.scratch, max(8, int(reach/c.problem.Step))
	for k := range roughness {
		from, to := max(0, k-half), min(len(roughness), k+half+1)
		roughness[k] = (sums[to] - sums[from]) / float64(to-from)
	}
	usual := slices.Sorted(slices.Values(roughness))[len(roughness)/2]
	c.discount = 0
	for k, rough := range roughness {
		if c.rowWeights[k] > 0 && usual > 0 {
			c.rowWeights[k] = math.Sqrt(usual / max(rough, usual))
			c.discount -= math.Log(c.rowWeights[k])
		}
	}
}
