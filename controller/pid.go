package controller

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// pid integrates s = e_Ω + c·e_R, as in Goodarzi, Lee and Lee's geometric PID,
// and its like in position. It stops at saturation and is bounded.
type pid struct {
	tuning        flight.PIDTuning
	moment, force r3.Vec
}

func (p *pid) CorrectAttitude(s *Situation) r3.Vec {
	if s.integrating() {
		p.moment = clampAxes(addScaled(p.moment, s.Step, p.momentRate(s)), s.MomentLimit)
	}
	p.moment = s.unwind(p.moment)
	return p.moment
}

func (p *pid) CorrectPosition(s *Situation) r3.Vec {
	if s.integrating() {
		p.force = clampAxes(addScaled(p.force, s.Step, p.forceRate(s)), s.ForceLimit)
	}
	p.force = s.unwind(p.force)
	return p.force
}

func (p *pid) momentRate(s *Situation) r3.Vec {
	t := &p.tuning
	return flight.Axes{-t.Gain, -t.Gain, -t.YawGain}.Times(addScaled(s.RateError, t.Mix, s.AttitudeError))
}

func (p *pid) forceRate(s *Situation) r3.Vec {
	t := &p.tuning
	return flight.Axes{-t.PositionGain, -t.PositionGain, -t.HeightGain}.Times(addScaled(s.VelocityError, t.PositionMix, s.PositionError))
}

// integrating reports whether a tracking error can be blamed on the correction.
func (s *Situation) integrating() bool { return s.Learn && !s.Saturated && s.Share > 0 }

// unwind forgets an integral while the supervisor keeps it out of the loop.
func (s *Situation) unwind(integral r3.Vec) r3.Vec {
	if s.Share > 0 {
		return integral
	}
	return r3.Scale(1-approach(s.Step, 1), integral)
}
