package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

const templateHeading = `# An airframe for flightctl, in SI units. Body axes are forward, right, down.
# A value that is commented out is derived from the others, and follows your edits.
# For another vehicle, delete [aero] and every table after it, unless you know
# their values. They are then derived, and flightctl tune fits the laws' tables.

`

func newAirframeCommand() *cobra.Command {
	var parameters parametersFlag
	cmd := &cobra.Command{
		Use:   "airframe [NAME|FILE]",
		Short: "Print a commented airframe file to start from",
		Long: `Print an airframe (x500, unless named) as a commented file. Given a file, check
it and show the values that are derived for it. A .params file of QGroundControl's
gives it PX4's rotor layout, gains and filters; its mass, size and thrust stay.`,
		Example: `  flightctl airframe x500 > mine.toml
  flightctl airframe mine.toml
  flightctl airframe hexa --params saved.params > mine.toml
  flightctl sim --airframe mine.toml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(flight.AirframeNames(), cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && isParameterFile(args[0]) && parameters == "" {
				parameters, args = parametersFlag(args[0]), nil
			}
			a, err := loadAirframe(append(args, "x500")[0])
			if err == nil {
				err = parameters.setUp(&a)
			}
			if err != nil {
				return err
			}
			noteUnflown(cmd.ErrOrStderr(), &a, true)
			text, err := a.Template()
			if err != nil {
				return err
			}
			untuned, err := untunedValues(&a)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s%s%s", templateHeading, text, untuned)
			return err
		},
	}
	parameters.register(cmd)
	return cmd
}

// untunedValues lists, as comments, the values of the laws that a has no table for.
func untunedValues(a *flight.Airframe) (string, error) {
	var text strings.Builder
	for i, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		for _, entry := range controller.Entries() {
			if len(entry.Knobs) == 0 || len(a.Tuning.For(output)[entry.Name]) > 0 {
				continue
			}
			values, err := controller.Values(controller.Config{Airframe: *a, Law: entry.Name, Output: output})
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&text, "\n# [%s.%s]\n", [...]string{"laws", "body_rates"}[i], entry.Name)
			for _, knob := range entry.Knobs {
				fmt.Fprintf(&text, "# %s = %.4g\n", knob.Name, values[knob.Name])
			}
		}
	}
	return text.String(), nil
}

func loadAirframe(nameOrPath string) (flight.Airframe, error) {
	if nameOrPath == "" {
		return flight.Airframe{}, usagef("--airframe is required, since a real vehicle is never guessed: give a file, or one of %s",
			strings.Join(flight.AirframeNames(), ", "))
	}
	if nameOrPath == flight.GuessName {
		return flight.Airframe{}, usagef("auto finds a vehicle out in flight, and this command needs one described: give a file, or one of %s (sim and bench then take --untold)",
			strings.Join(flight.AirframeNames(), ", "))
	}
	a, err := flight.LoadAirframe(nameOrPath)
	if err != nil {
		return a, err
	}
	simulated := a
	simulated.Tuning = a.Tuning.InSimulator()
	if err := cmp.Or(controller.CheckTuning(&a), controller.CheckTuning(&simulated)); err != nil {
		return a, fmt.Errorf("airframe %s: %w", nameOrPath, err)
	}
	return a, nil
}

// noteUnflown says which of an airframe's values will not be flown. Clean ones are, in our simulator.
func noteUnflown(w io.Writer, a *flight.Airframe, simulated bool) {
	t := &a.Tuning
	if len(t.Retired) > 0 && len(t.Motors)+len(t.BodyRates) == 0 {
		fmt.Fprintln(w, "the airframe's tuned values are for another release's laws, and are not flown: the defaults are, until you run flightctl tune")
	}
	if !simulated && len(t.Clean.Motors)+len(t.Clean.BodyRates) > 0 {
		fmt.Fprintln(w, "the airframe's values from tune --clean are not flown: they suit only the ideal vehicle of sim and bench")
	}
	tables := map[string]flight.Values{}
	maps.Copy(tables, t.Motors)
	maps.Copy(tables, t.BodyRates)
	for _, law := range slices.Sorted(maps.Keys(tables)) {
		if !slices.Contains(controller.Laws(), law) {
			fmt.Fprintf(w, "the airframe's values for %+.40q are not flown: this program's laws are %s\n", law, strings.Join(controller.Laws(), ", "))
		}
	}
}
