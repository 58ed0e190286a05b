package offboard

import (
	"context"
	"errors"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// sendRequests makes the requests that a flight needs while its loop runs.
func (f *flying) sendRequests(ctx context.Context) error {
	switch {
	case f.cfg.Arm:
		return f.arm(ctx)
	case f.cfg.Follow == nil:
		f.cfg.Say("ready: waiting for the pilot to select Offboard on an armed vehicle")
		return nil
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-f.leave:
		}
		if err := f.handBack(ctx, false).err; err != nil {
			f.announce(notice{text: err.Error(), warning: true})
		}
		f.mu.Lock()
		f.fire(exited)
		f.mu.Unlock()
	}
}

func (f *flying) arm(ctx context.Context) error {
	const streaming = 500 * time.Millisecond // PX4 wants setpoints before it is asked for Offboard, and then runs its checks again
	v := f.vehicle
	if err := f.cfg.Guard(ctx); err != nil {
		return err
	}
	if err := v.Sleep(ctx, streaming); err != nil {
		return err
	}
	if v.Status().Armed {
		return errors.New("someone else has armed the vehicle, so it is left alone")
	}
	if err := v.SetMode(ctx, px4.Offboard); err != nil {
		return err
	}
	if err := v.Sleep(ctx, streaming); err != nil {
		return err
	}
	if _, err := v.Wait(ctx, f.cfg.Timeout, func(s px4.Status) bool { return s.Ready || s.Mode != px4.Offboard }); err != nil {
		return err
	}
	f.cfg.Say("arming")
	f.askedToArm = true
	return v.Arm(ctx, px4.Offboard)
}

// disarm asks until PX4's own land detector agrees.
func (f *flying) disarm(ctx context.Context) (err error) {
	const (
		tries = 10
		pause = 500 * time.Millisecond
	)
	for range tries {
		if _, err = f.vehicle.Wait(ctx, pause, func(s px4.Status) bool { return !s.Armed }); err != nil {
			return err
		}
		if state, _ := f.vehicle.Latest(); state.Airborne && state.Authority != flight.Disarmed {
			err = errors.New("PX4 does not agree that the vehicle has landed")
			continue
		}
		err = f.vehicle.Disarm(ctx)
		if !errors.Is(err, mavlink.ErrRefused) {
			break
		}
	}
	return err
}
