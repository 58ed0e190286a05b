package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/hil/sitl"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	minSpeed  = 0.1 // times real time
	maxSpeed  = 1000
	minHeight = 1   // m
	maxHeight = 120 // m
)

type hilFlags struct {
	flightFlags
	sitl               bool
	build              string
	link               linkFlags
	follow             followFlag
	simulator, control string
	speed, height      float64

	untold         bool
	saveAirframe   saveAirframeFlag
	randomPlant    bool
	plants         int
	flaws          string
	positioning    string
	parameters     []string
	keepParameters bool
}

func newHILCommand() *cobra.Command {
	var f hilFlags
	cmd := &cobra.Command{
		Use:   "hil [SCENARIO] (--sitl | --px4 BUILD | --connect URL)",
		Short: "Fly PX4, as SITL or on a flight controller, in the simulator",
		Long: `Be a PX4 autopilot's simulator and its controller at once: arm, take off, fly a
scenario (attitude, unless named) and land. The true state is scored, and the
autopilot's estimate beside it.

With --sitl, start PX4 first (make px4_sitl none_iris), afresh for each flight;
--px4 starts a build of it for you. SITL is set up for the simulated vehicle, and
put back afterwards. With --connect, the flight controller must be in HITL mode.
Nothing is armed until it has been seen to follow the simulator's own gyro.`,
		Example: `  flightctl hil attitude --sitl
  flightctl hil attitude --sitl --airframe hexa --law px4 --speed 1
  flightctl hil hover --px4 ~/PX4-Autopilot --param CA_R0_SLEW=0.5 --position mocap
  flightctl hil figure8 --px4 ~/PX4-Autopilot --plants 20
  flightctl hil --px4 ~/PX4-Autopilot --follow udpout://127.0.0.1:14540
  flightctl hil figure8 --connect serial:///dev/ttyACM0?baud=921600`,
		RunE: f.run,
	}
	f.register(cmd, "x500", scenario.StockLaw, scenario.RaisedLaw)
	f.registerWind(cmd)
	f.registerTrajectory(cmd)
	f.follow.register(cmd)
	addFlawsFlag(cmd, &f.flaws)
	addUntoldFlag(cmd, &f.untold)
	f.saveAirframe.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.sitl, "sitl", false, "fly a running PX4 SITL, in lockstep")
	flags.StringVar(&f.build, "px4", "", "start the PX4 SITL that is built in this `folder`, and fly it")
	flags.StringVar(&f.link.url, "connect", "", "fly the flight controller at this `URL`, in real time")
	flags.Var(pathIn(&f.link.keyFile), "key", "sign MAVLink with the key in this `file`, and refuse what is not signed")
	flags.Float64Var(&f.height, "height", scenario.Height, "climb this many `metres` before the scenario")
	flags.Float64Var(&f.speed, "speed", 0, "run SITL at most `X` times real time (default: as fast as it can)")
	flags.StringVar(&f.simulator, "simulator", "127.0.0.1:4560", "with --sitl, the TCP `address` that PX4 connects to")
	flags.StringVar(&f.control, "control", defaultLink, "with --sitl, the `URL` of its offboard link")
	flags.DurationVar(&f.link.wait, "wait", 10*time.Second, "how long to wait for the autopilot")
	flags.BoolVar(&f.randomPlant, "random-plant", false, "fly the fleet's vehicle that --seed names, or give --airframe the fleet's flaws")
	flags.IntVar(&f.plants, "plants", 0, "with --px4, compare laws on `N` vehicles of the fleet; --law may then name several")
	flags.StringVar(&f.positioning, "position", string(hil.Satellite), "the `source` of position: "+strings.Join(positionings(), ", "))
	completeWith(cmd, "position", positionings())
	flags.StringArrayVar(&f.parameters, "param", nil, "set SITL's parameter `NAME=VALUE` for the flight; may be repeated")
	flags.BoolVar(&f.keepParameters, "keep-parameters", false, "do not set SITL up for the simulated vehicle")
	return cmd
}

func positionings() (names []string) {
	for _, source := range hil.Positionings() {
		names = append(names, string(source))
	}
	return names
}

func (f *hilFlags) run(cmd *cobra.Command, args []string) error {
	if f.airframe == flight.GuessName {
		// There must still be a vehicle to simulate: the usual one, or the fleet's.
		airframe := cmd.Flags().Lookup("airframe")
		f.airframe, f.untold, airframe.Changed = airframe.DefValue, true, false
	}
	if err := f.check(cmd); err != nil {
		return err
	}
	if (f.randomPlant || f.plants > 0) && !cmd.Flags().Changed("seed") {
		f.seed = sim.FirstVehicle
	}
	if f.plants > 0 {
		return f.compare(cmd, args)
	}
	cfg, err := f.flight(cmd, args)
	if err != nil {
		return err
	}
	if err := f.saveAirframe.claim(); err != nil {
		return err
	}
	status := newStatusLine(cmd.ErrOrStderr())
	cfg.Say = status.Say
	ctx, stop := endFlightOnSignals(cmd.Context())
	defer stop()
	result, err := f.fly(ctx, cfg, status)
	status.Close()
	return f.conclude(cmd.OutOrStdout(), &cfg.Scenario, &cfg.Controller.Airframe, result, err)
}

// check refuses flags that are out of range or do not go together.
func (f *hilFlags) check(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	switch onBoard := f.link.url != ""; {
	case onBoard == (f.sitl || given("px4")):
		return usagef("give either --sitl or --px4 BUILD, for PX4 on this computer, or --connect URL, for a flight controller")
	case onBoard && (given("speed") || given("simulator") || given("control")):
		return usagef("--speed, --simulator and --control go with --sitl: a flight controller runs in real time, on one link")
	case onBoard && (given("param") || f.law == scenario.RaisedLaw):
		return usagef("--param and --law %s go with SITL: a flight controller's parameters are never changed", scenario.RaisedLaw)
	case given("px4") && (given("simulator") || given("control") || given("key") || given("wait")):
		return usagef("--simulator, --control, --key and --wait do not go with --px4, which makes its own links")
	case given("plants") && (f.plants < 1 || !given("px4")):
		return usagef("--plants needs a number of vehicles from 1 up, and --px4 BUILD, since each flight needs a fresh PX4")
	case given("save-airframe") && scenario.OnBoard(f.law):
		return usagef("--save-airframe needs a law that probes the vehicle, and %s does not", f.law)
	case f.untold && f.noProbe:
		return usagef("--no-probe does not go with --untold, since the law must measure the vehicle")
	case given("speed") && !flight.Between(f.speed, minSpeed, maxSpeed):
		return usagef("--speed is %g: give %g to %d", f.speed, minSpeed, maxSpeed)
	case !flight.Between(f.height, minHeight, maxHeight):
		return usagef("--height is %g: give %d to %d m", f.height, minHeight, maxHeight)
	case f.link.wait <= 0:
		return usagef("--wait is %v: give a time such as 30s", f.link.wait)
	}
	if given("px4") {
		if f.build, err = sitl.FindBuild(f.build); err != nil {
			return fmt.Errorf("--px4: %w", err)
		}
	}
	return oneOf("source of position", f.positioning, positionings())
}

func (f *hilFlags) flight(cmd *cobra.Command, args []string) (cfg hil.Config, err error) {
	cfg = hil.Config{
		Seed: f.seed, Height: f.height, Speed: f.speed, RealTime: true,
		Positioning: hil.Positioning(f.positioning), KeepParameters: f.keepParameters,
	}
	if cfg.Parameters, err = parseParameters(f.parameters); err != nil {
		return cfg, err
	}
	if cfg.Scenario, err = f.scenario(cmd, args, "attitude"); err != nil {
		return cfg, err
	}
	link := f.link.url
	if f.sitl && f.build == "" {
		link = f.control
	}
	if cfg.Follow, err = f.follow.resolve(cmd, &cfg.Scenario, link); err != nil {
		return cfg, err
	}
	if cfg.Controller, err = f.config(); err != nil {
		return cfg, err
	}
	if cfg.Controller.Period < hil.Step {
		return cfg, usagef("--rate is %g: give at most %d Hz, the rate of the simulated sensors", f.rate, time.Second/hil.Step)
	}
	if f.randomPlant {
		drawn := scenario.Config{Scenario: cfg.Scenario, Controller: cfg.Controller, Seed: f.seed}
		drawn.Controller.Output = flight.BodyRates
		drawn = drawPlant(cmd, drawn)
		cfg.Scenario, cfg.Controller, cfg.Vehicle = drawn.Scenario, drawn.Controller, drawn.Vehicle
	}
	cfg.Controller.Untold = f.untold
	duration := cfg.Scenario.Duration
	if cfg.Follow != nil {
		duration = cmp.Or(cfg.Follow.Duration, maxDuration)
	}
	if cfg.Plant, err = loadFlaws(f.flaws, duration); err != nil {
		return cfg, err
	}
	return cfg, cfg.Validate()
}

func parseParameters(settings []string) (map[string]float64, error) {
	const longestName = 16 // bytes, in MAVLink
	values := map[string]float64{}
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		name = strings.ToUpper(strings.TrimSpace(name))
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || name == "" || len(name) > longestName {
			return nil, usagef("--param is %q: give one of PX4's names and a number, such as CA_R0_SLEW=0.5", setting)
		}
		values[name] = value
	}
	return values, nil
}

func (f *hilFlags) fly(ctx context.Context, cfg hil.Config, status *statusLine) (_ *flyResult, err error) {
	var prepared *hil.Flight
	if f.build != "" {
		prepared, err = hil.Launch(ctx, f.build, cfg)
	} else {
		link, prepare := f.link, hil.HITL
		link.component = f.follow.component()
		if f.sitl {
			link.url, link.wait, prepare = f.control, hil.BootTimeout, f.prepareSITL
		}
		var autopilot *px4.Vehicle
		if autopilot, err = link.open(); err != nil {
			return nil, err
		}
		defer autopilot.Close()
		prepared, err = prepare(ctx, autopilot, cfg)
	}
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	onBoard := f.link.url != ""
	watch, err := f.watch(status, record.Header{Config: prepared.Controller, Scenario: cfg.Scenario.Name, Source: "hil", Simulated: !onBoard})
	if err != nil {
		return nil, err
	}

	flown, err := prepared.Fly(ctx, watch.Observe)
	if onBoard {
		status.Say(flown.Simulator.String())
	}
	result := newFlyResult(flown.Result.Result, &flown.Result, flown.Link)
	result.Recording = f.record
	return result, errors.Join(err, watch.Close(prepared.Weights()), f.saveAirframe.store(prepared.Found()))
}

func (f *hilFlags) prepareSITL(ctx context.Context, autopilot *px4.Vehicle, cfg hil.Config) (*hil.Flight, error) {
	cfg.Say("waiting for PX4 SITL on TCP " + f.simulator)
	conn, err := hil.Accept(ctx, f.simulator, f.link.wait)
	if err != nil {
		return nil, err
	}
	return hil.SITL(ctx, conn, autopilot, cfg)
}
