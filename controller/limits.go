package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// hold answers a tick that has no usable sample.
func (c *Controller) hold(state *flight.State) (flight.Command, flight.Status) {
	c.rejected = max(c.rejected+c.cfg.Period, state.Overdue)
	if state.Authority != flight.Ours {
		c.supervisor.obeyed(false)
	}
	if c.rejected > c.cfg.Limits.Silence {
		why := flight.BadSensors
		if state.Check() == nil {
			why = flight.StaleData
		}
		c.giveUp(why)
	}
	c.status.Rejected, c.status.Learning = true, false
	c.status.Supervision, c.status.Reason = c.supervisor.state, c.supervisor.reason
	return c.command, c.status
}

// enforceLimits gives the vehicle up if the sample is beyond a limit.
func (c *Controller) enforceLimits() {
	state, sp, limits := &c.situation.State, &c.situation.Setpoint, &c.cfg.Limits
	if state.Authority != flight.Ours || !c.hasOrigin {
		c.origin, c.hasOrigin = state.Position, state.Valid.Has(flight.HasPosition|flight.HasHeight)
	}
	if !limits.HandBack {
		return
	}
	var needs flight.Signals
	switch sp.Hold {
	case flight.HoldHeight:
		needs = flight.HasHeight | flight.HasClimbRate
	case flight.HoldStation, flight.HoldPosition:
		needs = flight.HasNavigation
	}
	switch {
	case !state.Valid.Has(needs):
		c.giveUp(flight.InvalidPosition)
	case limits.Tilt > 0 && !sp.Aerobatic && state.Attitude.Tilt() > limits.Tilt:
		c.giveUp(flight.TiltLimit)
	case limits.Distance > 0 && state.Valid.Has(flight.HasPosition|flight.HasHeight) && flight.Length(r3.Sub(state.Position, c.origin)) > limits.Distance:
		c.giveUp(flight.DistanceLimit)
	case limits.Stray > 0 && sp.Hold == flight.HoldPosition && flight.Length(c.situation.PositionError) > limits.Stray:
		c.giveUp(flight.Strayed)
	case c.supervisor.oscillated > giveUpTime || c.supervisor.state == flight.Baseline && c.harm.tiltError > uncontrolledTilt*uncontrolledTilt:
		c.giveUp(flight.Unstable)
	}
}

// giveUp asks for a hand-back, if there is an autopilot to hand back to.
func (c *Controller) giveUp(why flight.Reason) {
	if c.cfg.Limits.HandBack {
		c.supervisor.fire(exceeded, why)
	}
}
