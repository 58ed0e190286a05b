package gains

import (
	"math"

	"gonum.org/v1/gonum/optimize"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	designPoints = 80
	// designPeak leaves allowance for rounding, and for a peak between two frequencies.
	designPeak = 0.97 * scenario.PeakLimit

	// penalty is the cost of passing a limit: above any limit's price, so that the least cost is within them all.
	penalty = 12

	innerOvershoot = 1.45 // the most gain from a setpoint to a rate or a velocity, at any frequency
	outerOvershoot = 1.15 // and to an attitude or a position

	// The highest corner of an integral. More bounces back after a saturation, and in roll
	// and pitch it takes the margin that stiffness and the velocity loop put to better use.
	tiltIntegral = 0.3 // of the attitude gain
	yawIntegral  = 1   // rad/s

	addedNoise = 0.02 // of the hover throttle, RMS, that a stage may add to the motors' commands
	slewShare  = 0.2  // of a slew limit, RMS, that a stage's noise may take
)

// highestCorner returns that of a stage's integral, rad/s.
func (s stage) highestCorner(g gains) float64 {
	switch s {
	case roll, pitch:
		return tiltIntegral * g[outer]
	case yaw:
		return yawIntegral
	}
	return g[outer] // with which it could otherwise change places
}

// An allowance is what a design may use.
type allowance struct {
	peak     float64 // of the sensitivity
	most     gains   // beside the limits of [designer.bounds]
	wallGain float64 // of the horizontal stage
}

// bounds returns the range in which a stage's gains are sought.
func (d *designer) bounds(s stage) (low, high gains) {
	const (
		mostRise      = 2.5 // of a rate loop's gain: a log does not show the frame's modes that more might excite
		mostYawRise   = 1.5 // since yaw soon uses up its authority
		mostClimbRise = 2   // of the vertical velocity's: a real estimator's noise is not in the model
		mostFall      = 10
		mostLead      = 1    // of the derivative's time, over the motors' lag
		leastLead     = 0.01 // likewise: as good as none
		usualLead     = 0.2  // likewise: what the rise is counted from, if the present lead is less
		leastIntegral = 0.4  // 1/s², of a velocity loop: less takes too long over a steady wind
		usualPosition = 0.5  // 1/s: the least position gain, unless the owner has chosen less
		leastPosition = 0.1  // 1/s, even so
		stickStep     = 0.7  // rad
		yawTorque     = 0.2  // of a normalised torque
	)
	low, high = s.span()
	g, lag := d.present[s], d.lag.Value
	if !s.turns() {
		low[integral], low[outer] = max(low[integral], leastIntegral), flight.Clamp(g[outer], leastPosition, usualPosition)
		if s == vertical {
			low[derivative], high[derivative] = g[derivative], g[derivative]
			high[proportional] = flight.Clamp(mostClimbRise*g[proportional], low[proportional], high[proportional])
		}
		return low, high
	}
	// PX4 does not slow a turn for the braking that it will need, so a stick's step must not ask for more than there is.
	authority := d.Airframe.RateAuthority()[s] * d.effectiveness[s].Low / d.effectiveness[s].Value
	rise, torque := mostRise, math.Sqrt2*min(d.hover.Value, 1-d.hover.Value)
	if s == yaw {
		rise, torque = mostYawRise, yawTorque
	}
	braked := min(math.Sqrt(2*authority*torque/stickStep), math.Cbrt(authority/(stickStep*d.Airframe.Autopilot.Slew)))
	p := min(high[proportional], rise*g[proportional])
	low = gains{g[proportional] / mostFall, g[proportional] / mostFall, leastLead * lag * g[proportional], 1}
	high = gains{p, high[integral], min(high[derivative], mostLead*lag*p, rise*max(g[derivative], usualLead*lag*g[proportional])), min(high[outer], max(g[outer], braked))}
	if s == yaw {
		low[derivative], high[derivative] = g[derivative], g[derivative]
	}
	return low, high
}

// search is the design of one stage, around the others of a tune.
type search struct {
	*designer
	stage stage
	tune  tune
	allowance
	low, high gains
	limit     behaviour
}

func (d *designer) newSearch(s stage, around tune, r allowance) *search {
	se := &search{designer: d, stage: s, tune: around, allowance: r}
	se.low, se.high = d.bounds(s)
	for i := range se.high {
		se.high[i] = max(se.low[i], min(se.high[i], r.most[i]))
	}
	now := d.behaviour(s, &d.present)
	se.limit = behaviour{
		overshoot: [2]float64{squared(innerOvershoot), squared(outerOvershoot)},
		growth:    max(0, now.growth),
		noise:     now.noise + float64(len(chainsOf(s)))*squared(addedNoise*d.hover.Value),
		noiseRate: max(now.noiseRate, squared(slewShare/d.Airframe.Autopilot.Slew)),
	}
	return se
}

// judge returns the cost of some gains, and by how much they pass the limits, as a sum of logarithms.
func (se *search) judge(g gains) (b behaviour, excess float64) {
	const (
		marginsFirst = 3 // the weight of a peak against the other limits
		perGrowth    = 3 // s: that of a swing's growth
	)
	se.tune[se.stage] = g
	b = se.behaviour(se.stage, &se.tune)
	over := func(square, limit float64) {
		if square > limit {
			excess += math.Log(square/limit) / 2
		}
	}
	for _, peak := range b.peak {
		over(peak, squared(se.peak))
	}
	excess *= marginsFirst
	for i, overshoot := range b.overshoot {
		over(overshoot, se.limit.overshoot[i])
	}
	over(squared(g[integral]/g[proportional]), squared(se.stage.highestCorner(g)))
	over(b.noise, se.limit.noise)
	over(b.noiseRate, se.limit.noiseRate)
	if se.stage == horizontal {
		over(squared(g.wallGain()), squared(se.wallGain))
		excess += perGrowth * max(0, b.growth-se.limit.growth)
	}
	return b, excess
}

// best returns the gains with the least error within the limits, or those that come nearest to the limits.
func (se *search) best() gains {
	const (
		unstable    = 1e3
		evaluations = 220 // of each search
		smallest    = 1e-9
	)
	var start []float64
	gainsAt := func(x []float64) (g gains, outside float64) {
		for i := range g {
			g[i] = flight.Clamp(math.Exp(x[i]), se.low[i], se.high[i])
			outside += squared(x[i] - math.Log(max(smallest, g[i])))
		}
		return g, outside
	}
	problem := optimize.Problem{Func: func(x []float64) float64 {
		g, outside := gainsAt(x)
		b, excess := se.judge(g)
		if b.unstable {
			// Lower gains are the way out.
			return unstable + outside + x[proportional] + x[integral] + x[derivative] + x[outer]
		}
		return b.cost() + penalty*excess + outside
	}}
	for i, gain := range se.present[se.stage] {
		start = append(start, math.Log(max(smallest, flight.Clamp(gain, se.low[i], se.high[i]))))
	}
	// A simplex collapses on the limits' edges, so it is started again from where it stopped.
	for _, size := range []float64{0.5, -0.15} {
		if found, _ := optimize.Minimize(problem, start, &optimize.Settings{FuncEvaluations: evaluations}, &optimize.NelderMead{SimplexSize: size}); found != nil {
			start = found.X
		}
	}
	g, _ := gainsAt(start)
	return g
}
