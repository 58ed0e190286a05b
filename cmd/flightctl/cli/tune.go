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
	factors                tune.Factors // what --fleet has found
	airframe, loop, output string
	bodyRates, fleet       bool
}

var tunedLoops = []string{"attitude", "position", "both"}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [SCENARIO...]",
		Short: "Fit the laws' parameters to an airframe",
		Long: `Fit each law's parameters, its baseline gains included, and write an airframe file.
The law flies variants of the airframe that have a real vehicle's flaws: attitude for
that loop, then hover and figure8 for position, unless scenarios are named. A crash
weighs heavily. Each loop's measured sensitivity peak may pass 2 on one variant in
twenty, and the motors' heat may be 1.25 times stock PX4's. A fit that does no better
on variants it has not seen is not kept.

--fleet fits one factor for each parameter on the fleet's vehicles 1 to 500, and writes
those: they are a law's defaults. --clean fits the ideal vehicle. Such values could
upset a real one, so they are marked, and only sim and bench fly them.

Every law gets the same optimiser, budget and flights, and the result repeats exactly.
It takes minutes; Ctrl-C keeps the fits that are finished.`,
		Example: `  flightctl tune --airframe mine.toml --output tuned.toml
  flightctl tune --airframe tuned.toml --body-rates --law adaptive --output px4.toml
  flightctl tune --law adaptive --loop attitude --budget 40 --output quick.toml
  flightctl tune --fleet --body-rates --law pd,indi
  flightctl tune lap sprint --airframe racer --body-rates --clean`,
		ValidArgsFunction: cobra.FixedCompletions(scenario.Names(), cobra.ShellCompDirectiveNoFileComp),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	addAirframeFlag(cmd, &f.airframe, "x500")
	flags.StringSliceVar(&f.Laws, "law", controller.TunedLaws(), "`laws` to fit")
	completeWith(cmd, "law", controller.TunedLaws())
	flags.StringVar(&f.loop, "loop", "both", "`loop` to fit: attitude, position or both")
	completeWith(cmd, "loop", tunedLoops)
	flags.IntVar(&f.Budget, "budget", 50, "`evaluations` for each law and loop")
	flags.IntVar(&f.Seeds, "seeds", tune.MaxSeeds, "`number` of flights in an evaluation")
	flags.BoolVar(&f.fleet, "fleet", false, "fit the factors of the laws' defaults on the fleet, in place of an airframe")
	flags.BoolVar(&f.Clean, "clean", false, "fit the ideal vehicle, for the simulator alone")
	flags.BoolVar(&f.bodyRates, "body-rates", false, "fit the parameters that fly and hil use, through a model of PX4's rate loop")
	flags.BoolVar(&f.FromDefaults, "from-defaults", false, "start from the derived parameters, not the airframe's")
	flags.VarP(newPathIn(&f.output), "output", "o", "write the airframe to this new `file` (default: standard output)")
	for _, other := range []string{"airframe", "clean", "from-defaults"} {
		cmd.MarkFlagsMutuallyExclusive("fleet", other)
	}
	return cmd
}

func (f *tuneFlags) check(names []string) (err error) {
	if f.Scenarios, err = namedScenarios(names); err != nil {
		return err
	}
	switch {
	case f.Budget < 1 || f.Budget > maxBudget:
		return usagef("--budget is %d: give 1 to %d", f.Budget, maxBudget)
	case f.Seeds < tune.MinSeeds || f.Seeds > tune.MaxSeeds:
		return usagef("--seeds is %d: give %d to %d", f.Seeds, tune.MinSeeds, tune.MaxSeeds)
	}
	f.Output = outputFor(f.bodyRates)
	f.Loops = []scenario.Quantity{scenario.Attitude, scenario.Position}
	if f.loop != "both" {
		f.Loops = []scenario.Quantity{scenario.Quantity(f.loop)}
	}
	if f.Laws, err = chooseLaws(f.Laws, controller.TunedLaws()); err != nil {
		return err
	}
	if err := oneOf("loop", f.loop, tunedLoops); err != nil {
		return err
	}
	if f.Evaluations() == 0 {
		return usagef("there is nothing to fit: those laws have no parameter of their own in that loop and those scenarios")
	}
	return nil
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(args); err != nil {
		return err
	}
	airframe, err := loadAirframe(f.airframe)
	if err != nil {
		return err
	}
	noteUnflown(cmd.ErrOrStderr(), &airframe, true)
	write := func(w io.Writer) error {
		text, err := airframe.Marshal()
		if f.fleet {
			text, err = f.factors.Marshal(f.Output)
		}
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
		return err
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
		f.printFit(cmd.ErrOrStderr(), &fit)
	}
	var fits []tune.Fit
	if f.fleet {
		f.factors, fits, err = tune.Fleet(cmd.Context(), f.Config)
	} else {
		fits, err = tune.Run(cmd.Context(), a, f.Config)
	}
	progress.clear()
	for _, fit := range fits {
		if !fit.After.WithinLimits() {
			err = errors.Join(err, fmt.Errorf("no %s parameters of %s were found within the limits, and the closest were written: "+
				"raise --budget", fit.Loop, fit.Law))
		}
	}
	return len(fits) > 0, err
}

func (f *tuneFlags) printFit(w io.Writer, fit *tune.Fit) {
	unit := map[scenario.Quantity]string{scenario.Attitude: "°", scenario.Position: " m"}[fit.Loop]
	after := &fit.After
	fmt.Fprintf(w, "%s, %s loop: error %.3g%s, from %.3g%s; heat %.2f of px4's; sensitivity peak over %d on %.0f%%, from %.0f%%; ",
		fit.Law, fit.Loop, after.Error, unit, fit.Before.Error, unit, after.Heat, scenario.PeakLimit, 100*after.Hot, 100*fit.Before.Hot)
	fmt.Fprintf(w, "%d crashes where px4 flies; %d in all %d flights, from %d\n", after.Crashes, after.AllCrashes, after.Flights, fit.Before.AllCrashes)
	if fit.After == fit.Before {
		fmt.Fprintln(w, "  nothing better was found")
	}
	for _, knob := range fit.Knobs {
		note := ""
		if !f.fleet && (fit.Values[knob.Name] <= 1.01*knob.Min || fit.Values[knob.Name] >= 0.99*knob.Max) {
			note = " (at the end of its range)"
		}
		fmt.Fprintf(w, "  %s = %g%s\n", knob.Name, fit.Values[knob.Name], note)
	}
}
