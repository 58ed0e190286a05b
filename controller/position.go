package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

const (
	maxLean      = 1.2                   // tangent of the steepest tilt that the loop asks for: 50°
	minLift      = 0.15 * flight.Gravity // m/s²: an autopilot has no torque without some thrust
	closingSpeed = 3                     // m/s at which a far setpoint is approached

	// The jerk that feedback may ask for, m/s³. It starts gently, as after a flip. It
	// must not stay so low: a lean that is slowed that much swings without end.
	firstJerk, maxJerk = 12, 45

	stationBandwidth = 0.6 // rad/s: well below the attitude scenarios that fly on top of it
)

// positionLoop turns a setpoint into a target for the attitude law.
type positionLoop struct {
	gains     flight.Gains
	maxThrust float64 // m/s²
	thrustLag float64 // s
	shaping   float64 // rad/s

	// The acceleration that feedback asks for, m/s² in the world frame. The filter
	// yields its derivatives too, which spares the attitude loop most of its lag.
	demand    filter.SmoothedVec
	station   r3.Vec  // m/s², world: the lean that HoldStation has found the wind to need
	inherited float64 // share of station that HoldPosition still uses in place of the correction
	jerk      float64 // m/s³: how fast demand may change at present
	twist     float64 // rad by which the heading has given way
	limited   bool    // the last target was cut to what the vehicle can do
}

func newPositionLoop(cfg *law.Config) positionLoop {
	a := &cfg.Airframe
	return positionLoop{
		gains:     a.Gains,
		maxThrust: 0.95 * a.Rotors.FullThrust() / a.Mass,
		thrustLag: a.Rotors.Lag() + a.Loop.Delay,
		shaping:   cfg.ShapingBandwidth(),
	}
}

// begin starts the loop from the lean that the vehicle has. If an autopilot held
// that lean, it was most likely against the wind, and it is let go only slowly.
func (p *positionLoop) begin(attitude flight.Rotation, takenOver bool) {
	down := attitude.Down()
	p.station = flight.Shorten(r3.Scale(-flight.Gravity/max(0.5, down.Z), flight.Horizontal(down)), flight.Gravity/2)
	p.demand.Rest(p.station)
	p.twist, p.inherited, p.jerk = 0, 0, firstJerk
	if takenOver {
		p.inherited = 1
	}
}

// aim returns the target for this tick. correction is an acceleration, m/s² in the world frame.
func (p *positionLoop) aim(s *Situation, correction r3.Vec) target {
	sp := &s.Setpoint
	t := target{attitude: sp.Attitude, rate: sp.Rate, accel: sp.AngularAccel, jerk: sp.AngularJerk}
	p.limited = false
	if sp.Hold == flight.HoldAttitude {
		return t
	}
	closing := p.gains.Velocity.Divide(p.gains.Position.Times(s.PositionError))
	closing = r3.Add(flight.Shorten(flight.Horizontal(closing), closingSpeed), r3.Vec{Z: flight.Clamp(closing.Z, -closingSpeed, closingSpeed)})
	if sp.Hold == flight.HoldPosition {
		correction = flight.AddScaled(correction, p.inherited, r3.Sub(p.station, flight.Horizontal(correction)))
		p.inherited *= 1 - filter.Approach(s.Step, 1)
	}
	feedback := r3.Sub(correction, p.gains.Velocity.Times(r3.Add(s.VelocityError, closing)))
	wanted := flight.Gravity - sp.Accel.Z - feedback.Z
	lift := flight.Clamp(wanted, minLift, p.maxThrust)
	p.limited = lift != wanted

	switch {
	case s.Touching:
		// The ground now sets the attitude. Fighting it would tip the vehicle over its legs.
		t = target{attitude: s.State.Attitude}
	case sp.Hold == flight.HoldStation:
		p.keepStation(s, &t)
	case sp.Hold == flight.HoldPosition:
		t = p.steer(s, feedback, lift)
	}
	// Height comes first, so the thrust makes up for the tilt that the vehicle
	// has now. Past 60° that would mostly push it sideways, and it fades out.
	upright := max(1e-9, s.State.Attitude.Down().Z)
	t.thrust = max(minLift, (lift-p.thrustLag*sp.Jerk.Z)*min(1/upright, 4*upright))
	return t
}

func (p *positionLoop) steer(s *Situation, feedback r3.Vec, lift float64) target {
	sp := &s.Setpoint
	room := min(maxLean*lift, math.Sqrt(max(minLift*minLift, p.maxThrust*p.maxThrust-lift*lift)))
	wanted := flight.Horizontal(r3.Add(sp.Accel, feedback))
	p.limited = p.limited || flight.Length(wanted) > room
	wanted = r3.Add(flight.Shorten(wanted, room), r3.Vec{Z: flight.Gravity - lift})

	before := p.demand.Rate()
	p.jerk += filter.Approach(s.Step, 0.7) * (maxJerk - p.jerk)
	step, stride := r3.Sub(r3.Sub(wanted, sp.Accel), p.demand.Value()), p.jerk*2*law.ShapingDamping/p.shaping
	p.limited = p.limited || flight.Length(step) > stride
	p.demand.Follow(filter.NewSecondOrder(s.Step, p.shaping, law.ShapingDamping), r3.Add(p.demand.Value(), flight.Shorten(step, stride)))
	push := r3.Add(sp.Accel, p.demand.Value())
	push.Z = min(-minLift, push.Z-flight.Gravity)
	snap := flight.AddScaled(sp.Snap, 1/s.Step, r3.Sub(p.demand.Rate(), before))

	// A lean that changes direction spins the frame about the thrust. Yaw is too
	// weak to follow that at once, so the heading gives way and then returns.
	const twistLag = 0.7 // s
	t, spin := pointThrust(push, r3.Add(sp.Jerk, p.demand.Rate()), snap, sp.Yaw+p.twist)
	twistRate := -spin - p.twist/twistLag
	t.rate.Z, t.accel.Z = sp.YawRate-p.twist/twistLag, -twistRate/twistLag
	p.twist += s.Step * twistRate
	return t
}

// keepStation leans the commanded attitude by a slow PID.
func (p *positionLoop) keepStation(s *Situation, t *target) {
	const w = stationBandwidth
	offset, speed := flight.Shorten(flight.Horizontal(s.PositionError), 10), flight.Horizontal(s.VelocityError)
	p.station = flight.Shorten(flight.AddScaled(p.station, -s.Step*w*w*w/3, offset), flight.Gravity*0.7)
	wanted := flight.AddScaled(flight.AddScaled(p.station, -w*w, offset), -1.5*w, speed)
	before := p.demand.Rate()
	p.demand.Follow(filter.NewSecondOrder(s.Step, 6*w, 0.8), flight.Shorten(wanted, flight.Gravity*0.7))

	push := p.demand.Value()
	push.Z = -flight.Gravity
	lean, spin := pointThrust(push, p.demand.Rate(), r3.Scale(1/s.Step, r3.Sub(p.demand.Rate(), before)), 0)
	lean.rate.Z = spin
	leanRate := t.attitude.ToBody(lean.rate)
	t.accel = r3.Add(r3.Add(t.accel, t.attitude.ToBody(lean.accel)), r3.Cross(leanRate, t.rate))
	t.rate = r3.Add(t.rate, leanRate)
	t.attitude = lean.attitude.Mul(t.attitude)
}

// pointThrust returns the attitude whose thrust lies along push, a specific
// force in the world frame with an upward part, and the roll and pitch motion
// that follows from push's two derivatives. spin is the rate about the thrust,
// rad/s, that would keep the yaw constant.
func pointThrust(push, jerk, snap r3.Vec, yaw float64) (t target, spin float64) {
	size := flight.Length(push)
	down := r3.Scale(-1/size, push)
	across := func(v r3.Vec) r3.Vec { return r3.Scale(-1/size, flight.AddScaled(v, -r3.Dot(v, down), down)) }
	downRate := across(jerk)
	downAccel := flight.AddScaled(across(snap), 2*r3.Dot(jerk, down)/size, downRate)

	tilt := flight.Rotation{Real: 1 + down.Z, Imag: -down.Y, Jmag: down.X}.Unit()
	t.attitude = tilt.Mul(flight.Exp(r3.Vec{Z: yaw}))
	rate := r3.Cross(down, downRate)
	t.rate, t.accel = t.attitude.ToBody(rate), t.attitude.ToBody(r3.Cross(down, downAccel))
	return t, -rate.Z / (1 + down.Z)
}
