package offboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Follow takes the place of a [Plan]: setpoints come live, for flight after
// flight, until the context ends. Only their sender arms and selects modes.
// Under [PX4Law] they all go to PX4's own loops, untouched.
type Follow struct {
	// Program connects to a program, as [follow.Dial] does, and the vehicle's link must
	// then have been opened as [follow.Component]. If nil, the pilot's sticks are flown.
	Program func(context.Context) (io.ReadWriteCloser, error)
	// Duration ends the service, on the vehicle's clock; never if zero.
	Duration time.Duration

	relay *follow.Program // that outlasts the flight, under [Serve]
}

var (
	errExpired = errors.New("the duration has passed")
	errRetuned = errors.New("PX4's rate loop or throttle limits have been changed")
)

// Serve relays between a vehicle and cfg.Follow's program until ctx ends, whatever
// else happens. Whenever the vehicle is fit for our law, it gives fly a prepared flight.
// A no-go, a fault, a reboot or new rate gains stop the law and nothing else.
// It returns the last reason for which the law did not fly.
func Serve(ctx context.Context, v *px4.Vehicle, cfg Config, fly func(context.Context, *Flight) error) error {
	const retry = 5 * time.Second
	say := cfg.Say
	if say == nil {
		say = func(string) {}
	}
	live := *cfg.Follow
	conn, err := live.Program(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach the program: %w", err)
	}
	live.relay = follow.Serve(v, conn, nil, say)
	defer live.relay.Close()
	ctx, stop := live.limit(ctx, v)
	defer stop()
	live.Duration, cfg.Follow = 0, &live

	var last error
	for {
		m, err := Prepare(ctx, v, cfg)
		if err != nil && ctx.Err() != nil {
			return last
		} else if err == nil {
			if err = fly(ctx, m); ctx.Err() != nil {
				return err
			}
		}
		if err != nil && (last == nil || err.Error() != last.Error()) {
			text := "PX4's own loops fly: " + err.Error()
			say(text)
			live.relay.Tell("flightctl: "+headline(text), true)
		}
		last = err
		var closed error
		switch rebooted := v.Status().Rebooted; {
		case rebooted || err == nil:
		case m == nil:
			v.Reset()
			closed = v.Sleep(ctx, retry)
		default: // a law that has failed gets no second try in the same flight
			for over := false; !over && closed == nil; {
				over, closed = v.Wait(ctx, retry, func(s px4.Status) bool { return !s.Armed })
			}
			closed = errors.Join(closed, v.Sleep(ctx, retry))
		}
		if closed != nil {
			return last
		}
		v.Reset()
	}
}

// limit ends a context once the duration has passed.
func (f *Follow) limit(ctx context.Context, v *px4.Vehicle) (context.Context, func()) {
	ctx, stop := context.WithCancelCause(ctx)
	if f != nil && f.Duration > 0 {
		go func() {
			if v.Sleep(ctx, f.Duration) == nil {
				stop(errExpired)
			}
		}()
	}
	return ctx, func() { stop(nil) }
}

// check adds what the sticks need. A simulated vehicle needs it too, or they would not work.
func (f *Follow) check(r *Report) {
	if f == nil || f.Program != nil || r.Parameters == nil {
		return
	}
	if !r.HasModeSwitch() {
		r.add("sticks", NoGo, "map one (RC_MAP_FLTMODE, COM_FLTMODEn)", "while the sticks fly, only a mode switch can take the vehicle back, and none is set up")
	}
	override := int(r.Parameters["COM_RC_OVERRIDE"])
	if override&sticksInOffboard != 0 {
		r.add("sticks", NoGo, fmt.Sprintf("set COM_RC_OVERRIDE to %d", override&^sticksInOffboard), "moving the sticks would end Offboard")
	}
}

// open gives a flight its gate and its source, and returns what closes them.
func (f *flying) open(ctx context.Context) (closeAll func(), err error) {
	cfg := f.cfg.Follow
	if cfg == nil {
		f.gate, f.source = follow.Watch(f.vehicle, f.Report.Parameters), &planSource{f: f}
		return f.gate.Close, nil
	}
	// Nothing of the program's may reach a vehicle that is not the one meant.
	if err := f.cfg.Guard(ctx); err != nil {
		return nil, err
	}
	l := &live{f: f, program: cfg.relay, authority: f.Controller.Airframe.RateAuthority()}
	f.source, closeAll = l, func() {}
	if cfg.Program == nil {
		f.gate = follow.Watch(f.vehicle, f.Report.Parameters)
		if l.sticks, err = follow.WatchSticks(ctx, f.gate); err != nil {
			f.gate.Close()
			return nil, err
		}
		f.cfg.Say("ready: select Offboard to fly the sticks")
		return f.gate.Close, nil
	}
	if l.program == nil {
		conn, err := cfg.Program(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot reach the program: %w", err)
		}
		l.program = follow.Serve(f.vehicle, conn, f.Report.Parameters, f.cfg.Say)
		closeAll = func() { _ = l.program.Close() } // nothing that it wrote can be lost
	}
	l.program.LimitStreams(f.Report.Streams)
	f.gate, f.program = &l.program.Gate, l.program
	f.announce(notice{text: "ready: waiting for the program"})
	return closeAll, nil
}
