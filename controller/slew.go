package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// slewGuard slows every loop while the motors' commands move nearly as fast as a slew limit lets them.
//
// A limit that is met adds lag that grows with the size of a swing, so a loop that is
// sound for small motions can be thrown into an oscillation that feeds itself. No fit
// to small motions can see that coming, and once it has begun it is too late.
type slewGuard struct {
	started bool
	input   filter.SmoothedVec // rad/s², body
	thrust  filter.Smoothed    // the collective
	used    float64            // the share of the limit that is in use

	// 1 less the bandwidth factor of every loop, and of the height's. Motors that all move as fast as
	// they may give no torque, so the collective gets only a small share of the limit.
	slowed, slowedHeight float64
	// The share of a commanded attitude's motion that is not fed forward, since the motors cannot give it.
	trailed float64
}

// observe takes the input that reached the motors, the collective from 0 to 1, and the thrust over the weight.
func (g *slewGuard) observe(dt float64, estimates *estimate.Estimates, input r3.Vec, collective, load float64, aerobatic bool) {
	const (
		noise          = 50   // rad/s: what is faster is cut off evenly, and costs little
		free           = 0.65 // of the limit
		freeCollective = 0.27 // of it, for the collective
		release        = 1.2  // s: a soft loop is at the mercy of the gusts
		heightRelease  = 3    // s
		leastLoad      = 0.25
		met            = 0.97 // of a limit that is known
		followAttack   = 0.1  // s
		followRelease  = 10   // s: longer than a pilot's swings
	)
	if !g.started {
		g.started, g.thrust.Value = true, collective
		g.input.Rest(input)
	}
	smooth := filter.NewSecondOrder(dt, noise, filter.Butterworth)
	g.input.Follow(smooth, input)
	g.thrust.Follow(smooth, collective)
	plant := &estimates.Plant
	shares := plant.Reach.Divide(g.input.Rate())
	// A slow rotor must change its speed by more for the same torque.
	g.used = (math.Abs(shares.X) + math.Abs(shares.Y)) / math.Sqrt(flight.Clamp(load, leastLoad, 1))
	if plant.Slew > 0 {
		// Against a limit that is only assumed, a brisk turn or climb is no reason to slow down.
		g.used += math.Abs(shares.Z) + math.Abs(g.thrust.Rate)
	}
	g.used *= estimates.Slew
	over, collectiveOver := g.used-free, math.Abs(g.thrust.Rate)*estimates.Slew-freeCollective
	if aerobatic {
		over, collectiveOver = 0, 0
	}
	g.slowed = slowing(dt, g.slowed, over, release)
	g.trailed *= 1 - filter.Approach(dt, followRelease)
	if plant.Slew > 0 && !aerobatic {
		g.trailed = min(1, g.trailed+dt/followAttack*max(0, g.used-met))
	}
	g.slowedHeight = slowing(dt, g.slowedHeight, collectiveOver, heightRelease)
}

// slowing returns the next share by which a loop is slowed, if it uses too much of the limit by over.
func slowing(dt, slowed, over, release float64) float64 {
	const (
		attack     = 0.17 // s in which the bandwidth would fall to nothing, at one whole limit too much
		negligible = 1e-3 // of a slowing, which then ends
		most       = 0.6  // that a loop is slowed by
	)
	if over <= 0 && slowed < negligible {
		return 0
	}
	return min(most, slowed*(1-filter.Approach(dt, release))+dt/attack*max(0, over))
}

// limitFeedForward takes out of a target the motion that has proved too quick for the motors.
// The vehicle then trails it, as it would under PX4, and does not tumble after it.
func (g *slewGuard) limitFeedForward(t *cascade.Target) {
	if share := 1 - g.trailed; share < 1 {
		t.Rate, t.Accel, t.Jerk = r3.Scale(share, t.Rate), r3.Scale(share, t.Accel), r3.Scale(share, t.Jerk)
	}
}

func (g *slewGuard) bandwidth() float64       { return 1 - g.slowed }
func (g *slewGuard) heightBandwidth() float64 { return 1 - g.slowedHeight }

// reversible cuts an input in roll and pitch, rad/s², to what a slew limit can take back in time. Motors that
// spin up at their limit give no torque, so the error has grown large by the time that they do.
func reversible(input r3.Vec, plant *estimate.Plant) r3.Vec {
	const most = 0.12 // of the motors' range: twice what a strong wind asks for
	return r3.Add(flight.Shorten(flight.Horizontal(input), most*min(plant.Reach[0], plant.Reach[1])), r3.Vec{Z: input.Z})
}
