package flight

import "gonum.org/v1/gonum/spatial/r3"

// DefaultRateLoop returns the response of PX4's rate loop on this airframe, at
// PX4's default gains: [Loop.RateGain] and [Loop.RateLag].
func (a *Airframe) DefaultRateLoop() (gain, lag Axes) { return a.ScaledRateLoop(Axes{1, 1, 1}) }

// ScaledRateLoop is [Airframe.DefaultRateLoop] with a share of the torque on each axis.
func (a *Airframe) ScaledRateLoop(share Axes) (gain, lag Axes) {
	const (
		yawFilter = 0.08 // s: PX4 low-passes yaw torque at 2 Hz
		tiltShare = 0.71 // of a normalised torque that each motor gets, on roll and pitch
	)
	px4 := DefaultAutopilot()
	p, d := px4.RateP, px4.RateD
	r := &a.Rotors
	slope := r.ThrustSlope(a.HoverSpeed())
	var torque r3.Vec
	for _, at := range r.Positions[:r.Count] {
		arms := r3.Vec{X: tiltShare * max(at[1], -at[1]), Y: tiltShare * max(at[0], -at[0]), Z: r.YawArm}
		torque = r3.Add(torque, r3.Scale(slope, arms))
	}
	for i, authority := range AxesOf(a.Inertia.Divide(share.Times(torque))) {
		// The derivative term acts as added inertia, and shortens the lag alike.
		damping := 1 + d[i]*authority
		gain[i], lag[i] = p[i]*authority/damping, r.Lag()/damping
	}
	lag[2] += yawFilter
	return gain, lag
}

// MeasuredRateLoop returns what [Loop.RateGain] and [Loop.RateLag] say beyond the
// rest of the airframe: each axis's authority over the derived one, and the motors' lag, s.
func (a *Airframe) MeasuredRateLoop() (authority Axes, lag float64) {
	const mostDerivative = 0.9 // of the inertia that the loop sees; a gain that implies more cannot be
	gain, lags := a.DefaultRateLoop()
	px4 := DefaultAutopilot()
	inertia := func(axis int, gain float64) float64 {
		return 1 / (1 - min(mostDerivative, gain*px4.RateD[axis]/px4.RateP[axis]))
	}
	for axis, measured := range a.Loop.RateGain {
		authority[axis] = measured * inertia(axis, measured) / (gain[axis] * inertia(axis, gain[axis]))
	}
	for axis := range 2 {
		lag += a.Rotors.Lag() / 2 * a.Loop.RateLag[axis] * inertia(axis, a.Loop.RateGain[axis]) / (lags[axis] * inertia(axis, gain[axis]))
	}
	return authority, lag
}

// RateAuthority returns the angular acceleration in a hover, rad/s², of a torque
// of 1 as PX4 normalises it, if PX4 has been given the rotors' true geometry.
func (a *Airframe) RateAuthority() Axes {
	r, hover, curve := &a.Rotors, a.HoverSpeed(), a.Autopilot.ThrustCurve
	perCommand := r.ThrustSlope(hover) / (2*curve*hover + 1 - curve) // N
	mixer, _ := r.Mixer()                                            // a valid airframe has one
	return AxesOf(a.Inertia.Divide(r3.Scale(perCommand, TorqueScale(mixer[:r.Count]).Divide(r3.Vec{X: 1, Y: 1, Z: 1}))))
}
