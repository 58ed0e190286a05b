package controller

import (
	"github.com/flightctl/flightctl/flight"
)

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

// express turns the baseline's command into the one that is sent.
func (c *Controller) express(cmd flight.Command, t *target) flight.Command {
	switch {
	case c.cfg.Output == flight.AttitudeTarget || c.cfg.Output == flight.PositionTarget:
		cmd.Target = flight.Target{Hold: flight.HoldAttitude, Attitude: t.attitude, YawRate: t.attitude.ToWorld(t.rate).Z}
	case c.policy != nil:
		cmd = c.blendPolicy(cmd)
		c.actuators.take(cmd)
	case c.cfg.Output == flight.Torque && c.cfg.UnderAutopilot:
		cmd.Throttle = min(1, c.actuators.throttle.Collective(cmd.Thrust/c.cfg.Airframe.Mass))
	}
	return cmd
}

// blendPolicy gives a law that replaces the baseline its share of the command.
func (c *Controller) blendPolicy(cmd flight.Command) flight.Command {
	asked, ok := c.policy.Command(c.show())
	if !ok || !flight.Finite(asked.Rate) || !inRange(-1e9, 1e9, asked.Throttle) || !inRange(-1e9, 1e9, asked.Motors[:]...) {
		return cmd
	}
	share, frame := c.situation.Share, &c.cfg.Airframe
	if c.cfg.Output != flight.Torque {
		cmd.Rate = flight.Toward(cmd.Rate, maxRate.Clamp(asked.Rate), share)
		cmd.Throttle += share * (flight.Clamp(asked.Throttle, 0, 1) - cmd.Throttle)
		cmd.Thrust = frame.Mass * c.actuators.throttle.Thrust(cmd.Throttle)
		return cmd
	}
	var thrusts [flight.MaxRotors]float64
	for i := range frame.Rotors.Count {
		cmd.Motors[i] += share * (flight.Clamp(asked.Motors[i], frame.Rotors.MinSpeed/frame.Rotors.MaxSpeed, 1) - cmd.Motors[i])
		thrusts[i] = frame.Rotors.Thrust(cmd.Motors[i])
	}
	cmd.Thrust, cmd.Torque = frame.Rotors.Wrench(thrusts)
	return cmd
}
