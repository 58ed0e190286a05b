package adaptive

import (
	"math"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
)

// goal is what a design must meet, and what it trades.
type goal struct {
	// peak bounds the sensitivity and its complement, for every plant within a
	// standard deviation of the model. At 2 the gain may double or halve, or the phase slip by 29°.
	peak float64
	// price is the share of its error that a loop gives up to save a like share of the motors' activity.
	price float64
	// free, 1/s, is an RMS rate of the motors' commands that is too small to be worth saving.
	free float64
}

// attitudeDesign keeps one axis's gains at the best that the estimates allow.
type attitudeDesign struct {
	axis  int
	loop  loop
	gains parameters // as designed
	valid bool       // gains hold the model stable

	model     estimate.Model // that the loop was last worked out for
	flapping  float64
	damping   float64 // Levenberg and Marquardt's
	steps     int     // since the model last changed
	bandwidth float64 // rad/s: up to which the closed loop follows its target; 0 with no design

	// The activity that was measured and that was predicted, averaged alike.
	measured, predicted float64

	applied  law.AxisGains
	designed law.AxisGains // gains, spared the exponentials at each tick
	normal   normalEquations
}

func newAttitudeDesign(axis int, g goal, period float64) attitudeDesign {
	return attitudeDesign{axis: axis, loop: newLoop(g, period), damping: 1}
}

// unsettled reports whether the design may still be far from its best.
func (d *attitudeDesign) unsettled() bool {
	const enough = 40
	return d.steps < enough
}

// work takes one turn: it takes in a new model, or else improves the gains by a step.
func (d *attitudeDesign) work(estimates *estimate.Estimates, first *law.AxisGains) {
	const flappingSlip = 0.2 // a change of the flapping, over itself, that is worth a new model
	// A probe that ended on a vague model still tells more than none, and the design allows for its uncertainty.
	const vague = 0.45
	if !estimates.Identified && (estimates.Probing || estimates.StdDev > vague) {
		d.valid, d.bandwidth, d.steps = false, 0, 0
		return
	}
	if changed := estimates.Model != d.model || math.Abs(estimates.Flapping-d.flapping) > flappingSlip*(d.flapping+10); changed && d.steps%4 == 0 {
		d.model, d.flapping, d.steps = estimates.Model, estimates.Flapping, 1
		d.loop.setPlant(estimates, d.axis)
		return
	}
	d.steps++
	if !d.valid {
		d.gains = d.loop.bounded(parametersOf(first))
	}
	d.loop.setDisturbance(estimates, d.axis, d.measured/d.predicted)
	d.step(estimates.Probing)
	d.designed = d.gains.gains()
}

// step moves the gains by Levenberg and Marquardt's method. It accepts only stable loops.
func (d *attitudeDesign) step(probing bool) {
	const (
		retreat  = 0.75 // the factor on an unstable loop's bandwidth
		retreats = 3    // in one turn
	)
	normal := &d.normal
	*normal = normalEquations{}
	now := d.loop.evaluate(&d.gains, normal)
	for range retreats {
		if now.stable {
			break
		}
		d.gains, *normal = parametersOf(new(d.gains.gains().Slowed(retreat))), normalEquations{}
		now = d.loop.evaluate(&d.gains, normal)
	}
	d.valid = now.stable
	if !d.valid {
		d.bandwidth = 0
		return
	}
	if !probing {
		d.loop.activity = now.activity
	}
	d.bandwidth, d.loop.miss = now.bandwidth, now.miss

	const (
		leastDamping = 0.02 // of the step: at less it would leap
		mostDamping  = 1e3  // at more it would never recover
	)
	tried := d.loop.bounded(normal.solve(&d.gains, d.damping))
	if next := d.loop.evaluate(&tried, nil); next.stable && next.cost < now.cost {
		d.gains, d.damping = tried, max(leastDamping, d.damping/2)
	} else {
		d.damping = min(mostDamping, d.damping*3)
	}
}

// follow returns the gains to fly: the first ones, and gradually the designed ones.
func (d *attitudeDesign) follow(dt float64, estimates *estimate.Estimates, first *law.AxisGains) law.AxisGains {
	const (
		easing = 0.15 // s in which a design takes effect
		memory = 3    // s, of the activity
	)
	goal := first
	if d.valid {
		goal = &d.designed
	}
	if d.designed.Attitude == 0 {
		// The first gains follow what is being found of the vehicle, and an agile one cannot wait for them.
		d.applied = *first
	}
	d.applied = d.applied.Toward(goal, filter.Approach(dt, easing))

	// The spectrum is coarse, and the model misses some paths of noise, so the activity is calibrated in flight.
	if d.valid && !estimates.Probing && d.loop.activity > 0 {
		share := filter.Approach(dt, memory)
		d.measured += share * (estimates.Activity[d.axis] - d.measured)
		d.predicted += share * (d.loop.activity - d.predicted)
	}
	return d.applied
}
