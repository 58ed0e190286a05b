package forecast

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
)

// The learners.
const (
	whole = iota
	linear
	learnerCount
)

// What is predicted.
const (
	forceChannel = iota
	momentChannel
	channelCount
)

// The trends of the body rate and the thrust.
const (
	trendBandwidth = 50  // rad/s
	trendShare     = 0.5 // that lasts, on average, up to a horizon
)

// forecaster makes each step's predictions, and scores them once their time has come.
type forecaster struct {
	learners [learnerCount]*aero.Learner
	places   [learnerCount]locality
	last     [learnerCount]aero.Condition // at the last step
	channels [channelCount]channel
	steps    int

	rate   filter.SmoothedVec // rad/s, body
	thrust filter.Smoothed    // m/s²
}

func newForecaster(o *Options) (f *forecaster, err error) {
	f = &forecaster{}
	for i, weights := range [learnerCount]*aero.Weights{whole: o.Weights.Learner, linear: o.Weights.Linear} {
		if f.learners[i], err = aero.New(aero.Config{Weights: weights}); err != nil {
			return nil, err
		}
		if f.places[i], err = newLocality(o, i == linear); err != nil {
			return nil, err
		}
	}
	f.channels[forceChannel].init(forceHorizon, forceWindow)
	f.channels[momentChannel].init(momentHorizon, momentWindow)
	return f, nil
}

func (f *forecaster) step(s *step) {
	f.steps++
	if s.resumed {
		f.rate.Rest(s.Rate)
		f.thrust = filter.Smoothed{Value: s.Thrust}
	}
	trend := filter.NewSecondOrder(s.dt, trendBandwidth, 0.7)
	f.rate.Follow(trend, s.Rate)
	f.thrust.Follow(trend, s.Thrust)

	var force, moment [learnerCount]outlook
	for i := range f.learners {
		force[i], moment[i] = f.learn(i, s)
	}
	f.channels[momentChannel].add(s, s.Moment, &moment)
	if s.NoForce {
		f.channels[forceChannel].interrupt()
	} else {
		f.channels[forceChannel].add(s, s.Force, &force)
	}
}

// outlook is what a learner makes of the force or the moment at one step. As in
// flight, it is the changes that motion causes, each times its feed-forward weight.
type outlook struct {
	change r3.Vec // since the last step
	ahead  r3.Vec // from now to the horizon
}

func (f *forecaster) learn(i int, s *step) (force, moment outlook) {
	l := f.learners[i]
	if s.resumed {
		l.Interrupt()
	}
	l.Learn(s.dt, f.places[i].leaves(s))
	present := l.Ahead(0, s.Rate) // it has a velocity even if the log has none
	present.Thrust = s.Thrust
	if s.resumed {
		f.last[i] = present
	}
	now, last := l.Predict(present), l.Predict(f.last[i])
	forceWeights, momentWeights := l.FeedForwardWeights()
	f.last[i] = present

	ahead := l.Predict(f.ahead(l, s, forceHorizon))
	force = outlook{forceWeights.Times(r3.Sub(now.Force, last.Force)), forceWeights.Times(r3.Sub(ahead.Force, now.Force))}

	ahead = l.Predict(f.ahead(l, s, momentHorizon))
	moment = outlook{momentWeights.Times(r3.Sub(now.Moment, last.Moment)), momentWeights.Times(r3.Sub(ahead.Moment, now.Moment))}
	f.places[i].add(s, &force, &moment)
	return force, moment
}

// ahead carries the motion on to the horizon. A law has its reference for that,
// but a log's setpoints are the autopilot's feedback and come without derivatives.
func (f *forecaster) ahead(l *aero.Learner, s *step, horizon float64) aero.Condition {
	c := l.Ahead(horizon, flight.AddScaled(s.Rate, trendShare*horizon/2, f.rate.Rate()))
	c.Thrust = max(0, s.Thrust+trendShare*horizon*f.thrust.Rate)
	return c
}
