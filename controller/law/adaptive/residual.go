package adaptive

import (
	"math"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// residualFilter answers, on one axis, what the network did not foresee.
//
// A plain low-pass filter cancels a disturbance late, and leaves the baseline to
// undo what happened meanwhile. This one keeps a model of that damage: the error
// that the unforeseen disturbance, its own answer and the baseline's reaction
// have caused. It looks past the delay, and steers the modelled error to zero.
// Only the residual moves it, so the response to a setpoint stays the baseline's.
type residualFilter struct {
	baseline reaction
	limit    float64 // of the disturbance

	// The observer. Its misses are what it has seen and not yet believed.
	disturbance         float64
	rateMiss, angleMiss float64
	bias                float64 // of the measured rate

	// The modelled error, and what drives it.
	offset, rate float64
	feltRate     float64 // rate, as the baseline's own filter passes it on
	actuator     estimate.Response
	answer       float64
	command      float64 // answer plus the baseline's reaction
}

// reaction is how the baseline pushes back on an error along one axis.
type reaction struct {
	stiffness    float64 // 1/s²
	damping      float64 // 1/s
	innerDamping float64 // 1/s: an autopilot's, which acts beyond the delay
}

// advance moves the modelled error on by dt.
func (f *residualFilter) advance(dt float64, a estimate.Actuator) {
	f.actuator.Delay, f.actuator.Lag = a.Delay, a.Lag
	before := f.rate
	f.rate += dt * (f.actuator.Advance(dt, f.command, a.Gain*f.baseline.innerDamping*f.rate) + f.disturbance)
	f.offset += dt * ((before+f.rate)/2 + f.bias)
}

// observe takes the residual acceleration over dt, and how far the measured
// angle slipped from the measured rate's integral. bandwidth is in rad/s.
func (f *residualFilter) observe(dt, residual, slip, bandwidth float64) {
	const (
		damping  = 0.7
		angleLag = 0.08 // s: the attitude is trusted over the gyro for longer than this
		biasRate = 0.3  // 1/s
	)
	f.rateMiss += dt * (residual - f.disturbance)
	f.angleMiss += slip + dt*(f.rateMiss-f.bias)

	w := bandwidth * dt
	scale := 1 / (1 + damping*w + w*w/4)
	f.disturbance = flight.Clamp(f.disturbance+min(1, w*w*scale)/dt*f.rateMiss, -f.limit, f.limit)
	believed := min(1, 2*damping*w*scale) * f.rateMiss
	f.rate, f.rateMiss = f.rate+believed, f.rateMiss-believed

	believed = filter.Approach(dt, angleLag) * f.angleMiss
	f.offset, f.angleMiss, f.bias = f.offset+believed, f.angleMiss-believed, f.bias+biasRate*believed
}

// steer returns the acceleration to add. It sets how fast that changes, rather
// than its value, which keeps noise out of the motors, so that the error's four
// poles lie near bandwidth, rad/s.
func (f *residualFilter) steer(dt, bandwidth, gain float64, lookAhead bool) float64 {
	offset, rate, output := f.offset, f.rate, f.actuator.Output
	if lookAhead {
		offset, rate, output = f.afterDelay(gain)
	}
	b, lag := &f.baseline, f.actuator.Lag
	f.feltRate += filter.Approach(dt, law.GyroLag) * (f.rate - f.feltRate)
	push := -gain * (b.stiffness*f.offset + b.damping*f.feltRate)
	pushRate := -gain * (b.stiffness*f.rate + b.damping*(f.actuator.Output+f.disturbance))

	accel := output + f.disturbance
	jerk := (f.answer + push - gain*b.innerDamping*rate - output) / lag
	// s⁴ + 3.2 s³ + 4.2 s² + 3.2 s + 1 is Butterworth's polynomial, better damped.
	w := min(bandwidth, 0.35/dt)
	snap := -w * (3.2*jerk + w*(4.2*accel+w*(3.2*(rate+f.bias)+w*offset)))
	f.answer += dt * (jerk + lag*snap + gain*b.innerDamping*accel - pushRate) / (1 + 1.6*w*dt)
	f.command = f.answer + push

	if !(math.Abs(f.command) <= 100*f.limit) {
		f.restart(0)
	}
	return f.answer
}

// afterDelay returns the modelled error once the commands on their way have arrived.
func (f *residualFilter) afterDelay(gain float64) (offset, rate, output float64) {
	offset, rate, output = f.offset, f.rate, f.actuator.Output
	for dt, command := range f.actuator.Pending {
		change := filter.Approach(dt, f.actuator.Lag) * (command - gain*f.baseline.innerDamping*rate - output)
		accel := output + change/2 + f.disturbance
		offset, rate, output = offset+dt*(rate+f.bias+dt*accel/2), rate+dt*accel, output+change
	}
	return offset, rate, output
}

// restart forgets the error, as if this disturbance had always been answered.
func (f *residualFilter) restart(disturbance float64) {
	*f = residualFilter{baseline: f.baseline, limit: f.limit, disturbance: disturbance, answer: -disturbance, command: -disturbance}
	f.actuator.Rest(-disturbance, 0)
}
