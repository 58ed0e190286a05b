package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// Found returns the airframe changed to respond as the vehicle has been measured to,
// and whether it has been identified. Motion shows only ratios, so the mass stays
// as it was told, and so does the size unless the airframe was only a guess.
func (c *Controller) Found() (flight.Airframe, bool) {
	const (
		// An airframe file takes nothing beyond these.
		shortestLag  = 0.002 // s
		longestDelay = 0.5   // s
		mostThrottle = 0.95
	)
	estimates, throttle := &c.estimator.estimates, &c.estimator.throttle
	a, m, told := c.given, &estimates.Model, &estimates.Plant
	r := &a.Rotors
	a.Autopilot = a.Autopilot.OrDefault()
	r.MaxThrust = a.Mass * throttle.PerShare() / float64(r.Count)
	r.MinSpeed = min(r.MinSpeed, r.MaxSpeed*a.HoverSpeed()/3)
	slower := m.Lag / r.Lag()
	r.LagUp, r.LagDown = max(shortestLag, slower*r.LagUp), max(shortestLag, slower*r.LagDown)
	a.Loop.Delay = min(longestDelay, told.LinkDelay(m))
	if c.cfg.UnderAutopilot {
		a.Loop.HoverThrottle = min(mostThrottle, throttle.Collective(flight.Gravity))
	}

	a.DeriveLoops()
	plant, err := estimate.NewPlant(&a, c.cfg.Output, told.Period, a.Loop.Delay)
	if err != nil {
		return c.given, false
	}
	// How much more quickly than this airframe the vehicle turns.
	quicker := flight.AxesOf(plant.Reach.Divide(m.Gain.Times(told.Reach.Vec())))
	tilt := math.Sqrt(quicker[0] * quicker[1])
	a.Inertia = flight.Axes{a.Inertia[0] / quicker[0], a.Inertia[1] / quicker[1], a.Inertia[2] / tilt}
	r.YawArm *= quicker[2] / tilt
	if c.cfg.Untold {
		// A quicker vehicle is a smaller one.
		for i := range r.Count {
			r.Positions[i] = flight.AxesOf(r3.Scale(1/tilt, r.Positions[i].Vec()))
		}
		a.Inertia, r.YawArm = flight.AxesOf(r3.Scale(1/tilt, a.Inertia.Vec())), r.YawArm/tilt
	}
	r.Inertia = m.YawLead * r.YawArm * r.ThrustSlope(a.HoverSpeed()) / r.MaxSpeed
	a.DeriveLoops()
	if c.cfg.Untold {
		a.DeriveAero()
	}
	if a.Validate() != nil {
		return c.given, false
	}
	return a, estimates.Identified
}

// HoverThrust returns the thrust of a setpoint, N, on which the vehicle is estimated to hover.
func (c *Controller) HoverThrust() float64 {
	return c.estimator.fullThrust * flight.Gravity / c.estimator.throttle.PerShare()
}
