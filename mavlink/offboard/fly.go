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
	"github.com/flightctl/flightctl/mavlink/px4"
)

var errDelayGrew = errors.New("the link's round trip grew too long")

// Result is the account of a flight.
type Result struct {
	Outcome  flight.Outcome
	Landed   bool     // by us, and the vehicle is disarmed
	HandedTo px4.Mode // that PX4 was seen in at the end; Offboard if it never left
	Loop     loop.Summary
}

// flying is the state of one call of Fly.
type flying struct {
	*Mission
	guide   guide
	observe func(*flight.Tick)
	news    news
	sendErr error // under PX4Law, of the last target

	touchedDown chan struct{}
	askedToArm  bool // the conductor's, until it has ended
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
	f := &flying{
		Mission: m, observe: observe, guide: guide{cfg: &m.cfg, depth: m.depth},
		news: newNews(), touchedDown: make(chan struct{}),
	}
	cfg := loop.Config{
		Source: m.vehicle, Sink: f, Guide: f.guide.guide, Controller: m.control,
		Period: m.Controller.Period, RealTime: m.cfg.RealTime, Truth: m.cfg.Truth, Observe: f.ticked,
	}
	if m.cfg.Lockstep {
		cfg.Patience = 5 * time.Second
	} else if m.cfg.RealTime {
		cfg.Source = px4.Direct{Vehicle: m.vehicle}
	}

	running, stop := context.WithCancelCause(ctx)
	var conductor, reporter sync.WaitGroup
	conductor.Go(func() { stopOnFailure(running, stop, f.conduct) })
	reporter.Go(func() { stopOnFailure(running, stop, f.report) })
	summary, err := loop.Run(running, cfg)
	if errors.Is(err, running.Err()) {
		err = context.Cause(running)
	}
	stop(nil)
	conductor.Wait()

	result := Result{Loop: summary}
	handBackErr := f.handBack(context.WithoutCancel(ctx), &result)
	reporter.Wait()
	f.drainNews()
	interrupted := ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
	result.Outcome = f.outcome(&result, err, interrupted)
	if interrupted || errors.Is(err, errDelayGrew) {
		err = nil
	}
	if panicked, ok := errors.AsType[*loop.PanicError](err); ok {
		err = fmt.Errorf("%w\nthis is a bug in flightctl, at:\n%s", err, bytes.TrimSpace(panicked.Stack))
	}
	if result.Outcome.Completed() && handBackErr != nil {
		result.Outcome = flight.Failed.Because("not handed back")
	}
	if f.guide.phase != waiting {
		m.vehicle.Announce("flightctl: "+result.Outcome.String(), !result.Outcome.Completed())
	}
	return result, errors.Join(err, handBackErr)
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

func (f *flying) outcome(result *Result, err error, interrupted bool) flight.Outcome {
	last, now := &result.Loop.Last, f.vehicle.Status()
	switch {
	case f.guide.phase == finished:
		return flight.Outcome{Ending: flight.Completed}
	case now.Rebooted:
		return flight.Failed.Because(px4.ErrRebooted.Error())
	case interrupted:
		return flight.Outcome{Ending: flight.Interrupted}
	case errors.Is(err, errDelayGrew):
		return flight.HandedBack.Because(err.Error())
	case err != nil:
		return flight.Failed.Because(err.Error())
	case f.guide.fault != "":
		return flight.Failed.Because(f.guide.fault)
	case last.Supervision == flight.Released && !now.Armed:
		return flight.TakenOver.Because("the vehicle was disarmed")
	case last.Supervision == flight.Released:
		return flight.TakenOver.Because(fmt.Sprintf("%v, or a failsafe did", last.Reason))
	case last.Supervision == flight.HandBack:
		return flight.HandedBack.Because(last.Reason.String())
	}
	return flight.Failed.Because("the link was closed")
}

// Send is the loop's sink.
func (f *flying) Send(c flight.Command) error {
	// The margin keeps a link that was just good enough from failing on its jitter.
	if delay := f.vehicle.Delay(); delay > maxRoundTrip*3/2 {
		return fmt.Errorf("%w (%d ms)", errDelayGrew, delay.Milliseconds())
	}
	if f.cfg.Controller.Law == PX4Law && !f.guide.dormant {
		return f.sendErr // the target attitude is known only to ticked
	}
	if f.guide.phase != waiting && f.guide.state.Authority != flight.Ours {
		return nil // someone else flies now
	}
	return f.vehicle.Send(c)
}

// ticked runs on the control thread.
func (f *flying) ticked(tick *flight.Tick) {
	if f.cfg.Controller.Law == PX4Law && tick.Status.Supervision != flight.Released {
		yawRate := tick.Setpoint.YawRate
		if tick.Setpoint.Hold != flight.HoldPosition {
			yawRate = tick.Setpoint.Attitude.ToWorld(tick.Setpoint.Rate).Z
		}
		f.sendErr = f.vehicle.SendAttitude(tick.Status.Target, yawRate, tick.Command.Throttle)
	}
	f.guide.throttle = tick.Command.Throttle
	if f.guide.phase == landed && f.news.phase != landed {
		close(f.touchedDown)
	}
	f.news.note(tick, f.guide.phase)
	if f.observe != nil {
		f.observe(tick)
	}
}
