package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/internal/plain"
)

// printResults prints flights of one scenario side by side. In JSON, one flight
// is an object and several are an array.
func printResults(w io.Writer, asJSON bool, results ...score.Result) error {
	switch {
	case asJSON && len(results) == 1:
		return printJSON(w, results[0])
	case asJSON:
		return printJSON(w, results)
	}
	first := &results[0]
	fmt.Fprintf(w, "%s on %s", plain.Line(first.Scenario), first.Airframe)
	if first.Wind.Known() {
		fmt.Fprintf(w, ", wind %.3g m/s, seed %d", first.Wind, first.Seed)
	}
	fmt.Fprint(w, "\n\n")

	table := newTable(w)
	row := func(label string, cell func(*score.Result) string) {
		fmt.Fprint(table, label)
		for i := range results {
			fmt.Fprint(table, "\t", cell(&results[i]))
		}
		fmt.Fprintln(table)
	}
	row("law", func(r *score.Result) string { return r.Law })
	row("outcome", func(r *score.Result) string { return plain.Line(r.Outcome.String()) })
	for _, cells := range score.Rows(results...) {
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// failures returns an error that names each flight that was not completed.
func failures(results ...score.Result) error {
	var errs []error
	for _, r := range results {
		if !r.Outcome.Completed() {
			errs = append(errs, fmt.Errorf("the %s flight was not completed: %s", r.Law, plain.Line(r.Outcome.String())))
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
