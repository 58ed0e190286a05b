package flight

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"
)

// DefaultPeriod is the time between ticks, and the length of a simulator's step,
// unless another is asked for. PX4 streams its attitude no faster.
const DefaultPeriod = 4 * time.Millisecond

// Truth is a simulator's real state, for scores and plots. No law sees it.
type Truth struct {
	Known    bool     // false when no simulator tells it
	Attitude Rotation // body to world
	Rate     r3.Vec   // rad/s, body
	Position r3.Vec   // m, world
	Velocity r3.Vec   // m/s, world
	Wind     r3.Vec   // m/s, world: where the air at the vehicle is going; NaN unless the simulator is ours
	AirForce r3.Vec   // m/s², world: all that acts besides gravity and the rotors' thrust in still air
	Motors   Motors   // as last commanded, by us or by an autopilot
	Grounded bool

	Heat    float64 // s: how long a still hover with no load would take to heat the motors as much as they have been
	Contact float64 // N, on walls and tethers
	Load    r3.Vec  // world, unit: from its hook to the heaviest load that swings; zero with none
	Kicked  bool    // that load has been
}

// Tick is everything about one pass of the loop. Scores, recordings and
// reports are all made from a series of them.
type Tick struct {
	State    State
	Setpoint Setpoint
	Command  Command
	Status   Status
	Truth    Truth
	Scored   bool // the tick belongs to the scored part of a scenario

	Latency  time.Duration // wall clock, from the sample's arrival to the command's sending
	Lateness time.Duration // wall clock, by which the tick came after it was due
}
