package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/internal/report"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

func (f *benchFlags) runFleet(cmd *cobra.Command, names []string) error {
	fleet, err := f.fleet(cmd, names)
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
		f.report.page = report.Fleet(comparison)
	}
	return f.print(cmd, comparison)
}

func (f *benchFlags) fleet(cmd *cobra.Command, names []string) (fleet scenario.Fleet, err error) {
	given := cmd.Flags().Changed
	fleet = scenario.Fleet{Output: outputFor(f.bodyRates), First: sim.FirstVehicle, Vehicles: f.plants, Spread: f.spread}
	if given("seed") {
		fleet.First = f.firstSeed
	}
	if f.plants < 1 || f.plants > maxSeeds || fleet.First == 0 {
		return fleet, usagef("%d plants from seed %d were asked for: give 1 to %d, from a seed of 1 or more", f.plants, fleet.First, maxSeeds)
	}
	if fleet.Laws, err = f.entrants(); err != nil {
		return fleet, err
	}
	if fleet.Scenarios, err = namedScenarios(names); err != nil {
		return fleet, err
	}
	if len(names) == 0 {
		fleet.Scenarios = scenario.FleetScenarios()
	}
	if given("airframe") {
		airframe, err := loadAirframe(f.airframe)
		if err != nil {
			return fleet, err
		}
		noteRetired(cmd.ErrOrStderr(), &airframe)
		fleet.Airframe = &airframe
	}
	fleet.Change, err = f.change(fleet.Scenarios)
	return fleet, err
}

// namedScenarios returns each once, and nil for no names.
func namedScenarios(names []string) (scenarios []scenario.Scenario, err error) {
	for i, name := range names {
		s, err := scenario.Named(name)
		if err != nil {
			return nil, usageError{err}
		}
		if !slices.Contains(names[:i], name) {
			scenarios = append(scenarios, s)
		}
	}
	return scenarios, nil
}

// simCommand returns the start of the command that flies one of bench's vehicles under the same flags.
func simCommand(bench *cobra.Command) string {
	command := bench.Root().Name() + " sim --random-plant"
	for _, name := range []string{"body-rates", "untold", "airframe", "flaws"} {
		switch flag := bench.Flags().Lookup(name); {
		case flag == nil || !flag.Changed:
		case flag.NoOptDefVal == "":
			command += " --" + name + " " + shellWord(flag.Value.String())
		case flag.Value.String() == "true":
			command += " --" + name
		}
	}
	return command
}

var safeWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(word string) string {
	if safeWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
