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
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const maxExtraDelay = time.Second

type simFlags struct {
	flightFlags
	delay       time.Duration
	bodyRates   bool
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
  flightctl sim agile --law indi --delay 20ms --json
  flightctl sim backflip --law adaptive --record flip.ulg`,
		RunE: f.run,
	}
	f.register(cmd, "x500")
	f.registerWind(cmd)
	law := cmd.Flags().Lookup("law")
	f.law, law.DefValue, law.Usage = "pid,adaptive", "pid,adaptive", "control `laws` to fly: "+strings.Join(f.laws, ", ")
	cmd.Flags().DurationVar(&f.delay, "delay", 0, "extra delay before the motors, such as 20ms, of which the law is not told")
	addBodyRatesFlag(cmd, &f.bodyRates)
	cmd.Flags().BoolVar(&f.randomPlant, "random-plant", false, "draw the true vehicle from the seed, as bench --plants does")
	return cmd
}

func (f *simFlags) run(cmd *cobra.Command, args []string) error {
	laws, err := chooseLaws(strings.Split(f.law, ","), f.laws)
	if err != nil {
		return err
	}
	rivals := laws[:len(laws)-1]
	f.law = laws[len(rivals)]
	cfg, err := f.flight(cmd, args)
	if err != nil {
		return err
	}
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

func (f *simFlags) flight(cmd *cobra.Command, args []string) (scenario.Config, error) {
	cfg := scenario.Config{Seed: f.seed, Delay: f.delay}
	if f.delay < 0 || f.delay > maxExtraDelay {
		return cfg, usagef("--delay is %v: give 0s to %v", f.delay, maxExtraDelay)
	}
	var err error
	if cfg.Scenario, err = f.scenario(cmd, args, "attitude"); err != nil {
		return cfg, err
	}
	if cfg.Controller, err = f.config(); err != nil {
		return cfg, err
	}
	cfg.Controller.Output = outputFor(f.bodyRates)
	if f.randomPlant {
		cfg.Plant = sim.Randomise
	}
	// A scenario that this airframe cannot fly is refused before any file is made.
	_, err = cfg.Scenario.Reference(&cfg.Controller.Airframe, cfg.Seed)
	return cfg, err
}

// flyAll flies the chosen law and then its rivals, whose results come first.
func (f *simFlags) flyAll(ctx context.Context, cfg scenario.Config, status *statusLine, rivals []string) ([]scenario.Result, error) {
	control, err := controller.New(cfg.ControllerConfig())
	if err != nil {
		return nil, err
	}
	header := flightlog.Header{Config: cfg.ControllerConfig(), Scenario: cfg.Scenario.Name, Source: "sim", Simulated: true}
	watch, err := f.watch(status, header)
	if err != nil {
		return nil, err
	}
	cfg.Observe = watch.Observe
	chosen, err := scenario.FlyWith(ctx, cfg, control)
	err = errors.Join(err, watch.Close(control.Weights()))
	if chosen.Outcome.Ending == flight.NotFlown {
		return nil, err
	}
	var results []scenario.Result
	for _, law := range rivals {
		if err != nil {
			break
		}
		cfg.Controller.Law, cfg.Controller.Weights, header.Config.Law = law, nil, law
		cfg.Observe = f.report.follow(header)
		var rival scenario.Result
		rival, err = scenario.Fly(ctx, cfg)
		results = append(results, rival)
	}
	return append(results, chosen), err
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
