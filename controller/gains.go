package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// gainSchedule is the one place that sets the loops' gains. In each tick it
//
//  1. takes the law's own gains, which are its knobs' unless it is a [law.Scheduler];
//  2. blends them with the fallback's, by the supervisor's share and two of the [flight.GainFactors];
//  3. lowers each loop's bandwidth by the other three, down to a floor that the wind sets.
type gainSchedule struct {
	knobs    knobs
	fallback fallback

	gyro   gyroFilter
	slew   slewGuard
	errors errorEnvelope
	last   law.AxisGains // of roll, as the knobs last gave them
}

// gainInputs is what the rest of the controller has to say about the gains.
type gainInputs struct {
	share       float64   // the supervisor's
	yield       float64   // 1 less how far the law has given way
	push        float64   // the share of the fallback's position gain that a contact bears
	resonance   float64   // as in [flight.GainFactors]
	oscillation float64   // likewise
	swing       swingBand // zero without a load
	maxThrust   float64   // m/s²
}

// loopGains are one tick's.
type loopGains struct {
	attitude cascade.AttitudeGains
	position cascade.PositionGains
	factors  flight.GainFactors

	lawIntegrates flight.Axes // 1 about each axis for which the law asks for an integral, and otherwise 0

	// The loops' bandwidths over those of the law's own gains.
	attitudeBandwidth float64
	positionBandwidth float64
}

// slowestTilt, rad/s, is the floor of the position loop's tilt filter. Any slower, and the wind would carry the vehicle off.
const slowestTilt = 5.5

// tuned returns the gains that the law's knobs give for this tick, and their bandwidth over the nominal vehicle's.
func (g *gainSchedule) tuned(s *Situation, est *estimator) (gains law.Gains, scale float64) {
	gains, scale = g.knobs.scaled(est, g.gyro.cutoff)
	g.gyro.tune(s.Step, est, flight.Length(flight.Horizontal(s.AttitudeError)), g.knobs.gyroJitter)
	g.last = gains.Axes[0]
	return gains, scale
}

func (g *gainSchedule) step(s *Situation, est *estimator, tuned, own *law.Gains, in *gainInputs) (out loopGains) {
	gains, fallback := *own, g.fallback.gains(tuned, own, est, in.swing.fastest, g.knobs.overFlapping)
	fallback.Position = flight.AxesOf(r3.Scale(in.push, fallback.Position.Vec()))
	// The attitude loop does not yield: a stiff one best bears the moment of a rope or a wall.
	if share := in.share * in.resonance; share*in.yield < 1 {
		gains = fallback
		gains.Toward(own, share*in.share, share*in.yield)
	}
	out.factors = flight.GainFactors{Yield: in.yield, Resonance: in.resonance, Oscillation: in.oscillation, Slew: min(g.slew.bandwidth(), g.slew.heightBandwidth())}
	g.errors.follow(s, gains.Velocity[0])
	out.attitude, out.factors.Saturation = g.attitude(&gains, &fallback, est, in)
	var saturation float64
	out.position, saturation = g.position(&gains, est, in)
	out.factors.Saturation = min(out.factors.Saturation, saturation)
	out.attitudeBandwidth = math.Sqrt(gains.Axes[0].Attitude/own.Axes[0].Attitude) * min(in.oscillation, g.slew.bandwidth())
	out.positionBandwidth = out.position.Velocity[0] / own.Velocity[0]
	return out
}

// attitude slows each axis, and returns the least factor that an error has asked for.
func (g *gainSchedule) attitude(gains, fallback *law.Gains, est *estimator, in *gainInputs) (out cascade.AttitudeGains, saturation float64) {
	const integralLead = 0.25 // the most that the integral gives at a swing's frequency, over what the rate gain does
	estimates, oscillation, saturation := &est.estimates, in.oscillation, 1.0
	for axis, a := range gains.Axes {
		bandwidth := min(oscillation, g.slew.bandwidth())
		if bandwidth < 1 {
			a = slowed(a, estimates, axis, bandwidth, g.knobs.overFlapping)
		}
		if factor := attitudeRoom(&a, estimates, axis, g.errors.attitude[axis/2]); factor < 1 {
			a, bandwidth, saturation = slowed(a, estimates, axis, factor, 0), min(bandwidth, factor), min(saturation, factor)
		}
		if estimates.Plant.Inner {
			// Under a rate loop, slowing ends at PX4's own gain, unless that is what oscillates.
			a.Attitude = max(a.Attitude, oscillation*min(gains.Axes[axis].Attitude, fallback.Axes[axis].Attitude))
		}
		out.Axes[axis], out.Observer[axis] = a, observerRate(est, bandwidth)
		if w := in.swing.slowest; w > 0 && axis < 2 {
			// A rope's moment tilts the vehicle. An integral makes that tilt lead the swing, and the thrust then pumps it.
			out.Axes[axis].Integral = min(a.Integral, integralLead*(a.Rate+estimates.Plant.RateLoop.P[axis])*w*w)
		}
	}
	return out, saturation
}

// attitudeRoom returns the bandwidth factor at which a loop can answer an error, rad, within the
// motors' range and slew limit. A loop that asks for more gets its answer late, and swings ever wider.
func attitudeRoom(g *law.AxisGains, estimates *estimate.Estimates, axis int, err float64) float64 {
	const overAuthority = 1.5 // the first answer to an error is brief, so it may pass the range somewhat
	plant := &estimates.Plant
	push := g.Attitude * err
	frequency := 2 * g.Attitude / (g.Rate + plant.RateLoop.P[axis])
	room, jerk := overAuthority*plant.Authority[axis], plant.Jerk(axis, estimates.Slew)
	if push <= room && push*frequency <= jerk {
		return 1
	}
	return min(math.Sqrt(room/push), math.Cbrt(jerk/(push*frequency)))
}

// slowed is [law.AxisGains.Slowed], but never so far that the air would swing the
// vehicle. By Routh's criterion the product of the two gains must be above the flapping, here by margin.
func slowed(g law.AxisGains, estimates *estimate.Estimates, axis int, factor, margin float64) law.AxisGains {
	if plant, gain := &estimates.Plant, estimates.Model.Gain[axis]; axis < 2 {
		stiffness := gain * gain * g.Attitude * (g.Rate + plant.RateLoop.P[axis]) / (1 + g.Accel)
		factor = max(factor, min(1, math.Cbrt(margin*estimates.Flapping/stiffness)))
	}
	return g.Slowed(factor)
}

// observerRate returns [cascade.AttitudeGains.Observer] for a loop that is slowed by a factor.
func observerRate(est *estimator, factor float64) float64 {
	const (
		share        = 0.55 // of the vehicle's own bandwidth, for a loop that is slowed to nothing
		unidentified = 0.5  // the factor that the first gains count as
	)
	estimates := &est.estimates
	if !estimates.Identified {
		factor = min(factor, unidentified)
	}
	if estimates.Plant.Inner || factor == 1 {
		return 0 // an autopilot's rate loop is never slowed, and has an integral of its own
	}
	return share * (1 - factor) * estimates.Plant.TiltBandwidth(&est.model)
}

// position slows the position loop, and returns the factor that its error has asked for.
func (g *gainSchedule) position(gains *law.Gains, est *estimator, in *gainInputs) (out cascade.PositionGains, saturation float64) {
	const share = 0.5 // of the motors' range and slew that tilting may take; the attitude loop needs the rest
	plant, m, slew := &est.estimates.Plant, &est.model, est.estimates.Slew
	perAccel := share * flight.Gravity * min(m.Gain[0], m.Gain[1])
	out = cascade.PositionGains{
		Position: gains.Position, Velocity: gains.Velocity, Tilt: gains.TiltFilter, MaxThrust: in.maxThrust,
		ThrustLag: max(0, m.Delay-plant.GyroLag) + m.Lag, MaxSnap: perAccel * min(plant.Authority[0], plant.Authority[1]),
	}
	slow := func(axis int, factor float64) {
		out.Position[axis], out.Velocity[axis] = out.Position[axis]*factor*factor, out.Velocity[axis]*factor
	}
	factor := max(min(in.oscillation, g.slew.bandwidth()), min(1, slowestTilt/out.Tilt))
	slow(0, factor)
	slow(1, factor)
	slow(2, min(factor, g.slew.heightBandwidth()))
	out.Tilt *= factor

	saturation = positionRoom(&out, g.errors.position, perAccel*min(plant.Jerk(0, slew), plant.Jerk(1, slew)))
	saturation = min(1, max(saturation, g.fallback.velocity[0]/out.Velocity[0]))
	slow(0, saturation)
	slow(1, saturation)
	// A quick filter whose input must be held back is slower than a slow one.
	out.Tilt = min(out.Tilt, max(slowestTilt, out.Tilt*saturation))
	return out, saturation
}

// positionRoom is [attitudeRoom] for the position loop, whose tilt cannot swing as fast as a large error, m, would ask.
func positionRoom(g *cascade.PositionGains, err, maxCrackle float64) float64 {
	const (
		overCrossover = 1.3                   // the frequency of a swing, over the velocity gain
		maxJerk       = cascade.MaxJerk / 2.0 // m/s³
	)
	frequency := overCrossover * g.Velocity[0]
	jerk := g.Position[0] * err * frequency
	snap, crackle := jerk*frequency, jerk*frequency*frequency
	if jerk <= maxJerk && snap <= g.MaxSnap && crackle <= maxCrackle {
		return 1
	}
	return min(math.Cbrt(maxJerk/jerk), math.Pow(g.MaxSnap/snap, 1.0/4), math.Pow(maxCrackle/crackle, 1.0/5))
}

// errorEnvelope holds the recent peaks of the loops' errors.
type errorEnvelope struct {
	attitude [2]float64 // rad, in tilt and in yaw
	position float64    // m, level
}

// follow takes this tick's errors in position, and the last tick's in attitude. velocityGain, 1/s, weighs a speed against a distance.
func (e *errorEnvelope) follow(s *Situation, velocityGain float64) {
	const (
		attitudeRelease = 0.5 // s in which the gains come back after a large error
		positionRelease = 1.5 // s
	)
	keep := 1 - filter.Approach(s.Step, attitudeRelease)
	e.attitude[0] = max(keep*e.attitude[0], flight.Length(flight.Horizontal(s.AttitudeError)))
	e.attitude[1] = max(keep*e.attitude[1], math.Abs(s.AttitudeError.Z))
	e.position *= 1 - filter.Approach(s.Step, positionRelease)
	if s.Setpoint.Hold == flight.HoldPosition {
		e.position = max(e.position, flight.Length(flight.Horizontal(s.PositionError))+flight.Length(flight.Horizontal(s.VelocityError))/velocityGain)
	}
}
