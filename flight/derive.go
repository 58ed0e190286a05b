package flight

import "gonum.org/v1/gonum/spatial/r3"

// DefaultGains returns baseline gains that leave the attitude loop well damped
// behind the airframe's motor lag and delay. Inertia is already divided out.
func (a *Airframe) DefaultGains() Gains {
	// Feed-forward hides no lag from the feedback, so the crossover must stay well below it.
	rate := min(14, 0.75/(a.Rotors.TorqueLag()+a.Loop.Delay+0.03))
	yaw := rate * 8 / 14
	velocity := rate * 0.3
	position := velocity * velocity / 2.5
	return Gains{
		Attitude: Axes{rate * rate * 0.46, rate * rate * 0.46, yaw * yaw * 0.39},
		Rate:     Axes{rate, rate, yaw},
		Position: Axes{position, position, position},
		Velocity: Axes{velocity, velocity, velocity},
	}
}

// DefaultRateLoop returns the response of PX4's rate loop on this airframe, at
// PX4's default gains: [Loop.RateGain] and [Loop.RateLag].
func (a *Airframe) DefaultRateLoop() (gain, lag Axes) {
	const (
		yawFilter = 0.08 // s: PX4 low-passes yaw torque at 2 Hz
		tiltShare = 0.71 // of a normalised torque that each motor gets, on roll and pitch
	)
	px4 := DefaultAutopilot()
	p, d := px4.RateP, px4.RateD
	r := &a.Rotors
	slope := r.MaxThrust * (2*r.Curve*a.HoverSpeed() + 1 - r.Curve)
	var torque r3.Vec
	for _, at := range r.Positions[:r.Count] {
		arms := r3.Vec{X: tiltShare * max(at[1], -at[1]), Y: tiltShare * max(at[0], -at[0]), Z: r.YawArm}
		torque = r3.Add(torque, r3.Scale(slope, arms))
	}
	for i, authority := range AxesOf(a.Inertia.Divide(torque)) {
		// The derivative term acts as added inertia, and shortens the lag alike.
		damping := 1 + d[i]*authority
		gain[i], lag[i] = p[i]*authority/damping, r.Lag()/damping
	}
	lag[2] += yawFilter
	return gain, lag
}
