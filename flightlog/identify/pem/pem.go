// Package pem fits a system that runs under feedback, by Ljung's
// prediction-error method. It knows nothing of aircraft.
//
// Each channel is modelled as
//
//	measured = Σ weight · column + coloured noise
//
// where some columns depend on a few shape parameters that all channels share.
// Under feedback the inputs echo the noise, which biases least squares towards
// the controller's inverse. The bias vanishes once the error is whitened, since
// no input can know of noise that is yet to come. So a whitening filter is
// fitted along with the rest, and nothing need be known of the controller.
//
// A column must therefore hold only what was known before its row was measured.
package pem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// rowsPerSample is how many rows count as one. Where little drives a loop but its own noise, the
// fit rests on the shape of that noise, and a misfit of a few tenths of a percent
// moves it by several standard errors. Counted in full, such evidence would overrule every prior.
const rowsPerSample = 5

// Normal is a mean with its standard deviation.
type Normal struct{ Mean, Deviation float64 }

// Prior settles what the data leave open.
type Prior struct {
	Centre, Deviation float64
	Log               bool // the number is positive, and Deviation is that of its logarithm
}

// distance returns how many deviations x is from the centre, and the slope of that along x.
func (p Prior) distance(x float64) (z, slope float64) {
	if p.Log {
		return math.Log(x/p.Centre) / p.Deviation, 1 / (x * p.Deviation)
	}
	return (x - p.Centre) / p.Deviation, 1 / p.Deviation
}

func (p Prior) cost(x float64) float64 {
	z, _ := p.distance(x)
	return z * z / 2
}

// Param is a shape parameter.
type Param struct {
	Prior     Prior
	Low, High float64
	MaxStep   float64 // the most that one step may change it: the model is nearly linear over this
}

// Channel is one measured signal.
type Channel struct {
	Measured []float64
	Fixed    [][]float64 // the columns that no shape changes
	Priors   []Prior     // of the weights: the shaped columns', then the fixed ones'
}

// Run is a range of rows with no gap in it.
type Run struct{ From, To int }

// Problem is what to fit. All columns have the same length.
type Problem struct {
	Step         float64 // s between rows
	Runs         []Run   // the rows to use
	Interpolated []int   // rows that were interpolated: they only keep the whitening filter running
	Channels     []Channel
	Params       []Param
	// Shaped returns each channel's other columns for a shape. They need stay valid only until the next call.
	Shaped func(shape []float64) [][][]float64
}

// Centre returns the shape that the priors expect.
func (p *Problem) Centre() (shape []float64) {
	for _, param := range p.Params {
		shape = append(shape, param.Prior.Centre)
	}
	return shape
}

// Fit is the most probable model.
type Fit struct {
	Shape   []float64
	Weights [][]float64 // by channel
	// Cost is the negative log posterior, less a constant. It ranks fits of the same measurements.
	Cost float64

	covariance *mat.SymDense // of the shape, then of each channel's weights and noise model
	offsets    []int         // of each channel in covariance
}

// Param returns the estimate of a shape parameter.
func (f *Fit) Param(i int) Normal { return Normal{f.Shape[i], math.Sqrt(f.covariance.At(i, i))} }

// Weight returns the estimate of a column's weight.
func (f *Fit) Weight(channel, column int) Normal {
	i := f.offsets[channel] + column
	return Normal{f.Weights[channel][column], math.Sqrt(f.covariance.At(i, i))}
}

// Of returns the estimate of a smooth function of the shape.
func (f *Fit) Of(value func(shape []float64) float64) Normal {
	const delta = 1e-6
	slope := mat.NewVecDense(f.covariance.SymmetricDim(), nil)
	for i := range f.Shape {
		shifted := slices.Clone(f.Shape)
		shifted[i] += delta
		slope.SetVec(i, (value(shifted)-value(f.Shape))/delta)
	}
	return Normal{value(f.Shape), math.Sqrt(max(0, mat.Inner(slope, f.covariance, slope)))}
}

// solver is a search under way.
type solver struct {
	*Problem
	Fit
	channels []*channel
	size     int // of all parameters
}

// Solve takes at most so many Gauss-Newton steps from a shape, and from weights
// unless they are nil. It returns nil if the data hold nothing to fit.
func (p *Problem) Solve(shape []float64, weights [][]float64, steps int) *Fit {
	const settled = 0.02 // of the cost: a fifth of a standard deviation
	s := &solver{Problem: p, size: len(shape)}
	s.Shape = slices.Clone(shape)
	for i := range p.Channels {
		c := newChannel(p, &p.Channels[i])
		s.channels, s.offsets = append(s.channels, c), append(s.offsets, s.size)
		s.Weights = append(s.Weights, make([]float64, len(c.Priors)))
		for j, prior := range c.Priors {
			s.Weights[i][j] = prior.Centre
		}
		if weights != nil {
			copy(s.Weights[i], weights[i])
		}
		s.size += len(c.Priors) + c.noise.size()
	}
	s.Cost = s.evaluate(s.Shape, s.Weights)
	// Rows are weighted once the errors mean something, and again once the shape is near.
	// Weights that changed for ever would keep the search from settling.
	const (
		rough = 1 // steps
		near  = 4
	)
	first := 0
	if weights != nil {
		first = near
	}
	for step := first; step < first+steps; step++ {
		if step == rough || step == near {
			for _, c := range s.channels {
				c.reweigh()
			}
			s.Cost = s.evaluate(s.Shape, s.Weights)
		}
		before := s.Cost
		// The shape has no slope until the weights are near.
		s.descend(step > 0)
		if step >= near && before-s.Cost < settled {
			break
		}
	}
	s.covariance = s.robustCovariance()
	if s.covariance == nil || math.IsNaN(s.Cost) {
		return nil
	}
	return &s.Fit
}

// evaluate returns the cost of a model with the best noise model for it, and leaves the channels at that model.
func (s *solver) evaluate(shape []float64, weights [][]float64) (cost float64) {
	for i, shaped := range s.Shaped(shape) {
		cost += s.channels[i].evaluate(shaped, weights[i])
	}
	for i, param := range s.Params {
		cost += param.Prior.cost(shape[i])
	}
	return cost
}

// descend takes a step, and shortens it until it does some good.
func (s *solver) descend(reshape bool) {
	const halvings = 4
	information, descent := s.linearise()
	move := s.direction(information, descent, reshape)
	if move == nil {
		return
	}
	share := 1.0
	for i, param := range s.Params {
		share = min(share, param.MaxStep/math.Abs(move[i]))
	}
	for range halvings {
		shape, weights := slices.Clone(s.Shape), make([][]float64, len(s.Weights))
		for i, param := range s.Params {
			shape[i] = max(param.Low, min(param.High, shape[i]+share*move[i]))
		}
		for i, old := range s.Weights {
			weights[i] = floats.AddScaledTo(make([]float64, len(old)), old, share, move[s.offsets[i]:][:len(old)])
			for j, prior := range s.Channels[i].Priors {
				if prior.Log {
					weights[i][j] = max(weights[i][j], old[j]/3)
				}
			}
		}
		if cost := s.evaluate(shape, weights); cost < s.Cost {
			s.Shape, s.Weights, s.Cost = shape, weights, cost
			return
		}
		share /= 2.5
	}
	s.evaluate(s.Shape, s.Weights)
}

// direction solves for the step. A parameter that presses against its limit stays there.
func (s *solver) direction(information *mat.SymDense, descent []float64, reshape bool) []float64 {
	const pinned = 1e30
	for {
		var factor mat.Cholesky
		if !factor.Factorize(information) {
			return nil
		}
		move := mat.NewVecDense(s.size, nil)
		_ = factor.SolveVecTo(move, mat.NewVecDense(s.size, descent)) // its only error is a warning of poor scaling
		again := false
		for i, param := range s.Params {
			blocked := s.Shape[i] <= param.Low && move.AtVec(i) < 0 || s.Shape[i] >= param.High && move.AtVec(i) > 0
			if (blocked || !reshape) && information.At(i, i) < pinned {
				information.SetSym(i, i, pinned)
				again = true
			}
		}
		if !again {
			return move.RawVector().Data
		}
	}
}

// linearise returns the cost's curvature and downward slope, over all parameters.
func (s *solver) linearise() (information *mat.SymDense, descent []float64) {
	information, descent = mat.NewSymDense(s.size, nil), make([]float64, s.size)
	addPrior := func(i int, prior Prior, value float64) {
		z, slope := prior.distance(value)
		information.SetSym(i, i, information.At(i, i)+slope*slope)
		descent[i] -= z * slope
	}
	for k, param := range s.Params {
		shifted, delta := slices.Clone(s.Shape), param.MaxStep/50
		shifted[k] += delta
		for i, shaped := range s.Shaped(shifted) {
			s.channels[i].slopeAlong(k, shaped, s.Weights[i], delta)
		}
		addPrior(k, param.Prior, s.Shape[k])
	}
	for i, c := range s.channels {
		slopes := c.slopes()
		for a, first := range slopes {
			row := s.place(i, a)
			descent[row] += floats.Dot(first, c.innovation) / c.variance
			for b, second := range slopes[:a+1] {
				column := s.place(i, b)
				information.SetSym(row, column, information.At(row, column)+floats.Dot(first, second)/c.variance)
			}
		}
		for j, prior := range c.Priors {
			addPrior(s.offsets[i]+j, prior, s.Weights[i][j])
		}
		for j, value := range c.noise.taps {
			addPrior(s.offsets[i]+len(c.Priors)+j, tapPrior, value)
		}
	}
	return information, descent
}

// place returns where a channel's slope stands among all parameters.
func (s *solver) place(channel, slope int) int {
	if slope < len(s.Params) {
		return slope
	}
	return s.offsets[channel] + slope - len(s.Params)
}

// robustCovariance returns the parameters' covariance. The curvature gives it if the model
// is right. How much the parts of the flight disagree gives it otherwise
// (White's sandwich), and takes over where that is twice what the curvature expects.
func (s *solver) robustCovariance() *mat.SymDense {
	const part = 1.5 // s: longer than any error stays correlated
	information, _ := s.linearise()
	var factor mat.Cholesky
	if !factor.Factorize(information) {
		return nil
	}
	covariance := mat.NewSymDense(s.size, nil)
	_ = factor.InverseTo(covariance) // as in direction
	scatter := make([]float64, s.size)
	var shift mat.VecDense
	rows := len(s.channels[0].innovation)
	for from, length := 0, int(part/s.Step)+1; from < rows; from += length {
		to, score := min(rows, from+length), make([]float64, s.size)
		for i, c := range s.channels {
			for a, slope := range c.whitened {
				score[s.place(i, a)] += floats.Dot(slope[from:to], c.innovation[from:to]) / c.variance
			}
		}
		shift.MulVec(covariance, mat.NewVecDense(s.size, score))
		for i := range scatter {
			scatter[i] += shift.AtVec(i) * shift.AtVec(i)
		}
	}
	for i := range scatter {
		scatter[i] = math.Sqrt(max(1, rowsPerSample/2.0*scatter[i]/covariance.At(i, i)))
	}
	for i := range scatter {
		for j := range i + 1 {
			covariance.SetSym(i, j, covariance.At(i, j)*scatter[i]*scatter[j])
		}
	}
	return covariance
}
