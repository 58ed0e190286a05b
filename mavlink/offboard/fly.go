package offboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Result is the account of a flight. Its errors are of PX4's estimate, beside the
// truth where a simulator gives that. The caller names the scenario, seed and wind.
type Result struct {
	score.Result
	Landed   bool     // at our asking, and the vehicle is disarmed
	HandedTo px4.Mode // that PX4 was seen in at the end; Offboard if it never left
	Loop     loop.Summary
	Followed *Followed // under [Config.Follow]
}

// flying is the state of one call of Fly.
type flying struct {
	*Mission
	loop.LiveSource
	guide   guide
	judge   *score.Score
	observe func(*flight.Tick)
	news    news
	hover   float64 // throttle, as last known

	askedToArm       bool // the conductor's, until it has ended
	killed, released bool // how the vehicle was taken from us, if it was
}

// Fly flies the mission, and shows every tick to observe, which may be nil, on the
// control thread, but for those of a disarmed vehicle that waits for its pilot.
// However the flight ends, even by ctx or a panic, Fly returns only after it
// has handed the vehicle back or failed to. The result holds whatever the error;
// a flight that was cut short in good order is no error.
func (m *Mission) Fly(ctx context.Context, observe func(*flight.Tick)) (Result, error) {
	if m.flown {
		return Result{}, errors.New("a mission is flown only once")
	}
	m.flown = true
	if m.cfg.Follow != nil {
		result, followed, err := m.follow(ctx, m.cfg.Follow, observe)
		result.Followed = followed
		return result, explainPanic(err)
	}
	f := m.newFlying(observe)
	cfg := loop.Config{
		Source: f, Sink: f, Guide: f.guide.guide, Controller: m.control,
		Period: m.Controller.Period, RealTime: m.cfg.RealTime, Truth: m.cfg.Truth, Observe: f.ticked,
	}
	if m.cfg.Lockstep {
		cfg.Patience = 5 * time.Second
	}

	running, stop := context.WithCancelCause(ctx)
	var conductor, reporter sync.WaitGroup
	conductor.Go(func() { stopOnFailure(running, stop, f.conduct) })
	reporter.Go(func() { stopOnFailure(running, stop, f.report) })
	summary, err := loop.Run(running, cfg)
	if m.cfg.Ended != nil {
		m.cfg.Ended()
	}
	if errors.Is(err, running.Err()) {
		err = context.Cause(running)
	}
	stop(nil)
	conductor.Wait()

	result := Result{Result: f.scored(), Loop: summary}
	handBackErr := f.handBack(ctx, &result)
	reporter.Wait()
	f.drainNews()
	interrupted := ctx.Err() != nil && (errors.Is(err, context.Cause(ctx)) || err == nil && f.guide.fromGround && f.guide.phase == finished && !result.Landed)
	f.conclude(&result, err, handBackErr, interrupted)
	if interrupted || errors.Is(err, px4.ErrLinkUnfit) {
		err = nil
	}
	return result, errors.Join(explainPanic(err), handBackErr)
}

func explainPanic(err error) error {
	if panicked, ok := errors.AsType[*loop.PanicError](err); ok {
		return fmt.Errorf("%w\nthis is a bug in flightctl, at:\n%s", err, bytes.TrimSpace(panicked.Stack))
	}
	return err
}

func (m *Mission) newFlying(observe func(*flight.Tick)) *flying {
	v, judging := m.vehicle, m.cfg.Score
	judging.View, judging.Rotors = score.Estimate, m.Controller.Airframe.Rotors
	f := &flying{
		Mission: m, LiveSource: v, observe: observe, judge: score.New(judging), news: newNews(),
		guide: guide{cfg: &m.cfg, depth: m.depth, vehicle: v}, hover: m.Controller.Airframe.Autopilot.HoverThrottle,
	}
	if m.cfg.RealTime && !m.cfg.Lockstep {
		f.LiveSource = px4.Direct{Vehicle: v}
	}
	return f
}

// stopOnFailure runs a task beside the loop. Its error or panic stops the loop,
// so that the vehicle is handed back.
func stopOnFailure(ctx context.Context, stop context.CancelCauseFunc, task func(context.Context) error) {
	defer func() {
		if value := recover(); value != nil {
			stop(fmt.Errorf("a task beside the control loop panicked: %v", value))
		}
	}()
	if err := task(ctx); err != nil {
		stop(err)
	}
}

// Next is the loop's source.
func (f *flying) Next(patience time.Duration) (flight.State, error) {
	s, err := f.LiveSource.Next(patience)
	if err == nil {
		f.guide.screen(&s)
	}
	return s, err
}

// Send is the loop's sink.
func (f *flying) Send(c flight.Command) error {
	if err := f.vehicle.Watchdog(); err != nil {
		return err
	}
	switch g := &f.guide; {
	case g.phase != waiting && !g.obeyed:
		return nil // someone else flies now
	case g.phase == spooling:
		c = flight.Command{}
	case g.phase != waiting && g.state.Authority != flight.Ours: // the take-off
		sp := &g.sent
		c.Target = flight.Target{Hold: flight.HoldPosition, Position: sp.Position, Velocity: sp.Velocity, Accel: sp.Accel, Yaw: sp.Yaw, YawRate: sp.YawRate}
	}
	return f.vehicle.Send(c)
}

// ticked runs on the control thread.
func (f *flying) ticked(tick *flight.Tick) {
	if tick.State.Authority != flight.Disarmed && tick.Status.HoverThrottle > 0 {
		f.hover = tick.Status.HoverThrottle
	}
	f.judge.Add(tick)
	f.news.note(tick, f.guide.phase, f.guide.hover.hover())
	if f.observe != nil {
		f.observe(tick)
	}
}
