package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/internal/plain"
)

type logInfoFlags struct {
	logFlags
	json, messages, parameters bool
}

func newLogInfoCommand() *cobra.Command {
	var f logInfoFlags
	cmd := &cobra.Command{
		Use:   "info LOG",
		Short: "Say what a log holds",
		Long: `Say what a log holds: the vehicle, when it flew, and each signal with its rate.
The format is told from the content. A cut or damaged file is read as far as it
can be, with one warning.`,
		Example: `  flightctl log info flight.ulg
  flightctl log info flight.tlog --messages
  flightctl log info theirs.csv --columns theirs.toml --json`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print everything as JSON")
	cmd.Flags().BoolVar(&f.messages, "messages", false, "list every text message, not just the first warnings and errors")
	cmd.Flags().BoolVar(&f.parameters, "parameters", false, "list the parameters, and their changes")
	return cmd
}

func (f *logInfoFlags) run(cmd *cobra.Command, args []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	info, err := describeLog(cmd.Context(), args[0], options)
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), newLogSummary(info))
	}
	out := bufio.NewWriter(cmd.OutOrStdout()) // it keeps a write error for Flush
	printLogOverview(out, info)
	printLogSignals(out, info)
	printLogMessages(out, info, f.messages)
	if f.parameters {
		printLogParameters(out, info)
	}
	err = out.Flush()
	printLogWarnings(cmd.ErrOrStderr(), info.Warnings)
	return err
}

func printLogOverview(w io.Writer, info *reader.Info) {
	table := newTable(w)
	row := func(name, format string, args ...any) {
		if text := strings.TrimSpace(fmt.Sprintf(format, args...)); text != "" {
			fmt.Fprintf(table, "%s\t%s\n", name, plain.Line(text))
		}
	}
	row("format", "%s", info.Format)
	row("written by", "%s %s", info.System, info.Firmware)
	row("hardware", "%s", info.Hardware)
	if info.Vehicle != 0 {
		row("vehicle", "%s (MAV_TYPE %d)", info.Vehicle, int(info.Vehicle))
	}
	row("duration", "%.1f s", info.Duration.Seconds())
	if len(info.Segments) > 1 {
		row("segments", "%d, split by reboots: %s", len(info.Segments), listSpans(info, info.Segments))
	}
	if info.Signals[flight.SignalArmed].Count > 0 {
		row("armed", "%.1f s", info.Armed.Seconds())
	}
	switch {
	case info.AirborneBy == "" && (info.Signals[flight.SignalArmed].Count == 0 || info.Armed > 0):
		row("airborne", "not known: the log has neither an airborne flag nor thrust")
	case info.Airborne == 0:
		row("airborne", "never: the log holds no flight")
	default:
		row("airborne", "%.1f s, by %s: %s", info.Airborne.Seconds(), info.AirborneBy, listSpans(info, info.Flights))
	}
	if info.Dropouts > 0 {
		row("dropouts", "%d, of %.2f s in all", info.Dropouts, info.Dropped.Seconds())
	}
	if len(info.Parameters) > 0 {
		row("parameters", "%d, with %d later changes", len(info.Parameters), len(info.Changes))
	}
	table.Flush()
}

// logClock counts seconds from the start of the log. Where the clock restarts, segments are laid end to end.
func logClock(info *reader.Info, segment int, at time.Duration) float64 {
	if info.Format == reader.Tlog {
		segment = 0
	}
	at -= info.Segments[segment].Start
	for _, earlier := range info.Segments[:segment] {
		at += earlier.End - earlier.Start
	}
	return at.Seconds()
}

func listSpans(info *reader.Info, spans []reader.Span) string {
	const most = 6
	var list []string
	for _, s := range spans[:min(len(spans), most)] {
		list = append(list, fmt.Sprintf("%.1f to %.1f", logClock(info, s.Segment, s.Start), logClock(info, s.Segment, s.End)))
	}
	if len(spans) > most {
		return fmt.Sprintf("%s s, and %d more", strings.Join(list, ", "), len(spans)-most)
	}
	return strings.Join(list, ", ") + " s"
}

func printLogSignals(w io.Writer, info *reader.Info) {
	table := newTable(w)
	fmt.Fprintln(table, "\nsignal\tsamples\trate\tlongest gap\tfrom")
	for i, s := range info.Signals {
		if s.Count > 0 {
			fmt.Fprintf(table, "%s\t%d\t%.1f Hz\t%.3f s\t%s\n", flight.Signal(i), s.Count, s.Rate, s.MaxGap.Seconds(), plain.Line(s.Source))
		}
	}
	table.Flush()
}

var logSeverities = [...]string{"emergency", "alert", "critical", "error", "warning", "notice", "info", "debug"}

func printLogMessages(w io.Writer, info *reader.Info, all bool) {
	const (
		warning = 4  // syslog's severity
		most    = 10 // messages
	)
	if len(info.Messages) == 0 {
		return
	}
	fmt.Fprintln(w)
	shown := 0
	for _, m := range info.Messages {
		if all || m.Severity <= warning && shown < most {
			fmt.Fprintf(w, "%8.1f s  %-9s  %s\n", logClock(info, m.Segment, m.Time), logSeverities[m.Severity], plain.Line(m.Text))
			shown++
		}
	}
	if shown < len(info.Messages) {
		fmt.Fprintf(w, "Messages shown: %d of %d. --messages lists them all.\n", shown, len(info.Messages))
	}
}

func printLogParameters(w io.Writer, info *reader.Info) {
	table := newTable(w)
	fmt.Fprintln(table)
	for _, name := range slices.Sorted(maps.Keys(info.Parameters)) {
		fmt.Fprintf(table, "%s\t%s\n", plain.Line(name), parameterText(info.Parameters[name]))
	}
	for _, c := range info.Changes {
		fmt.Fprintf(table, "%s\t%s\tfrom %.1f s\n", plain.Line(c.Name), parameterText(c.Value), logClock(info, c.Segment, c.Time))
	}
	table.Flush()
}

// parameterText prints a value that was stored as an int32 or a float32.
func parameterText(value float64) string {
	if whole := int64(value); float64(whole) == value {
		return fmt.Sprint(whole)
	}
	return fmt.Sprint(float32(value))
}
