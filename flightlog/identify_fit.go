package flightlog

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// One axis is modelled as
//
//	angular acceleration = gain · lag(delay(command)) + Σ weight · aid + noise
//
// The command answers the noise, through the vehicle's own controller, so plain
// least squares would be biased towards that controller's inverse. Fitting an
// autoregressive model of the noise along with the rest removes the bias: this
// is the direct prediction-error method (Ljung, System Identification, ch. 13).

// The first parameters of a fit. The aids' weights follow, then the noise model.
const (
	atGain = iota
	atDelay
	atLag
	atAids
)

const (
	longestDelay = 0.15  // s
	shortestLag  = 0.002 // s
	longestLag   = 0.3   // s
	noiseMemory  = 0.12  // s spanned by the noise model
	blockLength  = 1.0   // s: stretches this long are taken to err independently
)

// axisFit is the problem for one axis. Row k spans edges k and k+1.
type axisFit struct {
	edges    []float64 // s
	step     float64   // s, usual between edges
	measured []float64 // rad/s², mean over each row
	usable   []bool
	command  waveform
	feedback *waveform // if set, subtracted from the command after its delay
	aids     [][]float64

	order   int       // of the noise model
	blocks  [][]int   // of the rows that follow order usable rows
	weights []float64 // of each block
}

// axisModel is the answer for one axis.
type axisModel struct {
	gain, delay, lag, total Estimate
}

// solve returns false if the data cannot tell the parameters apart.
func (f *axisFit) solve() (axisModel, bool) {
	f.order = max(8, int(noiseMemory/f.step))
	f.divide()
	if len(f.blocks) < 3 {
		return axisModel{}, false
	}
	// The cost can have several minima, so the descent starts from a fast and a slow motor.
	var p []float64
	for _, lag := range []float64{0.02, 0.07} {
		start := make([]float64, atAids+len(f.aids)+f.order)
		start[atDelay], start[atLag] = lag/3, lag
		f.descend(start, len(start)-f.order, 1, atDelay, atLag)
		if f.descend(start, len(start), 30); p == nil || f.cost(start) < f.cost(p) {
			p = start
		}
	}
	f.discountRoughBlocks(p)
	f.descend(p, len(p), 30)
	return f.assess(p)
}

func (f *axisFit) divide() {
	var block []int
	run := 0
	for k, usable := range f.usable {
		if run++; !usable {
			run = 0
		}
		if run > f.order {
			block = append(block, k)
		}
		if float64(len(block))*f.step >= blockLength {
			f.blocks, f.weights, block = append(f.blocks, block), append(f.weights, 1), nil
		}
	}
}

// drive returns what the motors make of the command in each row.
func (f *axisFit) drive(delay, lag float64) []float64 {
	drive := f.command.means(f.edges, delay, lag)
	if f.feedback != nil {
		floats.Sub(drive, f.feedback.means(f.edges, 0, lag))
	}
	return drive
}

// unexplained returns the noise that p implies.
func (f *axisFit) unexplained(p []float64) []float64 {
	noise := slices.Clone(f.measured)
	floats.AddScaled(noise, -p[atGain], f.drive(p[atDelay], p[atLag]))
	for i, aid := range f.aids {
		floats.AddScaled(noise, -p[atAids+i], aid)
	}
	return noise
}

// whiten returns the part of column[k] that p's noise model does not foresee.
func (f *axisFit) whiten(p, column []float64, k int) float64 {
	return column[k] - floats.Dot(p[len(p)-f.order:], column[k-f.order:k])
}

func (f *axisFit) blockCosts(p []float64) []float64 {
	noise, costs := f.unexplained(p), make([]float64, len(f.blocks))
	for b, block := range f.blocks {
		for _, k := range block {
			e := f.whiten(p, noise, k)
			costs[b] += e * e
		}
	}
	return costs
}

func (f *axisFit) cost(p []float64) float64 { return floats.Dot(f.blockCosts(p), f.weights) }

// discountRoughBlocks keeps a bump or a spell of saturation from ruling the fit.
func (f *axisFit) discountRoughBlocks(p []float64) {
	costs := f.blockCosts(p)
	if usual := median(costs); usual > 0 {
		for b, cost := range costs {
			f.weights[b] = usual / max(cost, usual)
		}
	}
}

// linearise returns the Gauss–Newton approximation of the cost's curvature at
// p, and the downhill gradient of each block, one to a row.
func (f *axisFit) linearise(p []float64) (curvature *mat.SymDense, gradients *mat.Dense) {
	const nudge = 5e-4 // s
	slope := func(delay, lag float64) []float64 {
		d := f.drive(p[atDelay]+delay, p[atLag]+lag)
		floats.Sub(d, f.drive(p[atDelay]-delay, p[atLag]-lag))
		floats.Scale(p[atGain]/(2*nudge), d)
		return d
	}
	columns := append([][]float64{f.drive(p[atDelay], p[atLag]), slope(nudge, 0), slope(0, nudge)}, f.aids...)
	noise := f.unexplained(p)
	curvature, gradients = mat.NewSymDense(len(p), nil), mat.NewDense(len(f.blocks), len(p), nil)
	jacobian := mat.NewDense(len(f.blocks[0]), len(p), nil)
	for b, block := range f.blocks {
		for i, k := range block {
			row := jacobian.RawRowView(i)
			for c, column := range columns {
				row[c] = f.whiten(p, column, k)
			}
			copy(row[len(columns):], noise[k-f.order:k])
			floats.AddScaled(gradients.RawRowView(b), f.weights[b]*f.whiten(p, noise, k), row)
		}
		curvature.SymRankK(curvature, f.weights[b], jacobian.T())
	}
	return curvature, gradients
}

// descend improves p by Levenberg–Marquardt steps. It moves only the first
// count parameters, less those that are held.
func (f *axisFit) descend(p []float64, count, steps int, held ...int) {
	damping, cost := 1e-6, f.cost(p)
	for range steps {
		curvature, gradients := f.linearise(p)
		downhill := make([]float64, len(p))
		for b := range f.blocks {
			floats.Add(downhill, gradients.RawRowView(b))
		}
		for i := range p {
			atBound := downhill[i] < 0 && (i == atDelay && p[i] == 0 || i == atLag && p[i] == shortestLag)
			if i >= count || slices.Contains(held, i) || atBound {
				downhill[i] = 0
				for j := range p {
					curvature.SetSym(i, j, 0)
				}
			}
		}
		before := cost
		for ; cost == before && damping < 1e3; damping *= 10 {
			var step mat.VecDense
			step.MulVec(invert(curvature, damping), mat.NewVecDense(len(p), downhill))
			next := floats.AddTo(make([]float64, len(p)), p, step.RawVector().Data)
			next[atDelay] = max(0, min(longestDelay, next[atDelay]))
			next[atLag] = max(shortestLag, min(longestLag, next[atLag]))
			if c := f.cost(next); c < cost {
				copy(p, next)
				cost, damping = c, max(damping/100, 1e-10)
			}
		}
		if before-cost <= 1e-6*cost {
			return
		}
	}
}

// invert returns the inverse of m with its diagonal raised by a fraction. It is
// zero for a parameter that has no effect, and NaN if m is not finite.
func invert(m *mat.SymDense, damping float64) *mat.SymDense {
	n := m.SymmetricDim()
	scale := make([]float64, n)
	for i := range n {
		if d := m.At(i, i); d > 0 {
			scale[i] = 1 / math.Sqrt(d)
		}
	}
	unit := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i {
			unit.SetSym(i, j, m.At(i, j)*scale[i]*scale[j])
		}
		unit.SetSym(i, i, 1+damping)
	}
	var factors mat.Cholesky
	if !factors.Factorize(unit) || factors.InverseTo(unit) != nil {
		floats.AddConst(math.NaN(), scale)
	}
	for i := range n {
		for j := range i + 1 {
			unit.SetSym(i, j, unit.At(i, j)*scale[i]*scale[j])
		}
	}
	return unit
}

// assess finds the margins from how much the blocks disagree, which holds even
// where the noise model does not.
func (f *axisFit) assess(p []float64) (axisModel, bool) {
	curvature, gradients := f.linearise(p)
	var pulls mat.Dense // of each block on each parameter
	pulls.Mul(gradients, invert(curvature, 1e-10))
	estimate := func(parameters ...int) (e Estimate) {
		pull := make([]float64, len(f.blocks))
		for _, i := range parameters {
			e.Value += p[i]
			floats.Add(pull, mat.Col(nil, i, &pulls))
		}
		n := float64(len(pull))
		e.Margin = confidence(len(pull)) * floats.Norm(pull, 2) * math.Sqrt(n/(n-1))
		return e
	}
	m := axisModel{estimate(atGain), estimate(atDelay), estimate(atLag), estimate(atDelay, atLag)}
	return m, m.gain.Value > 0 && m.gain.Margin > 0 && m.total.Margin > 0 && p[atDelay] < longestDelay && p[atLag] < longestLag
}
