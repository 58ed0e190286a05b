package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/internal/plain"
)

type identifyFlags struct {
	traceFlags
	parameters parametersFlag
	size       identify.Size
	output     string
}

func newIdentifyCommand() *cobra.Command {
	var f identifyFlags
	cmd := &cobra.Command{
		Use:   "identify LOG",
		Short: "Estimate a vehicle's response from a log, and write its airframe file",
		Long: `Estimate hover thrust, control effectiveness, motor lag, delay, thrust curve and
drag from a flight, each with a 95% interval. The log needs a gyro and one of:
motor commands, rotor speeds, torque commands, or the body rates that fly or hil
commanded. With --output, write an airframe file for sim, tune and fly.

What the log does not show gets the range of other multirotors, marked "assumed".
A log shows only ratios, so mass and size come from --mass and --arm, or from
--airframe. They change the numbers in the file, but not how it flies.`,
		Example: `  flightctl identify px4.ulg
  flightctl identify px4.ulg --mass 1.4 --arm 0.22 -o mine.toml
  flightctl sim --airframe mine.toml`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	f.parameters.register(cmd)
	cmd.Flags().Float64Var(&f.size.Mass, "mass", 0, "the vehicle's mass in `kg` (default: the airframe's)")
	cmd.Flags().Float64Var(&f.size.Arm, "arm", 0, "from the centre to a rotor, in `m` (default: PX4's parameters, or the airframe's)")
	cmd.Flags().VarP(newPathIn(&f.output), "output", "o", "write the airframe to this new `file`")
	return cmd
}

func (f *identifyFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("mass") && !flight.Between(f.size.Mass, 0.005, 200) {
		return usagef("--mass is %g: give 0.005 to 200 kg", f.size.Mass)
	}
	if cmd.Flags().Changed("arm") && !flight.Between(f.size.Arm, 0.01, 3) {
		return usagef("--arm is %g: give 0.01 to 3 m", f.size.Arm)
	}
	logged, base, err := f.parameters.loadWith(cmd.Context(), &f.traceFlags, args[0])
	if err != nil {
		return err
	}
	id, err := interruptible(cmd.Context(), func() (*identify.Identification, error) { return identify.Run(logged, base) })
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
	if err := f.write(id, base.Name, args[0]); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s\n", f.output)
	return nil
}

// longNumber has more digits than any estimate is good for.
var longNumber = regexp.MustCompile(`\b\d+\.\d{7,}\b`)

// write stores the airframe under its file's name, with the estimates as its opening comment.
func (f *identifyFlags) write(id *identify.Identification, base, log string) error {
	var account strings.Builder
	fmt.Fprintf(&account, "Identified by flightctl from %s.\n", plain.Line(filepath.Base(log)))
	if err := f.describe(&account, id, base); err != nil {
		return err
	}
	var text []byte
	for line := range strings.Lines(account.String()) {
		text = fmt.Appendln(text, strings.TrimSpace("# "+line))
	}

	airframe, err := id.Airframe(f.size)
	if err != nil {
		return err
	}
	name := filepath.Base(f.output)
	airframe.Name = strings.TrimSuffix(name, filepath.Ext(name))
	if airframe.Validate() != nil {
		airframe.Name = "identified"
	}
	body, err := airframe.Template()
	if err != nil {
		return err
	}
	body = longNumber.ReplaceAllFunc(body, func(number []byte) []byte {
		value, _ := strconv.ParseFloat(string(number), 64)
		return []byte(rounded(value, 5))
	})
	file, err := createNew("--output", f.output)
	if err != nil {
		return err
	}
	return fill(file, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n%s", text, body)
		return err
	})
}
