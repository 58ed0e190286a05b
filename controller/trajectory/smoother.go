package trajectory

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Smoother turns a live stream of goals, at any rate and with any jumps, into a
// reference with four derivatives that keeps within [Limits]. It meets a stream
// that is already smooth with next to no lag, and reaches a new waypoint in close to the
// least time, without overshoot. Under a velocity its position is the integral,
// so that wind does not push the vehicle off its track.
//
// It reads no clock and allocates nothing. It is not safe for concurrent use.
type Smoother struct {
	across, down, heading, lean channel

	tilt     float64 // rad, at most
	attitude bool    // the last goal was an attitude
	started  bool
	now      time.Duration
}

// channel is one part of the reference.
type channel struct {
	stream  stream
	tracker tracker
}

// NewSmoother returns a smoother whose goal is to come to rest.
func NewSmoother(limits Limits) Smoother {
	// The bandwidths, rad/s, weigh lag against the shaking that jitter in the
	// setpoints' timing causes. Programs close their own loops around an attitude,
	// so that has to be quick.
	const (
		pace, leanPace           = 10, 35
		bandwidth, leanBandwidth = 7, 20
		noise, angleNoise        = 0.005, 0.01 // m, rad
	)
	linear := channel{stream{noise: noise, wary: true, trend: trend{bandwidth: bandwidth}}, tracker{pace: pace}}
	s := Smoother{
		across: linear, down: linear,
		heading: channel{stream{noise: angleNoise, trend: trend{bandwidth: bandwidth}}, tracker{pace: pace}},
		lean:    channel{stream{noise: angleNoise, trend: trend{bandwidth: leanBandwidth}}, tracker{pace: leanPace}},
	}
	s.SetLimits(limits)
	s.Aim(0, FreeGoal())
	return s
}

// SetLimits changes the limits. A reference that is beyond the new ones returns smoothly.
func (s *Smoother) SetLimits(l Limits) {
	s.across.tracker.bounds, s.down.tracker.bounds = l.horizontal(), l.vertical()
	s.heading.tracker.bounds, s.lean.tracker.bounds = l.heading(), l.lean()
	s.tilt = min(l.Tilt, steepestTilt)
}

// Aim takes the goal that was set at a time on the samples' clock. Its values
// must be finite or NaN. Goals may come before the reference is started.
func (s *Smoother) Aim(at time.Duration, g Goal) {
	if g.HoldsAttitude() != s.attitude {
		s.attitude, s.started = g.HoldsAttitude(), false
	}
	if s.attitude {
		var lean r2.Vec
		lean.X, lean.Y, g.Yaw = g.Attitude.Euler()
		s.lean.stream.take(at, newDemand(shorten(lean, s.tilt)))
	} else {
		s.across.stream.take(at, newDemand(horizontal(g.Position), horizontal(g.Velocity), horizontal(g.Accel)))
		s.down.stream.take(at, newDemand(r2.Vec{X: g.Position.Z}, r2.Vec{X: g.Velocity.Z}, r2.Vec{X: g.Accel.Z}))
	}
	yaw := nearestTurn(g.Yaw, s.heading.stream.last.motion[position].X)
	s.heading.stream.take(at, newDemand(r2.Vec{X: yaw}, r2.Vec{X: g.YawRate}))
}

// Restart makes the next [Smoother.Step] begin from the vehicle's own motion.
// The first step does so too, as does a change between position and attitude.
func (s *Smoother) Restart() { s.started = false }

// Shift moves the reference, m in the world frame, and turns its heading, rad,
// as when the estimator jumps. The goal stays where it is.
func (s *Smoother) Shift(by r3.Vec, turn float64) {
	across := &s.across.tracker.motion[position]
	*across = r2.Add(*across, horizontal(by))
	s.down.tracker.motion[position].X += by.Z
	s.heading.tracker.motion[position].X += turn
}

// Step returns the reference at the time of a sample. Under an attitude it
// leaves the thrust to the caller.
func (s *Smoother) Step(state *flight.State) flight.Setpoint {
	// After so long without a sample the vehicle is no longer where the reference left it.
	const longestStep = 500 * time.Millisecond
	step := state.Time - s.now
	s.now = state.Time
	if !s.started || step < 0 || step > longestStep {
		s.start(state)
		step = 0
	}
	yaw := &s.heading.tracker.motion[position].X
	if goal := s.heading.stream.at(s.now); goal.order == position {
		*yaw = nearestTurn(*yaw, goal.motion[position].X)
	}
	heading := s.heading.advance(s.now, step).x()
	heading[0] = math.Remainder(heading[0], 2*math.Pi)

	if s.attitude {
		lean := s.lean.advance(s.now, step)
		sp := flight.Setpoint{Hold: flight.HoldAttitude}
		setEuler(&sp, lean.x(), lean.y(), heading)
		return sp
	}
	across := s.across.advance(s.now, step)
	sp := positionSetpoint(across.x(), across.y(), s.down.advance(s.now, step).x())
	sp.Yaw, sp.YawRate = heading[0], heading[1]
	return sp
}

// Settled reports whether the reference has met its goal, so that the goal
// itself could be flown in its place with no jolt.
func (s *Smoother) Settled() bool {
	if s.attitude {
		return s.lean.near(s.now, 2*flight.Degree)
	}
	const near = 0.2 // m, or m/s: PX4 leans by about 2° for either
	return s.across.near(s.now, near) && s.down.near(s.now, near)
}

// start takes no acceleration from the vehicle: its lean may be against the
// wind, and the controller's own hand-over begins from that lean.
func (s *Smoother) start(state *flight.State) {
	roll, pitch, yaw := state.Attitude.Euler()
	turning := state.Attitude.ToWorld(state.Rate).Z
	level := flight.FromEuler(roll, 0, 0).ToWorld(state.Rate)
	s.across.tracker.motion = motion{horizontal(state.Position), horizontal(state.Velocity)}
	s.down.tracker.motion = motion{{X: state.Position.Z}, {X: state.Velocity.Z}}
	s.heading.tracker.motion = motion{{X: yaw}, {X: turning}}
	s.lean.tracker.motion = motion{{X: roll, Y: pitch}, {X: state.Rate.X, Y: level.Y}}
	s.started = true
}

func (c *channel) advance(now, step time.Duration) motion {
	if step > 0 {
		c.tracker.advance(step.Seconds(), c.stream.at(now))
	}
	return c.tracker.motion
}

func (c *channel) near(now time.Duration, tolerance float64) bool {
	goal := c.stream.at(now)
	return r2.Norm(r2.Sub(goal.motion[goal.order], c.tracker.motion[goal.order])) < tolerance
}

func horizontal(v r3.Vec) r2.Vec { return r2.Vec{X: v.X, Y: v.Y} }

// nearestTurn returns the same heading as yaw, within half a turn of another.
// It is exact where no turn is added, so that a repeated yaw is seen to be one.
func nearestTurn(yaw, to float64) float64 {
	return yaw + 2*math.Pi*math.Round((to-yaw)/(2*math.Pi))
}
