package offboard

import (
	"context"
	"errors"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// conduct holds the conversation that starts and ends a flight from the ground.
func (f *flying) conduct(ctx context.Context) error {
	if !f.cfg.Arm {
		f.cfg.Say("ready: waiting for the pilot to select Offboard on an armed vehicle")
	} else if err := f.arm(ctx); err != nil {
		return err
	}
	select {
	case <-f.touchedDown:
		return f.disarm(ctx)
	case <-ctx.Done():
		return nil
	}
}

func (f *flying) arm(ctx context.Context) error {
	const (
		streaming = 500 * time.Millisecond // PX4 wants setpoints before it is asked for Offboard
		reviewing = 3 * time.Second        // and runs its checks again in the new mode
	)
	v := f.vehicle
	if f.cfg.Guard != nil {
		if err := f.cfg.Guard(ctx); err != nil {
			return err
		}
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
	if _, err := v.Wait(ctx, reviewing, func(s px4.Status) bool { return s.Ready }); err != nil {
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
		} else if err = f.vehicle.Disarm(ctx); !errors.Is(err, mavlink.ErrRefused) {
			break
		}
	}
	return err
}
