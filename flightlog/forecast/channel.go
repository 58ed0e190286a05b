package forecast

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// How far ahead each is predicted, s, which is about how long a vehicle takes
// to answer it; and the width of the window over which its truth is smoothed.
const (
	forceHorizon  = 0.15
	forceWindow   = 0.1
	momentHorizon = 0.05
	momentWindow  = 0.08
)

// channel predicts one vector, and holds each prediction until its truth is known.
type channel struct {
	window    float64 // s
	observers [learnerCount][3]observer
	tally     tally

	queue        [64]prediction // holds the longest horizon and half its window, at the shortest step
	first, count int
}

// prediction is what was known and predicted at one step.
type prediction struct {
	time, dt float64 // s
	residual flight.Axes
	guesses  [learnerCount][3]guess
}

func (c *channel) init(horizon, window float64) {
	c.window, c.tally = window, tally{horizon: horizon}
	for i := range c.observers {
		for axis := range 3 {
			c.observers[i][axis] = newObserver()
		}
	}
}

func (c *channel) at(i int) *prediction { return &c.queue[(c.first+i)%len(c.queue)] }

// interrupt drops the predictions whose truth will never come.
func (c *channel) interrupt() { c.count = 0 }

func (c *channel) add(s *step, residual r3.Vec, outlooks *[learnerCount]outlook) {
	if s.resumed {
		c.interrupt()
	}
	p := c.at(c.count)
	c.count++
	p.time, p.dt, p.residual = s.time, s.dt, flight.AxesOf(residual)
	for c.at(0).time+c.tally.horizon+c.window/2 <= s.time {
		c.settle()
	}
	for i, o := range outlooks {
		change, ahead := flight.AxesOf(o.change), flight.AxesOf(o.ahead)
		for axis, measured := range p.residual {
			p.guesses[i][axis] = c.observers[i][axis].predict(s.dt, measured, change[axis], ahead[axis])
		}
	}
}

// settle scores the oldest prediction, and learns from it. Its truth is the
// residual under a Hann window about its horizon, since one sample is mostly
// the sensor's noise. The window lies wholly after the prediction.
func (c *channel) settle() {
	p := c.at(0)
	var sum r3.Vec
	var total float64
	for i := 1; i < c.count; i++ {
		later := c.at(i)
		if offset := (later.time - later.dt/2 - p.time - c.tally.horizon) / c.window; math.Abs(offset) < 0.5 {
			cos := math.Cos(math.Pi * offset)
			sum, total = flight.AddScaled(sum, later.dt*cos*cos, later.residual.Vec()), total+later.dt*cos*cos
		}
	}
	truth := flight.AxesOf(r3.Scale(1/total, sum))
	var predicted [learnerCount]flight.Axes
	for i := range predicted {
		for axis := range 3 {
			predicted[i][axis] = p.guesses[i][axis].value
			c.observers[i][axis].learn(&p.guesses[i][axis], p.dt, truth[axis])
		}
	}
	c.tally.add(p, Point{Time: p.time, Disturbance: truth, Linear: predicted[linear], Learner: predicted[whole]})
	c.first, c.count = c.first+1, c.count-1
}
