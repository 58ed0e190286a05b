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
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Result is the account of a flight. Its errors are of PX4's estimate, beside the
// truth where a simulator gives that. The caller names the scenario, seed and wind.
type Result struct {
	score.Result
	Landed   bool     // after it had flown, and the vehicle is disarmed
	HandedTo px4.Mode // that PX4 was seen in at the end; Offboard if it never left
	Loop     loop.Summary
	Followed *Followed // under [Config.Follow]
}

// flying is the state of one call of Fly.
type flying struct {
	*Flight
	source  source
	gate    *follow.Gate
	program *follow.Program // nil without one
	floor   float64         // m, of a plan
	observe func(*flight.Tick)
	leave   chan struct{} // asks for a hand-back beside the loop

	askedToArm bool // written by sendRequests, until that has ended

	mu            sync.Mutex // the control thread holds it, but not while the law runs
	stepping      time.Time  // since when the controller has been; zero between its steps
	view          vehicleView
	stage         stage
	since         time.Duration // when that began
	began         bool          // the vehicle has been ours
	why           string        // it did, or goes on
	sourceConcern concern       // the source's, at the last good sample
	monitors      monitors
	outcome       flight.Outcome // of the first fault, or of a crash
	judge         *score.Score
	announcer     announcer
}

// Fly flies it, and shows every tick to observe, which may be nil, on the
// control thread, but for those of a disarmed vehicle that waits for its pilot.
// However the flight ends, even by ctx, a panic or a law that blocks, Fly returns only after it
// has handed the vehicle back or failed to. The result holds whatever the error;
// a flight that was cut short in good order is no error.
func (m *Flight) Fly(ctx context.Context, observe func(*flight.Tick)) (Result, error) {
	if m.flown {
		return Result{}, errors.New("a prepared flight is flown only once")
	}
	m.flown = true
	defer context.AfterFunc(ctx, m.vehicle.Hurry)()
	f := m.newFlying(observe)
	restore, err := m.overrideParameters(ctx)
	if err != nil {
		return f.conclude(&ending{err: err}), err
	}
	result, err := f.fly(ctx)
	return result, errors.Join(err, restore())
}

func (f *flying) fly(ctx context.Context) (Result, error) {
	m := f.Flight
	closeSource, err := f.open(ctx)
	if err != nil {
		return f.conclude(&ending{err: err}), err
	}
	defer closeSource()
	ctx, expire := m.cfg.Follow.limit(ctx, m.vehicle)
	defer expire()

	running, stop := context.WithCancelCause(ctx)
	var requester, reporter sync.WaitGroup
	requester.Go(func() { stopOnFailure(running, stop, f.sendRequests) })
	reporter.Go(func() { stopOnFailure(running, stop, f.report) })
	var end ending
	end.summary, end.err = f.run(running)
	m.cfg.Ended()
	if errors.Is(end.err, running.Err()) {
		end.err = context.Cause(running)
	}
	if ctx.Err() != nil && errors.Is(end.err, context.Cause(ctx)) {
		end.err, end.interrupted = nil, !errors.Is(context.Cause(ctx), errExpired) && (m.cfg.Follow == nil || m.vehicle.Status().Ours())
	}
	stop(nil)
	requester.Wait()

	if m.cfg.Follow != nil && m.cfg.Follow.relay != nil && ctx.Err() == nil {
		f.gate.Open(f.stage != waiting) // the relay goes on, and PX4's own loops with it
	} else {
		end.handedBack = f.handBack(ctx, true)
	}
	reporter.Wait()
	f.drainAnnouncer()
	if errors.Is(end.err, mavlink.ErrStopped) {
		end.handedBack.err = nil // there is nobody to hand back to
	}
	return f.conclude(&end), errors.Join(explainPanic(end.err), end.handedBack.err)
}

func (m *Flight) newFlying(observe func(*flight.Tick)) *flying {
	judging := m.cfg.Score
	judging.View, judging.Rotors = score.Estimate, m.Controller.Airframe.Rotors
	return &flying{
		Flight: m, floor: m.cfg.floor(), observe: observe, leave: make(chan struct{}, 1), judge: score.New(judging),
		announcer: newAnnouncer(m.cfg.Follow != nil), view: vehicleView{hover: m.Controller.Airframe.Autopilot.HoverThrottle},
	}
}

// run is the control loop. It gives up on one whose law does not return.
func (f *flying) run(ctx context.Context) (loop.Summary, error) {
	var samples loop.LiveSource = f.vehicle
	if f.cfg.RealTime && !f.cfg.Lockstep {
		samples = px4.Direct{Vehicle: f.vehicle}
	}
	cfg := loop.Config{
		Source: pausable{samples, f, ctx.Err}, Sink: f, Guide: f.guide, Controller: f.control, RunOnAfterHandBack: true,
		Period: f.Controller.Period, RealTime: f.cfg.RealTime, Truth: f.cfg.Truth, Observe: f.ticked,
	}
	if f.cfg.Lockstep {
		cfg.Timeout = lockstepTimeout
	}
	if cfg.Truth == nil {
		cfg.Truth = f.vehicle.Truth
	}
	var summary loop.Summary
	done := make(chan error, 1)
	go func() {
		var err error
		summary, err = loop.Run(ctx, cfg)
		done <- err
	}()
	silence := f.Controller.Limits.Silence
	if f.cfg.Lockstep {
		silence = lockstepTimeout / 4 // the vehicle waits meanwhile
	}
	poll := time.NewTicker(silence / stepPolls)
	defer poll.Stop()
	for {
		select {
		case err := <-done:
			return summary, err
		case <-poll.C:
		}
		if f.abandonIfBlocked(silence - silence/stepPolls) {
			place, _ := loop.Stepping()
			return loop.Summary{}, fmt.Errorf("the law must not block, but has not returned from %s", place)
		}
	}
}

// lockstepTimeout is the longest that a busy computer may hold a simulation up.
const lockstepTimeout = time.Minute

// unknown reports whether the vehicle has yet to be identified.
func (f *flying) unknown() bool {
	return f.Controller.Untold && !f.view.status.Identified && f.Controller.Law != PX4Law
}

func explainPanic(err error) error {
	if panicked, ok := errors.AsType[*loop.PanicError](err); ok {
		return fmt.Errorf("%w, at:\n%s", err, bytes.TrimSpace(panicked.Stack))
	}
	return err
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

// stepPolls is how often within the limit on silence a step is looked at.
const stepPolls = 8

// abandonIfBlocked cuts the control thread off from the flight, if the controller's
// step, which may hold a user's law, has taken longer than limit.
func (f *flying) abandonIfBlocked(limit time.Duration) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.abandoned = !f.stepping.IsZero() && time.Since(f.stepping) > limit &&
		(!f.vehicle.OwnTime() || f.vehicle.Clock()-f.view.state.Time > limit) // a stalled computer stalls its simulator too
	return f.abandoned
}

// overrideParameters gives the vehicle [Config.Parameters], and returns what restores its own.
func (m *Flight) overrideParameters(ctx context.Context) (restore func() error, err error) {
	v, wanted := m.vehicle, px4.Parameters(m.cfg.Parameters)
	if len(wanted) == 0 {
		return func() error { return nil }, nil
	}
	own, err := v.Parameters(ctx, wanted.Names()...)
	if err != nil {
		return nil, err
	}
	restore = func() error { return v.Restore(context.WithoutCancel(ctx), own) }
	m.cfg.Say("changing PX4's parameters until the flight is over; they were " + px4.Parameters(own).String())
	if err := v.SetParameters(ctx, wanted); err != nil {
		return nil, errors.Join(err, restore())
	}
	return restore, nil
}
