package forecast

import (
	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/filter"
)

// lags, s, split the recent past into bands.
var lags = [...]float64{0.012, 0.025, 0.05, 0.12, 0.4, 2}

const (
	baseLag      = 1    // of lags: the filter that predicts until the bands have weights
	weightStdDev = 0.3  // of a band's weight, beforehand
	weightDrift  = 2e-3 // of its square, a second
	missLife     = 0.08 // s: misses closer than this tell little more than one does
)

// observer carries on, to the horizon, what the learner's changes leave of one
// axis. In flight the law's disturbance observer has that job, but it steers
// and does not predict. This one weighs its regressors by recursive least squares.
type observer struct {
	fit      *ann.Online
	smoothed [len(lags)]float64 // the residual through each lag in turn, moved along by the learner's changes
	flown    float64            // s

	variance, scored float64 // of the recent misses, and the time that they cover, s

	// Arguments of fit, kept here so that a step allocates nothing.
	regressors regressors
	output     [1]float64
}

// regressors are the residual's bands, and then the change that the learner foresees.
// That rests on motion carried forward, which in a jittery flight deserves less than its whole weight.
type regressors [len(lags) + 1]float64

// guess is a prediction, and what it was made from.
type guess struct {
	regressors  regressors
	base, value float64 // before and after the regressors' part
}

func newObserver() observer {
	fit, _ := ann.NewOnline(ann.OnlineConfig{Inputs: len(regressors{}), Outputs: 1, Spread: weightStdDev, Bound: 10}) // a valid shape
	return observer{fit: fit}
}

// predict takes the residual over the last dt, and what the learner foresaw of its change then and foresees from now.
func (o *observer) predict(dt, residual, change, ahead float64) (g guess) {
	o.flown += dt
	for i, lag := range lags {
		o.smoothed[i] += change
		o.smoothed[i] += share(dt, lag, o.flown) * (residual - o.smoothed[i])
		g.regressors[i], residual = residual-o.smoothed[i], o.smoothed[i]
	}
	g.regressors[len(lags)], g.base = ahead, o.smoothed[baseLag]+ahead
	g.value = g.base + o.weigh(g.regressors)
	return g
}

func (o *observer) weigh(c regressors) float64 {
	o.regressors = c
	o.fit.Output(o.output[:], o.regressors[:])
	return o.output[0]
}

func (o *observer) learn(g *guess, dt, truth float64) {
	const memory = 2 // s
	miss := truth - g.base - o.weigh(g.regressors)
	o.scored += dt
	o.variance += share(dt, memory, o.scored) * (miss*miss - o.variance)
	// A sudden large miss is an impulse that nothing predicted, so it counts for less.
	o.output[0] = miss
	o.fit.Fit(o.regressors[:], o.output[:], max(o.variance, miss*miss/4)*missLife/dt, weightDrift*dt)
}

// share is a low-pass filter's step. Until the filter has run for its lag it is
// a plain mean, so a slow one loses nothing to its start.
func share(dt, lag, elapsed float64) float64 { return max(dt/elapsed, filter.Approach(dt, lag)) }
