package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	minSpeed, maxSpeed = 0.1, 1000 // times real time
	// sitlBoot is how long PX4 may take, once connected, to send a heartbeat.
	sitlBoot = 30 * time.Second
)

type hilFlags struct {
	flightFlags
	sitl               bool
	link               linkFlags
	simulator, control string
	speed, height      float64
}

func newHILCommand() *cobra.Command {
	var f hilFlags
	cmd := &cobra.Command{
		Use:   "hil [SCENARIO] (--sitl | --connect URL)",
		Short: "Fly PX4, as SITL or on a flight controller, in the simulator",
		Long: `Be a PX4 autopilot's simulator and its controller at once: arm, take off, fly a
scenario (attitude, unless named) and land. The autopilot's estimate is scored,
beside the true tilt.

With --sitl, start PX4 first (make px4_sitl none_iris), afresh for each flight.
With --connect, the flight controller must be in HITL mode. Nothing is armed
until it has been seen to follow the simulator's own gyro.`,
		Example: `  flightctl hil attitude --sitl
  flightctl hil attitude --sitl --law px4 --speed 1
  flightctl hil figure8 --connect serial:///dev/ttyACM0?baud=921600`,
		RunE: f.run,
	}
	f.register(cmd, "x500", hil.PX4Law)
	f.registerWind(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.sitl, "sitl", false, "fly PX4 SITL, in lockstep")
	flags.StringVar(&f.link.url, "connect", "", "fly the flight controller at this `URL`, in real time")
	flags.StringVar(&f.link.keyFile, "key", "", "sign MAVLink with the key in this `file`, and refuse what is not signed")
	flags.Float64Var(&f.height, "height", scenario.Height, "climb this many `metres` before the scenario")
	flags.Float64Var(&f.speed, "speed", 0, "with --sitl, run at most `X` times real time (default: as fast as it can)")
	flags.StringVar(&f.simulator, "simulator", "127.0.0.1:4560", "with --sitl, the TCP `address` that PX4 connects to")
	flags.StringVar(&f.control, "control", defaultLink, "with --sitl, the `URL` of its offboard link")
	flags.DurationVar(&f.link.wait, "wait", 10*time.Second, "how long to wait for the autopilot")
	return cmd
}

func (f *hilFlags) run(cmd *cobra.Command, args []string) error {
	cfg, err := f.flight(cmd, args)
	if err != nil {
		return err
	}
	status := newStatusLine(cmd.ErrOrStderr())
	cfg.Say = status.Say
	result, err := f.fly(cmd.Context(), cfg, status)
	status.Close()
	return f.conclude(cmd.OutOrStdout(), &cfg.Scenario, &cfg.Controller.Airframe, result, err)
}

func (f *hilFlags) flight(cmd *cobra.Command, args []string) (cfg hil.Config, err error) {
	given := cmd.Flags().Changed
	switch {
	case f.sitl == (f.link.url != ""):
		return cfg, usagef("give either --sitl, for PX4 on this computer, or --connect URL, for a flight controller")
	case !f.sitl && (given("speed") || given("simulator") || given("control")):
		return cfg, usagef("--speed, --simulator and --control go with --sitl: a flight controller runs in real time, on one link")
	case given("speed") && !between(f.speed, minSpeed, maxSpeed):
		return cfg, usagef("--speed is %g: give %g to %d", f.speed, minSpeed, maxSpeed)
	case !between(f.height, 1, 120):
		return cfg, usagef("--height is %g: give 1 to 120 m", f.height)
	case f.link.wait <= 0:
		return cfg, usagef("--wait is %v: give a time such as 30s", f.link.wait)
	}
	cfg = hil.Config{Seed: f.seed, Height: f.height, Speed: f.speed, RealTime: true}
	if cfg.Scenario, err = f.scenario(cmd, args, "attitude"); err != nil {
		return cfg, err
	}
	if cfg.Controller, err = f.config(); err != nil {
		return cfg, err
	}
	if cfg.Controller.Period < hil.Step {
		return cfg, usagef("--rate is %g: give at most %d Hz, the rate of the simulated sensors", f.rate, time.Second/hil.Step)
	}
	return cfg, cfg.Validate()
}

func (f *hilFlags) fly(ctx context.Context, cfg hil.Config, status *statusLine) (*flyResult, error) {
	link, prepare := f.link, hil.HITL
	if f.sitl {
		link.url, link.wait, prepare = f.control, sitlBoot, f.prepareSITL
	}
	autopilot, err := link.open()
	if err != nil {
		return nil, err
	}
	defer autopilot.Close()
	prepared, err := prepare(ctx, autopilot, cfg)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	watch, err := f.watch(status, flightlog.Header{Config: prepared.Controller, Scenario: cfg.Scenario.Name, Source: "hil", Simulated: f.sitl})
	if err != nil {
		return nil, err
	}

	flown, err := prepared.Fly(ctx, watch.Observe)
	if !f.sitl {
		status.Say(flown.Simulator.String())
	}
	result := newFlyResult(flown.Result, &offboard.Result{Outcome: flown.Outcome, Landed: flown.Landed, HandedTo: flown.Mode, Loop: flown.Loop}, autopilot.Counters())
	result.Recording = f.record
	return result, errors.Join(err, watch.Close(prepared.Weights()))
}

func (f *hilFlags) prepareSITL(ctx context.Context, autopilot *px4.Vehicle, cfg hil.Config) (*hil.Flight, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.simulator)
	if err != nil {
		return nil, fmt.Errorf("the simulator's port cannot be opened: %w: stop any other simulator, or choose another port with --simulator", err)
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := listener.(*net.TCPListener).SetDeadline(time.Now().Add(f.link.wait)); err != nil {
		return nil, err
	}
	cfg.Say(fmt.Sprintf("waiting for PX4 SITL on TCP %s", listener.Addr()))
	conn, err := listener.Accept()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("no autopilot connected to TCP %s within %v: start PX4 SITL with `make px4_sitl none_iris`, "+
			"or restart it if it has flown, since it connects only once", listener.Addr(), f.link.wait)
	case err != nil:
		return nil, errors.Join(ctx.Err(), err)
	}
	return hil.SITL(ctx, conn, autopilot, cfg)
}
