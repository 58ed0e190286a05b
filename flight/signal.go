package flight

import (
	"math"
	"strings"
)

// Signal names one quantity that is logged, exported or sent as text.
type Signal uint8

// The signals, in the order of their columns. [Signal.Spec] gives the unit and frame of each.
const (
	SignalAttitude Signal = iota
	SignalRate            // filtered, as the vehicle's controller used it
	SignalGyro            // the sensor's own reading, often logged faster than the rate
	SignalAccel           // specific force
	SignalPosition
	SignalVelocity
	SignalAirborne

	SignalAttitudeSetpoint
	SignalThrustSetpoint
	SignalRateSetpoint
	SignalAngularAccelSetpoint
	SignalPositionSetpoint
	SignalVelocitySetpoint
	SignalAccelSetpoint
	SignalJerkSetpoint
	SignalYawSetpoint

	SignalMotors // commands, 0 to 1: PX4's are thrusts, and flightctl's are speeds
	SignalThrust // commanded
	SignalTorque // commanded

	SignalArmed
	SignalThrottle      // an autopilot's collective, 0 to 1
	SignalTorqueCommand // an autopilot's torque, −1 to 1
	SignalOutputs       // of the motors, in their driver's own units, such as µs of PWM
	SignalRotorSpeeds   // measured
	SignalResets        // a count that changes when the estimator jumps

	// SignalCount is the number of signals.
	SignalCount
)

// Frame names the axes that a signal is given in.
type Frame uint8

// The frames of a signal.
const (
	NoFrame     Frame = iota
	BodyFrame         // forward, right, down
	WorldFrame        // north, east, down
	BodyToWorld       // a quaternion, scalar first
	EachRotor         // one value for each, in the autopilot's order
)

// SignalSpec describes a [Signal].
type SignalSpec struct {
	Name    string   // in column maps, flags and JSON
	Columns []string // in CSV and the text protocol, one for each part
	Unit    string   // empty for a pure number
	Frame   Frame
	Bound   float64 // that no part of a real value exceeds
	Partial bool    // a part may be NaN, for an axis or a rotor without a value
	Lasting bool    // a value holds until the next, however late that comes
}

func columns(prefix, suffixes string) (names []string) {
	for suffix := range strings.SplitSeq(suffixes, "") {
		names = append(names, prefix+suffix)
	}
	return names
}

const (
	xyz          = "xyz"
	rotorNumbers = "12345678"
	// maxNormalised leaves room for an autopilot's commands before it clips them.
	maxNormalised = 100
	maxRotorSpeed = 2e4 // rad/s: four times that of the smallest rotors
	maxResets     = 1e9
)

var signalSpecs = [SignalCount]SignalSpec{
	SignalAttitude: {Name: "attitude", Columns: columns("q", "wxyz"), Frame: BodyToWorld, Bound: 1 + maxNormError},
	SignalRate:     {Name: "rate", Columns: columns("gyro_", xyz), Unit: "rad/s", Frame: BodyFrame, Bound: maxRate},
	SignalGyro:     {Name: "gyro", Columns: columns("gyro_", xyz), Unit: "rad/s", Frame: BodyFrame, Bound: maxRate},
	SignalAccel:    {Name: "accel", Columns: columns("accel_", xyz), Unit: "m/s2", Frame: BodyFrame, Bound: maxAccel},
	SignalPosition: {Name: "position", Columns: columns("pos_", xyz), Unit: "m", Frame: WorldFrame, Bound: maxDistance, Partial: true},
	SignalVelocity: {Name: "velocity", Columns: columns("vel_", xyz), Unit: "m/s", Frame: WorldFrame, Bound: maxSpeed, Partial: true},
	SignalAirborne: {Name: "airborne", Columns: []string{"airborne"}, Bound: 1, Lasting: true},

	SignalAttitudeSetpoint:     {Name: "attitude_setpoint", Columns: columns("sp_q", "wxyz"), Frame: BodyToWorld, Bound: 1 + maxNormError},
	SignalThrustSetpoint:       {Name: "thrust_setpoint", Columns: []string{"sp_thrust"}, Unit: "N", Bound: maxDerivative},
	SignalRateSetpoint:         {Name: "rate_setpoint", Columns: columns("sp_rate_", xyz), Unit: "rad/s", Frame: BodyFrame, Bound: maxRate},
	SignalAngularAccelSetpoint: {Name: "angular_accel_setpoint", Columns: columns("sp_angacc_", xyz), Unit: "rad/s2", Frame: BodyFrame, Bound: maxDerivative},
	SignalPositionSetpoint:     {Name: "position_setpoint", Columns: columns("sp_pos_", xyz), Unit: "m", Frame: WorldFrame, Bound: maxDistance, Partial: true},
	SignalVelocitySetpoint:     {Name: "velocity_setpoint", Columns: columns("sp_vel_", xyz), Unit: "m/s", Frame: WorldFrame, Bound: maxSpeed, Partial: true},
	SignalAccelSetpoint:        {Name: "accel_setpoint", Columns: columns("sp_acc_", xyz), Unit: "m/s2", Frame: WorldFrame, Bound: maxAccel, Partial: true},
	SignalJerkSetpoint:         {Name: "jerk_setpoint", Columns: columns("sp_jerk_", xyz), Unit: "m/s3", Frame: WorldFrame, Bound: maxDerivative, Partial: true},
	SignalYawSetpoint:          {Name: "yaw_setpoint", Columns: []string{"sp_yaw"}, Unit: "rad", Bound: maxDerivative},

	SignalMotors: {Name: "motors", Columns: columns("motor", rotorNumbers), Frame: EachRotor, Bound: 10, Partial: true},
	SignalThrust: {Name: "thrust", Columns: []string{"thrust"}, Unit: "N", Bound: maxDerivative},
	SignalTorque: {Name: "torque", Columns: columns("torque_", xyz), Unit: "N m", Frame: BodyFrame, Bound: maxDerivative},

	SignalArmed:         {Name: "armed", Columns: []string{"armed"}, Bound: 1, Lasting: true},
	SignalThrottle:      {Name: "throttle", Columns: []string{"throttle"}, Bound: 10},
	SignalTorqueCommand: {Name: "torque_command", Columns: columns("torque_cmd_", xyz), Frame: BodyFrame, Bound: maxNormalised},
	SignalOutputs:       {Name: "outputs", Columns: columns("output", rotorNumbers), Frame: EachRotor, Bound: maxDerivative, Partial: true},
	SignalRotorSpeeds:   {Name: "rotor_speeds", Columns: columns("rotor_speed", rotorNumbers), Unit: "rad/s", Frame: EachRotor, Bound: maxRotorSpeed, Partial: true},
	SignalResets:        {Name: "resets", Columns: []string{"resets"}, Bound: maxResets, Lasting: true},
}

// Spec returns the description of s, which the caller must not change.
func (s Signal) Spec() *SignalSpec { return &signalSpecs[s] }

func (s Signal) String() string { return signalSpecs[s].Name }

// Possible reports whether a vehicle could have reported the value, which has at least a number for each column.
func (s Signal) Possible(value []float64) bool {
	spec := &signalSpecs[s]
	var square float64
	for _, v := range value[:len(spec.Columns)] {
		if math.Abs(v) > spec.Bound || !spec.Partial && math.IsNaN(v) {
			return false
		}
		square += v * v
	}
	return spec.Frame != BodyToWorld || math.Abs(math.Sqrt(square)-1) < maxNormError
}
