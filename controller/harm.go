package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/coupling"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// harmWatch looks for signs that a law makes the flight worse. It sees only what
// goes into and comes out of the loops, so it serves every law.
type harmWatch struct {
	attitude, rate       [3]swingCounter
	feedback, correction [2]swingCounter
	commanded            float64 // rad/s: the recent peak of the target's rate
	ringing              bool    // the oscillation is of the attitude loop, and fast
	gusts                gusts
	saturated            float64 // share of the last second

	steady        r3.Vec   // rad/s², body: what the law's moment steadily leaves
	moment        forecast // rad/s², body
	force         forecast // m/s², world
	attitudeError float64  // mean square, rad²
	tiltError     float64  // the same of roll and pitch, over a longer time

	swung   float64 // rad of its phase for which a large swing has not died away
	growing bool    // that is long enough to be sure
}

// harmInputs is what a tick has put into the loops.
type harmInputs struct {
	moment     r3.Vec      // rad/s², body: all that the law asks for, whether or not it is applied
	force      r3.Vec      // m/s², world: likewise
	feedback   r3.Vec      // m/s², world: what the position loop asks for
	integrated flight.Axes // 1 about each axis that has an integral, and otherwise 0
	swing      coupling.Tone
	saturated  bool
	trusted    bool // the sample is sound, though the vehicle may be in contact
	usual      usualSwing
}

// forecast compares a disturbance with what a law holds against it.
type forecast struct {
	disturbance filter.SmoothedVec
	prediction  filter.SmoothedVec // filtered alike
	without     float64            // mean square of the disturbance
	with        float64            // and of what the prediction leaves of it
}

const harmMemory = 1 // s

func (f *forecast) add(dt float64, disturbance, correction r3.Vec) {
	const foreseeable = 12 // rad/s: no law cancels a disturbance that is faster
	slow, share := filter.NewSecondOrder(dt, foreseeable, filter.Butterworth), filter.Approach(dt, harmMemory)
	f.disturbance.Follow(slow, disturbance)
	f.prediction.Follow(slow, r3.Scale(-1, correction))
	f.without += share * (r3.Norm2(f.disturbance.Value()) - f.without)
	f.with += share * (r3.Norm2(r3.Sub(f.disturbance.Value(), f.prediction.Value())) - f.with)
}

// worseThanNone reports whether the prediction adds to the disturbance, by more than is harmless.
func (f *forecast) worseThanNone(harmless float64) bool {
	const worse = 1.5 // times the disturbance's power
	return f.with > worse*f.without+harmless*harmless
}

// Swings smaller than these harm nothing, whatever their cause. They are well
// above what the strongest vibration and gusts give a stable loop.
const (
	harmfulTilt  = 3 * flight.Degree
	harmfulYaw   = 8 * flight.Degree
	harmfulRate  = 0.5 // rad/s
	harmfulAccel = 2   // m/s², or 12°

	harmfulSwing = 0.7 // m/s²: a load of a quarter of the mass that swings by 20°

	// uncontrolledTilt, RMS, is out of control, though a swing that saturates the motors may have no rhythm to count.
	uncontrolledTilt = 12 * flight.Degree
)

// usualSwing is what the gusts would do on the knobs' gains. A small vehicle is thrown about by
// degrees under any law, at times with a rhythm, and a fade would only make that worse.
type usualSwing struct {
	tilt, rate, accel float64 // rad, rad/s and m/s²
}

// gusts measures the disturbance that is too slow to be the echo of an oscillation.
type gusts struct {
	steady        r3.Vec  // rad/s², body
	moment, force float64 // mean squares, without the steady part
}

func (h *harmWatch) usual(s *Situation, est *estimator, tuned *law.AxisGains) usualSwing {
	const (
		steadyLag = 1 // s
		memory    = 2 // s
	)
	g, estimates := &h.gusts, &est.estimates
	if s.Learn {
		share, moment := filter.Approach(s.Step, memory), h.moment.disturbance.Value()
		g.steady = flight.Toward(g.steady, moment, filter.Approach(s.Step, steadyLag))
		g.moment += share * (r3.Norm2(flight.Horizontal(r3.Sub(moment, g.steady))) - g.moment)
		g.force += share * (r3.Norm2(flight.Horizontal(r3.Sub(s.ForceEstimate, est.forceTrim))) - g.force)
	}
	input := math.Sqrt(g.moment) / est.model.Gain[0]
	return usualSwing{input / tuned.Attitude, input / (tuned.Rate + estimates.Plant.RateLoop.P[0]), math.Sqrt(g.force)}
}

// observe returns the harm that a tick shows, if any.
func (h *harmWatch) observe(s *Situation, in *harmInputs) flight.Reason {
	const (
		lasting = 0.8 // of the time, saturated
		// A smaller miss is not worth the fade, nor one that leaves the vehicle
		// on its target: a correction may rightly hold more than the disturbance.
		harmlessMoment = 2   // rad/s²
		harmlessForce  = 2   // m/s²
		harmlessError  = 0.3 // m
	)
	dt := s.Step
	oscillating := h.oscillates(s, in)
	share := filter.Approach(dt, harmMemory)
	h.saturated -= share * h.saturated
	if in.saturated {
		h.saturated += share
	}
	if s.Learn {
		// An integral answers what is steady, so with one a law is judged on the rest.
		h.moment.add(dt, s.MomentResidual, r3.Sub(in.moment, in.integrated.Times(h.steady)))
		h.steady = flight.Toward(h.steady, r3.Add(s.MomentResidual, in.moment), filter.Approach(dt, harmMemory/2.0))
		h.force.add(dt, s.ForceEstimate, in.force)
	}
	if in.trusted {
		h.attitudeError += share * (r3.Norm2(flight.Axes{1, 1, harmfulTilt / harmfulYaw}.Times(s.AttitudeError)) - h.attitudeError)
		h.tiltError += filter.Approach(dt, giveUpTime) * (min(r3.Norm2(flight.Horizontal(s.AttitudeError)), 4*uncontrolledTilt*uncontrolledTilt) - h.tiltError)
	}
	switch {
	case s.Setpoint.Aerobatic:
		h.attitude, h.rate, h.feedback = [3]swingCounter{}, [3]swingCounter{}, [2]swingCounter{}
	case oscillating:
		return flight.Oscillation
	case h.saturated > lasting:
		return flight.Saturation
	case h.moment.worseThanNone(harmlessMoment) && h.attitudeError > harmfulTilt*harmfulTilt,
		h.force.worseThanNone(harmlessForce) && flight.Length(s.PositionError) > harmlessError:
		return flight.PoorPrediction
	}
	return flight.NoReason
}

// oscillates reports whether either loop swings in a way that does not die away.
func (h *harmWatch) oscillates(s *Situation, in *harmInputs) (oscillating bool) {
	const (
		// A target that swings leaves an error that swings with it, which is no instability.
		release   = 2   // s in which its rate is forgotten
		following = 0.4 // of that rate
		lagging   = 0.2 // s of it

		chatter = 0.6             // of a correction's limit
		sure    = 3 * 2 * math.Pi // rad for which a swing must go on growing: gusts feed it for less
	)
	dt, usual, rates := s.Step, &in.usual, flight.AxesOf(s.RateError)
	// At a slew limit the target's rate is left out, but the setpoint swings all the same.
	h.commanded = max(flight.Length(s.TargetRate), flight.Length(s.Setpoint.Rate), h.commanded*(1-filter.Approach(dt, release)))
	h.ringing = false
	for axis, err := range flight.AxesOf(s.AttitudeError) {
		harmful := [...]float64{harmfulTilt + usual.tilt, harmfulTilt + usual.tilt, harmfulYaw}[axis]
		oscillating = h.attitude[axis].count(dt, err, harmful+lagging*h.commanded) || oscillating
		swinging := h.rate[axis].count(dt, rates[axis], harmfulRate+usual.rate+following*h.commanded)
		h.ringing = h.ringing || swinging && h.rate[axis].lasts(harmfulRate+usual.rate)
	}
	for axis := range h.feedback {
		oscillating = h.feedback[axis].count(dt, flight.AxesOf(in.feedback)[axis], harmfulAccel+usual.accel) || oscillating
		// A correction that slams from limit to limit wears the motors, even if it is too fast to move the vehicle.
		chatters := h.correction[axis].count(dt, flight.AxesOf(in.moment)[axis], chatter*s.MomentLimit[axis])
		h.ringing = h.ringing || chatters && h.correction[axis].lasts(s.MomentLimit[axis])
	}
	// A load that is pumped passes for gusts above, since its force grows with its swing.
	if h.swung += dt * in.swing.Frequency; !in.swing.Lasting || in.swing.Force < harmfulSwing {
		h.swung = 0
	}
	h.growing = h.swung > sure && !s.Setpoint.Aerobatic
	return oscillating || h.ringing || h.growing
}
