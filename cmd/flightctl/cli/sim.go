package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const maxExtraDelay = time.Second

type simFlags struct {
	flightFlags
	delay       time.Duration
	flaws       string
	bodyRates   bool
	untold      bool
	randomPlant bool
}

func newSimCommand() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim [SCENARIO]",
		Short: "Fly in the built-in simulator",
		Long: `Fly a scenario (attitude, unless named) in the built-in simulator and score the
true state. Several laws (pid and adaptive, with no --law) fly in the same wind and
are compared; --json then prints an array, and --record keeps the flight printed last.`,
		Example: `  flightctl sim
  flightctl sim --law pid,indi,adaptive --report wind.html
  flightctl sim figure8 --wind 12 --seed 7
  flightctl sim slung --body-rates --law px4,adaptive
  flightctl sim agile --law indi --delay 20ms --json
  flightctl sim hover --random-plant --seed 100007 --body-rates
  flightctl sim --trajectory square.csv --wind 8 --flaws rough.toml
  flightctl sim backflip --law adaptive --record flip.ulg`,
		RunE: f.run,
	}
	f.register(cmd, "x500", scenario.StockLaw, scenario.RaisedLaw)
	f.laws = scenario.Laws() // PX4's first, so that one of ours is printed last
	f.registerWind(cmd)
	law := cmd.Flags().Lookup("law")
	f.law, law.DefValue, law.Usage = "pid,adaptive", "pid,adaptive", "control `laws` to fly: "+strings.Join(f.laws, ", ")
	cmd.Flags().DurationVar(&f.delay, "delay", 0, "extra delay before the motors, such as 20ms, of which the law is not told")
	addBodyRatesFlag(cmd, &f.bodyRates)
	cmd.Flags().BoolVar(&f.randomPlant, "random-plant", false, "fly the fleet's vehicle of this seed (default 100001), or with --airframe a flawed variant of that")
	addUntoldFlag(cmd, &f.untold)
	addFlawsFlag(cmd, &f.flaws)
	f.registerTrajectory(cmd)
	return cmd
}

func (f *simFlags) run(cmd *cobra.Command, args []string) error {
	laws, err := chooseLaws(strings.Split(f.law, ","), f.laws)
	if err != nil {
		return err
	}
	rivals := laws[:len(laws)-1]
	f.law = laws[len(rivals)]
	if scenario.OnBoard(laws[0]) && !f.bodyRates {
		return usagef("--law %s flies through PX4's rate loop: add --body-rates", laws[0])
	}
	cfg, err := f.flight(cmd, args)
	if err != nil {
		return err
	}
	noteMovedFaults(cmd.ErrOrStderr(), &cfg)
	f.warnOfOverload(cmd.ErrOrStderr(), &cfg)
	status := newStatusLine(cmd.ErrOrStderr())
	results, err := f.flyAll(cmd.Context(), cfg, status, rivals)
	status.Close()
	f.report.results = results
	if len(results) == 0 {
		return err
	}
	out := cmd.OutOrStdout()
	err = errors.Join(err, printResults(out, f.json, results...), failures(results...))
	if err == nil && !f.json {
		printComparison(out, cfg.Scenario.ScoredOn, results[:len(rivals)], &results[len(rivals)])
	}
	return err
}

func (f *simFlags) flight(cmd *cobra.Command, args []string) (cfg scenario.Config, err error) {
	if f.delay < 0 || f.delay > maxExtraDelay {
		return cfg, usagef("--delay is %v: give 0s to %v", f.delay, maxExtraDelay)
	}
	if cfg.Scenario, err = f.scenario(cmd, args, "attitude"); err != nil {
		return cfg, err
	}
	if f.randomPlant && !cmd.Flags().Changed("seed") {
		f.seed = sim.FirstVehicle
	}
	if cfg.Controller, err = f.config(); err != nil {
		return cfg, err
	}
	cfg.Controller.Output, cfg.Seed = outputFor(f.bodyRates), f.seed
	if f.randomPlant {
		cfg = drawPlant(cmd, cfg)
	}
	cfg.Delay, cfg.Controller.Untold = f.delay, f.untold
	if cfg.Plant, err = loadFlaws(f.flaws, cfg.Scenario.Duration); err != nil {
		return cfg, err
	}
	// What cannot be flown is refused before any file is made.
	return cfg, cfg.Check()
}

// drawPlant puts the seed's vehicle into a flight. Its wind and its link's rate yield to the flags.
func drawPlant(cmd *cobra.Command, asked scenario.Config) scenario.Config {
	given, told := cmd.Flags().Changed, &asked.Controller
	cfg := scenario.FleetFlight(asked.Seed, asked.Scenario, told.Law, told.Output)
	if given("airframe") {
		cfg = scenario.VariantFlight(&told.Airframe, asked.Seed, asked.Scenario, told.Law, told.Output)
	}
	if given("wind") {
		cfg.Scenario.Wind = asked.Scenario.Wind
	}
	if !given("rate") {
		told.Period = cfg.Controller.Period
	}
	told.Airframe, told.RoundTrip = cfg.Controller.Airframe, cfg.Controller.RoundTrip
	cfg.Controller = *told
	return cfg
}

// noteMovedFaults says so if --duration has made a scenario's own fault come early.
func noteMovedFaults(w io.Writer, cfg *scenario.Config) {
	usual, err := scenario.Named(cfg.Scenario.Name)
	if err != nil {
		return
	}
	faultsOf := func(s *scenario.Scenario) []sim.Fault { return s.World(&cfg.Controller.Airframe, cfg.Seed).Faults }
	now := faultsOf(&cfg.Scenario)
	for i, fault := range faultsOf(&usual) {
		if i < len(now) && now[i].At != fault.At {
			fmt.Fprintf(w, "In so short a flight, the fault of %s comes at %v, not at %v.\n", usual.Name, now[i].At, fault.At)
		}
	}
}

// flyAll flies the chosen law and then its rivals, whose results come first.
func (f *simFlags) flyAll(ctx context.Context, cfg scenario.Config, status *statusLine, rivals []string) ([]scenario.Result, error) {
	fly, err := prepareLaw(cfg)
	if err != nil {
		return nil, err
	}
	header := record.Header{Config: cfg.ControllerConfig(), Scenario: cfg.Scenario.Name, Source: "sim", Simulated: true}
	f.stream.several = len(rivals) > 0
	watch, err := f.watch(status, header)
	if err != nil {
		return nil, err
	}
	cfg.Observe = watch.Observe
	chosen, weights, err := fly(ctx, cfg)
	err = errors.Join(err, watch.Close(weights))
	if chosen.Outcome.Ending == flight.NotFlown {
		return nil, err
	}
	var results []scenario.Result
	for _, law := range rivals {
		if err != nil {
			break
		}
		cfg.Controller.Law, cfg.Controller.Weights, header.Config.Law = law, nil, law
		if watch, err = f.watchRival(status, header); err != nil {
			break
		}
		cfg.Observe = watch.Observe
		var rival scenario.Result
		rival, err = scenario.Fly(ctx, cfg)
		err = errors.Join(err, watch.Close(nil))
		results = append(results, rival)
	}
	return append(results, chosen), err
}

// prepareLaw returns what flies cfg and gives its weights, if it has any. A law that cannot be made is refused at once.
func prepareLaw(cfg scenario.Config) (func(context.Context, scenario.Config) (scenario.Result, *controller.Weights, error), error) {
	if scenario.OnBoard(cfg.Controller.Law) {
		return func(ctx context.Context, cfg scenario.Config) (scenario.Result, *controller.Weights, error) {
			result, err := scenario.Fly(ctx, cfg)
			return result, nil, err
		}, nil
	}
	control, err := controller.New(cfg.ControllerConfig())
	return func(ctx context.Context, cfg scenario.Config) (scenario.Result, *controller.Weights, error) {
		result, err := scenario.FlyWith(ctx, cfg, control)
		return result, control.Weights(), err
	}, err
}

func printComparison(w io.Writer, on scenario.Quantity, rivals []scenario.Result, ours *scenario.Result) {
	if on == scenario.Flip || len(rivals) == 0 {
		return
	}
	fmt.Fprintln(w)
	for _, rival := range rivals {
		fmt.Fprintf(w, "%s has %.2f of %s's %s error.\n", ours.Law, ours.ErrorOn(on)/rival.ErrorOn(on), rival.Law, on)
	}
}
