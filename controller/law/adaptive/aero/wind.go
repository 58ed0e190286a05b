package aero

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Wind is an estimate of the air's velocity.
type Wind struct {
	Velocity r3.Vec      // m/s, world, gusts included
	Variance flight.Axes // (m/s)², of each axis
	// Valid is false until flight has shown the drag, among jets, and without a velocity over the ground.
	// A hover cannot show it: there a strong wind on a sleek vehicle feels like a breeze on a bluff one.
	Valid bool
}

// Wind returns the wind.
func (l *Learner) Wind() Wind {
	if l.noVelocity || l.flown == 0 {
		return Wind{}
	}
	k := &l.force
	dragError := l.dragCheck.relativeError(l.Drag())
	w := Wind{Velocity: k.wind(), Valid: dragError < knownDrag}
	// The force is what is measured, so an error in the drag is a like share of the airspeed.
	airspeed := flight.AxesOf(r3.Sub(w.Velocity, l.smooth.Velocity))
	for axis := range 3 {
		gust := k.Row(gustState + axis)
		w.Variance[axis] = gust[gustState+axis] + (dragError*dragError+dragBend*dragBend)*airspeed[axis]*airspeed[axis]
		if axis < 2 {
			w.Variance[axis] += 2*gust[windState+axis] + k.Row(windState + axis)[windState+axis]
		}
	}
	return w
}

// dragCheck measures the drag a second way: the slope of the level force on the velocity over the
// ground, both less their recent means. It is noisier than the filter, but needs no wind and has no prior.
// The filter's prior is a fifth of a bluff vehicle's drag, and its own variance does not show such a miss.
type dragCheck struct {
	velocity, force r3.Vec  // m/s and m/s², world
	fit             dragFit // of integrals over time, which fade
}

func (c *dragCheck) add(dt float64, now, last *frame) {
	keep := 1 - filter.Approach(dt, motionMemory)
	pushed := r3.Sub(now.Attitude.ToWorld(flight.Horizontal(now.Force)), last.Attitude.ToWorld(flight.Horizontal(last.Force)))
	// A tilt takes its cosine from the edgewise airspeed, and again from the force's level part, on one axis of two.
	upright := now.Attitude.Down().Z
	pushed = r3.Scale(2/(1+upright*upright), pushed)
	c.velocity = flight.AddScaled(flight.Horizontal(r3.Sub(now.Velocity, last.Velocity)), keep, c.velocity)
	c.force = flight.AddScaled(flight.Horizontal(pushed), keep, c.force)
	// In a hover the vehicle moves only because a gust pushed, which says nothing of the drag.
	if r3.Norm2(c.velocity) < briskChange*briskChange {
		return
	}
	c.fit.add(1-dt/dragCheckMemory, dt, c.velocity, c.force)
}

// relativeError returns by how much an estimate of the drag, 1/s, may be wrong, over its size.
func (c *dragCheck) relativeError(estimate float64) float64 {
	const most = 4 // about the ratio of a bluff vehicle's drag to a sleek one's
	if c.fit.speedSquare < knownTravel {
		return most
	}
	// As if the travel had been at 1 m/s RMS, and each second of it one sample on each of two axes.
	slope, variance := c.fit.drag(), c.fit.unexplained()/(2*c.fit.speedSquare*c.fit.speedSquare)
	return min(most, math.Sqrt(variance+(slope-estimate)*(slope-estimate))/max(leastDrag, min(slope, estimate)))
}

// Drag returns the deceleration that edgewise air gives in a hover, over the airspeed, 1/s.
func (l *Learner) Drag() float64 { return l.model.force[drag] }
