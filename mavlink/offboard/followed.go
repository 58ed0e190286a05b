package offboard

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/follow"
)

// Followed is the account of live setpoints. Its errors are RMS, from the setpoints as they were
// stated, whoever flew them, and of the truth where a simulator gives that. One that does not apply is nil.
type Followed struct {
	Engagements int              `json:"engagements"` // times that our law took the vehicle
	Seconds     float64          `json:"flown_s"`     // for which it flew
	Position    *float64         `json:"setpoint_position_rms_m,omitempty"`
	Velocity    *float64         `json:"setpoint_velocity_rms_m_s,omitempty"` // on the axes that had no position
	AttitudeDeg *float64         `json:"setpoint_attitude_rms_deg,omitempty"`
	Program     *follow.Counters `json:"program,omitempty"`
}

func (f *Followed) String() string {
	text := fmt.Sprintf("the law flew for %.0f s, in %d engagements", f.Seconds, f.Engagements)
	for _, e := range []struct {
		rms    *float64
		format string
	}{{f.Position, "; %.3f m from the stated positions"}, {f.Velocity, "; %.3f m/s from the stated velocities"}, {f.AttitudeDeg, "; %.2f° from the stated attitudes"}} {
		if e.rms != nil {
			text += fmt.Sprintf(e.format, *e.rms)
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
	position, velocity, attitude meanSquare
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
		s.attitude.add(attitude.To(goal.Attitude).Angle() / flight.Degree)
		return
	}
	off, slip := flight.AxesOf(r3.Sub(position, goal.Position)), flight.AxesOf(r3.Sub(velocity, goal.Velocity))
	for axis := range off {
		if !math.IsNaN(off[axis]) {
			slip[axis] = math.NaN()
		}
	}
	s.position.add(off[:]...)
	s.velocity.add(slip[:]...)
}

func (s *followScore) account() *Followed {
	return &Followed{
		Engagements: s.engagements, Seconds: s.flown.Seconds(),
		Position: s.position.root(), Velocity: s.velocity.root(), AttitudeDeg: s.attitude.root(),
	}
}

type meanSquare struct {
	sum   float64
	count int
}

// add takes a vector, of which NaN leaves a part out.
func (m *meanSquare) add(parts ...float64) {
	counted := 0
	for _, part := range parts {
		if !math.IsNaN(part) {
			m.sum, counted = m.sum+part*part, 1
		}
	}
	m.count += counted
}

func (m *meanSquare) root() *float64 {
	if m.count == 0 {
		return nil
	}
	return new(math.Sqrt(m.sum / float64(m.count)))
}
