package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

// targetWindow is the time, s, over which the coming disturbance is averaged.
// Over one step it would be mostly the gyro's noise, which nothing can predict.
const targetWindow = 0.04

// score compares each step's predictions with the residual that came later.
func (f *Forecast) score(m *instants, steps []controller.Forecast) {
	width := max(1, int(math.Round(targetWindow/m.step)))
	var scored []int
	for k, step := range steps {
		// Residual k+1 is the first that lies wholly after instant k.
		first := k + 1 + max(0, int(math.Round(step.Horizon.Seconds()/m.step-float64(width)/2)))
		if first+width > len(steps) || slices.Contains(m.usable[k:first+width], false) {
			continue
		}
		point := ForecastPoint{Time: m.times[k], Learner: flight.AxesOf(step.Prediction)}
		for _, later := range steps[first : first+width] {
			residual := flight.AxesOf(later.Residual)
			floats.AddScaled(point.Disturbance[:], 1/float64(width), residual[:])
		}
		scored, f.Series = append(scored, k), append(f.Series, point)
	}
	f.Seconds = float64(len(scored)) * m.step
	for axis := range 3 {
		f.fitLowPass(axis, m.step, steps, scored)
	}
	f.None = f.rate(func(*ForecastPoint) flight.Axes { return flight.Axes{} })
	f.LowPass = f.rate(func(p *ForecastPoint) flight.Axes { return p.LowPass })
	f.Learner = f.rate(func(p *ForecastPoint) flight.Axes { return p.Learner })
}

// fitLowPass gives the rival every advantage: of first- and second-order
// filters at all cutoffs, it keeps the one that turns out best on this axis.
func (f *Forecast) fitLowPass(axis int, step float64, steps []controller.Forecast, scored []int) {
	best := math.Inf(1)
	residuals := make([]float64, len(steps))
	for k := range steps {
		residuals[k] = flight.AxesOf(steps[k].Residual)[axis]
	}
	for _, cutoff := range floats.LogSpan(make([]float64, 48), 0.01, 0.5/step) {
		filtered := residuals
		for range 2 {
			filtered = lowPassed(filtered, cutoff, step)
			var cost float64
			for i, k := range scored {
				miss := f.Series[i].Disturbance[axis] - filtered[k]
				cost += miss * miss
			}
			if cost < best {
				best, f.Cutoff[axis] = cost, cutoff
				for i, k := range scored {
					f.Series[i].LowPass[axis] = filtered[k]
				}
			}
		}
	}
}

func (f *Forecast) rate(prediction func(*ForecastPoint) flight.Axes) Predictor {
	var p Predictor
	for i := range f.Series {
		point := &f.Series[i]
		for axis, predicted := range prediction(point) {
			came := point.Disturbance[axis]
			p.ByAxis[axis] += (came - predicted) * (came - predicted) / float64(len(f.Series))
		}
	}
	if p.Error = math.Sqrt(floats.Sum(p.ByAxis[:])); f.None.Error > 0 {
		p.Foreseen = 1 - p.Error*p.Error/(f.None.Error*f.None.Error)
	}
	for axis, square := range p.ByAxis {
		p.ByAxis[axis] = math.Sqrt(square)
	}
	return p
}

// lowPassed returns samples, step seconds apart, through a first-order filter with a cutoff in Hz.
func lowPassed(samples []float64, cutoff, step float64) []float64 {
	out, blend := make([]float64, len(samples)), 1-math.Exp(-2*math.Pi*cutoff*step)
	var state float64
	for k, x := range samples {
		state += blend * (x - state)
		out[k] = state
	}
	return out
}
