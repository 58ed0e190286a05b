package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/internal/report"
	"github.com/flightctl/flightctl/sim/scenario"
)

// printResults prints flights of one scenario side by side. In JSON, one flight
// is an object and several are an array.
func printResults(w io.Writer, asJSON bool, results ...scenario.Result) error {
	switch {
	case asJSON && len(results) == 1:
		return printJSON(w, results[0])
	case asJSON:
		return printJSON(w, results)
	}
	first := &results[0]
	fmt.Fprintf(w, "%s on %s", plain.Line(first.Scenario), first.Airframe)
	if first.Wind.Known() {
		fmt.Fprintf(w, ", wind %g m/s, seed %d", first.Wind, first.Seed)
	}
	fmt.Fprint(w, "\n\n")

	table := newTable(w)
	row := func(label string, cell func(*scenario.Result) string) {
		fmt.Fprint(table, label)
		for i := range results {
			fmt.Fprint(table, "\t", cell(&results[i]))
		}
		fmt.Fprintln(table)
	}
	row("law", func(r *scenario.Result) string { return r.Law })
	row("outcome", func(r *scenario.Result) string { return plain.Line(r.Outcome) })
	for _, cells := range report.Figures(results...) {
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// failures returns an error that names each flight that was not completed.
func failures(results ...scenario.Result) error {
	var errs []error
	for _, r := range results {
		if r.Outcome != scenario.Completed {
			errs = append(errs, fmt.Errorf("the %s flight was not completed: %s", r.Law, plain.Line(r.Outcome)))
		}
	}
	return errors.Join(errs...)
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 3, ' ', 0) }
