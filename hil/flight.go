package hil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim"
)

// hostStall is the silence that a HITL flight tolerates: when the host stalls, so does the vehicle.
const hostStall = 800 * time.Millisecond

// Result is the account of a flight: its true errors, and those of the autopilot's estimate.
type Result struct {
	offboard.Result
	Link      mavlink.Counters
	Simulator Timing // in HITL
}

// Flight is an autopilot that lives in the simulator and is ready to arm. It
// can be flown once, and must be closed.
type Flight struct {
	// Controller is the configuration that will fly, for a recording's header.
	Controller controller.Config

	cfg            Config
	world          sim.Config // the true vehicle
	simulator      *simulator
	offboardFlight *offboard.Flight

	undo    parameters   // what PX4 had before it was set up
	dispose func() error // ends a PX4 that is ours; nil for any other

	healthy context.Context // ends, with the cause, when the simulation fails
	stop    context.CancelFunc
	running sync.WaitGroup
	timing  Timing
}

// SITL takes over conn, which PX4 SITL has made to its simulator's port, and
// waits for that PX4 to appear on the open link autopilot and to become ready.
// It changes no mode and does not arm.
func SITL(ctx context.Context, conn io.ReadWriteCloser, autopilot *px4.Vehicle, cfg Config) (*Flight, error) {
	return inLockstep(ctx, conn, autopilot, cfg, nil)
}

func inLockstep(ctx context.Context, conn io.ReadWriteCloser, autopilot *px4.Vehicle, cfg Config, dispose func() error) (*Flight, error) {
	world := mavlink.NewWorld(conn)
	f, plan, err := newFlight(world, autopilot, cfg)
	if err != nil {
		// A PX4 that is ours is started only for a flight that is valid.
		return nil, errors.Join(err, world.Close())
	}
	plan.Lockstep, f.dispose = true, dispose
	clock := &lockstep{simulator: f.simulator, speed: cfg.Speed}
	if cfg.Follow != nil {
		clock.speed = cmp.Or(cfg.Speed, 1) // programs and pilots keep the wall's time
	}
	clock.impair(&f.world)
	f.run(clock.run)
	// Any other autopilot is found out before even its streams are changed.
	return f.prepare(ctx, plan, f.setUp, autopilot.Await, f.simulator.checkClock)
}

// HITL waits for a flight controller on the open link autopilot, and for it to
// become ready. It refuses one that is not in HITL mode. It changes no mode and
// does not arm.
func HITL(ctx context.Context, autopilot *px4.Vehicle, cfg Config) (*Flight, error) {
	if asked := cfg.asked(); len(asked) > 0 {
		return nil, fmt.Errorf("a flight controller's parameters are never changed: set %s on it yourself", asked)
	}
	f, plan, err := newFlight(autopilot.World(), autopilot, cfg)
	if err != nil {
		return nil, err
	}
	if err := autopilot.Await(ctx); err != nil {
		return nil, err
	}
	inHITL := func(context.Context) error { return checkHITL(autopilot.Status()) }
	if err := inHITL(ctx); err != nil {
		return nil, err
	}
	plan.RealTime = cfg.RealTime
	plan.Controller.Limits.Silence = cmp.Or(plan.Controller.Limits.Silence, hostStall)
	f.run(func(ctx context.Context) (err error) {
		f.timing, err = f.simulator.runRealTime(ctx, cfg.RealTime)
		return err
	})
	return f.prepare(ctx, plan, f.checkSetUp, inHITL)
}

func newFlight(world *mavlink.World, autopilot *px4.Vehicle, cfg Config) (*Flight, offboard.Config, error) {
	plan, err := cfg.offboardConfig()
	if err != nil {
		return nil, plan, err
	}
	f := &Flight{cfg: cfg, world: cfg.world()}
	plan.Score = score.Config{On: cfg.Scenario.ScoredOn, HeadingFree: f.world.LosesRotor()}
	var fail context.CancelCauseFunc
	f.healthy, fail = context.WithCancelCause(context.Background())
	f.simulator, err = newSimulator(f.world, cfg.Positioning, world, autopilot, fail)
	if err == nil {
		f.simulator.follows = cfg.Follow != nil
	}
	return f, plan, err
}

// run starts the simulator's clock. It outlives the caller's context, since a
// hand-back needs a world.
func (f *Flight) run(clock func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	f.running.Go(func() {
		if err := clock(ctx); err != nil {
			f.simulator.fail(err)
		}
	})
}

// prepare runs the checks of the autopilot's identity now, and again before arming.
func (f *Flight) prepare(ctx context.Context, plan offboard.Config, setUp func(context.Context) error, checks ...func(context.Context) error) (_ *Flight, err error) {
	ctx, release := f.whileHealthy(ctx)
	defer release()
	defer func() {
		if err != nil {
			err = errors.Join(cmp.Or(context.Cause(f.healthy), err), f.Close())
		}
	}()
	s := f.simulator
	if err := inTurn(ctx, checks); err != nil {
		return nil, err
	}
	if s.autopilot.Status().Armed {
		return nil, errors.New("the autopilot is already armed, as after a flight that was cut short: restart it")
	}
	if err := setUp(ctx); err != nil {
		return nil, err
	}
	fixDelay, err := f.cfg.Positioning.expectedDelay(ctx, s.autopilot)
	if err != nil {
		return nil, err
	}
	s.update(func(state *shared) { state.setUp, state.fixDelay = true, fixDelay })
	plan.Guard = func(ctx context.Context) error { return inTurn(ctx, append(checks, s.checkSensors, f.findOrigin)) }
	plan.Truth = s.estimatorsTruth
	plan.Started = func() { s.update(func(state *shared) { state.begun = true }) }
	plan.Ended = s.loopEnded
	if f.offboardFlight, err = offboard.Prepare(ctx, s.autopilot, plan); err != nil {
		return nil, err
	}
	f.Controller = f.offboardFlight.Controller
	s.update(func(state *shared) { state.period = f.Controller.Period })
	return f, nil
}

func inTurn(ctx context.Context, checks []func(context.Context) error) error {
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// whileHealthy returns ctx, cut short if the simulation fails.
func (f *Flight) whileHealthy(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(f.healthy, func() { cancel(context.Cause(f.healthy)) })
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}

// Fly arms, climbs, flies the scenario and lands. The wind's
// gusts and the scenario's faults are timed from its start. Fly shows every tick
// to observe, which may be nil, on the control thread. The result holds whatever
// the error; a crash or a hand-back is an outcome and not an error.
func (f *Flight) Fly(ctx context.Context, observe func(*flight.Tick)) (Result, error) {
	ctx, release := f.whileHealthy(ctx)
	defer release()
	flown, err := f.offboardFlight.Fly(ctx, func(tick *flight.Tick) {
		if observe != nil {
			observe(tick)
		}
		f.simulator.observe(tick)
	})
	failure := context.Cause(f.healthy)
	f.halt()

	r := Result{Result: flown, Link: f.simulator.autopilot.Counters(), Simulator: f.timing}
	f.cfg.label(&r.Result.Result)
	r.PositionSource = f.simulator.receiver.String()
	if failure != nil && !r.Outcome.Completed() {
		r.Outcome, err = flight.Failed.Because(failure.Error()), failure
	}
	return r, err
}

// Weights returns what the law has learned, or nil if it has no weights. It must
// not be called during the flight.
func (f *Flight) Weights() *controller.Weights { return f.offboardFlight.Weights() }

// Found returns the vehicle as the law has measured it, and whether it has. It
// must not be called during the flight.
func (f *Flight) Found() (flight.Airframe, bool) { return f.offboardFlight.Found() }

// halt puts PX4's parameters back, and stops the clock.
func (f *Flight) halt() {
	f.restoreParameters()
	f.stop()
	f.running.Wait()
}

// Close stops the simulator. It leaves open a link that the caller opened.
func (f *Flight) Close() error {
	f.halt()
	var err error
	if f.dispose != nil {
		err = f.dispose() // first, since PX4 spins on a closed connection
	}
	return errors.Join(err, f.simulator.world.Close())
}
