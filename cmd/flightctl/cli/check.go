package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

type checkFlags struct {
	link     linkFlags
	airframe string
	rate     float64
	json     bool
	fix      bool
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say whether a link and a PX4 vehicle are fit to fly",
		Long: `Measure the link, read the parameters that matter, and give a go or a no-go with
remedies. It changes no mode and never arms. It raises the rates of a few streams
while it runs. The exit status is 0 for a go and 1 for a no-go.

With --fix it lists the parameters that would mend its findings, asks, changes them
and checks again. Without it no parameter is changed.`,
		Example: `  flightctl check
  flightctl check --fix
  flightctl check --connect 'serial:///dev/ttyUSB0?baud=921600' --airframe mine.toml
  flightctl check --key vehicle.key --json`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.link.register(cmd)
	addAirframeFlag(cmd, &f.airframe, flight.GuessName)
	cmd.Flags().Float64Var(&f.rate, "rate", 250, "control rate in `Hz` to check the link for")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the report as JSON")
	cmd.Flags().BoolVar(&f.fix, "fix", false, "offer to change the parameters that would mend the findings")
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, _ []string) error {
	const settling = 10 * time.Second // enough for a simulator that has just started
	if !flight.Between(f.rate, minRate, maxRate) {
		return usagef("--rate is %g: give %d to %d Hz", f.rate, minRate, maxRate)
	}
	needs := offboard.Needs{
		Period: time.Duration(float64(time.Second) / f.rate), Timeout: max(settling, f.link.wait), Ready: true,
		Say: func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) },
	}
	if f.airframe != flight.GuessName {
		airframe, err := loadAirframe(f.airframe)
		if err != nil {
			return err
		}
		needs.Airframe = &airframe
	}
	v, err := f.link.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer v.Close()
	report, err := offboard.Check(cmd.Context(), v, needs)
	if err != nil {
		return err
	}
	if f.fix {
		changed, err := offerFixes(cmd, v, &report)
		if err == nil && changed {
			report, err = offboard.Check(cmd.Context(), v, needs)
		}
		if err != nil {
			return err
		}
	}
	show := printCheck
	if f.json {
		show = printCheckJSON
	}
	return errors.Join(show(cmd.OutOrStdout(), &report), report.Err())
}

func printCheck(w io.Writer, r *offboard.Report) error {
	table := newTable(w)
	for _, f := range r.Findings {
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.Verdict, f.Topic, f.Text)
		if f.Remedy != "" {
			fmt.Fprintf(table, "\t\t%s\n", f.Remedy)
		}
	}
	verdict := "go"
	if !r.Go() {
		verdict = string(offboard.NoGo)
	}
	fmt.Fprintf(table, "\n%s\n", verdict)
	return table.Flush()
}

func printCheckJSON(w io.Writer, r *offboard.Report) error {
	return printJSON(w, struct {
		Go         bool               `json:"go"`
		Firmware   string             `json:"firmware"`
		System     uint8              `json:"system"`
		Simulated  bool               `json:"simulated"`
		Type       string             `json:"vehicle_type"`
		Mode       string             `json:"mode"`
		Armed      bool               `json:"armed"`
		Attitude   float64            `json:"attitude_hz"`
		IMU        float64            `json:"imu_hz"`
		Position   float64            `json:"position_hz"`
		RoundTrip  float64            `json:"round_trip_s"`
		Parameters map[string]float64 `json:"parameters"`
		Findings   []offboard.Finding `json:"findings"`
	}{
		r.Go(), r.Firmware, r.Status.System, r.Simulated, r.Type(), r.Status.Mode.String(), r.Status.Armed,
		r.Streams.Attitude, r.Streams.IMU, r.Streams.Position, r.Status.RoundTrip.Seconds(), r.Parameters, r.Findings,
	})
}
