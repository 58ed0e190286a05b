package hil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

// PX4Law names PX4's own attitude loop, which can be flown in place of a law.
const PX4Law = offboard.PX4Law

const (
	// readyPatience allows for an estimator that has only now been given sensors.
	readyPatience = 60 * time.Second
	// hostStall is the silence that a HITL flight bears: when the host stalls, so does the vehicle.
	hostStall = 800 * time.Millisecond
)

// Config describes a flight. Scenario and Controller.Airframe are required.
type Config struct {
	Scenario scenario.Scenario
	// Controller holds the law, which may be [PX4Law], its period, which is rounded
	// to a whole number of steps, and the airframe that is simulated.
	Controller controller.Config
	Seed       uint64 // of the wind, noise and reference, and of the networks unless Controller names one

	Height float64 // m, of the climb before the scenario; [scenario.Height] if zero

	// Speed limits SITL's clock, in times real time. With zero it runs as fast as it can.
	Speed float64
	// RealTime gives HITL's simulator and control loop threads of their own, with
	// absolute sleeps and what priority the system permits. Otherwise they use Go's timers.
	RealTime bool

	Say func(string) // progress and warnings, from any goroutine; optional
}

// Validate names what cannot be flown. It needs no autopilot.
func (c Config) Validate() error {
	_, err := c.mission()
	return err
}

func (c *Config) mission() (offboard.Config, error) {
	cfg := offboard.Config{Controller: c.Controller, Arm: true, Height: cmp.Or(c.Height, scenario.Height), Patience: readyPatience, Say: c.Say}
	cfg.Controller.Seed, cfg.Controller.Period = cmp.Or(c.Controller.Seed, c.Seed), cmp.Or(c.Controller.Period, Step)
	switch {
	case c.Scenario.Reference == nil:
		return cfg, errors.New("the flight has no scenario")
	case cfg.Controller.Period < Step:
		return cfg, fmt.Errorf("the control period is %v, but the simulated sensors give a sample only every %v", cfg.Controller.Period, Step)
	case !between(c.Height, 0, math.MaxFloat64):
		return cfg, fmt.Errorf("the height is %g m: it must be positive", c.Height)
	case !between(c.Speed, 0, math.MaxFloat64):
		return cfg, fmt.Errorf("the speed is %g: it must be positive, or zero for no limit", c.Speed)
	}
	cfg.Controller.Period = cfg.Controller.Period.Round(Step)
	reference, err := c.Scenario.Reference(&c.Controller.Airframe, c.Seed)
	if err != nil {
		return cfg, err
	}
	cfg.Plan = offboard.Plan{Setpoint: reference, Duration: c.Scenario.Duration, Unscored: c.Scenario.Unscored}
	return cfg, cfg.Validate()
}

// Result is the account of a flight. Its figures are of the autopilot's
// estimate, beside the true tilt.
type Result struct {
	scenario.Result
	Landed    bool     // and disarmed
	Mode      px4.Mode // at the end
	Loop      loop.Summary
	Simulator Timing // in HITL
}

// Flight is an autopilot that lives in the simulator and is ready to arm. It
// can be flown once, and must be closed.
type Flight struct {
	// Controller is the configuration that will fly, for a recording's header.
	Controller controller.Config

	cfg       Config
	wind      float64 // m/s, mean
	simulator *simulator
	mission   *offboard.Mission

	sound   context.Context // ends, with the cause, when the simulation fails
	stop    context.CancelFunc
	running sync.WaitGroup
	timing  Timing
}

// SITL takes over conn, which PX4 SITL has made to its simulator's port, and
// waits for that PX4 to appear on the open link autopilot and to become ready.
// It changes no mode and does not arm.
func SITL(ctx context.Context, conn io.ReadWriteCloser, autopilot *px4.Vehicle, cfg Config) (*Flight, error) {
	world := mavlink.NewWorld(conn)
	f, plan, err := newFlight(world, autopilot, cfg)
	if err != nil {
		return nil, errors.Join(err, world.Close())
	}
	plan.Lockstep = true
	clock := &lockstep{simulator: f.simulator, speed: cfg.Speed}
	f.run(clock.run)
	// A stranger is found out before even its streams are changed.
	return f.prepare(ctx, plan, autopilot.Await, f.simulator.checkClock)
}

// HITL waits for a flight controller on the open link autopilot, and for it to
// become ready. It refuses one that is not in HITL mode. It changes no mode and
// does not arm.
func HITL(ctx context.Context, autopilot *px4.Vehicle, cfg Config) (*Flight, error) {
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
	return f.prepare(ctx, plan, inHITL)
}

func newFlight(world *mavlink.World, autopilot *px4.Vehicle, cfg Config) (*Flight, offboard.Config, error) {
	plan, err := cfg.mission()
	if err != nil {
		return nil, plan, err
	}
	plant := cfg.Scenario.World(&cfg.Controller.Airframe, cfg.Seed)
	f := &Flight{cfg: cfg, wind: plant.Wind.Mean}
	var fail context.CancelCauseFunc
	f.sound, fail = context.WithCancelCause(context.Background())
	f.simulator, err = newSimulator(plant, world, autopilot, fail)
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
func (f *Flight) prepare(ctx context.Context, plan offboard.Config, checks ...func(context.Context) error) (_ *Flight, err error) {
	ctx, release := f.whileSound(ctx)
	defer release()
	defer func() {
		if err != nil {
			err = errors.Join(cmp.Or(context.Cause(f.sound), err), f.Close())
		}
	}()
	s := f.simulator
	if err := inTurn(ctx, checks); err != nil {
		return nil, err
	}
	if s.autopilot.Status().Armed {
		return nil, errors.New("the autopilot is already armed, as after a flight that was cut short: restart it")
	}
	if err := s.matchFixDelay(ctx); err != nil {
		return nil, err
	}
	plan.Guard = func(ctx context.Context) error { return inTurn(ctx, append(checks, s.checkSensors)) }
	plan.Truth = func() flight.Truth { return s.snapshot().truth }
	plan.Started = func() { s.update(func(state *shared) { state.begun = true }) }
	if f.mission, err = offboard.Prepare(ctx, s.autopilot, plan); err != nil {
		return nil, err
	}
	f.Controller = f.mission.Controller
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

// whileSound returns ctx, cut short if the simulation fails.
func (f *Flight) whileSound(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(f.sound, func() { cancel(context.Cause(f.sound)) })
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
	ctx, release := f.whileSound(ctx)
	defer release()
	judge := score.New(score.Config{On: f.cfg.Scenario.ScoredOn, View: score.Estimate, Rotors: f.Controller.Airframe.Rotors})
	flown, err := f.mission.Fly(ctx, func(tick *flight.Tick) {
		judge.Add(tick)
		if observe != nil {
			observe(tick)
		}
		f.simulator.observe(tick)
	})
	failure := context.Cause(f.sound)
	f.stop()
	f.running.Wait()

	r := Result{Result: judge.Result(), Landed: flown.Landed, Mode: flown.HandedTo, Loop: flown.Loop, Simulator: f.timing}
	r.Scenario, r.Law, r.Airframe = f.cfg.Scenario.Name, cmp.Or(f.cfg.Controller.Law, "adaptive"), f.Controller.Airframe.Name
	r.Seed, r.Wind = f.cfg.Seed, scenario.Figure(f.wind)
	switch {
	case flown.Outcome.Completed():
	case failure != nil:
		r.Outcome, err = flight.Failed.Because(failure.Error()), failure
	default:
		r.End(flown.Outcome)
	}
	return r, err
}

// Weights returns what the law has learned, or nil if it has no weights. It must
// not be called during the flight.
func (f *Flight) Weights() *controller.Weights { return f.mission.Weights() }

// Close stops the simulator. It leaves the autopilot's link open.
func (f *Flight) Close() error {
	f.stop()
	f.running.Wait()
	return f.simulator.world.Close()
}
