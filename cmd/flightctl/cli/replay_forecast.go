package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/forecast"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/report"
)

func (f *replayFlags) foresee(cmd *cobra.Command, path string, logged *trace.Trace, base *flight.Airframe) error {
	printLogWarnings(cmd.ErrOrStderr(), logged.Info.Warnings)
	foreseen, err := interruptible(cmd.Context(), func() (*forecast.Forecast, error) {
		return forecast.Run(logged, controller.Config{Airframe: *base, Seed: f.seed})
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
			foreseen.Series = nil
		}
		return printJSON(out, struct {
			Mode string `json:"mode"`
			*forecast.Forecast
		}{"forecast", foreseen})
	}
	fmt.Fprintf(out, "Predicting the disturbance %.0f ms ahead, over %.1f s of flight at %.0f Hz\n\n", 1000*foreseen.Horizon, foreseen.Seconds, foreseen.Rate)
	table := newTable(out)
	fmt.Fprintln(table, "RMS error, rad/s²\troll\tpitch\tyaw\tall\tforeseen")
	row := func(name string, p *forecast.Predictor) {
		fmt.Fprintf(table, "%s\t%.3f\t%.3f\t%.3f\t%.3f\t%.1f%%\n", name, p.ByAxis[0], p.ByAxis[1], p.ByAxis[2], p.Error, 100*p.Foreseen)
	}
	row("no prediction", &foreseen.None)
	row("best low-pass filter", &foreseen.LowPass)
	row("learner", &foreseen.Learner)
	if err := table.Flush(); err != nil {
		return err
	}
	if foreseen.LowPass.Error > 0 {
		fmt.Fprintf(out, "\nThe learner has %.2f of the error of that filter, which was chosen in hindsight.\n", foreseen.Learner.Error/foreseen.LowPass.Error)
	}
	printModel(out, foreseen.Model, base.Name)
	return nil
}
