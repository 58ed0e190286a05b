package controller

import (
	"math"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// knobs are the baseline's settings: gains for the nominal vehicle, as [law.BaselineKnobs] names them.
type knobs struct {
	attitude, rate  float64 // 1/s, in roll and pitch
	yaw, yawRate    float64 // 1/s
	lead, delayLead float64 // of the motors' lag, and of the delay
	gyroJitter      float64 // rad/s², RMS, that may pass the gyro's filter
	hiddenDelay     float64 // s
	overFlapping    float64 // the least stiffness, over the air's flapping

	tilt               float64 // rad/s
	position, velocity float64 // 1/s
	height, climb      float64 // 1/s
}

func knobsOf(v flight.Values) knobs {
	return knobs{
		attitude: v[law.BaselineAttitude], rate: v[law.BaselineRate], lead: v[law.BaselineLead],
		yaw: v[law.BaselineYaw], yawRate: v[law.BaselineYawRate], gyroJitter: v[law.BaselineGyroJitter], hiddenDelay: v[law.BaselineDelay],
		delayLead: v[law.BaselineDelayLead], overFlapping: v[law.BaselineStiffness],
		tilt: v[law.BaselineTilt], position: v[law.BaselinePosition], velocity: v[law.BaselineVelocity],
		height: v[law.BaselineHeight], climb: v[law.BaselineClimb],
	}
}

// scaled returns the knobs' gains for the estimator's design model and a gyro filter's cut-offs, rad/s,
// and the bandwidth of their tilt loop over the nominal vehicle's.
func (k *knobs) scaled(est *estimator, cutoff flight.Axes) (gains law.Gains, bandwidth float64) {
	plant, m := &est.estimates.Plant, &est.design
	slowest := *m
	slowest.Delay += k.hiddenDelay - estimate.HiddenDelay
	slowest.Delay += 2 * filter.Butterworth / min(cutoff[0], cutoff[1])
	if est.identified {
		slowest.Delay += est.estimates.DelayStdDev()
	}
	tilt := plant.TiltBandwidth(&slowest) / plant.TiltBandwidth(&plant.Nominal)
	yaw, height := plant.YawBandwidth(&slowest)/plant.YawBandwidth(&plant.Nominal), plant.HeightBandwidth(&slowest)/plant.HeightBandwidth(&plant.Nominal)
	tiltLead := k.lead * m.Lag
	if !plant.Inner {
		// With quick motors it is the delay that needs the lead.
		tiltLead += k.delayLead * slowest.Delay
	}
	for axis := range gains.Axes {
		attitude, rate, lead := k.attitude*tilt, k.rate*tilt, tiltLead
		if axis == 2 {
			attitude, rate, lead = k.yaw*yaw, k.yawRate*yaw, 0
		}
		rate /= m.Gain[axis]
		gains.Axes[axis] = law.AxisGains{
			Attitude: attitude * (rate + plant.RateLoop.P[axis]), Rate: rate, Accel: rate * lead,
			Cutoff: cutoff[axis], Damping: filter.Butterworth, Rolloff: 2 / plant.Period,
		}
	}
	level := tilt
	if est.untold && !est.estimates.Identified && !plant.Inner {
		// A slew limit may hide behind the guess, and a quick tilt would then overturn the vehicle.
		const unidentified = 0.6
		level *= unidentified
	}
	velocity, climb := k.velocity*level, k.climb*height
	gains.Velocity = flight.Axes{velocity, velocity, climb}
	gains.Position = flight.Axes{k.position * level * velocity, k.position * level * velocity, k.height * height * climb}
	gains.TiltFilter = k.tilt * level
	return gains, tilt
}

// gyroFilter moves each axis's cut-off until the vibration that passes it is as much as the knob allows.
// The knobs' gains fall for the filter's lag, so a rough vehicle gets a slower loop and not a ringing one.
type gyroFilter struct {
	cutoff flight.Axes // rad/s
	waited float64     // s since the cut-offs were last moved
}

func newGyroFilter() gyroFilter {
	const first = 200 // rad/s, until the vibration has been measured
	return gyroFilter{cutoff: flight.Axes{first, first, first}}
}

// tune takes the error in tilt, rad, and the RMS noise that may pass, rad/s².
func (f *gyroFilter) tune(dt float64, est *estimator, tiltError, allowed float64) {
	const (
		interval   = 0.04              // s between steps
		ratio      = 1.06              // of a cut-off, from one step to the next
		crossovers = 2.5               // the least cut-off, over the loop's bandwidth
		largeError = 8 * flight.Degree // so large a swing passes for vibration, and more lag would feed it
		hold       = 0.3               // s for which the cut-offs then stay
	)
	f.waited += dt
	if tiltError > largeError {
		f.waited = -hold
	}
	if f.waited < interval {
		return
	}
	f.waited = 0
	plant, spectrum := &est.estimates.Plant, &est.estimates.Moment
	least := crossovers * plant.TiltBandwidth(&est.design)
	for axis, cutoff := range f.cutoff {
		noise := 0.0
		for band, frequency := range spectrum.Frequency {
			if frequency < least/2 {
				break
			}
			over := frequency * frequency / (cutoff * cutoff)
			noise += spectrum.Density[band][axis] * frequency * math.Ln2 / (1 + over*over)
		}
		if noise > allowed*allowed {
			cutoff /= ratio
		} else {
			cutoff *= ratio
		}
		f.cutoff[axis] = flight.Clamp(cutoff, least, max(least, 2/plant.Period))
	}
}
