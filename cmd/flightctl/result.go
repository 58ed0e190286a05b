package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/sim/scenario"
)

// resultRows are the figures of a flight as people read them.
var resultRows = []struct {
	label, format string
	figure        func(*scenario.Result) scenario.Figure
}{
	{"attitude error, RMS", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.AttitudeDeg }},
	{"  tilt", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.TiltDeg }},
	{"  yaw", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.YawDeg }},
	{"attitude error, peak", "%.2f°", func(r *scenario.Result) scenario.Figure { return r.PeakDeg }},
	{"true tilt error, RMS", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.TrueTiltDeg }},
	{"position error, RMS", "%.3f m", func(r *scenario.Result) scenario.Figure { return r.Position }},
	{"rotation", "%.0f°", func(r *scenario.Result) scenario.Figure { return r.RotationDeg }},
	{"height lost", "%.2f m", func(r *scenario.Result) scenario.Figure { return r.HeightLost }},
	{"final position error", "%.2f m", func(r *scenario.Result) scenario.Figure { return r.FinalError }},
	{"motor activity", "%.2f rad/s", func(r *scenario.Result) scenario.Figure { return r.Activity }},
}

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
	for _, line := range resultRows {
		if !slices.ContainsFunc(results, func(r scenario.Result) bool { return line.figure(&r).Known() }) {
			continue
		}
		row(line.label, func(r *scenario.Result) string {
			if figure := line.figure(r); figure.Known() {
				return fmt.Sprintf(line.format, figure)
			}
			return "-"
		})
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
