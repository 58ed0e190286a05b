package classic

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// PID adds an integral to the baseline.
var PID = law.Entry{
	Name: "pid", Summary: "the baseline with an integral", Knobs: pidKnobs, Defaults: pidDefaults,
	New: func(cfg law.Config) (law.Law, error) { return &pid{tuning: pidTuningOf(cfg.Values)}, nil },
}

var pidKnobs = []law.Knob{
	{Name: "gain_per_s2", Min: 1, Max: 1000, Motors: 0.15, BodyRates: 0.1, Scale: law.Squared(law.TiltBandwidth)},
	{Name: "yaw_gain_per_s2", Min: 0.5, Max: 500, Motors: 0.15, BodyRates: 0.05, Scale: law.Squared(law.YawBandwidth)},
	{Name: "mix_per_s", Min: 0.2, Max: 50, Motors: 0.15, BodyRates: 0.15, Scale: law.TiltBandwidth},
	{Name: "position_gain_per_s2", Min: 0.2, Max: 200, Position: true, Motors: 0.008, BodyRates: 0.02, Scale: law.Squared(law.TiltBandwidth)},
	{Name: "height_gain_per_s2", Min: 0.5, Max: 500, Position: true, Motors: 0.1, BodyRates: 0.1, Scale: law.Squared(law.HeightBandwidth)},
	{Name: "position_mix_per_s", Min: 0.1, Max: 30, Position: true, Motors: 0.05, BodyRates: 0.06, Scale: law.TiltBandwidth},
}

type pidTuning struct{ Gain, YawGain, Mix, PositionGain, HeightGain, PositionMix float64 }

func pidTuningOf(v flight.Values) pidTuning {
	return pidTuning{v["gain_per_s2"], v["yaw_gain_per_s2"], v["mix_per_s"], v["position_gain_per_s2"], v["height_gain_per_s2"], v["position_mix_per_s"]}
}

// pid integrates s = e_Ω + c·e_R, as in Goodarzi, Lee and Lee's geometric PID,
// and its like in position. It stops at saturation and is bounded.
type pid struct {
	tuning        pidTuning
	moment, force r3.Vec
}

func (p *pid) CorrectAttitude(s *law.Situation) r3.Vec {
	if integrating(s) {
		p.moment = s.MomentLimit.Clamp(flight.AddScaled(p.moment, s.Step, p.momentRate(s)))
	}
	p.moment = unwind(s, p.moment)
	return p.moment
}

func (p *pid) CorrectPosition(s *law.Situation) r3.Vec {
	if integrating(s) {
		p.force = s.ForceLimit.Clamp(flight.AddScaled(p.force, s.Step, p.forceRate(s)))
	}
	p.force = unwind(s, p.force)
	return p.force
}

func (p *pid) momentRate(s *law.Situation) r3.Vec {
	t := &p.tuning
	return r3.Scale(-s.AttitudeScale*s.AttitudeScale, flight.Axes{t.Gain, t.Gain, t.YawGain}.Times(flight.AddScaled(s.RateError, s.AttitudeScale*t.Mix, s.AttitudeError)))
}

func (p *pid) forceRate(s *law.Situation) r3.Vec {
	t := &p.tuning
	const largest = 0.5 // m: a larger error is a step of the setpoint, and would only wind the integral up
	gain, heightGain := s.PositionScale*s.PositionScale*t.PositionGain, s.AttitudeScale*s.AttitudeScale*t.HeightGain
	sliding := flight.AddScaled(s.VelocityError, s.PositionScale*t.PositionMix, flight.Shorten(s.PositionError, largest))
	return flight.Axes{-gain, -gain, -heightGain}.Times(sliding)
}

// integrating reports whether a tracking error can be blamed on the correction.
func integrating(s *law.Situation) bool { return s.Learn && !s.Saturated && s.Share > 0 }

// unwind forgets an integral while the supervisor keeps it out of the loop.
func unwind(s *law.Situation, integral r3.Vec) r3.Vec {
	const memory = 1 // s
	if s.Share > 0 {
		return integral
	}
	return r3.Scale(1-filter.Approach(s.Step, memory), integral)
}
