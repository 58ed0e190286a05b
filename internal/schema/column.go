// Package schema reads the lines of the text protocol and of trajectory files
// into states and setpoints. Its columns are those of [flight.Signal].
package schema

import (
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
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

	Motor  = SetYaw + 1               // each rotor's speed over its maximum
	Thrust = Motor + flight.MaxRotors // N
	Torque = Thrust + 1               // N·m, body

	// Columns is the number of columns.
	Columns = Torque + 3
)

// names follow the table of signals, as far as the answer's last.
var names = func() [Columns]string {
	list := []string{"time"}
	for signal := range flight.SignalTorque + 1 {
		if signal != flight.SignalRate { // which shares the gyro's columns
			list = append(list, signal.Spec().Columns...)
		}
	}
	return [Columns]string(list)
}()

func (c Column) String() string { return names[c] }

// Span returns n columns, starting at c.
func (c Column) Span(n int) []Column {
	span := make([]Column, n)
	for i := range span {
		span[i] = c + Column(i)
	}
	return span
}

// Lookup returns the column that a header cell names.
func Lookup(cell string) (Column, bool) {
	i := slices.Index(names[:], csvtable.Fold(cell))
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
