package flight

import "gonum.org/v1/gonum/spatial/r3"

// Output says what a vehicle lets us command. Recordings store its number, so
// new outputs go at the end.
type Output uint8

// Every law has the first two. With the others an autopilot's own loops fly.
const (
	Torque         Output = iota // the motors themselves: a simulator or a test rig
	BodyRates                    // an autopilot's rate loop: the lowest that PX4 allows over MAVLink
	AttitudeTarget               // an autopilot's attitude loop
	PositionTarget               // its position loop while a position is held, and otherwise its attitude loop
)

func (o Output) String() string {
	return nameOf(int(o), "torque", "body-rate", "attitude", "position")
}

// Motors holds each rotor's speed over its maximum, 0 to 1, and zero beyond the last rotor.
type Motors [MaxRotors]float64

// Command is what one tick asks of the vehicle. The zero value is motors off.
type Command struct {
	Thrust float64 // N, of all rotors together

	// With Torque output. Thrust and Torque are then what Motors deliver, after saturation.
	Torque r3.Vec // N·m, body
	Motors Motors

	// With any other output.
	Rate     r3.Vec  // rad/s, body
	Throttle float64 // the autopilot's collective, 0 to 1
	Target   Target  // replaces Rate, unless its Hold is Idle
}

// Target is a setpoint for an autopilot's own loops.
type Target struct {
	// Hold is HoldAttitude for Attitude, YawRate and the command's Throttle, or
	// HoldPosition for the other fields and YawRate.
	Hold Hold

	Attitude Rotation // body to world
	Position r3.Vec   // m, world
	Velocity r3.Vec   // m/s, world
	Accel    r3.Vec   // m/s², world
	Yaw      float64  // rad, clockwise from north
	YawRate  float64  // rad/s
}
