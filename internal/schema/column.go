// Package schema is the one set of columns that the text protocol, CSV logs,
// exported logs and trajectory files share. Frames and units are those of
// package flight.
package schema

import (
	"slices"
	"strings"
)

// Column is one named number in a [Row]. The parts of a vector are consecutive,
// so the y of Gyro is Gyro+1.
type Column uint8

// The first column of each quantity.
const (
	Time     Column = 0            // s
	Attitude        = Time + 1     // w, x, y, z
	Gyro            = Attitude + 4 // rad/s, body
	Accel           = Gyro + 3     // specific force, m/s², body
	Position        = Accel + 3    // m, world
	Velocity        = Position + 3 // m/s, world
	Airborne        = Velocity + 3 // 0 or 1

	SetAttitude     = Airborne + 1        // w, x, y, z
	SetThrust       = SetAttitude + 4     // N
	SetRate         = SetThrust + 1       // rad/s, commanded body frame
	SetAngularAccel = SetRate + 3         // rad/s², commanded body frame
	SetPosition     = SetAngularAccel + 3 // m, world
	SetVelocity     = SetPosition + 3     // m/s, world
	SetAccel        = SetVelocity + 3     // m/s², world
	SetJerk         = SetAccel + 3        // m/s³, world
	SetYaw          = SetJerk + 3         // rad

	Motor  = SetYaw + 1 // four rotor speeds over their maximum
	Thrust = Motor + 4  // N
	Torque = Thrust + 1 // N·m, body

	// Only logs have the columns from here on.
	Armed         = Torque + 3        // 0 or 1
	Throttle      = Armed + 1         // an autopilot's collective, 0 to 1
	TorqueCommand = Throttle + 1      // an autopilot's torque, −1 to 1, body
	Output        = TorqueCommand + 3 // four motor outputs, in the driver's units
	Resets        = Output + 4        // changes when the estimator jumps
	Segment       = Resets + 1        // changes when the vehicle reboots

	// Columns is the number of columns.
	Columns = Segment + 1
)

var names = [Columns]string(strings.Fields(`time qw qx qy qz gyro_x gyro_y gyro_z
	accel_x accel_y accel_z pos_x pos_y pos_z vel_x vel_y vel_z airborne
	sp_qw sp_qx sp_qy sp_qz sp_thrust sp_rate_x sp_rate_y sp_rate_z sp_angacc_x sp_angacc_y sp_angacc_z
	sp_pos_x sp_pos_y sp_pos_z sp_vel_x sp_vel_y sp_vel_z sp_acc_x sp_acc_y sp_acc_z
	sp_jerk_x sp_jerk_y sp_jerk_z sp_yaw
	motor1 motor2 motor3 motor4 thrust torque_x torque_y torque_z
	armed throttle torque_cmd_x torque_cmd_y torque_cmd_z output1 output2 output3 output4 resets segment`))

func (c Column) String() string { return names[c] }

// Span returns n columns, starting at c.
func (c Column) Span(n int) []Column {
	span := make([]Column, n)
	for i := range span {
		span[i] = c + Column(i)
	}
	return span
}

// Fold returns the spelling of a header cell that names are compared in: lower
// case, without surrounding space, quotes or byte-order mark, and with an
// underscore for each inner space or hyphen.
func Fold(cell string) string {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n\"-\u00a0\ufeff", r)
	})
	return strings.Join(words, "_")
}

// Lookup returns the column that a header cell names.
func Lookup(cell string) (Column, bool) {
	i := slices.Index(names[:], Fold(cell))
	return Column(i), i >= 0
}

// Join returns the names of columns with a separator between them.
func Join(columns []Column, separator string) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = c.String()
	}
	return strings.Join(list, separator)
}
