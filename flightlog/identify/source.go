package identify

import (
	"fmt"
	"slices"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// Rates of logging, Hz, less the little that a logger's jitter takes off them.
const (
	leastRate = 39  // below this the motors' response is lost between samples
	fullRate  = 147 // an autopilot's commands logged this fast lack nothing that moves the body
)

// Input says what a log's commands are, and so what an effectiveness is per.
type Input string

// What can be identified, and its unit.
const (
	NormalisedTorque Input = "normalised torque" // −1 to 1, as PX4 mixes it; logged, or worked out from the motors' commands
	PhysicalTorque   Input = "torque"            // N·m, as the controller believed
	RateCommand      Input = "rate error"        // rad/s, given to an autopilot's rate loop
	RotorSpeed       Input = "rotor speed"       // mixed as a normalised torque is, over the speed of a hover
)

// source names the signals that tie a log's commands to its motion.
type source struct {
	input         Input
	command, rate flight.Signal
	loggedRate    flight.Signal // the body rate that goes with the commands as they were logged
	sampled       bool          // someone else's logger may have caught only some of faster commands, and nothing shows the rest
	thinned       bool          // the logger skipped commands, and a faster gyro shows what they were
	sparse        bool          // it is logged too slowly to show the motors' response
}

// chooseSource refuses a log that is not of a multicopter's flight, or names what it lacks.
func chooseSource(t *trace.Trace) (source, error) {
	if err := t.RequireFlight(); err != nil {
		return source{}, err
	}
	s, found := chooseCommand(t)
	switch {
	case !found:
		return s, fmt.Errorf("the log has no motor, torque or throttle commands, and no rotor speeds: %s", t.Advice())
	case !t.Has(flight.SignalRate) && !t.Has(flight.SignalGyro):
		return s, fmt.Errorf("the log has no body rates: %s", t.Advice())
	}
	// The filtered rate is what the controller answered, so it is best if it is as fast as the commands.
	rate, gyro, command := t.Rate(flight.SignalRate), t.Rate(flight.SignalGyro), t.Rate(s.command)
	s.loggedRate = flight.SignalRate
	if gyro > rate && rate < 0.9*max(leastRate, min(command, fullRate)) {
		s.loggedRate = flight.SignalGyro
	}
	s.rate, s.thinned = s.loggedRate, s.command == flight.SignalTorqueCommand && command >= leastRate && command < fullRate && gyro >= fullRate
	if s.thinned {
		s.rate = flight.SignalGyro
	}
	s.sampled = t.Info.System != record.System && !s.thinned && s.input != RotorSpeed && (command < fullRate || command > fastestRate)
	s.sparse = min(command, t.Rate(s.rate)) < leastRate || s.command == flight.SignalThrottle
	return s, nil
}

// chooseCommand takes the signal nearest to the motors, of those that are logged fast enough.
func chooseCommand(t *trace.Trace) (source, bool) {
	torques := t.Has(flight.SignalTorqueCommand) && t.Has(flight.SignalThrottle)
	physical := t.Has(flight.SignalTorque) && t.Has(flight.SignalThrust)
	byMotors := NormalisedTorque
	if physical {
		byMotors = PhysicalTorque
	}
	// Of skipped commands, only torques can be restored.
	whole := func(s flight.Signal) bool {
		return !torques || t.Rate(s) >= min(fullRate, 1.1*t.Rate(flight.SignalTorqueCommand))
	}
	var found []source
	offer := func(logged bool, input Input, command flight.Signal) {
		if logged && t.Has(command) {
			found = append(found, source{input: input, command: command})
		}
	}
	offer(t.Info.System == record.System && t.Has(flight.SignalThrottle), RateCommand, flight.SignalRateSetpoint)
	offer(whole(flight.SignalMotors), byMotors, flight.SignalMotors)
	offer(torques, NormalisedTorque, flight.SignalTorqueCommand)
	offer(true, NormalisedTorque, flight.SignalOutputs)
	offer(physical, PhysicalTorque, flight.SignalTorque)
	offer(true, RotorSpeed, flight.SignalRotorSpeeds)
	fast := slices.IndexFunc(found, func(s source) bool { return t.Rate(s.command) >= leastRate })
	switch {
	case fast >= 0:
		return found[fast], true
	case t.Has(flight.SignalThrottle):
		return source{input: NormalisedTorque, command: flight.SignalThrottle}, true
	case len(found) > 0:
		return found[0], true
	}
	return source{}, false
}

func (s source) tooSlow(t *trace.Trace) error {
	if s.command == flight.SignalThrottle {
		return fmt.Errorf("the log has no motor or torque commands at 40 Hz or more, which would show the motors' response: %s", t.Advice())
	}
	return fmt.Errorf("the log has commands at %.1f Hz and body rates at %.1f Hz, and the motors' response needs 40 Hz of both: %s",
		t.Rate(s.command), t.Rate(s.rate), t.Advice())
}

// hasThrottle reports whether the commands are shares of full throttle.
func (s source) hasThrottle() bool {
	return s.command != flight.SignalRotorSpeeds && s.command != flight.SignalTorque
}

// perRotor reports whether the commands come one for each rotor.
func (s source) perRotor() bool { return s.command.Spec().Frame == flight.EachRotor }
