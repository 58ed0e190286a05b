package law

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Situation is all that a [Law] may know of a tick: sensors, references and the
// effect of its own past commands. The same is given to every law.
type Situation struct {
	Step     float64      // s since the last sample
	State    flight.State // as it was reported
	Setpoint flight.Setpoint
	// Learn is false when the residuals cannot be trusted, as on a bad sample.
	// A law should then hold its estimates.
	Learn bool
	// Coupled is true while the law yields to a load or a contact. The residuals then say nothing of the air.
	Coupled bool
	// Yielding is true then too, and also while gains that have rung are withheld.
	Yielding bool
	// Saturated is true when the last command could not be delivered in full.
	Saturated bool
	// Share is how much of the law the supervisor lets through, 0 to 1.
	Share float64
	// AttitudeScale and PositionScale are how fast the baseline's attitude and position loops now are, over
	// what their knobs say. A law's own bandwidths should follow. Both fall near a slew limit, and the
	// second also for a large error. On motors, or with [Entry.Identified], they follow the actuators too.
	AttitudeScale, PositionScale float64

	// The state at this instant, with the sensors' lags, offsets and noise allowed for.
	Attitude flight.Rotation // body to world
	Rate     r3.Vec          // rad/s, body
	Position r3.Vec          // m, world
	Velocity r3.Vec          // m/s, world

	Thrust        float64     // m/s²: what the modelled motors give, over the mass
	PositionError r3.Vec      // m, world: estimate less setpoint
	VelocityError r3.Vec      // m/s, world
	BodyResidual  r3.Vec      // m/s², body: the specific force at the centre of mass, less Thrust; zero with no accelerometer
	ForceResidual r3.Vec      // m/s², world: the same less the accelerometer's bias, or else ForceEstimate
	ForceEstimate r3.Vec      // m/s², world: the residual without its noise, from all sensors
	ForceLimit    flight.Axes // m/s², world: of a correction

	AttitudeError  r3.Vec      // rad, body: from the target to the estimate
	RateError      r3.Vec      // rad/s, body, filtered
	TargetRate     r3.Vec      // rad/s, body
	TargetAccel    r3.Vec      // rad/s², body
	TargetJerk     r3.Vec      // rad/s³, body
	MomentResidual r3.Vec      // rad/s², body: measured less what the modelled actuators gave, filtered like RateError
	RawResidual    r3.Vec      // rad/s², body: the same over the last step, unfiltered
	MomentLimit    flight.Axes // rad/s², body: of a correction
	Lead           float64     // s that a command takes to act: the modelled delay and lag
}
