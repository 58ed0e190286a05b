package flight

import "gonum.org/v1/gonum/spatial/r3"

// Output says what a vehicle lets us command.
type Output uint8

// The two forms that every law has.
const (
	Torque    Output = iota // the motors themselves: a simulator or a test rig
	BodyRates               // an autopilot's rate loop: all that stock PX4 allows
)

func (o Output) String() string { return nameOf(int(o), "torque", "body-rate") }

// Motors holds each rotor's speed over its maximum, 0 to 1.
type Motors [4]float64

// Command is what one tick asks of the vehicle. The zero value is motors off.
type Command struct {
	Thrust float64 // N, of all rotors together

	// With Torque output. Thrust and Torque are then what Motors deliver, after saturation.
	Torque r3.Vec // N·m, body
	Motors Motors

	// With BodyRates output.
	Rate     r3.Vec  // rad/s, body
	Throttle float64 // the autopilot's collective, 0 to 1
}
