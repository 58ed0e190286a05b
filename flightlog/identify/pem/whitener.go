package pem

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	lags          = 6  // samples that the filter sees one by one: enough for a sensor's filter and a line of vibration
	longestMemory = 1  // s, of its slowest low-pass filter; each has twice the memory of the one before
	mostMemories  = 12 // of those filters
)

// tapPrior only keeps the equations solvable when a signal is constant.
var tapPrior = Prior{Deviation: 1e3}

// whitener takes from a signal what its own past predicts. It sees the last few
// samples one by one, and the further past through ever slower low-pass filters.
// So a dozen taps follow any spectrum that is smooth on a logarithmic scale.
type whitener struct {
	runs   []Run
	shares []float64 // of its input that each low-pass filter takes in a step
	taps   []float64
	past   [][]float64 // what each tap saw in the last fit, weighted
}

func newWhitener(step float64, runs []Run, rows int) *whitener {
	w := &whitener{runs: runs}
	for memory := 2 * step; memory < longestMemory && len(w.shares) < mostMemories; memory *= 2 {
		w.shares = append(w.shares, -math.Expm1(-step/memory))
	}
	w.taps = make([]float64, lags+len(w.shares))
	w.past = table(w.size(), rows)
	return w
}

func (w *whitener) size() int { return len(w.taps) }

// fit finds the taps that leave the least of signal, and writes what they leave.
func (w *whitener) fit(left, signal, rowWeights []float64) {
	for _, run := range w.runs {
		part := signal[run.From:run.To]
		for lag, past := range w.past[:lags] {
			shifted := past[run.From:run.To]
			copy(shifted[min(lag+1, len(part)):], part)
		}
		var states [mostMemories]float64
		for k, x := range part {
			for j, share := range w.shares {
				w.past[lags+j][run.From+k] = states[j]
				states[j] += share * (x - states[j])
			}
		}
	}
	floats.MulTo(left, signal, rowWeights)
	for _, past := range w.past {
		floats.Mul(past, rowWeights)
	}
	w.taps = Regress(w.past, left)
	for a, past := range w.past {
		floats.AddScaled(left, -w.taps[a], past)
	}
}

// Regress returns the least-squares weights of columns, which may be zero or alike.
// It solves the normal equations, since the columns are far longer than they are many.
func Regress(columns [][]float64, target []float64) []float64 {
	const ridge = 1e-10
	n := len(columns)
	gram, descent, weights := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil), make([]float64, n)
	for a, column := range columns {
		descent.SetVec(a, floats.Dot(column, target))
		for b, other := range columns[:a+1] {
			gram.SetSym(a, b, floats.Dot(column, other))
		}
		gram.SetSym(a, a, gram.At(a, a)*(1+ridge)+math.SmallestNonzeroFloat32)
	}
	var factor mat.Cholesky
	if factor.Factorize(gram) {
		_ = factor.SolveVecTo(mat.NewVecDense(n, weights), descent) // its only error is a warning of poor scaling
	}
	return weights
}

// apply writes what the taps leave of another signal.
func (w *whitener) apply(left, signal []float64) {
	slow := w.taps[lags:]
	for _, run := range w.runs {
		out, part := left[run.From:run.To], signal[run.From:run.To]
		var states [mostMemories]float64
		for k, x := range part {
			rest := x
			for j, share := range w.shares {
				rest -= slow[j] * states[j]
				states[j] += share * (x - states[j])
			}
			out[k] = rest
		}
		for lag, tap := range w.taps[:min(lags, len(part))] {
			floats.AddScaled(out[lag+1:], -tap, part[:len(part)-lag-1])
		}
	}
}
