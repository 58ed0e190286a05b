package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

// The values that the flags accept.
const (
	minRate     = 50   // Hz
	maxRate     = 2000 // Hz
	maxWind     = 40   // m/s
	maxDuration = 24 * time.Hour
)

// controlFlags are the flags of every command that runs a controller.
type controlFlags struct {
	law      string
	airframe string
	seed     uint64
	rate     float64
	record   string
	report   string

	laws []string // that this command accepts
}

// register adds the flags to cmd. With no default, --airframe must be given.
func (f *controlFlags) register(cmd *cobra.Command, defaultAirframe string, extraLaws ...string) {
	f.laws = append(controller.Laws(), extraLaws...)
	flags := cmd.Flags()
	flags.StringVar(&f.law, "law", "adaptive", "control `law`: "+strings.Join(f.laws, ", "))
	completeWith(cmd, "law", f.laws)
	addAirframeFlag(cmd, &f.airframe, defaultAirframe)
	flags.Uint64Var(&f.seed, "seed", 101, "seed `N` of everything random; a seed repeats exactly in the simulator")
	flags.Float64Var(&f.rate, "rate", 250, "control rate in `Hz`")
	flags.StringVar(&f.record, "record", "", "record every tick in this new `file`")
	flags.StringVar(&f.report, "report", "", "write an HTML report to this new `file`")
}

// config checks the flags and returns the controller that they describe, with torque output.
func (f *controlFlags) config() (controller.Config, error) {
	if err := oneOf("law", f.law, f.laws); err != nil {
		return controller.Config{}, err
	}
	if !between(f.rate, minRate, maxRate) {
		return controller.Config{}, usagef("--rate is %g: give %d to %d Hz", f.rate, minRate, maxRate)
	}
	airframe, err := loadAirframe(f.airframe)
	period := time.Duration(float64(time.Second) / f.rate)
	return controller.Config{Airframe: airframe, Law: f.law, Period: period, Seed: f.seed}, err
}

func addAirframeFlag(cmd *cobra.Command, value *string, byDefault string) {
	cmd.Flags().StringVar(value, "airframe", byDefault, "`name` ("+strings.Join(flight.AirframeNames(), ", ")+") or file of the airframe")
	_ = cmd.RegisterFlagCompletionFunc("airframe", cobra.FixedCompletions(flight.AirframeNames(), cobra.ShellCompDirectiveDefault))
}

func loadAirframe(nameOrPath string) (flight.Airframe, error) {
	if nameOrPath == "" {
		return flight.Airframe{}, usagef("--airframe is required, since a real vehicle is never guessed: give a file, or one of %s",
			strings.Join(flight.AirframeNames(), ", "))
	}
	return flight.LoadAirframe(nameOrPath)
}

// completeWith makes the shell offer names for a flag. It fails only for a flag that does not exist.
func completeWith(cmd *cobra.Command, flag string, names []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}

func oneOf(kind, name string, names []string) error {
	if slices.Contains(names, name) {
		return nil
	}
	return usagef("no %s is called %q: choose from %s", kind, name, strings.Join(names, ", "))
}

// between is false for NaN.
func between(x, low, high float64) bool { return x >= low && x <= high }
