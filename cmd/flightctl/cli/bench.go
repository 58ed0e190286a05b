package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/internal/feature/report"
	"github.com/flightctl/flightctl/sim"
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
cores, with stock PX4 beside them. Print errors, crashes, motor heat, the last law's
ratios to PX4 and to its best rival, and the rules that it must keep. The result does
not depend on the number of cores.

With --plants, each seed draws a vehicle of the fleet, with all the flaws of a real
one, and the laws fly attitude, hover and figure8. With --airframe too, it draws a
flawed variant of that airframe. Without --plants the vehicle is ideal.

--margins flies twice, the second time with faint tones injected, and measures each
loop: in the first scenario that is scored on attitude, and the first on position.

The whole benchmark takes minutes. A crash is a result, and leaves the exit code 0.`,
		Example: `  flightctl bench
  flightctl bench attitude hover --law indi,adaptive --seeds 10 --report bench.html
  flightctl bench --plants 100 --body-rates --report fleet.html
  flightctl bench --plants 100 --body-rates --law adaptive --margins
  flightctl bench slung wall --plants 200 --body-rates --law adaptive
  flightctl bench --plants 10000 --body-rates --spread --law adaptive
  flightctl bench lap sprint --airframe racer --body-rates --seeds 20 --ablations
  flightctl bench --airframe crazyflie --json > crazyflie.json`,
		ValidArgsFunction: cobra.FixedCompletions(scenario.Names(), cobra.ShellCompDirectiveNoFileComp),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	addAirframeFlag(cmd, &f.airframe, "x500")
	flags.StringSliceVar(&f.laws, "law", scenario.Laws(), "`laws` to compare; px4 always flies, through its own rate loop")
	completeWith(cmd, "law", scenario.Laws())
	flags.Uint64Var(&f.firstSeed, "seed", sim.FirstVehicle, "first seed `N`")
	flags.IntVar(&f.seeds, "seeds", 50, "`number` of seeds")
	flags.BoolVar(&f.ablations, "ablations", false, "also fly adaptive with each of its parts left out")
	flags.IntVar(&f.plants, "plants", 0, "fly this `number` of the fleet's vehicles")
	flags.BoolVar(&f.spread, "spread", false, "with --plants, each vehicle flies only one of the scenarios, in turn")
	addUntoldFlag(cmd, &f.untold)
	addFlawsFlag(cmd, &f.flaws)
	flags.BoolVar(&f.margins, "margins", false, "measure each law's sensitivity peaks, and its margins of gain, phase and delay")
	addBodyRatesFlag(cmd, &f.bodyRates)
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	f.report = addReportFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("plants", "seeds")
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	fleet, err := f.fleet(cmd, args)
	if err != nil {
		return err
	}
	progress := newProgress(cmd.ErrOrStderr(), "flights")
	fleet.Progress = progress.update
	comparison, err := fleet.Run(cmd.Context())
	progress.clear()
	if err != nil {
		return err
	}
	comparison.Command = simCommand(cmd)
	if f.report.wanted() {
		f.report.page = report.Benchmark(comparison)
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), comparison)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), comparison)
	return err
}

func (f *benchFlags) fleet(cmd *cobra.Command, names []string) (fleet scenario.Fleet, err error) {
	given := cmd.Flags().Changed
	fleet = scenario.Fleet{
		Output: outputFor(f.bodyRates), First: f.firstSeed, Vehicles: f.plants, Spread: f.spread, Margins: f.margins, Ideal: !given("plants"),
	}
	if fleet.Ideal {
		fleet.Vehicles = f.seeds
	}
	switch {
	case f.spread && fleet.Ideal:
		return fleet, usagef("--spread needs --plants")
	case fleet.Vehicles < 1 || fleet.Vehicles > maxSeeds || fleet.First == 0:
		return fleet, usagef("%d seeds or plants from seed %d were asked for: give 1 to %d, from a seed of 1 or more", fleet.Vehicles, fleet.First, maxSeeds)
	}
	if fleet.Laws, err = f.entrants(); err != nil {
		return fleet, err
	}
	if fleet.Ideal || given("airframe") {
		airframe, err := loadAirframe(f.airframe)
		if err != nil {
			return fleet, err
		}
		noteUnflown(cmd.ErrOrStderr(), &airframe, true)
		fleet.Airframe = &airframe
	}
	if fleet.Scenarios, err = benchScenarios(cmd, &fleet, names); err != nil {
		return fleet, err
	}
	fleet.Change, err = f.change(fleet.Scenarios)
	return fleet, err
}

func (f *benchFlags) entrants() ([]scenario.Entrant, error) {
	if f.ablations {
		f.laws = append(f.laws, controller.DefaultLaw)
	}
	laws, err := chooseLaws(f.laws, scenario.Laws())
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
	shortest := slices.MinFunc(scenarios, func(a, b scenario.Scenario) int { return cmp.Compare(a.Duration, b.Duration) })
	flaws, err := loadFlaws(f.flaws, shortest.Duration)
	return func(cfg *scenario.Config) { cfg.Plant, cfg.Controller.Untold = flaws, f.untold }, err
}
