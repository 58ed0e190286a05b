package offboard

import (
	"time"

	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
)

// source is where a flight's setpoints come from: a plan, a program or the sticks.
// It says where to fly. Who flies, and what is safe, is for the flight to say.
type source interface {
	// advance takes each good sample, before the stage is decided. It returns any reason for our law not to fly.
	advance(dt float64) concern
	// entered follows each change of stage.
	entered(from stage)
	// guidance returns what to fly in the stage now in force.
	guidance() loop.Guidance
	// delegate serves PX4's own loops, in place of our law's command. That would change nothing.
	delegate(flight.Command) error
	// ticked sees each tick after its command has gone.
	ticked(*flight.Tick)
	// intent says what the hazards and the hand-back need to know.
	intent() intent
}

// intent is what a source intends.
type intent struct {
	// tolerates is the most severe concern that PX4's own loops can fly this source through. A more severe one hands the vehicle back.
	tolerates event
	// lowest is how far below the vehicle the lowest point to come is, m; infinite if that is not known.
	lowest float64
	// sent is the setpoint that the vehicle should now be near, in the estimator's frame; nil if none.
	sent *flight.Setpoint

	floor    *float64 // m above the ground, if there is one now
	ourStart bool     // we started the motors or took off, so stopping them is ours too
	idling   bool     // the vehicle stands on the ground, whatever its sensors say
	landing  bool     // a hand-back is to land
	piloted  bool     // the pilot is flying, and is to go on in Position mode
}

// guide is one tick: it takes the sample, decides who flies, and says where to.
func (f *flying) guide(raw flight.State, status flight.Status) loop.Guidance {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.abandoned {
		return loop.Guidance{Done: true}
	}
	dt, good := f.view.take(f.vehicle, &raw, &status, f.stage, f.Controller.Period)
	if raw.Authority == flight.Ours {
		f.fire(enteredOffboard)
	}
	if f.stage != waiting && raw.Authority != flight.Ours && !f.motorsCut() {
		f.fire(released)
	}
	if good {
		f.sourceConcern = f.source.advance(dt)
		f.watch(dt)
	}
	if worst := f.worstHazard().or(f.sourceConcern); good || worst.event > cleared {
		f.answer(worst)
	}
	if status.Supervision.Final() && f.cfg.Follow != nil {
		f.control.Resume()
	}
	g := f.source.guidance()
	g.Setpoint.Delegated = f.stage != engaged
	if !g.Done {
		f.stepping = time.Now()
	}
	return g
}

// answer acts on the most severe concern.
func (f *flying) answer(c concern) {
	if c.event == cleared && f.stage == delegated && !f.gate.Hold() {
		return // a setpoint or a request that only PX4 can take has just come
	}
	moved := f.stage.after(c.event) != f.stage
	if c.event >= faulted && (moved && f.outcome.Ending == flight.NotFlown || c.Ending == flight.Crashed && f.outcome.Ending != flight.Crashed) {
		f.outcome = c.Outcome
	}
	if moved || f.stage == delegated && c.Cause != f.why {
		f.why = c.Cause
		f.fire(c.event)
		f.announcer.tellStage(f.stage, c)
	}
}

func (f *flying) fire(e event) {
	from := f.stage
	if f.stage = from.after(e); f.stage == from {
		return
	}
	f.since, f.began = f.view.state.Time, f.began || f.stage == delegated
	switch f.stage {
	case waiting:
		f.why, f.sourceConcern, f.monitors = "", concern{}, monitors{}
		f.announcer.tellStage(waiting, concern{})
	case leaving:
		f.gate.Shut()
	}
	f.source.entered(from)
}

// lasted returns how long the stage has.
func (f *flying) lasted() time.Duration { return f.view.state.Time - f.since }

// Send is the loop's sink.
func (f *flying) Send(c flight.Command) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stepping = time.Time{}
	switch {
	case f.abandoned || f.stage == leaving:
		return nil
	case f.stage != engaged:
		return f.source.delegate(c)
	}
	f.view.throttle = c.Throttle
	return f.gate.Send(c)
}

// ticked runs on the control thread.
func (f *flying) ticked(tick *flight.Tick) {
	if f.account(tick) && f.observe != nil {
		f.observe(tick)
	}
}

func (f *flying) account(tick *flight.Tick) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.abandoned {
		return false
	}
	if f.stage != waiting {
		f.monitors.impact.truth(&tick.Truth)
	}
	f.source.ticked(tick)
	f.announcer.note(tick, f.view.measuredHover())
	return true
}
