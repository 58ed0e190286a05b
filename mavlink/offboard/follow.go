package offboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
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
}

// Followed is the account of the setpoints that were followed.
type Followed struct {
	Engagements int              `json:"engagements"` // times that our law took the vehicle
	Seconds     float64          `json:"flown_s"`     // for which it flew
	Program     *follow.Counters `json:"program,omitempty"`
}

func (f *Followed) String() string {
	text := fmt.Sprintf("the law flew for %.0f s, in %d engagements", f.Seconds, f.Engagements)
	if f.Program != nil {
		text += "; program: " + f.Program.String()
	}
	return text
}

func (f *Follow) validate(cfg *Config) error {
	if cfg.Arm {
		return errors.New("when following, only the program or the pilot arms")
	}
	return nil
}

// parameters names those to read from PX4. A nil Follow needs none.
func (f *Follow) parameters() []string {
	if f == nil {
		return nil
	}
	return follow.Parameters()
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

// following is the state of a call of Fly that follows.
type following struct {
	*flying
	follower follower
	program  *follow.Program // nil for the sticks
	summary  loop.Summary
}

// follow is [Mission.Fly] for live setpoints.
func (m *Mission) follow(ctx context.Context, live *Follow, observe func(*flight.Tick)) (Result, *Followed, error) {
	f := &following{flying: m.newFlying(observe), follower: newFollower(m, live.Duration)}
	source, err := f.open(ctx, live)
	if err != nil {
		return f.result(err, false), nil, err
	}
	defer source.Close()

	running, stop := context.WithCancelCause(ctx)
	var reporters sync.WaitGroup
	reporters.Go(func() { stopOnFailure(running, stop, f.report) })
	reporters.Go(func() { stopOnFailure(running, stop, f.passNotices) })
	for err == nil && !f.follower.expired {
		err = f.engagement(running)
	}
	if errors.Is(err, running.Err()) {
		err = context.Cause(running)
	}
	interrupted, cutShort := ctx.Err() != nil && errors.Is(err, context.Cause(ctx)), f.vehicle.Status().Ours()
	if interrupted {
		err = nil
	}
	// The program loses its link with us, so the vehicle must not be left to it.
	err = errors.Join(err, f.giveBack(context.WithoutCancel(ctx)))
	stop(nil)
	reporters.Wait()
	return f.result(err, interrupted && cutShort), f.followed(), err
}

// open starts taking setpoints, once the vehicle is known to be the one meant.
func (f *following) open(ctx context.Context, live *Follow) (io.Closer, error) {
	if f.cfg.Guard != nil {
		if err := f.cfg.Guard(ctx); err != nil {
			return nil, err
		}
	}
	if live.Program != nil {
		conn, err := live.Program(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot reach the program: %w", err)
		}
		f.program = follow.Serve(f.vehicle, conn, f.Report.Streams, f.Report.Parameters, f.cfg.Say)
		f.follower.gate = &f.program.Gate
		f.cfg.Say("ready: waiting for the program")
		return f.program, nil
	}
	sticks, err := follow.WatchSticks(ctx, f.vehicle, f.Report.Parameters)
	if err != nil {
		return nil, err
	}
	f.follower.gate, f.follower.sticks = &sticks.Gate, sticks
	f.cfg.Say("ready: select Offboard to fly the sticks")
	return sticks, nil
}

// engagement runs the loop until its controller has given the vehicle up, and
// readies it to take it again. PX4's own loops fly in between.
func (f *following) engagement(ctx context.Context) error {
	w := &f.follower
	cfg := loop.Config{
		Source: f, Sink: f, Guide: w.guide, Controller: f.control,
		Period: f.Controller.Period, RealTime: f.cfg.RealTime, Truth: f.cfg.Truth, Observe: f.ticked,
	}
	if f.cfg.Lockstep {
		cfg.Patience = 5 * time.Second
	}
	summary, err := loop.Run(ctx, cfg)
	f.add(&summary)
	switch {
	case errors.Is(err, loop.ErrNoSamples): // the link may yet come back
		return nil
	case err != nil:
		return err
	case summary.Last.Supervision == flight.HandBack && w.stage == engaged:
		w.supervisorGaveUp(summary.Last.Reason)
		err = f.Send(flight.Command{})
	case !summary.Last.Supervision.Final() && w.stage != leaving && !w.expired:
		return errors.New("the link was closed")
	}
	if w.stage == leaving {
		err = f.giveBack(context.WithoutCancel(ctx))
	}
	if summary.Last.Supervision.Final() {
		f.control.Resume()
	}
	return err
}

// add counts one run of the loop. Percentiles cannot be added, so the longest run's stand.
func (f *following) add(run *loop.Summary) {
	all := f.summary
	if 2*run.Ticks >= all.Ticks {
		f.summary = *run
	}
	s := &f.summary
	s.Ticks, s.Overdue, s.Skipped, s.Overruns = all.Ticks+run.Ticks, all.Overdue+run.Overdue, all.Skipped+run.Skipped, all.Overruns+run.Overruns
	s.Latency.Max, s.Lateness.Max, s.Last = max(all.Latency.Max, run.Latency.Max), max(all.Lateness.Max, run.Lateness.Max), run.Last
}

// giveBack takes an armed vehicle out of Offboard, if our setpoints keep it there.
func (f *following) giveBack(ctx context.Context) error {
	w, status := &f.follower, f.vehicle.Status()
	defer w.release(false)
	if !status.Ours() || w.gate.Newest().Number == 0 {
		return nil
	}
	w.gate.Shut()
	d := departure{
		vehicle: f.vehicle, say: f.cfg.Say, lockstep: f.cfg.Lockstep,
		inAir: status.Airborne, disoriented: w.disoriented, level: w.level(), hover: w.hover,
	}
	if err := d.leave(ctx); err != nil {
		return fmt.Errorf("the hand-back failed: %w: take over now, or PX4 will use its failsafe for lost offboard control", err)
	}
	f.cfg.Say(fmt.Sprintf("PX4 has the vehicle, in %v", f.vehicle.Status().Mode))
	return nil
}

func (f *following) followed() *Followed {
	account := &Followed{Engagements: f.follower.engagements, Seconds: f.follower.flown.Seconds()}
	if f.program != nil {
		account.Program = new(f.program.Counters())
	}
	return account
}

func (f *following) result(err error, interrupted bool) Result {
	w, now := &f.follower, f.vehicle.Status()
	r := Result{Result: f.scored(), Loop: f.summary, HandedTo: now.Mode, Landed: w.flew && !now.Armed}
	switch {
	case now.Rebooted:
		r.End(flight.Failed.Because(px4.ErrRebooted.Error()))
	case err != nil:
		r.End(flight.Failed.Because(err.Error()))
	case w.fault != "":
		r.End(flight.HandedBack.Because(w.fault))
	case interrupted:
		r.End(flight.Outcome{Ending: flight.Interrupted})
	default:
		r.End(flight.Outcome{Ending: flight.Completed})
	}
	return r
}

// Next is the loop's source. While PX4's own loops fly the setpoints, the
// controller is told that the vehicle is theirs, and only watches.
func (f *following) Next(patience time.Duration) (flight.State, error) {
	s, err := f.LiveSource.Next(patience)
	if err != nil {
		return s, err
	}
	w := &f.follower
	w.offboard = s.Authority == flight.Ours
	if w.offboard && w.stage != engaged {
		s.Authority = flight.Theirs
	}
	return s, nil
}

// Send is the loop's sink.
func (f *following) Send(c flight.Command) error {
	switch w := &f.follower; {
	case w.stage == bridging, w.stage == braking:
		return w.gate.Send(w.bridge)
	case w.stage != engaged || w.state.Authority != flight.Ours:
		return nil
	}
	f.follower.throttle = c.Throttle
	return f.follower.gate.Send(c)
}

func (f *following) ticked(tick *flight.Tick) {
	if tick.Scored {
		f.flying.ticked(tick)
		if f.program != nil {
			f.program.Report(&tick.Setpoint)
		}
	} else if f.observe != nil {
		f.observe(tick)
	}
}

// passNotices tells the user and the ground station who flies, off the control thread.
func (f *following) passNotices(ctx context.Context) error {
	for notices := f.follower.notices; ctx.Err() == nil || len(notices) > 0; {
		select {
		case n := <-notices:
			f.cfg.Say(n.text)
			f.vehicle.Announce("flightctl: "+n.text, n.warning)
		case <-ctx.Done():
		}
	}
	return nil
}
