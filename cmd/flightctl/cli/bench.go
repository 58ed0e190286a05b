package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/report"
	"github.com/flightctl/flightctl/sim/scenario"
)

const maxSeeds = 100_000

type benchFlags struct {
	airframe, flaws                     string
	spread, untold                      bool
	laws                                []string
	firstSeed                           uint64
	seeds, plants                       int
	ablations, margins, bodyRates, json bool
	report                              *reportFlag
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench [SCENARIO...]",
		Short: "Compare the laws over many scenarios and winds",
		Long: `Fly every law through every scenario (or those named) on the same seeds, on all
cores, and print errors with 95% intervals, motor activity, crashes, delay margins
and the ratio to the best rival. The result does not depend on the number of cores.

With --plants, each seed draws a vehicle of the fleet, with all the flaws of a real
one, and the laws fly attitude, hover and figure8. With --airframe too, it draws a
flawed variant of that airframe. Means are then geometric, and the rules that the last
law must keep are checked. Laws that --law leaves out fly only where those rules need them.

The whole benchmark takes minutes. A crash is a result, and leaves the exit code 0.`,
		Example: `  flightctl bench
  flightctl bench attitude hover --law indi,adaptive --seeds 10 --report bench.html
  flightctl bench lap sprint --airframe racer --body-rates --seeds 20
  flightctl bench --law adaptive --ablations
  flightctl bench --plants 100 --body-rates --report fleet.html
  flightctl bench --plants 5000 --spread --law pd,adaptive
  flightctl bench --airframe crazyflie --json > crazyflie.json`,
		ValidArgsFunction: cobra.FixedCompletions(scenario.Names(), cobra.ShellCompDirectiveNoFileComp),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	addAirframeFlag(cmd, &f.airframe, "x500")
	flags.StringSliceVar(&f.laws, "law", controller.Laws(), "`laws` to compare")
	completeWith(cmd, "law", controller.Laws())
	flags.Uint64Var(&f.firstSeed, "seed", scenario.FirstSeed, "first seed `N`")
	flags.IntVar(&f.seeds, "seeds", 50, "`number` of seeds")
	flags.BoolVar(&f.ablations, "ablations", false, "also fly adaptive with each of its parts left out")
	flags.IntVar(&f.plants, "plants", 0, "fly this `number` of the fleet's vehicles, from seed 1001 unless one is given")
	flags.BoolVar(&f.spread, "spread", false, "with --plants, each vehicle flies only one of the scenarios, in turn")
	addUntoldFlag(cmd, &f.untold)
	addFlawsFlag(cmd, &f.flaws)
	flags.BoolVar(&f.margins, "delay-margin", false, "search for each law's delay margin (default: when no scenario is named)")
	addBodyRatesFlag(cmd, &f.bodyRates)
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	f.report = addReportFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("plants", "seeds")
	cmd.MarkFlagsMutuallyExclusive("plants", "delay-margin")
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("plants") {
		return f.runFleet(cmd, args)
	}
	b, err := f.benchmark(cmd, args)
	if err != nil {
		return err
	}
	progress := newProgress(cmd.ErrOrStderr(), "flights")
	b.Progress = progress.update
	comparison, err := b.Run(cmd.Context())
	progress.clear()
	if err != nil {
		return err
	}
	if f.report.wanted() {
		f.report.page = report.Benchmark(comparison)
	}
	return f.print(cmd, comparison)
}

func (f *benchFlags) print(cmd *cobra.Command, comparison fmt.Stringer) error {
	if f.json {
		return printJSON(cmd.OutOrStdout(), comparison)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), comparison)
	return err
}

func (f *benchFlags) benchmark(cmd *cobra.Command, names []string) (b scenario.Benchmark, err error) {
	b = scenario.Benchmark{Output: outputFor(f.bodyRates), FirstSeed: f.firstSeed, Seeds: f.seeds}
	b.DelayMargins = f.margins || len(names) == 0 && !cmd.Flags().Changed("delay-margin")
	switch {
	case f.spread:
		return b, usagef("--spread needs --plants")
	case b.Seeds < 1 || b.Seeds > maxSeeds:
		return b, usagef("%d seeds were asked for: give 1 to %d", b.Seeds, maxSeeds)
	case b.FirstSeed <= scenario.TuningSeeds:
		return b, usagef("--seed is %d, but the laws were tuned on seeds 1 to %d: give a higher one", b.FirstSeed, scenario.TuningSeeds)
	}
	if b.Laws, err = f.entrants(); err != nil {
		return b, err
	}
	if b.Scenarios, err = chooseCases(names); err != nil {
		return b, err
	}
	if b.Airframe, err = loadAirframe(f.airframe); err != nil {
		return b, err
	}
	noteRetired(cmd.ErrOrStderr(), &b.Airframe)
	if len(names) == 0 {
		b.Scenarios = flyable(cmd, &b.Airframe, b.Scenarios)
	}
	b.Change, err = f.change(b.Scenarios)
	return b, err
}

func (f *benchFlags) entrants() ([]scenario.Entrant, error) {
	if f.ablations {
		f.laws = append(f.laws, controller.DefaultLaw)
	}
	laws, err := chooseLaws(f.laws, controller.Laws())
	entrants := scenario.Entrants(laws...)
	if f.ablations {
		for _, ablation := range controller.Ablations() {
			entrants = append(entrants, scenario.Entrant{Law: controller.DefaultLaw, Ablation: ablation})
		}
	}
	return entrants, err
}

// change returns what the flags do to each flight of these scenarios.
func (f *benchFlags) change(scenarios []scenario.Scenario) (func(*scenario.Config), error) {
	if f.flaws == "" && !f.untold {
		return nil, nil //nolint:nilnil // no change is what makes the benchmark the clean one
	}
	shortest := slices.MinFunc(scenarios, func(a, b scenario.Scenario) int { return cmp.Compare(a.Duration, b.Duration) })
	flaws, err := loadFlaws(f.flaws, shortest.Duration)
	return func(cfg *scenario.Config) { cfg.Plant, cfg.Controller.Untold = flaws, f.untold }, err
}

// chooseCases returns the benchmark's cases by name, or all. A scenario's name stands for each of its winds.
func chooseCases(names []string) ([]scenario.Scenario, error) {
	cases, known := scenario.Standard(), scenario.Names()
	for _, s := range cases {
		if !slices.Contains(known, s.Name) {
			known = append(known, s.Name)
		}
	}
	for _, name := range names {
		if err := oneOf("scenario", name, known); err != nil {
			return nil, err
		}
		own, err := scenario.Named(name)
		if err == nil && !slices.ContainsFunc(cases, func(s scenario.Scenario) bool { return strings.HasPrefix(s.Name, name) }) {
			cases = append(cases, own)
		}
	}
	return slices.DeleteFunc(cases, func(s scenario.Scenario) bool {
		base, _, _ := strings.Cut(s.Name, "@")
		return len(names) > 0 && !slices.Contains(names, s.Name) && !slices.Contains(names, base)
	}), nil
}

// flyable leaves out what the airframe cannot attempt, and says so.
func flyable(cmd *cobra.Command, a *flight.Airframe, cases []scenario.Scenario) []scenario.Scenario {
	return slices.DeleteFunc(cases, func(s scenario.Scenario) bool {
		_, err := s.Reference(a, scenario.FirstSeed)
		if err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "leaving out %s: %v\n", s.Name, err)
		}
		return err != nil
	})
}
