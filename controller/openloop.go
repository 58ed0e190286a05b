package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/flight"
)

// grounded reports whether the loop must stay open: the setpoint asks for no
// thrust, or an autopilot's vehicle has yet to lift off.
func (c *Controller) grounded() bool {
	sp := &c.situation.Setpoint
	noThrust := sp.Hold == flight.Idle || sp.Hold == flight.HoldAttitude && sp.Thrust == 0
	return !c.land.airborne() && (noThrust || c.cfg.UnderAutopilot)
}

// idle asks for no rotation on the ground, however the vehicle stands.
func (c *Controller) idle() flight.Command {
	s, throttle := &c.situation, 0.0
	if c.cfg.UnderAutopilot && s.Setpoint.Hold != flight.Idle {
		throttle = c.land.liftOff(s.Step, &s.State, &s.Setpoint)
	}
	return c.openLoop(throttle)
}

// mirror returns a command that would change nothing, since PX4 wants setpoints
// before it hands the vehicle over, and obeys the last of them when it does.
func (c *Controller) mirror() flight.Command {
	s, throttle := &c.situation.State, 0.0
	switch {
	case !c.land.airborne():
	case s.Valid.Has(flight.HasThrottle):
		throttle = s.Throttle
	default:
		throttle = min(1, c.estimator.throttle.Collective(flight.Gravity))
	}
	cmd := c.openLoop(throttle)
	if !c.cfg.UnderAutopilot {
		return flight.Command{}
	}
	return cmd
}

// delegates reports whether the autopilot's own position loop flies this tick.
func (c *Controller) delegates() bool {
	return c.cfg.Output == flight.PositionTarget && c.situation.Setpoint.Hold == flight.HoldPosition
}

// delegate passes the setpoint on, and watches the autopilot fly it.
func (c *Controller) delegate() flight.Command {
	sp, cmd := &c.situation.Setpoint, c.mirror()
	cmd.Target = flight.Target{Hold: flight.HoldPosition, Position: sp.Position, Velocity: sp.Velocity, Accel: sp.Accel, Yaw: sp.Yaw, YawRate: sp.YawRate}
	return cmd
}

// openLoop returns a throttle with no rotation, and sets the loops to take over from it.
func (c *Controller) openLoop(throttle float64) flight.Command {
	s := &c.situation
	thrust := c.estimator.throttle.Thrust(throttle)
	cmd := flight.Command{Throttle: throttle, Thrust: thrust * c.cfg.Airframe.Mass}
	if c.cfg.Output == flight.Torque && throttle > 0 {
		cmd = c.output.allocate(thrust, r3.Vec{}, false)
		cmd.Throttle = throttle
	}
	c.estimator.rest(s.State.Rate, throttle)
	c.attitude, c.output.saturated, c.gains.errors = cascade.Attitude{}, [3]bool{}, errorEnvelope{}
	c.yield.restart()
	c.yield.force, c.foreseen = s.ForceLimit.Clamp(s.ForceEstimate), r3.Vec{}
	c.target = cascade.Target{Attitude: s.Attitude, Rate: s.Rate, Thrust: thrust}
	c.held, c.flying, s.Saturated = flight.Idle, false, false
	return cmd
}
