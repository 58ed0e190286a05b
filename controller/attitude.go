package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// attitudeLoop is Lee, Leok and McClamroch's law on SO(3) (arXiv 1003.2005), with
// a feed-forward that inverts the actuators.
type attitudeLoop struct {
	overFlapping float64 // [law.BaselineStiffness]

	started             bool
	rateError, residual filter.SmoothedVec
	damping             flight.Axes // rad/s²: the gyro's part of the feedback
	integral            flight.Axes // rad/s²
	envelope            [2]float64  // rad: the recent peak of the error in tilt, and in yaw
	saturated           [3]bool

	yawDrive      float64 // rad/s²: the yaw demand through the kick's lag
	innerIntegral r3.Vec  // rad/s², body: what an autopilot's integral has made of the demand

	feedback, planned r3.Vec // rad/s², body: the two parts of the last drive
	activity          flight.Axes
	plannedActivity   float64
}

// drive is what the attitude loop asks of the actuators.
type drive struct {
	accel r3.Vec // rad/s², body, of the nominal vehicle
	rate  r3.Vec // rad/s, body: what an autopilot's rate loop would measure on the target
}

// track fills in the situation's attitude errors and target.
func (l *attitudeLoop) track(s *Situation, t *target, gains *law.Gains, senses *senses) {
	offset := s.Attitude.To(t.attitude)
	s.AttitudeError = attitudeError(offset)
	s.TargetRate = offset.ToWorld(t.rate)
	s.TargetAccel = r3.Sub(offset.ToWorld(t.accel), r3.Cross(l.rateError.Value(), s.TargetRate))
	s.TargetJerk = offset.ToWorld(t.jerk)

	// The gyro is compared with the target as it was when the gyro was true.
	miss := r3.Sub(s.Rate, flight.AddScaled(s.TargetRate, -senses.survey.Plant.GyroLag, s.TargetAccel))
	if !l.started {
		l.started = true
		l.rateError.Rest(miss)
	}
	misses, residuals := flight.AxesOf(miss), flight.AxesOf(senses.residual)
	for axis := range gains.Axes {
		smooth := filter.NewSecondOrder(s.Step, gains.Axes[axis].Cutoff, gains.Axes[axis].Damping)
		l.rateError[axis].Follow(smooth, misses[axis])
		if s.Learn {
			l.residual[axis].Follow(smooth, residuals[axis])
		}
	}
	s.RateError, s.MomentResidual = l.rateError.Value(), l.residual.Value()
}

// drive returns the baseline with a correction, rad/s² of the real vehicle, and a probe. The gains have been slowed to pace.
func (l *attitudeLoop) drive(s *Situation, gains *law.Gains, senses *senses, pace float64, correction, probe r3.Vec, free bool) drive {
	plant, m := &senses.survey.Plant, &senses.model
	feedback := l.feedBack(s, gains, senses, pace, correction, free)

	// The target's jerk makes up for the time that the actuators take. The kick does so in yaw.
	delay := max(0, m.Delay-plant.GyroLag) + plant.Period/2
	lead := flight.Axes{delay + m.Lag, delay + m.Lag, delay + plant.RateLoop.YawLag + max(0, m.Lag-m.Kick)}
	planned := r3.Add(s.TargetAccel, lead.Times(s.TargetJerk))
	// The raw gyro would bring its vibration into yaw, which has little range.
	rate := r3.Add(s.TargetRate, s.RateError)
	demand := m.Gain.Divide(r3.Add(r3.Add(planned, gyroscopic(senses.inertia, rate)), correction))
	before := l.yawDrive
	l.yawDrive += filter.Approach(s.Step, max(m.Kick, m.Lag)) * (demand.Z - before)
	demand.Z = l.yawDrive + m.Lag*(l.yawDrive-before)/s.Step

	var d drive
	if loop := &plant.RateLoop; plant.Inner {
		d.rate = flight.AddScaled(r3.Add(s.TargetRate, senses.attitude.Bias), delay-m.InnerDelay, s.TargetAccel)
		demand = r3.Add(demand, r3.Sub(loop.D.Times(s.TargetAccel), loop.FF.Times(d.rate)))
		demand = r3.Sub(demand, l.innerIntegral)
		if free {
			growth := flight.AddScaled(loop.I.Times(loop.P.Divide(demand)), -estimate.IntegralLeak, l.innerIntegral)
			l.innerIntegral = senses.driveLimit.Clamp(flight.AddScaled(l.innerIntegral, min(s.Step, estimate.LongGap), growth))
		}
	}
	l.measure(s.Step, feedback, m.Gain.Divide(planned))
	d.accel = r3.Add(r3.Add(demand, feedback), probe)
	return d
}

func (l *attitudeLoop) feedBack(s *Situation, gains *law.Gains, senses *senses, pace float64, correction r3.Vec, free bool) r3.Vec {
	const release = 0.5 // s in which the gains come back after a large error
	keep := 1 - filter.Approach(s.Step, release)
	l.envelope[0] = max(keep*l.envelope[0], flight.Length(flight.Horizontal(s.AttitudeError)))
	l.envelope[1] = max(keep*l.envelope[1], math.Abs(s.AttitudeError.Z))

	var feedback flight.Axes
	unanswered := flight.AxesOf(senses.model.Gain.Divide(r3.Add(s.MomentResidual, correction)))
	for axis, miss := range flight.AxesOf(s.AttitudeError) {
		g := withinAuthority(gains.Axes[axis], &senses.survey, axis, l.envelope[axis/2], l.overFlapping)
		rate, integral := &l.rateError[axis], &l.integral[axis]
		l.damping[axis] += filter.Approach(s.Step, 1/g.Rolloff) * (g.Rate*rate.Value + g.Accel*rate.Rate - l.damping[axis])
		if windsUp := l.saturated[axis] && miss**integral <= 0; free && s.Learn && !windsUp {
			*integral = flight.Clamp(*integral-s.Step*g.Integral*miss, -senses.driveLimit[axis], senses.driveLimit[axis])
		}
		if g.Integral > 0 && free && s.Learn {
			*integral -= s.Step * catchingUp(senses, min(pace, math.Sqrt(g.Attitude/gains.Axes[axis].Attitude))) * (unanswered[axis] + *integral)
		}
		feedback[axis] = *integral - g.Attitude*miss - l.damping[axis]
	}
	return feedback.Vec()
}

// catchingUp returns the rate, 1/s, at which an integral is drawn to the moment that is measured. The integral's
// own gain falls with the cube of a loop's pace, and is calm at first, so by itself it would let a steady moment turn the vehicle over.
func catchingUp(senses *senses, pace float64) float64 {
	const share, firstPace = 0.55, 0.5 // of the vehicle's own pace, at a loop's pace of 0; and what the first gains count as
	survey := &senses.survey
	if !survey.Identified {
		pace = min(pace, firstPace)
	}
	if survey.Plant.Inner || pace == 1 {
		return 0 // an autopilot's rate loop is never slowed
	}
	return share * (1 - pace) * survey.Plant.TiltPace(&senses.model)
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

// measure keeps the mean square of the rate of change of each part of the drive.
func (l *attitudeLoop) measure(dt float64, feedback, planned r3.Vec) {
	const memory = 0.5 // s
	share, perSquare := filter.Approach(dt, memory), 1/(dt*dt)
	for axis, change := range flight.AxesOf(r3.Sub(feedback, l.feedback)) {
		l.activity[axis] += share * (change*change*perSquare - l.activity[axis])
	}
	l.plannedActivity += share * (r3.Norm2(flight.Horizontal(r3.Sub(planned, l.planned)))/2*perSquare - l.plannedActivity)
	l.feedback, l.planned = feedback, planned
}

// untrimmed returns the part of a steady moment about the axes that have no integral to answer it.
func (l *attitudeLoop) untrimmed(gains *law.Gains, steady r3.Vec) r3.Vec {
	left := flight.AxesOf(steady)
	for axis := range left {
		if gains.Axes[axis].Integral > 0 {
			left[axis] = 0
		}
	}
	return left.Vec()
}
