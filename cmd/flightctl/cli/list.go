package cli

import (
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

func newListCommand() *cobra.Command {
	kinds := []string{"scenarios", "laws", "airframes"}
	printers := []func(io.Writer) error{listScenarios, listLaws, listAirframes}
	return &cobra.Command{
		Use:               "list [scenarios|laws|airframes]",
		Short:             "List the scenarios, laws and built-in airframes",
		Example:           "  flightctl list\n  flightctl list scenarios",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFirst(kinds),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if err := oneOf("list", args[0], kinds); err != nil {
					return err
				}
			}
			table, gap := newTable(cmd.OutOrStdout()), ""
			for i, kind := range kinds {
				if len(args) == 0 {
					fmt.Fprintf(table, "%s%s:\n", gap, kind)
					gap = "\n"
				} else if args[0] != kind {
					continue
				}
				if err := printers[i](table); err != nil {
					return err
				}
			}
			return table.Flush()
		},
	}
}

func listScenarios(w io.Writer) error {
	for _, s := range scenario.All() {
		fmt.Fprintf(w, "%s\t%g s\t%s\n", s.Name, math.Round(s.Duration.Seconds()), s.Summary)
	}
	return nil
}

func listLaws(w io.Writer) error {
	for _, law := range controller.Entries() {
		fmt.Fprintf(w, "%s\t%s\n", law.Name, law.Summary)
	}
	_, err := fmt.Fprintf(w, "%s\tPX4's own loops; in sim, with --body-rates\n%s\tthose, on stiffer gains\n", scenario.StockLaw, scenario.RaisedLaw)
	return err
}

func listAirframes(w io.Writer) error {
	for _, name := range flight.AirframeNames() {
		a, err := flight.BuiltIn(name)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\t%g kg\t%d rotors\t%.0f mm across\tthrust %.1f × weight\tmotor lag %.0f ms\twind %g m/s\n",
			name, a.Mass, a.Rotors.Count, 2000*a.Rotors.Arm(), a.Rotors.FullThrust()/a.Weight(), 1000*a.Rotors.Lag(), a.Aero.Wind)
	}
	return nil
}
