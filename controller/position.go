package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

const (
	usualLean    = 1.2                  // tangent of the steepest tilt that feedback asks for: 50°
	leanMargin   = 1.4                  // over a reference's own lean, where that is steeper
	steepestLean = 3.7                  // 75°
	minLift      = 0.3 * flight.Gravity // m/s²: an autopilot has no torque without some thrust
	closingSpeed = 3                    // m/s at which a far setpoint is approached
	braking      = 1.5                  // m/s² with which a climb ends: only gravity can stop it, and some thrust must stay

	// The jerk that feedback may ask for, m/s³. It starts gently, as after a flip. It
	// must not stay so low: a lean that is slowed that much swings without end.
	firstJerk, maxJerk = 12, 45

	stationBandwidth = 0.6 // rad/s: well below the attitude scenarios that fly on top of it
)

// positionLoop turns a setpoint into a target for the attitude law.
type positionLoop struct {
	stiffness, damping  flight.Axes // 1/s² and 1/s
	lean                float64     // rad/s
	maxThrust           float64     // m/s²
	thrustLag           float64     // s
	maxSnap, maxCrackle float64     // m/s⁴ and m/s⁵ that the motors' range and slew limit allow

	// The acceleration that feedback asks for, m/s² in the world frame. The filter
	// yields its derivatives too, which spares the attitude loop most of its lag.
	demand    filter.SmoothedVec
	asked     r3.Vec  // m/s², world: its input, with the noise taken off
	turning   r3.Vec  // rad/s², body: the target's angular acceleration, low-passed
	envelope  float64 // m: the recent peak of the error
	slowed    float64 // 1 less the pace that that error allows
	station   r3.Vec  // m/s², world: the lean that HoldStation has found the wind to need
	inherited float64 // share of station that HoldPosition still uses in place of the correction
	jerk      float64 // m/s³: how fast demand may change at present
	twist     float64 // rad by which the heading has given way
	limited   bool    // the last target was cut to what the vehicle can do
}

// prepare takes this tick's gains and limits.
func (p *positionLoop) prepare(gains *law.Gains, senses *senses, maxThrust float64) {
	const share = 0.5 // of the motors' range and slew that leaning may take; the attitude loop needs the rest
	plant, m := &senses.survey.Plant, &senses.model
	p.stiffness, p.damping, p.lean, p.maxThrust = gains.Position, gains.Velocity, gains.Lean, maxThrust
	p.thrustLag = max(0, m.Delay-plant.GyroLag) + m.Lag
	gain := share * flight.Gravity * min(m.Gain[0], m.Gain[1])
	p.maxSnap = gain * min(plant.Authority[0], plant.Authority[1])
	p.maxCrackle = gain * min(plant.Jerk(0, senses.survey.Slew), plant.Jerk(1, senses.survey.Slew))
}

// begin starts the loop from the lean that the vehicle has. If an autopilot held
// that lean, it was most likely against the wind, and it is let go only slowly.
func (p *positionLoop) begin(attitude flight.Rotation, takenOver bool) {
	down := attitude.Down()
	p.station = flight.Shorten(r3.Scale(-flight.Gravity/max(0.5, down.Z), flight.Horizontal(down)), flight.Gravity/2)
	p.demand.Rest(p.station)
	p.asked = p.station
	p.twist, p.inherited, p.jerk, p.turning = 0, 0, firstJerk, r3.Vec{}
	if takenOver {
		p.inherited = 1
	}
}

// turn takes a jump of the estimated heading.
func (p *positionLoop) turn(by flight.Rotation) {
	p.asked, p.station = by.ToWorld(p.asked), by.ToWorld(p.station)
	p.demand.Rest(by.ToWorld(p.demand.Value()))
}

// aim returns the target for this tick. correction is an acceleration, m/s² in the world frame.
func (p *positionLoop) aim(s *Situation, correction r3.Vec, plan *law.Plan, touching bool) target {
	sp := &s.Setpoint
	t := target{attitude: sp.Attitude, rate: sp.Rate, accel: sp.AngularAccel, jerk: sp.AngularJerk}
	p.limited = false
	if sp.Hold == flight.HoldAttitude {
		return t
	}
	ref := motion{sp.Accel, sp.Jerk, sp.Snap}
	if sp.Hold == flight.HoldPosition {
		const lettingGo = 1 // s
		ref = motion{r3.Sub(sp.Accel, plan.Force), r3.Sub(sp.Jerk, plan.ForceRate), r3.Sub(sp.Snap, plan.ForceAccel)}
		correction = flight.AddScaled(correction, p.inherited, r3.Sub(p.station, flight.Horizontal(correction)))
		p.inherited *= 1 - filter.Approach(s.Step, lettingGo)
	}
	feedback := r3.Sub(correction, p.restoring(s))
	wanted := flight.Gravity - ref.accel.Z - feedback.Z
	lift := flight.Clamp(wanted, minLift, p.maxThrust)
	p.limited = lift != wanted

	switch {
	case touching:
		// The ground now sets the attitude. Fighting it would tip the vehicle over its legs.
		t = target{attitude: s.Attitude}
	case sp.Hold == flight.HoldStation:
		p.keepStation(s, &t)
	case sp.Hold == flight.HoldPosition:
		t = p.steer(s, &ref, feedback, lift)
	}
	t.thrust = p.thrust(s, &t, lift-p.thrustLag*ref.jerk.Z)
	return t
}

// motion is a reference's acceleration and its derivatives, in the world frame.
type motion struct{ accel, jerk, snap r3.Vec }

// restoring returns the acceleration, m/s², with which an error is answered. The
// lean cannot swing as fast as a large error would ask, so the loop is slowed for it.
func (p *positionLoop) restoring(s *Situation) r3.Vec {
	const (
		release       = 1.5 // s
		leastDamping  = 1.8 // 1/s: PX4's own, which any vehicle bears
		overCrossover = 1.3 // the frequency of a swing, over the velocity gain
	)
	stiffness, damping := p.stiffness, p.damping
	miss := flight.Length(flight.Horizontal(s.PositionError)) + flight.Length(flight.Horizontal(s.VelocityError))/damping[0]
	p.envelope = max(miss, p.envelope*(1-filter.Approach(s.Step, release)))
	push, frequency := stiffness[0]*p.envelope, overCrossover*damping[0]
	jerk := push * frequency
	p.slowed = 0
	if snap, crackle := jerk*frequency, jerk*frequency*frequency; jerk > maxJerk/2 || snap > p.maxSnap || crackle > p.maxCrackle {
		pace := min(math.Cbrt(maxJerk/2/jerk), math.Pow(p.maxSnap/snap, 1.0/4), math.Pow(p.maxCrackle/crackle, 1.0/5))
		pace = min(1, max(pace, leastDamping/damping[0]))
		p.slowed = 1 - pace
		for axis := range 2 {
			stiffness[axis], damping[axis] = stiffness[axis]*pace*pace, damping[axis]*pace
		}
		// A quick filter whose input must be held back is slower than a slow one.
		p.lean = min(p.lean, max(slowestLean, p.lean*pace))
	}
	closing := damping.Divide(stiffness.Times(s.PositionError))
	climb := min(closingSpeed, math.Sqrt(2*braking*math.Abs(s.PositionError.Z)))
	closing = r3.Add(flight.Shorten(flight.Horizontal(closing), closingSpeed), r3.Vec{Z: flight.Clamp(closing.Z, -climb, climb)})
	return damping.Times(r3.Add(s.VelocityError, closing))
}

// thrust returns what gives a lift, m/s². Height comes first, so it makes up for the tilt
// that the vehicle is about to have. Far from the target's tilt it would push the wrong way, and fades out.
func (p *positionLoop) thrust(s *Situation, t *target, lift float64) float64 {
	const flattest = 0.25 // cosine of the tilt beyond which no more is made up
	down, aimed := s.Attitude.Down(), t.attitude.Down()
	upright := down.Z + p.thrustLag*r3.Cross(t.attitude.ToWorld(t.rate), aimed).Z
	thrust := lift / max(upright, flattest, aimed.Z/leanMargin)
	if s.Setpoint.Hold != flight.HoldPosition {
		aimed = r3.Vec{Z: 1}
	}
	return flight.Clamp(thrust*min(1, 2*r3.Dot(down, aimed)), minLift/2, p.maxThrust)
}

func (p *positionLoop) steer(s *Situation, ref *motion, feedback r3.Vec, lift float64) target {
	const easing = 0.7 // s in which the jerk's limit rises
	sp := &s.Setpoint
	lean := flight.Clamp(leanMargin*flight.Length(flight.Horizontal(ref.accel)), usualLean*lift, steepestLean*lift)
	room := min(lean, math.Sqrt(max(minLift*minLift, p.maxThrust*p.maxThrust-lift*lift)))
	wanted := flight.Horizontal(r3.Add(ref.accel, feedback))
	p.limited = p.limited || flight.Length(wanted) > room
	wanted = r3.Add(flight.Shorten(wanted, room), r3.Vec{Z: flight.Gravity - lift})

	before := p.demand.Rate()
	p.jerk += filter.Approach(s.Step, easing) * (maxJerk - p.jerk)
	p.asked = flight.Toward(p.asked, r3.Sub(wanted, ref.accel), filter.Approach(s.Step, 1/(law.LeanRolloff*p.lean)))
	step := r3.Sub(p.asked, p.demand.Value())
	stride := min(p.jerk*2*law.LeanDamping/p.lean, p.maxSnap/(p.lean*p.lean))
	p.limited = p.limited || flight.Length(step) > stride
	p.demand.Follow(filter.NewSecondOrder(s.Step, p.lean, law.LeanDamping), r3.Add(p.demand.Value(), flight.Shorten(step, stride)))
	push := r3.Add(ref.accel, p.demand.Value())
	push.Z = min(-minLift, push.Z-flight.Gravity)
	snap := flight.AddScaled(ref.snap, 1/s.Step, r3.Sub(p.demand.Rate(), before))

	// A lean that changes direction spins the frame about the thrust. Yaw is too
	// weak to follow that at once, so the heading gives way and then returns.
	const twistLag = 0.7 // s
	t, spin := pointThrust(push, r3.Add(ref.jerk, p.demand.Rate()), snap, sp.Yaw+p.twist)
	twistRate := -spin - p.twist/twistLag
	t.rate.Z, t.accel.Z = sp.YawRate-p.twist/twistLag, -twistRate/twistLag
	p.twist += s.Step * twistRate

	// The acceleration is as rough as the feedback, so only its smooth part has a jerk.
	t.jerk = r3.Scale(filter.Approach(s.Step, 1/p.lean)/s.Step, r3.Sub(t.accel, p.turning))
	p.turning = flight.AddScaled(p.turning, s.Step, t.jerk)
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
