// Package loop is the one control loop. The simulator, PX4, a text stream and a
// recording differ only in the [Source] and [Sink] at its ends.
//
// The loop ticks on the arrival of each due sample, so that no command waits
// for a timer. What is due is judged by the samples' own times: a faster stream
// is thinned to the loop's rate, and a slower one is flown sample by sample.
// When a sample is missing the loop ticks on a deadline, with the last state
// marked overdue, and the controller's supervisor decides how long that may last.
package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/realtime"
)

// Source gives the loop its samples.
type Source interface {
	// Next returns the newest sample that has not been returned yet. It waits
	// for at most timeout on the wall clock, and then returns
	// os.ErrDeadlineExceeded. It returns io.EOF when no more will come.
	Next(timeout time.Duration) (flight.State, error)
}

// LiveSource is a [Source] whose samples come on the wall clock. With any other
// source the loop never reads the clock, and measures no latency.
type LiveSource interface {
	Source
	// Arrived returns when the sample that Next last returned reached this program.
	Arrived() time.Time
}

// Sink takes the loop's commands. Send must not block.
type Sink interface {
	Send(flight.Command) error
}

// Guide says where to fly. It sees the new state and the last tick's status. One
// that follows a real estimator can hide its resets with an estimate.Anchor.
type Guide func(flight.State, flight.Status) Guidance

// Guidance is a [Guide]'s answer for one tick.
type Guidance struct {
	Setpoint flight.Setpoint
	Scored   bool // the tick counts in the flight's score
	Done     bool // the flight is over; Setpoint is not flown
	// Dormant sends motors off in place of a command. Neither the controller nor
	// [Config.Observe] sees the tick, so a recording without it still replays.
	Dormant bool
}

// Config wires a loop. The first four fields are required.
type Config struct {
	Source     Source
	Sink       Sink
	Guide      Guide
	Controller *controller.Controller

	// Period is the time between ticks, on the source's clock; 4 ms if zero.
	Period time.Duration
	// Timeout is how long after a tick's sample, on the wall clock, the next
	// counts as missing; two periods if zero. A world in lockstep, which may run
	// at any speed, needs seconds.
	Timeout time.Duration
	// RunOnAfterHandBack keeps the loop running after the supervisor has given the vehicle up. The guide must then end it.
	RunOnAfterHandBack bool
	// RealTime runs the loop on a thread of its own, with real-time priority and
	// locked memory where the system permits them.
	RealTime bool

	// Truth, if set, fills in each tick's truth after its sample is taken.
	Truth func() flight.Truth
	// Observe, if set, sees every tick of the controller, after its command is sent.
	// It runs on the control thread, so it must not block, nor keep the pointer.
	Observe func(*flight.Tick)
}

const firstSampleLimit = 5 * time.Second

// ErrNoSamples says that the source was silent from the start.
var ErrNoSamples = fmt.Errorf("no sample came in the loop's first %v", firstSampleLimit)

// PanicError is a panic on the control thread. Nothing more has been sent to
// the sink, and the caller must now hand the vehicle back.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string {
	place, _ := placeOf(string(e.Stack))
	return fmt.Sprintf("the control loop panicked: %v, at %s", e.Value, place)
}

// Run ticks until the guide is done, the source ends, the supervisor gives the
// vehicle up or ctx is cancelled. The summary holds whatever the error.
func Run(ctx context.Context, cfg Config) (summary Summary, err error) {
	if cfg.Source == nil || cfg.Sink == nil || cfg.Guide == nil || cfg.Controller == nil {
		return summary, errors.New("a loop needs a source, a sink, a guide and a controller")
	}
	if cfg.Period < 0 || cfg.Timeout < 0 {
		return summary, fmt.Errorf("the loop's period is %v and its timeout %v: neither may be negative", cfg.Period, cfg.Timeout)
	}
	cfg.Period = cmp.Or(cfg.Period, flight.DefaultPeriod)
	cfg.Timeout = cmp.Or(cfg.Timeout, 2*cfg.Period)

	r := runner{Config: cfg, schedule: schedule{period: cfg.Period}, watch: newWatch(&cfg)}
	if cfg.RealTime {
		thread := realtime.Enter()
		defer thread.Leave()
		r.summary.Priority = thread.Priority
	}
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
		summary = r.summary
		summary.Last = r.tick.Status
		r.watch.report(&summary)
	}()
	return summary, r.run(ctx)
}

type runner struct {
	Config
	schedule schedule
	watch    watch
	tick     flight.Tick
	summary  Summary
}

func (r *runner) run(ctx context.Context) error {
	tick := &r.tick
	for r.RunOnAfterHandBack || !tick.Status.Supervision.Final() {
		if err := r.await(ctx); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		guidance := r.Guide(tick.State, tick.Status)
		if guidance.Done {
			return nil
		}
		tick.Setpoint, tick.Scored = guidance.Setpoint, guidance.Scored
		if r.Truth != nil {
			tick.Truth = r.Truth()
		}
		if guidance.Dormant {
			tick.Command = flight.Command{}
		} else {
			tick.Command, tick.Status = r.Controller.Step(tick.State, tick.Setpoint)
		}
		if err := r.Sink.Send(tick.Command); err != nil {
			return err
		}
		r.watch.sent(tick)
		r.summary.Ticks++
		if r.Observe != nil && !guidance.Dormant {
			r.Observe(tick)
		}
	}
	return nil
}

// await returns when a tick is due, with its state in r.tick.
func (r *runner) await(ctx context.Context) error {
	for ctx.Err() == nil {
		timeout := r.watch.timeout()
		newest := r.schedule.last
		state, err := r.Source.Next(timeout)
		switch {
		case err == nil && r.schedule.take(state.Time):
			r.tick.State = state
			r.watch.sampled(&r.tick)
			return nil
		case err == nil:
			// Samples that do not advance the time must not keep the watchdog quiet.
			// A simulated source takes no time to repeat one, so its deadline is now.
			r.summary.Skipped++
			if state.Time > newest || r.watch.live != nil && timeout > 0 {
				continue
			}
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		}
		if r.watch.expired(&r.tick); r.summary.Ticks == 0 {
			// There is no state to hold yet, and no supervisor to end the wait.
			if r.tick.State.Overdue >= firstSampleLimit {
				return ErrNoSamples
			}
			continue
		}
		r.summary.Overdue++
		return nil
	}
	return ctx.Err()
}
