package identify

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// One axis is modelled as
//
//	angular acceleration = gain · lag(delay(command)) + Σ weight · aid + noise
//
// and fitted by maximum likelihood in the frequency domain (Whittle's form),
// which leaves out the rotors' vibration. The command answers the noise through
// the vehicle's own controller, so least squares would be drawn towards that
// controller's inverse. The likelihood of a closed loop has one more term,
// log |1 + loop gain|², which cancels that pull.

const (
	resamplings  = 10    // parts of the flight that are left out in turn, for the margins
	longestDelay = 0.15  // s
	shortestLag  = 0.002 // s
	longestLag   = 0.3   // s
)

// axisModel is the answer for one axis.
type axisModel struct {
	gain, delay, lag, total Estimate
}

// guess holds a fit's free numbers, each on a scale where any value is allowed.
type guess []float64

func (g guess) gain() float64  { return math.Exp(g[0]) }
func (g guess) delay() float64 { return longestDelay * g[1] * g[1] / (longestDelay*100 + g[1]*g[1]) }
func (g guess) lag() float64   { return shortestLag + longestLag/(1+math.Exp(-g[2])) }

// noise returns the power of the noise at ω rad/s: gusts, which fade with
// frequency, and the differentiated noise of a gyro with a gentle filter.
func (g guess) noise(omega float64) float64 {
	fading, filter := 2+math.Tanh(g[4]), math.Tanh(g[6])/2
	return math.Exp(g[3]-fading*math.Log(omega/10)) + math.Exp(g[5]+filter*omega*omega/(120*120))*omega*omega/(60*60)
}

// solve returns false if the data show no response.
func (s *spectra) solve() (axisModel, bool) {
	if len(s.windows) < 4 {
		return axisModel{}, false
	}
	weights := slices.Repeat([]float64{1}, len(s.windows))
	all := s.pool(weights)
	gain, power := all.scale()

	// The likelihood can have several peaks, so the search starts from several vehicles.
	var best guess
	for _, start := range [][2]float64{{0.2, -2}, {1, -2.8}, {1, -1.4}, {4, -2}} {
		g := all.fit(guess{math.Log(start[0] * gain), 0.7, start[1], power - 2, 0, power - 1, 0})
		if all.plausible(g) && (best == nil || all.cost(g) < all.cost(best)) {
			best = g
		}
	}
	if best == nil {
		return axisModel{}, false
	}
	// A rough stretch, such as a bump or a gust, counts for less.
	for range 2 {
		roughness := all.roughness(best)
		usual := median(roughness)
		for i := range weights {
			weights[i] = usual / max(roughness[i], usual/2)
		}
		all = s.pool(weights)
		best = all.fit(best)
	}
	m := s.jackknife(best, weights)
	return m, m.gain.Margin > 0 && all.plausible(best)
}

// jackknife finds the margins from how far the answer moves when a part of the
// flight is left out.
func (s *spectra) jackknife(best guess, weights []float64) axisModel {
	parts := min(resamplings, len(weights)/2)
	var others []guess
	for part := range parts {
		rest := slices.Clone(weights)
		clear(rest[part*len(rest)/parts : (part+1)*len(rest)/parts])
		start := slices.Clone(best)
		start[1] = max(0.3, math.Abs(start[1])) // no search leaves a delay of exactly zero
		others = append(others, s.pool(rest).fit(start))
	}
	estimate := func(value func(guess) float64) Estimate {
		var values []float64
		for _, g := range others {
			values = append(values, value(g))
		}
		return Estimate{value(best), confidence(parts) * stat.PopStdDev(values, nil) * math.Sqrt(float64(parts-1))}
	}
	total := func(g guess) float64 { return g.delay() + g.lag() }
	return axisModel{estimate(guess.gain), estimate(guess.delay), estimate(guess.lag), estimate(total)}
}

// pooled holds the mean cross-spectra of weighted windows: all that the likelihood needs.
type pooled struct {
	*spectra
	cross [][][]complex128 // by frequency, then a pair of columns

	// By frequency, for the last guess that was explained:
	blends [][]complex128 // the weights of the columns that sum to the noise
	noise  []float64
}

func (s *spectra) pool(weights []float64) *pooled {
	p := &pooled{spectra: s, noise: make([]float64, len(s.omega))}
	count := float64(len(slices.DeleteFunc(slices.Clone(weights), func(w float64) bool { return w == 0 })))
	for f := range s.omega {
		cross := make([][]complex128, s.columns)
		for i := range cross {
			cross[i] = make([]complex128, s.columns)
			for w, window := range s.windows {
				row := complex(weights[w]/count, 0) * cmplx.Conj(window[f][i])
				for j, x := range window[f] {
					cross[i][j] += row * x
				}
			}
		}
		p.cross, p.blends = append(p.cross, cross), append(p.blends, make([]complex128, s.columns))
	}
	return p
}

// scale returns a first guess at the gain, and the log of the measured power.
func (p *pooled) scale() (gain, power float64) {
	var measured, commanded float64
	var powers []float64
	for f, cross := range p.cross {
		powers = append(powers, real(cross[measuredColumn][measuredColumn]))
		if p.omega[f] < 30 {
			measured, commanded = measured+powers[f], commanded+real(cross[commandColumn][commandColumn])
		}
	}
	return math.Sqrt(measured / commanded), math.Log(median(powers))
}

func (p *pooled) fit(start guess) guess {
	cost := func(x []float64) float64 { return p.cost(x) }
	problem := optimize.Problem{
		Func: cost,
		Grad: func(grad, x []float64) { fd.Gradient(grad, cost, x, &fd.Settings{Step: 1e-6}) },
	}
	// A search that rounding ends early still returns its best point, and the margins judge that.
	result, _ := optimize.Minimize(problem, start, &optimize.Settings{GradientThreshold: 3e-3, MajorIterations: 100}, &optimize.BFGS{})
	if result == nil || !(result.F <= cost(start)) {
		return start
	}
	return result.X
}

// cost is the negative log likelihood of one window, with the best weights for the aids.
func (p *pooled) cost(g guess) float64 {
	cost := p.explain(g)
	for f, blend := range p.blends {
		loop := 1 + p.loopGain(f, blend)
		cost += math.Log(p.noise[f] / real(loop*cmplx.Conj(loop)))
	}
	if math.IsNaN(cost) || math.IsInf(cost, 0) {
		return math.MaxFloat32
	}
	// The slightest preference keeps the search from following a level slope for ever.
	return cost + 0.01*(g[4]*g[4]+g[6]*g[6])
}

func (p *pooled) loopGain(f int, blend []complex128) complex128 {
	return (blend[commandColumn]*p.answer[f] + blend[rateColumn]) * p.integral[f]
}

// plausible is false for a fit that ran into a limit, or whose loop could not
// fly. The controller's inverse explains any calm flight, as such a loop.
func (p *pooled) plausible(g guess) bool {
	const (
		leastDistance = 0.25 // of the loop gain from −1
		mostAtTop     = 0.7  // loop gain at the top of the band
		knownFrom     = 12   // rad/s: slower feedback is not in the answer
	)
	p.explain(g)
	for f, blend := range p.blends {
		loop := p.loopGain(f, blend)
		if p.omega[f] > knownFrom && cmplx.Abs(1+loop) < leastDistance || f == len(p.omega)-1 && cmplx.Abs(loop) > mostAtTop {
			return false
		}
	}
	return g.delay() < 0.9*longestDelay && g.lag() < 0.9*longestLag
}

// explain sets blends and noise for a guess, with the best weights for the
// aids. It returns the power that is left, over the noise's.
func (p *pooled) explain(g guess) (left float64) {
	gain, delay, lag := complex(g.gain(), 0), g.delay(), g.lag()
	aids := p.columns - aidColumns
	normal, pull := make([]float64, aids*aids), make([]float64, aids)
	for f, omega := range p.omega {
		blend, lagging := p.blends[f], 1/complex(1, omega*lag)
		lagged := complex(p.held[f], 0) * lagging
		motors := lagged * cmplx.Rect(1, -omega*delay)
		blend[measuredColumn], blend[commandColumn] = 1, -gain*motors
		// A window sees the response to a command a little later than the command.
		blend[commandSlopeColumn] = -gain * motors * (complex(delay, 0) + complex(lag, 0)*lagging)
		if p.rateLoop {
			blend[rateColumn], blend[rateSlopeColumn] = gain*lagged, gain*lagged*complex(lag, 0)*lagging
		}
		for a := range aids {
			blend[aidColumns+a] = 1
		}
		blend[aidColumns], p.noise[f] = motors, g.noise(omega)
		for i, row := range p.cross[f] {
			mine, a := cmplx.Conj(blend[i])*complex(1/p.noise[f], 0), i-aidColumns
			var modelled float64
			for j, x := range row[:aidColumns] {
				modelled += real(mine * x * blend[j])
			}
			if a < 0 {
				left += modelled
				continue
			}
			pull[a] -= modelled
			for b := a; b < aids; b++ {
				normal[a*aids+b] += real(mine * row[aidColumns+b] * blend[aidColumns+b])
			}
		}
	}
	for a := range aids {
		normal[a*aids+a] = normal[a*aids+a]*(1+1e-9) + 1e-12 // an aid may be all zeros
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{N: aids, Stride: aids, Data: normal, Uplo: blas.Upper})
	if !ok {
		return math.NaN()
	}
	weights := slices.Clone(pull)
	lapack64.Potrs(factor, blas64.General{Rows: aids, Cols: 1, Stride: 1, Data: weights})
	for _, blend := range p.blends {
		for a, weight := range weights {
			blend[aidColumns+a] *= complex(weight, 0)
		}
	}
	return left - floats.Dot(pull, weights)
}

// roughness returns each window's noise over the expected.
func (p *pooled) roughness(g guess) []float64 {
	roughness := make([]float64, len(p.windows))
	p.explain(g)
	for f, blend := range p.blends {
		expected := p.noise[f] * float64(len(p.omega))
		for w, window := range p.windows {
			var noise complex128
			for i, x := range window[f] {
				noise += blend[i] * x
			}
			roughness[w] += real(noise*cmplx.Conj(noise)) / expected
		}
	}
	return roughness
}
