package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/internal/plain"
)

var axisNames = [3]string{"roll", "pitch", "yaw"}

type identifyFlags struct {
	traceFlags
	size   identify.Size
	output string
}

func newIdentifyCommand() *cobra.Command {
	var f identifyFlags
	cmd := &cobra.Command{
		Use:   "identify LOG",
		Short: "Estimate a vehicle's response from a log, and write its airframe file",
		Long: `Estimate hover thrust, control effectiveness, motor lag and delay from a flight,
each with a 95% margin. With --output, write an airframe file for sim, tune and
fly. A log with too little motion or too low a rate is declined.

A log shows only ratios, so mass and size come from --mass and --arm, or from
--airframe. They change the numbers in the file, but not how it flies.`,
		Example: `  flightctl identify px4.ulg
  flightctl identify px4.ulg --mass 1.4 --arm 0.22 -o mine.toml
  flightctl sim --airframe mine.toml`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().Float64Var(&f.size.Mass, "mass", 0, "the vehicle's mass in `kg` (default: the airframe's)")
	cmd.Flags().Float64Var(&f.size.Arm, "arm", 0, "from the centre to a rotor, in `m` (default: the airframe's)")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the airframe to this new `file`")
	return cmd
}

func (f *identifyFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("mass") && !between(f.size.Mass, 0.005, 200) {
		return usagef("--mass is %g: give 0.005 to 200 kg", f.size.Mass)
	}
	if cmd.Flags().Changed("arm") && !between(f.size.Arm, 0.01, 3) {
		return usagef("--arm is %g: give 0.01 to 3 m", f.size.Arm)
	}
	if err := requirePlainFile(args[0]); err != nil {
		return err
	}
	logged, base, err := f.load(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	id, err := interruptible(cmd.Context(), func() (*identify.Identification, error) { return identify.Run(logged) })
	if err != nil {
		printLogWarnings(cmd.ErrOrStderr(), logged.Info.Warnings)
		return err
	}
	printLogWarnings(cmd.ErrOrStderr(), id.Warnings)
	if f.json {
		err = printJSON(cmd.OutOrStdout(), id)
	} else {
		err = f.describe(cmd.OutOrStdout(), id, base.Name)
	}
	switch {
	case err != nil:
		return err
	case f.output == "":
		fmt.Fprintln(cmd.ErrOrStderr(), "add --output FILE to write the airframe")
		return nil
	}
	if err := f.write(id, &base, args[0]); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s\n", f.output)
	return nil
}

func effectivenessUnit(drive identify.Drive) string {
	switch drive {
	case identify.PhysicalTorque:
		return "rad/s² per N·m"
	case identify.RateCommand:
		return "rad/s² per rad/s of rate error"
	}
	return "rad/s² per unit of torque"
}

func (f *identifyFlags) describe(w io.Writer, id *identify.Identification, base string) error {
	fmt.Fprintf(w, "From %.1f s of flight at %.0f Hz, with 95%% margins:\n\n", id.Seconds, id.Rate)
	table := newTable(w)
	hoverUnit, lag := "of full throttle", "motor lag"
	var unknown []string
	if f.size.Mass == 0 {
		unknown = append(unknown, "mass (see --mass)")
	}
	if f.size.Arm == 0 {
		unknown = append(unknown, "size (see --arm)")
	}
	switch {
	case id.Drive == identify.RateCommand:
		lag, unknown = "rate loop lag", append(unknown, "roll and pitch inertia", "motor lag", "the rotors' yaw torque")
	case id.Effectiveness[2] == nil:
		unknown = append(unknown, "the rotors' yaw torque")
	}
	if id.Drive == identify.PhysicalTorque {
		hoverUnit = "N, as commanded"
	}
	fmt.Fprintf(table, "hover thrust\t%.4g\t± %.2g\t%s\n", id.Hover.Value, id.Hover.Margin, hoverUnit)
	for axis, e := range id.Effectiveness {
		if e == nil {
			fmt.Fprintf(table, "%s effectiveness\t-\t\tnot identified\n", axisNames[axis])
		} else {
			fmt.Fprintf(table, "%s effectiveness\t%.1f\t± %.1f\t%s\n", axisNames[axis], e.Value, e.Margin, effectivenessUnit(id.Drive))
		}
	}
	timing := func(name string, e identify.Estimate) {
		fmt.Fprintf(table, "%s\t%.1f\t± %.1f\tms\n", name, 1000*e.Value, 1000*e.Margin)
	}
	timing(lag, id.Lag)
	timing("delay", id.Delay)
	timing("lag plus delay", id.LagPlusDelay)
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\nThe log cannot tell these, so an airframe file takes them from %s:\n%s.\n",
		base, strings.Join(append(unknown, "yaw inertia", "rotor layout", "thrust curve", "aerodynamics"), ", "))
	return err
}

// write stores the airframe under its file's name, with the estimates as its opening comment.
func (f *identifyFlags) write(id *identify.Identification, base *flight.Airframe, log string) error {
	var account strings.Builder
	fmt.Fprintf(&account, "Identified by flightctl from %s.\n", plain.Line(filepath.Base(log)))
	if err := f.describe(&account, id, base.Name); err != nil {
		return err
	}
	var text []byte
	for line := range strings.Lines(account.String()) {
		text = fmt.Appendln(text, strings.TrimSpace("# "+line))
	}

	airframe, err := id.Airframe(*base, f.size)
	if err != nil {
		return err
	}
	name := filepath.Base(f.output)
	if airframe.Name = strings.TrimSuffix(name, filepath.Ext(name)); airframe.Validate() != nil {
		airframe.Name = "identified"
	}
	body, err := airframe.Template()
	if err != nil {
		return err
	}
	file, err := createNew("--output", f.output)
	if err != nil {
		return err
	}
	return fill(file, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n%s", text, body)
		return err
	})
}
