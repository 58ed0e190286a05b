package identify

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// Every kind of command is first turned into one speed command for each rotor,
// from 0 to 1, so that one model of the motors serves every log.

var errNoCommands = fmt.Errorf("%w: its commands stay at zero, or never change", ErrUninformative)

// takeSpeeds takes the commands of a log that has one for each rotor.
func (v *vehicle) takeSpeeds() (err error) {
	logged := &v.log[v.command]
	switch v.command {
	case flight.SignalMotors:
		v.full = 1
	case flight.SignalRotorSpeeds:
		// No log gives the top speed, so the highest that it shows stands in.
		v.full = slices.Max(slices.Concat(logged.parts...))
	case flight.SignalOutputs:
		v.zero, v.full, err = v.outputRange()
	}
	if err == nil && v.full <= v.zero {
		err = errNoCommands
	}
	v.speeds = logged.blank(len(logged.parts))
	for i, part := range logged.parts {
		for k, command := range part {
			v.speeds.parts[i][k] = v.speedOf(command)
		}
	}
	return err
}

// speedOf returns the speed that one rotor's logged command asks for.
func (v *vehicle) speedOf(command float64) float64 {
	if v.command == flight.SignalMotors {
		return flight.InverseThrustCurve(v.throttleCurve, min(1, command))
	}
	return max(0, (command-v.zero)/(v.full-v.zero))
}

// outputRange tells a motor driver's range from its values in flight.
func (v *vehicle) outputRange() (zero, full float64, err error) {
	all := slices.Concat(v.log[flight.SignalOutputs].parts...)
	usual, most := median(all), slices.Max(all)
	for _, known := range []struct {
		name              string
		zero, full, least float64 // least is the lowest median that tells it from the others
	}{
		{"shares of full speed", 0, 1, 0}, {"PWM in µs", 1000, 2000, 1050}, {"16-bit numbers", 0, 65535, 10000},
	} {
		if usual > known.least && most <= 1.05*known.full {
			v.warn("the motor outputs are taken for %s, from %g to %g: if they are not, map them as motors, scaled from 0 to 1", known.name, known.zero, known.full)
			return known.zero, known.full, nil
		}
	}
	return 0, 0, fmt.Errorf("the motor outputs are near %.4g, which does not tell their range: map them as motors, scaled from 0 to 1", usual)
}

// autopilot returns PX4's rate loop and allocator, at a step in seconds. It filters
// the rates only if they have not been through its filter already.
func (v *vehicle) autopilot(step float64) *sim.RateLoop {
	px4 := v.px4
	px4.ThrustCurve = v.throttleCurve
	if v.gyroCutoff > 0 {
		px4.GyroCutoff = 0
	}
	if !v.underPX4 {
		px4.Slew = 0
	}
	// Its settings have been validated, and its layout has a mixer.
	loop, _ := sim.NewRateLoop(sim.RateLoopConfig{Period: time.Duration(step * float64(time.Second)), Rotors: v.rotors, Autopilot: px4})
	return loop
}

// mixedSpeeds passes normalised torques and the throttle through PX4's allocator.
func (v *vehicle) mixedSpeeds(torques *series) series {
	loop, speeds := v.autopilot(torques.step()), torques.blank(v.rotors.Count)
	for k, throttle := range v.log[flight.SignalThrottle].at(0, torques.times) {
		speeds.set(k, loop.Allocate(flight.AxesOf(torques.vec(k)), throttle))
	}
	return speeds
}

// allocated turns a thrust, N, and a torque, N·m, into speeds, as a controller
// would that was given the base airframe at the log's weight.
func (v *vehicle) allocated(thrust float64, torque r3.Vec) (speeds flight.Motors) {
	for i, mix := range v.mixer[:v.rotors.Count] {
		share := mix.Thrust*thrust + r3.Dot(r3.Vec{X: mix.Roll, Y: mix.Pitch, Z: mix.Yaw}, torque)
		speeds[i] = v.base.Rotors.Speed(share * v.base.Weight() / v.full)
	}
	return speeds
}

func (v *vehicle) allocatedSpeeds() series {
	torques := &v.log[flight.SignalTorque]
	thrusts, speeds := v.log[flight.SignalThrust].at(0, torques.times), torques.blank(v.rotors.Count)
	// Within reason the base is the controller's own airframe, and its commands mean what they say.
	usual := max(median(thrusts), math.SmallestNonzeroFloat32)
	v.full = usual
	if v.weighs(usual) {
		v.full = v.base.Weight()
	}
	for k, thrust := range thrusts {
		speeds.set(k, v.allocated(thrust, torques.vec(k)))
	}
	return speeds
}

// weighs reports whether the base airframe could hover on a thrust, N, given the errors that a controller flies with.
func (v *vehicle) weighs(thrust float64) bool {
	return thrust > 0.6*v.base.Weight() && thrust < 1.6*v.base.Weight()
}

// rateLoopSteps returns how often the rate loop steps between samples so many seconds apart.
// PX4's own runs faster than a link's samples come, and a slower one would lag.
func rateLoopSteps(interval float64) int {
	const longest = 0.0045 // s
	return int(math.Ceil(interval / longest))
}

// ahead extrapolates a body rate by some of the steps to the next sample, which no command may know of.
func ahead(rate, before r3.Vec, step, steps int) r3.Vec {
	return flight.Toward(rate, before, -float64(step)/float64(steps))
}

// rateLoopSpeeds runs PX4's rate loop on the logged body rates and its commands.
func (v *vehicle) rateLoopSpeeds() series {
	m, steps := v.motion, rateLoopSteps(v.motion.step)
	times := make([]float64, 0, steps*m.len())
	for k := 1; k < m.len(); k++ {
		for i := range steps {
			times = append(times, m.times[k-1]+min(m.times[k]-m.times[k-1], longestStep*m.step)*float64(i)/float64(steps))
		}
	}
	step, sent := m.step/float64(steps), slices.Clone(times)
	floats.AddConst(-v.late, sent)
	wanted, throttles := v.log[flight.SignalRateSetpoint].held(sent, step), v.log[flight.SignalThrottle].held(sent, step)
	loop, speeds := v.autopilot(step), series{times, table(v.rotors.Count, len(times))}
	for j, throttle := range throttles.parts[0] {
		k := j / steps
		speeds.set(j, loop.Step(wanted.vec(j), throttle, ahead(m.vec(k), m.vec(max(0, k-1)), j%steps, steps), false))
	}
	return speeds
}

// allocate works out the rotors' commands, where the log has only what they were made from.
func (v *vehicle) allocate() {
	logged := &v.log[v.command]
	switch v.command {
	case flight.SignalRateSetpoint:
		v.speeds = v.rateLoopSpeeds()
	case flight.SignalTorque:
		v.speeds = v.allocatedSpeeds()
	case flight.SignalThrottle:
		v.speeds = v.mixedSpeeds(new(logged.blank(3)))
	case flight.SignalTorqueCommand:
		if v.thinned {
			restored, unrestored := v.motion.restore(logged, &v.log[flight.SignalRateSetpoint])
			logged, v.unrestored = &restored, unrestored
		}
		v.speeds = v.mixedSpeeds(logged)
	}
}

// commandRates returns how fast one rotor's command changes at each step, in ranges a second.
func (v *vehicle) commandRates() []float64 {
	speeds, commandRates := v.speeds.parts[0], make([]float64, v.speeds.len())
	for k := 1; k < len(commandRates); k++ {
		change := flight.ThrustCurve(v.throttleCurve, speeds[k]) - flight.ThrustCurve(v.throttleCurve, speeds[k-1])
		commandRates[k] = math.Abs(change) / (v.speeds.times[k] - v.speeds.times[k-1])
	}
	return commandRates
}

// errorModels returns what the model itself misses, as seen on the fleet's tuning vehicles and on
// PX4. It is more where the rotors' commands were worked out than where they were logged.
func (v *vehicle) errorModels() (gain, timing errorModel) {
	gain, timing = errorModel{model: 0.06, identified: 0.25, rough: 0.7}, errorModel{model: 0.003, identified: 0.01, rough: 0.04}
	if !v.thinned && v.input != RateCommand {
		return gain, timing
	}
	gain.model, timing.model = 0.11, 0.004
	if v.thinned {
		timing.model, gain.dilution = 0.006, 5*v.unrestored
		return gain, timing
	}
	// Vibration between a link's samples takes up some of a slew limit, unseen.
	const biting = 0.9 // of the limit
	limited := floats.Count(func(rate float64) bool { return rate*v.px4.Slew > biting }, v.commandRates())
	gain.model += 0.5 * float64(limited) / float64(v.speeds.len())
	return gain, timing
}
