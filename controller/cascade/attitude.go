package cascade

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// Attitude is Lee, Leok and McClamroch's law on SO(3) (arXiv 1003.2005), with an integral
// and a feed-forward that inverts the actuators. A tick is [Attitude.Track] and then
// [Attitude.Control], so that a law can see the errors before it adds its correction.
type Attitude struct {
	started   bool
	rateError filter.SmoothedVec // rad/s, body
	residual  filter.SmoothedVec // rad/s², body
	damping   flight.Axes        // rad/s²: the gyro's part of the feedback
	integral  flight.Axes        // rad/s²

	yawDemand     float64 // rad/s², through the inverse of the zero that rotor inertia adds
	innerIntegral r3.Vec  // rad/s², body: what an autopilot's integral has made of the feed-forward
}

// AttitudeGains are the loop's for one tick, by body axis.
type AttitudeGains struct {
	Axes [3]law.AxisGains
	// Observer, 1/s, draws each integral to the moment that is measured. An integral's own gain falls
	// with the cube of the bandwidth, so in a slow loop it would let a steady moment turn the vehicle over.
	Observer flight.Axes
}

// Vehicle is what the loops know of what they fly.
type Vehicle struct {
	Plant    *estimate.Plant
	Model    *estimate.Model
	Inertia  flight.Axes // kg·m²
	Limit    flight.Axes // rad/s² of the nominal vehicle: the most that an integral may hold
	GyroBias r3.Vec      // rad/s, body
}

// Measurement is the attitude loop's view of one sample.
type Measurement struct {
	Attitude flight.Rotation // body to world
	Rate     r3.Vec          // rad/s, body, without the gyro's bias
	Residual r3.Vec          // rad/s², body: the acceleration that the actuators' model leaves
	Trusted  bool            // the residual is of free flight and sound sensors
}

// Tracking is the target as the vehicle's body frame sees it, and the errors.
type Tracking struct {
	Error       r3.Vec // rad: from the target to the vehicle
	RateError   r3.Vec // rad/s, filtered
	Residual    r3.Vec // rad/s², filtered alike
	TargetRate  r3.Vec // rad/s
	TargetAccel r3.Vec // rad/s²
	TargetJerk  r3.Vec // rad/s³
}

// Input is what the attitude loop adds to its own feedback and feed-forward, and when it may integrate.
type Input struct {
	Correction r3.Vec  // rad/s², body, of the real vehicle
	Free       bool    // in the air and touching nothing
	Trusted    bool    // as in [Measurement]
	Saturated  [3]bool // the last demand about that axis was cut
}

// Demand is what the attitude loop asks of the actuators, in the body frame.
type Demand struct {
	Accel r3.Vec // rad/s², of the nominal vehicle: all of it
	Rate  r3.Vec // rad/s: what an autopilot's rate loop would measure on the target

	Feedback    r3.Vec // rad/s²: the part of Accel that answers the errors
	FeedForward r3.Vec // rad/s²: the part that the target's motion needs
}

// Track compares a sample with the target.
func (l *Attitude) Track(dt float64, t *Target, m *Measurement, gains *AttitudeGains, v *Vehicle) (k Tracking) {
	offset := m.Attitude.To(t.Attitude)
	k.Error = attitudeError(offset)
	k.TargetRate = offset.ToWorld(t.Rate)
	k.TargetAccel = r3.Sub(offset.ToWorld(t.Accel), r3.Cross(l.rateError.Value(), k.TargetRate))
	k.TargetJerk = offset.ToWorld(t.Jerk)

	// The gyro is compared with the target as it was when the gyro was true.
	rateError := r3.Sub(m.Rate, flight.AddScaled(k.TargetRate, -v.Plant.GyroLag, k.TargetAccel))
	if !l.started {
		l.started = true
		l.rateError.Rest(rateError)
	}
	rateErrors, residuals := flight.AxesOf(rateError), flight.AxesOf(m.Residual)
	for axis := range gains.Axes {
		lowPass := filter.NewSecondOrder(dt, gains.Axes[axis].Cutoff, gains.Axes[axis].Damping)
		l.rateError[axis].Follow(lowPass, rateErrors[axis])
		if m.Trusted {
			l.residual[axis].Follow(lowPass, residuals[axis])
		}
	}
	k.RateError, k.Residual = l.rateError.Value(), l.residual.Value()
	return k
}

// Control returns the demand for the errors that [Attitude.Track] has just found.
func (l *Attitude) Control(dt float64, k *Tracking, in *Input, gains *AttitudeGains, v *Vehicle) Demand {
	if in.Free && in.Trusted {
		l.integrate(dt, k, in, gains, v)
	}
	d := l.feedForward(dt, k, in, v)
	d.Feedback = l.feedBack(dt, k, gains)
	d.Accel = r3.Add(d.Accel, d.Feedback)
	return d
}

// integrate is bounded, and stops where it would drive a saturated axis further.
func (l *Attitude) integrate(dt float64, k *Tracking, in *Input, gains *AttitudeGains, v *Vehicle) {
	unanswered := flight.AxesOf(v.Model.Gain.Divide(r3.Add(k.Residual, in.Correction)))
	for axis, err := range flight.AxesOf(k.Error) {
		gain, integral := gains.Axes[axis].Integral, &l.integral[axis]
		if windsUp := in.Saturated[axis] && err**integral <= 0; !windsUp {
			*integral = flight.Clamp(*integral-dt*gain*err, -v.Limit[axis], v.Limit[axis])
		}
		if gain > 0 {
			*integral -= dt * gains.Observer[axis] * (unanswered[axis] + *integral)
		}
	}
}

func (l *Attitude) feedBack(dt float64, k *Tracking, gains *AttitudeGains) r3.Vec {
	var feedback flight.Axes
	for axis, err := range flight.AxesOf(k.Error) {
		g, rate := &gains.Axes[axis], &l.rateError[axis]
		l.damping[axis] += filter.Approach(dt, 1/g.Rolloff) * (g.Rate*rate.Value + g.Accel*rate.Rate - l.damping[axis])
		feedback[axis] = l.integral[axis] - g.Attitude*err - l.damping[axis]
	}
	return feedback.Vec()
}

// feedForward returns what moves the vehicle with its target, and gives the correction.
func (l *Attitude) feedForward(dt float64, k *Tracking, in *Input, v *Vehicle) (d Demand) {
	plant, m := v.Plant, v.Model
	// The target's jerk makes up for the time that the actuators take. In yaw the rotors' inertia does.
	delay := max(0, m.Delay-plant.GyroLag) + plant.Period/2
	lead := flight.Axes{delay + m.Lag, delay + m.Lag, delay + plant.RateLoop.YawLag + max(0, m.Lag-m.YawLead)}
	planned := r3.Add(k.TargetAccel, lead.Times(k.TargetJerk))
	// The raw gyro would bring its vibration into yaw, which has little range.
	rate := r3.Add(k.TargetRate, k.RateError)
	d.FeedForward = m.Gain.Divide(planned)
	d.Accel = m.Gain.Divide(r3.Add(r3.Add(planned, estimate.Gyroscopic(v.Inertia, rate)), in.Correction))
	before := l.yawDemand
	l.yawDemand += filter.Approach(dt, max(m.YawLead, m.Lag)) * (d.Accel.Z - before)
	d.Accel.Z = l.yawDemand + m.Lag*(l.yawDemand-before)/dt

	if loop := &plant.RateLoop; plant.Inner {
		d.Rate = flight.AddScaled(r3.Add(k.TargetRate, v.GyroBias), delay-m.InnerDelay, k.TargetAccel)
		d.Accel = r3.Add(d.Accel, r3.Sub(loop.D.Times(k.TargetAccel), loop.FF.Times(d.Rate)))
		d.Accel = r3.Sub(d.Accel, l.innerIntegral)
		if in.Free {
			growth := flight.AddScaled(loop.I.Times(loop.P.Divide(d.Accel)), -estimate.IntegralLeak, l.innerIntegral)
			l.innerIntegral = v.Limit.Clamp(flight.AddScaled(l.innerIntegral, min(dt, estimate.LongGap), growth))
		}
	}
	return d
}
