package adaptive

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

const (
	hiddenUnits = 12
	weightBound = 100 // of an output weight, per unit of input
	longestPast = 64  // ticks of features that are kept, to learn across the delay
)

// learner trains a network, at every tick, to predict a residual acceleration
// in time for the actuators to cancel it.
//
// The features pass through the actuators' delay and lag before they meet the
// residual, so the network learns to look that far ahead. Both then pass through
// the band in which an unforeseen disturbance does harm: slower ones are left to
// the residual filter, and faster ones move nothing.
type learner struct {
	net      *ann.Online
	tuning   learnerTuning
	ablation law.Ablation
	focus    float64 // rad/s, the centre of that band

	past          [longestPast][]float64 // features, in a ring
	ticks         int
	meanStep      float64 // s
	sent, arrived []float64
	bands         []filter.BandPass
	inBand        []float64
	change        []float64

	residuals  [3]filter.BandPass
	goal, miss flight.Axes
	variance   float64 // of miss

	prediction, step flight.Axes
	applied          [3]estimate.Response
}

func newLearner(cfg *law.Config, tuning learnerTuning, network ann.OnlineConfig, focus float64) (*learner, error) {
	network.Hidden, network.Outputs, network.Bound = hiddenUnits, 3, weightBound
	if cfg.Ablation == NoHiddenLayer {
		network.Hidden = 0
	}
	net, err := ann.NewOnline(network)
	if err != nil {
		return nil, err
	}
	n := net.Width()
	l := &learner{
		net: net, tuning: tuning, ablation: cfg.Ablation, focus: focus, meanStep: cfg.Period.Seconds(), variance: 0.1,
		arrived: make([]float64, n), bands: make([]filter.BandPass, n), inBand: make([]float64, n), change: make([]float64, n),
	}
	for i := range l.past {
		l.past[i] = make([]float64, n)
	}
	return l, nil
}

func (l *learner) ago(ticks int) []float64 { return l.past[(l.ticks+longestPast-ticks)%longestPast] }

// update learns from the residual of the last step and predicts the one to come.
// It returns what the earlier predictions left of the residual.
func (l *learner) update(dt float64, input []float64, residual flight.Axes, actuators *[3]estimate.Actuator, learn bool) (left flight.Axes) {
	if l.ablation == NoNetwork {
		return residual
	}
	for i, a := range actuators {
		l.applied[i].Delay, l.applied[i].Lag = a.Delay, a.Lag
		left[i] = residual[i] - l.applied[i].Advance(dt, l.prediction[i], 0)
	}
	l.ticks++
	l.meanStep += (dt - l.meanStep) / 20
	l.net.Features(l.ago(0), input)
	if l.ticks == 1 {
		l.begin()
	}
	l.pass(dt, residual, actuators[0], learn)
	if learn {
		l.learn(dt)
	}
	l.predict(dt)
	return left
}

func (l *learner) restart() {
	l.ticks, l.prediction, l.applied, l.residuals = 0, flight.Axes{}, [3]estimate.Response{}, [3]filter.BandPass{}
	clear(l.bands)
}

// begin sets the filters as if the first sample had always held.
func (l *learner) begin() {
	first := l.ago(0)
	for _, features := range l.past {
		copy(features, first)
	}
	copy(l.arrived, first)
	if l.ablation != NoResidualFilter {
		for i, f := range first {
			l.bands[i].Mean = f
		}
	}
}

func (l *learner) pass(dt float64, residual flight.Axes, a estimate.Actuator, trusted bool) {
	if l.ablation == NoLookAhead {
		a.Delay, a.Lag = 0, 0
	}
	l.sent = l.ago(min(longestPast-1, 1+int(a.Delay/l.meanStep+0.5)))
	band, share := filter.NewBand(dt, l.focus, l.focus/4), filter.Approach(dt, a.Lag)
	pass := func(b *filter.BandPass, value float64) float64 { return b.Pass(&band, value) }
	if l.ablation == NoResidualFilter {
		// Nothing else will cancel a slow disturbance, so the band reaches down to zero.
		pass = func(b *filter.BandPass, value float64) float64 {
			b.Follow(band.SecondOrder, value)
			return b.Value
		}
	}
	for i, feature := range l.sent {
		change := share * (feature - l.arrived[i])
		l.inBand[i] = pass(&l.bands[i], l.arrived[i]+change/2)
		l.arrived[i] += change
	}
	for i := range residual {
		if trusted {
			l.goal[i] = pass(&l.residuals[i], residual[i])
		}
	}
}

func (l *learner) learn(dt float64) {
	const correlation = 0.1 // s: samples closer than this tell little more than one does
	l.net.Miss(l.miss[:], l.inBand, l.goal[:])
	square := r3.Norm2(l.miss.Vec()) / 3
	l.variance += filter.Approach(dt, 0.5) * (square - l.variance)
	// A sudden large miss is a blow that no input foretold, so it counts for less.
	variance := max(l.variance, square/2)
	if l.ablation != FrozenHidden {
		l.net.Backpropagate(l.sent, l.miss[:], l.tuning.HiddenRate*dt/(1+variance))
	}
	l.net.Fit(l.inBand, l.miss[:], (variance+1e-4)*max(1, correlation/dt), l.tuning.Drift*dt)
}

// predict moves the prediction by what the inputs' change is worth. Were it the
// network's whole output, each step of the weights would jolt the vehicle.
func (l *learner) predict(dt float64) {
	if l.ablation == NoResidualFilter {
		l.net.Output(l.prediction[:], l.ago(0))
		return
	}
	const handOver = 5 // s in which a lasting prediction passes to the residual filter
	l.net.Output(l.step[:], floats.SubTo(l.change, l.ago(0), l.ago(1)))
	floats.AddScaledTo(l.prediction[:], l.step[:], 1-filter.Approach(dt, handOver), l.prediction[:])
}
