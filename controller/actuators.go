package controller

import (
	"cmp"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const gyroLag = 0.006 // s: about as late as the filter on PX4's own rate feedback

// maxRate bounds a body-rate command, rad/s: enough for a flip, and PX4's own bound on yaw.
var maxRate = flight.Axes{25, 25, 3.5}

// actuators close the attitude baseline in the form that the vehicle takes, and
// model what its commands then do.
type actuators struct {
	output    flight.Output
	mass      float64
	inertia   flight.Axes
	gains     flight.Gains
	allocator allocator
	throttle  throttle
	rateGain  flight.Axes // 1/s: of the autopilot's rate loop; zero with Torque output
	lead      flight.Axes // s: delay and lag

	rateError r3.Vec // rad/s, body, low-passed

	// The command in force, as accelerations, and the nominal models that it drives.
	drive  flight.Axes // rad/s²
	thrust float64     // m/s²
	axes   [3]response
	lift   response
}

func newActuators(cfg *Config) (actuators, error) {
	a := &cfg.Airframe
	allocator, err := newAllocator(a.Rotors)
	act := actuators{
		output: cfg.Output, mass: a.Mass, inertia: a.Inertia, gains: a.Gains,
		allocator: allocator, throttle: newThrottle(cfg),
		axes: cfg.responses(), lift: response{delay: cfg.delay(), lag: a.Rotors.Lag()},
	}
	for i := range 3 {
		act.lead[i] = act.axes[i].delay + act.axes[i].lag
		if cfg.Output == flight.BodyRates {
			act.rateGain[i] = a.Loop.RateGain[i] * cmp.Or(cfg.Autopilot.RateGainScale[i], 1)
		}
	}
	return act, err
}

// explain runs the models over the last step and fills in what they leave
// unexplained. before is the body rate at the start of that step.
func (a *actuators) explain(s *Situation, before r3.Vec) {
	mean := toward(before, s.State.Rate, 0.5)
	s.AngularAccel = addScaled(gyroscopic(a.inertia, mean), 1/s.Step, r3.Sub(s.State.Rate, before))
	s.drive, s.feedback = a.drive, flight.AxesOf(a.rateGain.Times(before))
	var modelled flight.Axes
	for i := range a.axes {
		modelled[i] = a.axes[i].advance(s.Step, s.drive[i], s.feedback[i])
	}
	s.MomentResidual = r3.Sub(s.AngularAccel, modelled.Vec())
	a.lift.advance(s.Step, a.thrust, 0)
	s.Thrust = a.lift.output
}

// rest sets the models to a steady rate and thrust, while we do not drive the vehicle.
func (a *actuators) rest(rate r3.Vec, thrust float64) {
	a.drive, a.thrust, a.rateError = flight.AxesOf(a.rateGain.Times(rate)), thrust, r3.Vec{}
	for i := range a.axes {
		a.axes[i].rest(a.drive[i], a.drive[i])
	}
	a.lift.rest(thrust, 0)
}

// command returns the baseline plus a correction, rad/s², at a thrust, m/s².
func (a *actuators) command(s *Situation, correction r3.Vec, thrust float64, airborne bool) (cmd flight.Command, saturated bool) {
	// The reference's jerk makes up for the time that the actuators take.
	accel := r3.Add(addScaled(s.TargetAccel, s.Step/2, s.TargetJerk), r3.Add(a.lead.Times(s.TargetJerk), correction))
	accel = r3.Add(accel, gyroscopic(a.inertia, s.State.Rate))
	stiffness := a.gains.Attitude.Times(s.AttitudeError)

	if a.output == flight.Torque {
		a.rateError = toward(a.rateError, s.RateError, approach(s.Step, gyroLag))
		accel = r3.Sub(accel, r3.Add(stiffness, a.gains.Rate.Times(a.rateError)))
		cmd, saturated = a.allocator.allocate(a.mass*thrust, a.inertia.Times(accel), airborne)
		a.take(cmd)
		return cmd, saturated
	}

	// The autopilot's rate loop supplies the damping, and turns a rate error into acceleration.
	rate := r3.Sub(s.TargetRate, a.gains.Rate.Divide(stiffness))
	rate = addScaled(r3.Add(rate, a.rateGain.Divide(accel)), a.lift.delay+s.Step/2, s.TargetAccel)
	collective := a.throttle.collective(thrust)
	cmd.Rate, cmd.Throttle = clampAxes(rate, maxRate), min(1, collective)
	cmd.Thrust = a.mass * a.throttle.thrust(cmd.Throttle)
	a.take(cmd)
	return cmd, collective > 1 || cmd.Rate.X != rate.X || cmd.Rate.Y != rate.Y
}

// take makes cmd the command that drives the models.
func (a *actuators) take(cmd flight.Command) {
	a.drive, a.thrust = flight.AxesOf(a.inertia.Divide(cmd.Torque)), cmd.Thrust/a.mass
	if a.output == flight.BodyRates {
		a.drive = flight.AxesOf(a.rateGain.Times(cmd.Rate))
	}
}
