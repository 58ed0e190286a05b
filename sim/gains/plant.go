package gains

import (
	"math"
	"math/cmplx"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
)

const (
	rateLoopPeriod = 0.004 // s: SITL's. A board's is shorter.
	attitudeDelay  = 0.006 // s: the estimator's step and the attitude loop's
	velocityDelay  = 0.014 // s: the age of the estimator's velocity, and half a step of the position loop
	usualDrag      = 0.3   // 1/s: deceleration over airspeed, as the loop model's flapping has it

	// thrustSpread is the share by which effectiveness changes with the battery and the load, beyond what one log shows.
	thrustSpread = 0.08
	// yawLeadStdDev is that of the yaw torque of speeding the rotors up.
	yawLeadStdDev = 0.25
	// slewSwing is the share of a command's range for which a slew limit is counted as a delay.
	slewSwing = 0.02

	shortestLag = 0.004 // s, of any motor
)

// plant is one vehicle of those that a log allows.
type plant struct {
	effectiveness flight.Axes // over the airframe's
	yawLead       float64     // likewise
	curve         float64     // as in [flight.Rotors]
	lag, delay    float64     // s
	slewDelay     float64     // s, that stands for a slew limit in the linear model
}

// Places in [Vehicle.plants].
const (
	likeliest = iota
	weakSlow
	strongLate
)

// plants returns the likeliest, and others on the edge of the ellipsoid whose axes are the 95% intervals.
func (v *Vehicle) plants() (all []plant) {
	// Each is a unit vector, in the directions that cost a loop its margins.
	for _, at := range []struct{ gain, lag, delay float64 }{
		likeliest: {}, weakSlow: {-0.75, 0.55, 0.37}, strongLate: {0.7, -0.5, 0.51}, {0.55, 0.3, 0.78}, {1, 0, 0}, {-0.2, 0.9, 0.39},
	} {
		p := plant{yawLead: 1 + at.gain*yawLeadStdDev, curve: flight.Clamp(toward(v.curve, at.gain), 0, 1), lag: toward(v.lag, at.lag)}
		for axis, e := range v.effectiveness {
			spread := math.Hypot(math.Log(toward(e, at.gain)/e.Value), at.gain*thrustSpread)
			p.effectiveness[axis] = math.Exp(math.Copysign(spread, at.gain))
		}
		// A log shows the sum of lag and delay better than either.
		delay := toward(v.delay, at.delay)
		p.lag = max(shortestLag, flight.Clamp(p.lag, v.lagPlusDelay.Low-delay, v.lagPlusDelay.High-delay))
		p.delay = delay + v.dynamicNotchDelay()
		if v.notched {
			p.delay = max(0, delay-v.staticNotchDelay()) // the fixed notches are modelled apart
		}
		if at.lag > 0 {
			p.slewDelay = slewSwing * v.Airframe.Autopilot.Slew
		}
		all = append(all, p)
	}
	return all
}

// toward returns the value that lies a share of the way to the high end of an interval or, if negative, to the low end.
func toward(e identify.Estimate, share float64) float64 {
	if share < 0 {
		return e.Value + share*(e.Value-e.Low)
	}
	return e.Value + share*(e.High-e.Value)
}

// airframe returns the vehicle that a plant is, but for its delay.
func (v *Vehicle) airframe(p *plant) flight.Airframe {
	const usualYawLead = 3 // over the motors' lag, where the rotors' inertia is not known
	a := v.Airframe
	r := &a.Rotors
	authority, hover := a.RateAuthority(), a.HoverSpeed()
	yawLead := r.Inertia * r.MaxSpeed / (r.YawArm * r.ThrustSlope(hover))
	if yawLead == 0 && v.logged {
		yawLead = usualYawLead * r.Lag()
	}
	r.Curve = p.curve
	r.MaxThrust = a.Weight() / float64(r.Count) / flight.ThrustCurve(r.Curve, hover)
	now := a.RateAuthority()
	for axis := range 2 {
		a.Inertia[axis] *= now[axis] / (authority[axis] * p.effectiveness[axis])
	}
	a.Inertia[2] *= (a.Inertia[0] + a.Inertia[1]) / (v.Airframe.Inertia[0] + v.Airframe.Inertia[1])
	r.YawArm *= authority[2] * p.effectiveness[2] / a.RateAuthority()[2]
	r.Inertia = yawLead * p.yawLead / p.effectiveness[2] * p.effectiveness[roll] * r.YawArm * r.ThrustSlope(hover) / r.MaxSpeed
	slower := p.lag / r.Lag()
	r.LagUp, r.LagDown = slower*r.LagUp, slower*r.LagDown
	if present := flappingOf(&a); v.flapping > present {
		a.Aero.Flapping += (v.flapping - present) * (a.Inertia[0] + a.Inertia[1]) / 2 / (flight.Gravity * rotorSpeeds(&a))
	}
	return a
}

// point is all of a stage but its gains, at one frequency.
type point struct {
	plant                complex128 // speed over command
	integral, derivative complex128 // the controller's terms, over their gains
	filter               complex128 // on the measured speed
	outer                complex128 // the measured integral of the speed, over the speed
	air                  complex128 // the gain of the loop that flapping closes
	feedForward          float64
}

// model is a plant's stages over some frequencies.
type model struct {
	points [stages][]point
	hook   float64 // m below the centre of mass, at which a load hangs
	swing  float64 // 1/s²: the tilt's acceleration per sideways force there, in g
}

// model evaluates the in-flight design's loop model, which is linear in each gain, so that it need not be asked for every tune.
func (v *Vehicle) model(p *plant, frequencies []float64) *model {
	a := v.airframe(p)
	r, px4, speed := &a.Rotors, &a.Autopilot, a.HoverSpeed()
	hook := hookDepth * r.Arm()
	m := &model{hook: hook, swing: a.Weight() * hook * 2 / (a.Inertia[0] + a.Inertia[1])}
	late := p.delay + p.slewDelay
	turning := estimate.Estimates{
		Model: estimate.Model{Gain: a.RateAuthority(), Lag: p.lag, YawLead: r.Inertia * r.MaxSpeed / (r.YawArm * r.ThrustSlope(speed)), InnerDelay: late + rateLoopPeriod/2},
		Plant: estimate.Plant{RateLoop: estimate.RateLoop{DerivativeLag: lagOf(px4.DerivativeCutoff) + rateLoopPeriod/2, YawLag: lagOf(px4.YawCutoff)}},
	}
	moving := estimate.Estimates{
		Model: estimate.Model{Gain: flight.Axes{1}, InnerDelay: velocityDelay},
		Plant: estimate.Plant{RateLoop: estimate.RateLoop{DerivativeLag: lagOf(v.Parameters["MPC_VELD_LP"]) + rateLoopPeriod}},
	}
	// PX4 takes thrust to be in proportion to the throttle, and it grows faster.
	climbing := moving
	climbing.Model = estimate.Model{Gain: flight.Axes{growth(r.Curve, speed) / growth(px4.ThrustCurve, speed)}, Lag: p.lag, InnerDelay: late + velocityDelay}
	air := estimate.Estimates{Model: turning.Model, Flapping: v.flapping}

	for _, w := range frequencies {
		var at [stages]point
		for axis := range 3 {
			at[axis] = probe(turning, axis, w, v.gyroFilter(w))
			at[axis].outer *= cmplx.Rect(1, -w*attitudeDelay)
			at[axis].air, at[axis].feedForward = air.Respond(axis, w).Inner-1, px4.RateFF[axis]
		}
		at[horizontal], at[vertical] = probe(moving, 0, w, v.velocityFilter(w)), probe(climbing, 0, w, v.velocityFilter(w))
		at[horizontal].plant *= dragged(w)
		for s := range at {
			m.points[s] = append(m.points[s], at[s])
		}
	}
	return m
}

// probe closes the model's PID loop with one term at a time.
func probe(s estimate.Estimates, axis int, frequency float64, filter complex128) point {
	s.Plant.Inner = true
	loop := &s.Plant.RateLoop
	term := func(gain *flight.Axes) complex128 {
		gain[axis] = 1
		defer clear(gain[:])
		return s.Respond(axis, frequency).Inner - 1
	}
	plant := term(&loop.P)
	return point{plant: plant, integral: term(&loop.I) / plant, derivative: term(&loop.D) / plant, filter: filter, outer: complex(0, -1/frequency)}
}

// dragged returns the share of a sideways force that drag leaves to accelerate the vehicle.
func dragged(frequency float64) complex128 {
	return estimate.Over(complex(0, frequency), complex(usualDrag, frequency))
}

// growth returns the relative slope of a thrust curve at a speed.
func growth(curve, speed float64) float64 {
	return (2*curve*speed + 1 - curve) / flight.ThrustCurve(curve, speed)
}

// logSpaced returns n frequencies, rad/s, from below every integral's corner to about half the rate loop's rate.
func logSpaced(n int) []float64 {
	const (
		lowest  = 0.03
		highest = 640
	)
	frequencies := make([]float64, n)
	for i := range frequencies {
		frequencies[i] = lowest * math.Pow(highest/lowest, float64(i)/float64(n-1))
	}
	return frequencies
}
