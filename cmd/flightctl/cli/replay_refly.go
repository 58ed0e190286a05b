package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/feature/refly"
	"github.com/flightctl/flightctl/sim/scenario"
)

func (f *replayFlags) flyAgain(cmd *cobra.Command, logged *trace.Trace, base *flight.Airframe) error {
	printLogWarnings(cmd.ErrOrStderr(), logged.Info.Warnings)
	plan, err := interruptible(cmd.Context(), func() (*refly.Plan, error) { return refly.Prepare(logged, *base) })
	if err != nil {
		return err
	}
	tuning := "the defaults for this model; give --airframe a tuned file to use its own"
	if f.airframe != "" || logged.Header != nil {
		plan.Model.Airframe.Gains, plan.Model.Airframe.Tuning, tuning = base.Gains, base.Tuning, "those of "+base.Name
	}
	status := newStatusLine(cmd.ErrOrStderr())
	results, err := f.flyLaws(cmd.Context(), plan, status)
	status.Close()
	f.report.results = results
	if err != nil {
		return err
	}
	out, from, to := cmd.OutOrStdout(), plan.Span.Start.Seconds(), plan.Span.End.Seconds()
	if f.json {
		return errors.Join(printJSON(out, struct {
			Mode       string            `json:"mode"`
			Simulation bool              `json:"simulation"`
			From       float64           `json:"from_s"`
			To         float64           `json:"to_s"`
			Logged     float64           `json:"logged_attitude_rms_deg"`
			Model      *identify.Model   `json:"model"`
			Flights    []scenario.Result `json:"flights"`
		}{"refly", true, from, to, plan.LoggedDeg, plan.Model, results}), failures(results...))
	}
	fmt.Fprintf(out, "A simulation, not a flight: the log's setpoints and disturbance from %.1f s to %.1f s.\n", from, to)
	if err := printResults(out, false, results...); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe logged flight's attitude error was %.3f° RMS. That is no fair rival: here the\n"+
		"setpoints are smoothed and known in advance, and the vehicle is a model.\n", plan.LoggedDeg)
	fmt.Fprintf(out, "Gains and tuning are %s.\n", tuning)
	describeModel(out, plan.Model)
	return failures(results...)
}

// flyLaws flies the chosen law or, if there is none, pid and adaptive.
func (f *replayFlags) flyLaws(ctx context.Context, plan *refly.Plan, status *statusLine) ([]scenario.Result, error) {
	cfg := controller.Config{Law: cmp.Or(f.law, controller.DefaultLaw), Seed: f.seed}
	watch, err := (&controlFlags{record: f.record, report: f.report}).watch(status, plan.Header(cfg))
	if err != nil {
		return nil, err
	}
	chosen, err := plan.Fly(ctx, cfg, watch.Observe)
	err = errors.Join(err, watch.Close(nil))
	if err != nil || f.law != "" {
		return []scenario.Result{chosen}, err
	}
	cfg.Law = "pid"
	rival, err := plan.Fly(ctx, cfg, f.report.follow(plan.Header(cfg)))
	return []scenario.Result{rival, chosen}, err
}
