package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
	"github.com/flightctl/flightctl/sim/tune"
)

const maxBudget = 100_000

type tuneFlags struct {
	tune.Config
	airframe, loop, output string
	bodyRates              bool
}

var tunedLoops = []string{"attitude", "position", "both"}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune",
		Short: "Fit the laws' parameters to an airframe",
		Long: `Fit each law's parameters in the simulator and write an airframe file. The attitude
loop is fitted on the five attitude scenarios, then the position loop on hover and
figure8. The baseline gains are left alone.

Every law gets the same optimiser, budget and seeds, and the same two limits: motor
activity at most 1.6 times pd's, and less error than pd with 20 ms more delay. The
result repeats exactly. It takes minutes; Ctrl-C keeps the fits that are finished.`,
		Example: `  flightctl tune --airframe mine.toml --output tuned.toml
  flightctl tune --airframe tuned.toml --body-rates --law adaptive --output px4.toml
  flightctl tune --law adaptive --loop attitude --budget 40 --output quick.toml`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := cmd.Flags()
	addAirframeFlag(cmd, &f.airframe, "x500")
	flags.StringSliceVar(&f.Laws, "law", controller.TunedLaws(), "`laws` to fit")
	completeWith(cmd, "law", controller.TunedLaws())
	flags.StringVar(&f.loop, "loop", "both", "`loop` to fit: attitude, position or both")
	completeWith(cmd, "loop", tunedLoops)
	flags.IntVar(&f.Budget, "budget", 100, "`evaluations` for each law and loop")
	flags.IntVar(&f.Seeds, "seeds", scenario.TuningSeeds, "`number` of seeds, and so of scored flights in an evaluation")
	flags.BoolVar(&f.bodyRates, "body-rates", false, "fit the parameters that fly and hil use, through a model of PX4's rate loop")
	flags.BoolVar(&f.FromDefaults, "from-defaults", false, "start from the derived parameters, not the airframe's")
	flags.StringVarP(&f.output, "output", "o", "", "write the airframe to this new `file` (default: standard output)")
	return cmd
}

func (f *tuneFlags) check() (err error) {
	switch {
	case f.Budget < 1 || f.Budget > maxBudget:
		return usagef("--budget is %d: give 1 to %d", f.Budget, maxBudget)
	case f.Seeds < tune.MinSeeds || f.Seeds > scenario.TuningSeeds:
		return usagef("--seeds is %d: give %d to %d", f.Seeds, tune.MinSeeds, scenario.TuningSeeds)
	}
	f.Output = outputFor(f.bodyRates)
	f.Loops = []scenario.Quantity{scenario.Attitude, scenario.Position}
	if f.loop != "both" {
		f.Loops = []scenario.Quantity{scenario.Quantity(f.loop)}
	}
	if f.Laws, err = chooseLaws(f.Laws, controller.TunedLaws()); err != nil {
		return err
	}
	return oneOf("loop", f.loop, tunedLoops)
}

func (f *tuneFlags) run(cmd *cobra.Command, _ []string) error {
	if err := f.check(); err != nil {
		return err
	}
	airframe, err := loadAirframe(f.airframe)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error {
		text, err := airframe.Marshal()
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	}
	if f.output == "" {
		fitted, err := f.fit(cmd, &airframe)
		if !fitted {
			return err
		}
		return errors.Join(err, write(cmd.OutOrStdout()))
	}
	// The file is claimed first, so that minutes of work do not end in a refusal.
	file, err := createNew("--output", f.output)
	if err != nil {
		return err
	}
	fitted, err := f.fit(cmd, &airframe)
	if !fitted {
		return errors.Join(err, discard(file))
	}
	if failure := fill(file, write); failure != nil {
		return errors.Join(err, failure)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "wrote %s\n", f.output)
	return err
}

// fit tunes a, and reports whether any fit was finished.
func (f *tuneFlags) fit(cmd *cobra.Command, a *flight.Airframe) (fitted bool, err error) {
	progress, done, total := newProgress(cmd.ErrOrStderr(), "evaluations"), 0, f.Evaluations()
	f.Evaluated = func() {
		done++
		progress.update(done, total)
	}
	f.Fitted = func(fit tune.Fit) {
		progress.clear()
		printFit(cmd.ErrOrStderr(), &fit, f.bodyRates)
	}
	fits, err := tune.Run(cmd.Context(), a, f.Config)
	progress.clear()
	for _, fit := range fits {
		if !fit.After.WithinLimits() {
			err = errors.Join(err, fmt.Errorf("no %s parameters of %s were found within the limits, and the closest were written: "+
				"raise --budget, or lower the airframe's [gains]", fit.Loop, fit.Law))
		}
	}
	return len(fits) > 0, err
}

func printFit(w io.Writer, fit *tune.Fit, bodyRates bool) {
	unit := map[scenario.Quantity]string{scenario.Attitude: "°", scenario.Position: " m"}[fit.Loop]
	if fit.Loop == scenario.Position && bodyRates {
		unit = " √(m·rad)"
	}
	fmt.Fprintf(w, "%s, %s loop: error %.3g%s, from %.3g%s; activity %.2f of pd's; ",
		fit.Law, fit.Loop, fit.After.Error, unit, fit.Before.Error, unit, fit.After.Activity)
	if fit.After.Delayed > 0 {
		fmt.Fprintf(w, "delayed error %.2f of pd's; ", fit.After.Delayed)
	}
	fmt.Fprintf(w, "%d crashes\n", fit.After.Crashes)
	for _, knob := range fit.Knobs {
		note := ""
		if fit.Values[knob.Name] <= 1.01*knob.Min || fit.Values[knob.Name] >= 0.99*knob.Max {
			note = " (at the end of its range)"
		}
		fmt.Fprintf(w, "  %s = %g%s\n", knob.Name, fit.Values[knob.Name], note)
	}
}
