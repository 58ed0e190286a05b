// Package law is the contract between the controller and a control law: what a
// law is given ([Config], [Situation]), what it returns ([Law], [Policy]), and how
// it is registered ([Entry]). The built-in laws use nothing else.
package law

import (
	"encoding/json"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// Law adds a correction to the baseline. Its methods are called once a tick
// while the vehicle is airborne and ours. They get a copy of the situation, and
// must not keep the pointer. The controller limits what they return, and gives the
// vehicle up if it is not finite.
type Law interface {
	// CorrectPosition returns an acceleration, m/s² in the world frame. It is
	// called only while a position is held, before the attitude fields of the
	// situation are known.
	CorrectPosition(*Situation) r3.Vec
	// CorrectAttitude returns an angular acceleration, rad/s² in the body frame.
	CorrectAttitude(*Situation) r3.Vec
}

// NoCorrection is the law that leaves the baseline alone. A law that corrects
// only one loop, or a [Policy], can embed it.
type NoCorrection struct{}

// CorrectPosition returns zero.
func (NoCorrection) CorrectPosition(*Situation) r3.Vec { return r3.Vec{} }

// CorrectAttitude returns zero.
func (NoCorrection) CorrectAttitude(*Situation) r3.Vec { return r3.Vec{} }

// Policy is a law that replaces the baseline, as a learned policy or an MPC would.
type Policy interface {
	Law
	// Command returns Motors with Torque output, and otherwise Rate and Throttle.
	// The baseline flies instead on a tick for which ok is false or the command is
	// not finite, and takes over gradually if the supervisor fades the law.
	Command(*Situation) (cmd flight.Command, ok bool)
}

// Scheduler is a law that sets the baseline's gains in flight.
type Scheduler interface {
	// Schedule is called first in each tick, with the gains that the law's knobs give.
	// The baseline goes back to those if the supervisor fades the law.
	Schedule(*Situation, *estimate.Estimates, *Gains)
}

// Planner is a law that foresees what the air will do along the reference.
type Planner interface {
	// Plan is called in each tick before the corrections, with the attitude fields of the last tick.
	Plan(*Situation) Plan
}

// Plan is a residual that is foreseen. The baseline cancels it by feed-forward,
// which unlike a correction does not come late.
type Plan struct {
	Force      r3.Vec // m/s², world, while a position is held
	ForceRate  r3.Vec // m/s³, world
	ForceAccel r3.Vec // m/s⁴, world
	Moment     r3.Vec // rad/s², body, [Situation.Lead] ahead
	// Sink, m/s² along the body's z axis and as far ahead, is the force beyond Force that comes of
	// tilting otherwise than the reference does. Thrust answers it, and no estimate of the force holds it.
	Sink float64
}

// Reporter is a law that has something to say in each tick's status.
type Reporter interface {
	Report(*flight.Status)
}

// Learner is a law whose weights can be saved, and given back in [Config.Weights].
type Learner interface {
	Weights() (json.RawMessage, error)
}
