package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/feature/report"
	"github.com/flightctl/flightctl/internal/plain"
)

type reportFlags struct {
	logFlags
	output string
}

func newReportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report LOG... --output FILE",
		Short: "Plot one log, or several side by side, on an HTML page",
		Long: `Write one self-contained HTML page, which works offline, for a flightctl recording,
a PX4 ULog, a MAVLink tlog or a CSV file. Several logs are shown side by side, and
flights of one scenario are compared with the last.

A name that ends in .svg, .png or .pdf gets the main plot alone.`,
		Example: `  flightctl report px4.ulg --output px4.html
  flightctl report pid.ulg adaptive.ulg -o both.html
  flightctl report pid.ulg adaptive.ulg -o error.svg`,
		Args: cobra.RangeArgs(1, report.MaxFlights),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().VarP(newPathIn(&f.output), "output", "o", "write the page to this new `file`")
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, paths []string) error {
	return writeReport("--output", f.output, func() (*report.Page, error) {
		options, err := f.options()
		if err != nil {
			return nil, err
		}
		var flights []*report.Flight
		for _, path := range paths {
			one, err := gatherLog(cmd.Context(), path, options)
			if err != nil {
				return nil, err
			}
			flights = append(flights, one)
		}
		page := report.Flights(flights...)
		printLogWarnings(cmd.ErrOrStderr(), page.Warnings)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), plain.Line(page.Verdict))
		return page, err
	})
}

// gatherLog reads one of our recordings tick by tick, and any other log as samples.
func gatherLog(ctx context.Context, path string, options reader.Options) (gathered *report.Flight, err error) {
	if err := requirePlainFile(path); err != nil {
		return nil, err
	}
	name := filepath.Base(path)
	recording, err := record.Open(path)
	if err == nil {
		defer recording.Close()
		return report.ReadRecording(ctx, name, recording)
	} else if !errors.Is(err, record.ErrNotRecording) {
		return nil, err
	}
	brief := options
	brief.Outline = true
	outline, err := describeLog(ctx, path, brief)
	if err != nil {
		return nil, err
	}
	err = readLog(ctx, path, options, func(r *reader.Reader) (err error) {
		gathered, err = report.ReadLog(name, r, outline)
		return err
	})
	return gathered, err
}

// showLog makes the page of --report from a log, if one is wanted.
func (f *reportFlag) showLog(ctx context.Context, path string, options reader.Options, show func(*report.Flight) *report.Page) error {
	if !f.wanted() {
		return nil
	}
	gathered, err := gatherLog(ctx, path, options)
	if err == nil {
		f.page = show(gathered)
	}
	return err
}
