package sim

import (
	"math"
	"math/cmplx"

	"github.com/flightctl/flightctl/flight"
)

// What a competent owner tunes for. On an x500 with motors of 40 ms this gives about PX4's defaults.
const (
	tunedPhaseMargin  = 50 * flight.Degree // of phase, in the rate loop
	maxCrossoverRatio = 1.8                // the highest crossover, over the motors' own bandwidth
	gainError         = 0.4
)

// setUpAutopilot tunes PX4 for the true vehicle, and then puts each gain off by up to gainError.
func (d sampler) setUpAutopilot(world *Config) {
	a := &world.Airframe
	px4 := flight.DefaultAutopilot()
	px4.GyroCutoff, px4.Slew = world.Flaws.Link.GyroCutoff, world.Flaws.Slew.Seconds()
	px4.DerivativeCutoff = px4.GyroCutoff * d.uniform(0.5, 0.75)
	if d.oneIn(2) {
		px4.ThrustCurve = d.uniform(0.3, a.Rotors.Curve)
	}
	if a.Mass < 1 && d.oneIn(2) {
		px4.Airmode = 1
	}
	px4.HoverThrottle = flight.ThrustCurve(px4.ThrustCurve, a.HoverSpeed())
	px4.MinThrottle = min(px4.MinThrottle, px4.HoverThrottle/3)

	lag := a.Rotors.Lag()
	a.Autopilot = px4
	authority := a.RateAuthority()
	crossover, gain, lead := tiltLoop(&px4, lag)
	for axis := range 2 {
		p := gain / authority[axis]
		px4.RateP[axis], px4.RateI[axis], px4.RateD[axis] = p, p*crossover/15, p*lead
		px4.AttitudeP[axis] = min(6.5, crossover/4)
	}
	// Yaw is tuned as far as its filter allows, or until little error uses up its small authority.
	px4.RateP[2] = min(0.3, 0.8/(lag+timeConstant(px4.YawCutoff))/authority[2])
	px4.RateI[2] = px4.RateP[2] / 2
	for axis := range 3 {
		px4.RateP[axis] *= d.off(gainError)
		px4.RateI[axis] *= d.off(gainError)
		px4.RateD[axis] *= d.off(gainError)
	}
	a.Autopilot = px4
}

// tiltLoop returns the highest crossover, rad/s, that keeps tunedPhaseMargin, the loop
// gain that gives it, 1/s, and the derivative's time, s, which is half the motors' lag.
func tiltLoop(px4 *flight.Autopilot, lag float64) (crossover, gain, lead float64) {
	// A slew limit is a lag that grows with the size of a command: this is for a swing of a tenth of the range.
	delay := math.Sqrt2*timeConstant(px4.GyroCutoff) + autopilotStep.Seconds() + px4.Slew/20
	lead = lag / 2
	for crossover = maxCrossoverRatio / lag; ; crossover *= 0.98 {
		s := complex(0, crossover)
		derivative := complex(lead, 0) * s / (1 + complex(timeConstant(px4.DerivativeCutoff), 0)*s)
		size, phase := cmplx.Polar((1 + derivative) / (1 + complex(lag, 0)*s))
		if math.Pi/2+phase-crossover*delay >= tunedPhaseMargin {
			return crossover, crossover / size, lead
		}
	}
}
