package hil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/flightctl/flightctl/sim"
)

// Wall-clock waits. They are long, since a busy host must only slow the flight.
const (
	// px4Timeout is for its part of a step, before it is given another. It doubles with each
	// such step in a row: one may have been lost, but then PX4 is only being kept waiting.
	px4Timeout = 250 * time.Millisecond
	maxSilence = 30 * time.Second
	// idleTimeout is short, since PX4 needs its clock to move in order to obey some commands.
	idleTimeout = 10 * time.Millisecond
)

const (
	// bootSpeed limits the clock until PX4 answers, since nothing else does.
	bootSpeed = 2
	// idleSpeed limits it while no control loop is in step with it.
	idleSpeed = 25
	// bootLimit is how long PX4 may take, in simulated time, to answer at all.
	bootLimit = 60 * time.Second
	// streamingPhase is when, within a step, PX4 is let stream its sample.
	streamingPhase = Step - time.Millisecond
)

// lockstep is SITL's clock. A step goes round the whole loop before the next
// begins: sensors, PX4's estimator and rate loop, its telemetry, our law, and our
// command's arrival. So the flight is the same however busy the host is.
type lockstep struct {
	*simulator
	speed float64 // at most; no limit if zero

	paused  bool          // by stride
	booted  bool          // PX4 has begun to answer
	silence time.Duration // since it last did, on the wall clock
	unheard time.Duration // likewise, since the control loop last had a sample
	timer   *time.Timer
}

func (l *lockstep) run(ctx context.Context) error {
	l.timer = time.NewTimer(0)
	defer l.timer.Stop()
	defer l.autopilot.SetLockstep(false)
	for next := time.Now(); ctx.Err() == nil; {
		steps, err := l.nextSteps()
		if err = cmp.Or(err, l.advance(steps)); err != nil {
			return fmt.Errorf("PX4 has left the simulator: %w", err)
		}
		if err := l.awaitActuators(); err != nil {
			return err
		}
		l.watchActuators()
		inStep, err := l.awaitCommand(ctx)
		if err != nil {
			return err
		}
		next = l.limitSpeed(next, inStep)
	}
	return nil
}

// nextSteps returns how many steps to take: one, but for a pause once the flight is
// prepared. While it boots, PX4's IMU integrator falls a sample behind, and under a
// perfect clock it stays there, so that the attitude and acceleration would be a
// step old. It catches up when no sample has come for 20 ms.
func (l *lockstep) nextSteps() (steps int, err error) {
	const (
		pause      = 6                     // steps
		catchingUp = 20 * time.Millisecond // of the wall clock: PX4 gives no sign of it
	)
	if l.paused || l.snapshot().period == 0 {
		return 1, nil
	}
	l.paused = true
	err = l.world.SendClock(l.vehicle.Time() + pause*Step - time.Millisecond)
	time.Sleep(catchingUp)
	return pause, err
}

// impair gives the link the vehicle's delay, of which lockstep itself makes one
// step, and its jitter and loss.
func (l *lockstep) impair(world *sim.Config) {
	const stream = 0x11f7 // keeps this apart from whatever else uses the seed
	flaws, delay, random := world.Flaws.Link, world.Delay, rand.New(rand.NewPCG(world.Seed, stream))
	if delay <= Step && flaws.Jitter == 0 && flaws.Loss == 0 {
		return
	}
	l.autopilot.World().Impair(func() (time.Duration, bool) {
		jitter := time.Duration(float64(flaws.Jitter) * (2*random.Float64() - 1))
		return l.snapshot().now + delay + jitter, random.Float64() < flaws.Loss
	})
}

func (l *lockstep) awaitActuators() error {
	timeout := time.Duration(0)
	if l.booted {
		timeout = px4Timeout + l.silence
	}
	for {
		a, err := l.world.NextActuators(timeout)
		switch {
		case err == nil:
			l.actuate(a)
			// An answer to an earlier step would leave us one ahead for good.
			if !l.booted || a.Time >= l.vehicle.Time() {
				l.booted, l.silence = true, 0
				l.autopilot.SetLockstep(true)
				return nil
			}
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return errors.New("PX4 has closed its connection to the simulator")
		case l.silence >= maxSilence:
			return fmt.Errorf("PX4 has not answered the simulator for %v: see its console", maxSilence)
		case !l.booted && l.vehicle.Time() > bootLimit:
			return errors.New("PX4 connected, but sends no HIL_ACTUATOR_CONTROLS: start it with airframe 10016 (make px4_sitl none_iris), and see its console")
		default:
			l.silence += timeout
			return nil
		}
	}
}

// awaitCommand returns once PX4 has read our answer to this step's sample, and
// reports whether the control loop is giving any.
func (l *lockstep) awaitCommand(ctx context.Context) (inStep bool, err error) {
	if !l.booted {
		return false, nil
	}
	// PX4's telemetry thread wakes when the clock moves, and would race the
	// estimator for the new sample. Moving the clock again, late in the step,
	// wakes it when the sample is ready, and leaves it asleep at the next.
	now := l.vehicle.Time()
	if err := l.world.SendClock(now + streamingPhase); err != nil {
		return false, fmt.Errorf("PX4 has left the simulator: %w", err)
	}
	inStep, timeout := l.awaitTick(ctx, now), idleTimeout
	if l.unheard >= maxSilence {
		return false, fmt.Errorf("PX4 has sent no sample for %v: see its console", maxSilence)
	}
	if inStep {
		timeout = px4Timeout
	}
	// What is sent now is obeyed at the next step, so that takes whatever is due nearest to it.
	l.autopilot.World().Deliver(now + Step + Step/2)
	if l.autopilot.Status().System != 0 {
		_ = l.autopilot.Barrier(timeout) // a lost echo costs this step its certainty, and no more
	}
	return inStep, nil
}

// awaitTick waits for the control loop's tick, if one is due, and reports
// whether the loop is running.
func (l *lockstep) awaitTick(ctx context.Context, now time.Duration) bool {
	state := l.snapshot()
	if state.ended || state.answered == 0 {
		return false
	}
	timeout := px4Timeout + l.unheard
	l.timer.Reset(timeout)
	for ; !state.ended && now-state.answered >= state.period; state = l.snapshot() {
		select {
		case <-l.ticked:
			l.unheard = 0
		case <-ctx.Done():
			return false
		case <-l.timer.C:
			// A loop that has its sample will answer it or end, so only one that has none is left behind.
			if l.autopilot.Status().Time < now || timeout > maxSilence {
				l.unheard = min(l.unheard+timeout, maxSilence)
				return true
			}
			timeout *= 2
			l.timer.Reset(timeout)
		}
	}
	return true
}

// limitSpeed sleeps through a step that should have begun at start, and returns when the next should.
func (l *lockstep) limitSpeed(start time.Time, inStep bool) time.Time {
	speed := l.speed
	if !l.booted {
		speed = limit(speed, bootSpeed)
	} else if !inStep {
		speed = limit(speed, idleSpeed)
	}
	now := time.Now()
	if speed == 0 {
		return now
	}
	// A short delay is made up, since sleeps run late. A long one is not.
	if earliest := now.Add(-2 * Step); start.Before(earliest) {
		start = earliest
	}
	next := start.Add(time.Duration(float64(Step) / speed))
	time.Sleep(next.Sub(now))
	return next
}

func limit(speed, most float64) float64 {
	if speed == 0 {
		return most
	}
	return min(speed, most)
}
