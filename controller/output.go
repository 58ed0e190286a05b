package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/allocation"
	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// aerobaticRate bounds a body-rate command in a flip, rad/s, in place of the autopilot's limits.
var aerobaticRate = flight.Axes{25, 25, 3.5}

// output turns an angular acceleration and a thrust into the command that the vehicle takes.
type output struct {
	kind           flight.Output
	underAutopilot bool
	airframe       flight.Airframe
	allocator      allocation.Allocator
	estimator      *estimator

	short float64 // share of the last moments in which the vehicle sank at full thrust

	// Of the last command.
	saturated [3]bool // the demand about that axis was cut
	limited   bool    // thrust, roll or pitch fell short
}

func newOutput(cfg *Config, s *estimator) (output, error) {
	allocator, err := allocation.New(cfg.Airframe.Rotors)
	return output{kind: cfg.Output, underAutopilot: cfg.UnderAutopilot, airframe: cfg.Airframe, allocator: allocator, estimator: s}, err
}

// correctionLimits leave the baseline part of the vehicle's authority, whatever a law asks for.
func (o *output) correctionLimits() (moment, force flight.Axes) {
	const share = 0.6
	a := &o.airframe
	moment = flight.AxesOf(r3.Scale(share, a.Inertia.Divide(o.allocator.Authority(a.Weight()).Vec())))
	return moment, flight.Axes{flight.Gravity, flight.Gravity, share * flight.Gravity}
}

// mostThrust returns the most thrust over the mass, m/s², that the position loop may ask for.
func (o *output) mostThrust() float64 {
	const (
		usable = 0.92                  // of the motors' thrust, which leaves them room for a torque. An autopilot makes its own room
		least  = 1.02 * flight.Gravity // m/s²: a vehicle that flies has more than its weight, whatever has been estimated
	)
	t, most := &o.estimator.throttle, usable
	if o.kind != flight.Torque {
		most = t.ShareOf(o.airframe.Autopilot.MaxThrottle)
	}
	return max(least, t.PerShare()*most)
}

// specific returns a setpoint's thrust, N, over the mass. Without an autopilot the motors give just those newtons.
func (o *output) specific(thrust float64) float64 {
	if o.underAutopilot {
		return thrust / o.airframe.Mass
	}
	return thrust / o.airframe.Rotors.FullThrust() * o.estimator.throttle.PerShare()
}

// thrustAfter returns the thrust over the mass, m/s², if a command's collective rises by a step.
func (o *output) thrustAfter(cmd *flight.Command, rise float64) float64 {
	t, collective := &o.estimator.throttle, cmd.Throttle
	if o.kind == flight.Torque {
		collective = t.Collective(o.specific(cmd.Thrust))
	}
	return t.Thrust(collective + rise)
}

func (o *output) allocate(thrust float64, input r3.Vec, airborne bool) flight.Command {
	a := &o.airframe
	torque := a.Inertia.Times(input)
	cmd, limited := o.allocator.Allocate(thrust/o.estimator.throttle.PerShare()*a.Rotors.FullThrust(), torque, airborne)
	const rounding = 1e-9 // N·m
	o.limited = limited
	for axis, short := range flight.AxesOf(r3.Sub(torque, cmd.Torque)) {
		o.saturated[axis] = math.Abs(short) > rounding
	}
	return cmd
}

// command takes a thrust over the mass, m/s².
func (o *output) command(s *Situation, d *cascade.Demand, thrust float64, airborne bool) flight.Command {
	if o.kind == flight.Torque {
		return o.allocate(thrust, d.Accel, airborne)
	}
	px4, t, plant := &o.airframe.Autopilot, &o.estimator.throttle, &o.estimator.estimates.Plant
	limit := px4.RateLimit
	if s.Setpoint.Aerobatic {
		limit = aerobaticRate
	}
	d.Accel.Z = o.spareThrust(s, d.Accel.Z, thrust)
	rate := r3.Add(d.Rate, plant.RateLoop.P.Divide(d.Accel))
	collective := t.Collective(thrust)
	cmd := flight.Command{Rate: limit.Clamp(rate), Throttle: min(px4.MaxThrottle, collective)}
	if s.Setpoint.Hold != flight.HoldAttitude && airborne {
		// Without airmode the autopilot has no torque below this.
		cmd.Throttle = max(cmd.Throttle, min(px4.MinThrottle, t.Collective(flight.Gravity/2)))
	}
	cmd.Thrust = o.airframe.Mass * t.Thrust(cmd.Throttle)

	// The autopilot does not say when its motors saturate, but our model of its loop does.
	const overAuthority = 1.5 // its mixer finds some more room by moving the collective
	inner := flight.AxesOf(o.estimator.actuators.Input)
	for axis, cut := range flight.AxesOf(r3.Sub(rate, cmd.Rate)) {
		o.saturated[axis] = cut != 0 || math.Abs(inner[axis]) > overAuthority*plant.Authority[axis]
	}
	o.limited = collective > px4.MaxThrottle || cmd.Rate.X != rate.X || cmd.Rate.Y != rate.Y
	return cmd
}

// spareThrust cuts a demand in yaw, rad/s², while the thrust is short. PX4's allocator would reduce the collective to make room for it.
func (o *output) spareThrust(s *Situation, yaw, thrust float64) float64 {
	const (
		memory = 0.5  // s
		least  = 0.04 // the share of yaw's authority that is always left
	)
	short := 0.0
	if thrust >= o.mostThrust() && s.PositionError.Z > 0 {
		short = 1
	}
	o.short += filter.Approach(s.Step, memory) * (short - o.short)
	if o.short < least {
		return yaw
	}
	most := least * o.estimator.estimates.Plant.Authority[2] / o.short
	return flight.Clamp(yaw, -most, most)
}

// express turns the baseline's command into the one that is sent.
func (c *Controller) express(cmd flight.Command, t *cascade.Target) flight.Command {
	switch {
	case c.cfg.Output == flight.AttitudeTarget || c.cfg.Output == flight.PositionTarget:
		cmd.Target = flight.Target{Hold: flight.HoldAttitude, Attitude: t.Attitude, YawRate: t.Attitude.ToWorld(t.Rate).Z}
	case c.law.policy != nil:
		cmd = c.blendPolicy(cmd)
	}
	if c.cfg.Output == flight.Torque && c.cfg.UnderAutopilot {
		cmd.Throttle = min(1, c.estimator.throttle.Collective(t.Thrust))
	}
	return cmd
}

// blendPolicy gives a law that replaces the baseline its share of the command.
func (c *Controller) blendPolicy(cmd flight.Command) flight.Command {
	asked, ok := c.law.command(&c.situation)
	if !ok {
		return cmd
	}
	share, frame := c.situation.Share, &c.cfg.Airframe
	if c.cfg.Output != flight.Torque {
		cmd.Rate = flight.Toward(cmd.Rate, aerobaticRate.Clamp(asked.Rate), share)
		cmd.Throttle += share * (flight.Clamp(asked.Throttle, 0, 1) - cmd.Throttle)
		cmd.Thrust = frame.Mass * c.estimator.throttle.Thrust(cmd.Throttle)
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
