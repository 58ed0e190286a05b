package law

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Situation is all that a [Law] may know: sensors, references and its own past
// commands. The same is given to every law.
type Situation struct {
	Step     float64 // s since the last sample
	State    flight.State
	Setpoint flight.Setpoint
	// Learn is false when the residuals cannot be trusted, as on a bad sample.
	// A law should then hold its estimates.
	Learn bool
	// Saturated is true when the last command could not be delivered in full.
	Saturated bool
	// Share is how much of the correction the supervisor lets through, 0 to 1.
	Share float64

	Thrust        float64     // m/s²: what the modelled motors give, over the mass
	PositionError r3.Vec      // m, world: estimate less setpoint
	VelocityError r3.Vec      // m/s, world
	ForceResidual r3.Vec      // m/s², world: measured acceleration less gravity and Thrust
	ForceLimit    flight.Axes // m/s², world: of a correction

	AttitudeError  r3.Vec      // rad, body: from the target to the estimate
	RateError      r3.Vec      // rad/s, body
	TargetRate     r3.Vec      // rad/s, body
	TargetAccel    r3.Vec      // rad/s², body
	TargetJerk     r3.Vec      // rad/s³, body
	AngularAccel   r3.Vec      // rad/s², body: measured over the last step, less the gyroscopic term
	MomentResidual r3.Vec      // rad/s², body: AngularAccel less what the modelled actuators gave
	MomentLimit    flight.Axes // rad/s², body: of a correction

	Touching bool // the ground has begun to take the weight

	// For a law that keeps its own model of the actuators. All are over the last
	// step, in the body frame.
	Drive, Feedback               flight.Axes // rad/s², as in estimate.Response.Advance
	PlannedDrive, PlannedFeedback flight.Axes // the same, of the feed-forward alone
	Gyroscopic                    r3.Vec      // rad/s²
	Wanted                        r3.Vec      // rad/s²: what the actuators had to give, to follow the target
	Slip                          r3.Vec      // rad: the attitude's change less the gyro's integral

	// How far the smoothed position, m, and velocity, m/s, moved beyond what the
	// accelerometer says, over the last step and in the world frame.
	Moved, Sped r3.Vec
}

// AttitudePace returns the share of its attitude bandwidth that a law uses. While a
// position is held, motor activity may be better spent on the position loop.
func (s *Situation) AttitudePace(tuned float64) float64 {
	if s.Setpoint.Hold == flight.HoldPosition {
		return tuned
	}
	return 1
}
