package controller

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/flight"
)

const (
	hiddenUnits = 12
	weightBound = 100
	depth       = 64
)

// X is for experiments.
var X = map[string]float64{}

func x(name string, value float64) float64 {
	if v, ok := X[name]; ok {
		return v
	}
	return value
}

type learner struct {
	tuning                        flight.LearnerTuning
	ablation                      Ablation
	net                           *ann.Online
	focus                         float64 // rad/s
	damping, corr, floor, washout float64

	features, before, change []float64
	prediction               flight.Axes
	applied                  [3]response
	leftover                 smoothedVec

	past     [depth][]float64
	newest   int
	lagged   []float64
	bands    []band
	banded   []float64
	target   [3]band
	goal     flight.Axes
	miss     flight.Axes
	step     flight.Axes
	variance float64
	meanStep float64
	started  bool
}

type band struct {
	slow float64
	smoothed
}

func (b *band) pass(f secondOrder, wash, scale, input float64) float64 {
	b.slow += wash * (input - b.slow)
	b.follow(f, input-b.slow)
	return b.rate * scale
}

func newLearner(cfg *Config, tuning flight.LearnerTuning, inputs int, seed uint64, focus, spread float64) (*learner, error) {
	hidden := int(x("hidden", hiddenUnits))
	if cfg.Ablation == NoHiddenLayer {
		hidden = 0
	}
	net, err := ann.NewOnline(ann.OnlineConfig{Inputs: inputs, Hidden: hidden, Outputs: 3, Seed: seed, Spread: spread, Bound: weightBound})
	if err != nil {
		return nil, err
	}
	n := net.Width()
	l := &learner{tuning: tuning, ablation: cfg.Ablation, net: net, focus: focus, meanStep: cfg.Period.Seconds(), variance: 0.1,
		damping: x("damping", 0.8), corr: x("corr", 0.1), floor: x("floor", 1e-4), washout: x("washout", 0.3) * focus,
		features: make([]float64, n), before: make([]float64, n), change: make([]float64, n), lagged: make([]float64, n),
		bands: make([]band, n), banded: make([]float64, n)}
	for i := range l.past {
		l.past[i] = make([]float64, n)
	}
	return l, nil
}

// forecast returns the disturbance that a command given now will meet.
func (l *learner) forecast(dt float64, input []float64, residual r3.Vec, learn bool, actuator *[3]response, boldness float64) r3.Vec {
	l.features, l.before = l.before, l.features
	l.net.Features(l.features, input)
	if !l.started {
		l.started = true
		copy(l.before, l.features)
		copy(l.lagged, l.features)
		for i := range l.past {
			copy(l.past[i], l.features)
		}
		for i := range l.bands {
			l.bands[i].slow = l.features[i]
		}
	}
	l.meanStep += 0.05 * (dt - l.meanStep)
	l.newest++
	copy(l.past[l.newest%depth], l.features)

	t := &l.tuning
	var out flight.Axes
	r := flight.AxesOf(residual)
	for i, bandwidth := range (flight.Axes{t.Bandwidth, t.Bandwidth, t.ZBandwidth}) {
		a := &l.applied[i]
		a.delay, a.lag = actuator[i].delay, actuator[i].lag
		left := r[i] - a.advance(dt, l.prediction[i], 0)
		if learn {
			l.leftover[i].follow(newSecondOrder(dt, bandwidth, l.damping), left)
			out[i] = boldness * t.Lead * (2*l.damping/bandwidth + a.delay + a.lag + dt) * l.leftover[i].rate
		}
		out[i] += l.leftover[i].value
	}

	if learn {
		delay, lag := actuator[0].delay, actuator[0].lag
		back := min(depth-1, 1+int(delay/l.meanStep+0.5))
		old := l.past[(l.newest+depth-back)%depth]
		f, wash, share, scale := newSecondOrder(dt, l.focus, 0.7), approach(dt, 1/l.washout), approach(dt, lag), 1.4/l.focus
		for i, v := range old {
			mean := l.lagged[i]
			l.lagged[i] += share * (v - mean)
			l.banded[i] = l.bands[i].pass(f, wash, scale, (mean+l.lagged[i])/2)
		}
		for i := range r {
			l.goal[i] = l.target[i].pass(f, wash, scale, r[i])
		}
		l.net.Output(l.miss[:], l.banded)
		square := r3.Norm2(r3.Sub(l.goal.Vec(), l.miss.Vec())) / 3
		l.variance += approach(dt, 0.5) * (square - l.variance)
		l.net.Fit(l.miss[:], l.banded, l.goal[:], (max(l.variance, square/2)+l.floor)*l.corr/dt, t.Drift*dt)
		if l.ablation != FrozenHidden {
			l.net.Backpropagate(old, l.miss[:], t.HiddenRate*dt*0.01)
		}
	}

	floats.SubTo(l.change, l.features, l.before)
	l.net.Output(l.step[:], l.change)
	floats.Add(l.prediction[:], l.step[:])
	return r3.Add(l.prediction.Vec(), out.Vec())
}
