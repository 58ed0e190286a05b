package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/forecast"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/feature/report"
)

// The most points in a series, so that a log of any length fits in memory.
const (
	seriesPoints = 40_000 // 160 s at 250 Hz; a longer flight is thinned evenly
	chartPoints  = 20_000
)

func (f *replayFlags) runForecast(cmd *cobra.Command, path string, logged *trace.Trace, base *flight.Airframe) error {
	printLogWarnings(cmd.ErrOrStderr(), logged.Info.Warnings)
	options := forecast.Options{Airframe: *base, Seed: f.seed}
	if f.series {
		options.Points = seriesPoints
	} else if f.report.wanted() {
		options.Points = chartPoints
	}
	foreseen, err := interruptible(cmd.Context(), func() (*forecast.Forecast, error) {
		return options.Run(logged)
	})
	if errors.Is(err, trace.ErrNoFlight) {
		return fmt.Errorf("%w, so the network learned nothing from it", err)
	} else if err != nil {
		return err
	}
	show := func(flown *report.Flight) *report.Page { return report.Forecast(flown, foreseen) }
	if err := f.report.showLog(cmd.Context(), path, f.loaded, show); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if f.json {
		if !f.series {
			for _, q := range foreseen.Quantities() {
				q.Series = nil
			}
		}
		return printJSON(out, struct {
			Mode string `json:"mode"`
			*forecast.Forecast
		}{"forecast", foreseen})
	}
	for i, q := range foreseen.Quantities() {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if err := printForecast(out, q, foreseen.Rate); err != nil {
			return err
		}
	}
	describeModel(out, foreseen.Model)
	return nil
}

func printForecast(out io.Writer, q forecast.Quantity, rate float64) error {
	fmt.Fprintf(out, "Predicting the %s %.0f ms ahead, over %.1f s of flight at %.0f Hz\n\n", q.Name, 1000*q.Horizon, q.Seconds, rate)
	table := newTable(out)
	fmt.Fprintf(table, "RMS error, %s\t%s\tall\tforeseen\n", q.Unit, strings.Join(q.Axes[:], "\t"))
	for _, p := range q.Rivals() {
		fmt.Fprintf(table, "%s\t%.3f\t%.3f\t%.3f\t%.3f\t%.1f%%\n", p.Name, p.ByAxis[0], p.ByAxis[1], p.ByAxis[2], p.Error, 100*p.Foreseen)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if q.LowPass.Error > 0 {
		fmt.Fprintf(out, "\nThe learner has %.2f of the error of that filter, which was chosen in hindsight.\n", q.Learner.Error/q.LowPass.Error)
	}
	return nil
}
