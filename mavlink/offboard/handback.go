package offboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// inTransit is how long a request may take to reach PX4 and show in its heartbeat.
const inTransit = 500 * time.Millisecond

// handBack leaves the vehicle with PX4, in a mode that it has confirmed. One that
// we took off and have flown to the end is landed too, unless user ends first.
func (f *flying) handBack(user context.Context, result *Result) error {
	v, g, ctx := f.vehicle, &f.guide, context.WithoutCancel(user)
	if f.cfg.Arm && g.phase == waiting {
		// Our request for Offboard may still be on its way. An error here is the link's, and will recur below.
		_, _ = v.Wait(ctx, inTransit, func(s px4.Status) bool { return s.Mode == px4.Offboard })
	}
	// The loop may have ended before the supervisor saw the pilot take over.
	before := v.Status()
	f.killed = before.Killed && before.Armed && g.phase != waiting
	f.released = !f.killed && g.phase != waiting && (result.Loop.Last.Supervision == flight.Released || !g.obeyed || !before.Ours())
	lands := g.fromGround && (g.phase == finished || g.phase == liftingOff)
	d := departure{
		vehicle: v, say: f.cfg.Say, lockstep: f.cfg.Lockstep,
		// A vehicle whose kill switch is released may be anywhere by then, and only Land suits the ground too.
		inAir: g.inAir(), land: lands || f.killed, disoriented: g.disoriented, level: g.level(), hover: f.hover,
	}

	var err error
	if !f.released && (f.cfg.Arm || g.phase != waiting || before.Armed) {
		err = f.depart(ctx, user, &d)
		result.Landed = err == nil && lands && g.phase == finished && !v.Status().Armed
	}
	if f.released && before.Mode == px4.Offboard {
		f.restoreMode(ctx)
	}
	if err == nil && (d.inAir && !lands || v.Status().Armed) && f.backInOffboard(ctx) {
		err = d.leave(ctx)
	}

	now := v.Status()
	result.HandedTo = now.Mode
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

// depart leaves Offboard, and stops the motors of a vehicle that ends on the ground.
func (f *flying) depart(ctx, user context.Context, d *departure) error {
	if f.guide.wrecked {
		// In any mode of its own, PX4 would race the motors to right it. Should this fail, it is tried again below.
		d.sending(ctx, flight.Command{}, func(context.Context) { _ = f.disarm(ctx) })
	}
	if err := d.leave(ctx); err != nil || f.killed {
		return err
	}
	var err error
	switch {
	case d.land:
		err = f.land(ctx, user)
	case !d.inAir && (f.askedToArm || f.guide.fromGround):
		err = f.stopMotors(ctx)
	}
	if err == nil {
		f.restoreMode(ctx)
	}
	return err
}

// land waits for PX4's Land mode to reach the ground, and disarms.
func (f *flying) land(ctx, user context.Context) error {
	const (
		slowest = 0.3 // m/s: PX4's crawl
		feeling = 30 * time.Second
	)
	v := f.vehicle
	f.cfg.Say("landing")
	if f.guide.phase == liftingOff {
		user = ctx // the ground is near, and whoever interrupted wants the motors stopped
	}
	height, _ := v.Clearance()
	limit := feeling + time.Duration(max(0, cmp.Or(height, f.cfg.Height))/slowest)*time.Second
	ended, err := v.Wait(user, limit, func(s px4.Status) bool { return !s.Armed || !s.Airborne || s.Mode != px4.Land })
	switch now := v.Status(); {
	case !now.Armed || err != nil && errors.Is(err, context.Cause(user)):
		return nil
	case err != nil:
		return err
	case !ended:
		return errors.New("PX4 has not found the ground")
	case now.Mode != px4.Land:
		f.released = true
		return nil
	}
	return f.disarm(ctx)
}

// restoreMode gives a disarmed vehicle the mode that it had. After a landing PX4
// returns to Offboard by itself, where the next setpoints and arming would take off.
func (f *flying) restoreMode(ctx context.Context) {
	now, before := f.vehicle.Status(), f.Report.Status.Mode
	if !before.Manual() {
		before = px4.Hold
	}
	if !now.Armed && !now.Rebooted && (f.cfg.Arm || f.guide.fromGround) && (now.Mode == px4.Land || now.Mode == px4.Offboard || now.Mode == px4.Hold) {
		_ = f.vehicle.SetMode(ctx, before) // the next flight's checks catch a failure
	}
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
