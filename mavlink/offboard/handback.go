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

// handedBack is how a hand-back went.
type handedBack struct {
	killed, released bool // how the vehicle was taken from us, if it was
	landed           bool // at our asking
	cutShort         bool // the user did not wait for that
	err              error
}

// handBackState is a flight as it stood when its hand-back began.
type handBackState struct {
	*flying
	offboardExit
	intent
	handedBack
	begun      bool // the vehicle had become ours
	tippedOver bool
}

func (f *flying) beginHandBack() *handBackState {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.gate.Shut()
	status, c, w := f.vehicle.Status(), f.source.intent(), &f.monitors
	p := &handBackState{flying: f, intent: c, begun: f.began, tippedOver: w.tippedOver}
	// The loop may have ended before it saw the pilot take over.
	p.killed = p.begun && status.Killed && status.Armed
	p.released = p.begun && !p.killed && (f.stage == waiting && f.cfg.Follow == nil || !status.Ours())
	p.offboardExit = offboardExit{
		link: f.vehicle, say: f.cfg.Say, lockstep: f.cfg.Lockstep,
		inAir: f.view.aloft() && !c.idling && !w.tippedOver, headingLost: w.heading.concern.event == critical,
		// A vehicle whose kill switch is released may be anywhere by then, and only Land suits the ground too.
		land:   c.landing || p.killed || w.impact.speed > 0,
		manual: c.piloted, level: f.view.levelling(), stop: f.view.brake(),
	}
	if f.Controller.Law == PX4Law && !p.headingLost {
		p.level = p.stop // no body rate is in force, and PX4 keeps its tilt into the wind
	}
	return p
}

// handBack leaves the vehicle with PX4, in a mode that it has confirmed. One that
// we took off and have flown to the end is landed too, unless user ends first.
// After the last, nobody is there to fly Offboard.
func (f *flying) handBack(user context.Context, last bool) handedBack {
	v, ctx := f.vehicle, context.WithoutCancel(user)
	if f.cfg.Follow != nil && f.gate.Newest().Number == 0 {
		return handedBack{} // whoever may be flying Offboard does so without us
	}
	if f.cfg.Arm && !f.began {
		// Our request for Offboard may still be on its way. An error here is the link's, and will recur below.
		_, _ = v.Wait(ctx, inTransit, func(s px4.Status) bool { return s.Mode == px4.Offboard })
	}
	p, before := f.beginHandBack(), v.Status()
	var err error
	if !p.released && (f.cfg.Arm || before.Armed || p.begun && f.cfg.Follow == nil) {
		err = p.leaveAndStop(ctx, user)
		p.landed = err == nil && p.landing && !v.Status().Armed
		p.cutShort = p.landing && !p.landed && user.Err() != nil
	}
	if p.released && before.Mode == px4.Offboard {
		p.restoreMode(ctx)
	}
	if err == nil && last && (p.inAir && !p.landing || v.Status().Armed) && f.backInOffboard(ctx) {
		err = p.offboardExit.leave(ctx)
	}

	switch now := v.Status(); {
	case err != nil && v.Stopped() != nil:
		p.err = v.Stopped()
	case err != nil && now.Ours():
		p.err = fmt.Errorf("the hand-back failed: %w: take over now, or PX4 will use its failsafe for lost offboard control", err)
	case err != nil && now.Armed:
		p.err = fmt.Errorf("the vehicle is still armed, in %v: %w", now.Mode, err)
	case p.landed:
		f.cfg.Say("landed and disarmed")
	case now.Armed:
		f.announce(notice{text: fmt.Sprintf("PX4 has the vehicle, in %v", now.Mode), private: f.cfg.Follow == nil})
	}
	return p.handedBack
}

// leaveAndStop leaves Offboard, and stops the motors of a vehicle that ends on the ground.
func (p *handBackState) leaveAndStop(ctx, user context.Context) error {
	if p.tippedOver {
		// In any mode of its own, PX4 would race the motors to right it. Should this fail, it is tried again below.
		p.sending(ctx, flight.Command{}, func(context.Context) { _ = p.disarm(ctx) })
	}
	if err := p.offboardExit.leave(ctx); err != nil || p.killed {
		return err
	}
	var err error
	switch {
	case p.landing:
		err = p.awaitLanding(ctx, user)
	case !p.inAir && (p.askedToArm || p.ourStart || p.tippedOver):
		err = p.stopMotors(ctx)
	}
	if err == nil {
		p.restoreMode(ctx)
	}
	return err
}

// awaitLanding waits for PX4's Land mode to reach the ground, and disarms.
func (p *handBackState) awaitLanding(ctx, user context.Context) error {
	const (
		slowest       = 0.3 // m/s: PX4's slowest descent
		touchdownTime = 30 * time.Second
	)
	v := p.vehicle
	p.cfg.Say("landing")
	if p.intent.floor == nil {
		user = ctx // the ground is near, and whoever interrupted wants the motors stopped
	}
	limit := touchdownTime + time.Duration(max(0, cmp.Or(v.Ground().Height, p.cfg.Height))/slowest)*time.Second
	ended, err := v.Wait(user, limit, func(s px4.Status) bool { return !s.Armed || !s.Airborne || s.Mode != px4.Land })
	if err == nil && v.Status().Mode != px4.Land {
		// On disarming by itself, PX4 goes back to the mode before. That shows sooner than the disarming does.
		_, err = v.Wait(user, inTransit, func(s px4.Status) bool { return !s.Armed })
	}
	switch now := v.Status(); {
	case !now.Armed || err != nil && errors.Is(err, context.Cause(user)):
		return nil
	case err != nil:
		return err
	case !ended:
		return errors.New("PX4 has not found the ground")
	case now.Mode != px4.Land:
		p.released = true
		return nil
	}
	return p.disarm(ctx)
}

// restoreMode gives a disarmed vehicle the mode that it had. After a landing PX4
// returns to Offboard by itself, where the next setpoints and arming would take off.
func (p *handBackState) restoreMode(ctx context.Context) {
	now, before := p.vehicle.Status(), p.Report.Status.Mode
	if !before.Manual() {
		before = px4.Hold
	}
	if !now.Armed && !now.Rebooted && (p.cfg.Arm || p.ourStart) && (now.Mode == px4.Land || now.Mode == px4.Offboard || now.Mode == px4.Hold) {
		_ = p.vehicle.SetMode(ctx, before) // the next flight's checks catch a failure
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
func (p *handBackState) stopMotors(ctx context.Context) error {
	// A request to arm may still be on its way.
	if !p.begun {
		if _, err := p.vehicle.Wait(ctx, inTransit, func(s px4.Status) bool { return s.Armed }); err != nil {
			return err
		}
	}
	if !p.vehicle.Status().Armed {
		return nil
	}
	return p.disarm(ctx)
}
