// Package loop is the one control loop. The simulator, PX4, a text stream and a
// recording differ only in the [Source] and [Sink] at its ends.
package loop

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

// Source gives the loop its samples.
type Source interface {
	// Next returns the newest sample that has not been returned yet. It waits
	// for at most patience on the wall clock, and then returns
	// os.ErrDeadlineExceeded. It returns io.EOF when no more will come.
	Next(patience time.Duration) (flight.State, error)
}

// Sink takes the loop's commands. Send must not block.
type Sink interface {
	Send(flight.Command) error
}

// Guide says where to fly. It sees the new state and the last tick's status.
type Guide func(flight.State, flight.Status) Guidance

// Guidance is a [Guide]'s answer for one tick.
type Guidance struct {
	Setpoint flight.Setpoint
	Scored   bool // the tick counts in the flight's score
	Done     bool // the flight is over; Setpoint is not flown
}

// Config wires a loop.
type Config struct {
	Source     Source
	Sink       Sink
	Guide      Guide
	Controller *controller.Controller
	Period     time.Duration

	// Truth, if set, fills in each tick's truth after its sample is taken.
	Truth func() flight.Truth
	// Observe, if set, sees every tick after its command is sent. It runs on
	// the control thread, so it must not block, nor keep the pointer.
	Observe func(*flight.Tick)
}

// Summary is the account of a finished loop.
type Summary struct {
	Ticks int
	Last  flight.Status
}

// Run ticks until the guide is done, the source ends, the supervisor gives the
// vehicle up or ctx is cancelled.
func Run(ctx context.Context, cfg Config) (Summary, error) {
	var tick flight.Tick
	var sum Summary
	for ctx.Err() == nil && !tick.Status.Supervision.Final() {
		state, err := cfg.Source.Next(2 * cfg.Period)
		if errors.Is(err, io.EOF) {
			return sum, nil
		} else if err != nil {
			return sum, err
		}
		guidance := cfg.Guide(state, tick.Status)
		if guidance.Done {
			return sum, nil
		}
		tick.State, tick.Setpoint, tick.Scored = state, guidance.Setpoint, guidance.Scored
		if cfg.Truth != nil {
			tick.Truth = cfg.Truth()
		}
		tick.Command, tick.Status = cfg.Controller.Step(state, tick.Setpoint)
		if err := cfg.Sink.Send(tick.Command); err != nil {
			return sum, err
		}
		sum.Ticks, sum.Last = sum.Ticks+1, tick.Status
		if cfg.Observe != nil {
			cfg.Observe(&tick)
		}
	}
	return sum, ctx.Err()
}
