package flightlog

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Signal names one quantity in a log.
type Signal uint8

// The signals, with what a [Sample]'s Value holds for each.
const (
	Attitude Signal = iota // w, x, y, z: body to world
	Rate                   // rad/s, body: the filtered rate that the vehicle's controller used
	Gyro                   // rad/s, body: the sensor's own reading, often logged faster than Rate
	Accel                  // specific force, m/s², body
	Position               // m, world; NaN on an axis that is not valid
	Velocity               // m/s, world; NaN on an axis that is not valid

	AttitudeSetpoint // w, x, y, z
	RateSetpoint     // rad/s, body
	PositionSetpoint // m, world, then yaw in rad; NaN for what is not commanded
	VelocitySetpoint // m/s, world; NaN on an axis that is not commanded

	TorqueCommand // the autopilot's torque, −1 to 1, body
	Throttle      // the autopilot's collective, 0 to 1
	Torque        // commanded, N·m, body
	Thrust        // commanded, N
	Motors        // commands of motors 1 to 4, 0 to 1; PX4's are thrusts and flightctl's are speeds
	Outputs       // motor outputs 1 to 4 in the driver's own units, such as µs of PWM

	Armed    // 0 or 1
	Airborne // 0 or 1
	Resets   // a count that changes when the attitude or position estimate jumps

	signalCount
)

// Notes take their turn among the samples, and so get a time and a segment.
// They are never delivered. Value[0] is their index in [Info].
const (
	messageNote = signalCount + iota
	changeNote
	noteEnd
)

// signals describes each [Signal].
var signals = [signalCount]struct {
	name  string
	width int
	bound float64 // that no real value exceeds
	gappy bool    // NaN stands for an axis without a value
}{
	Attitude:         {"attitude", 4, 1.1, false},
	Rate:             {"rate", 3, 100, false},
	Gyro:             {"gyro", 3, 100, false},
	Accel:            {"accel", 3, 500, false},
	Position:         {"position", 3, 1e8, true},
	Velocity:         {"velocity", 3, 500, true},
	AttitudeSetpoint: {"attitude_setpoint", 4, 1.1, false},
	RateSetpoint:     {"rate_setpoint", 3, 100, false},
	PositionSetpoint: {"position_setpoint", 4, 1e8, true},
	VelocitySetpoint: {"velocity_setpoint", 3, 500, true},
	TorqueCommand:    {"torque_command", 3, 100, false},
	Throttle:         {"throttle", 1, 10, false},
	Torque:           {"torque", 3, 1e6, false},
	Thrust:           {"thrust", 1, 1e6, false},
	Motors:           {"motors", 4, 10, true},
	Outputs:          {"outputs", 4, 1e6, true},
	Armed:            {"armed", 1, 1, false},
	Airborne:         {"airborne", 1, 1, false},
	Resets:           {"resets", 1, 1e9, false},
}

func (s Signal) String() string { return signals[s].name }

// ParseSignal returns the signal that [Signal.String] calls name.
func ParseSignal(name string) (Signal, error) {
	byName := map[string]Signal{}
	for s := range signalCount {
		byName[s.String()] = s
	}
	return choose("the signal", name, byName)
}

// lasting reports whether a value holds until the next, however late that comes.
func (s Signal) lasting() bool { return s >= Armed }

// Sample is one value of one signal.
type Sample struct {
	Time    time.Duration // when it became known, on the log's clock
	Age     time.Duration // by then, of the measurement behind it; zero if the log does not say
	Value   [4]float64    // as the [Signal] describes; unused places are zero
	Segment int           // counts the reboots before it
	Signal  Signal
}

// Vec returns the value of a signal that has three axes.
func (s Sample) Vec() r3.Vec { return r3.Vec{X: s.Value[0], Y: s.Value[1], Z: s.Value[2]} }

// Rotation returns the value of [Attitude] or [AttitudeSetpoint], as stored.
func (s Sample) Rotation() flight.Rotation {
	return flight.Rotation{Real: s.Value[0], Imag: s.Value[1], Jmag: s.Value[2], Kmag: s.Value[3]}
}

// On returns the value of [Armed] or [Airborne].
func (s Sample) On() bool { return s.Value[0] != 0 }

// possible reports whether a vehicle could have reported the value.
func (s *Sample) possible() bool {
	kind := &signals[s.Signal]
	var square float64
	for _, v := range s.Value[:kind.width] {
		if math.Abs(v) > kind.bound || !kind.gappy && math.IsNaN(v) {
			return false
		}
		square += v * v
	}
	return s.Signal != Attitude && s.Signal != AttitudeSetpoint || 0.9*0.9 < square && square < 1.1*1.1
}

func quaternion(q flight.Rotation) [4]float64 { return [4]float64{q.Real, q.Imag, q.Jmag, q.Kmag} }
