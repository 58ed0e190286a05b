package forecast

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/trace"
)

const (
	shortestStep = 0.0032 // s: about the rate that the learner flies at
	longestStep  = 0.065  // s: more is a gap in the log
)

// step is what a law would have known at one tick of free flight.
type step struct {
	aero.Sample
	time, dt  float64 // s
	position  r3.Vec  // m, world
	located   bool    // position is known
	commanded r3.Vec  // rad/s², body: what the commands should have given over dt
	resumed   bool    // it does not follow from the last step
}

// stepper turns a log's frames into steps. A step takes the means of the frames
// that it spans, so that vibration does not alias.
type stepper struct {
	step
	flying  bool
	resets  float64
	last    time.Duration // when the last frame's body rate was measured
	pending struct {
		dt, thrust       float64 // s, and its product with each mean
		commanded, accel r3.Vec
	}
}

// eachStep calls visit at each step of free flight. The step is valid only during the call.
func eachStep(t *trace.Trace, model *identify.Model, visit func(*step)) error {
	s, actuators := stepper{}, model.Actuators()
	s.Attitude = flight.Level()
	return t.Frames(model.Rate, func(f *trace.Frame) {
		rate, _ := f.Get(model.Rate)
		at := rate.Time - rate.Age
		dt := (at - s.last).Seconds()
		if dt == 0 {
			return
		}
		s.last = at
		commanded, thrust, known := actuators.Step(at, f)
		resets, _ := f.Get(flight.SignalResets)
		usable := known && f.Free && dt > 0 && dt < longestStep && resets.Value[0] == s.resets
		s.resets = resets.Value[0]
		_, hasAccel := f.Get(flight.SignalAccel)
		s.NoForce = !hasAccel
		s.navigate(flight.Clamp(dt, 0, longestStep), f, rate.Vec())
		s.locate(flight.Clamp(dt, 0, longestStep), f)

		p := &s.pending
		if !usable {
			s.flying, s.Rate, *p = false, rate.Vec(), stepper{}.pending
			return
		}
		p.dt, p.thrust = p.dt+dt, p.thrust+dt*thrust
		p.commanded, p.accel = flight.AddScaled(p.commanded, dt, commanded), flight.AddScaled(p.accel, dt, f.MeanAccel)
		if p.dt >= shortestStep {
			s.finish(at, rate.Vec())
			visit(&s.step)
		}
	})
}

// finish makes a step of the pending frames.
func (s *stepper) finish(at time.Duration, rate r3.Vec) {
	p := &s.pending
	s.time, s.dt, s.resumed, s.flying = at.Seconds(), p.dt, !s.flying, true
	s.Thrust, s.commanded = p.thrust/p.dt, r3.Scale(1/p.dt, p.commanded)
	s.Moment = flight.AddScaled(r3.Scale(-1, s.commanded), 1/p.dt, r3.Sub(rate, s.Rate))
	s.Force = r3.Vec{}
	if !s.NoForce {
		s.Force = flight.AddScaled(r3.Vec{Z: s.Thrust}, 1/p.dt, p.accel)
	}
	s.Rate, *p = rate, stepper{}.pending
}

// navigate brings the attitude and the velocity up to the frame, since a log
// often has them at a tenth of the gyro's rate, or not at all.
func (s *stepper) navigate(dt float64, f *trace.Frame, rate r3.Vec) {
	const levelling = 2 // s: over longer than this, a multirotor is about level
	attitude, hasAttitude := f.Get(flight.SignalAttitude)
	s.Attitude = s.Attitude.Mul(flight.Exp(r3.Scale(dt, rate))).Unit()
	if f.Fresh[flight.SignalAttitude] {
		s.Attitude = attitude.Rotation().Unit()
	} else if !hasAttitude {
		tilt := r3.Cross(s.Attitude.Down(), r3.Vec{Z: 1})
		s.Attitude = flight.Exp(r3.Scale(filter.Approach(dt, levelling), tilt)).Mul(s.Attitude)
	}

	velocity, hasVelocity := f.Get(flight.SignalVelocity)
	s.NoVelocity = !hasAttitude || !hasVelocity || !flight.Finite(velocity.Vec())
	switch {
	case s.NoVelocity:
		s.Velocity = r3.Vec{}
	case f.Fresh[flight.SignalVelocity]:
		s.Velocity = velocity.Vec()
	case !s.NoForce:
		s.Velocity = flight.AddScaled(s.Velocity, dt, r3.Add(s.Attitude.ToWorld(f.MeanAccel), r3.Vec{Z: flight.Gravity}))
	}
}

// locate does the same for the position.
func (s *stepper) locate(dt float64, f *trace.Frame) {
	position, known := f.Get(flight.SignalPosition)
	if s.located = known && !s.NoVelocity && flight.Finite(position.Vec()); f.Fresh[flight.SignalPosition] {
		s.position = position.Vec()
	} else {
		s.position = flight.AddScaled(s.position, dt, s.Velocity)
	}
}
