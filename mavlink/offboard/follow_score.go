package offboard

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/follow"
)

// Followed is the account of live setpoints. Its errors are RMS, from the setpoints as they were
// stated, whoever flew them, and of the truth where a simulator gives that. One that does not apply is unknown.
type Followed struct {
	Engagements int              `json:"engagements"` // times that our law took the vehicle
	Seconds     float64          `json:"flown_s"`     // for which it flew
	Position    score.Figure     `json:"setpoint_position_rms_m,omitzero"`
	Velocity    score.Figure     `json:"setpoint_velocity_rms_m_s,omitzero"` // on the axes that had no position
	AttitudeDeg score.Figure     `json:"setpoint_attitude_rms_deg,omitzero"`
	Program     *follow.Counters `json:"program,omitempty"`
}

func (f *Followed) String() string {
	text := fmt.Sprintf("the law flew for %.0f s, in %d engagements", f.Seconds, f.Engagements)
	for _, e := range []struct {
		rms    score.Figure
		format string
	}{{f.Position, "; %.3f m from the stated positions"}, {f.Velocity, "; %.3f m/s from the stated velocities"}, {f.AttitudeDeg, "; %.2f° from the stated attitudes"}} {
		if e.rms.Known() {
			text += fmt.Sprintf(e.format, e.rms)
		}
	}
	if f.Program != nil {
		text += "; program: " + f.Program.String()
	}
	return text
}

// followScore compares the vehicle with its setpoints. The flight's own score is against our reference, which lags them on purpose.
type followScore struct {
	engagements                  int
	flown                        time.Duration
	position, velocity, attitude score.Squares
}

func (s *followScore) add(tick *flight.Tick, goal *flight.Target) {
	attitude, position, velocity := tick.State.Attitude, tick.State.Position, tick.State.Velocity
	switch t := &tick.Truth; {
	case t.Known:
		attitude, position, velocity = t.Attitude, t.Position, t.Velocity
	case tick.Status.Rejected:
		return
	}
	if goal.Hold == flight.HoldAttitude {
		degrees := attitude.To(goal.Attitude).Angle() / flight.Degree
		s.attitude.Add(degrees * degrees)
		return
	}
	positionError, velocityError := flight.AxesOf(r3.Sub(position, goal.Position)), flight.AxesOf(r3.Sub(velocity, goal.Velocity))
	for axis := range positionError {
		if !math.IsNaN(positionError[axis]) {
			velocityError[axis] = math.NaN()
		}
	}
	addStated(&s.position, positionError)
	addStated(&s.velocity, velocityError)
}

// addStated leaves out the axes that are NaN, and an error that has no other.
func addStated(sum *score.Squares, err flight.Axes) {
	if slices.ContainsFunc(err[:], func(part float64) bool { return !math.IsNaN(part) }) {
		sum.Add(r3.Norm2(px4loop.Stated(err.Vec())))
	}
}

func (s *followScore) account() *Followed {
	return &Followed{
		Engagements: s.engagements, Seconds: s.flown.Seconds(),
		Position: s.position.RMS(), Velocity: s.velocity.RMS(), AttitudeDeg: s.attitude.RMS(),
	}
}
