// Package gate is the one rule for how much of a prediction is fed forward. Each learner shows
// a [Gate] the changes that it predicted before it had trained on them, beside those that were measured.
package gate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Harmful is the [Gate.Explained] at which a prediction has no weight, whatever its record.
const Harmful = -0.5

const (
	memory          = 4.0   // s, of the mean squares
	correlationTime = 0.2   // s: changes closer than this tell little more than one does
	breakEven       = 0.5   // the slope at which a prediction leaves as much as it removes
	slopeDrift      = 0.005 // variance that the slope gains in a second
	priorPrecision  = 4.0   // 1/variance of the slope, before any evidence
	fullMargin      = 0.12  // of the slope over breakEven, from which a prediction is flown whole
	weightLag       = 0.2   // s: a weight that stepped would jolt the command
	outlier         = 3.0   // standard deviations, past which a miss counts for less
	impulse         = 5.0   // standard deviations, past which it is a knock that says nothing of the noise
)

// Gate estimates the slope of what was measured on what was predicted. It is 1 for a true
// model, however much else is unpredictable, and under a half for one that is worse
// than none. The estimate is a Kalman filter's, so it is quick when the evidence
// is plain, and does not flicker in vibration. The zero value gives no weight.
type Gate struct {
	margin    float64 // the slope less breakEven
	precision float64 // of the slope: 1/variance
	weight    float64

	measuredSquare, missSquare float64 // recent means
	age                        float64 // s
}

// Add takes a change and its prediction, dt seconds after the last.
func (g *Gate) Add(dt float64, measured, predicted r3.Vec) {
	miss := r3.Norm2(r3.Sub(measured, predicted))
	g.age = min(memory, g.age+dt)
	share := min(1, dt/g.age)
	if bound := impulse * impulse * (g.missSquare + g.measuredSquare + r3.Norm2(predicted)); bound > 0 && miss > bound {
		share *= bound / miss
	}
	g.measuredSquare += share * (r3.Norm2(measured) - g.measuredSquare)
	g.missSquare += share * (miss - g.missSquare)

	evidence := dt / correlationTime / (max(g.missSquare, miss/(outlier*outlier)) + 1e-9)
	g.precision = max(priorPrecision, g.precision/(1+g.precision*slopeDrift*dt)) + evidence*r3.Norm2(predicted)
	g.margin += evidence * r3.Dot(predicted, flight.AddScaled(measured, -breakEven-g.margin, predicted)) / g.precision
	// A long good record does not excuse a model that is plainly doing harm now.
	goal := min(g.margin/fullMargin, 2*(1-g.Explained()/Harmful))
	g.weight += filter.Approach(dt, weightLag) * (flight.Clamp(goal, 0, 1) - g.weight)
}

// Close drops the record, and lets the weight fall for dt seconds. Only new evidence raises it again.
func (g *Gate) Close(dt float64) {
	*g = Gate{weight: max(0, g.weight-dt/weightLag)}
}

// Weight returns the share of the prediction to feed forward, 0 to 1.
func (g *Gate) Weight() float64 { return g.weight }

// Explained returns the share of the recent mean square that the prediction removes. Below 0 it is worse than none.
func (g *Gate) Explained() float64 {
	if g.measuredSquare == 0 {
		return 0
	}
	return 1 - g.missSquare/g.measuredSquare
}
