package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/feature/report"
	"github.com/flightctl/flightctl/sim/scenario"
)

// reportFlag is a command's --report. The command either sets page, or has its
// flights followed and sets their results.
type reportFlag struct {
	path       string
	page       *report.Page
	collectors []*report.Collector
	results    []scenario.Result // in the order of the page, one for each law
}

// addReportFlag adds --report to cmd, whose RunE must be set already.
func addReportFlag(cmd *cobra.Command) *reportFlag {
	f := &reportFlag{}
	cmd.Flags().Var(newPathIn(&f.path), "report", "write plots to this new HTML `file` (or the main plot alone, to .svg, .png or .pdf)")
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("report") {
			return work(cmd, args)
		}
		return writeReport("--report", f.path, func() (*report.Page, error) {
			err := work(cmd, args)
			return f.finish(err), err
		})
	}
	return f
}

func (f *reportFlag) wanted() bool { return f.path != "" }

// follow returns what must see every tick of the flight that header describes.
func (f *reportFlag) follow(header record.Header) func(*flight.Tick) {
	if !f.wanted() {
		return func(*flight.Tick) {}
	}
	collector := report.Collect(header)
	f.collectors = append(f.collectors, collector)
	return collector.Observe
}

// finish returns the page, or nil if the command ended before it had anything to show.
func (f *reportFlag) finish(failure error) *report.Page {
	if len(f.collectors) == 0 {
		return f.page
	}
	var flown, judged []*report.Flight
	for _, collector := range f.collectors {
		flown = append(flown, collector.Close())
	}
	for _, result := range f.results {
		for _, one := range flown {
			if one.Result.Law == result.Law {
				one.Result, judged = result, append(judged, one)
			}
		}
	}
	if len(judged) > 0 {
		return report.Flights(judged...)
	}
	page := report.Flights(flown...)
	if failure != nil {
		page.Warnings = append(page.Warnings, "the flight ended early: "+failure.Error())
	}
	return page
}

// writeReport checks the path first, so that a bad one is refused before a flight
// and not after it. A page is written even if work failed: that is when it is needed most.
func writeReport(flag, path string, work func() (*report.Page, error)) error {
	if path == "" {
		return usagef("%s needs the name of a new file, such as report.html", flag)
	}
	if err := report.CheckName(path); err != nil {
		return usagef("%s: %w", flag, err)
	}
	file, err := createNew(flag, path)
	if err != nil {
		return err
	}
	// A reader of the results that leaves early, such as head, must not take the report with it.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	page, failure := work()
	if page == nil {
		return failure
	}
	if err := fill(file, func(w io.Writer) error { return page.Write(w, path, buildVersion()) }); err != nil {
		return errors.Join(failure, fmt.Errorf("%s: %s was not written: %w", flag, path, err))
	}
	return failure
}
