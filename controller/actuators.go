package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/allocation"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// maxRate bounds a body-rate command, rad/s: enough for a flip, and PX4's own bound on yaw.
var maxRate = flight.Axes{25, 25, 3.5}

// actuators close the attitude baseline in the form that the vehicle takes, and
// model what its commands then do.
type actuators struct {
	output    flight.Output
	mass      float64
	inertia   flight.Axes
	gains     flight.Gains
	allocator allocation.Allocator
	throttle  estimate.Throttle
	rateGain  flight.Axes // 1/s: of the autopilot's rate loop; zero with Torque output
	lead      flight.Axes // s: delay and lag
	haste     float64     // by which a slow motor is overdriven: its lag over [flight.Rotors.TorqueLag]

	rateError r3.Vec // rad/s, body, low-passed
	spun      r3.Vec // rad/s², body: what the motors will give once the delay is over

	// The command in force, as accelerations, and the nominal models that it drives.
	drive   flight.Axes // rad/s²
	planned flight.Axes // the feed-forward's part of drive
	thrust  float64     // m/s²
	axes    [3]estimate.Response
	lift    estimate.Response
}

func newActuators(cfg *law.Config) (actuators, error) {
	a := &cfg.Airframe
	allocator, err := allocation.New(a.Rotors)
	act := actuators{
		output: cfg.Output, mass: a.Mass, inertia: a.Inertia, gains: a.Gains,
		allocator: allocator, throttle: estimate.NewThrottle(a, cfg.Delay), rateGain: cfg.RateGain(), haste: a.Rotors.Lag() / a.Rotors.TorqueLag(),
		axes: cfg.Responses(), lift: estimate.Response{Delay: cfg.Delay, Lag: a.Rotors.Lag()},
	}
	for i := range act.lead {
		act.lead[i] = act.axes[i].Delay + act.axes[i].Lag
	}
	return act, err
}

// explain runs the models over the last step and fills in what they leave
// unexplained. before is the body rate at the start of that step.
func (a *actuators) explain(s *Situation, before r3.Vec) {
	s.Gyroscopic = gyroscopic(a.inertia, flight.Toward(before, s.State.Rate, 0.5))
	s.AngularAccel = flight.AddScaled(s.Gyroscopic, 1/s.Step, r3.Sub(s.State.Rate, before))
	s.Drive, s.Feedback = a.drive, flight.AxesOf(a.rateGain.Times(before))
	s.PlannedDrive, s.PlannedFeedback = a.planned, flight.AxesOf(a.rateGain.Times(s.TargetRate))
	var modelled flight.Axes
	for i := range a.axes {
		modelled[i] = a.axes[i].Advance(s.Step, s.Drive[i], s.Feedback[i])
	}
	s.MomentResidual = r3.Sub(s.AngularAccel, modelled.Vec())
	a.spun = flight.Toward(a.spun, a.drive.Vec(), filter.Approach(s.Step, a.axes[0].Lag))
	a.lift.Advance(s.Step, a.thrust, 0)
	s.Thrust = a.lift.Output
}

// rest sets the models to a steady rate and thrust, while we do not drive the vehicle.
func (a *actuators) rest(rate r3.Vec, thrust float64) {
	a.drive, a.planned, a.thrust = flight.AxesOf(a.rateGain.Times(rate)), flight.Axes{}, thrust
	a.rateError, a.spun = r3.Vec{}, r3.Vec{}
	for i := range a.axes {
		a.axes[i].Rest(a.drive[i], a.drive[i])
	}
	a.lift.Rest(thrust, 0)
}

// command returns the baseline plus a correction, rad/s², at a thrust, m/s².
func (a *actuators) command(s *Situation, correction r3.Vec, thrust float64, airborne bool) (cmd flight.Command, saturated bool) {
	// The reference's jerk makes up for the time that the actuators take.
	ahead := r3.Add(flight.AddScaled(s.TargetAccel, s.Step/2, s.TargetJerk), a.lead.Times(s.TargetJerk))
	ahead = r3.Add(ahead, gyroscopic(a.inertia, s.State.Rate))
	stiffness := a.gains.Attitude.Times(s.AttitudeError)

	if a.output == flight.Torque {
		a.planned = flight.AxesOf(ahead)
		a.rateError = flight.Toward(a.rateError, s.RateError, filter.Approach(s.Step, law.GyroLag))
		accel := r3.Sub(r3.Add(ahead, correction), r3.Add(stiffness, a.gains.Rate.Times(a.rateError)))
		cmd, saturated = a.allocator.Allocate(a.mass*thrust, a.inertia.Times(flight.Toward(a.spun, accel, a.haste)), airborne)
		a.take(cmd)
		return cmd, saturated
	}

	// The autopilot's rate loop supplies the damping, and turns a rate error into acceleration.
	rate := r3.Add(flight.AddScaled(s.TargetRate, a.lift.Delay+s.Step/2, s.TargetAccel), a.rateGain.Divide(ahead))
	a.planned = flight.AxesOf(a.rateGain.Times(rate))
	rate = r3.Sub(r3.Add(rate, a.rateGain.Divide(correction)), a.gains.Rate.Divide(stiffness))
	collective := a.throttle.Collective(thrust)
	cmd.Rate, cmd.Throttle = maxRate.Clamp(rate), min(1, collective)
	cmd.Thrust = a.mass * a.throttle.Thrust(cmd.Throttle)
	a.take(cmd)
	return cmd, collective > 1 || cmd.Rate.X != rate.X || cmd.Rate.Y != rate.Y
}

// take makes cmd the command that drives the models.
func (a *actuators) take(cmd flight.Command) {
	a.drive, a.thrust = flight.AxesOf(flight.Toward(a.spun, a.inertia.Divide(cmd.Torque), 1/a.haste)), cmd.Thrust/a.mass
	if a.output != flight.Torque {
		a.drive = flight.AxesOf(a.rateGain.Times(cmd.Rate))
	}
}
