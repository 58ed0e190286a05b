package controller

import (
	"math"

	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// gainSchedule is the one place that sets the loops' gains.
type gainSchedule struct {
	knobs knobs

	gyro  gyroFilter
	slew  slewGuard
	tuned law.Gains // the knobs', for this tick

	attitudeEnvelope [2]float64 // rad: the recent peak of the error in tilt, and in yaw
	positionEnvelope float64    // m
	slowed           float64    // 1 less the bandwidth that it allows
}

const (
	tunedCorner       = 0.2 // of the integral, over the loop's bandwidth
	leastAttitudePace = 0.7
	slowestTilt       = 5.5 // rad/s
)

func (c *gainSchedule) gains(s *Situation, est *estimator, supervised float64, plugged *pluggedLaw, free bool) law.Gains {
	guard, plant := &c.slew, &est.survey.Plant
	c.tuned, s.Pace = c.knobs.scaled(est, c.gyro.cutoff)
	s.Lead = max(0, est.model.Delay-plant.GyroLag) + est.model.Lag + plant.Period/2
	c.gyro.tune(s.Step, est, flight.Length(flight.Horizontal(s.AttitudeError)), c.knobs.gyroJitter)
	pace, attitudePace := min(supervised, guard.pace()), min(max(supervised, leastAttitudePace), guard.pace())
	g, own := c.tuned, &c.tuned
	if plugged.scheduler != nil && free {
		own = plugged.schedule(s, &est.survey, &c.tuned)
	}
	if s.Share == 1 && pace == 1 && guard.heightPace() == 1 {
		return *own
	}
	lean := c.tuned.Lean + s.Share*(own.Lean-c.tuned.Lean)
	travelPace := max(pace, min(1, slowestTilt/lean))
	s.Pace *= travelPace
	for i, travelPace := range [...]float64{travelPace, travelPace, min(travelPace, guard.heightPace())} {
		calm := c.tuned.Axes[i]
		if own.Axes[i].Integral > 0 {
			calm.Integral = calm.SafeIntegral(&est.survey, i, tunedCorner)
		}
		g.Axes[i] = slowed(calm.Toward(&own.Axes[i], s.Share*s.Share), &est.survey, i, attitudePace, c.knobs.overFlapping)
		g.Velocity[i] = travelPace * (g.Velocity[i] + s.Share*(own.Velocity[i]-g.Velocity[i]))
		g.Position[i] = travelPace * travelPace * (g.Position[i] + s.Share*(own.Position[i]-g.Position[i]))
	}
	g.Lean = travelPace * lean
	return g
}

func (c *gainSchedule) position(s *Situation, gains *law.Gains, est *estimator, maxThrust float64) cascade.PositionGains {
	const (
		share         = 0.5
		release       = 1.5 // s
		leastDamping  = 1.8 // 1/s: PX4's own, which any vehicle bears
		overCrossover = 1.3 // the frequency of a swing, over the velocity gain
	)
	plant, m := &est.survey.Plant, &est.model
	gain := share * flight.Gravity * min(m.Gain[0], m.Gain[1])
	g := cascade.PositionGains{
		Position: gains.Position, Velocity: gains.Velocity, Tilt: gains.Lean, MaxThrust: maxThrust,
		ThrustLag: max(0, m.Delay-plant.GyroLag) + m.Lag, MaxSnap: gain * min(plant.Authority[0], plant.Authority[1]),
	}
	if s.Setpoint.Hold == flight.HoldAttitude {
		return g
	}
	maxCrackle := gain * min(plant.Jerk(0, est.survey.Slew), plant.Jerk(1, est.survey.Slew))
	miss := flight.Length(flight.Horizontal(s.PositionError)) + flight.Length(flight.Horizontal(s.VelocityError))/g.Velocity[0]
	c.positionEnvelope = max(miss, c.positionEnvelope*(1-filter.Approach(s.Step, release)))
	push, frequency := g.Position[0]*c.positionEnvelope, overCrossover*g.Velocity[0]
	jerk := push * frequency
	c.slowed = 0
	if snap, crackle := jerk*frequency, jerk*frequency*frequency; jerk > cascade.MaxJerk/2 || snap > g.MaxSnap || crackle > maxCrackle {
		pace := min(math.Cbrt(cascade.MaxJerk/2/jerk), math.Pow(g.MaxSnap/snap, 1.0/4), math.Pow(maxCrackle/crackle, 1.0/5))
		pace = min(1, max(pace, leastDamping/g.Velocity[0]))
		c.slowed = 1 - pace
		for axis := range 2 {
			g.Position[axis], g.Velocity[axis] = g.Position[axis]*pace*pace, g.Velocity[axis]*pace
		}
		g.Tilt = min(g.Tilt, max(slowestTilt, g.Tilt*pace))
	}
	return g
}

func (c *gainSchedule) attitude(s *Situation, gains *law.Gains, est *estimator) (g cascade.AttitudeGains) {
	const release = 0.5 // s in which the gains come back after a large error
	keep := 1 - filter.Approach(s.Step, release)
	c.attitudeEnvelope[0] = max(keep*c.attitudeEnvelope[0], flight.Length(flight.Horizontal(s.AttitudeError)))
	c.attitudeEnvelope[1] = max(keep*c.attitudeEnvelope[1], math.Abs(s.AttitudeError.Z))
	for axis := range g.Axes {
		g.Axes[axis] = withinAuthority(gains.Axes[axis], &est.survey, axis, c.attitudeEnvelope[axis/2], 0)
		g.Observer[axis] = catchingUp(est, min(c.slew.pace(), math.Sqrt(g.Axes[axis].Attitude/gains.Axes[axis].Attitude)))
	}
	return g
}

// catchingUp returns the rate, 1/s, at which an integral is drawn to the moment that is measured. The integral's
// own gain falls with the cube of a loop's pace, and is calm at first, so by itself it would let a steady moment turn the vehicle over.
func catchingUp(est *estimator, pace float64) float64 {
	const share, firstPace = 0.55, 0.5 // of the vehicle's own pace, at a loop's pace of 0; and what the first gains count as
	survey := &est.survey
	if !survey.Identified {
		pace = min(pace, firstPace)
	}
	if survey.Plant.Inner || pace == 1 {
		return 0 // an autopilot's rate loop is never slowed
	}
	return share * (1 - pace) * survey.Plant.TiltPace(&est.model)
}

// withinAuthority slows a loop until it can answer an error, rad, within the motors'
// range and slew limit. A loop that asks for more gets its answer late, and swings ever wider.
func withinAuthority(g law.AxisGains, survey *estimate.Survey, axis int, miss, overFlapping float64) law.AxisGains {
	// The first answer to an error is brief, so it may pass the limits somewhat.
	const overAuthority, overJerk = 1.5, 1.0
	plant := &survey.Plant
	push := g.Attitude * miss
	frequency := 2 * g.Attitude / (g.Rate + plant.RateLoop.P[axis])
	room, jerk := overAuthority*plant.Authority[axis], overJerk*plant.Jerk(axis, survey.Slew)
	if push <= room && push*frequency <= jerk {
		return g
	}
	return slowed(g, survey, axis, min(math.Sqrt(room/push), math.Cbrt(jerk/(push*frequency))), overFlapping)
}

// slowed is [law.AxisGains.Slowed], but never so far that the air would swing the
// vehicle. By Routh's criterion the product of the two gains must be above the flapping, here by margin.
func slowed(g law.AxisGains, survey *estimate.Survey, axis int, pace, margin float64) law.AxisGains {
	if plant, gain := &survey.Plant, survey.Model.Gain[axis]; axis < 2 {
		stiffness := gain * gain * g.Attitude * (g.Rate + plant.RateLoop.P[axis]) / (1 + g.Accel)
		pace = max(pace, min(1, math.Cbrt(margin*survey.Flapping/stiffness)))
	}
	return g.Slowed(pace)
}
