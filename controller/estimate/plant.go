// Package estimate conditions a vehicle's sensors and identifies its actuators, in
// flight. Nothing in it allocates after it has been made, and each call's work is bounded.
//
// An "input" is a torque command, given as the angular acceleration, rad/s², that
// it would give the nominal vehicle.
package estimate

import (
	"cmp"
	"math"

	"github.com/flightctl/flightctl/flight"
)

// Model is how a vehicle's body rate answers an input. All rotors are alike, so
// the three axes share their lag and their delays.
type Model struct {
	Gain flight.Axes // angular acceleration over input, by body axis
	Lag  float64     // s, of the motors
	// YawLead, s, is the yaw torque of speeding the rotors up, per rate of change of their lasting torque.
	YawLead float64

	Delay      float64 // s, from a sample to its command's first effect on the measured rate
	InnerDelay float64 // s, the same around an autopilot's rate loop
}

// Follow moves m a share of the way to goal.
func (m *Model) Follow(goal *Model, share float64) {
	m.Gain = flight.AxesOf(flight.Toward(m.Gain.Vec(), goal.Gain.Vec(), share))
	m.Lag += share * (goal.Lag - m.Lag)
	m.YawLead += share * (goal.YawLead - m.YawLead)
	m.Delay += share * (goal.Delay - m.Delay)
	m.InnerDelay += share * (goal.InnerDelay - m.InnerDelay)
}

// RateLoop is an autopilot's rate controller, with gains that give an input. It is zero on motors.
type RateLoop struct {
	P, I, D, FF   flight.Axes // 1/s, 1/s², 1 and 1/s
	DerivativeLag float64     // s
	YawLag        float64     // s, of the filter on the yaw torque
}

// Plant is what is known before the flight of all that lies between a command and the gyro.
type Plant struct {
	Nominal     Model
	RateLoop    RateLoop
	Inner       bool    // there is a rate loop
	Period      float64 // s, between ticks
	DelayStdDev float64 // s: the standard deviation of the nominal delay
	GyroLag     float64 // s, by which a filter has delayed the measured rate

	Flapping float64 // 1/s³: [Estimates.Flapping] of a typical vehicle of this size

	Authority flight.Axes // rad/s²: the largest input in a hover
	Reach     flight.Axes // rad/s²: the input that moves the busiest motor's command by its whole range
	Hover     flight.Axes // rad/s²: the input that moves its thrust by as much as it gives in a hover
	Slew      float64     // s: the least time in which a command can cross that range, if known
}

const (
	// usualYawLead is the yaw lead over the lag. Air alone would slow a rotor two to six
	// times as slowly as its motor does, and the ratio is the same.
	usualYawLead = 3
	leastYawLead = 0.001 // s: as good as none
	// usualDrag, 1/s, is the deceleration that rotors give a vehicle, over its airspeed.
	usualDrag = 0.3
	// escDelay, s, is half a step of an autopilot's rate loop and the way to the motors.
	escDelay = 0.002
)

// HiddenDelay is the time, s, that a bandwidth allows for beyond the delay that is known.
const HiddenDelay = 0.02

// NewPlant describes an airframe that is commanded by an output every period, s,
// with a delay, s, from a sample to its command's arrival.
func NewPlant(a *flight.Airframe, output flight.Output, period, delay float64) (Plant, error) {
	mixer, err := a.Rotors.Mixer()
	if err != nil {
		return Plant{}, err
	}
	r, hover := &a.Rotors, a.HoverSpeed()
	p := Plant{Period: period, DelayStdDev: HiddenDelay, GyroLag: math.Sqrt2 * lagOf(a.Loop.GyroCutoff), Slew: a.Autopilot.Slew}
	p.Nominal = Model{Gain: flight.Axes{1, 1, 1}, Lag: r.Lag(), YawLead: usualYawLead * r.Lag(), Delay: delay + p.GyroLag}
	if r.Inertia > 0 {
		p.Nominal.YawLead = max(leastYawLead, r.Inertia*r.MaxSpeed/(r.YawArm*r.ThrustSlope(hover)))
	}

	const height = 0.3 // of the arm: how far above the centre of mass the rotors' drag seems to act
	p.Flapping = usualDrag * height * r.Arm() * a.Weight() / math.Sqrt(a.Inertia[0]*a.Inertia[1])

	var busiest flight.Axes // N of one rotor per N·m
	for _, m := range mixer[:r.Count] {
		busiest = flight.Axes{max(busiest[0], math.Abs(m.Roll)), max(busiest[1], math.Abs(m.Pitch)), max(busiest[2], math.Abs(m.Yaw))}
	}
	each := a.Weight() / float64(r.Count)
	room := min(r.MaxThrust-each, each-r.Thrust(r.MinSpeed/r.MaxSpeed))
	for axis, share := range busiest {
		p.Reach[axis] = r.ThrustSlope(hover) / share / a.Inertia[axis]
		p.Hover[axis] = each / share / a.Inertia[axis]
		p.Authority[axis] = room / share / a.Inertia[axis]
	}
	if output != flight.Torque {
		p.closeRateLoop(a)
	}
	return p, nil
}

// closeRateLoop turns PX4's gains, which give a normalised torque, into inputs.
func (p *Plant) closeRateLoop(a *flight.Airframe) {
	px4, unit := &a.Autopilot, a.RateAuthority()
	hover := flight.ThrustCurve(px4.ThrustCurve, a.HoverSpeed())
	hover = cmp.Or(a.Loop.HoverThrottle, hover)
	measured, lag := a.MeasuredRateLoop()
	p.Inner, p.Nominal.Lag, p.Nominal.InnerDelay = true, lag, math.Sqrt2*lagOf(px4.GyroCutoff)+escDelay
	p.Nominal.Delay += escDelay
	p.RateLoop = RateLoop{DerivativeLag: lagOf(px4.DerivativeCutoff), YawLag: lagOf(px4.YawCutoff)}
	for axis := range unit {
		scale := measured[axis] * unit[axis]
		k := scale * px4.RateK[axis]
		p.RateLoop.P[axis], p.RateLoop.I[axis], p.RateLoop.D[axis] = k*px4.RateP[axis], k*px4.RateI[axis], k*px4.RateD[axis]
		p.RateLoop.FF[axis] = scale * px4.RateFF[axis]
		p.Reach[axis] *= measured[axis] / (2*px4.ThrustCurve*a.HoverSpeed() + 1 - px4.ThrustCurve)
		p.Authority[axis] = p.Reach[axis] * min(hover, 1-hover)
	}
}

// lagOf returns the time constant, s, of a cut-off in Hz. A cut-off of 0 is no filter.
func lagOf(cutoff float64) float64 {
	if cutoff == 0 {
		return 0
	}
	return 1 / (2 * math.Pi * cutoff)
}

// LinkDelay returns the part of a model's delay, s, that passes before a command arrives.
func (p *Plant) LinkDelay(m *Model) float64 {
	if p.Inner {
		return max(0, m.Delay-p.GyroLag-escDelay)
	}
	return max(0, m.Delay-p.GyroLag)
}

// dead returns the time, s, that no loop of ours can win back.
func (p *Plant) dead(m *Model) float64 { return m.Delay + p.Period/2 + HiddenDelay }

// TiltBandwidth returns how fast roll and pitch can be controlled, rad/s: one over the
// time that they take to answer.
func (p *Plant) TiltBandwidth(m *Model) float64 {
	if !p.Inner {
		// Feedback of acceleration wins back most of the motors' lag, at a price in noise.
		const lagLeft = 0.35
		return 1 / (p.dead(m) + lagLeft*m.Lag)
	}
	return 1 / (p.dead(m) + max(p.rateLoopLag(m, 0), p.rateLoopLag(m, 1)))
}

// rateLoopLag returns the time, s, in which a rate loop settles. Low gains make
// it slow, and gains too high for the motors make it ring for as long as their lag.
func (p *Plant) rateLoopLag(m *Model, axis int) float64 {
	inertia := 1 + m.Gain[axis]*p.RateLoop.D[axis]
	return max(inertia/(m.Gain[axis]*p.RateLoop.P[axis]), (m.Lag+m.InnerDelay)/inertia)
}

// YawBandwidth is [Plant.TiltBandwidth] for yaw.
func (p *Plant) YawBandwidth(m *Model) float64 {
	// Rotor inertia adds a zero to the yaw response, so rotors with little of it need a slower loop.
	zeroShare := min(1, (m.YawLead+m.Lag)/(usualYawLead*m.Lag))
	if !p.Inner {
		// A gain must bear the torque of speeding up, which is stronger than the lasting torque by this much.
		return math.Sqrt(min(zeroShare, m.Lag/m.YawLead)) / (p.dead(m) + max(0, m.Lag-m.YawLead)/2) / 2
	}
	return zeroShare / (p.dead(m) + max(1/(m.Gain[2]*p.RateLoop.P[2]), p.RateLoop.YawLag+m.Lag))
}

// HeightBandwidth is the same for height.
func (p *Plant) HeightBandwidth(m *Model) float64 { return 1 / (p.dead(m) + m.Lag) }

// Jerk returns how fast an input can change, rad/s³, with a slew limit, s.
func (p *Plant) Jerk(axis int, slew float64) float64 { return p.Reach[axis] / slew }
