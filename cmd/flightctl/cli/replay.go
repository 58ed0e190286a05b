package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/internal/report"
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
commands, and name the first tick that differs.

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
	flags.Float64Var(&f.tolerance, "tolerance", flightlog.DefaultTolerance, "by how much a recorded command may differ, or by what fraction if it is over 1")
	flags.BoolVar(&f.forecast, "forecast", false, "treat a flightctl recording like anyone's log")
	flags.BoolVar(&f.series, "series", false, "with --json, add the forecast's every prediction")
	flags.BoolVar(&f.refly, "refly", false, "fly the log again in the simulator")
	flags.StringVar(&f.law, "law", "", "with --refly, the control `law`: "+strings.Join(controller.Laws(), ", "))
	completeWith(cmd, "law", controller.Laws())
	flags.StringVar(&f.record, "record", "", "with --refly, record the simulated flight in this new `file`")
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
	return oneOf("law", cmp.Or(f.law, "adaptive"), controller.Laws())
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
		recording, err := flightlog.OpenRecording(path)
		if err == nil {
			defer recording.Close()
			return f.compare(cmd, path, recording)
		} else if !errors.Is(err, flightlog.ErrNotRecording) {
			return err
		}
	}
	trace, base, err := f.load(cmd.Context(), path)
	if err != nil {
		return err
	}
	if f.refly {
		return f.flyAgain(cmd, trace, &base)
	}
	return f.foresee(cmd, path, trace, &base)
}

func (f *replayFlags) compare(cmd *cobra.Command, path string, recording *flightlog.Recording) error {
	if f.series || f.airframe != "" {
		return usagef("a recording is replayed on its own airframe, and has no series: add --forecast to treat it like anyone's log")
	}
	var differences report.Differences
	c, err := interruptible(cmd.Context(), func() (*flightlog.Comparison, error) {
		return recording.Replay(flightlog.ReplayOptions{Tolerance: f.tolerance, Observe: differences.Observe})
	})
	if err != nil {
		return err
	}
	show := func(flown *report.Flight) *report.Page { return report.Replay(flown, c, &differences) }
	if err := f.report.showLog(cmd.Context(), path, flightlog.Options{}, show); err != nil {
		return err
	}
	printLogWarnings(cmd.ErrOrStderr(), c.Warnings)
	verdict := c.Err()
	if flew := recording.Header.Version; c.First != nil && flew != buildVersion() {
		verdict = fmt.Errorf("%w (it was recorded by flightctl %s, and this is %s)", verdict, plain.Line(flew), buildVersion())
	}
	if f.json {
		return errors.Join(printJSON(cmd.OutOrStdout(), struct {
			Mode    string `json:"mode"`
			Matches bool   `json:"matches"`
			*flightlog.Comparison
		}{"recording", verdict == nil, c}), verdict)
	}
	out := cmd.OutOrStdout()
	switch {
	case c.First != nil:
		fmt.Fprintf(out, "%s differs on %d of %d ticks, from tick %d, by up to %.2g.\n", c.Law, c.Differing, c.Ticks, c.First.Tick, c.Largest)
	case c.Largest > 0:
		fmt.Fprintf(out, "%s gives the recorded commands on %d ticks, to within %.2g (the tolerance is %g).\n", c.Law, c.Ticks, c.Largest, c.Tolerance)
	case c.Ticks > 0:
		fmt.Fprintf(out, "%s gives exactly the recorded commands on %d ticks.\n", c.Law, c.Ticks)
	}
	return verdict
}

func (f *replayFlags) foresee(cmd *cobra.Command, path string, trace *flightlog.Trace, base *flight.Airframe) error {
	printLogWarnings(cmd.ErrOrStderr(), trace.Info.Warnings)
	forecast, err := interruptible(cmd.Context(), func() (*flightlog.Forecast, error) {
		return trace.Forecast(controller.Config{Airframe: *base, Seed: f.seed})
	})
	if errors.Is(err, flightlog.ErrNoFlight) {
		return fmt.Errorf("%w, so the network learned nothing from it", err)
	} else if err != nil {
		return err
	}
	show := func(flown *report.Flight) *report.Page { return report.Forecast(flown, forecast) }
	if err := f.report.showLog(cmd.Context(), path, f.loaded, show); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if f.json {
		if !f.series {
			forecast.Series = nil
		}
		return printJSON(out, struct {
			Mode string `json:"mode"`
			*flightlog.Forecast
		}{"forecast", forecast})
	}
	fmt.Fprintf(out, "Predicting the disturbance %.0f ms ahead, over %.1f s of flight at %.0f Hz\n\n", 1000*forecast.Horizon, forecast.Seconds, forecast.Rate)
	table := newTable(out)
	fmt.Fprintln(table, "RMS error, rad/s²\troll\tpitch\tyaw\tall\tforeseen")
	row := func(name string, p *flightlog.Predictor) {
		fmt.Fprintf(table, "%s\t%.3f\t%.3f\t%.3f\t%.3f\t%.1f%%\n", name, p.ByAxis[0], p.ByAxis[1], p.ByAxis[2], p.Error, 100*p.Foreseen)
	}
	row("no prediction", &forecast.None)
	row("best low-pass filter", &forecast.LowPass)
	row("learner", &forecast.Learner)
	if err := table.Flush(); err != nil {
		return err
	}
	if forecast.LowPass.Error > 0 {
		fmt.Fprintf(out, "\nThe learner has %.2f of the error of that filter, which was chosen in hindsight.\n", forecast.Learner.Error/forecast.LowPass.Error)
	}
	printModel(out, forecast.Model, base.Name)
	return nil
}

// printModel says what a log's commands were taken to do, and on what grounds.
func printModel(w io.Writer, m *flightlog.Model, base string) {
	grounds := func(b flightlog.Basis) string {
		return map[flightlog.Basis]string{
			flightlog.Identified: "identified from the whole log",
			flightlog.Rough:      "a rough fit to the whole log",
			flightlog.Assumed:    "assumed from " + base + ", since the log does not show it",
		}[b]
	}
	fmt.Fprint(w, "\nThe disturbance is what this model of the commands leaves unexplained:\n")
	table := newTable(w)
	for axis, name := range axisNames {
		fmt.Fprintf(table, "  %s\t%.4g %s\t%s\n", name, m.Effectiveness[axis], effectivenessUnit(m.Drive), grounds(m.Basis[axis]))
	}
	fmt.Fprintf(table, "  lag, delay\t%.0f ms, %.0f ms\t%s\n", 1000*m.Lag, 1000*m.Delay, grounds(m.TimingBasis))
	table.Flush()
}
