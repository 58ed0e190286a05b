package cascade

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

const (
	// MinLift is the least upward thrust, m/s², that is asked for: an autopilot has no torque without some.
	MinLift = 0.3 * flight.Gravity
	// MaxJerk is the most, m/s³, that feedback asks for. Any less, and the tilt would lag so far that it swung without end.
	MaxJerk = 45

	firstJerk    = 12  // m/s³: the limit starts gently, as after a flip
	usualSlope   = 1.2 // tangent of the steepest tilt that feedback asks for: 50°
	slopeMargin  = 1.4 // over a reference's own, where that is steeper
	steepest     = 3.7 // 75°
	closingSpeed = 3   // m/s at which a far setpoint is approached
	braking      = 1.5 // m/s² with which that ends: only gravity can stop a climb, and a harder stop overshoots
)

// Position turns a setpoint into a target for the attitude loop.
type Position struct {
	// The acceleration that feedback asks for, m/s² in the world frame. The filter
	// yields its derivatives too, which spares the attitude loop most of its lag.
	demand       filter.SmoothedVec
	demandChange r3.Vec  // m/s³, world: of its rate, over the last step
	asked        r3.Vec  // m/s², world: its input, with the noise taken off
	turning      r3.Vec  // rad/s², body: the target's angular acceleration, low-passed
	jerk         float64 // m/s³: how fast demand may change at present
	twist        float64 // rad by which the heading has given way

	station   r3.Vec  // m/s², world: the integral of HoldStation, which starts from the tilt that was taken over
	inherited float64 // share of station that HoldPosition still uses in place of the correction
}

// PositionGains are the loop's for one tick, with the limits of the vehicle.
type PositionGains struct {
	Position flight.Axes // 1/s², by world axis
	Velocity flight.Axes // 1/s
	Tilt     float64     // rad/s: the bandwidth with which the tilt follows the feedback

	MaxThrust float64 // m/s²
	MaxSnap   float64 // m/s⁴ that the motors' range allows
	ThrustLag float64 // s that a change of thrust takes
}

// PositionInput is the position loop's view of one tick. Its vectors are in the world frame.
type PositionInput struct {
	Setpoint      *flight.Setpoint
	Attitude      flight.Rotation
	Error         r3.Vec // m: the estimate less the setpoint
	VelocityError r3.Vec // m/s
	Correction    r3.Vec // m/s²: added to the feedback
	Foreseen      Motion // a force that feed-forward cancels
	Held          bool   // by a wall or a tether
}

// Motion is an acceleration and its derivatives, in the world frame.
type Motion struct {
	Accel r3.Vec // m/s²
	Jerk  r3.Vec // m/s³
	Snap  r3.Vec // m/s⁴
}

// Begin starts the loop from the thrust of another target, as far as the reference does not ask for that. If an
// autopilot held it, its tilt was most likely against the wind, and is let go only slowly.
func (p *Position) Begin(from *Target, in *PositionInput, takenOver bool) {
	const afterFlip = flight.Gravity / 2 // m/s²: the most that is kept of a tilt of our own
	// In a wind the air carries some of the weight, so the tilt alone does not tell the force.
	held := flight.AddScaled(r3.Vec{Z: flight.Gravity}, -from.Thrust, from.Attitude.Down())
	if in.Setpoint.Hold == flight.HoldPosition {
		held = r3.Sub(held, r3.Sub(in.Setpoint.Accel, in.Foreseen.Accel))
	}
	if !takenOver {
		held = flight.Shorten(flight.Horizontal(held), afterFlip)
	}
	*p = Position{asked: held, station: flight.Horizontal(held), jerk: firstJerk}
	p.demand.Rest(held)
	if takenOver {
		p.inherited = 1
	}
}

// Turn takes a jump of the estimated heading.
func (p *Position) Turn(by flight.Rotation) {
	p.asked, p.station = by.ToWorld(p.asked), by.ToWorld(p.station)
	p.demand.Rest(by.ToWorld(p.demand.Value()))
}

// Feedback returns the acceleration that feedback now asks for, m/s² in the world frame.
func (p *Position) Feedback() r3.Vec { return p.demand.Value() }

// Step returns the target, and whether it was cut to what the vehicle can do. An attitude's setpoint passes through, without a thrust.
func (p *Position) Step(dt float64, in *PositionInput, g *PositionGains) (t Target, limited bool) {
	sp := in.Setpoint
	t = Target{Attitude: sp.Attitude, Rate: sp.Rate, Accel: sp.AngularAccel, Jerk: sp.AngularJerk}
	if sp.Hold == flight.HoldAttitude {
		return t, false
	}
	ref, correction := Motion{sp.Accel, sp.Jerk, sp.Snap}, in.Correction
	if sp.Hold == flight.HoldPosition {
		const lettingGo = 1 // s
		ref = Motion{r3.Sub(sp.Accel, in.Foreseen.Accel), r3.Sub(sp.Jerk, in.Foreseen.Jerk), r3.Sub(sp.Snap, in.Foreseen.Snap)}
		correction = flight.AddScaled(correction, p.inherited, r3.Sub(p.station, flight.Horizontal(correction)))
		p.inherited *= 1 - filter.Approach(dt, lettingGo)
	}
	feedback := r3.Sub(correction, restoring(in, g))
	wanted := flight.Gravity - ref.Accel.Z - feedback.Z
	lift := flight.Clamp(wanted, MinLift, g.MaxThrust)

	switch sp.Hold {
	case flight.HoldStation:
		t = p.keepStation(dt, in, t)
	case flight.HoldPosition:
		limited = p.filterTilt(dt, sp.MaxTilt, ref.Accel, feedback, lift, g)
		t = p.steer(dt, sp, &ref, g)
	}
	t.Thrust = thrust(in, &t, lift-g.ThrustLag*ref.Jerk.Z, g)
	return t, limited || lift != wanted
}

// restoring returns the acceleration, m/s², with which an error is answered.
func restoring(in *PositionInput, g *PositionGains) r3.Vec {
	closing := g.Velocity.Divide(g.Position.Times(in.Error))
	stoppable := func(distance float64) float64 { return min(closingSpeed, math.Sqrt(2*braking*distance)) }
	speed, climb := stoppable(flight.Length(flight.Horizontal(in.Error))), stoppable(math.Abs(in.Error.Z))
	closing = r3.Add(flight.Shorten(flight.Horizontal(closing), speed), r3.Vec{Z: flight.Clamp(closing.Z, -climb, climb)})
	return g.Velocity.Times(r3.Add(in.VelocityError, closing))
}

// thrust returns what gives a lift, m/s². Height comes first, so it makes up for the tilt
// that the vehicle is about to have. Far from the target's tilt it would push the wrong way, and fades out.
func thrust(in *PositionInput, t *Target, lift float64, g *PositionGains) float64 {
	const flattest = 0.25 // cosine of the tilt beyond which no more is made up
	down, aimed := in.Attitude.Down(), t.Attitude.Down()
	upright := down.Z + g.ThrustLag*r3.Cross(t.Attitude.ToWorld(t.Rate), aimed).Z
	whole := lift / max(upright, flattest, aimed.Z/slopeMargin)
	if in.Held {
		// A wall tips the vehicle by the thrust that presses it there, so more tilt gets less thrust: 1% for each 0.6°.
		tipped := max(0, in.Attitude.Tilt()-t.Attitude.Tilt())
		whole = min(whole, lift/aimed.Z*(1-tipped))
	}
	if in.Setpoint.Hold != flight.HoldPosition {
		aimed = r3.Vec{Z: 1}
	}
	return flight.Clamp(whole*min(1, 2*r3.Dot(down, aimed)), MinLift/2, g.MaxThrust)
}

// filterTilt moves the demand towards the feedback, within the tilt, thrust, jerk and
// snap that the vehicle has. It reports whether any of those held it back.
func (p *Position) filterTilt(dt, maxTilt float64, reference, feedback r3.Vec, lift float64, g *PositionGains) (limited bool) {
	const easing = 0.7 // s in which the jerk's limit rises
	slope := flight.Clamp(slopeMargin*flight.Length(flight.Horizontal(reference)), usualSlope*lift, steepest*lift)
	if maxTilt > 0 {
		slope = math.Tan(maxTilt) * lift
	}
	room := min(slope, math.Sqrt(max(MinLift*MinLift, g.MaxThrust*g.MaxThrust-lift*lift)))
	level := flight.Horizontal(r3.Add(reference, feedback))
	wanted := r3.Add(flight.Shorten(level, room), r3.Vec{Z: flight.Gravity - lift})

	p.jerk += filter.Approach(dt, easing) * (MaxJerk - p.jerk)
	p.asked = flight.Toward(p.asked, r3.Sub(wanted, reference), filter.Approach(dt, 1/(law.TiltRolloff*g.Tilt)))
	step := r3.Sub(p.asked, p.demand.Value())
	stride := min(p.jerk*2*law.TiltDamping/g.Tilt, g.MaxSnap/(g.Tilt*g.Tilt))
	p.demandChange = p.demand.Rate()
	p.demand.Follow(filter.NewSecondOrder(dt, g.Tilt, law.TiltDamping), r3.Add(p.demand.Value(), flight.Shorten(step, stride)))
	p.demandChange = r3.Sub(p.demand.Rate(), p.demandChange)
	return flight.Length(level) > room || flight.Length(step) > stride
}

// steer points the thrust along the reference and the demand.
func (p *Position) steer(dt float64, sp *flight.Setpoint, ref *Motion, g *PositionGains) Target {
	force := r3.Add(ref.Accel, p.demand.Value())
	force.Z = min(-MinLift, force.Z-flight.Gravity)
	whole := Motion{force, r3.Add(ref.Jerk, p.demand.Rate()), flight.AddScaled(ref.Snap, 1/dt, p.demandChange)}
	if sp.MaxTilt > 0 {
		whole = whole.within(sp.MaxTilt)
	}

	// A tilt that changes direction spins the frame about the thrust. Yaw is too
	// weak to follow that at once, so the heading gives way and then returns.
	const twistLag = 0.7 // s
	t, spin := pointThrust(whole.Accel, whole.Jerk, whole.Snap, sp.Yaw+p.twist)
	twistRate := -spin - p.twist/twistLag
	t.Rate.Z, t.Accel.Z = sp.YawRate-p.twist/twistLag, -twistRate/twistLag
	p.twist += dt * twistRate

	// The acceleration is as rough as the feedback, so only its smooth part has a jerk.
	t.Jerk = r3.Scale(filter.Approach(dt, 1/g.Tilt)/dt, r3.Sub(t.Accel, p.turning))
	p.turning = flight.AddScaled(p.turning, dt, t.Jerk)
	return t
}

// within holds a specific force to a tilt, rad. The demand's filter answers a reference that passes the limit only late.
func (m Motion) within(tilt float64) Motion {
	level, most := flight.Horizontal(m.Accel), -m.Accel.Z*math.Tan(tilt)
	if flight.Length(level) <= most {
		return m
	}
	outward := r3.Unit(level)
	along := func(v r3.Vec) r3.Vec { return flight.AddScaled(flight.Horizontal(v), -r3.Dot(v, outward), outward) }
	return Motion{flight.AddScaled(r3.Vec{Z: m.Accel.Z}, most, outward), along(m.Jerk), along(m.Snap)}
}

// keepStation tilts a commanded attitude by a slow PID.
func (p *Position) keepStation(dt float64, in *PositionInput, t Target) Target {
	const (
		w         = 0.6 // rad/s: well below the attitude scenarios that fly on top of it
		damping   = 0.75
		smoothing = 6 * w                // rad/s, of the tilt
		furthest  = 10                   // m of error that count
		most      = 0.7 * flight.Gravity // m/s²: 35° of tilt
	)
	offset, speed := flight.Shorten(flight.Horizontal(in.Error), furthest), flight.Horizontal(in.VelocityError)
	p.station = flight.Shorten(flight.AddScaled(p.station, -dt*w*w*w/3, offset), most)
	wanted := flight.AddScaled(flight.AddScaled(p.station, -w*w, offset), -2*damping*w, speed)
	before := p.demand.Rate()
	p.demand.Follow(filter.NewSecondOrder(dt, smoothing, damping), flight.Shorten(wanted, most))

	force := p.demand.Value()
	force.Z = -flight.Gravity
	tilt, spin := pointThrust(force, p.demand.Rate(), r3.Scale(1/dt, r3.Sub(p.demand.Rate(), before)), 0)
	tilt.Rate.Z = spin
	tiltRate := t.Attitude.ToBody(tilt.Rate)
	t.Accel = r3.Add(r3.Add(t.Accel, t.Attitude.ToBody(tilt.Accel)), r3.Cross(tiltRate, t.Rate))
	t.Rate = r3.Add(t.Rate, tiltRate)
	t.Attitude = tilt.Attitude.Mul(t.Attitude)
	return t
}
