package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/internal/feature/report"
	"github.com/flightctl/flightctl/mavlink/params"
	"github.com/flightctl/flightctl/sim/gains"
)

const (
	minWall = 0.05 // m
	maxWall = 3    // m
)

type gainsFlags struct {
	traceFlags
	parameters parametersFlag
	options    gains.Options
	output     string
	report     *reportFlag
	applyFlags
}

func newGainsCommand() *cobra.Command {
	var f gainsFlags
	cmd := &cobra.Command{
		Use:   "gains (LOG | --airframe FILE | --apply FILE)",
		Short: "Show the margins of PX4's own loops, and propose gains for them",
		Long: `Show the margins of PX4's rate, attitude, velocity and position loops, and propose
gains and a hover throttle. They act in every flight mode, with no companion computer.

The gains keep the sensitivity peak within 2 on every vehicle that the log allows.
Both tunes are flown in the simulator, in wind, against walls and with loads, and
the proposal is lowered until it does worse in none. A loop that the log does not
show is left alone. Make the first flight on new gains with care.

With --apply, list what a file would change on a disarmed vehicle, ask, save the
old values in a file that undoes it, and set all of the new ones or none. Arming is
off meanwhile, so a vehicle that is cut off halfway cannot fly.`,
		Example: `  flightctl gains px4.ulg --output new.params --report gains.html
  flightctl gains --airframe mine.toml --params saved.params
  flightctl gains px4.ulg --require 'present.sensitivity_peak<2.5'
  flightctl gains --apply new.params --connect serial:///dev/ttyACM0`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.traceFlags.register(cmd)
	f.parameters.register(cmd)
	f.applyFlags.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("airframe").Usage = "`name` or file of the airframe to tune; with a log, it supplies what that cannot tell"
	flags.Lookup("system").Usage = "MAVLink system `N` to read from a tlog, or to apply a file to"
	flags.Float64Var(&f.options.Wall, "wall", gains.DefaultWall, "stay upright against an obstacle this many `metres` inside the setpoint; less allows stiffer gains")
	flags.VarP(newPathIn(&f.output), "output", "o", "write the proposal to this new `file`, which QGroundControl loads")
	f.report = addReportFlag(cmd)
	return cmd
}

func (f *gainsFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return err
	}
	if f.apply != "" {
		return f.applyFile(cmd, f.system, f.json)
	}
	var output *newFile
	if f.output != "" {
		var err error
		if output, err = createNew("--output", f.output); err != nil {
			return err
		}
	}
	v, err := f.vehicle(cmd, args)
	if err != nil {
		return err
	}
	p, err := gains.Propose(cmd.Context(), v, f.options)
	if err != nil {
		return err
	}
	source := filepath.Base(append(args, f.airframe)[0])
	if f.report.wanted() {
		f.report.page = report.Gains(source, p)
	}
	printLogWarnings(cmd.ErrOrStderr(), p.Warnings)
	if f.json {
		err = printJSON(cmd.OutOrStdout(), p)
	} else {
		err = printProposal(cmd.OutOrStdout(), p)
	}
	return errors.Join(err, writeProposal(cmd.ErrOrStderr(), output, source, v, p))
}

func (f *gainsFlags) check(cmd *cobra.Command, args []string) error {
	foreign, mode := applyOnly, "without"
	if f.apply != "" {
		foreign, mode = []string{"airframe", "columns", "params", "wall", "output", "report"}, "with"
	}
	for _, name := range foreign {
		if cmd.Flags().Changed(name) {
			return usagef("--%s has no use %s --apply", name, mode)
		}
	}
	switch {
	case f.apply != "" && len(args) > 0:
		return usagef("--apply takes no log: write a proposal with --output, read it, and apply that")
	case f.apply == "" && len(args) == 0 && f.airframe == "":
		return usagef("give a log, --airframe FILE or --apply FILE")
	case len(args) > 0 && isParameterFile(args[0]):
		return usagef("%s holds parameters, and no flight: give it with --params beside a log or --airframe, or with --apply", args[0])
	case !flight.Between(f.options.Wall, minWall, maxWall):
		return usagef("--wall is %g: give %g to %d m", f.options.Wall, minWall, maxWall)
	}
	return nil
}

func (f *gainsFlags) vehicle(cmd *cobra.Command, args []string) (*gains.Vehicle, error) {
	if len(args) == 0 {
		a, err := loadAirframe(f.airframe)
		if err != nil {
			return nil, err
		}
		stated, err := f.parameters.load()
		if err != nil {
			return nil, err
		}
		return gains.FromAirframe(a, stated)
	}
	logged, base, err := f.parameters.loadWith(cmd.Context(), &f.traceFlags, args[0])
	if err != nil {
		return nil, err
	}
	v, err := interruptible(cmd.Context(), func() (*gains.Vehicle, error) { return gains.FromLog(logged, base) })
	if err != nil {
		printLogWarnings(cmd.ErrOrStderr(), logged.Info.Warnings)
	}
	switch {
	case errors.Is(err, gains.ErrNoTune):
		err = fmt.Errorf("%w: if PX4 flew it, save them with QGroundControl and add --params FILE", err)
	case errors.Is(err, identify.ErrUninformative):
		err = fmt.Errorf("%w\n%s", err, gains.FlightAdvice)
	}
	return v, err
}

func printProposal(w io.Writer, p *gains.Proposal) error {
	table := newTable(w)
	for _, t := range p.Tables() {
		fmt.Fprintf(table, "%s:\n\n", t.Title)
		for _, row := range t.Rows {
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, strings.Join(append([]string{p.Verdict()}, p.Notes()...), "\n"))
	return table.Flush()
}

// writeProposal takes a nil file for no --output.
func writeProposal(stderr io.Writer, to *newFile, source string, v *gains.Vehicle, p *gains.Proposal) error {
	switch {
	case to == nil && len(p.Changes) > 0:
		fmt.Fprintln(stderr, "add --output FILE.params to write the proposal")
		fallthrough
	case to == nil:
		return nil
	case len(p.Changes) == 0:
		return fmt.Errorf("no change is proposed, so %s was not written", to.path)
	}
	file := params.File{System: v.System(), Values: p.Parameters, Expected: v.Expected(), Note: fmt.Sprintf("Proposed by flightctl for %s.\n%s", source, p.Verdict())}
	if err := fill(to, file.Write); err != nil {
		return err
	}
	fmt.Fprintf(stderr, "wrote %s\n", to.path)
	return nil
}
