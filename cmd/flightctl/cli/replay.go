package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/replay"
	"github.com/flightctl/flightctl/internal/feature/report"
	"github.com/flightctl/flightctl/internal/plain"
)

type replayFlags struct {
	traceFlags
	forecast, refly bool
	tolerance       float64
	series          bool
	law             string
	seed            uint64
	record          string
	report          *reportFlag
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay LOG",
		Short: "Run a recording's law again, or the learner beside anyone's log",
		Long: `For a flightctl recording, run the law again on the recorded inputs, compare the
commands, and name the first tick that differs. If the law has changed since the
recording, say so, and by how much its commands differ.

For any other log, or with --forecast, run the adaptive law's learner beside the
logged commands, predicting before it learns. It is scored on the disturbance
that it foresaw, next to no prediction and the best low-pass filter.

With --refly, fly the log's attitude setpoints and recovered disturbance in the
simulator. With no --law, pid and adaptive are compared.`,
		Example: `  flightctl replay flip.ulg
  flightctl replay px4.ulg --report px4.html
  flightctl replay px4.ulg --refly --law indi`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.Float64Var(&f.tolerance, "tolerance", replay.DefaultTolerance, "by how much a recorded command may differ, or by what fraction if it is over 1")
	flags.BoolVar(&f.forecast, "forecast", false, "treat a flightctl recording like anyone's log")
	flags.BoolVar(&f.series, "series", false, "with --json, add the forecast's every prediction")
	flags.BoolVar(&f.refly, "refly", false, "fly the log again in the simulator")
	flags.StringVar(&f.law, "law", "", "with --refly, the control `law`: "+strings.Join(controller.Laws(), ", "))
	completeWith(cmd, "law", controller.Laws())
	flags.Var(newPathIn(&f.record), "record", "with --refly, record the simulated flight in this new `file`")
	flags.Uint64Var(&f.seed, "seed", 101, "seed `N` of the networks and of simulated sensor noise")
	f.report = addReportFlag(cmd)
	return cmd
}

func (f *replayFlags) check() error {
	switch {
	case f.refly && (f.forecast || f.series):
		return usagef("--refly goes with neither --forecast nor --series")
	case !f.refly && (f.law != "" || f.record != ""):
		return usagef("--law and --record go with --refly: a replay runs the law that flew, and a forecast the adaptive law's learner")
	case f.series && !f.json:
		return usagef("--series goes with --json")
	case !(f.tolerance > 0 && f.tolerance <= 1):
		return usagef("--tolerance is %g: give more than 0 and at most 1", f.tolerance)
	}
	return oneOf("law", cmp.Or(f.law, controller.DefaultLaw), controller.Laws())
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(); err != nil {
		return err
	}
	path := args[0]
	if err := requirePlainFile(path); err != nil {
		return err
	}
	if !f.refly && !f.forecast {
		recording, err := record.Open(path)
		if err == nil {
			defer recording.Close()
			return f.compare(cmd, path, recording)
		} else if !errors.Is(err, record.ErrNotRecording) {
			return err
		}
	}
	logged, base, err := f.load(cmd.Context(), path)
	if err != nil {
		return err
	}
	if f.refly {
		return f.flyAgain(cmd, logged, &base)
	}
	return f.runForecast(cmd, path, logged, &base)
}

func (f *replayFlags) compare(cmd *cobra.Command, path string, recording *record.Reader) error {
	if f.series || f.airframe != "" {
		return usagef("a recording is replayed on its own airframe, and has no series: add --forecast to treat it like anyone's log")
	}
	var differences report.Differences
	c, err := interruptible(cmd.Context(), func() (*replay.Comparison, error) {
		return replay.Run(recording, replay.Options{Tolerance: f.tolerance, Observe: differences.Observe})
	})
	if err != nil {
		return err
	}
	show := func(flown *report.Flight) *report.Page { return report.Replay(flown, c, &differences) }
	if err := f.report.showLog(cmd.Context(), path, reader.Options{}, show); err != nil {
		return err
	}
	printLogWarnings(cmd.ErrOrStderr(), c.Warnings)
	verdict := c.Err()
	if flew := recording.Header.Version; c.First != nil && !c.LawChanged && flew != buildVersion() {
		verdict = fmt.Errorf("%w (it was recorded by flightctl %s, and this is %s)", verdict, plain.Line(flew), buildVersion())
	}
	if f.json {
		return errors.Join(printJSON(cmd.OutOrStdout(), struct {
			Mode    string `json:"mode"`
			Matches bool   `json:"matches"`
			*replay.Comparison
		}{"recording", verdict == nil, c}), verdict)
	}
	return errors.Join(printReplayed(cmd.OutOrStdout(), c), verdict)
}

func printReplayed(w io.Writer, c *replay.Comparison) error {
	out := bufio.NewWriter(w) // it keeps a write error for Flush
	switch {
	case c.First != nil:
		if c.LawChanged {
			fmt.Fprintf(out, "The law has changed since the recording, from revision %d to %d.\n", c.RecordedRevision, c.Revision)
		}
		fmt.Fprintf(out, "%s differs on %d of %d ticks, from tick %d, by up to %.2g.\n\n", c.Law, c.Differing, c.Ticks, c.First.Tick, c.Largest)
		table := newTable(out)
		fmt.Fprintln(table, "command\trecorded, RMS\tdifference, RMS\tpeak\t")
		for _, s := range c.Commands {
			fmt.Fprintf(table, "%s\t%.3g\t%.3g\t%.3g\t%s\n", s.Name, s.Recorded, s.RMS, s.Largest, s.Unit)
		}
		table.Flush()
	case c.Largest > 0:
		fmt.Fprintf(out, "%s gives the recorded commands on %d ticks, to within %.2g (the tolerance is %g).\n", c.Law, c.Ticks, c.Largest, c.Tolerance)
	case c.Ticks > 0:
		fmt.Fprintf(out, "%s gives exactly the recorded commands on %d ticks.\n", c.Law, c.Ticks)
	}
	return out.Flush()
}
