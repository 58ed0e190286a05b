package adaptive

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// positionDesign sets the position loop. To it the vehicle is a double integrator
// behind one lag, so a velocity gain that is a fixed share of that lag's inverse keeps
// a fixed phase margin. All that is left to choose is how fast the lean may move.
type positionDesign struct {
	leanShare, activity, velocityShare, positionShare float64

	lean      float64         // rad/s; 0 until the attitude loop has been designed
	miss      float64         // m²: the error's mean square
	gusts     filter.BandPass // of the force
	push      float64         // (m/s²)²: their mean square, and that of the reference's acceleration
	stiffness float64         // 1/s², as last designed
	earned    float64         // share of the design that is in use, and not the first gains
}

// schedule takes the attitude loop's bandwidth, rad/s, which is 0 until that is designed.
func (d *positionDesign) schedule(s *law.Situation, survey *estimate.Survey, attitude, caution float64, gains *law.Gains) {
	const (
		settling    = 1     // s
		slowestLean = 4     // rad/s: any vehicle that flies can lean this fast
		calmLean    = 5     // rad/s: it gives about the gains of PX4's own loop
		leverGain   = 1     // the most that the loop through a misplaced accelerometer may have
		leverError  = 0.1   // of a known arm, since the gyro and the accelerometer are not sampled together
		closeEnough = 0.005 // m
		straying    = 4     // s over which an error lasts, and the position strays
		sunk        = 0.3   // m
		backingOff  = 0.25  // of the lean's bandwidth in a second
		slewShare   = 0.1
		usualPush   = 0.1 // m/s², until it has been measured
	)
	d.restrain(survey, gains)
	if attitude == 0 || s.Setpoint.Hold != flight.HoldPosition {
		return
	}
	if d.lean == 0 {
		d.lean, d.miss, d.push = gains.Lean, 100*closeEnough*closeEnough, usualPush*usualPush
		d.stiffness = gains.Position[0]
		d.gusts.Rest(s.ForceEstimate)
	}
	// A lean of 1/g for each m/s² swings the accelerometer by arm·ω²/g of that.
	arm := 2*survey.LeverDoubt + leverError*math.Abs(survey.Lever.Z)
	fastest := min(d.leanShare*attitude*(1-caution), math.Sqrt(leverGain*flight.Gravity/arm))

	// The motors' activity grows with about the cube of the bandwidth.
	plant := &survey.Plant
	budget := min(d.activity, slewShare*survey.SlewRate()) * min(plant.Reach[0], plant.Reach[1])
	spare := math.Log(budget*budget/(survey.LeanActivity+1e-9)) / 6
	// Nor is it worth leaning faster than it takes to hold the position as well as it can be known.
	spare = min(spare, math.Log((d.curable(s)+1e-12)/(closeEnough*closeEnough+straying*survey.Wander*survey.Wander))/6)
	// A vehicle that sinks with its motors at their limit has none of their range to spare.
	// Nor is there any while the lean is held back, though that keeps the activity low.
	switch {
	case s.Saturated && s.PositionError.Z > sunk:
		spare = -1
	case s.Saturated:
		spare = min(spare, -backingOff)
	}
	d.lean *= 1 + filter.Approach(s.Step, settling)*flight.Clamp(spare, -0.5, 0.5)
	d.lean = max(slowestLean, min(max(d.lean, calmLean), fastest))

	velocity := d.velocityShare * (1 - caution) / loopLag(survey, d.lean)
	d.stiffness = d.positionShare * velocity * velocity
	d.earned += filter.Approach(s.Step, settling/2) * (1 - d.earned)
	gains.Lean += d.earned * (d.lean - gains.Lean)
	for axis := range 2 {
		gains.Velocity[axis] += d.earned * (velocity - gains.Velocity[axis])
		gains.Position[axis] += d.earned * (d.stiffness - gains.Position[axis])
	}
}

// curable returns the mean square of the error that a faster loop would lessen, m². That is no more
// than the gusts and the reference can cause. In still air the rest is the estimator's, and not worth chasing.
func (d *positionDesign) curable(s *law.Situation) float64 {
	const (
		memory    = 1.5    // s
		low, high = 0.5, 3 // rad/s: the gusts that move a vehicle
		unplanned = 0.2    // of the reference's acceleration
	)
	band, share := filter.NewBand(s.Step, low, high), filter.Approach(s.Step, memory)
	push := r3.Norm2(flight.Horizontal(d.gusts.Pass(&band, s.ForceEstimate))) + unplanned*unplanned*r3.Norm2(s.Setpoint.Accel)
	d.push += share * (push - d.push)
	d.miss += share * (r3.Norm2(flight.Horizontal(s.PositionError)) - d.miss)
	return min(d.miss, d.push/(d.stiffness*d.stiffness))
}

// loopLag returns the position loop's, s. While the position's age is in doubt, so much more may be in it.
func loopLag(survey *estimate.Survey, lean float64) float64 {
	return (2*law.LeanDamping+1.0/law.LeanRolloff)/lean + survey.Model.Delay + survey.Plant.Period/2 + 2*survey.AgeDoubt
}

// restrain holds the first gains to the margin of the designed ones.
func (d *positionDesign) restrain(survey *estimate.Survey, gains *law.Gains) {
	pace := min(1, d.velocityShare/loopLag(survey, gains.Lean)/gains.Velocity[0])
	for axis := range 2 {
		gains.Velocity[axis] *= pace
		gains.Position[axis] *= pace * pace
	}
}
