package controller

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Law adds a correction to the baseline. Its methods are called once a tick
// while the vehicle is airborne and ours, and must not keep the pointer. The
// controller limits what they return, and ignores it if it is not finite.
type Law interface {
	// CorrectPosition returns an acceleration, m/s² in the world frame. It is
	// called only while a position is held, before the attitude fields of the
	// situation are known.
	CorrectPosition(*Situation) r3.Vec
	// CorrectAttitude returns an angular acceleration, rad/s² in the body frame.
	CorrectAttitude(*Situation) r3.Vec
}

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

	Thrust        float64 // m/s²: what the modelled motors give, over the mass
	PositionError r3.Vec  // m, world: estimate less setpoint
	VelocityError r3.Vec  // m/s, world
	ForceResidual r3.Vec  // m/s², world: measured acceleration less gravity and Thrust
	ForceLimit    flight.Axes

	AttitudeError  r3.Vec // rad, body: from the target to the estimate
	RateError      r3.Vec // rad/s, body
	TargetRate     r3.Vec // rad/s, body
	TargetAccel    r3.Vec // rad/s², body
	TargetJerk     r3.Vec // rad/s³, body
	AngularAccel   r3.Vec // rad/s², body: measured over the last step, less the gyroscopic term
	MomentResidual r3.Vec // rad/s², body: AngularAccel less what the modelled actuators gave
	MomentLimit    flight.Axes

	touching bool // the ground has begun to take the weight

	// For a law that keeps its own model of the actuators. All are over the last
	// step, in the body frame.
	drive, feedback               flight.Axes // rad/s², as in [response.advance]
	plannedDrive, plannedFeedback flight.Axes // the same, of the feed-forward alone
	gyroscopic                    r3.Vec      // rad/s²
	wanted                        r3.Vec      // rad/s²: what the actuators had to give, to follow the target
	slip                          r3.Vec      // rad: the attitude's change less the gyro's integral

	// How far the smoothed position, m, and velocity, m/s, moved beyond what the
	// accelerometer says, over the last step and in the world frame.
	moved, sped r3.Vec
}

// attitudePace returns the share of its attitude bandwidth that a law uses. While a
// position is held, motor activity may be better spent on the position loop.
func (s *Situation) attitudePace(tuned float64) float64 {
	if s.Setpoint.Hold == flight.HoldPosition {
		return tuned
	}
	return 1
}

// Laws names the built-in laws.
func Laws() []string { return []string{"pd", "pid", "mrac", "indi", "l1", "adaptive"} }

func newLaw(cfg *Config) (Law, error) {
	if cfg.NewLaw != nil {
		return cfg.NewLaw(*cfg)
	}
	a := &cfg.Airframe
	switch cfg.Law {
	case "pd":
		return pd{}, nil
	case "pid":
		return &pid{tuning: a.PID}, nil
	case "mrac":
		return newMRAC(cfg)
	case "indi":
		return &indi{tuning: a.INDI}, nil
	case "l1":
		return &l1{tuning: a.L1}, nil
	case "adaptive":
		return newAdaptive(cfg)
	}
	return nil, fmt.Errorf("no law is called %q: choose from %s", cfg.Law, strings.Join(Laws(), ", "))
}

// pd is the baseline alone.
type pd struct{}

func (pd) CorrectPosition(*Situation) r3.Vec { return r3.Vec{} }
func (pd) CorrectAttitude(*Situation) r3.Vec { return r3.Vec{} }
