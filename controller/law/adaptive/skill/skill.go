// Package skill is the one rule for how much of a prediction is flown. Each learner shows
// a [Judge] changes that it foresaw before it had learned from them, beside those that came.
package skill

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Harmful is the share foreseen at which a prediction has no weight, whatever its record.
const Harmful = -0.5

const (
	memory     = 4.0   // s, of the mean squares
	changeLife = 0.2   // s: changes closer than this tell little more than one does
	slopeDrift = 0.005 // of the square of the slope, a second
	slopePrior = 4.0   // 1/variance of the slope, before any evidence
	fullWeight = 0.12  // the slope less a half, from which a prediction is flown whole
	weightLag  = 0.2   // s
	outlier    = 3.0   // standard deviations, past which a miss counts for less
	blow       = 5.0   // standard deviations, past which it is a knock that says nothing of the noise
)

// Judge estimates the slope of what came on what was foreseen. It is 1 for a true
// model, however much else is unforeseeable, and under a half for one that is worse
// than none. The estimate is a Kalman filter's, so it is quick when the evidence
// is plain, and does not flicker in vibration. The zero value gives no weight.
type Judge struct {
	surplus   float64 // the slope less a half
	precision float64 // of the slope: 1/variance
	weight    float64

	cameSquare, missSquare float64 // recent means
	age                    float64 // s
}

// Add takes a change and its forecast, dt seconds after the last.
func (j *Judge) Add(dt float64, came, foreseen r3.Vec) {
	miss := r3.Sub(came, foreseen)
	j.age = min(memory, j.age+dt)
	share := min(1, dt/j.age)
	if reach := blow * blow * (j.missSquare + j.cameSquare + r3.Norm2(foreseen)); reach > 0 && r3.Norm2(miss) > reach {
		share *= reach / r3.Norm2(miss)
	}
	j.cameSquare += share * (r3.Norm2(came) - j.cameSquare)
	j.missSquare += share * (r3.Norm2(miss) - j.missSquare)

	evidence := dt / changeLife / (max(j.missSquare, r3.Norm2(miss)/(outlier*outlier)) + 1e-9)
	j.precision = max(slopePrior, j.precision/(1+j.precision*slopeDrift*dt)) + evidence*r3.Norm2(foreseen)
	j.surplus += evidence * r3.Dot(foreseen, flight.AddScaled(came, -0.5-j.surplus, foreseen)) / j.precision
	// A long good record does not excuse a model that is plainly doing harm now.
	earned := min(j.surplus/fullWeight, 2*(1-j.Foreseen()/Harmful))
	j.weight += filter.Approach(dt, weightLag) * (flight.Clamp(earned, 0, 1) - j.weight)
}

// Revoke drops the record, and lets the weight fall for dt seconds. It must then be earned afresh.
func (j *Judge) Revoke(dt float64) {
	*j = Judge{weight: max(0, j.weight-dt/weightLag)}
}

// Weight returns the share of the prediction to fly, 0 to 1.
func (j *Judge) Weight() float64 { return j.weight }

// Foreseen returns the share of the recent mean square that the prediction removes. Below 0 it is worse than none.
func (j *Judge) Foreseen() float64 {
	if j.cameSquare == 0 {
		return 0
	}
	return 1 - j.missSquare/j.cameSquare
}
