package offboard

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const (
	// centred is how far the throttle stick may be from its centre: twice PX4's dead zone.
	centred = 0.2
	// stickTimeout is how long a pilot is given to centre it, before the vehicle is landed.
	stickTimeout = 30 * time.Second
)

// offboardExit takes a vehicle out of Offboard. It needs nothing of the controller,
// which may be what failed.
type offboardExit struct {
	link     *px4.Vehicle
	say      func(string)
	lockstep bool

	inAir       bool
	land        bool           // and not hover
	manual      bool           // the pilot is flying the sticks
	headingLost bool           // the heading is wrong, so holding a position would circle
	level       flight.Command // levels the vehicle
	stop        flight.Command // brings it to rest
}

// leave returns once PX4 is seen in any mode but Offboard.
func (d *offboardExit) leave(ctx context.Context) (err error) {
	if d.link.Status().Mode != px4.Offboard {
		return nil
	}
	d.awaitStick(ctx)
	// PX4 would go on obeying our last body rate, so its own attitude loop levels the vehicle meanwhile.
	var level flight.Command
	if d.inAir {
		level = d.level
	}
	d.sending(ctx, level, func(context.Context) { _, err = d.link.LeaveOffboard(ctx, d.modes()...) })
	return err
}

// modes returns those to ask for, best first. PX4 refuses any that it cannot fly.
func (d *offboardExit) modes() []px4.Mode {
	switch {
	case !d.link.Status().Armed:
		return []px4.Mode{px4.Hold}
	case d.land || !d.inAir: // Hold would take off, should PX4 think that the vehicle already has
		return []px4.Mode{px4.Land, px4.Hold}
	case d.manual && !d.headingLost:
		return []px4.Mode{px4.Position, px4.Hold, px4.Altitude, px4.Land}
	case !d.stickCentred(): // Position and Altitude would follow it, to the ground if it is down
		return []px4.Mode{px4.Hold, px4.Land, px4.Altitude}
	case d.headingLost:
		return []px4.Mode{px4.Altitude, px4.Hold, px4.Land}
	case !d.link.Status().Valid.Has(flight.HasNavigation):
		return []px4.Mode{px4.Hold, px4.Altitude, px4.Land}
	}
	return []px4.Mode{px4.Hold, px4.Position, px4.Altitude, px4.Land}
}

func (d *offboardExit) stickCentred() bool {
	sticks, live := d.link.Sticks()
	return live && math.Abs(sticks.Throttle) <= centred
}

// awaitStick is for a vehicle that has no global position, and so no Hold. While
// its pilot's throttle stick would sink it, PX4's own position loop holds it still.
func (d *offboardExit) awaitStick(ctx context.Context) {
	v := d.link
	needless := func(s px4.Status) bool {
		return !s.Ours() || s.Killed || s.Global || !s.Pilot || !s.Valid.Has(flight.HasNavigation) || d.stickCentred()
	}
	if !d.inAir || d.land || d.manual || d.headingLost || needless(v.Status()) {
		return
	}
	d.say(fmt.Sprintf("holding still: centre the throttle stick or select a mode within %v, or the vehicle lands", stickTimeout))
	v.Announce("flightctl: centre the throttle stick", true)
	d.sending(ctx, d.stop, func(heard context.Context) {
		_, _ = v.Wait(heard, stickTimeout, needless) // an error is the link's, and will recur
	})
}

// sending streams a command while task runs, for as long as the vehicle is in
// Offboard and heard. The task's context ends with that.
func (d *offboardExit) sending(ctx context.Context, c flight.Command, task func(context.Context)) {
	const (
		every      = 20 * time.Millisecond
		maxUnheard = 300 * time.Millisecond // any longer would only put off PX4's failsafe
	)
	v := d.link
	ctx, stop := context.WithCancel(ctx)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stop()
	sender.Go(func() {
		defer stop()
		for heard := time.Now(); ctx.Err() == nil && v.Status().Mode == px4.Offboard && (d.lockstep || v.OwnTime() || time.Since(heard) < maxUnheard); {
			_ = v.Send(c) // an error is the link's, and the task will meet it
			sent := v.Clock()
			brief, cancel := context.WithTimeout(ctx, every)
			sampled, err := v.Watch(brief, maxUnheard, func() bool { return v.Clock() != sent })
			if sampled {
				heard = time.Now()
			} else if err != nil && brief.Err() == nil {
				stop()
			}
			cancel()
		}
	})
	task(ctx)
}
