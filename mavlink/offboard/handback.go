package offboard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// inTransit is how long a request may take to reach PX4 and show in its heartbeat.
const inTransit = 500 * time.Millisecond

// handBack leaves the vehicle with PX4, in a mode that it has confirmed.
func (f *flying) handBack(ctx context.Context, result *Result) error {
	v, last := f.vehicle, &result.Loop.Last
	inAir := f.guide.inAir(last)
	if f.cfg.Arm && f.guide.phase == waiting {
		// Our request for Offboard may still be on its way. An error here is the link's, and will recur below.
		_, _ = v.Wait(ctx, inTransit, func(s px4.Status) bool { return s.Mode == px4.Offboard })
	}
	// The loop may have ended before the supervisor saw the pilot take over.
	before := v.Status()
	released := last.Supervision == flight.Released || f.guide.phase != waiting && before.Armed && !before.Ours()
	var err error
	if !released && (f.cfg.Arm || f.guide.phase != waiting || before.Armed) {
		err = f.leave(ctx, inAir, last.HoverThrottle)
	}
	if err == nil && !released && !inAir && (f.askedToArm || f.guide.fromGround) {
		err = f.stopMotors(ctx)
	}
	if err == nil && (inAir || v.Status().Armed) && f.backInOffboard(ctx) {
		err = f.leave(ctx, inAir, last.HoverThrottle)
	}

	now := v.Status()
	result.HandedTo, result.Landed = now.Mode, f.guide.fromGround && f.guide.phase >= landed && !now.Armed
	switch {
	case err != nil && now.Ours():
		return fmt.Errorf("the hand-back failed: %w: take over now, or PX4 will use its failsafe for lost offboard control", err)
	case err != nil && now.Armed:
		return fmt.Errorf("the vehicle is still armed, in %v: %w", now.Mode, err)
	case result.Landed:
		f.cfg.Say("landed and disarmed")
	case now.Armed:
		f.cfg.Say(fmt.Sprintf("PX4 has the vehicle, in %v", now.Mode))
	}
	return nil
}

// backInOffboard waits for as long as PX4 may return to Offboard, with nobody
// there to fly it, and reports whether it did. A pilot can select it for a while
// after our last setpoint. A failsafe returns to it by itself, should a link that
// had stalled deliver the setpoints that it held.
func (f *flying) backInOffboard(ctx context.Context) bool {
	const stall = 5 * time.Second
	limit := f.Report.offboardTimeout()
	if f.vehicle.Status().Failsafe {
		limit += stall
	}
	back, _ := f.vehicle.Wait(ctx, limit, px4.Status.Ours)
	return back
}

func (f *flying) leave(ctx context.Context, inAir bool, hover float64) error {
	status := f.vehicle.Status()
	if status.Mode != px4.Offboard {
		return nil
	}
	modes := []px4.Mode{px4.Hold, px4.Altitude, px4.Land}
	if !inAir {
		hover = 0
		if status.Armed {
			// Hold would take off, should PX4 think that the vehicle already has.
			modes = []px4.Mode{px4.Land, px4.Hold}
		}
	}
	steadying, stop := context.WithCancel(ctx)
	var steady sync.WaitGroup
	steady.Go(func() { f.holdLevel(steadying, inAir, hover) })
	defer steady.Wait()
	defer stop()
	_, err := f.vehicle.LeaveOffboard(ctx, modes...)
	return err
}

// holdLevel has PX4's own attitude loop level the vehicle until the mode changes,
// since it would otherwise go on obeying our last body rate. This needs nothing
// of the controller, which may be what failed.
func (f *flying) holdLevel(ctx context.Context, inAir bool, throttle float64) {
	const (
		every = 20 * time.Millisecond
		blind = 300 * time.Millisecond // any longer would only put off PX4's failsafe
	)
	v := f.vehicle
	level := f.guide.level()
	for heard := time.Now(); ctx.Err() == nil && v.Status().Mode == px4.Offboard; {
		// An error here is the link's, and LeaveOffboard will report it.
		if inAir {
			_ = v.SendAttitude(level, 0, throttle)
		} else {
			_ = v.Send(flight.Command{})
		}
		switch _, err := v.Next(every); {
		case err == nil:
			heard = time.Now()
		case !errors.Is(err, os.ErrDeadlineExceeded), time.Since(heard) > blind && !f.cfg.Lockstep:
			return
		}
	}
}

// stopMotors disarms a vehicle that we had on the ground.
func (f *flying) stopMotors(ctx context.Context) error {
	// A request to arm may still be on its way.
	if f.guide.phase == waiting {
		if _, err := f.vehicle.Wait(ctx, inTransit, func(s px4.Status) bool { return s.Armed }); err != nil {
			return err
		}
	}
	if !f.vehicle.Status().Armed {
		return nil
	}
	return f.disarm(ctx)
}
