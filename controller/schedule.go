package controller

import (
	"math"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// schedule sets the baseline's gains for each tick.
type schedule struct {
	// The knobs' values.
	attitude, rate, lead, delayLead, yaw, yawRate, gyroJitter, hiddenDelay, overFlapping float64
	lean, position, velocity, height, climb                                              float64

	cutoff  [3]float64 // rad/s, of the gyro's filter
	untuned float64    // s since the cut-offs were last moved
	calm    law.Gains
	current law.Gains
}

func newSchedule(told *law.Config) schedule {
	v := told.Values
	s := schedule{
		attitude: v[law.BaselineAttitude], rate: v[law.BaselineRate], lead: v[law.BaselineLead],
		yaw: v[law.BaselineYaw], yawRate: v[law.BaselineYawRate], gyroJitter: v[law.BaselineGyroJitter], hiddenDelay: v[law.BaselineDelay],
		delayLead: v[law.BaselineDelayLead], overFlapping: v[law.BaselineStiffness],
		lean: v[law.BaselineLean], position: v[law.BaselinePosition], velocity: v[law.BaselineVelocity],
		height: v[law.BaselineHeight], climb: v[law.BaselineClimb],
	}
	const first = 200 // rad/s, until the vibration has been measured
	s.cutoff = [3]float64{first, first, first}
	return s
}

// calmCorner is that of the calm gains' integral, over the loop's bandwidth. It costs 11° of phase.
const calmCorner = 0.2

// unsurePace is the position loop's until an untold vehicle has been identified. It is then about as slow as PX4's.
const unsurePace = 0.6

// leastAttitudePace bounds the supervisor's slowing of the attitude loop. Any softer, and the gusts would upset the vehicle.
const leastAttitudePace = 0.7

// slowestLean, rad/s, bounds the slowing of the position loop. Any slower, and the wind would carry the vehicle off.
const slowestLean = 5.5

// gains returns the law's own gains, or else those of its knobs, slowed to the supervisor's and the slew guard's paces.
func (c *schedule) gains(s *Situation, senses *senses, supervised float64, guard *slewGuard, plugged *pluggedLaw, free bool) *law.Gains {
	c.derive(s, senses)
	c.quieten(s, senses)
	pace, attitudePace := min(supervised, guard.pace()), min(max(supervised, leastAttitudePace), guard.pace())
	c.current = c.calm
	own := &c.calm
	if plugged.scheduler != nil && free {
		own = plugged.schedule(s, &senses.survey, &c.calm)
	}
	if s.Share == 1 && pace == 1 && guard.heightPace() == 1 {
		return own
	}
	lean := c.calm.Lean + s.Share*(own.Lean-c.calm.Lean)
	travelPace := max(pace, min(1, slowestLean/lean))
	s.Pace *= travelPace
	g := &c.current
	for i, travelPace := range [...]float64{travelPace, travelPace, min(travelPace, guard.heightPace())} {
		// A law's integral holds its trim, so the calm gains keep one.
		calm := c.calm.Axes[i]
		if own.Axes[i].Integral > 0 {
			calm.Integral = calm.SafeIntegral(&senses.survey, i, calmCorner)
		}
		g.Axes[i] = slowed(calm.Toward(&own.Axes[i], s.Share*s.Share), &senses.survey, i, attitudePace, c.overFlapping)
		g.Velocity[i] = travelPace * (g.Velocity[i] + s.Share*(own.Velocity[i]-g.Velocity[i]))
		g.Position[i] = travelPace * travelPace * (g.Position[i] + s.Share*(own.Position[i]-g.Position[i]))
	}
	g.Lean = travelPace * lean
	return g
}

// derive scales the knobs, which are for the nominal vehicle, to the model in use.
func (c *schedule) derive(s *Situation, senses *senses) {
	plant, m := &senses.survey.Plant, &senses.model
	feared := *m
	feared.Delay += c.hiddenDelay - estimate.HiddenDelay
	feared.Delay += 2 * filter.Butterworth / min(c.cutoff[0], c.cutoff[1])
	if senses.identified {
		feared.Delay += senses.survey.DelayDoubt()
	}
	tilt := plant.TiltPace(&feared) / plant.TiltPace(&plant.Nominal)
	yaw, height := plant.YawPace(&feared)/plant.YawPace(&plant.Nominal), plant.HeightPace(&feared)/plant.HeightPace(&plant.Nominal)
	s.Pace, s.Lead = tilt, max(0, m.Delay-plant.GyroLag)+m.Lag+plant.Period/2
	tiltLead := c.lead * m.Lag
	if !plant.Inner {
		// With quick motors it is the delay that needs the lead.
		tiltLead += c.delayLead * feared.Delay
	}
	for axis := range c.calm.Axes {
		attitude, rate, lead := c.attitude*tilt, c.rate*tilt, tiltLead
		if axis == 2 {
			attitude, rate, lead = c.yaw*yaw, c.yawRate*yaw, 0
		}
		rate /= m.Gain[axis]
		c.calm.Axes[axis] = law.AxisGains{
			Attitude: attitude * (rate + plant.RateLoop.P[axis]), Rate: rate, Accel: rate * lead,
			Cutoff: c.cutoff[axis], Damping: filter.Butterworth, Rolloff: 2 / plant.Period,
		}
	}
	if senses.untold && !senses.survey.Identified {
		tilt *= unsurePace
	}
	velocity, climb := c.velocity*tilt, c.climb*height
	c.calm.Velocity = flight.Axes{velocity, velocity, climb}
	c.calm.Position = flight.Axes{c.position * tilt * velocity, c.position * tilt * velocity, c.height * height * climb}
	c.calm.Lean = c.lean * tilt
}

// quieten moves each cut-off until the vibration that passes it is as much as the knob
// allows. The loop slows for the filter's lag, so a rough vehicle gets a calmer loop and not a ringing one.
func (c *schedule) quieten(s *Situation, senses *senses) {
	const interval, stride, crossovers = 0.04, 1.06, 2.5 // s; each step's factor; the least cut-off over the loop's pace
	c.untuned += s.Step
	// A large swing passes for vibration, and more lag would feed it.
	const thrown, hold = 8 * flight.Degree, 0.3 // and s
	if flight.Length(flight.Horizontal(s.AttitudeError)) > thrown {
		c.untuned = -hold
	}
	if c.untuned < interval {
		return
	}
	c.untuned = 0
	plant, spectrum := &senses.survey.Plant, &senses.survey.Moment
	least := crossovers * plant.TiltPace(&senses.model)
	for axis, cutoff := range c.cutoff {
		jitter := 0.0
		for band, frequency := range spectrum.Frequency {
			if frequency < least/2 {
				break
			}
			over := frequency * frequency / (cutoff * cutoff)
			jitter += spectrum.Density[band][axis] * frequency * math.Ln2 / (1 + over*over)
		}
		if jitter > c.gyroJitter*c.gyroJitter {
			cutoff /= stride
		} else {
			cutoff *= stride
		}
		c.cutoff[axis] = flight.Clamp(cutoff, least, max(least, 2/plant.Period))
	}
}
